"""A stretch of a file's text, which knows the line that it starts on.

Patterns over it start with the newline before their line, which a search finds much faster than `^`.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_FIRST_INDENT = re.compile(rb"\n([ \t]*)[^\s#]")
# A YAML block scalar: `key: |`, and then the lines that are indented further than the key.
_BLOCK_SCALAR = re.compile(
    rb"(\n( *+)(?:- ++)*+(?:[^\s:][^\n:]*+: ++)?(?<= )[|>][-+0-9]*+ *+)((?:\n\2 [^\n]*+|\n *+(?=\n))++)"
)


class Piece(NamedTuple):
    text: bytes  # Starts with a newline, and ends with one.
    line: int  # Of the empty line that it starts with.
    namespace: str = ""  # From the `kubectl apply -n` that it was pasted with.
    language: str | None = None  # Of the Markdown code block that it is in, if it is in one.

    def part(self, start: int, end: int, line: int) -> "Piece":
        return self._replace(text=self.text[start : end + 1], line=line)

    def line_after(self, newline: int) -> int:
        return self.line + self.text.count(b"\n", 0, newline) + 1

    def without(self, gaps: Iterable[tuple[int, int]]) -> Iterator["Piece"]:
        """The parts between the gaps. Each gap starts and ends at a newline."""
        start, line = 0, self.line
        for gap_start, gap_end in gaps:
            yield self.part(start, gap_start, line)
            line += self.text.count(b"\n", start, gap_end)
            start = gap_end
        yield self.part(start, len(self.text), line)

    def dedented(self) -> "Piece":
        first = _FIRST_INDENT.search(self.text)
        return self._replace(text=self.text.replace(b"\n" + first[1], b"\n")) if first and first[1] else self


def without_strings(text: bytes) -> bytes:
    """With the lines of YAML's block scalars blank, since an object may hold a script, a README or a template."""
    return _BLOCK_SCALAR.sub(_blanked, text)


def _blanked(scalar: re.Match[bytes]) -> bytes:
    lines = scalar[3].rstrip()
    # A lone fence at the very end closes the code block that the object is in.
    end = lines.rfind(b"\n") if lines.endswith(b"```") and lines.count(b"```") == 1 else len(scalar[3])
    return scalar[1] + b"\n" * scalar[3].count(b"\n", 0, end) + scalar[3][end:]
