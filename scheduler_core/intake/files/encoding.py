"""The one place where the bytes of an input become text.

The names and values that scheduling reads are ASCII. So a byte that is not UTF-8, such as an accent in a
Windows-1252 comment, can become U+FFFD without changing a replay.
"""

import io
import json
from collections.abc import Callable
from typing import Any, BinaryIO, TextIO, cast


def as_text(stream: BinaryIO) -> TextIO:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. It never waits for more than it is asked for."""
    head = stream.read(4)
    whole = stream_of(head, cast(io.BufferedIOBase, stream).read1)
    return io.TextIOWrapper(whole, json.detect_encoding(head), errors="replace", newline="")


def stream_of(first: bytes, more: Callable[[], bytes]) -> BinaryIO:
    """The bytes that were read already, and then whatever `more` gives, until it gives none."""
    return cast(BinaryIO, io.BufferedReader(_Blocks(first, more)))


class _Blocks(io.RawIOBase):
    def __init__(self, first: bytes, more: Callable[[], bytes]) -> None:
        self._block = memoryview(first)
        self._more = more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._block:
            self._block = memoryview(self._more())
        size = min(len(buffer), len(self._block))
        buffer[:size] = self._block[:size]
        self._block = self._block[size:]
        return size
