"""YAML as Kubernetes reads it, one object at a time.

Whole-document loaders keep a tree of the entire dump, crash on deep nesting and expand
alias bombs. This reader builds values from libyaml's events instead, so it can hand over
each item of a List as it ends, know its line, and count what it builds. An alias shares
its anchor's value, so nobody may change a value that comes from here.
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from scheduler_core.intake import limits
from scheduler_core.intake.documents import RawDocument, items_of
from scheduler_core.intake.field_lines import FieldLines
from scheduler_core.intake.problems import Place, Refused, Remarks, too_much
from scheduler_core.text.wording import clipped

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in [(True, "y yes true on"), (False, "n no false off"), (None, "null ~ ")]
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 64
WRITTEN_BYTES = 1 << 20  # Up to this size a person may have written it, and each field's line is kept.
# When one of these comes twice at the top, a second document was appended with no `---`.
_OPENING_KEYS = frozenset(["apiVersion", "kind", "items", "object", "type"])


@lru_cache(maxsize=4096)
def plain_scalar(text: str) -> Any:
    """What an unquoted value means. Times, `1:30` and `123e4567` stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or len(text) > _LONGEST_NUMBER or not text.isascii():
        return text
    digits = text.replace("_", "")
    try:
        return int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
    except ValueError:
        return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def read_yaml(text: bytes | BinaryIO, start: Place, remarks: Remarks) -> Iterator[RawDocument]:
    """Each object in the text, whose first line is `start`. A syntax error is a problem, and ends it."""
    reader = _Reader(text, start, remarks)
    try:
        yield from reader.documents()
    except yaml.YAMLError as error:
        remarks.problem(*reader.explain(error))


def load(text: str) -> Any:
    """The first document of YAML that an object holds in a string. Raises ValueError."""
    reader = _Reader(text.encode(errors="replace"), Place("its YAML", 1), Remarks())
    try:
        return next((reader.value(event, 0) for event in reader.roots()), None)
    except yaml.YAMLError as error:
        raise ValueError("{}: {}".format(*reader.explain(error))) from None
    except Refused as error:
        raise ValueError(str(error)) from None


