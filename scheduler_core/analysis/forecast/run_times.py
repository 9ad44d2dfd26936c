"""How long the unfinished workloads would run, estimated from the record.

The finished workloads are the short ones. So run times come from a Kaplan-Meier curve, in which an unfinished
workload counts as lasting longer than its longest run so far, be it evicted or still going. A draw for such a
workload is longer than that run too. What the curve leaves open at its end runs for ever.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from scheduler_core.analysis.recorded.reconstruct.facts import evictions_of
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.analysis.usage.stays import Stay
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, Workload
from scheduler_core.text.wording import counted

LEAST_FINISHED = 10  # Fewer support no estimate.
_LEAST_OF_A_QUEUE = 30  # A ClusterQueue with this many has a curve of its own.
_SERVICES = ("Deployment", "StatefulSet", "LeaderWorkerSet", "RayService", "RayCluster")
_GOLDEN = (5**0.5 - 1) / 2  # Steps of this size spread one workload's draws evenly, however many there are.


class Length(NamedTuple):
    seconds: float
    is_whole: bool  # Or else the workload needs longer than that.


class Curve:
    def __init__(self, lengths: Iterable[Length]) -> None:
        counts = Counter(lengths)
        self._seconds: list[float] = []
        self._ended: list[float] = []  # The part of all workloads that is over by then.
        at_risk, surviving = counts.total(), 1.0
        for length in sorted(counts, key=lambda each: (each.seconds, not each.is_whole)):
            if length.is_whole:
                surviving *= 1 - counts[length] / at_risk
                self._seconds.append(length.seconds)
                self._ended.append(1 - surviving)
            at_risk -= counts[length]

    def draw(self, chance: float, longer_than: float) -> float:
        """`chance` lies between 0 and 1."""
        first = bisect_right(self._seconds, longer_than)
        ended = self._ended[first - 1] if first else 0.0
        place = bisect_left(self._ended, ended + chance * (1 - ended), first)
        return self._seconds[place] if place < len(self._seconds) else math.inf


class RunTimes:
    def __init__(self, record: UsageRecord) -> None:
        self._record = record
        self._lengths: dict[str, Length] = {}
        self._queues = {stay.key: stay.queue for stay in record.stays}
        by_queue: dict[str, list[Length]] = {}
        for stay in record.stays:
            workload = record.workloads.get(stay.key)
            if not (workload and _serves(workload)) and (length := _length(stay, workload, record.whole.last)):
                self._lengths[stay.key] = length
                by_queue.setdefault(stay.queue, []).append(length)
        self.finished = _finished(self._lengths.values())
        self._common = Curve(self._lengths.values())
        self._curves = {queue: Curve(own) for queue, own in by_queue.items() if _finished(own) >= _LEAST_OF_A_QUEUE}

    @property
    def is_supported(self) -> bool:
        return self.finished >= LEAST_FINISHED

    def draws(self, workloads: Iterable[Workload], seed: int) -> dict[str, int]:
        """Whole runs, for `estimatedRunSeconds`. A workload that is left out runs for ever."""
        drawn = {each.key: self.draw(each, seed) for each in workloads}
        return {key: max(round(seconds), 1) for key, seconds in drawn.items() if seconds < 2**31 - 1}

    def draw(self, workload: Workload, seed: int) -> float:
        """For one that has finished, it is the recorded time."""
        known = self._lengths.get(workload.key, Length(0, False))
        if known.is_whole:
            return known.seconds
        if _serves(workload) or not self.is_supported:
            return math.inf
        queue = self._queues.get(workload.key) or self._record.past.sizes.route_of(workload)
        chance = (Random(workload.key).random() + seed * _GOLDEN) % 1
        return self._curves.get(queue, self._common).draw(chance, known.seconds)

    def basis(self) -> list[str]:
        """What the draws rest on, in sentences."""
        if not self.is_supported:
            return [f"The input has {counted(self.finished, 'finished run')}, and an estimate needs {LEAST_FINISHED}."]
        said = [
            f"Run times are estimated from {counted(self.finished, 'finished run')}, and from how long the unfinished "
            "workloads have run. An evicted workload starts again from the beginning."
        ]
        history = self._record.past.sources.history
        if not (history.watch.spans or history.log.spans) and any(map(evictions_of, self._record.workloads.values())):
            said.append(
                "A dump alone does not show how long evicted workloads had run, which can make the estimated run times "
                "and waits too low. Add a watch stream."
            )
        return said


def _finished(lengths: Iterable[Length]) -> int:
    return sum(each.is_whole for each in lengths)


def _serves(workload: Workload) -> bool:
    meta = workload.metadata
    is_marked = REPLACED_ON_EVICTION in meta.annotations
    return is_marked or any(owner.kind in _SERVICES for owner in meta.owner_references)


def _length(stay: Stay, workload: Workload | None, now: float) -> Length | None:
    """None if it has never been seen to run."""
    dated = [run for run in stay.runs if not run.is_undated]
    if dated and dated[-1].end == stay.left != math.inf and not dated[-1].eviction:
        return Length(stay.left - dated[-1].start, True)
    runs = [min(run.evicted_at, run.end, now) - run.start for run in dated]
    if workload is not None and (ran := workload.status.accumulated_past_execution_time_seconds):
        runs += [ran / evictions] if (evictions := evictions_of(workload)) else []
    return Length(max(runs), False) if runs else None
