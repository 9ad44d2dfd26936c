"""What a fix has to achieve: a finding is gone, or a pending workload runs."""

from dataclasses import dataclass

from scheduler_core.analysis.experiments.outlasting import remnant
from scheduler_core.analysis.experiments.trials import LOOP, Trial
from scheduler_core.analysis.facts import InvalidObjectFacts, MistakeFacts
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.report import Finding, loop_victims

OF_BINDS = ("serialized-binds", "stuck-bind", "missed-deadline")
_OF_ROOM = ("unschedulable-pods", "unplaceable-gang")
_OF_PREEMPTION = (LOOP, "illegal-preemption")
_OF_QUEUES = (*_OF_PREEMPTION, "head-of-line-blocking", "starvation", "stale-requests")
_CURABLE_FAULTS = ("stopped-queue", "never-fits")


def is_about_pods(finding: Finding) -> bool:
    return finding.kind in ("preference-ignored", *OF_BINDS, *_OF_ROOM) or finding.facts.cause == "label-value"


def is_fixable(finding: Finding) -> bool:
    """Whether it is worth a search. The rest are not cured by any change that we could propose."""
    if isinstance(finding.facts, MistakeFacts):
        return True
    is_stuck = finding.facts.cause in _CURABLE_FAULTS or (
        finding.facts.cause == "missing-reference" and bool(finding.workloads)
    )
    return finding.kind in _OF_QUEUES or is_about_pods(finding) or (finding.kind == "misconfiguration" and is_stuck)


def gets_to_run(key: str, trial: Trial) -> bool:
    return trial.has_run(key) and (trial.ending.reason == "settled" or key not in loop_victims(trial.loops))


@dataclass(frozen=True)
class Goal:
    finding: Finding | None = None
    workload: str = ""  # The one to admit, if there is no finding.

    @property
    def workloads(self) -> list[str]:
        return self.finding.workloads if self.finding else [self.workload]

    @property
    def is_about_preemption(self) -> bool:
        return self.finding is not None and self.finding.kind in _OF_PREEMPTION

    @property
    def is_about_pods(self) -> bool:
        return self.finding is not None and is_about_pods(self.finding)

    def is_open(self, trial: Trial) -> bool:
        """Whether the replay has the problem."""
        if self.finding is None:
            return self.workload in trial.end.workloads and not gets_to_run(self.workload, trial)
        return remnant(self.finding, trial.with_findings) is not None

    def is_met(self, before: Trial, after: Trial) -> bool:
        """It is no cure if it starts another loop, or if Kueue would reject the change."""
        if self.finding is None and not gets_to_run(self.workload, after):
            return False
        for found in after.report.findings:
            is_disqualifying = found.kind == LOOP or found.facts.cause == "invalid"
            if is_disqualifying and not any(_was_there(found, old) for old in before.report.findings):
                return False
        if self.finding is None:
            return True
        if self.is_open(after):
            return False
        if self.is_about_pods:
            # Its pods must not now fail in another way.
            placed = {placement.pod for placement in after.report.placements if placement.node}
            return self.finding.kind == "unplaceable-gang" or placed.issuperset(self.workloads)
        if self.is_about_preemption:
            # An unfair eviction is not cured by a loop that merely evicts by the rules.
            return not any(set(loop.workloads) & set(self.workloads) for loop in after.loops)
        if self.finding.kind == "misconfiguration":
            # Its workloads may still have to wait their turn, but not for another fault.
            faults = [found for found in after.report.findings if found.kind == "misconfiguration"]
            return not self.workloads or not any(set(self.workloads) <= set(each.workloads) for each in faults)
        # A block can also vanish because nothing fits any more, so somebody must get to run.
        stuck = before.waiting.intersection(self.workloads) if self.finding.kind != "stale-requests" else set()
        return not stuck or any(gets_to_run(key, after) for key in stuck)


def _was_there(found: Finding, old: Finding) -> bool:
    if not same_problem(found, old):
        return False
    if isinstance(found.facts, InvalidObjectFacts) and isinstance(old.facts, InvalidObjectFacts):
        return set(found.facts.problems) <= set(old.facts.problems)
    return loop_victims([found]) <= loop_victims([old])
