"""Edits of a Workload: those that Kueue refuses, and what its controller does about the rest."""

from msgspec.structs import replace

from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.queueing import obstacles
from scheduler_core.kueue.settings import Settings
from scheduler_core.kueue.workloads import WorkloadState, priority_of
from scheduler_core.objects.queues import WorkloadPriorityClass
from scheduler_core.objects.workloads import PodSet, PriorityClassRef, Workload, class_of, with_priority
from scheduler_core.trace.frames import Refusal


def refusal(workload: WorkloadState, source: Workload, settings: Settings) -> Refusal | None:
    """Follows `ValidateWorkloadUpdate`, and the rules in the Workload's CRD."""
    if workload.grants is None:
        return None
    old, new = workload.source.spec, source.spec
    if len(old.pod_sets) != len(new.pod_sets) or not all(
        [_may_become(before, new.pod_sets[index], settings) for index, before in enumerate(old.pod_sets)]
    ):
        return "pod-sets"
    if old.queue_name != new.queue_name:
        return "queue"
    if _fixed_part(old.priority_class_ref) != _fixed_part(new.priority_class_ref):
        return "priority-class"
    if workload.admitted and (old.maximum_execution_time_seconds or 0) != (new.maximum_execution_time_seconds or 0):
        return "execution-time"
    return None


def _may_become(old: PodSet, new: PodSet, settings: Settings) -> bool:
    """Follows `validateImmutablePodSet`."""
    return old == (replace(new, count=old.count) if settings.elastic_jobs and new.count < old.count else new)


def _fixed_part(ref: PriorityClassRef | None) -> str | None:
    """One WorkloadPriorityClass may take the place of another. Nothing else about the class may change."""
    if ref is None:
        return None
    return "" if ref.kind == "WorkloadPriorityClass" else f"{ref.kind} {ref.name}"


def edit(controller: Controller, workload: WorkloadState, source: Workload) -> None:
    """Follows `WorkloadReconciler.Update`."""
    old = workload.source
    if source.spec != replace(old.spec, active=workload.active):
        workload.generation += 1
    elif source.metadata.annotations == old.metadata.annotations:
        return
    workload.source = replace(source, status=old.status)
    workload.is_annotated = len(source.metadata.annotations) > 0
    workload.gate = obstacles.gate(controller.model, source)
    if source.spec.active and not workload.condemned_for:
        workload.deactivated_for = ""
    if workload.grants is None:
        _edit_waiting(controller, workload, source.spec.queue_name != old.spec.queue_name)
    else:
        _edit_holder(controller, workload, class_of(old))


def _edit_waiting(controller: Controller, workload: WorkloadState, has_moved: bool) -> None:
    source = workload.source
    workload.local_queue = f"{workload.namespace}/{source.spec.queue_name}"
    workload.active = source.spec.active
    workload.uses_dra = controller.waiting.charger.needs_dra(source)
    if not workload.can_queue() or (has_moved and not workload.in_flight):
        controller.waiting.drop(workload)
    controller.note_write(workload)
    controller.wake(workload)
    controller.show_waiting(workload, "Edited")


def _edit_holder(controller: Controller, workload: WorkloadState, old_class: str) -> None:
    """A new priority makes Kueue try the inadmissible workloads again only if it comes from a WorkloadPriorityClass.

    Follows `PriorityChanged`.
    """
    source, settings = workload.source, controller.model.settings
    if workload.active and not source.spec.active:
        controller.deactivate(workload)
        return
    workload.active = source.spec.active
    priority, grants = priority_of(source, settings.priority_boost), workload.grants or ()
    fewer = controller.waiting.charger.within_counts(source, grants)
    is_ranked_anew = priority != workload.priority or class_of(source) != old_class
    workload.priority, workload.adjusted = priority, controller.waiting.charger.adjust(source)
    controller.regrant(workload, fewer, "Edited" if fewer == grants else "Resized")
    if fewer != grants or (is_ranked_anew and settings.priority_follows_class and class_of(source)):
        controller.want_retry(workload)


def follow_class(controller: Controller, item: WorkloadPriorityClass) -> None:
    """The class has a new value. Follows `WorkloadPriorityClassReconciler.Reconcile`."""
    for key in sorted(controller.workloads):
        workload = controller.workloads[key]
        if class_of(workload.source) == item.key and workload.source.spec.priority != item.value:
            source = with_priority(workload.source, item.value)
            edit(controller, workload, replace(source, spec=replace(source.spec, active=workload.active)))
