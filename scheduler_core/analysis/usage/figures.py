"""A usage: waits, admissions, evictions and held quota in a window, for each group of workloads."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import accumulate
from statistics import fmean
from typing import Literal

from msgspec import field

from scheduler_core.analysis.overview.figures import main_resource
from scheduler_core.analysis.quotas import lineage
from scheduler_core.analysis.usage.loans import QuotaTime
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.analysis.usage.stays import Run, Stay
from scheduler_core.analysis.usage.sweep import QuotaHistory, Swept, sweep
from scheduler_core.objects.times import format_time
from scheduler_core.trace.frames import Record, Share
from scheduler_core.trace.history import Span

UNKNOWN = "(unknown)"  # No object can have this name.
_STEPS = 200
_MOST_LINES = 12

Grouping = Literal["queue", "local-queue", "cohort", "priority"]
Source = Literal["recorded", "simulated", "estimated"]


class GroupUsage(Record, frozen=True, omit_defaults=False):
    """Each dict of amounts is by resource, and holds amount times seconds."""

    workloads: int
    admissions: int
    evictions: int
    wait_mean: float
    wait_p50: float
    wait_p95: float
    held: dict[str, int]
    lost: dict[str, int]
    unstarted: int  # Of `workloads`, those that had had no quota by the end.
    evicted_for: dict[str, int]  # Evictions by reason.
    preempted_by: dict[str, int]  # Preemptions by the preemptor's group.
    nominal: dict[str, int]  # These three are empty for a group that has no quota of its own.
    borrowed: dict[str, int]
    lent: dict[str, int]


class OverTime(Record, frozen=True, omit_defaults=False):
    """Samples at even steps from the window's start, of the queues and cohorts that held most."""

    step_seconds: float
    held: dict[str, list[int]]  # Of the usage's `resource`. The keys are `queue/NAME` and `cohort/NAME`.
    waiting: dict[str, list[int]]  # Workloads.
    shares: dict[str, list[Share]]


class Usage(Record, frozen=True, omit_defaults=False):
    source: Source
    first: str = field(name="from")
    last: str = field(name="to")
    resource: str  # The one that the answer speaks of.
    queues: dict[str, GroupUsage]
    local_queues: dict[str, GroupUsage]
    cohorts: dict[str, GroupUsage]  # Each with all that is under it.
    priorities: dict[str, GroupUsage]
    total: GroupUsage
    limits: list[str] = []  # What the source cannot show.
    over_time: OverTime | None = None

    def by(self, grouping: Grouping) -> dict[str, GroupUsage]:
        groups = {"queue": self.queues, "local-queue": self.local_queues, "cohort": self.cohorts}
        return groups.get(grouping, self.priorities)


def recorded_usage(record: UsageRecord, window: Span, with_charts: bool = True) -> Usage:
    revisions, cluster = record.past.revisions, record.cluster
    quotas = QuotaHistory(
        cluster, revisions.objects_at(cluster.objects, window.first), revisions.edits_from(window.first)
    )
    return measure(
        "recorded", record, record.stays, quotas, window, [*record.limits(window), *record.quota_limits()], with_charts
    )


def measure(
    source: Source,
    record: UsageRecord,
    stays: list[Stay],
    quotas: QuotaHistory,
    window: Span,
    limits: list[str],
    with_charts: bool = False,
) -> Usage:
    """`record` tells each workload's LocalQueue and priority."""
    step = (window.last - window.first) / _STEPS
    times = [window.first + number * step for number in range(_STEPS + 1)] if with_charts and step else []
    swept = sweep(stays, quotas, window, times)
    queue_of = {stay.key: stay.queue for stay in stays}

    def local_queue(key: str, _: str) -> list[str]:
        name = record.past.sizes.local_queue_of(key)
        return [f"{key.partition('/')[0]}/{name}" if name else UNKNOWN]

    def priority(key: str, _: str) -> list[str]:
        return [UNKNOWN if (value := record.priority_of(key)) is None else str(value)]

    def cohorts(_: str, queue: str) -> list[str]:
        return [name.removeprefix("cohort/") for name in lineage(f"queue/{queue}", swept.tree)[1:]]

    def grouped(names: Callable[[str, str], list[str]], kind: str = "") -> dict[str, GroupUsage]:
        known = [name.partition("/")[2] for name in swept.tree if name.startswith(f"{kind}/")]
        tallies = _tallied(stays, window, names, queue_of, known)
        return {name: tallies[name].usage(swept.loans.get(f"{kind}/{name}", QuotaTime())) for name in sorted(tallies)}

    queues = grouped(lambda _, queue: [queue or UNKNOWN], "queue")
    total = _tallied(stays, window, lambda *_: [""], queue_of, [""])[""].usage(_of_all(swept))
    resource = main_resource(tuple(swept.tree.values()), total.held)
    priorities = grouped(priority)
    return Usage(
        source,
        format_time(window.first),
        format_time(window.last),
        resource,
        queues,
        grouped(local_queue),
        grouped(cohorts, "cohort"),
        dict(sorted(priorities.items(), key=lambda item: math.inf if item[0] == UNKNOWN else -int(item[0]))),
        total,
        limits,
        _over_time(stays, swept, times, resource) if times else None,
    )


