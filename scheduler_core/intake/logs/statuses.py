"""Reads the message of a workload that is not admitted into the causes that the engine records.

It serves real statuses, Events and logs, and the frames of release 0.1.0, which have only messages. The patterns
are made from each cause's own `TEXT`, so the reader and the writer cannot drift apart. What is in no known
wording becomes an `UnknownCause`, and the rest of the message is still read.
"""

import re
from functools import cache, lru_cache
from string import Formatter
from typing import Any, Protocol, cast, get_args

from scheduler_core.causes import (
    AMOUNTS,
    AwaitsVictims,
    Cause,
    FieldErrors,
    NodesExcluded,
    NoneFit,
    SlicesDoNotFit,
    TooFewFit,
    Unassigned,
    UnknownCause,
    Worded,
)
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.workloads import Workload

_LONGEST = 32_768  # Kubernetes' limit for a condition's message.
_NUMBERS = ("found", "wanted")
_FIELDS = {"text": ".{0,1024}?", "kind": "LocalQueue|ClusterQueue"} | dict.fromkeys(_NUMBERS, r"\d{1,18}")
_NAME = r"\S{0,512}?"
_END = r"(?=, |\Z)"

_AWAITS = r"\. Pending the preemption of (\d{1,9}) workload\(s\)\Z"
_POD_SET = r"(?:^|; )couldn't assign flavors to pod set (\S{1,256}): "
_LAYER = r"; (\d{1,18})/(\d{1,18}) slice\(s\) fit on level (\S{1,512}?)(?=[;,] |\. |\Z)"
_SLICES = rf'topology "(\S{{1,256}})" doesn\'t allow to fit(?:{_LAYER})+'
_COUNT = r'(\w{1,64})(?: "([^"]{0,512})")?: (\d{1,18})'
_EXCLUDED = rf"\. Total nodes: (\d{{1,18}}); excluded: ({_COUNT}(?:, {_COUNT})*)"


class _Stated(Protocol):
    @property
    def cause(self) -> Cause | None: ...

    @property
    def message(self) -> str: ...


def cause_of(stated: _Stated) -> Cause | None:
    """Of an entry, a change or a standing, whether it was simulated, recorded, or stored by release 0.1.0."""
    return parse(stated.message) if stated.cause is None else resolved(stated.cause)


def pending_cause(workload: Workload) -> Cause | None:
    return parse(pending_message(workload))


def pending_message(workload: Workload) -> str:
    """Why its status says that it holds no quota."""
    condition = condition_is(workload.status.conditions, "QuotaReserved", "False")
    return "" if condition is None else condition.message


def resolved(cause: Cause | None) -> Cause | None:
    """The engine passes on a real status unread."""
    return parse(cause.text) if isinstance(cause, UnknownCause) else cause


@lru_cache(maxsize=4096)
def parse(message: str) -> Cause | None:
    if len(message) > _LONGEST:
        return UnknownCause(message)
    if awaits := re.search(_AWAITS, message):
        return AwaitsVictims(_whole(message[: awaits.start()]), int(awaits[1]))
    return _whole(message)


def _whole(message: str) -> Cause | None:
    if not message:
        return None
    before, *pod_sets = re.split(_POD_SET, message)
    if pod_sets and not before:
        return Unassigned(tuple(zip(pod_sets[::2], map(_several, pod_sets[1::2]), strict=True)))
    heading = next((each for each in (FieldErrors.INVALID, FieldErrors.OUT_OF_RANGE) if message.startswith(each)), "")
    rest = message.removeprefix(heading)
    if rest.startswith("[") and rest.endswith("]"):
        return FieldErrors(heading, _several(rest[1:-1]))
    if heading:
        return FieldErrors(heading, _several(rest))
    for kind, pattern in _patterns(r"\Z"):
        if (match := pattern.match(message)) and (cause := _record(kind, match)):
            return cause
    return UnknownCause(message)


def _several(text: str) -> tuple[Cause, ...]:
    """Causes with commas between them, and in them."""
    found: list[Cause] = []
    unknown: list[str] = []
    at = 0
    while at < len(text):
        cause, end = _one(text, at)
        if cause is None:
            end = comma if (comma := text.find(", ", at)) >= 0 else len(text)
            unknown.append(text[at:end])
        if unknown and (cause is not None or end + 2 >= len(text)):
            found.append(UnknownCause(", ".join(unknown)))
            unknown = []
        if cause is not None:
            found.append(cause)
        at = end + 2
    return tuple(found)


def _one(text: str, at: int) -> tuple[Cause | None, int]:
    """The cause that begins at a place, and where it ends."""
    if match := re.compile(_SLICES).match(text, at):
        layers = tuple((int(found), int(wanted), level) for found, wanted, level in re.findall(_LAYER, match[0]))
        return _with_exclusions(SlicesDoNotFit(match[1], layers), text, match.end())
    for kind, pattern in _patterns(_END):
        if (match := pattern.match(text, at)) and (cause := _record(kind, match)):
            if isinstance(cause, TooFewFit | NoneFit):
                return _with_exclusions(cause, text, match.end())
            return cause, match.end()
    return None, at


def _with_exclusions(cause: TooFewFit | NoneFit | SlicesDoNotFit, text: str, at: int) -> tuple[Cause | None, int]:
    found: Cause = cause
    if match := re.compile(_EXCLUDED).match(text, at):
        counts = tuple((why, what, int(count)) for why, what, count in re.findall(_COUNT, match[2]))
        found, at = NodesExcluded(cause, int(match[1]), counts), match.end()
    return found if re.compile(_END).match(text, at) else None, at


def _record(kind: type[Worded], match: re.Match[str]) -> Cause | None:
    fields: dict[str, Any] = match.groupdict()
    for name, text in fields.items():
        if name in _NUMBERS:
            fields[name] = int(text)
        elif name == "resources":
            fields[name] = tuple(text.split('","'))
        elif name in AMOUNTS:
            try:
                fields[name] = amount(fields["resource"], text)
            except ValueError:
                return None
    return cast(Cause, kind(**fields))


@cache
def _patterns(end: str) -> list[tuple[type[Worded], re.Pattern[str]]]:
    """Of the single causes that have words of their own."""
    kinds = [each for each in get_args(Cause) if each.TEXT not in ("", "{text}") and each is not AwaitsVictims]
    return [
        (kind, re.compile(_pattern(kind.TEXT) + ("" if kind in (TooFewFit, NoneFit) and end == _END else end)))
        for kind in kinds
    ]


def _pattern(template: str) -> str:
    pattern, seen = "", set[str]()
    for words, field, _, _ in Formatter().parse(template):
        pattern += re.escape(words)
        if field:
            pattern += f"(?P={field})" if field in seen else f"(?P<{field}>{_FIELDS.get(field, _NAME)})"
            seen.add(field)
    return pattern
