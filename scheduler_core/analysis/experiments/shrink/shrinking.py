"""Shrink it: the least of a cluster that still shows a finding, or one workload's answer.

This is delta debugging. Workloads, events and then the other objects are left out in halves,
quarters and so on down to one at a time, and then details of what remains. A cut is kept if the
replay still shows that, for the same cause, and no misconfiguration that is new. The
passes go round until none cuts anything, so in the end no single object can be left out.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from scheduler_core.analysis.experiments.shrink import reductions
from scheduler_core.analysis.experiments.shrink.kept import CannotShrink, Kept, KeptFinding, is_shrinkable
from scheduler_core.analysis.experiments.trials import (
    LOOP,
    TooCostly,
    Trial,
    only,
    only_trees_of,
    try_out,
    with_scenario,
)
from scheduler_core.analysis.facts import LoopFacts
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.report import Finding
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster, Reading
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.pods import Namespace, Pod
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload

BUDGET = 3_000_000  # Cycles, as `trials` counts them.
T = TypeVar("T")


Progress = Callable[[Cluster, int], object]  # Is told of the smallest cluster so far, and the number of replays.
_REPLAYS_BETWEEN_REPORTS = 10


class Shrunk(NamedTuple):
    cluster: Cluster
    kept: Kept  # As the small cluster shows it.
    is_minimal: bool  # False if the budget ran out first.


def shrink(cluster: Cluster, kept: Kept, budget: int = BUDGET, progress: Progress = lambda *_: None) -> Shrunk:
    # Leaving out the newest object must not move the clock.
    pinned = with_scenario(cluster, start=cluster.scenario.start or format_time(start_of(cluster)))
    pinned = replace(pinned, reading=Reading(), history=None)
    if isinstance(kept, KeptFinding):
        if not is_shrinkable(kept.finding):
            raise CannotShrink("That finding is not about a single replay, so there is nothing to shrink it to.")
        pinned, kept = _endless(pinned, kept) if kept.finding.kind == LOOP else (pinned, kept)
    return _Shrinker(pinned, kept, budget, progress).run()


def _endless(cluster: Cluster, kept: KeptFinding) -> tuple[Cluster, KeptFinding]:
    """The loop without what ends it: the Scenario's last cycle, then the run times, then the later events."""
    unbounded = with_scenario(cluster, max_cycles=None)
    unending = with_scenario(unbounded, run_seconds={}, estimated_run_seconds={}, other_run_seconds=None)
    events, allowance = cluster.scenario.events, try_out(cluster).allowance
    earlier = (with_scenario(unending, events=_first(events, count)) for count in [*_halvings(len(events) - 1), 0])
    for variant in chain([unbounded, unending], earlier):
        with suppress(TooCostly):
            for loop in try_out(variant, allowance).loops:
                if (
                    same_problem(kept.finding, loop)
                    and loop.facts.cause == kept.finding.facts.cause
                    and _is_endless(loop)
                ):
                    return variant, KeptFinding(loop)
    return cluster, kept


def _first(events: tuple[Event, ...], count: int) -> tuple[Event, ...]:
    return tuple(sorted(events, key=lambda event: event.at)[:count])


def _is_endless(loop: Finding) -> bool:
    return isinstance(loop.facts, LoopFacts) and loop.facts.endless


class _Shrinker:
    def __init__(self, cluster: Cluster, kept: Kept, budget: int, progress: Progress) -> None:
        self._cluster, self._original = cluster, try_out(cluster)
        self._sought, self._progress = kept, progress
        self._left, self._replays = budget, 1
        self._allowance = self._original.allowance
        if not kept.is_shown(self._original):
            raise CannotShrink("A simulation of this input does not show that, so it cannot be shrunk.")

    def run(self) -> Shrunk:
        self._accept(reductions.without_status(self._cluster))
        self._accept(only_trees_of(self._cluster, self._sought.workloads))
        previous = None
        while previous is not self._cluster and self._left > 0:
            previous = self._cluster
            self._cut(list(enumerate(self._cluster.scenario.events)), self._with_events)
            for kinds in ((Workload, Pod), (LocalQueue,), (ClusterQueue, Cohort), None):
                self._cut_objects(kinds)
            for pare in chain(reductions.details(self._cluster), reductions.holders(self._cluster)):
                self._accept(pare(self._cluster))
        return Shrunk(self._cluster, self._sought, self._left > 0)

    def _shows_it(self, trial: Trial) -> bool:
        known = self._original.report.findings
        return self._sought.is_shown(trial) and not any(
            found.kind == "misconfiguration"
            and found.facts.cause != "quota-exceeds-nodes"  # Leaving out a node does that.
            and not any(same_problem(found, old) for old in known)
            for found in trial.report.findings
        )

    def _accept(self, smaller: Cluster) -> bool:
        if self._left <= 0 or smaller == self._cluster:
            return False
        self._replays += 1
        if self._replays % _REPLAYS_BETWEEN_REPORTS == 0:
            self._progress(self._cluster, self._replays)
        try:
            trial = try_out(smaller, self._allowance)
        except TooCostly:
            self._left -= self._allowance
            return False
        self._left -= trial.cost
        if not self._shows_it(trial):
            return False
        self._cluster, self._allowance = smaller, trial.allowance
        return True

    def _cut_objects(self, kinds: tuple[type, ...] | None) -> None:
        """Without `kinds`, of every kind."""
        needed = reductions.referred_to(self._cluster)
        loose = [
            item
            for item in self._cluster.objects
            if (kinds is None or isinstance(item, kinds)) and (item.kind, item.key) not in needed
        ]
        # What the finding names goes last, so that the first halves to be left out are bystanders.
        named = set(self._sought.workloads)
        loose.sort(key=lambda item: (item.key in named or isinstance(item, Configuration | Namespace), item.kind))
        self._cut(loose, partial(self._with_objects, self._cluster, {id(item) for item in loose}))

    def _with_objects(self, cluster: Cluster, loose: set[int], kept: Sequence[Object]) -> Cluster:
        gone = loose - {id(item) for item in kept}
        return only(cluster, [item for item in cluster.objects if id(item) not in gone])

    def _with_events(self, kept: Sequence[tuple[int, Event]]) -> Cluster:
        cluster = with_scenario(self._cluster, events=tuple(event for _, event in kept))
        return only(cluster, cluster.objects)

    def _cut(self, items: list[T], build: Callable[[Sequence[T]], Cluster]) -> None:
        for size in _halvings(len(items)):
            start = 0
            while start < len(items) and self._left > 0:
                rest = items[:start] + items[start + size :]
                if self._accept(build(rest)):
                    items = rest
                else:
                    start += size


def _halvings(count: int) -> Iterator[int]:
    while count > 1:
        yield count
        count = (count + 1) // 2
    yield 1
