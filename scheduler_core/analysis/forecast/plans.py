"""A plan: the recorded arrivals, replayed without and with a change.

Both sides get the same draws of the unknown run times, seed by seed, so a difference between them is the change's.
"""

from collections.abc import Iterable, Iterator
from statistics import fmean, stdev
from typing import Any, Literal

import msgspec

from scheduler_core.analysis import recorded
from scheduler_core.analysis.experiments.config_check.applying import Applied, ObjectChange, apply_folder
from scheduler_core.analysis.experiments.edits import CONFIGURATION, identity
from scheduler_core.analysis.experiments.forking import with_objects
from scheduler_core.analysis.experiments.trials import try_out, with_scenario
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.forecast.present import frames_until, untimed, with_estimates
from scheduler_core.analysis.forecast.run_times import RunTimes
from scheduler_core.analysis.inventory import first_workloads
from scheduler_core.analysis.report import Finding
from scheduler_core.analysis.usage.figures import Source, Usage, measure, recorded_usage
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.analysis.usage.stays import simulated_stays
from scheduler_core.analysis.usage.sweep import QuotaHistory
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.kueue.releases import followed
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.frames import Frame, Record
from scheduler_core.trace.history import Span

_MOST_SEEDS = 8
_LEAST_SEEDS = 3
_HEADS = 600_000  # More seeds than the least are tried while all replays together stay under this many heads.
# A change of a mean wait is none if it is under a second, 5% of that mean, or 2% of the whole cluster's.
_LEAST_SECONDS, _LEAST_PART, _LEAST_PART_OF_ALL = 1, 0.05, 0.02

Effect = Literal["gains", "pays", "same", "unclear"]


class Plan(Record, frozen=True, omit_defaults=False):
    recorded: Usage
    before: Usage  # These two are means over the seeds.
    after: Usage
    changes: list[ObjectChange]
    effects: dict[str, Effect]  # On each ClusterQueue's mean wait. It is unclear where the seeds disagree.
    effect: Effect  # On that of all workloads.
    seeds: int
    wait_means: list[tuple[float, float]]  # Of all workloads, before and after, for each seed.
    warnings: list[str]  # What may make it wrong.
    assumptions: list[str]


def plan(cluster: Cluster, change: Cluster, first: str | None, last: str | None, progress: Progress = silent) -> Plan:
    """Raises Refused."""
    if not cluster.all(ClusterQueue):
        raise Refused("A plan needs a dump of the cluster, with its ClusterQueues.")
    progress("Rewinding")
    record = UsageRecord(cluster)
    window = record.window(first, last)
    earliest, latest = record.past.sources.reach
    rewound = recorded.rewind(cluster, format_time(min(max(window.first, earliest), latest)))
    applied = _applied(rewound, change)
    if not applied.changes:
        raise Refused(" ".join(["The change alters nothing that Kueue reads.", *applied.notes]))
    times, unknown = RunTimes(record), len(untimed(rewound))
    is_estimated = bool(unknown) and times.is_supported
    replays = _Replays(record, window, "estimated" if is_estimated else "simulated", progress)
    pairs: list[tuple[Usage, Usage]] = []
    while not pairs or len(pairs) < replays.seeds():
        seed = len(pairs)
        before = replays.usage(with_estimates(applied.before, times, seed), f"without the change, draw {seed + 1}")
        pairs.append((before, replays.usage(with_estimates(applied.after, times, seed), f"with it, draw {seed + 1}")))
    befores, afters = zip(*pairs, strict=True)
    before, after = _mean(befores), _mean(afters)
    effects = {
        name: _effect([(a.queues[name].wait_mean, b.queues[name].wait_mean) for a, b in pairs], before.total.wait_mean)
        for name in after.queues
        if all(name in side.queues for side in (*befores, *afters))
    }
    wait_means = [(a.total.wait_mean, b.total.wait_mean) for a, b in pairs]
    warnings = [*replays.stopped[:1], *_faults(applied)]
    if unknown and not is_estimated:
        warnings.append(
            f"{times.basis()[0]} So {counted(unknown, 'workload')} never finish, which makes waits too long."
        )
    assumed = [
        f"The replays follow {followed(applied.before).label}. Workloads arrive as recorded, and run for as long as "
        "they did. Nobody submits more or less because of the change.",
        *([f"{counted(unknown, 'workload')} had not finished.", *times.basis()] if is_estimated else []),
        *applied.notes,
        *(each.text for each in rewound.reading.assumptions if each.kind != "rewound"),
        *record.limits(window),
    ]
    usage = recorded_usage(record, window, with_charts=False)
    return Plan(
        usage, before, after, applied.changes, effects, _effect(wait_means), len(pairs), wait_means, warnings, assumed
    )


