"""When waiting workloads get their quota, as a range over several seeded replays.

Each replay stops at the horizon, or when it has cost its share of the budget. Cost is counted in heads, never in
seconds, so the answer is the same on every machine, and for one workload as for all.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from scheduler_core.analysis.experiments.trials import with_scenario
from scheduler_core.analysis.forecast.arrivals import DAY, LikelyArrivals
from scheduler_core.analysis.forecast.present import frames_until, present, untimed, with_estimates
from scheduler_core.analysis.forecast.run_times import RunTimes
from scheduler_core.analysis.inventory import first_workloads
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.times import format_time
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import counted, duration
from scheduler_core.trace.frames import Record

REPLAYS = 9  # The earliest and the latest of nine have a tenth of all outcomes beyond them, on average.
HORIZON = 7 * DAY
LASTING = 60  # Seconds. An admission that is evicted sooner is no start.
_HEADS = 30_000  # For each replay.


class StartRange(Record, frozen=True, omit_defaults=False):
    """In seconds from the present. Null is later than the horizon."""

    p10: int | None
    p50: int | None
    p90: int | None


class _Outcome(NamedTuple):
    starts: dict[str, float]
    reach: float  # A workload that is not in `starts` waits for longer than this.


class Forecast:
    def __init__(self, cluster: Cluster) -> None:
        record = UsageRecord(cluster)
        self._times = RunTimes(record)
        self._present = present(record)
        self._arrivals = LikelyArrivals(record, self._times) if self._times.is_supported else None
        self._workloads = first_workloads(self._present)
        self.now = start_of(self._present)

    @property
    def is_supported(self) -> bool:
        return self._times.is_supported or not untimed(self._present)

    @property
    def is_drawn(self) -> bool:
        return self._times.is_supported

    def waits(self, key: str) -> bool:
        workload = self._workloads.get(key)
        return workload is not None and workload.status.admission is None and not is_finished(workload)

    def basis(self) -> list[str]:
        if not self.is_supported:
            return [*self._times.basis(), "Add a watch stream, or a Scenario with runSeconds."]
        said = self._times.basis() if untimed(self._present) else ["Run times are those of the Scenario."]
        if self._arrivals:
            coming = f"New jobs are taken to arrive as the {counted(len(self._arrivals), 'job')} of the last "
            coming += f"{duration(self._arrivals.period)} did, and no waiting job to be cancelled."
        else:
            coming = "No new job is taken to arrive, so in a busy cluster the real start is later."
        return [*said, coming]

    def starts(self, keys: Collection[str], progress: Progress = silent) -> dict[str, tuple[StartRange, int]]:
        """Each range with its horizon."""
        outcomes = []
        for seed in range(REPLAYS if self.is_drawn else 1) if keys else ():
            progress(f"Estimating start times: replay {seed + 1} of {REPLAYS}")
            outcomes.append(self._outcome(set(keys), seed))
        return {key: _range(key, outcomes) for key in keys}

    def _outcome(self, waiting: set[str], seed: int) -> _Outcome:
        cluster, reach = with_estimates(self._present, self._times, seed), float(HORIZON)
        if self._arrivals:
            events, run_seconds, reach = self._arrivals.future(seed, REPLAYS, HORIZON)
            cluster = with_scenario(
                cluster,
                start=format_time(self.now),
                events=(*cluster.scenario.events, *events),
                run_seconds=cluster.scenario.run_seconds | run_seconds,
            )
        return _played(with_scenario(cluster, max_cycles=None, cycle_cap=_HEADS), self.now, reach, waiting)


def _played(cluster: Cluster, now: float, reach: float, waiting: set[str]) -> _Outcome:
    starts, on_trial, heads = dict[str, float](), dict[str, float](), 0
    for frame in frames_until(cluster, now + reach):
        if fold := frame.fold:  # Whoever was admitted in the period that repeats is admitted again in its last round.
            skipped = (fold.through - fold.cycle + 1) // fold.period * fold.seconds
            on_trial = {key: at + skipped * (at > frame.at - fold.seconds) for key, at in on_trial.items()}
        for key in [key for key, at in on_trial.items() if frame.at - at >= LASTING]:
            starts[key] = on_trial.pop(key)
        for change in frame.before + frame.after:
            if change.phase == "evicting":
                on_trial.pop(change.workload, None)
        for entry in frame.cycle.entries if frame.cycle else ():
            heads += 1
            if entry.outcome == "admitted" and entry.workload in waiting and entry.workload not in starts:
                on_trial[entry.workload] = frame.at
        if len(starts) == len(waiting) or heads >= _HEADS:
            return _Outcome(starts | on_trial, frame.at)
    return _Outcome(starts | on_trial, reach)


def _range(key: str, outcomes: list[_Outcome]) -> tuple[StartRange, int]:
    horizon = min((each.reach for each in outcomes if key not in each.starts), default=HORIZON)
    starts = sorted(each.starts.get(key, math.inf) for each in outcomes)
    p10, p50, p90 = (
        round(each) if each <= horizon else None for each in (starts[0], starts[len(starts) // 2], starts[-1])
    )
    return StartRange(p10, p50, p90), round(horizon)
