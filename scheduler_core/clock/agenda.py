"""When a replay starts, and what the Scenario has happen when."""

import math

from scheduler_core.cluster import Cluster
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload

UNDATED_START = "2026-01-01T00:00:00Z"  # For input with no time in it.


def start_of(cluster: Cluster) -> float:
    """The Scenario's start, or a second after the last thing that the dump dates."""
    if cluster.scenario.start is not None:
        return parse_time(cluster.scenario.start)
    stamps: set[str | None] = set()
    for item in cluster.objects:
        stamps.add(item.metadata.creation_timestamp)
        for condition in getattr(getattr(item, "status", None), "conditions", ()):
            stamps.add(condition.last_transition_time)
    times = [parse_time(stamp) for stamp in stamps if stamp]
    return math.floor(max(times)) + 1.0 if times else parse_time(UNDATED_START)


class Events:
    """Events in order of time, each with its index in the Scenario. A submission has none, so -1."""

    def __init__(self, indexed: list[tuple[int, Event]]) -> None:
        self._indexed = sorted(indexed, key=_time)
        self._next = 0

    def next_time(self) -> float:
        return float(self._indexed[self._next][1].at) if self._next < len(self._indexed) else math.inf

    def take(self, now: float) -> list[tuple[int, Event]]:
        first = self._next
        while self.next_time() <= now:
            self._next += 1
        return self._indexed[first : self._next]


def _time(indexed: tuple[int, Event]) -> float:
    return float(indexed[1].at)


class Agenda:
    def __init__(self, cluster: Cluster) -> None:
        scenario = cluster.scenario
        self.objects: list[Resource] = []
        self.workloads: list[Workload] = []  # Those that are there from the start.
        later: dict[str, Workload] = {}
        for item in cluster.objects:
            if not isinstance(item, Workload):
                self.objects.append(item)
            elif scenario.submit_at and item.key in scenario.submit_at:
                later[item.key] = item
            else:
                self.workloads.append(item)
        submissions = [(-1, Event(at=scenario.submit_at[key], apply=later[key])) for key in sorted(later)]
        events: list[tuple[int, Event]] = list(enumerate(scenario.events))
        self.between_cycles = Events(submissions + [each for each in events if not each[1].inflight])
        self.in_flight = Events([each for each in events if each[1].inflight])

    def next_time(self) -> float:
        return min(self.between_cycles.next_time(), self.in_flight.next_time())