class _Replays:
    def __init__(self, record: UsageRecord, window: Span, source: Source, progress: Progress) -> None:
        self._record, self._window, self._source, self._progress = record, window, source, progress
        self._heads = self._made = 0
        self.stopped: list[str] = []

    def seeds(self) -> int:
        """How many to try, by what the replays have cost so far."""
        if self._source != "estimated":
            return 1
        return min(max(_HEADS * self._made // (2 * self._heads or 1), _LEAST_SEEDS), _MOST_SEEDS)

    def usage(self, cluster: Cluster, which: str) -> Usage:
        start, window = start_of(cluster), self._window
        stays = simulated_stays(self._watched(cluster, start, which), start, window.last)
        edits = [(start + each.at, each.apply) for each in cluster.scenario.events if each.apply is not None]
        quotas = QuotaHistory(cluster, cluster.objects, [each for each in edits if each[1].kind != "Workload"])
        self._made += 1
        return measure(self._source, self._record, stays, quotas, window, [])

    def _watched(self, cluster: Cluster, start: float, which: str) -> Iterator[Frame]:
        seconds, told = self._window.last - start, -1
        for frame in frames_until(cluster, self._window.last):
            self._heads += len(frame.cycle.entries) if frame.cycle else 0
            if (done := int(frame.at * 10 / (seconds or 1))) != told:
                told = done
                self._progress(f"Replaying {which}: {done * 10}%")
            if frame.ending is not None and frame.ending.reason in ("cap", "max-cycles"):
                self.stopped.append(
                    f"A replay stopped at its limit of cycles, at {format_time((start + frame.at) // 1)}. "
                    "Its figures count nothing that happens later, so they are wrong."
                )
            yield frame


def _applied(rewound: Cluster, change: Cluster) -> Applied:
    """The change holds for the whole window, whatever edits of the same objects were recorded."""
    applied = apply_folder(rewound, change, is_whole=False)
    own = {identity(item) for item in change.objects if not isinstance(item, Workload | Configuration)}
    own |= {CONFIGURATION} if any(each.object == "Configuration" for each in applied.changes) else set()
    recorded_edits = {id(each) for each in rewound.scenario.events if each.apply and identity(each.apply) in own}
    events = applied.after.scenario.events
    overruled = sorted({"/".join(identity(each.apply)) for each in events if each.apply and id(each) in recorded_edits})
    changed = {each.object for each in applied.changes}
    return Applied(
        applied.before,
        with_scenario(applied.after, events=tuple(each for each in events if id(each) not in recorded_edits)),
        [
            *applied.changes,
            *(
                ObjectChange(name, "edited", ["its recorded edits are left out"])
                for name in overruled
                if name not in changed
            ),
        ],
        applied.notes + [f"The change replaces the recorded edits of {listed(overruled)}."] * bool(overruled),
    )


def _faults(applied: Applied) -> Iterator[str]:
    """What is not modelled, and what the change gets wrong."""
    old, new = _faults_in(applied.before), _faults_in(applied.after)
    for finding in new:
        if finding.kind == "not-modelled" or not any(same_problem(finding, each) for each in old):
            yield finding.summary


def _faults_in(cluster: Cluster) -> list[Finding]:
    everyone = with_objects(cluster, first_workloads(cluster).values())
    found = try_out(with_scenario(everyone, events=(), max_cycles=0)).report.findings
    return [each for each in found if each.kind in ("not-modelled", "misconfiguration") and each.severity != "note"]


def _effect(pairs: list[tuple[float, float]], of_all: float = 0) -> Effect:
    differences = [after - before for before, after in pairs]
    mean, least = (
        fmean(differences),
        max(_LEAST_SECONDS, _LEAST_PART * fmean(each[0] for each in pairs), _LEAST_PART_OF_ALL * of_all),
    )
    if max(map(abs, differences)) < 2 * least and abs(mean) < least:
        return "same"
    spread = stdev(differences) / len(pairs) ** 0.5 if len(pairs) > 1 else 0
    if abs(mean) < max(least, 2 * spread) or min(differences) * max(differences) <= 0:
        return "unclear"
    return "gains" if mean < 0 else "pays"


def _mean(usages: Iterable[Usage]) -> Usage:
    first, *others = usages
    return msgspec.convert(_averaged(msgspec.to_builtins([first, *others])), Usage) if others else first


def _averaged(values: list[Any]) -> Any:
    """Figure by figure. One that some lack counts as 0 there."""
    known = [each for each in values if each is not None]
    if known and isinstance(known[0], dict):
        names = dict.fromkeys(name for each in known for name in each)
        return {name: _averaged([(each or {}).get(name) for each in values]) for name in names}
    if known and isinstance(known[0], int | float):
        mean = sum(known) / len(values)
        return round(mean) if all(isinstance(each, int) for each in known) else round(mean, 1)
    return known[0] if known else None
