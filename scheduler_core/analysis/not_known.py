"""The one rule for what is not modelled: no verdict on a workload that such a feature can bear on.

A `not-modelled` finding names the workloads or pods that use the feature, or the LocalQueue of a job that
the replay leaves out. The feature also reaches whatever competes with those: the rest of their cohort
tree, the trees that share their nodes through topology, and with `blockAdmission` the whole cluster.
Headlines, findings and fixes all ask `not_known`, and say so in the same words.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.dumped import stated
from scheduler_core.analysis.inventory import Inventory, job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.queues import ClusterQueue, LocalQueue, ResourceFlavor
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, first_few, listed

NOT_KNOWN = "Not known"
_MOST_STATUSES = 3
# These say what the input holds, whatever the scheduler makes of it.
_OF_THE_INPUT = ("not-modelled", "held", "misconfiguration", "idle-nodes", "undercharged", "refused-edit")
_JUDGED_FAULTS = ("never-fits", "refused-claim")


class Doubt(NamedTuple):
    """Why a workload's outcome is not known."""

    gap: Finding
    shared: str = ""  # What it has in common with those that use the feature. Empty if it is one of them.

    @property
    def reason(self) -> str:
        """One sentence."""
        return f"{self.gap.title}{self.shared and f', and that bears on {self.shared}'}."


def not_known(objects: Inventory, findings: Iterable[Finding]) -> dict[str, Doubt]:
    """By the key of each workload or pod. `findings` are those of the replay."""
    findings = list(findings)
    gaps = [
        each
        for each in findings
        # Where the input has only statuses, the answers are made of those already.
        if each.kind == "not-modelled" and (each.workloads or each.facts.objects) and each.facts.cause != "left-out"
    ]
    doubts = {key: Doubt(gap) for gap in reversed(gaps) for key in gap.workloads}
    reach: dict[str, Doubt] = {}
    for gap in reversed(gaps):
        reach |= {tree: Doubt(gap, shared) for tree, shared in _trees_reached(objects, gap).items()}
    if not reach:
        return doubts
    stuck = {key for each in findings if each.kind == "misconfiguration" for key in each.workloads}
    preempting = {objects.tree_of(key) for key, each in objects.of(ClusterQueue).items() if _preempts(each)}
    for key, workload in objects.of(Workload).items():
        tree = objects.tree_of(objects.queue_of(workload))
        if tree in reach and key not in doubts and key not in stuck and workload.spec.active:
            is_safe = workload.status.admission is not None and tree not in preempting
            if not is_safe and not is_finished(workload):
                doubts[key] = reach[tree]
    return doubts


def _trees_reached(objects: Inventory, gap: Finding) -> dict[str, str]:
    """Each with what it shares."""
    workloads, local_queues = objects.of(Workload), objects.of(LocalQueue)
    names = {objects.queue_of(workloads[key]) for key in gap.workloads if key in workloads}
    named = (name.removeprefix("LocalQueue/") for name in gap.facts.objects)
    names |= {local_queues[key].spec.cluster_queue for key in named if key in local_queues}
    queues = objects.of(ClusterQueue)
    trees = {objects.tree_of(name) for name in names if name in queues}
    reached = {tree: f"the quota of {tree}" for tree in trees}
    if trees and objects.settings.block_admission:
        return {objects.tree_of(name): "every admission, through blockAdmission" for name in queues} | reached
    placed = {key for key, each in objects.of(ResourceFlavor).items() if each.spec.topology_name}
    flavors = {name: placed.intersection(queue.spec.flavor_names) for name, queue in queues.items()} if placed else {}
    used = {flavor for name, own in flavors.items() if objects.tree_of(name) in trees for flavor in own}
    beside = {objects.tree_of(name): min(own & used) for name, own in flavors.items() if own & used}
    return {tree: f"the nodes of flavor {flavor}" for tree, flavor in beside.items()} | reached


def _preempts(queue: ClusterQueue) -> bool:
    policies = queue.spec.preemption
    return (policies.within_cluster_queue, policies.reclaim_within_cohort) != ("Never", "Never")


def with_doubts(objects: Inventory, findings: list[Finding]) -> list[Finding]:
    """Those that rest on an outcome that is not known say so first. It changes no finding twice."""
    doubts = not_known(objects, findings)
    return [_doubted(objects, each, doubts) for each in findings] if doubts else findings


def _doubted(objects: Inventory, finding: Finding, doubts: dict[str, Doubt]) -> Finding:
    if finding.not_known or finding.source == "recorded" or finding.facts.cause == "left-out":
        return finding
    if finding.kind == "not-modelled":
        return _with_reach(objects, finding, doubts)
    keys = [key for key in finding.workloads if key in doubts]
    if finding.kind in _OF_THE_INPUT:
        keys = [key for key in keys if finding.facts.cause in _JUDGED_FAULTS and not doubts[key].shared]
    if not keys:
        return finding
    reason = min((doubts[key] for key in keys), key=lambda each: bool(each.shared)).reason
    return replace(
        finding,
        title=f"{NOT_KNOWN}: {finding.title}",
        summary=f"Whether this happens in the cluster is not known. {reason} In the replay: {finding.summary}",
        severity="warning" if finding.severity == "critical" else finding.severity,
        evidence=[*_statuses(objects, keys), *finding.evidence],
        not_known=reason,
    )


def _with_reach(objects: Inventory, gap: Finding, doubts: dict[str, Doubt]) -> Finding:
    workloads = objects.of(Workload)
    own = [job_name(workloads[key]) if key in workloads else key for key in gap.workloads]
    others = [doubt.shared for doubt in doubts.values() if doubt.gap is gap and doubt.shared]
    if not own and not others:
        return gap
    whose = [listed(dict.fromkeys(own))] if own else []
    if others:
        whose.append(
            f"{counted(len(others), 'other workload')} that can be reached through {listed(sorted(set(others)))}"
        )
    return replace(
        gap,
        summary=f"{gap.summary} So the outcome is not known for {', and for '.join(whose)}.",
        evidence=[*gap.evidence, *_statuses(objects, gap.workloads)],
        not_known=Doubt(gap).reason,
    )


def _statuses(objects: Inventory, keys: list[str]) -> list[str]:
    workloads = [workload for key in keys if (workload := objects.of(Workload).get(key))]
    lines = [f"In the dump, {job_name(each)} {said}." for each in workloads if (said := stated(each))]
    return first_few(lines, _MOST_STATUSES)
