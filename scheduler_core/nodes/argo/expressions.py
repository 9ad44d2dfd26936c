"""Argo's little languages: `{{parameters}}`, `depends`, `when`, and the names of steps."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

REFERENCE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
CONDITION_TAG = re.compile(r"\{\{when\.([0-9]{1,3})\}\}")  # What reading leaves of a `when`.
_ATOM = re.compile(r"""&&|\|\||[()]|!(?![=~])|(?:"[^"]*"|'[^']*'|![=~]|[^&|()!])+|.""")
_COMPARISON = re.compile(r"(.*?)(==|!=|<=|>=|<|>)(.*)", re.DOTALL)
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_LONGEST_TEXT = 1_000_000
_DEEPEST_BRACKETS = 50


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True)


def substitute(text: str, scope: dict[str, str]) -> str:
    """References that the scope does not have stay as they are."""
    if "{{" not in text:
        return text
    # Parameters that each repeat the one before can double at every level.
    if sum(len(scope.get(name, "")) for name in REFERENCE.findall(text)) > _LONGEST_TEXT:
        return text
    return REFERENCE.sub(lambda found: scope.get(found[1], found[0]), text)


def atoms(expression: str) -> list[str]:
    return [token for token in _tokens(expression) if token not in ("&&", "||", "(", ")", "!")]


def evaluate(expression: str, truth: Callable[[str], bool]) -> bool:
    """The value of atoms joined by `&&`, `||`, `!` and brackets. Raises ValueError if it is malformed."""
    tokens = _tokens(expression)[::-1]

    def take(token: str) -> bool:
        return tokens[-1:] == [token] and bool(tokens.pop())

    def operand(depth: int) -> bool:
        if not tokens or tokens[-1] in ("&&", "||", ")") or depth > _DEEPEST_BRACKETS:
            raise ValueError(expression)
        if take("!"):
            return not operand(depth + 1)
        if not take("("):
            return truth(tokens.pop())
        value = either(depth + 1)
        if not take(")"):
            raise ValueError(expression)
        return value

    def both(depth: int) -> bool:
        value = operand(depth)
        while take("&&"):
            value &= operand(depth)
        return value

    def either(depth: int) -> bool:
        value = both(depth)
        while take("||"):
            value |= both(depth)
        return value

    result = either(0)
    if tokens:
        raise ValueError(expression)
    return result


def holds(when: str) -> bool | None:
    """The value of a `when`, or None if the manifest does not settle it."""
    try:
        return None if "{{" in when else evaluate(when, _compare)
    except ValueError:
        return None


def condition_number(when: str) -> str:
    """Enough to tell an edited condition from the one whose verdicts were noted, and too little to reveal it."""
    tag = CONDITION_TAG.fullmatch(when)
    return tag[1] if tag else str(fnv(when) % 1000)


def _compare(atom: str) -> bool:
    if atom in ("true", "false"):
        return atom == "true"
    found = _COMPARISON.fullmatch(atom)
    if found is None or any(re.match(r"""[^'"].*\s[-+*/%]\s""", side.strip()) for side in (found[1], found[3])):
        raise ValueError(atom)
    left, right = (side.strip().strip("'\"") for side in (found[1], found[3]))
    try:
        return _COMPARE[found[2]](float(left), float(right))
    except ValueError:
        return _COMPARE[found[2]](left, right)


def _tokens(expression: str) -> list[str]:
    return [token.strip() for token in _ATOM.findall(expression) if token.strip()]


def item_suffix(index: int, item: object) -> str:
    """What Argo adds to a task's name for one item of a fan-out."""
    pairs = sorted(f"{key}:{as_text(value)}" for key, value in item.items()) if isinstance(item, dict) else None
    return f"({index}:{re.sub('[()]', '', as_text(item) if pairs is None else ','.join(pairs))})"


def step_path(name: str) -> str:
    """A step's full name without its items' values or its retry's number: `flow.build(3:)`."""
    return re.sub(r"\(([0-9]+):[^)]*\)", r"(\1:)", re.sub(r"\([0-9]+\)", "", name))


def fnv(text: str) -> int:
    """The 32-bit FNV-1a hash, with which Argo names a step's pod."""
    value = 0x811C9DC5
    for byte in text.encode(errors="replace"):
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return value
