"""What a fix has to achieve: a finding is gone, or a pending workload runs."""

from dataclasses import dataclass

from scheduler_core.analysis.experiments.trials import LOOP, Outcome
from scheduler_core.analysis.facts import InvalidObjectFacts
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.report import Finding, loop_victims

_ABOUT_PREEMPTION = (LOOP, "illegal-preemption")
_ABOUT_WAITING = ("head-of-line-blocking", "starvation")
_NEVER_ABOUT_PODS = ("misconfiguration", "not-modelled", "tie", "timing-dependent")
_CURABLE_FAULTS = ("stopped-queue", "never-fits")


def is_kueue_fixable(finding: Finding) -> bool:
    """Whether it is worth a search among Kueue's objects. The rest are not cured by turning a knob."""
    if finding.kind == "misconfiguration":
        return finding.facts.cause in _CURABLE_FAULTS
    return finding.kind in (*_ABOUT_PREEMPTION, *_ABOUT_WAITING, "stale-requests")


def is_fixable(finding: Finding) -> bool:
    if is_kueue_fixable(finding) or finding.facts.cause == "label-value":
        return True
    if finding.kind in _NEVER_ABOUT_PODS:
        return False
    from scheduler_core.analysis.placement.fixes import KINDS  # Slow to import, and most replays do without.

    return finding.kind in KINDS


@dataclass(frozen=True)
class Goal:
    finding: Finding | None = None
    workload: str = ""  # The one to admit, if there is no finding.

    @property
    def workloads(self) -> list[str]:
        return self.finding.workloads if self.finding else [self.workload]

    @property
    def is_about_preemption(self) -> bool:
        return self.finding is not None and self.finding.kind in _ABOUT_PREEMPTION

    @property
    def is_about_pods(self) -> bool:
        return self.finding is not None and not is_kueue_fixable(self.finding)

    def is_open(self, outcome: Outcome) -> bool:
        """Whether the replay has the problem."""
        if self.finding is None:
            return self.workload in outcome.waiting
        return any(same_problem(self.finding, found) for found in outcome.report.findings)

    def is_met(self, before: Outcome, after: Outcome) -> bool:
        """It is no cure if it starts another loop, or if Kueue would reject the change."""
        for found in after.report.findings:
            is_disqualifying = found.kind == LOOP or found.facts.cause == "invalid"
            if is_disqualifying and not any(_was_there(found, old) for old in before.report.findings):
                return False
        if self.finding is None:
            return _gets_to_run(self.workload, after)
        if self.is_about_pods:
            from scheduler_core.analysis.placement.fixes import cured

            return cured(self.finding, after.report)
        if self.is_open(after):
            return False
        if self.is_about_preemption:
            # An unfair eviction is not cured by a loop that merely evicts by the rules.
            return not any(set(loop.workloads) & set(self.workloads) for loop in after.loops)
        if self.finding.kind == "misconfiguration":
            # Its workloads may still have to wait their turn, but not for another fault.
            faults = [found for found in after.report.findings if found.kind == "misconfiguration"]
            return not any(set(self.workloads) <= set(found.workloads) for found in faults)
        # A block can also vanish because nothing fits any more, so somebody must get to run.
        stuck = before.waiting.intersection(self.workloads) if self.finding.kind != "stale-requests" else set()
        return not stuck or any(_gets_to_run(key, after) for key in stuck)


def _was_there(found: Finding, old: Finding) -> bool:
    if not same_problem(found, old):
        return False
    if found.kind == LOOP:
        return loop_victims([found]) <= loop_victims([old])
    now, before = (
        set(each.problems if isinstance(each, InvalidObjectFacts) else ()) for each in (found.facts, old.facts)
    )
    return now <= before


def _gets_to_run(key: str, outcome: Outcome) -> bool:
    final = outcome.report.final
    is_looping = key in loop_victims(outcome.loops)
    return (key in final.running or (key in final.finished and key in outcome.admitted)) and not is_looping
