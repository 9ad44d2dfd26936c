"""One ordered list of facts from sources that overlap.

The log is the best witness, then a watch stream, then Events, and last the dump, whose
conditions keep only their latest change and only to the second. A lesser source is heard
where no better one was looking. Where a workload turns out to have held quota that no
source saw it get, that reservation is inferred.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.history import Account, Grant, History, Sighting, Span
from scheduler_core.logs.conditions import told_by
from scheduler_core.logs.grants import granted
from scheduler_core.objects.workloads import Workload
from scheduler_core.times import parse_time

HOLDING = ("reserved", "admitted")
GUESSED = "Guessed"  # The reason of an inferred reservation whose time nothing tells.
RECLAIMED = "Reclaimed"  # Of a fact that only says how much of its reservation a workload still holds.
_SKEW_SECONDS = 1.5  # How far apart two sources may put one fact: a condition's time is rounded down.
_TOGETHER_SECONDS = 1.0  # The Events of one decision.


class Fact(NamedTuple):
    at: float
    source: str  # log, watch, events, dump or inferred.
    seen: Sighting


class Sources:
    def __init__(self, cluster: Cluster) -> None:
        self.history = history = cluster.history or History()
        self.dumped = {workload.key: workload for workload in cluster.all(Workload)}
        self.workloads = {workload.key: workload for workload in history.watched} | self.dumped
        self.names = {workload.metadata.uid: key for key, workload in self.workloads.items() if workload.metadata.uid}
        told = [seen for _, workload in sorted(self.dumped.items()) for seen in _from_dump(workload)]
        self.accounts = {
            "log": history.log,
            "watch": history.watch,
            "events": history.events,
            "dump": Account(sightings=tuple(sorted(told, key=lambda seen: seen.at))),
        }
        self.dumped_at = max((seen.at for seen in told), default=None)  # The dump is no older than this.
        spans = [span for account in self.accounts.values() for span in account.spans]
        if not spans:
            times = [seen.at for account in self.accounts.values() for seen in account.sightings]
            spans = [Span(min(times, default=0), max(times, default=0))]
        self.begin = float(math.floor(min(span.first for span in spans)))
        self.end = max(span.last for span in spans)
        self.log_begins = history.log.spans[0].first if history.log.spans else -math.inf
        self.reclaimed = list(self._reclaimed())

    @property
    def has_blind_start(self) -> bool:
        """Whether Kueue was scheduling between the dump and the log, with no source looking."""
        cycles = self.history.cycles
        is_older = self.dumped_at is not None and self.begin + 1 > self.log_begins > self.dumped_at
        return is_older and bool(cycles) and cycles[0].number > 1

    @property
    def reach(self) -> tuple[float, float]:
        """From the first fact to just after the last."""
        return min([self.begin, *(fact.at for fact in self.facts[:1])]), max(self.end, self.dumped_at or 0) + 1

    @cached_property
    def facts(self) -> list[Fact]:
        facts: list[Fact] = []
        first_told = {workload: (at, holds) for at, workload, holds in reversed(list(self._in_cycles()))}
        looking: list[Span] = []
        exact: list[Span] = []  # Where a source was looking that sees quota being freed. Events do not.
        for source, account in self.accounts.items():
            sightings = account.sightings if source == "log" else self._completed(account.sightings)
            heard = []
            for seen in sightings:
                told_at, held = first_told.get(seen.workload, (math.inf, False))
                # Where the better source met it holding quota, that source cannot have seen how it began.
                skew = 0 if held and seen.state in ("created", *HOLDING) else _SKEW_SECONDS
                if seen.at < told_at - skew or not _near(looking, seen.at):
                    heard.append(Fact(seen.at, source, seen))
                elif seen.was and seen.state == "pending" and not _near(exact, seen.at):
                    heard.append(Fact(seen.at + 0.999, "events", seen))
            for at, _, seen in heard:
                if seen.workload not in first_told or at < first_told[seen.workload][0]:
                    first_told[seen.workload] = at, _held_before(seen)
            facts += heard
            looking += account.spans
            exact += account.spans if source != "events" else ()
        facts.sort(key=lambda fact: fact.at)
        return sorted([*self._before_first_sight(facts), *facts, *self.reclaimed], key=lambda fact: fact.at)

    def _in_cycles(self) -> Iterator[tuple[float, str, bool]]:
        """The first time that each workload appears in a cycle, and whether it then held quota."""
        history, met = self.history, set[int]()
        for cycle in history.cycles:
            for index in cycle.heads:
                if index not in met:
                    met.add(index)
                    head = history.heads[index]
                    yield cycle.at, head.workload, False
                    yield from ((cycle.at, victim.workload, True) for victim in head.victims)

    def _completed(self, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
        """Join what is told in pieces: a reservation with its admission, an eviction with its preemptor and cause."""
        sightings = list(sightings)
        pieces: dict[tuple[str, str], list[Sighting]] = {}
        for seen in sightings:
            pieces.setdefault((seen.workload, seen.state), []).append(seen)

        def beside(seen: Sighting, state: str) -> list[Sighting]:
            others = pieces.get((seen.workload, state), [])
            place = bisect_left(others, seen.at, key=lambda other: other.at)
            near = [
                each for each in others[max(place - 4, 0) : place + 4] if abs(each.at - seen.at) < _TOGETHER_SECONDS
            ]
            return sorted(near, key=lambda other: abs(other.at - seen.at))

        # Kubernetes keeps one of a preemptor's Events for all its victims. The others are told only its UID.
        for seen in (each for each in sightings if each.by and "/" not in each.by):
            if name := next((part.by for part in beside(seen, "evicted") if "/" in part.by), ""):
                self.names.setdefault(seen.by, name)
        for seen in sightings:
            if seen.state == "reserved" and beside(seen, "admitted"):
                yield replace(seen, state="admitted", was="pending")
            elif seen.state == "reserved":
                yield replace(seen, was="pending")
            elif seen.state == "evicted" and seen.reason == "Preempted":
                parts = [seen, *beside(seen, "evicted")]
                by = next((name for part in parts if "/" in (name := self.names.get(part.by, part.by))), "")
                yield replace(seen, by=by, cause=next((part.cause for part in parts if part.cause), ""))
            elif seen.state != "admitted" or not beside(seen, "reserved"):
                yield seen

    def _before_first_sight(self, facts: list[Fact]) -> Iterator[Fact]:
        """That a workload was there when the log began, and that it held quota, if it is first met so."""
        first: dict[str, tuple[float, bool]] = {}
        created: dict[str, float] = {}
        over: set[str] = set()
        lives: dict[str, list[Sighting]] = {}
        for at, _, seen in facts:
            if seen.state == "created":
                created.setdefault(seen.workload, at)
                continue
            if seen.workload not in first and seen.state in ("finished", "deleted") and seen.was in ("", "finished"):
                over.add(seen.workload)
            first.setdefault(seen.workload, (at, _held_before(seen)))
            if seen.was and seen.workload in self.dumped:
                lives.setdefault(seen.workload, []).append(seen)
        for at, workload, holds in self._in_cycles():
            first[workload] = min((at, holds), first.get(workload, (at, holds)))
        queues = {seen.workload: seen.cluster_queue for _, _, seen in reversed(facts) if seen.cluster_queue}
        for workload, (at, holds) in first.items():
            if (
                workload not in created
                and workload not in over
                and (span := next(iter(self.history.log.spans), None))
                and at <= span.last
            ):
                created[workload] = min(at, span.first - 1)
                yield Fact(created[workload], "inferred", Sighting(at=at, workload=workload, state="created"))
            if holds:
                earliest = min(created.get(workload, self.begin - 1), at)
                known = _first_admission(self.dumped.get(workload), lives.get(workload, []))
                when = earliest if known is None else max(earliest, min(known, at - 1e-3))
                seen = Sighting(at=when, workload=workload, state="admitted", cluster_queue=queues.get(workload, ""))
                yield Fact(when, "inferred", replace(seen, reason=GUESSED if known is None else ""))

    def _reclaimed(self) -> Iterator[Fact]:
        """Pods that have finished give their quota back. Only the dump tells of it, and not when."""
        for key, workload in self.dumped.items():
            admission, done = workload.status.admission, workload.status.reclaimable_pods
            if admission and done and self.dumped_at:
                left = {pod_set.name: pod_set.count for pod_set in workload.spec.pod_sets}
                left |= {pods.name: max(left.get(pods.name, 0) - pods.count, 0) for pods in done}
                grants = tuple(_shrunk(each, left.get(each.name, 0)) for each in granted(admission.pod_set_assignments))
                seen = Sighting(at=self.dumped_at, workload=key, state="admitted", reason=RECLAIMED, pod_sets=grants)
                yield Fact(seen.at, "dump", seen)


def _held_before(seen: Sighting) -> bool:
    if seen.state == "evicted":
        return seen.reason != "Deactivated"  # Kueue says that of a waiting workload too.
    return seen.was in HOLDING or (seen.state in HOLDING and not seen.was)


def _shrunk(grant: Grant, count: int) -> Grant:
    if count >= grant.count:
        return grant
    uses = tuple(replace(use, amount=use.amount // grant.count * count) for use in grant.uses)
    return replace(grant, count=count, uses=uses)


def _near(spans: list[Span], at: float) -> bool:
    return any(span.first - _SKEW_SECONDS <= at <= span.last for span in spans)


def evictions_of(workload: Workload) -> int:
    stats = workload.status.scheduling_stats
    return sum(each.count for each in stats.evictions) if stats else 0


def _from_dump(workload: Workload) -> Iterator[Sighting]:
    """Its conditions. Of an earlier eviction, `Requeued` alone still tells."""
    told = list(told_by(workload))
    yield from (seen for seen in told if seen.state == "created")
    if evictions_of(workload) > sum(seen.state == "evicted" for seen in told):
        for condition in workload.status.conditions:
            if condition.type == "Requeued" and condition.last_transition_time:
                at = parse_time(condition.last_transition_time)
                yield Sighting(at=at, workload=workload.key, state="pending", was="admitted")
    yield from (seen for seen in told if seen.state != "created")


def _first_admission(workload: Workload | None, changes: list[Sighting]) -> float | None:
    """Worked back from the total time that it ran before evictions, if all of those are on record."""
    ran = workload.status.accumulated_past_execution_time_seconds if workload else None
    freed = [seen.at for seen in changes if seen.state == "pending"]
    if workload is None or ran is None or not freed or len(freed) != evictions_of(workload):
        return None
    admitted = [seen.at for seen in changes if seen.state == "admitted" and freed[0] < seen.at < freed[-1]]
    if len(admitted) != len(freed) - 1:
        return None
    # The time that it ran was counted when the release was written, which can be a second before it was logged.
    written = [seen.at for seen in _from_dump(workload) if seen.state == "pending"]
    freed = [next((exact for exact in written if 0 <= at - exact < 2), at) for at in freed]
    return float(sum(map(math.floor, freed)) - sum(map(math.floor, admitted)) - ran)
