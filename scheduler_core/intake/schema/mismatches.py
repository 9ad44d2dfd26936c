"""How a refusal says what a value must be, also where the fault was found by msgspec."""

import re
from typing import get_args

from scheduler_core.objects.meta import Duration, Quantity, Time
from scheduler_core.text.wording import clipped

EXPECTED = {
    "struct": "a mapping",
    "map": "a mapping",
    "list": "a list",
    "text": "text",
    "integer": "a whole number",
    "number": "a number",
    "flag": "true or false",
    "quantity": "a quantity such as 2, 500m or 16Gi",
    "time": "a time such as 2026-01-01T12:00:00Z",
    "duration": "a duration such as 90s or 1h30m",
}
_FORMS = {"object": "map", "array": "list", "str": "text", "int": "integer", "float": "number", "bool": "flag"}
_PATTERNS = {
    repr(meta.pattern): meta.title for meta in (get_args(each)[-1] for each in (Time, Duration, get_args(Quantity)[0]))
}
_SIGNS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}


def in_our_words(error: Exception) -> str:
    """A sentence for one of msgspec's errors."""
    message, _, where = str(error).partition(" - at `")
    path = (
        where.partition("$")[2].removeprefix(".").removesuffix("`").replace("[...]", ".*")
    )  # It does not tell the key of a map.
    if field := re.match(r"Object (missing required|contains unknown) field `(.*)`", message):
        name = f"{path}.{clipped(field[2])}".lstrip(".")
        return f"{name} is missing." if field[1] == "missing required" else f"{name} is not a field."
    if message.startswith(("JSON is malformed", "Input data was truncated")):
        return f"this is not valid JSON ({message.removeprefix('JSON is malformed: ').replace('Input data', 'it')})."
    return f"{path or 'it'} {_cause(message)}."


def _cause(message: str) -> str:
    if types := re.fullmatch(r"Expected `(.*)`, got `(.*)`", message):
        return f"is {_named(types[2])}, but must be {_named(types[1])}"
    if pattern := re.match(r"Expected `str` matching regex (.*)", message, re.DOTALL):
        return f"must be {EXPECTED[_PATTERNS[pattern[1]]]}" if pattern[1] in _PATTERNS else "has the wrong form"
    if bound := re.match(r"Expected `\w+` (of length )?([<>]=?) (\S+)", message):
        return f"must {'have a length of' if bound[1] else 'be'} {_SIGNS[bound[2]]} {bound[3]}"
    if value := re.match(r"Invalid (?:enum )?value (.*)", message):
        return f"cannot be {clipped(value[1])}"
    return "is a number that is too large" if "out of range" in message else f"is not valid: {message.rstrip('.')}"


def _named(types: str) -> str:
    names = [EXPECTED.get(_FORMS.get(each, ""), each) for each in types.split(" | ") if each != "null"]
    return " or ".join(names) or "empty"
