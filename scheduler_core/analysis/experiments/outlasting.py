"""Whether a finding of one replay outlasts a change, which another replay has."""

from msgspec.structs import replace

from scheduler_core.analysis.facts import IllegalPreemptionFacts, LoopFacts, PreferenceFacts
from scheduler_core.analysis.findings.loops import goes_on_from
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import listed


def remnant(old: Finding, after: Replayed, since: int = 0) -> Finding | None:
    """What is left of it from the cycle `since` on. `after` has its findings."""
    alike = (each for each in after.findings if same_problem(old, each) and _recurs(each, after, since))
    return next(alike, None) or _still_passed_over(old, after)


def _recurs(finding: Finding, replayed: Replayed, since: int) -> bool:
    """A fork shares its first cycles with its parent, and what happened only there is over."""
    facts = finding.facts
    if since and isinstance(facts, LoopFacts):
        return goes_on_from(replayed, facts, since)
    if since and isinstance(facts, IllegalPreemptionFacts):
        later = (case for each in replayed.unusual if each.cycle >= since for case in each.entry.unjustified or ())
        return any(case.victim == facts.victim for case in later)
    return True


def _still_passed_over(old: Finding, after: Replayed) -> Finding | None:
    """Taking a preference out of the spec ends the finding, and still does not get the pods what they preferred."""
    if not isinstance(facts := old.facts, PreferenceFacts):
        return None
    from scheduler_core.analysis.placement.history import history_of  # Slow to import.

    scans = (scan for _, scan in history_of(after).scans if scan.chosen and set(scan.pods) & set(old.workloads))
    if (scan := next(scans, None)) is None:
        return None
    best, groups = facts.weights[facts.preferred], scan.drawn_from or [scan.chosen or ""]
    if not (worse := [each for each in groups if facts.weights.get(each, best) < best]):
        return None
    verb = "may still draw" if scan.drawn_from else "still grows"
    return replace(
        old, summary=f"The autoscaler {verb} {listed(worse)}, although the pods preferred {facts.preferred}."
    )
