"""What stands between a workload and its ClusterQueue."""

from typing import Final

from scheduler_core.causes import Cause, Deactivated, DeactivatedFor, Gated, InactiveQueue, MissingQueue, NotRequeued
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.workloads import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE_STOPPED,
    DEACTIVATED,
    LOCAL_QUEUE_STOPPED,
    NEVER,
    NODE_FAILURES,
    PODS_READY_TIMEOUT,
    WorkloadState,
)
from scheduler_core.objects.workloads import Workload

GATED_BY: Final = "kueue.x-k8s.io/admission-gated-by"


def gate(model: Model, source: Workload) -> Cause | None:
    """Follows `HasAdmissionGate`."""
    annotations: dict[str, str] = source.metadata.annotations
    by = annotations.get(GATED_BY, "") if model.settings.admission_gates else ""
    return Gated(by) if by else None


def obstacle(model: Model, workload: WorkloadState) -> Cause | None:
    """What keeps it from ever being a head. Follows `syncQuotaReservedFalseCondition`."""
    if not workload.active:
        return DeactivatedFor(workload.deactivated_for) if workload.deactivated_for else Deactivated()
    if workload.gate is not None or workload.refusal is not None:
        return workload.gate or workload.refusal
    queue = model.routes.get(workload.local_queue)
    if workload.not_requeued and _is_stranded(workload, queue):
        return NotRequeued(workload.not_requeued)
    if queue is not None:
        return InactiveQueue("ClusterQueue", queue.name) if queue.inactive else None
    local, name = model.local_queues.get(workload.local_queue), workload.source.spec.queue_name
    if local is None:
        return MissingQueue("LocalQueue", name)
    if local.spec.stop_policy != "None":
        return InactiveQueue("LocalQueue", name)
    return MissingQueue("ClusterQueue", local.spec.cluster_queue)


def _is_stranded(workload: WorkloadState, queue: Queue | None) -> bool:
    """Whether Kueue will never make its `Requeued` condition true, and keeps it parked for that."""
    if workload.uses_dra:
        return queue is not None and queue.pending.is_backing_off(workload) and workload.backoff_until == NEVER
    return workload.not_requeued.startswith(DEACTIVATED) or workload.not_requeued == NODE_FAILURES


def queue_name(model: Model, workload: WorkloadState) -> str:
    if workload.grants is not None:
        return workload.cluster_queue
    if workload.waits_in:
        return workload.waits_in
    local = model.local_queues.get(workload.local_queue)
    return "" if local is None else local.spec.cluster_queue


def may_requeue(model: Model, workload: WorkloadState) -> bool:
    """Follows `WorkloadReconciler.Reconcile`."""
    reason = workload.not_requeued
    if reason in (LOCAL_QUEUE_STOPPED, CLUSTER_QUEUE_STOPPED):
        return stop_policies(model, workload)[0 if reason == LOCAL_QUEUE_STOPPED else 1] == "None"
    if workload.uses_dra:  # The DRA step hides the condition, so only a write for another cause drops it.
        return reason == PODS_READY_TIMEOUT
    # Not so `DeactivatedDueTo...`: a workload that Kueue itself deactivated stays inadmissible when made active.
    return workload.active and reason in (PODS_READY_TIMEOUT, ADMISSION_CHECK, DEACTIVATED)


def stop_policies(model: Model, workload: WorkloadState) -> tuple[str, str]:
    """Of its LocalQueue and its ClusterQueue. Kueue sees the second only through a LocalQueue that is open.

    Follows `ClusterQueueForWorkload`.
    """
    local, queue = model.local_queues.get(workload.local_queue), model.routes.get(workload.local_queue)
    return (
        "Missing" if local is None else local.spec.stop_policy,
        "Missing" if queue is None else queue.spec.stop_policy,
    )
