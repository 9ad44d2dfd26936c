"""Kueue's lines, taken out of whatever a log store or a tool has put around them.

There is one rule, and no reader for each vendor. A wrapper is JSON or CSV of any shape. Anywhere
in it, a string that is one of Kueue's lines, or an object that is one of its records, is the
next line of the log. Text before a line, such as a time or labels, is left to the scanner.
"""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

Reshaper = Callable[[Iterable[bytes]], Iterator[bytes]]

LEVEL = rb"(?i:info|error|debug|level\(-[0-9]+\))"
CONSOLE_LINE = re.compile(rb"[0-9Z]\t(?:\x1b\[[0-9]+m)?%b(?:\x1b\[0m)?\t" % LEVEL)
_CONSOLE_TEXT = re.compile(CONSOLE_LINE.pattern.decode())
# A key that each of Kueue's JSON lines has, or the start of a console line, however often it was escaped.
_TRACE = re.compile(rb'"(?:caller|msg)(?:\\*"|""): ?\\*"|[0-9Z]\\+t%b\\+t' % LEVEL)
_CSV_CELL = re.compile(rb'(?m)(?:^|,)"(?:\{""|[^"\n]{0,60}[0-9Z]\t%b\t)' % LEVEL)
_OBJECT = re.compile(rb'"involvedObject":|"kind":(?s:.{0,200}?)"metadata":')
# A copy from a terminal turns tabs into spaces.
_SPACED = re.compile(rb'(?<=[0-9Z]) +(%b) +(?:(\S+) +)?(\S+\.go:[0-9]+) +([^\n]{1,1100}?) +(?=\{")' % LEVEL)
_POD_KEY = re.compile(r"(?i)pod(?:[_.]?name)?$|stream_?name$")
_VALUE_START = re.compile(r'\{\s*"|\[\s*[{\["]|"')
_LOOKAHEAD = 1 << 20  # A value longer than this is read piece by piece.
_MOST_FAULTS = 1_000
_DEEPEST = 32
_DOCKER_PIECE = 16_000


def reshaper(head: bytes) -> Reshaper | None:
    """For a log that begins like this. None if its lines are as Kueue wrote them, or if it is no log."""
    if _CSV_CELL.search(head):
        return _from_csv
    trace = _TRACE.search(head)
    if trace is None or CONSOLE_LINE.search(head):
        return _with_tabs if b"\t" not in head and _SPACED.search(head) else None
    if _OBJECT.search(head, 0, trace.start()):
        return None  # A dump, in which a message or an annotation quotes a log.
    lines = [line for line in head.split(b"\n", 200)[:200] if _TRACE.search(line)]
    return None if 2 * sum(map(_is_plain, lines)) >= len(lines) > 0 else _from_json


def _is_plain(line: bytes) -> bool:
    try:
        record = msgspec.json.decode(line[max(line.find(b'{"'), 0) :])
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict) and "ts" in record and "msg" in record


def _with_tabs(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for text in _lines(blocks):
        yield _SPACED.sub(rb"\t\1\t\2\t\3\t\4\t", text.encode())


def _from_csv(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rows, finder = csv.reader(_lines(blocks)), _Finder()
    try:
        names = next(rows, [])
        yield from finder.lines_in(names)  # There may be no header.
        for row in rows:
            cells = dict(zip(names, row, strict=False))
            yield from finder.lines_in(cells if len(cells) == len(row) else row)
    except csv.Error as error:
        raise ValueError(f"line {rows.line_num} cannot be read as CSV: {error}.") from None


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    rest = ""
    for text in codecs.iterdecode(blocks, "utf-8", "replace"):
        *whole, rest = (rest[:_LOOKAHEAD] + text).split("\n")
        yield from (f"{line}\n" for line in whole)
    yield rest


def _from_json(blocks: Iterable[bytes]) -> Iterator[bytes]:
    finder = _Finder()
    for value in _values(blocks):
        yield from finder.lines_in(value)


def _values(blocks: Iterable[bytes]) -> Iterator[Any]:
    """The JSON values in a text. Of one that is very long or cut off, the whole values inside it."""
    decode = json.JSONDecoder().raw_decode
    text, at = "", 0
    for more in chain(codecs.iterdecode(blocks, "utf-8", "replace"), [""]):
        text, at, faults = text[at:] + more, 0, 0
        stop = len(text) - _LOOKAHEAD if more else len(text)
        while (start := _VALUE_START.search(text, at)) and start.start() < stop:
            try:
                value, at = decode(text, start.start())
            except (ValueError, RecursionError):
                at, faults = start.start() + 1, faults + 1
                if faults > _MOST_FAULTS:  # Each takes time in proportion to the text.
                    raise ValueError("it holds Kueue's lines, but what is around them is not JSON or CSV.") from None
            else:
                yield value
        at = max(at, stop)


class _Finder:
    def __init__(self) -> None:
        self._pod = ""  # The latest that a wrapper named. It keeps the lines of replicas apart.
        self._piece = ""  # Docker cuts a long line into pieces.

    def lines_in(self, value: Any, depth: int = 0) -> Iterator[bytes]:
        if depth > _DEEPEST:
            return
        if isinstance(value, str) and value.startswith("{"):
            value = _parsed(value)  # One of Kueue's records, or another wrapper.
        if (line := self._line(value)) is not None:
            yield self._with_pod(line)
        elif isinstance(value, list):
            for each in value:
                yield from self.lines_in(each, depth + 1)
        elif isinstance(value, dict):
            self._note_pod(value, 0)
            if isinstance(piece := value.get("log"), str) and (self._piece or _is_unfinished(piece)):
                yield from self.lines_in(self._joined(piece), depth + 1)
                return
            for each in value.values():
                yield from self.lines_in(each, depth + 1)
                if _is_record(each) or _is_line(each):
                    return  # Some wrappers hold a line twice: as text, and parsed.

    def _joined(self, piece: str) -> str:
        whole = self._piece + piece
        self._piece = whole if _is_unfinished(whole) and len(whole) < _LOOKAHEAD else ""
        return "" if self._piece else whole

    def _line(self, value: Any) -> str | None:
        if _is_record(value):
            return json.dumps({"msg": value.get("message"), **value}, separators=(",", ":"))
        return value.rstrip("\n") if _is_line(value) else None

    def _with_pod(self, line: str) -> bytes:
        return f"{self._pod} {line}\n".lstrip().encode(errors="replace")

    def _note_pod(self, wrapper: dict[str, Any], depth: int) -> None:
        for key, value in wrapper.items():
            if isinstance(value, str) and _POD_KEY.search(key):
                self._pod = re.sub(r"[^\w.-]", "-", value[:300])
            elif isinstance(value, dict) and depth < 2 and not _is_record(value):
                self._note_pod(value, depth + 1)


def _is_record(value: Any) -> bool:
    """Some stores rename `msg`."""
    return isinstance(value, dict) and "ts" in value and ("msg" in value or {"message", "caller"} <= value.keys())


def _is_line(value: Any) -> bool:
    return isinstance(value, str) and ('"ts":' in value[:400] or '"msg":' in value or bool(_CONSOLE_TEXT.search(value)))


def _is_unfinished(text: str) -> bool:
    return _is_line(text) and len(text) >= _DOCKER_PIECE and not text.endswith(("\n", "}"))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
