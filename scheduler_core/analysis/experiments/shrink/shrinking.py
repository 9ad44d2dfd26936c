"""Shrink it: the least of a cluster that still shows a finding.

This is delta debugging. Workloads, events and then the other objects are left out in halves,
quarters and so on down to one at a time, and then details of what remains. A cut is kept if the
replay still shows the finding, for the same cause, and no misconfiguration that is new. The
passes go round until none cuts anything, so in the end no single object can be left out.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from scheduler_core.analysis.experiments.shrink import reductions
from scheduler_core.analysis.experiments.trials import TooCostly, Trial, only, only_trees_of, try_out, with_scenario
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
_UNSHRINKABLE = ("tie", "timing-dependent", "not-reproduced")  # They compare a replay with another, or with a log.

T = TypeVar("T")


class CannotShrink(Exception):
    """Its text is the whole message for the user."""


class Shrunk(NamedTuple):
    cluster: Cluster
    finding: Finding  # As it shows in the small cluster.
    replays: int
    is_minimal: bool  # False if the budget ran out first.


def is_shrinkable(finding: Finding) -> bool:
    return finding.kind not in _UNSHRINKABLE and finding.facts.cause != "input"


def shrink(
    cluster: Cluster, finding: Finding, budget: int = BUDGET, progress: Callable[[Cluster], object] = lambda _: None
) -> Shrunk:
    """`progress` is told of each smaller cluster."""
    if not is_shrinkable(finding):
        raise CannotShrink("That finding is not about a single replay, so there is nothing to shrink it to.")
    # Leaving out the newest object must not move the clock.
    pinned = with_scenario(cluster, start=cluster.scenario.start or format_time(start_of(cluster)))
    return _Shrinker(replace(pinned, reading=Reading(), history=None), finding, budget, progress).run()


class _Shrinker:
    def __init__(self, cluster: Cluster, finding: Finding, budget: int, progress: Callable[[Cluster], object]) -> None:
        self._cluster, self._original = cluster, try_out(cluster)
        self._sought, self._progress = finding, progress
        self._left, self._replays = budget, 1
        self._allowance = self._original.allowance
        found = self._shown_in(self._original)
        if found is None:
            raise CannotShrink("A simulation of this input does not show that finding, so it cannot be shrunk.")
        self._finding = found

    def run(self) -> Shrunk:
        self._accept(reductions.without_status(self._cluster))
        self._accept(only_trees_of(self._cluster, self._sought.workloads))
        previous = None
        while previous is not self._cluster and self._left > 0:
            previous = self._cluster
            self._cut(list(enumerate(self._cluster.scenario.events)), self._with_events)
            for kinds in ((Workload, Pod), (LocalQueue,), (ClusterQueue, Cohort), None):
                self._cut_objects(kinds)
            for pare in reductions.details(self._cluster):
                self._accept(pare(self._cluster))
        return Shrunk(self._cluster, self._finding, self._replays, self._left > 0)

    def _shown_in(self, trial: Trial) -> Finding | None:
        sought, findings = self._sought, trial.report.findings
        for found in findings:
            if found.kind == "misconfiguration" and not any(
                same_problem(found, old) for old in self._original.report.findings
            ):
                return None
        alike = [each for each in findings if same_problem(sought, each) and nature(each) == nature(sought)]
        return next(iter(alike), None)

    def _accept(self, smaller: Cluster) -> bool:
        if self._left <= 0 or smaller == self._cluster:
            return False
        self._replays += 1
        try:
            trial = try_out(smaller, self._allowance)
        except TooCostly:
            self._left -= self._allowance
            return False
        self._left -= trial.cost
        found = self._shown_in(trial)
        if found is not None:
            self._cluster, self._finding, self._allowance = smaller, found, trial.allowance
            self._progress(smaller)
        return found is not None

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


def nature(finding: Finding) -> tuple[Any, ...]:
    """A smaller case must not be a milder one, such as a stale charge that no longer over-admits."""
    return (
        finding.kind,
        finding.facts.cause,
        finding.severity,
        isinstance(finding.facts, LoopFacts) and finding.facts.proven,
    )
