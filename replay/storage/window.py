"""A stretch of a recorded cluster as one ordinary input. docs/recorder.md has the format of the file."""

import math
from collections.abc import Iterator

import msgspec

from replay.models import RecordedCluster
from replay.storage import history
from replay.storage.history import DELETED, StoredChange
from scheduler_core.analysis.recorded.moments import time_named
from scheduler_core.intake import Refused, limits
from scheduler_core.intake.schema.decoding import STORED_KINDS
from scheduler_core.objects.meta import Condition, condition_is
from scheduler_core.objects.scenario import Scenario
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.text.wording import printable
from scheduler_core.trace.history import Span

# Workloads that finished before a stretch only tell how long jobs run, and a cluster may keep them for ever.
MOST_FINISHED = 500


class _Status(msgspec.Struct):
    conditions: tuple[Condition, ...] = ()


class _WithStatus(msgspec.Struct):
    status: _Status = msgspec.field(default_factory=_Status)


def stretch(cluster: RecordedCluster, first: str | None, last: str | None) -> Span:
    """Each end is as people type it, and is cut to what is recorded. Raises Refused."""
    history.check_format(cluster)
    if (until := cluster.until) is None:
        raise Refused(printable(f"Nothing of {cluster.name} is recorded yet: the first lists are not complete."))
    try:
        start, end = time_named(first, until) if first else cluster.since, time_named(last, until) if last else until
    except ValueError as error:
        raise Refused(printable(str(error))) from None
    if first and last and start >= end:
        raise Refused(printable(f"The stretch ends before it begins: {first} is not earlier than {last}."))
    if start > until or end < cluster.since:
        recorded = f"The history of {cluster.name} runs from {in_words(Span(cluster.since, until))}"
        raise Refused(printable(f"Nothing is recorded of that stretch. {recorded}."))
    # Workloads' conditions tell whole seconds, so a stretch begins with one.
    return Span(max(math.floor(start), cluster.since), min(end, until))


def in_words(span: Span) -> str:
    return f"{format_time(span.first // 1)} to {format_time(span.last // 1)}"


def excess(cluster: RecordedCluster, span: Span) -> str:
    """A sentence, if one input cannot hold the stretch."""
    count = history.count_between(cluster, span.first, span.last)
    if count <= limits.MAX_OBJECTS:
        return ""
    return f"That stretch has about {count:,} changes, and a replay reads {limits.MAX_OBJECTS:,}. Choose a shorter one."


def lines(cluster: RecordedCluster, span: Span) -> Iterator[bytes]:
    """Raises Refused."""
    first, last = span.first, span.last
    gaps = [_ends(gap.first, gap.last) | {"kinds": gap.kinds} for gap in history.gaps(cluster, first, last)]
    upgrades = [format_time(at // 1) for at in cluster.upgrades if first < at <= last]
    spec = _ends(first, last) | {"gaps": gaps, "upgrades": upgrades}
    yield msgspec.json.encode({"apiVersion": Scenario.API_VERSION, "kind": "History", "spec": spec}) + b"\n"

    objects, events = history.objects_at(cluster, first), dict[str, StoredChange]()
    objects.pop("Event", None)
    _drop_long_finished(objects.get("Workload", {}))
    for kind in STORED_KINDS:
        yield from (_timed(first, b"ADDED", each) for each in objects.get(kind, {}).values())
    for change in history.changes_between(cluster, first, last):
        if change.kind == "Event":  # One that has expired still tells what happened.
            events |= {change.uid: change} if change.body != DELETED else {}
            continue
        before = objects.get(change.kind, {}).get(change.key)
        history.apply(objects, change)
        if change.kind in STORED_KINDS and change.body != DELETED:
            yield _timed(change.at, b"MODIFIED" if before else b"ADDED", change)
        elif change.kind in STORED_KINDS and before:
            yield _timed(change.at, b"DELETED", before, change.latest)

    # A replay takes these as they were at the end.
    for kind in sorted(objects.keys() - STORED_KINDS.keys()):
        yield from map(_untimed, objects[kind].values())
    for event in events.values():
        if parse_time(msgspec.json.decode(event.body)["eventTime"]) >= first:
            yield _untimed(event)


def _drop_long_finished(workloads: dict[str, StoredChange]) -> None:
    decode, finished = msgspec.json.Decoder(_WithStatus).decode, []
    for key, change in workloads.items():
        if end := condition_is(decode(change.body).status.conditions, "Finished", "True"):
            finished.append((end.last_transition_time or "", key))
    for _, key in sorted(finished)[:-MOST_FINISHED]:
        del workloads[key]


def _timed(at: float, word: bytes, change: StoredChange, latest: float = 0) -> bytes:
    times = f'"at":"{format_time(at)}"' + (f',"latest":"{format_time(latest)}"' if latest else "")
    return b'{%b,"type":"%b","object":%b}\n' % (times.encode(), word, bytes(change.body))


def _untimed(change: StoredChange) -> bytes:
    return b"%b\n" % bytes(change.body)


def _ends(first: float, last: float) -> dict[str, object]:
    return {"from": format_time(first), "to": format_time(last)}
