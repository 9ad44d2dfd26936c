"""Checking raw data against a struct, with every problem named.

msgspec stops at the first fault and ignores fields that it does not know. This walk
goes over the same types more slowly, for whatever a person may have written: it drops
nulls, mends what has one possible meaning (`"3"` for a count), and reports the rest
with its path. What it returns always converts.
"""

import contextlib
import re
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.annotations import ANY, FieldType, fields_of
from scheduler_core.intake.schema.messages import stripped_message
from scheduler_core.intake.schema.mismatches import EXPECTED, in_our_words
from scheduler_core.intake.schema.spelling import UNUSED_FIELDS, did_you_mean, knows_all_fields, near
from scheduler_core.intake.schema.stripping import KEPT_ANNOTATIONS, kept_annotations
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.quantity import MAX_LENGTH
from scheduler_core.text.wording import clipped

S = TypeVar("S", bound=msgspec.Struct)

_ENVELOPE = frozenset(["apiVersion", "kind", "status"])
_ZERO_TIME = "0001-01-01T00:00:00Z"
_LONG_MAP = 50
_MOST_FIELDS = 200
_MAX_NAME = 1024


def check(value: Any, struct: type[S], place: Place, remarks: Remarks, path: str = "") -> S | None:
    """The value as that struct, or None once its problems are among the remarks."""
    before = len(remarks.problems)
    clean = _Walk(place, remarks).struct(value, struct, path)
    if len(remarks.problems) == before:
        try:
            return msgspec.convert(clean, struct)
        except msgspec.ValidationError as error:
            remarks.problem(place, in_our_words(error))
    return None


def decode(value: Any, struct: type[S]) -> S:
    """As `check`, for a part of a document. Raises ValueError."""
    remarks = Remarks()
    found = check(value, struct, Place(""), remarks)
    if found is None:
        raise ValueError(" ".join(problem.removeprefix(": ") for problem in remarks.problems))
    return found


class _Walk:
    def __init__(self, place: Place, remarks: Remarks) -> None:
        self.place = place
        self.remarks = remarks

    def fault(self, path: str, cause: str) -> None:
        self.remarks.problem(self.place.at(path), f"{path.lstrip('.') or 'it'} {cause}")

    def mismatch(self, value: Any, expected: str, path: str, hint: str = "") -> None:
        if isinstance(value, dict | list):
            found = "a mapping" if isinstance(value, dict) else "a list"
        else:
            found = clipped(msgspec.json.encode(value).decode(), 40)
        self.fault(path, f"is {found}, but must be {EXPECTED.get(expected, expected)}.{hint}")

    def value(self, value: Any, shape: FieldType, path: str) -> Any:
        match shape.form:
            case "struct":
                return self.struct(value, shape.annotation, path)
            case "text":
                return self.text(value, shape, path)
            case "map":
                return self.map(value, shape, path)
            case "list":
                return self.list(value, shape.item or ANY, path)
            case "quantity":
                return self.quantity(value, shape, path)
            case "integer" | "number":
                return self.number(value, shape, path)
            case "flag":
                return self.flag(value, path)
        return value

    def struct(self, value: Any, struct: type[msgspec.Struct], path: str) -> Any:
        if not isinstance(value, dict):
            return self.mismatch(value, "struct", path)
        if len(value) > _MOST_FIELDS:
            return self.fault(path, f"is over the limit of {_MOST_FIELDS} fields.")
        fields = fields_of(struct)
        clean = {}
        misspelt = []
        for name, item in value.items():
            field = fields.get(name)
            if field is None:
                misspelt.append(self.unknown(name, value, struct, path))
            elif item is not None and not _is_unset(item, field.shape):
                if name == "annotations" and struct is Metadata and isinstance(item, dict):
                    item = self.annotations(item)
                clean[name] = self.value(item, field.shape, f"{path}.{name}")
        for name, field in fields.items():
            if field.required and name not in clean and name not in misspelt:
                self.fault(f"{path}.{name}", "is missing.")
        return clean

    def unknown(self, name: str, given: dict[str, Any], struct: type[msgspec.Struct], path: str) -> str | None:
        """Deals with a field that the struct lacks. Returns the field that it is a misspelling of."""
        unused = UNUSED_FIELDS.get(struct.__name__, frozenset())
        if name in unused or name in _ENVELOPE or ".status" in path:
            return None
        complete = knows_all_fields(struct)
        meant = _field_meant(name, struct)
        meant = None if meant in given else meant
        field = f"{path}.{clipped(name)}".lstrip(".")
        if meant in fields_of(struct) or meant == "enable":
            self.fault(field, f"is not a field. Did you mean {meant}?")
            return meant
        # At the top of a document, people keep anchors under keys of their own.
        if complete and meant is None and given[name] is not None and not field.startswith(("x-", ".")):
            sentence = f"{field} in {{}} is not a field that is known there, so it had no effect."
            self.remarks.notice(
                "misconfiguration", "unknown-field", sentence + _belongs(name, struct), self.place.subject
            )
        return None

    def annotations(self, given: dict[str, Any]) -> dict[str, Any]:
        for key in given:
            if key.startswith("kueue") and key not in KEPT_ANNOTATIONS and (meant := near(key, KEPT_ANNOTATIONS, 0.96)):
                sentence = f"The annotation {clipped(key)} of {{}} has no effect. Did you mean {meant}?"
                self.remarks.notice("misconfiguration", "misspelt-annotation", sentence, self.place.subject)
        return kept_annotations(given)

    def list(self, value: Any, item: FieldType, path: str) -> Any:
        if not isinstance(value, list | tuple):
            return self.mismatch(value, "list", path, " Start each item with a dash.")
        return [self.value(each, item, f"{path}[{index}]") for index, each in enumerate(value) if each is not None]

    def map(self, value: Any, shape: FieldType, path: str) -> Any:
        if not isinstance(value, dict):
            return self.mismatch(value, "map", path)
        if len(value) > _LONG_MAP:
            with contextlib.suppress(msgspec.ValidationError):
                return msgspec.convert(value, shape.annotation)
        item = shape.item or ANY
        clean = {}
        for key, each in value.items():
            where = f"{path}.{clipped(str(key))}"
            if each is not None or item.form == "text":
                clean[self.value(key, shape.key or ANY, where)] = self.value("" if each is None else each, item, where)
        return clean

    def text(self, value: Any, shape: FieldType, path: str) -> Any:
        if type(value) is int or (type(value) is bool and str(value) in shape.choices):
            value = str(value)
        if not isinstance(value, str):
            return self.mismatch(value, _form_of(shape) if shape.pattern else "text", path, _quote_it(value))
        if shape.role == "text":
            return stripped_message(value)
        if shape.choices and value not in shape.choices:
            choices = f"{', '.join(shape.choices[:-1])} or {shape.choices[-1]}"
            self.mismatch(value, choices, path, did_you_mean(value, shape.choices))
        elif shape.pattern:
            value = _as_time(value) if shape.role == "time" else value
            if len(value) > MAX_LENGTH or not shape.pattern.match(value):
                self.mismatch(value, _form_of(shape), path)
        elif not value.isascii():
            odd = next(each for each in value if not each.isascii())
            what = "a byte that is not UTF-8" if odd == "\ufffd" else f"the character {odd} (U+{ord(odd):04X})"
            self.fault(path, f"has {what}, which Kubernetes does not allow there.")
        elif len(value) > _MAX_NAME and ".annotations." not in path:
            self.fault(path, f"is over the limit of {_MAX_NAME:,} characters.")
        return value

    def quantity(self, value: Any, shape: FieldType, path: str) -> Any:
        text = str(value).strip() if type(value) in (str, int, float) else ""
        if len(text) > MAX_LENGTH:
            return self.fault(path, f"is over the limit of {MAX_LENGTH} characters for a quantity.")
        if not shape.pattern or not shape.pattern.match(text):
            return self.mismatch(value, "quantity", path, _unit_meant(text))
        return value if not isinstance(value, str) and abs(value) <= shape.most else text

    def number(self, value: Any, shape: FieldType, path: str) -> Any:
        number = value
        if isinstance(value, str):
            with contextlib.suppress(msgspec.ValidationError):
                number = msgspec.convert(value[:MAX_LENGTH].strip(), int | float, strict=False)
        if type(number) is float and number.is_integer():
            number = int(number)
        # A borrower of weight 0 has the largest int64 as its share, and jq rounds that up.
        if type(number) is int and 2**63 <= number < 2**63 + 1024:
            number = 2**63 - 1
        if type(number) is not int and (type(number) is not float or shape.form == "integer"):
            self.mismatch(value, shape.form, path)
        elif not shape.least <= number <= shape.most:
            self.mismatch(value, f"from {shape.least:,} to {shape.most:,}", path)
        return number

    def flag(self, value: Any, path: str) -> Any:
        if str(value).lower() not in ("true", "false"):
            self.mismatch(value, "flag", path)
        return str(value).lower() == "true"