class _Sums:
    def __init__(self) -> None:
        self.workloads = self.admissions = self.unstarted = 0
        self.waits: list[float] = []
        self.held: dict[str, float] = {}
        self.lost: dict[str, float] = {}
        self.evicted_for: Counter[str] = Counter()
        self.preempted_by: Counter[str] = Counter()

    def add_arrival(self, stay: Stay, window: Span) -> None:
        first = stay.runs[0] if stay.runs else None
        self.workloads += 1
        self.unstarted += first is None or (first.start > window.last and not first.is_undated)
        if first is None:
            self.waits.append(min(stay.left, stay.idle_since, window.last) - stay.created)
        elif not first.is_undated:
            self.waits.append(max(min(first.start, window.last) - stay.created, 0))

    def add_run(self, run: Run, window: Span, preemptor: str) -> None:
        self.admissions += window.first <= run.start <= window.last
        if window.first <= run.evicted_at <= window.last:
            self.evicted_for[run.eviction] += 1
            if run.eviction == "Preempted":
                self.preempted_by[preemptor] += 1
        for start, end, pod_sets in run.pieces(window.first, window.last):
            for amounts in (self.held, self.lost) if run.eviction else (self.held,):
                for resource, size in (item for pod_set in pod_sets for item in pod_set.requests.items()):
                    amounts[resource] = amounts.get(resource, 0) + size * (end - start)

    def usage(self, quota: QuotaTime) -> GroupUsage:
        waits = sorted(self.waits) or [0]
        return GroupUsage(
            self.workloads,
            self.admissions,
            self.evicted_for.total(),
            round(fmean(waits), 1),
            round(nearest_rank(waits, 50), 3),
            round(nearest_rank(waits, 95), 3),
            _whole(self.held),
            _whole(self.lost),
            self.unstarted,
            dict(self.evicted_for.most_common()),
            dict(self.preempted_by.most_common()),
            _whole(quota.nominal),
            _whole(quota.borrowed),
            _whole(quota.lent),
        )


def nearest_rank(ordered: list[float], percent: int) -> float:
    return ordered[max(-(-len(ordered) * percent // 100), 1) - 1]


def _whole(amounts: dict[str, float]) -> dict[str, int]:
    return {resource: round(amounts[resource]) for resource in sorted(amounts)}


def _tallied(
    stays: list[Stay], window: Span, names: Callable[[str, str], list[str]], queue_of: dict[str, str], known: list[str]
) -> dict[str, _Sums]:
    """`names` gives the groups of a workload in a ClusterQueue, the nearest first."""
    sums = {name: _Sums() for name in known}

    def groups(key: str, queue: str) -> Iterable[_Sums]:
        return [sums.get(name) or sums.setdefault(name, _Sums()) for name in names(key, queue)]

    for stay in stays:
        if window.first <= stay.created <= window.last:
            for each in groups(stay.key, stay.runs[0].queue if stay.runs else stay.queue):
                each.add_arrival(stay, window)
        for run in stay.runs:
            if run.start <= window.last and run.end >= window.first:
                preemptor = next(iter(names(run.by, queue_of[run.by])), UNKNOWN) if run.by in queue_of else UNKNOWN
                for each in groups(stay.key, run.queue):
                    each.add_run(run, window, preemptor)
    return sums


def _of_all(swept: Swept) -> QuotaTime:
    """All the nominal quota, and what the ClusterQueues borrowed and lent."""
    total = QuotaTime()
    for name, own in swept.loans.items():
        pairs = [(total.borrowed, own.borrowed), (total.lent, own.lent)] if name.startswith("queue/") else []
        for amounts, more in [*pairs, (total.nominal, own.nominal if swept.tree[name].parent is None else {})]:
            for resource, size in more.items():
                amounts[resource] = amounts.get(resource, 0) + size
    return total


def _over_time(stays: list[Stay], swept: Swept, times: list[float], resource: str) -> OverTime:
    steps: dict[str, dict[str, list[int]]] = {"held": {}, "waiting": {}}

    def add(what: str, queue: str, start: float, end: float, size: int) -> None:
        first, last = bisect_left(times, start), bisect_left(times, end)
        for name in lineage(f"queue/{queue or UNKNOWN}", swept.tree) if first < last else ():
            line = steps[what].setdefault(name, [0] * (len(times) + 1))
            line[first] += size
            line[last] -= size

    for stay in stays:
        since = stay.created
        for run in stay.runs:
            add("waiting", run.queue, since, since if run.is_undated else run.start, 1)
            for start, end, pod_sets in run.pieces(-math.inf, math.inf):
                add("held", run.queue, start, end, sum(each.requests.get(resource, 0) for each in pod_sets))
            since = run.end
        add("waiting", stay.queue, since, min(stay.left, stay.idle_since), 1)
    held, waiting = ({name: list(accumulate(line[:-1])) for name, line in each.items()} for each in steps.values())
    ranked = sorted(held.keys() | waiting.keys(), key=lambda name: (-sum(held.get(name, ())), name))
    shown = sorted(n for kind in ("queue/", "cohort/") for n in [n for n in ranked if n.startswith(kind)][:_MOST_LINES])

    def shares(node: str) -> list[Share]:
        kind, _, name = node.partition("/")
        return [
            (each.cluster_queues if kind == "queue" else each.cohorts).get(name, 0) for each in swept.shares if each
        ]

    nothing = [0] * len(times)
    return OverTime(
        times[1] - times[0],
        {name: held.get(name, nothing) for name in shown},
        {name: waiting.get(name, nothing) for name in shown},
        {name: line for name in shown if (line := shares(name))},
    )
