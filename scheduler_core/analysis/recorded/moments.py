"""Times as people type them."""

import re

from scheduler_core.objects.times import parse_duration, parse_time

TIMES = "a time such as 2026-01-01T03:00:00Z, a date, or a span such as 10m or 2d before the end"
_DAYS = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?)d")


def time_named(text: str, end: float) -> float:
    """A time with no zone is in UTC. Raises ValueError."""
    words = text.strip()
    try:
        if ":" in words or re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", words):
            return parse_time(words.upper())
        return end - parse_duration(_DAYS.sub(lambda days: f"{float(days[1]) * 24:f}h", words.removeprefix("-")))
    except ValueError:
        raise ValueError(f"{text!r} is no time. Give {TIMES}.") from None
