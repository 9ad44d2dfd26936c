"""One line on standard error that says what a long command is doing. Only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from replay.local.result import Progress, silent

_QUIET_SECONDS = 0.4  # A command that is done by then shows nothing, and never imports rich.
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_line() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    doing, done = "", Event()

    def say(words: str) -> None:
        nonlocal doing
        doing = words

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(doing)) as status:
            while not done.wait(_REFRESH_SECONDS):
                status.update(Text(doing))

    thread = Thread(target=show, daemon=True)
    thread.start()
    try:
        yield say
    finally:
        done.set()
        thread.join()
