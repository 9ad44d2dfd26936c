"""The jobs that have yet to be submitted. They take quota too, so a forecast without them is far too hopeful.

Those of the record's last days are submitted again, each at the same time of day. Each seed starts on another day.
"""

import math
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.forecast.run_times import RunTimes
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.workloads import Workload, WorkloadStatus

DAY = 86_400
_MOST_DAYS = 7
_SHORTEST_RECORD = 3600
_MOST_ARRIVALS = 5_000


class Future(NamedTuple):
    events: list[Event]
    run_seconds: dict[str, int]
    seconds: float  # How far the arrivals reach.


class LikelyArrivals:
    def __init__(self, record: UsageRecord, times: RunTimes) -> None:
        first, last = record.whole.first, record.whole.last
        # A record of nearly whole days counts as that.
        days = min(math.floor((last - first) / DAY + 0.05), _MOST_DAYS)
        self.period = days * DAY or (last - first if last - first >= _SHORTEST_RECORD else 0)
        self._begin, self._times = last - self.period, times
        self._stays = [
            (stay, workload)
            for stay in record.stays
            if self.period and max(first, self._begin) <= stay.created and (workload := record.workloads.get(stay.key))
        ]

    def __len__(self) -> int:
        return len(self._stays)

    def future(self, seed: int, seeds: int, horizon: float) -> Future:
        events, run_seconds = list[Event](), dict[str, int]()
        shift = seed * DAY if self.period > DAY else seed * self.period / seeds
        order = sorted(
            ((stay.created - self._begin - shift) % self.period, n) for n, (stay, _) in enumerate(self._stays)
        )
        for turn in count() if order else ():
            for offset, number in order:
                (stay, workload), at = self._stays[number], math.ceil(turn * self.period + offset)
                if at > horizon or len(events) >= _MOST_ARRIVALS:
                    return Future(events, run_seconds, min(at, horizon))
                again = _again(workload, f"~again-{turn}")
                events.append(Event(at=at, apply=again))
                if (seconds := self._times.draw(workload, seed + turn * seeds)) < horizon:
                    run_seconds[again.key] = max(round(seconds), 1)
                if not stay.runs and (gave_up := min(stay.left, stay.idle_since) - stay.created) < horizon:
                    events.append(Event(at=at + math.ceil(gave_up), delete=again.key))
        return Future(events, run_seconds, horizon)


def _again(workload: Workload, suffix: str) -> Workload:
    meta = workload.metadata
    metadata = replace(meta, name=meta.name + suffix, uid="", creation_timestamp=None, deletion_timestamp=None)
    return replace(workload, metadata=metadata, spec=replace(workload.spec, active=True), status=WorkloadStatus())
