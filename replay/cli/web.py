"""`cyclescope web`: one web process."""

import argparse
import os
import socket
import sys
import tempfile
from importlib import import_module

import uvicorn
from django.conf import settings
from django.core.signals import request_finished

from replay.cli.service import boot
from replay.processes import collect_leftovers, collect_rarely, end_with_parent


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    parser.add_argument("--fd", type=int, help="listen on this inherited socket instead")


def run(args: argparse.Namespace) -> int:
    end_with_parent()
    os.environ["CYCLESCOPE_PROCESS"] = "web"
    boot()
    if not settings.ACCOUNTS and args.host not in ("127.0.0.1", "::1", "localhost"):
        print(f"cyclescope: to listen on {args.host}, set CYCLESCOPE_URL, which turns login on.", file=sys.stderr)
        return 2
    _warm_up()
    config = uvicorn.Config(
        "dashboard.asgi:application",
        host=args.host,
        port=args.port,
        lifespan="off",
        log_config=None,
        access_log=False,  # Ours leaves out the query, which may hold a link's key.
        proxy_headers=False,  # The peer's own address decides whether it is a trusted proxy.
        server_header=False,
        ws_max_size=4096,
        timeout_keep_alive=75,  # Longer than proxies keep an idle connection.
        timeout_graceful_shutdown=3,
    )
    uvicorn.Server(config).run(None if args.fd is None else [socket.socket(fileno=args.fd)])
    return 0


def _warm_up() -> None:
    """Load the views and reach the broker now, so that the first upload does not wait for either."""
    from replay.work import wakeups

    import_module(settings.ROOT_URLCONF)
    wakeups.send_tasks(1)
    tempfile.gettempdir()  # Python finds it by writing to it, which on a full disk fails obscurely.
    collect_rarely()
    request_finished.connect(collect_leftovers)
