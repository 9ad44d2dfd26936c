"""The walk over a cluster's structs that replaces each string.

It follows the structs' types, not a list of fields, and replacing is what it does by default.
So a field that is added later cannot leak by being forgotten. A string is kept only if it is
exactly one of its type's choices, a time, a duration, a quantity, or listed in `vocabulary`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.intake.redaction.aliases import Aliases
from scheduler_core.intake.redaction.vocabulary import BARE_KEYS, LABEL_VALUES, SETTINGS, WORDS
from scheduler_core.intake.schema.annotations import ANY, FieldType, fields_of
from scheduler_core.intake.schema.messages import with_blanks_changed
from scheduler_core.objects.argo import STEP_NAME
from scheduler_core.objects.meta import Metadata, Requirement

# Twelve digits are more likely an account's number than an amount.
AMOUNT = re.compile(r"-?[0-9]{1,11}(\.[0-9]{1,12})?([numkKMGTPE]i?|[shd]|ms)?")
_VERSION = re.compile(r"v?[0-9]{1,4}(\.[0-9]{1,4}){1,2}(?![\w.])")
_STEP_MARKS = re.compile(r"(\[[0-9]{1,5}\]|\([0-9]{1,5}:\)|\.onExit\b)")
_LONG = 1_000_000
_QUOTED = re.compile(r'(?<=")[^", ]+(?=")')

Exceptions = Iterator[tuple[str, Any]]  # Attributes of a struct, with their new values.


@dataclass
class Memory:
    """What the first walk learns for the second."""

    aliases: Aliases = field(default_factory=Aliases)
    names: dict[str, str] = field(default_factory=dict)  # The alias of each name.
    words: set[str] = field(default_factory=set)  # Among them are all the resources.
    compared: set[str] = field(default_factory=set)  # Labels whose values are compared as numbers.
    long_numbers: dict[int, int] = field(default_factory=dict)  # Those in labels, each with one that sorts as it does.

    def settle(self) -> None:
        self.aliases.settle()
        self.long_numbers = {number: _LONG + rank for rank, number in enumerate(sorted(self.long_numbers))}


class Renamer:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def value(self, value: Any, shape: FieldType) -> Any:
        if isinstance(value, str):
            return self.string(value, shape)
        if isinstance(value, msgspec.Struct):
            return self.struct(value)
        if isinstance(value, tuple | list | frozenset):
            return type(value)(self.value(each, shape.item or ANY) for each in value)
        if not isinstance(value, dict):
            return value
        keys, items = shape.key or ANY, shape.item or ANY
        return {
            self.value(key, keys): self.label_value(key, item) if keys.role == "label" else self.value(item, items)
            for key, item in value.items()
        }

    def struct(self, value: msgspec.Struct) -> Any:
        changes = dict(self.exceptions(value))
        for each in fields_of(type(value)).values():
            if each.attribute not in changes and (item := getattr(value, each.attribute)):
                changes[each.attribute] = self.value(item, each.shape)
        return replace(value, **changes)

    def exceptions(self, value: Any) -> Exceptions:
        """Fields whose treatment hangs on more than their type."""
        if isinstance(value, Requirement):
            if value.operator in ("Gt", "Lt"):
                self.memory.compared.add(value.key)
            yield "values", tuple(self.label_value(value.key, each) for each in value.values)
        elif isinstance(value, Metadata):
            yield "resource_version", ""

    def string(self, text: str, shape: FieldType) -> str:
        if text in shape.choices or (shape.pattern and shape.role and shape.pattern.match(text)):
            return text
        if shape.role == "text":
            return with_blanks_changed(text, self._blank)
        return self.word(text) if shape.role == "word" else self.name(text)

    def name(self, text: str) -> str:
        alias = self.memory.names[text] = text if text in BARE_KEYS else self.memory.aliases.rename(text)
        return alias

    def word(self, text: str) -> str:
        """Kueue joins two reasons with `DueTo`."""
        self.memory.words.add(text)
        if text in WORDS:
            return text
        if "DueTo" in text:
            return "DueTo".join(map(self.word, text.split("DueTo")))
        version = _VERSION.match(text)
        return version[0] + self.name(text[version.end() :]) if version else self.name(text)

    def label_value(self, key: str, text: str) -> str:
        if key == STEP_NAME:
            return self.step(text)
        is_setting = key in SETTINGS and (text in ("true", "false") or AMOUNT.fullmatch(text))
        if is_setting or text in LABEL_VALUES.get(key, ()):
            return text
        if re.fullmatch("[+-]?[0-9]{1,19}", text):
            size = abs(int(text))
            stand_in = (
                text if size < _LONG else "-" * (text[0] == "-") + str(self.memory.long_numbers.setdefault(size, 0))
            )
            if key in self.memory.compared:
                return stand_in
        return self.name(text)

    def step(self, path: str) -> str:
        """The full name of an Argo step, such as `flow[0].build(3:)`."""
        return "".join(part if place % 2 else self.name(part) for place, part in enumerate(_STEP_MARKS.split(path)))

    def _blank(self, blank: str, text: str) -> str:
        if blank == "resources":
            return _QUOTED.sub(lambda resource: self.word(resource[0]), text)
        if blank == "resource":
            return self.word(text)
        return text if blank in ("n", "amount", "effect", "state", "unit", "field") else self.name(text)
