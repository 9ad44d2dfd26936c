"""One ordered list of facts from sources that overlap.

The log is the best witness, then a watch stream, then Events, and last the dump, whose
conditions keep only their latest change and only to the second. A lesser source is heard
where no better one was looking.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.facts import HOLDING, Fact, from_dump, held_before
from scheduler_core.analysis.recorded.reconstruct.inferring import before_first_sight, reclaimed
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import History, Sighting, SourceRecord, Span

_SKEW_SECONDS = 1.5  # How far apart two sources may put one fact: a condition's time is rounded down.
_TOGETHER_SECONDS = 1.0  # The Events of one decision.


class Sources:
    def __init__(self, cluster: Cluster) -> None:
        self.history = history = cluster.history or History()
        self.dumped = {workload.key: workload for workload in cluster.all(Workload)}
        self.workloads = {workload.key: workload for workload in history.watched} | self.dumped
        self.names = {workload.metadata.uid: key for key, workload in self.workloads.items() if workload.metadata.uid}
        told = [seen for _, workload in sorted(self.dumped.items()) for seen in from_dump(workload)]
        self.accounts = {
            "log": history.log,
            "watch": history.watch,
            "events": history.events,
            "dump": SourceRecord(sightings=tuple(sorted(told, key=lambda seen: seen.at))),
        }
        self.dumped_at = max((seen.at for seen in told), default=None)  # The dump is no older than this.
        spans = [span for account in self.accounts.values() for span in account.spans]
        if not spans:
            times = [seen.at for account in self.accounts.values() for seen in account.sightings]
            spans = [Span(min(times, default=0), max(times, default=0))]
        self.begin = float(math.floor(min(span.first for span in spans)))
        self.end = max(span.last for span in spans)
        self.log_begins = history.log.spans[0].first if history.log.spans else -math.inf
        self.reclaimed = list(reclaimed(self.dumped, self.dumped_at)) if self.dumped_at else []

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
        in_cycles = {workload: (at, holds) for at, workload, holds in reversed(list(self._in_cycles()))}
        first_told = dict(in_cycles)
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
                    first_told[seen.workload] = at, held_before(seen)
            facts += heard
            looking += account.spans
            exact += account.spans if source != "events" else ()
        facts.sort(key=lambda fact: fact.at)
        log = next(iter(self.history.log.spans), None)
        inferred = before_first_sight(facts, in_cycles, self.dumped, log, self.begin)
        return sorted([*inferred, *facts, *self.reclaimed], key=lambda fact: fact.at)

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


def _near(spans: list[Span], at: float) -> bool:
    return any(span.first - _SKEW_SECONDS <= at <= span.last for span in spans)
