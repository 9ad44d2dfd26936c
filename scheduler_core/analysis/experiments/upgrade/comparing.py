"""One cluster under its own release and under another, with the behaviour behind each difference."""

from collections.abc import Hashable
from typing import Literal

from msgspec import field

from scheduler_core.analysis.experiments.compare.comparison import Changed, Comparison, Fate, Figure, compare
from scheduler_core.analysis.experiments.compare.divergence import DifferingDecision, first_divergence
from scheduler_core.analysis.experiments.compare.tally import Tally
from scheduler_core.analysis.experiments.trials import TooCostly, with_scenario
from scheduler_core.analysis.experiments.upgrade.causes import BehaviourChange, Causes, behaviour_change
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, loop_victims
from scheduler_core.analysis.run import simulate
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.compatibility import Dropped, dropped_in
from scheduler_core.kueue.releases import changed_behaviours, followed, with_given_version
from scheduler_core.kueue.versions import Version
from scheduler_core.objects.queues import WorkloadPriorityClass
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Frame, Record

BUDGET = 3_000_000  # For the replays that find the causes, as `trials` counts cost.

Difference = tuple[Literal["decision", "workload", "finding"], str]


class FirstDifference(Record, frozen=True, omit_defaults=False):
    cycle: int
    decisions: list[DifferingDecision]
    causes: list[BehaviourChange]


class WorkloadDifference(Changed, frozen=True):
    causes: list[BehaviourChange]


class FindingDifference(Record, frozen=True, omit_defaults=False):
    status: Literal["gone", "new"]
    kind: str
    title: str
    summary: str
    severity: str
    causes: list[BehaviourChange]


class Upgrade(Record, frozen=True, omit_defaults=False):
    """In its parts, `a` is the cluster's own release and `b` is the other."""

    own: str = field(name="from")
    to: str
    first_difference: FirstDifference | None
    workloads: list[WorkloadDifference]
    more_workloads: int
    findings: list[FindingDifference]
    figures: list[Figure]
    seconds: float  # Both replays are measured over this span.
    is_complete: bool  # Neither was cut short.
    dropped: list[Dropped]
    behaviours: list[BehaviourChange]  # All in which the releases differ, with the cluster's gates.
    cautions: list[str]


def upgrade(cluster: Cluster, to: Version, progress: Progress = silent) -> Upgrade:
    """A cluster with a history is replayed onward from its dump."""
    own, changed = followed(cluster), changed_behaviours(cluster, to.release)
    progress(f"Replaying Kueue {own.release.name}")
    old = simulate(cluster)
    progress(f"Replaying Kueue {to.release.name}")
    new = simulate(with_given_version(cluster, to.release.name))
    comparison = compare(old, new)
    findings = [("gone", each) for each in _only_in(old, new)] + [("new", each) for each in _only_in(new, old)]
    observer = _Observer(old, comparison, [finding for _, finding in findings], progress)
    causes = Causes(changed, observer.replay, observer.values(old), observer.values(new))
    gaps = (each.summary for each in old.findings + new.findings if each.kind == "not-modelled" and each.workloads)
    cautions = [*_cautions(cluster, to), *dict.fromkeys(gaps)]
    try:
        if comparison.divergence or comparison.workloads or findings:
            causes.find()
    except TooCostly:
        cautions.append("This cluster is too big to replay for each behaviour, so some causes are not named.")
    first = comparison.divergence
    return Upgrade(
        own.release.name,
        to.release.name,
        None if first is None else FirstDifference(first.cycle, first.decisions, causes.of(("decision", ""))),
        [
            WorkloadDifference(each.workload, each.name, each.a, each.b, causes.of(("workload", each.workload)))
            for each in comparison.workloads
        ],
        comparison.more_workloads,
        [
            FindingDifference(
                "gone" if status == "gone" else "new",
                each.kind,
                each.title or each.kind,
                each.summary,
                each.severity,
                causes.of(("finding", each.id)),
            )
            for status, each in findings
        ],
        comparison.figures,
        comparison.seconds,
        old.is_complete and new.is_complete,
        dropped_in(cluster, to.release),
        [behaviour_change(behaviour, is_on) for behaviour, is_on in changed.items()],
        cautions,
    )


