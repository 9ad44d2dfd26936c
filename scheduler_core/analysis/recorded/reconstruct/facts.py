"""A fact: what one source saw of one workload."""

from collections.abc import Iterator
from typing import NamedTuple

from scheduler_core.intake.logs.conditions import told_by
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import Sighting

HOLDING = ("reserved", "admitted")
GUESSED = "Guessed"  # The reason of an inferred reservation whose time nothing tells.
RECLAIMED = "Reclaimed"  # Of a fact that only says how much of its reservation a workload still holds.


class Fact(NamedTuple):
    at: float
    source: str  # log, watch, events, dump or inferred.
    seen: Sighting


def held_before(seen: Sighting) -> bool:
    if seen.state == "evicted":
        return seen.reason != "Deactivated"  # Kueue says that of a waiting workload too.
    return seen.was in HOLDING or (seen.state in HOLDING and not seen.was)


def evictions_of(workload: Workload) -> int:
    stats = workload.status.scheduling_stats
    return sum(each.count for each in stats.evictions) if stats else 0


def from_dump(workload: Workload) -> Iterator[Sighting]:
    """Its conditions. Of an earlier eviction, `Requeued` alone still tells."""
    told = list(told_by(workload))
    yield from (seen for seen in told if seen.state == "created")
    if evictions_of(workload) > sum(seen.state == "evicted" for seen in told):
        for condition in workload.status.conditions:
            if condition.type == "Requeued" and condition.last_transition_time:
                at = parse_time(condition.last_transition_time)
                yield Sighting(at=at, workload=workload.key, state="pending", was="admitted")
    yield from (seen for seen in told if seen.state != "created")
