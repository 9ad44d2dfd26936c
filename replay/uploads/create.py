"""Turning uploaded files into a replay. Only the stripped cluster outlives the request."""

import logging
import os
import signal
import subprocess
import threading
from contextlib import nullcontext
from typing import IO

import msgspec
from django.conf import settings
from django.db import connection

from replay.models import Replay
from replay.processes import LIFELINE, python_module
from replay.uploads import reader
from replay.work import replays
from scheduler_core.intake import Refused

log = logging.getLogger(__name__)

# Fifty uploads at once must not mean fifty readers, each with its memory limit.
_MOST_READERS = max(4, os.cpu_count() or 1)
_readers = threading.BoundedSemaphore(_MOST_READERS)
# Big uploads leave two of them to the small ones, since somebody may be on call.
_big_readers = threading.BoundedSemaphore(_MOST_READERS - 2)
_BIG_BYTES = 4_000_000


def create(replay: Replay, files: list[tuple[str, IO[bytes]]], redact: bool) -> Replay:
    """Read the files and queue the run. Raises `Refused` or `quotas.OverQuota`."""
    result = read_files(files, redact)
    # The names of files can tell as much as the names in them.
    replay.name = replay.name or result.name or ("Redacted replay" if redact else ", ".join(name for name, _ in files))
    return replays.create_packed(replay, result.blobs, result.cluster_bytes)


def read_files(files: list[tuple[str, IO[bytes]]], redact: bool) -> reader.ReadResult:
    """In a process of its own, under limits. Raises `Refused`."""
    if not connection.in_atomic_block:
        connection.close()  # Others can use it while we read.
    for _, file in files:
        file.flush()
        os.lseek(file.fileno(), 0, os.SEEK_SET)
    names = ", ".join(name for name, _ in files)
    descriptors = [(name, file.fileno()) for name, file in files]
    order = reader.ReadRequest(descriptors, redact, settings.READ_MEMORY_MB, settings.READ_SECONDS)
    return msgspec.msgpack.decode(_read(order, names), type=reader.ReadResult)


def _read(order: reader.ReadRequest, names: str) -> bytes:
    is_big = sum(os.fstat(descriptor).st_size for _, descriptor in order.files) > _BIG_BYTES
    with _big_readers if is_big else nullcontext(), _readers:
        ended = _run_reader(order)
    if ended.returncode == 0:
        return ended.stdout
    if ended.returncode == reader.REFUSED:
        raise Refused(ended.stdout.decode())
    if ended.returncode == reader.OUT_OF_MEMORY:
        raise Refused(
            f"{names}: reading needed more than {order.memory_mb:,} MB of memory (CYCLESCOPE_READ_MEMORY_MB)."
        )
    if ended.returncode == -signal.SIGALRM:
        raise Refused(f"{names}: reading took more than {order.seconds:,} seconds (CYCLESCOPE_READ_SECONDS).")
    # The traceback's places only: an exception's text may quote the upload.
    places = [line.strip() for line in ended.stderr.decode(errors="replace").splitlines() if line.startswith("  File")]
    log.error("the reader crashed", extra={"status": ended.returncode, "places": places})
    raise Refused(f"{names}: reading crashed, which is a bug in Cyclescope. `cyclescope replay` shows the details.")


def _run_reader(order: reader.ReadRequest) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in settings.SECRET_VARIABLES}
    their_end, our_end = os.pipe()
    with os.fdopen(their_end, "rb") as stdin, os.fdopen(our_end, "wb", buffering=0) as lifeline:
        process = subprocess.Popen(
            python_module(reader.__name__),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[fd for _, fd in order.files],
            env={**env, LIFELINE: "1"},
        )
        stdin.close()
        lifeline.write(msgspec.json.encode(order) + b"\n")
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
