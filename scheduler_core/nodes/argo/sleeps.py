"""How long a container runs, as far as its sleeps tell."""

import math
import re
from typing import Any

from scheduler_core.objects.times import parse_duration

FOR_EVER = "infinity"
_LONGEST = 1e9
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_REFERENCE = r"\{\{[^{}]*\}\}"
_CALL = re.compile(r"""(?<![\w./-])(?:[\w/]{0,40}[./])?sleep(?=[\s("'])""")
_ARGUMENT = re.compile(
    r"""[\s$("']+(?:(?:int|float)[("']+)?"""
    rf"({_REFERENCE}|{FOR_EVER}|{_NUMBER}(?: ?\* ?{_NUMBER}){{0,4}})([smhd]?)"
    r"""(?![\w.])(?![ )"']*[-+*/%])"""  # Not the start of a longer sum.
)
_LOOP = re.compile(r"\b(?:for|while|until)\b.{0,200}?(?:\bdo\b|:\s)", re.DOTALL)


def sleeps_of(container: Any) -> str:
    """Such as `5m+{{inputs.parameters.pause}}`. Empty if a loop or a sum that we cannot do makes it a guess."""
    if not isinstance(container, dict):
        return ""
    parts = [container.get(key) or "" for key in ("command", "args", "source")]
    text = " ".join(" ".join(map(str, part)) if isinstance(part, list) else str(part) for part in parts)
    terms = []
    for call in _CALL.finditer(text):
        if argument := _ARGUMENT.match(text, call.end()):
            amount, unit = argument.groups()
            if "*" in amount and "{" not in amount:
                amount = f"{math.prod(map(float, amount.split('*'))):f}"
            terms.append(amount + unit)
            last = call.start()
        elif text[call.end() : call.end() + 2].lstrip()[:1] in tuple("($0123456789"):
            return ""
    return "" if not terms or _LOOP.search(text, 0, last) else "+".join(terms)


def seconds_of(hint: str) -> float | None:
    """Of what `sleeps_of` gave, or of a duration, once its references are filled in."""
    try:
        return sum(_term_seconds(term.strip()) for term in hint.split("+"))
    except ValueError:
        return None


def _term_seconds(term: str) -> float:
    if term == FOR_EVER:
        return math.inf
    if plain := re.fullmatch(r"([0-9.]+)(d?)", term):
        return min(float(plain[1]) * (86400 if plain[2] else 1), _LONGEST)
    return min(parse_duration(term), _LONGEST)
