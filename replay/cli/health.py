"""`cyclescope health`: a container's health check."""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

PULSE_SECONDS = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, help="check the web process on this port, not a worker, sweeper or recorder"
    )


def run(args: argparse.Namespace) -> int:
    if args.port is not None:
        status = web_status(args.port)
        problem = "" if status == 200 else f"/healthz answered {status or 'nothing'}"
    else:
        fresh = _pulse().exists() and time.time() - _pulse().stat().st_mtime < PULSE_SECONDS
        problem = "" if fresh else f"no worker, sweeper or recorder here has reached the database for {PULSE_SECONDS} s"
    if problem:
        print(f"cyclescope: {problem}.", file=sys.stderr)
    return 1 if problem else 0


def web_status(port: int) -> int | None:
    probe = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        probe.request("GET", "/healthz")
        return probe.getresponse().status
    except (OSError, HTTPException):
        return None
    finally:
        probe.close()


def beat() -> None:
    """Show that a process with no port is alive and has just reached the database."""
    with suppress(OSError):
        _pulse().touch()


def _pulse() -> Path:
    return Path(tempfile.gettempdir()) / "cyclescope-pulse"
