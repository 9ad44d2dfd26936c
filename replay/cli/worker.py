"""`cyclescope worker`: one Celery worker."""

import argparse
import warnings
from importlib import import_module

from django.conf import settings

from replay.cli.service import boot, keep_pulse
from replay.processes import collect_rarely, end_with_parent
from replay.work.celery import app


def configure(parser: argparse.ArgumentParser) -> None:
    """Workers are configured by environment variables."""


def run(args: argparse.Namespace) -> int:
    end_with_parent()
    boot()
    keep_pulse()
    import_module("replay.work.tasks")
    collect_rarely()
    # It is about pickles, which we never accept.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    # Threads, because a task only watches over a child process.
    pool = ["--pool=threads", f"--concurrency={settings.WORKER_PLACES}"]
    app.worker_main(["--quiet", "worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"])
    return 0