def _only_in(one: Replayed, other: Replayed) -> list[Finding]:
    """What is not modelled is a caution, and a refused gate is among the dropped settings."""
    found = (each for each in one.findings if each.kind != "not-modelled" and each.facts.cause != "refused-gate")
    return [each for each in found if not _has(other, each)]


def _has(replayed: Replayed, finding: Finding) -> bool:
    return any(same_problem(finding, each) for each in replayed.findings)


def _cautions(cluster: Cluster, to: Version) -> list[str]:
    own = followed(cluster)
    found = [
        f"Cyclescope does not know Kueue {each.name}, and follows the nearest release, {each.release.name}."
        for each in (own.version, to)
        if not each.is_known
    ]
    if own.source == "assumed":
        found.append(
            f"The input does not show which release the cluster runs, so {own.release.name} is assumed. "
            "Name it with --kueue, or add Kueue's Deployment to the input."
        )
    changes_defaulting = any(each.name == "default_priority_class" for each in changed_behaviours(cluster, to.release))
    if changes_defaulting and any(each.key == "default" for each in cluster.all(WorkloadPriorityClass)):
        found.append(
            "Only one of these releases gives the WorkloadPriorityClass named default to a new job that has no "
            "priority class (#10798). In both replays, each workload keeps the priority that it has today."
        )
    return found


class _Observer:
    """Reads, from a replay between the two releases, the things in which those two differ."""

    def __init__(self, old: Replayed, comparison: Comparison, findings: list[Finding], progress: Progress) -> None:
        self._old, self._comparison, self._findings, self._progress = old, comparison, findings, progress
        self._cost = self._replays = 0

    def replay(self, behaviours: dict[str, bool]) -> dict[Difference, Hashable]:
        cluster = self._old.cluster
        self._progress(f"Switching behaviours, after {counted(self._replays, 'replay')}")
        self._replays += 1
        self._cost += len(cluster.objects) + len(cluster.scenario.events)
        switched = with_scenario(cluster, behaviours=cluster.scenario.behaviours | behaviours)
        return self.values(simulate(switched, self._count))

    def _count(self, frame: Frame) -> None:
        self._cost += max(1, len(frame.cycle.entries)) if frame.cycle else 0
        if self._cost > BUDGET:
            raise TooCostly

    def values(self, replayed: Replayed) -> dict[Difference, Hashable]:
        values: dict[Difference, Hashable] = {("finding", each.id): _has(replayed, each) for each in self._findings}
        if first := self._comparison.divergence:
            found = first_divergence(self._old.frames, replayed.frames, str)
            is_as_early = found is not None and found.cycle <= first.cycle
            values["decision", ""] = (found.cycle, *found.decisions) if found and is_as_early else None
        lives = Tally(replayed.cluster, replayed.frames, self._comparison.seconds).lifecycles
        is_settled = replayed.ending is not None and replayed.ending.reason == "settled"
        looping = set() if is_settled else loop_victims(replayed.findings)
        for each in self._comparison.workloads:
            life = lives.get(each.workload)
            phase = "absent" if life is None else "looping" if each.workload in looping else life.phase
            fate = Fate(phase, round(life.waited, 3), life.evictions) if life else Fate(phase, 0, 0)
            values["workload", each.workload] = getattr(fate, what_differs(each))
        return values


def what_differs(changed: Changed) -> Literal["phase", "evictions", "waited"]:
    """The weightiest of a workload's differences."""
    if changed.a.phase != changed.b.phase:
        return "phase"
    return "evictions" if changed.a.evictions != changed.b.evictions else "waited"
