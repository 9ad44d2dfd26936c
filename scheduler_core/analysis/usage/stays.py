"""Each workload's stay in the cluster: when it came, each time that it held quota, and how it left."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from scheduler_core.analysis.recorded.reconstruct.lifecycles import GONE
from scheduler_core.trace.frames import WHILE_HOLDING, Change, Frame, PodSetGrant


@dataclass(slots=True)
class Run:
    """One reservation of quota. Times are seconds since 1970."""

    queue: str
    sizes: list[tuple[float, tuple[PodSetGrant, ...]]]  # What it held from each time on.
    end: float = math.inf
    evicted_at: float = math.inf
    eviction: str = ""
    by: str = ""  # The preemptor.
    is_undated: bool = False  # Nothing tells when it began.

    @property
    def start(self) -> float:
        return self.sizes[0][0]

    def pieces(self, first: float, last: float) -> Iterator[tuple[float, float, tuple[PodSetGrant, ...]]]:
        """What it held between those times, and from when to when."""
        ends = [*(at for at, _ in self.sizes[1:]), self.end]
        for (start, pod_sets), end in zip(self.sizes, ends, strict=True):
            if max(start, first) < min(end, last):
                yield max(start, first), min(end, last), pod_sets


@dataclass(slots=True)
class Stay:
    key: str
    created: float
    queue: str
    runs: list[Run] = field(default_factory=list)
    left: float = math.inf  # When it finished, or was deleted.
    idle_since: float = math.inf  # When it was deactivated, if it has not held quota since.


class Stays:
    def __init__(self) -> None:
        self.all: list[Stay] = []
        self._present: dict[str, Stay] = {}

    def see(self, at: float, change: Change) -> Stay:
        stay = self._present.get(change.workload)
        if stay is None:
            created = -math.inf if change.reason == "Initial" else at
            stay = self._present[change.workload] = Stay(change.workload, created, change.cluster_queue)
            self.all.append(stay)
        stay.queue = change.cluster_queue or stay.queue
        run = stay.runs[-1] if stay.runs and stay.runs[-1].end == math.inf else None
        if change.phase == "waiting" or change.phase in GONE:
            if run is not None:
                run.end = at
            if change.phase in GONE:
                stay.left = at
                del self._present[change.workload]
            elif change.reason == "Deactivated":
                stay.idle_since = min(stay.idle_since, at)
        elif change.pod_sets is not None and run is not None and change.reason in ("Initial", *WHILE_HOLDING):
            run.sizes.append((at, change.pod_sets))
        elif change.pod_sets is not None:
            if run is not None:
                run.end = at
            start = -math.inf if change.reason == "Initial" else at
            stay.runs.append(run := Run(change.cluster_queue, [(start, change.pod_sets)]))
            stay.idle_since = math.inf
        if change.phase == "evicting" and run is not None and not run.eviction:
            run.evicted_at = -math.inf if change.reason == "Initial" else at
            run.eviction, run.by = change.reason, change.by
        return stay


def simulated_stays(frames: Iterable[Frame], start: float, last: float) -> list[Stay]:
    """Up to the time `last`. What happens in folded cycles counts each time."""
    stays, told = Stays(), list[tuple[float, Change]]()
    for frame in frames:
        if start + frame.at > last:
            break
        changes: Iterable[tuple[float, Change]] = [(start + frame.at, each) for each in frame.before + frame.after]
        if fold := frame.fold:
            period = told[bisect_right(told, start + frame.at - fold.seconds, key=lambda each: each[0]) :]
            rounds = range(1, (fold.through - fold.cycle + 1) // fold.period + 1 if period else 1)
            changes = ((at + number * fold.seconds, each) for number in rounds for at, each in period)
        for at, change in changes:
            if at > last:
                break
            told.append((at, change))
            stays.see(at, change)
    return stays.all
