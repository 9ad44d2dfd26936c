"""Starting and limiting processes of our own."""

import gc
import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress

# Set for a process whose standard input is a pipe that its parent holds open.
LIFELINE = "CYCLESCOPE_LIFELINE"


def python_module(name: str, *arguments: str) -> list[str]:
    # Without -P, a folder named `replay` in the current directory would be imported in place of ours.
    return [sys.executable, "-P", "-m", name, *arguments]


def limit_memory(megabytes: int) -> None:
    """Make allocations past a limit raise MemoryError. Only Linux enforces it."""
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the upload's secrets.


def collect_rarely() -> None:
    """Most of what we allocate is kept, so at Python's usual pace collecting garbage costs more than the work."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)


def hardly_collect() -> None:
    """For a command that ends with its replay, whose millions of records all live until then."""
    gc.set_threshold(2_000_000)


def collect_leftovers(**_: object) -> None:
    """Free what was still in use at the last collection. Left to pile up, it stops a later request for a second."""
    if gc.get_count()[1]:
        gc.collect(1)


def end_with_parent() -> None:
    """Shut down if the parent that gave us a lifeline dies, even by `kill -9`."""

    def wait() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(5)
        os._exit(1)

    if os.environ.pop(LIFELINE, None):
        threading.Thread(target=wait, daemon=True).start()
