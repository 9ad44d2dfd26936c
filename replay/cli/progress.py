"""One line on standard error that says what a long command is doing. Only on a terminal."""

import sys
import time
from types import TracebackType

_QUIET_SECONDS = 0.1


class Progress:
    def __init__(self) -> None:
        self._is_on = sys.stderr.isatty()
        self._next_at = 0.0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._write("")

    def say(self, doing: str) -> None:
        self._write(f"{doing}…")

    def count(self, doing: str, done: int) -> None:
        if self._is_on and (now := time.monotonic()) >= self._next_at:
            self._next_at = now + _QUIET_SECONDS
            self.say(f"{doing} {done:,}")

    def _write(self, text: str) -> None:
        if self._is_on:
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
