"""Noticing what a dump lacks. A replay of part of a cluster looks as sure as a replay of all of it."""

from collections import Counter

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.intake.commands import GET_CONFIGURATION, GET_DUMP, GET_WORKLOADS
from scheduler_core.intake.problems import PARTIAL, Remarks
from scheduler_core.objects.configuration import Configuration, FairSharingConfig
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import ClusterQueue, Cohort, FairSharing, LocalQueue
from scheduler_core.objects.workloads import Workload

_ACTIVE = ("Workload", "Pod", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate")


def notice_gaps(cluster: Cluster, remarks: Remarks) -> None:
    queues, workloads = cluster.all(ClusterQueue), cluster.all(Workload)
    applies_queue = not queues and any(isinstance(event.apply, ClusterQueue) for event in cluster.scenario.events)
    if workloads and not queues and not applies_queue:
        sentence = (
            f"The input has workloads but no ClusterQueue, so nothing can be admitted. Get it all with: {GET_DUMP}"
        )
        remarks.notice("misconfiguration", "no-queues", sentence, title=PARTIAL)
    elif not queues and not cluster.scenario.events and not any(item.kind in _ACTIVE for item in cluster.objects):
        remarks.notice(
            "misconfiguration",
            "nothing-to-replay",
            f"The input has no queue, workload or pod. Get them with: {GET_DUMP}",
        )
    feeds = {queue.key: queue.spec.cluster_queue for queue in cluster.all(LocalQueue)}
    present: Counter[str] = Counter()
    for workload in workloads:
        admission = workload.status.admission
        local_queue = f"{workload.metadata.namespace}/{workload.spec.queue_name}"
        # A finished one is counted too, as the queue's status may be a moment behind.
        present[admission.cluster_queue if admission else feeds.get(local_queue, "")] += 1
    short = False
    for queue in queues:
        counted = queue.status.pending_workloads + max(
            queue.status.reserving_workloads, queue.status.admitted_workloads
        )
        if counted > present[queue.key]:
            short = True
            sentence = (
                "The dump is partial: by their status, these ClusterQueues have more workloads than it holds: {}. "
                f"Decisions made without them may not be the cluster's. Get the rest with: {GET_WORKLOADS}"
            )
            remarks.notice(
                "misconfiguration",
                "missing-workloads",
                sentence,
                f"{queue.key} ({present[queue.key]:,} of {counted:,} given)",
                title=PARTIAL,
            )
    if queues and not workloads and not short and not cluster.scenario.events:
        remarks.assume(
            "no-workloads",
            f"The input has no workload, so nothing is scheduled. Add jobs, or the output of: {GET_WORKLOADS}",
        )


def assumed_configuration(cluster: Cluster, remarks: Remarks) -> Configuration | None:
    """For an input that has none. None stands for Kueue's defaults."""
    sharers: list[ClusterQueue | Cohort] = [*cluster.all(ClusterQueue), *cluster.all(Cohort)]
    if not sharers:
        return None
    reasons = {each.reason for workload in cluster.all(Workload) for each in workload.status.conditions}
    evidence = ""
    if any(each.status.fair_sharing for each in sharers):
        evidence = "the queues' status has fairSharing"
    elif "InCohortFairSharing" in reasons:
        evidence = "a workload was preempted by fair sharing"
    opening = "The input has no Kueue Configuration, so the defaults were assumed"
    closing = f"Add the real one with: {GET_CONFIGURATION}"
    if evidence:
        remarks.assume(
            "no-configuration",
            f"{opening}, except that fair sharing is on, with both strategies, because {evidence}. {closing}",
        )
        return replace(cluster.configuration, fair_sharing=FairSharingConfig())
    weighted = any(parse_quantity(each.spec.fair_sharing.weight) != FairSharing().weight for each in sharers)
    weights = ", and the weights that queues have do nothing" if weighted else ""
    remarks.assume("no-configuration", f"{opening}: fair sharing is off{weights}. {closing}")
    return None
