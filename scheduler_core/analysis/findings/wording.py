"""Small pieces of plain English."""

from collections.abc import Iterable

from scheduler_core.quantity import in_words
from scheduler_core.trace import Share


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def listed(items: Iterable[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 12 more`."""
    names = list(items)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def verb(subjects: list[str], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def first_few(lines: list[str], most: int = 10) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"And {len(lines) - most:,} more."]


def devices_first(resources: Iterable[str]) -> list[str]:
    """Devices are what people run short of."""
    return sorted(resources, key=lambda name: (name in ("cpu", "memory", "ephemeral-storage", "pods"), name))


def amounts(requests: dict[str, int]) -> str:
    return listed(in_words(name, requests[name]) for name in devices_first(requests) if requests[name]) or "nothing"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{round(seconds / size, 1):g} {unit}"


def share(value: Share) -> str:
    return "infinite" if isinstance(value, str) else f"{value:,.1f}".removesuffix(".0")