@lru_cache(maxsize=4096)
def _field_meant(name: str, struct: type[msgspec.Struct]) -> str | None:
    fields = fields_of(struct).keys() | UNUSED_FIELDS.get(struct.__name__, frozenset())
    return near(name, fields, 0.8 if knows_all_fields(struct) else 0.9)


def _form_of(shape: FieldType) -> str:
    """What text with a pattern must be. One that is no time, duration or quantity is a list of known words."""
    if shape.role in EXPECTED or shape.pattern is None:
        return shape.role
    words = dict.fromkeys(re.findall(r"[a-z][a-z-]+", shape.pattern.pattern))
    return f"one or more of {', '.join(words)}, with commas between them"


def _is_unset(value: Any, shape: FieldType) -> bool:
    """Go writes these for a field that was never set."""
    return bool(shape.choices or shape.role == "time") and value in ("", _ZERO_TIME)


def _quote_it(value: Any) -> str:
    if isinstance(value, bool):
        return " Put it in quotes: without them YAML reads true, false, yes, no, y, n, on and off as booleans."
    return " Put it in quotes." if isinstance(value, float) else ""


def _as_time(text: str) -> str:
    """RFC 3339 for the ways that libraries write a time: `2026-01-01 12:00:00+00:00`, or `+0000`."""
    text = re.sub(r"([+-][0-9]{2})([0-9]{2})$", r"\1:\2", text[: 2 * MAX_LENGTH])
    return f"{text[:10]}T{text[11:]}".replace("+00:00", "Z") if text[10:11] in (" ", "T") else text


def _unit_meant(text: str) -> str:
    number = text.rstrip("KMGTPEkmgtpeIiBb ")
    unit = text[len(number) :].strip().upper().removesuffix("B")
    if not number.replace(".", "", 1).isdigit() or unit[:1] not in tuple("KMGTPE"):
        return ""
    return f" Did you mean {number}{unit[0]}i?"


def _belongs(name: str, struct: type[msgspec.Struct]) -> str:
    """Wrong indentation puts a field one level too high."""
    for parent, field in fields_of(struct).items():
        shape = field.shape.item or field.shape
        if shape.form == "struct" and name in fields_of(shape.annotation):
            return f" It belongs under {parent}."
    return " Check its spelling and indentation."
