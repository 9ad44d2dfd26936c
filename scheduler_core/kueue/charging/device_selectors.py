"""Device selectors, as Kueue's `evaluateSelectorsOnDevice` matches them.

The CEL library evaluates the language. This module adds what Kubernetes does: the `device`
variable, quantities and semantic versions. Anything beyond that is `Unsupported`, and is never guessed at.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from scheduler_core.objects.devices import Device, DeviceAttribute
from scheduler_core.objects.quantity import parse_quantity

if TYPE_CHECKING:
    from cel_expr_python import cel

MAX_LENGTH = 10 * 1024  # The API server's own limit.
_MISSING_KEY = re.compile(r'Key not found in map : "(.*)"')
_SEMVER = re.compile(r"\d{1,18}\.\d{1,18}\.\d{1,18}(-[\w.-]+)?(\+[\w.-]+)?", re.ASCII)
_COMPARISONS: dict[str, Callable[[int], bool | int]] = {
    "isGreaterThan": lambda sign: sign > 0,
    "isLessThan": lambda sign: sign < 0,
    "compareTo": lambda sign: sign,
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
    try:
        attributes = _by_domain(driver, {name: _plain(each) for name, each in device.attributes.items()})
        capacity = _by_domain(driver, {name: _quantity(each.value) for name, each in device.capacity.items()})
        answer = _evaluate(expression, driver, {"attributes": attributes, "capacity": capacity})
    except (RuntimeError, TypeError, ValueError):
        answer = None
    if not isinstance(answer, bool):
        raise Unsupported(f"the device selector {expression[:200]!r} uses CEL that is not evaluated")
    return answer


def _evaluate(expression: str, driver: str, maps: dict[str, dict[str, Any]]) -> object:
    while True:
        variables = {"device.driver": driver} | {f"device.{name}": each for name, each in maps.items()}
        answer = _compiled(expression).eval(data=variables).value()
        missing = _MISSING_KEY.search(answer) if isinstance(answer, str) else None
        if missing is None:
            return answer
        # In Kubernetes, looking up a domain that the device lacks gives an empty map, while `in` still says no.
        key = missing[1]
        lookup = rf"""\s*(\[\s*["']|\.){re.escape(key)}(?![\w-])"""
        lacking = [each for name, each in maps.items() if key not in each and re.search(name + lookup, expression)]
        if not lacking:
            raise Failed(f"no such key: {key}")
        for each in lacking:
            each[key] = {}


@lru_cache(maxsize=256)
def _compiled(expression: str) -> "cel.Expression":
    if len(expression) > MAX_LENGTH:
        raise ValueError("too long")
    return _environment().compile(expression)


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_strings

    text, opaque = cel.Type.STRING, cel.Type.BYTES
    by_domain = cel.Type.Map(text, cel.Type.Map(text, cel.Type.DYN))

    def maker(name: str, make: Callable[[str], bytes]) -> cel.FunctionDecl:
        return cel.FunctionDecl(name, [cel.Overload(name, opaque, [text], impl=make)])

    def comparison(name: str, judge: Callable[[int], bool | int]) -> cel.FunctionDecl:
        gives = cel.Type.BOOL if isinstance(judge(0), bool) else cel.Type.INT
        overload = cel.Overload(name, gives, [opaque, opaque], True, lambda one, other: judge(_compare(one, other)))
        return cel.FunctionDecl(name, [overload])

    return cel.NewEnv(
        variables={"device.driver": text, "device.attributes": by_domain, "device.capacity": by_domain},
        extensions=[ext_bindings.ExtBindings(), ext_strings.ExtStrings()],
        functions=[
            maker("quantity", _quantity),
            maker("semver", _semver),
            *(comparison(name, judge) for name, judge in _COMPARISONS.items()),
        ],
    )


def _by_domain(driver: str, values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = {}
    for qualified, value in values.items():
        domain, _, name = qualified.rpartition("/")
        grouped.setdefault(domain or driver, {})[name] = value
    return grouped


def _plain(attribute: DeviceAttribute) -> object:
    if attribute.version is not None:
        return _semver(attribute.version)
    return next((each for each in (attribute.string, attribute.number, attribute.flag) if each is not None), None)


# The library takes no types of ours. So quantities and versions pass through it as bytes, which
# no attribute can be, in one spelling for each value.


def _quantity(amount: str | int | float) -> bytes:
    return f"q{parse_quantity(amount)}".encode()


def _semver(text: str) -> bytes:
    if not _SEMVER.fullmatch(text):
        raise ValueError("not a semantic version")
    return f"v{text.partition('+')[0]}".encode()


def _compare(one: bytes, other: bytes) -> int:
    left, right = _order(one.decode()), _order(other.decode())
    return int(left > right) - int(left < right)


def _order(value: str) -> Any:
    if value.startswith("q"):
        return Fraction(value[1:])
    release, _, tag = value[1:].partition("-")
    parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in tag.split(".")]
    return [int(number) for number in release.split(".")], not tag, parts
