"""One line on standard error that says what a long command is doing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from scheduler_core.text.progress import Progress, silent

_QUIET_SECONDS = 0.4  # A command that is done by then shows nothing, and never imports rich.
_REFRESH_SECONDS = 0.1
PLAIN_SECONDS = 10.0


@contextmanager
def progress_line(is_slow: bool = False) -> Iterator[Progress]:
    """It needs a terminal. Without one, a command that `is_slow` prints a plain line now and then."""
    if not (sys.stderr.isatty() or is_slow):
        yield silent
        return
    doing, done = "", Event()

    def say(words: str) -> None:
        nonlocal doing
        doing = words

    def log() -> None:
        while not done.wait(PLAIN_SECONDS):
            print(f"{doing}...", file=sys.stderr, flush=True)

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(doing)) as status:
            while not done.wait(_REFRESH_SECONDS):
                status.update(Text(doing))

    thread = Thread(target=show if sys.stderr.isatty() else log, daemon=True)
    thread.start()
    try:
        yield say
    finally:
        done.set()
        thread.join()
