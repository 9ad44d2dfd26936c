"""JSON, cut into objects without decoding them.

Each item of a List stays a slice of the input until its kind is known, so the bulk of a
dump goes straight into typed structs, and what is ignored is never built at all.
"""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
from msgspec import Raw, Struct

from scheduler_core.intake import limits
from scheduler_core.intake.documents import UNDECODABLE, RawDocument, items_of, opens
from scheduler_core.intake.problems import Place, Refused, too_much
from scheduler_core.text.wording import printable

_TRAILING = re.compile(r"trailing characters \(byte ([0-9]+)\)")
_BYTE = re.compile(r" \(byte ([0-9]+)\)")
_BETWEEN = re.compile(rb"(?:[\s,]|---)*+")
_MANY_SLICES = 3_000_000
_BLOCK = 2**16


class NotJson(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"this is not valid JSON ({cause}).")
        self.line = line


class _Head(Struct, rename="camel", gc=False):
    kind: str = ""
    api_version: str = ""


class _Envelope(_Head):
    items: Raw = Raw()


_head = msgspec.json.Decoder(_Head).decode
_envelope = msgspec.json.Decoder(_Envelope).decode
_slices = msgspec.json.Decoder(list[Raw]).decode
_slice = msgspec.json.Decoder(Raw).decode


def read_json_documents(data: bytes, start: Place) -> Iterator[RawDocument]:
    """Each object in the data, whose first line is `start`. Raises NotJson before it yields any."""
    values = _values(data)
    return (
        document for value, lines in values for document in _documents(value, Place(start.file, start.line + lines))
    )


def _values(data: bytes) -> list[tuple[Raw, int]]:
    """Each of the values that follow one another in the data, with the lines before it. Raises NotJson."""
    view = memoryview(data)
    values: list[tuple[Raw, int]] = []
    start = counted = lines = 0
    while (start := _after(data, start)) < len(data) and len(values) <= limits.MAX_OBJECTS:
        lines, counted = lines + data.count(b"\n", counted, start), start
        try:
            value = _slice(view[start:])
        except msgspec.DecodeError as error:
            if not (trailing := _TRAILING.search(str(error))):
                raise _explained(str(error), data, start) from None
            value = _slice(view[start : start + int(trailing[1]) - 1])
        values.append((value, lines))
        start += len(value)
    return values


def _after(data: bytes, start: int) -> int:
    gap = _BETWEEN.match(data, start)
    return gap.end() if gap else start


def _explained(message: str, data: bytes, start: int) -> NotJson:
    # A text that was cut inside a string ends in a newline, which is an invalid character there.
    if (byte := _BYTE.search(message)) and _after(data, start + int(byte[1])) < len(data):
        cause = _BYTE.sub("", message).removeprefix("JSON is malformed: ")
        return NotJson(data.count(b"\n", 0, start + int(byte[1])), cause)
    return NotJson(data.count(b"\n"), "it ends early, so the file may be cut off")


def _documents(value: Raw, place: Place) -> Iterator[RawDocument]:
    """The items of a List or an array, or else the one object."""
    envelope = _Envelope(items=value)
    if not opens(value, b"["):
        try:
            envelope = _envelope(value)
        except UNDECODABLE:
            envelope = _Envelope()
    if opens(envelope.items, b"["):
        # An item's line is not known, and the List's would mislead.
        items = (_item(item, Place(place.file)) for item in elements(envelope.items, place))
        for item in items_of({"kind": envelope.kind, "apiVersion": envelope.api_version}, items):
            yield from _documents(item.body, item.place) if item.kind == "List" else [item]
    else:
        yield RawDocument(value, place, envelope.kind, envelope.api_version)


def _item(value: Raw, place: Place) -> RawDocument:
    try:
        head = _head(value)
    except UNDECODABLE:
        return RawDocument(value, place)
    return RawDocument(value, place, head.kind.strip()[:200], head.api_version.strip()[:200])


def elements(array: Raw, place: Place) -> list[Raw]:
    view = memoryview(array)
    blocks = (bytes(view[start : start + _BLOCK]) for start in range(0, len(view), _BLOCK))
    if len(view) > _MANY_SLICES and sum(block.count(b",") for block in blocks) > _MANY_SLICES:
        _count(array, place)
    return _slices(array)


def _count(array: Raw, place: Place) -> None:
    """A slice takes more memory than `{}` does, so a large array is counted before it is cut up."""
    counter = count(1)

    class Counted(Struct, gc=False):
        def __post_init__(self) -> None:
            if next(counter) > limits.MAX_OBJECTS:
                raise too_much(place, "the number of objects", limits.MAX_OBJECTS)

    shape: Any = list[Counted]
    try:
        msgspec.json.decode(array, type=shape)
    except msgspec.DecodeError:
        raise Refused(printable(f"{place}: a list of objects has something else in it.")) from None
