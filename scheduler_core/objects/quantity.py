"""Kubernetes quantities: `1500m`, `2Gi`, `1e3`."""

import re
from fractions import Fraction
from functools import lru_cache

MAX_AMOUNT = 2**63 - 1
MAX_LENGTH = 64
_MAX_EXPONENT = 100
_SPELLING = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]+)|([KMGTPE]i|[numkMGTPE]))?")
_SUFFIXES: dict[str, Fraction] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}


@lru_cache(maxsize=8192)
def parse_quantity(spelling: str | float) -> Fraction:
    """The exact value. Raises ValueError, with the cause, if it is no quantity."""
    text = str(spelling).strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a quantity has at most {MAX_LENGTH} characters")
    match = _SPELLING.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a quantity such as 2, 500m or 16Gi")
    number, exponent, suffix = match.groups()
    if isinstance(spelling, str) and abs(int(exponent or 0)) > _MAX_EXPONENT:
        raise ValueError(f"the exponent of {text!r} is beyond {_MAX_EXPONENT}")
    value: Fraction = Fraction(number) * Fraction(10) ** int(exponent or 0) * _SUFFIXES[suffix or ""]
    return value


def to_amount(resource: str, value: Fraction) -> int:
    """Millicores for cpu and whole units otherwise, rounded away from zero as Kubernetes does."""
    size = min(-(-abs(value.numerator) * (1000 if resource == "cpu" else 1) // value.denominator), MAX_AMOUNT)
    return size if value.numerator >= 0 else -size


@lru_cache(maxsize=8192)
def amount(resource: str, spelling: str | float) -> int:
    return to_amount(resource, parse_quantity(spelling))


def spell(resource: str, value: int) -> str:
    """An amount as a quantity, in the form that Kueue's messages use."""
    if resource == "cpu":
        return _shortest(value, 1000, ["m", "", *"kMGTPE"])
    if (resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")) and value % 1024 == 0:
        return _shortest(value, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])
    return _shortest(value, 1000, ["", *"kMGTPE"])


def _shortest(value: int, base: int, suffixes: list[str]) -> str:
    if value == 0:
        return "0"
    step = 0
    while value % base == 0 and step + 1 < len(suffixes):
        value //= base
        step += 1
    return f"{value}{suffixes[step]}"
