"""`cyclescope up`: the whole service on this machine.

This process migrates, sweeps, and keeps a web server, a worker and any recorder alive. It holds the listening
socket, so no request is turned away while the web server restarts.
"""

import argparse
import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.models import Sum

from replay.cli.health import web_status
from replay.cli.options import add_cluster_options
from replay.cli.service import add_data_option, boot, migrate
from replay.processes import LIFELINE, collect_rarely, python_module
from scheduler_core.intake import Refused

HOST = "127.0.0.1"
REFUSED = 2  # An exit status.


class CannotStart(Exception):
    pass


class Child:
    def __init__(self, *words: str, fds: tuple[int, ...] = ()) -> None:
        self._words, self._fds = words, fds
        self.process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        command = python_module("replay.cli", *self._words)
        return subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=self._fds, env={**os.environ, LIFELINE: "1"})

    def revive(self) -> None:
        if self.process.poll() == REFUSED and self._words[0] == "record":
            return  # It has said why, and would say the same again.
        if self.process.poll() is not None:
            with self.process:  # Closes the old lifeline.
                self.process = self._start()
            _say(f"`{self._words[0]}` stopped, and was started again.")

    def finish(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=6)
        self.process.kill()
        self.process.wait()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 takes any free one")
    add_data_option(parser)
    parser.add_argument("--record", action="store_true", help="also record the cluster of the current context")
    add_cluster_options(parser.add_argument_group("with --record"))


def run(args: argparse.Namespace) -> int:
    given = {"kubeconfig": args.kubeconfig, "context": args.context, "kueue-namespace": args.kueue_namespace}
    of_cluster = [f"--{name}={value}" for name, value in given.items() if value]
    if of_cluster and not args.record:
        raise Refused(f"{of_cluster[0].partition('=')[0]} says what to record, so it needs --record.")
    stop = threading.Event()
    try:
        with ExitStack() as cleanup:
            listener = cleanup.enter_context(_listen(args.port))
            _prepare(args.data, cleanup)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda *_: stop.set())
            _serve(listener, stop, of_cluster if args.record else None)
    except CannotStart as error:
        _say(str(error))
        return 1
    return 0


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=2048)
    except (OSError, OverflowError) as error:
        raise CannotStart(f"cannot listen on port {port}: {error}. Choose another with --port.") from None


def _prepare(folder: str | None, cleanup: ExitStack) -> None:
    boot(folder)
    from replay.models import Job
    from replay.storage import disk
    from replay.work import leases, wakeups

    data: Path = settings.DATA_DIR
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(cleanup.enter_context((data / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        disk.release_reserve()  # The service must start on a full disk, or nobody could delete anything.
        migrate()
    except BlockingIOError:
        raise CannotStart(f"another `cyclescope up` is using {data}. Stop it, or choose another --data.") from None
    except (OSError, Error) as error:
        raise CannotStart(f"cannot keep replays in {data}: {error}") from None
    # The broker keeps every message that it has delivered, and none of them is needed.
    for leftover in data.glob("broker.sqlite3*"):
        leftover.unlink()
    # The first task makes its tables, which two processes must not try at once.
    wakeups.send_tasks(1)
    if connection.vendor == "sqlite":
        # We hold the lock, so whoever held these leases is gone.
        leases.retry(Job.objects.filter(status="running"), "the service was stopped while it ran")
    with suppress(Error):  # The next delete tries again.
        disk.rewrite()
        disk.keep_reserve()
    connection.close()


def _serve(listener: socket.socket, stop: threading.Event, of_cluster: list[str] | None) -> None:
    from replay.work.sweeper import sweep_for_ever

    collect_rarely()
    port, fd = listener.getsockname()[1], listener.fileno()
    web = Child("web", f"--fd={fd}", fds=(fd,))
    children = [web, Child("worker")]
    try:
        if of_cluster is not None:
            claims = _claims()
            children.append(recorder := Child("record", *of_cluster))
            while _claims() == claims and not stop.wait(0.1):
                if recorder.process.poll() is not None:
                    raise Refused("cyclescope: the recorder did not start, so nothing is running.")
        while web_status(port) is None:
            if stop.wait(0.1):
                return
            if web.process.poll() is not None:
                raise CannotStart("the web server did not start.")
        threading.Thread(target=sweep_for_ever, daemon=True).start()
        print("Cyclescope is running at", settings.ORIGIN or f"http://{HOST}:{port}", flush=True)
        _say(f"replays are kept in {settings.DATA_DIR}. Ctrl-C stops it.")
        while not stop.wait(1):
            for child in children:
                child.revive()
    finally:
        for child in children:
            child.process.terminate()
        for child in children:
            child.finish()


def _claims() -> int:
    """Grows when a recorder takes a cluster."""
    from replay.models import RecordedCluster

    return RecordedCluster.with_deleted.aggregate(claims=Sum("epoch"))["claims"] or 0


def _say(text: str) -> None:
    with suppress(OSError):  # The log may be on a full disk.
        print(f"cyclescope: {text}", file=sys.stderr, flush=True)