class _Reader:
    def __init__(self, text: bytes | BinaryIO, start: Place, remarks: Remarks) -> None:
        self.next: Any = _Parser(text).get_event
        self.start = start
        self.remarks = remarks
        self.anchors: dict[str, tuple[Any, int]] = {}  # The value, and how many values it holds.
        self.built = 0
        self.ceiling = limits.MAX_OBJECT_VALUES
        self.aliased = 0
        is_small = isinstance(text, bytes) and len(text) <= WRITTEN_BYTES
        self.lines: dict[int, dict[str, int]] | None = {} if is_small else None

    def place(self, mark: Any) -> Place:
        return Place(self.start.file, self.start.line + mark.line)

    def document(self, body: Any, place: Place) -> RawDocument:
        return RawDocument(body, place if self.lines is None else place._replace(fields=FieldLines(body, self.lines)))

    def note_line(self, mapping: dict[str, Any], key: str, event: Any) -> None:
        if self.lines is not None:
            self.lines.setdefault(id(mapping), {})[key] = self.start.line + event.start_mark.line

    def explain(self, error: Any) -> tuple[Place, str]:
        if getattr(error, "problem_mark", None) is None:
            return Place(self.start.file), "this is not YAML: it holds control characters."
        if "nesting depth" in error.problem:
            return self.place(error.problem_mark), f"the nesting is over the limit of {limits.MAX_NESTING} levels."
        hint = "Check the indentation, colons and quotes here and just above."
        if "tab" in error.problem or "cannot start any token" in error.problem:
            hint = "Indent with spaces, not tabs, and quote a value that starts with @, % or a backquote."
        elif "end of stream" in error.problem:
            hint = "The file may be cut off, or a quote is not closed."
        return self.place(error.problem_mark), f"this is not valid YAML ({error.problem}). {hint}"

    def roots(self) -> Iterator[Any]:
        while (event := self.next()) is not None:
            if isinstance(event, yaml.NodeEvent):
                yield event

    def documents(self) -> Iterator[RawDocument]:
        for event in self.roots():
            if type(event) is MappingStartEvent and event.anchor is None:
                yield from self.top_mapping()
            elif type(event) is SequenceStartEvent:
                yield from self.items()
            elif (document := self.whole(event)).body is not None:
                yield document

    def whole(self, event: Any) -> RawDocument:
        self.ceiling = self.built + limits.MAX_OBJECT_VALUES
        return self.document(self.value(event, 1), self.place(event.start_mark))

    def items(self) -> Iterator[RawDocument]:
        while type(event := self.next()) is not SequenceEndEvent:
            yield self.whole(event)

    def top_mapping(self) -> Iterator[RawDocument]:
        """A List's items as they come, or else the object itself."""
        top: dict[str, Any] = {}
        unnamed: list[RawDocument] = []  # Items that take their kind from the List's, which may come last.
        place = self.start
        while type(event := self.next()) is not MappingEndEvent:
            key = self.key(event)
            if key in top and key in _OPENING_KEYS:
                yield from self.finished(top, unnamed, place)
                top, unnamed = {}, []
            if not top:
                place = self.place(event.start_mark)
                self.ceiling = self.built + limits.MAX_OBJECT_VALUES
            self.note_line(top, key, event)
            first = self.next()
            if key != "items" or type(first) is not SequenceStartEvent:
                self.put(top, key, self.value(first, 1), event)
                continue
            top[key] = []
            for item in self.items():
                if isinstance(item.body, dict) and "kind" not in item.body and "kind" not in top:
                    unnamed.append(item)
                else:
                    yield from items_of(top, [item])
        yield from self.finished(top, unnamed, place)

    def finished(self, top: dict[str, Any], unnamed: list[RawDocument], place: Place) -> Iterator[RawDocument]:
        if "items" not in top:
            yield self.document(top, place)
            return
        yield from items_of(top, unnamed)
        yield RawDocument(top, place)

    def key(self, event: Any) -> str:
        if type(event) is ScalarEvent and event.anchor is None:
            return str(event.value)
        key = self.value(event, limits.MAX_NESTING // 2)
        if isinstance(key, dict | list):
            hint = "If this is a Helm or other template, give what it renders to."
            raise yaml.MarkedYAMLError(problem=f"a key must be text. {hint}", problem_mark=event.start_mark)
        return str(key)

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self.alias(event)
        before = self.built
        self.built += 1
        if self.built > self.ceiling:
            raise too_much(self.place(event.start_mark), "one object", limits.MAX_OBJECT_VALUES, "values")
        value: Any
        if kind is ScalarEvent:
            typed = event.implicit[0] or (event.tag or "").endswith((":int", ":float", ":bool", ":null"))
            value = plain_scalar(event.value) if typed else event.value
        elif depth >= limits.MAX_NESTING:
            raise too_much(self.place(event.start_mark), "the nesting", limits.MAX_NESTING, "levels")
        elif kind is MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = []
            while type(item := self.next()) is not SequenceEndEvent:
                value.append(self.value(item, depth + 1))
        if event.anchor is not None:
            self.anchors[event.anchor] = value, self.built - before + (len(value) // 64 if type(value) is str else 0)
        return value

    def mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        if self.lines is not None:
            self.lines[id(mapping)] = {}  # A mapping that is gone may have had this id.
        while type(event := self.next()) is not MappingEndEvent:
            key = self.key(event)
            self.note_line(mapping, key, event)
            value = self.value(self.next(), depth)
            if key == "<<":
                merged = self.merged(value, event) | merged
            elif key in mapping:
                self.put(mapping, key, value, event)
            else:
                mapping[key] = value
        if merged:
            mapping.update(merged | mapping)
        return mapping

    def put(self, mapping: dict[str, Any], key: str, value: Any, event: Any) -> None:
        if key == "<<":
            mapping.update(self.merged(value, event) | mapping)
        elif mapping.get(key) in (None, [], {}):
            # An empty default that was left above the real value: kubectl takes the later one.
            mapping[key] = value
        elif mapping[key] != value:
            cause = f"{clipped(key)} is given twice, with different values. Remove one, or add the missing - or ---."
            self.remarks.problem(self.place(event.start_mark), cause)

    def merged(self, value: Any, event: Any) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise yaml.MarkedYAMLError(problem="<< takes a mapping", problem_mark=event.start_mark)
            merged.update(source)
        return merged

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            problem = f"no anchor &{clipped(event.anchor)} is complete before this alias"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        value, size = self.anchors[event.anchor]
        self.built += size
        self.aliased += size
        if self.aliased > limits.MAX_ALIASED_VALUES:
            raise too_much(self.place(event.start_mark), "alias expansion", limits.MAX_ALIASED_VALUES, "values")
        return value
