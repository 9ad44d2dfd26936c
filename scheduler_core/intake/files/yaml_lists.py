"""A big List as kubectl prints it in YAML, read a line at a time.

Most of the time in `yaml_reader` goes to the objects that PyYAML makes for each event. kubectl puts one key on a line,
and most lines come again in every item, so here each distinct line is understood once. Whatever is not plainly of that
form is handed to `yaml_reader`: a value, an item, or the rest of the text. So the result and the errors are its own.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from scheduler_core.intake import limits
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.files.yaml_reader import WRITTEN_BYTES, load, plain_scalar, read_yaml
from scheduler_core.intake.problems import Place, Refused, Remarks

_OPENING = re.compile(rb"\n*apiVersion: v1\nitems:(?=\n- )")
# Anchors, aliases, tags, comments and flow collections with something in them do not match.
_LINE = re.compile(r"( *+)(- )?+(?:([\w.][!-~]{0,200}?):(?: (?=.)|$))?+(\{\}|\[\]|[^\s&*!#\[{].*|)", re.ASCII)
_PLAIN = re.compile(r"[\w/](?:[!\"$-9;-~]|:(?=[!-~])| (?=[!\"$-~]))*+", re.ASCII)
_QUOTED = re.compile(r"\"[ !#-\[\]-~]*+\"|'[ -&(-~]*+'")
_OTHER_NEWLINE = re.compile("\x85|\u2028|\u2029".encode())
_BEARS_ON_OTHERS = re.compile(rb"&|\n[^ \n]")  # An anchor, or the end of the List.
_LONGEST_ITEM = 1 << 20  # In bytes, and so far below the limit on the values of one object.
_NESTED, _UNREAD = object(), object()


class _Irregular(Exception):
    """This is not the form that kubectl prints."""


class _Line(NamedTuple):
    indent: int
    has_dash: bool
    key: str | None
    value: Any  # `_NESTED` if it is on the lines below, and `_UNREAD` if only libyaml can tell.
    deeper: str  # What a line starts with if it continues this one.


def read_list(text: bytes, start: Place, remarks: Remarks) -> Iterator[RawDocument]:
    """As `read_yaml`, for tidied text."""
    if len(text) > WRITTEN_BYTES and (opening := _OPENING.match(text)):
        at, line = opening.end(), start.line + opening[0].count(b"\n") + 1
        while (end := text.find(b"\n- ", at + 1)) > 0 and (body := read_item(text[at + 1 : end])) is not None:
            yield RawDocument(body, Place(start.file, line))
            at, line = end, line + text.count(b"\n", at, end)
        text = b"".join([opening[0], b"\n" * text.count(b"\n", opening.end(), at), memoryview(text)[at:]])
    yield from read_yaml(text, start, remarks)


def read_item(text: bytes) -> dict[str, Any] | None:
    """One object, from its dash on. None if it has a fault, or cannot be read apart from the others."""
    if len(text) > _LONGEST_ITEM or not text[2:3].isalpha() or (not text.isascii() and _OTHER_NEWLINE.search(text)):
        return None
    try:
        items = _sequence(text.decode().split("\n"))
    except _Irregular:
        items = [] if _BEARS_ON_OTHERS.search(text) else _by_events(text)
    body = items[0] if len(items) == 1 else None
    return body if isinstance(body, dict) and "kind" in body else None


def _by_events(text: bytes) -> list[Any]:
    remarks = Remarks()
    try:
        items = [each.body for each in read_yaml(text + b"\n", Place(""), remarks)]
    except Refused:
        return []
    return [] if remarks.problems else items


def _sequence(lines: list[str]) -> list[Any]:
    root: list[Any] = []
    inner: Any = root
    column, outer = 0, list[tuple[int, Any]]()  # The collections that are open, each with its column.
    awaiting: str | None = None  # The key of `inner` that had nothing after it.
    index, last = 0, len(lines) - 1
    while index <= last:
        indent, has_dash, key, value, deeper = _line(lines[index])
        first, index = index, index + 1
        if value is not _NESTED:
            while index <= last and (not lines[index] or lines[index].startswith(deeper)):
                index, value = index + 1, _UNREAD
            if value is _UNREAD:
                value = _scalar("\n".join(lines[first:index]), has_dash, key)
        if awaiting is not None and (indent > column or (has_dash and indent == column)):
            outer.append((column, inner))
            inner[awaiting] = [] if has_dash else {}
            column, inner = indent, inner[awaiting]
            if len(outer) > limits.MAX_NESTING // 2:
                raise _Irregular
        while indent != column or has_dash != (type(inner) is list):
            if indent > column or not outer:
                raise _Irregular
            column, inner = outer.pop()
        awaiting = None
        if key is None:
            inner.append(value)
            continue
        if has_dash:
            outer.append((column, inner))
            inner.append({})
            column, inner = column + 2, inner[-1]
        elif key in inner:
            raise _Irregular
        if value is _NESTED:
            awaiting, value = key, None
        inner[key] = value
    return root


@lru_cache(maxsize=1 << 14)
def _line(text: str) -> _Line:
    parts = _LINE.fullmatch(text)
    if parts is None or not (parts[3] or (parts[2] and parts[4])):
        raise _Irregular
    spaces, dash, key, rest = parts.groups()
    value: Any = _UNREAD
    if _PLAIN.fullmatch(rest):
        value = plain_scalar(rest)
    elif _QUOTED.fullmatch(rest):
        value = rest[1:-1]
    elif rest in ("", "{}", "[]"):
        value = {"": _NESTED, "{}": {}, "[]": []}[rest]
    return _Line(len(spaces), bool(dash), key, value, spaces + ("   " if dash and key else " "))


@lru_cache(maxsize=256)
def _scalar(entry: str, has_dash: bool, key: str | None) -> Any:
    """The value of an entry that is folded over lines, escaped, or otherwise more than plain."""
    try:
        value = load(entry + "\n")
        [value] = value if has_dash else [value]
        [(found, value)] = [(None, value)] if key is None else value.items()
    except (ValueError, TypeError, AttributeError):
        raise _Irregular from None
    if found != key or isinstance(value, dict | list):
        raise _Irregular
    return value
