"""Elastic jobs: each time that one grows, its controller makes a new Workload, a slice, to replace the one before."""

from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.objects.workloads import REPLACEMENT_FOR


def take(controller: Controller, key: str) -> None:
    """A workload has arrived. If it is a slice, the one before stays only while its quota is still needed.

    Follows `normalizeActiveSlices`.
    """
    new = controller.workloads.get(key)
    if new is None or not new.is_annotated or not controller.model.settings.elastic_jobs:
        return
    annotations: dict[str, str] = new.source.metadata.annotations
    old = controller.workloads.get(annotations.get(REPLACEMENT_FOR, ""))
    if old is None or old is new or old.namespace != new.namespace:
        return
    waiting = controller.workloads.get(controller.next_slices.get(old.key, ""))
    if waiting is not None and waiting.grants is None:
        controller.end(waiting, "finished", "SliceReplaced")
    controller.next_slices[old.key] = key
    if old.grants is None or old.eviction or new.grants is not None:
        hand_over(controller, old, new)


def hand_over(controller: Controller, old: WorkloadState, new: WorkloadState) -> None:
    """The job runs on in its new slice, and ends when it would have. Follows `replaceWorkloadSlice`."""
    if old.done:
        return
    if new.grants is not None:
        controller.finish_by(new, old.finish_at, old.ends_at_deadline)
    controller.end(old, "finished", "SliceReplaced")


def current(controller: Controller, key: str) -> str:
    """The slice that has taken over from this one, or else the key itself."""
    for _ in range(len(controller.next_slices)):
        if key in controller.workloads or key not in controller.next_slices:
            break
        key = controller.next_slices[key]
    return key
