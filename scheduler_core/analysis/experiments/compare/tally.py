"""Waits, evictions and utilisation of one run, up to a given time.

Each workload's account is brought up to date only when it changes phase. A folded stretch is
played once, with everything in it counted as often as it repeats, so its length costs nothing.
A run that ended as an endless repeat goes on in the same way to the given time.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from scheduler_core.analysis.quotas import Slot, by_slot
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.trace.frames import Change, Frame


@dataclass
class WorkloadTally:
    since: float
    phase: str = ""
    holds: dict[Slot, int] = field(default_factory=dict)
    waited: float = 0
    evictions: int = 0
    admissions: int = 0


class Tally:
    def __init__(self, cluster: Cluster, frames: list[Frame], until: float) -> None:
        self.lifecycles: dict[str, WorkloadTally] = {}
        self.used: dict[Slot, float] = defaultdict(float)  # Amounts times seconds.
        self.offered: dict[Slot, float] = defaultdict(float)  # The same, of all nominal quota.
        self._until = until
        self._recent: list[tuple[float, Change]] = []
        self._quotas: dict[tuple[str, str], tuple[float, Counter[Slot]]] = {}
        for item in cluster.objects:
            self._set_quota(item, 0)
        for frame in frames:
            if frame.at >= until:
                break
            self._play(cluster, frame)
        repeat = next((frame.repeat for frame in reversed(frames) if frame.repeat is not None), None)
        if repeat and frames[-1].ending and frames[-1].ending.reason == "repeats":
            self._repeat(frames[-1].at, repeat.seconds, until)
        for life in self.lifecycles.values():
            self._advance(life, until, 1)
        for owner in list(self._quotas):
            self._close_quota(owner, until)

    def utilisation(self, slot: Slot) -> float | None:
        return self.used[slot] / self.offered[slot] if self.offered[slot] > 0 else None

    def _play(self, cluster: Cluster, frame: Frame) -> None:
        if fold := frame.fold:
            periods = (fold.through - fold.cycle + 1) // fold.period
            self._repeat(frame.at, fold.seconds, frame.at + periods * fold.seconds)
        for index in frame.applied:
            self._set_quota(cluster.scenario.events[index].apply, frame.at)
        for change in frame.before + frame.after:
            self._recent.append((frame.at, change))
            self._change(change, frame.at, 1)

    def _repeat(self, now: float, seconds: float, end: float) -> None:
        """Go on from `now` to `end` as in the `seconds` before it."""
        if seconds <= 0 or now >= self._until:
            return
        first = bisect_right(self._recent, now - seconds, key=lambda each: each[0])
        period = [(at - now + seconds, change) for at, change in self._recent[first:] if change.reason != "Initial"]
        whole = int((min(end, self._until) - now) // seconds)
        if whole and now + whole * seconds == self._until:
            whole -= 1  # What happens at the very end is not counted.
        involved = [self.lifecycles[key] for key in {change.workload for _, change in period}]
        if whole:
            for life in involved:
                self._advance(life, now, 1)
            for offset, change in period:
                self._change(change, now + offset, whole)
            for life in involved:
                self._advance(life, now + seconds, whole)
                life.since = now + whole * seconds
        for offset, change in period:
            at = now + whole * seconds + offset
            if at <= end and at < self._until:
                self._change(change, at, 1)

    def _change(self, change: Change, at: float, times: int) -> None:
        life = self.lifecycles.get(change.workload) or self.lifecycles.setdefault(change.workload, WorkloadTally(at))
        self._advance(life, at, times)
        if change.reason != "Initial":
            life.evictions += times * (change.phase == "evicting" and life.phase != "evicting")
            life.admissions += times * (change.pod_sets is not None and life.phase == "waiting")
        life.phase = change.phase
        if change.phase in ("waiting", "finished", "deleted"):
            life.holds = {}
        elif change.pod_sets is not None:
            life.holds = by_slot(change.pod_sets)

    def _advance(self, life: WorkloadTally, to: float, times: int) -> None:
        seconds, life.since = (to - life.since) * times, to
        if life.phase == "waiting":
            life.waited += seconds
        for slot, size in life.holds.items():
            self.used[slot] += size * seconds

    def _set_quota(self, item: Object | None, at: float) -> None:
        if isinstance(item, ClusterQueue | Cohort):
            self._close_quota((item.kind, item.key), at)
            nominal = {
                (flavor.name, quota.name): amount(quota.name, quota.nominal_quota)
                for group in item.spec.resource_groups
                for flavor in group.flavors
                for quota in flavor.resources
            }
            self._quotas[item.kind, item.key] = at, Counter(nominal)

    def _close_quota(self, owner: tuple[str, str], at: float) -> None:
        since, nominal = self._quotas.pop(owner, (at, Counter()))
        for slot, size in nominal.items():
            self.offered[slot] += size * (at - since)
