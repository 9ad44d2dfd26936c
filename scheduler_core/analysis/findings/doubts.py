"""When the lack of a finding proves nothing. A check that finds nothing passes only if there is no such doubt."""

from collections.abc import Collection

from scheduler_core.analysis.findings.absences import LEFT_OUT
from scheduler_core.analysis.findings.ranking import KINDS
from scheduler_core.analysis.report import Finding, Report

PROBED = ("tie", "timing-dependent", "release-dependent")
_OF_PODS = (
    "unplaceable-gang",
    "stuck-bind",
    "missed-deadline",
    "preference-ignored",
    "unschedulable-pods",
    "pod-preemption",
    "serialized-binds",
)
# What one replay of Kueue shows.
OF_KUEUE = tuple(kind for kind in KINDS if kind not in (*PROBED, *_OF_PODS, "not-reproduced"))
_OF_A_LOG_ALONE = ("preemption-loop", "not-modelled")  # The others need objects.

# By an assumption's kind: the kinds of finding that it leaves open.
_LEAVES_OPEN: dict[str, Collection[str]] = {
    "cap": KINDS,
    "stand-ins": KINDS,
    "not-probed": PROBED,
    "releases-not-probed": ("release-dependent",),
    "ties-not-probed": ("tie",),
    "delays-not-probed": ("timing-dependent",),
    "blocks-not-checked": ("head-of-line-blocking",),
    "pods-not-placed": _OF_PODS,
    "not-compared": ("not-reproduced", "illegal-preemption"),
}
_PARTIAL_INPUT = ("no-queues", "nothing-to-replay", "partial-list", "partial-object", "missing-workloads")


def doubts(report: Report, kinds: Collection[str]) -> list[str]:
    """Why findings of these kinds could be missing from a report, in sentences. Empty if their absence is shown."""
    asked = set(kinds)
    found = [each.text for each in report.assumed if not asked.isdisjoint(_LEAVES_OPEN.get(each.kind, ()))]
    found += [each.summary for each in report.findings if any(_bears_on(each, kind) for kind in asked)]
    if report.ending == "recorded" and (unseen := sorted(asked.difference(_OF_A_LOG_ALONE))):
        found.append(f"A record alone cannot show {', '.join(unseen)}. Add a dump of the cluster.")
    return found


def _bears_on(finding: Finding, kind: str) -> bool:
    if finding.topic in _PARTIAL_INPUT or finding.facts.cause == LEFT_OUT:
        return True
    if finding.kind != "not-modelled":
        return False
    if kind in _OF_PODS or finding.workloads:
        return True
    # A note that names nobody affects nobody, and Kueue decides nothing about Argo's steps or Volcano's jobs.
    return finding.severity != "note" and finding.facts.cause != "workflow" and finding.topic != "volcano-batch"
