"""The fields in which two versions of an object differ in meaning. `0.5` and `500m` do not."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.times import parse_duration
from scheduler_core.text.wording import clipped

_NOT_APPLIED = ("metadata", "status", "feature_gates_from")
_QUANTITIES = ("nominalQuota", "borrowingLimit", "lendingLimit", "weight")
_QUANTITY_MAPS = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio", "podFixed", "outputs")
_DURATIONS = ("timeout", "recoveryTimeout", "usageHalfLifeTime", "usageSamplingInterval")
_UNORDERED = ("coveredResources", "frameworks", "resources")

FieldNames = tuple[str, ...]


def differences(old: object, new: object) -> list[str]:
    """Such as `spec.cohortName: product to research`."""
    return [f"{_spelt(path)}: {_shown(a)} to {_shown(b)}" for path, a, b in _walk((), old, new)]


def _walk(path: FieldNames, old: Any, new: Any) -> Iterator[tuple[FieldNames, Any, Any]]:
    if old == new:
        return
    if isinstance(old, Struct) and type(old) is type(new):
        for field in msgspec.structs.fields(old):
            if path or field.name not in _NOT_APPLIED:
                yield from _walk((*path, field.encode_name), getattr(old, field.name), getattr(new, field.name))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _walk((*path, key), old.get(key), new.get(key))
    elif isinstance(old, tuple) and isinstance(new, tuple):
        yield from _walk_list(path, old, new)
    elif not _are_equal(path, old, new):
        yield path, old, new


def _walk_list(path: FieldNames, old: tuple[Any, ...], new: tuple[Any, ...]) -> Iterator[tuple[FieldNames, Any, Any]]:
    items, is_ordered = (*old, *new), path[-1] not in _UNORDERED
    if all(isinstance(each, Struct) and hasattr(each, "name") for each in items):
        before, after = ({each.name: each for each in side} for side in (old, new))
        if list(before) != list(after) and (is_ordered or before.keys() != after.keys()):
            yield path, list(before), list(after)
        for name in (name for name in after if name in before):
            yield from _walk((*path, f"[{name}]"), before[name], after[name])
    elif len(old) == len(new) and all(isinstance(each, Struct) for each in items):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from _walk((*path, f"[{place}]"), *pair)
    elif is_ordered or set(old) != set(new):
        yield path, old, new


def _are_equal(path: FieldNames, old: Any, new: Any) -> bool:
    if old is None or new is None:
        return False
    if path[-1] in _QUANTITIES or (len(path) > 1 and path[-2] in _QUANTITY_MAPS):
        return parse_quantity(old) == parse_quantity(new)
    return path[-1] in _DURATIONS and parse_duration(old) == parse_duration(new)


def _spelt(path: FieldNames) -> str:
    return ".".join(path).replace(".[", "[")


def _shown(value: Any) -> str:
    if value is None or value == "":
        return "unset"
    return clipped(value if isinstance(value, str) else msgspec.json.encode(value).decode(), 120)
