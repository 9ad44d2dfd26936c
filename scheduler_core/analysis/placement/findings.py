"""All the findings of the node layer."""

from msgspec.structs import replace

from scheduler_core.analysis.findings.ranking import ranked, shortened
from scheduler_core.analysis.placement import binds, pending
from scheduler_core.analysis.placement.gaps import gaps
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.analysis.placement.preferences import ignored_preferences
from scheduler_core.analysis.report import Finding

_DETECTORS = (
    ignored_preferences,
    binds.serialized_binds,
    binds.stuck_binds,
    binds.missed_deadline,
    pending.pods_without_nodes,
    pending.invalid_labels,
    gaps,
)


class PodFindings(PodHistory):
    def findings(self) -> list[Finding]:
        found = shortened(ranked(finding for detect in _DETECTORS for finding in detect(self)))
        return [_marked(finding) for finding in found]


def _marked(finding: Finding) -> Finding:
    """Says so if its `workloads` are pods."""
    of_pods = finding.workloads and finding.kind != "unplaceable-gang"
    return replace(finding, facts=replace(finding.facts, subject="pod")) if of_pods else finding
