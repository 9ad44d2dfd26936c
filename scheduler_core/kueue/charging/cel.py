"""The part of the Common Expression Language (CEL) that device selectors commonly use.

That is: `device.driver`, `.attributes` and `.capacity`; comparisons, `in`, `&&`, `||` and `!`;
`has`; the plain string tests; and quantities and versions. With its three logical operators
respelled, such an expression has Python's grammar, so `ast` parses it and `_value` walks the
tree. Nothing is ever executed. Anything else is `Unsupported`, and is never guessed at.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from scheduler_core.objects.devices import Device, DeviceAttribute
from scheduler_core.objects.quantity import parse_quantity

MAX_LENGTH = 10 * 1024  # The API server's own limit.
_TOKENS = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|&&|\|\||!=|[!\n#~]""")
# `~` binds as tightly as CEL's `!`, which `not` does not. CEL has no `#` or `~` of its own.
_RESPELLED = {"&&": " and ", "||": " or ", "!": "~", "\n": " ", "#": "?", "~": "?"}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, among: item in among,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": str.__contains__,
    "lowerAscii": str.lower,
    "upperAscii": str.upper,
    "isGreaterThan": operator.gt,
    "isLessThan": operator.lt,
    "compareTo": lambda left, right: (left > right) - (left < right),
}


class Unsupported(Exception):
    """The expression goes beyond what is modelled."""


class Failed(Exception):
    """Kubernetes could not evaluate the expression either."""


def take_matching(
    devices: list[tuple[str, Device]], expressions: list[str], wanted: int
) -> tuple[int, list[tuple[str, Device]]]:
    """How many (driver, device) pairs, up to `wanted`, meet every expression, and the pairs left over."""
    found = 0
    left: list[tuple[str, Device]] = []
    for driver, device in devices:
        if found < wanted and all(matches(expression, driver, device) for expression in expressions):
            found += 1
        else:
            left.append((driver, device))
    return found, left


def matches(expression: str, driver: str, device: Device) -> bool:
    names = {
        "true": True,
        "false": False,
        "device": {
            "driver": driver,
            "attributes": _by_domain(driver, {name: _plain(each) for name, each in device.attributes.items()}),
            "capacity": _by_domain(
                driver, {name: parse_quantity(each.value) for name, each in device.capacity.items()}
            ),
        },
    }
    try:
        return _truth(_value(_parse(expression), names))
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise Unsupported(f"the device selector {expression[:200]!r} uses CEL that is not evaluated") from None


@lru_cache(maxsize=256)
def _parse(expression: str) -> ast.expr:
    if len(expression) > MAX_LENGTH:
        raise ValueError("too long")
    return ast.parse(
        _TOKENS.sub(lambda token: _RESPELLED.get(token[0], token[0]), expression).strip(), mode="eval"
    ).body


def _by_domain(driver: str, values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = {}
    for qualified, value in values.items():
        domain, _, name = qualified.rpartition("/")
        grouped.setdefault(domain or driver, {})[name] = value
    return grouped


def _plain(attribute: DeviceAttribute) -> Any:
    if attribute.version is not None:
        return _version(attribute.version)
    return next((each for each in (attribute.string, attribute.number, attribute.flag) if each is not None), None)


def _version(text: str) -> tuple[tuple[int, ...], bool, str]:
    """Sorts as semantic versions do, but for numbers inside a pre-release tag."""
    release, _, tag = text.partition("+")[0].partition("-")
    return tuple(int(number) for number in re.findall(r"[0-9]{1,18}", release)), not tag, tag


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError("not a condition")
    return value


def _value(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name) and node.id in names:
        return names[node.id]
    if isinstance(node, ast.List):
        return [_value(item, names) for item in node.elts]
    if isinstance(node, ast.Attribute):
        return _member(node.value, node.attr, names)
    if isinstance(node, ast.Subscript):
        return _member(node.value, _value(node.slice, names), names)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert):
        return not _truth(_value(node.operand, names))
    if isinstance(node, ast.BoolOp):
        return _either_or_both(node, names)
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]).__name__ in _COMPARISONS:
        return _COMPARISONS[type(node.ops[0]).__name__](_value(node.left, names), _value(node.comparators[0], names))
    if isinstance(node, ast.Call):
        return _call(node, names)
    raise ValueError("unknown syntax")


def _member(owner: ast.expr, key: Any, names: dict[str, Any]) -> Any:
    members = _value(owner, names)
    if not isinstance(members, dict):
        raise TypeError("not a map")
    if key in members:
        return members[key]
    device = names["device"]
    if members is device:
        raise ValueError("unknown field")
    if members is device["attributes"] or members is device["capacity"]:
        return {}  # Every domain exists, if only as an empty map.
    raise Failed(f"no such key: {key}")


def _either_or_both(node: ast.BoolOp, names: dict[str, Any]) -> bool:
    """An operand that settles the answer hides a failure in any other, whichever comes first."""
    settling = isinstance(node.op, ast.Or)
    failures: list[Failed] = []
    for operand in node.values:
        try:
            if _truth(_value(operand, names)) == settling:
                return settling
        except Failed as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return not settling


def _call(node: ast.Call, names: dict[str, Any]) -> Any:
    function = node.func
    if isinstance(function, ast.Attribute) and function.attr in _METHODS:
        return _METHODS[function.attr](_value(function.value, names), *[_value(each, names) for each in node.args])
    if isinstance(function, ast.Name) and len(node.args) == 1:
        argument = node.args[0]
        if function.id == "has" and isinstance(argument, ast.Attribute):
            return argument.attr in _value(argument.value, names)
        if function.id == "quantity":
            return parse_quantity(_value(argument, names))
        if function.id == "semver":
            return _version(str(_value(argument, names)))
    raise ValueError("unknown function")
