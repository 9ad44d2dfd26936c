"""Small pieces of plain English."""

from collections.abc import Iterable

from scheduler_core.objects.quantity import in_words
from scheduler_core.trace.frames import Share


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


def some_names(names: Iterable[str], most: int = 4) -> str:
    return listed(sorted(set(names)), most)


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def printable(text: str, keep: str = "") -> str:
    """Users' text with its control characters spelt out, except `keep`, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def printable_lines(text: str) -> str:
    return printable(text, keep="\n\t")


def verb(subjects: list[str], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def first_few(lines: list[str], most: int = 10) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"And {len(lines) - most:,} more."]


def is_device(resource: str) -> bool:
    return resource not in ("cpu", "memory", "ephemeral-storage", "pods")


def scarce_first(resource: str) -> tuple[bool, str]:
    """A sort key: devices are what people run short of."""
    return not is_device(resource), resource


def devices_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=scarce_first)


def amounts(requests: dict[str, int]) -> str:
    return listed(in_words(name, requests[name]) for name in devices_first(requests) if requests[name]) or "nothing"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{round(seconds / size, 1):g} {unit}"


def share(value: Share) -> str:
    return "infinite" if isinstance(value, str) else f"{value:,.1f}".removesuffix(".0")
