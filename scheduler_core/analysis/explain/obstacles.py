"""Why a workload is in no queue, or in one that takes no heads."""

from dataclasses import dataclass

from scheduler_core.analysis.explain.case import Scene
from scheduler_core.causes import Deactivated, DeactivatedFor
from scheduler_core.intake.logs.statuses import cause_of, resolved
from scheduler_core.intake.schema.spelling import did_you_mean, near
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.objects.queues import ClusterQueue, LocalQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text import causes
from scheduler_core.text.links import queue_link
from scheduler_core.text.wording import listed


@dataclass
class Obstacle:
    state: str
    clause: str  # Follows the workload's name.


def is_queued(scene: Scene, key: str) -> bool:
    """Whether a workload has a place in line. Kueue sets one from a barred namespace aside, even under StrictFIFO."""
    if scene.playhead.workloads[key].phase != "waiting" or obstacle(scene, key) is not None:
        return False
    workload = scene.workload(key)
    return workload.namespace not in scene.situation.kueue.model.routes[workload.local_queue].barred_namespaces


def obstacle(scene: Scene, key: str) -> Obstacle | None:
    """Read from the objects where they tell, since a recording may have no message."""
    standing, workload = scene.playhead.workloads[key], scene.workload(key)
    cause = cause_of(standing)
    if not workload.active or standing.reason == "Deactivated" or isinstance(cause, Deactivated | DeactivatedFor):
        clause = causes.deactivation(cause.reason if isinstance(cause, DeactivatedFor) else "")
        return Obstacle("Deactivated", f"{clause}, so Kueue does not queue it")
    if workload.gate:
        return Obstacle("Gated", f"is held back from its queue: {workload.gate.message()}")
    refused = resolved(workload.demand.charge.refusal)
    broken = None if refused else _broken_route(scene, workload)
    if broken is not None:
        return broken
    if refused or (standing.reason == "Inadmissible" and cause):
        return Obstacle("Inadmissible", f"is never queued: it {causes.clause(refused or cause, lasting=True)}")
    if standing.reason == "Backoff":
        return Obstacle("Backing off", "waits out a backoff after an eviction")
    return None


def _broken_route(scene: Scene, workload: WorkloadState) -> Obstacle | None:
    routed = scene.situation.kueue.model.routes.get(workload.local_queue)
    if routed is not None and not routed.inactive:
        return None
    local = scene.find(LocalQueue, workload.local_queue)
    if local is None:
        return _no_local_queue(scene, workload.source)
    name = local.spec.cluster_queue
    if local.spec.stop_policy != "None":
        clause = f"waits in LocalQueue {local.key}, which is stopped (stopPolicy: {local.spec.stop_policy})"
        return Obstacle("Queue stopped", clause)
    queue = scene.find(ClusterQueue, name)
    if queue is None:
        hint = did_you_mean(name, [each.key for each in scene.all(ClusterQueue)])
        return Obstacle(
            "No queue",
            f"waits in LocalQueue {local.key}, which points to ClusterQueue {name}, and that does not exist.{hint}",
        )
    return _inactive(scene, queue)


def _no_local_queue(scene: Scene, source: Workload) -> Obstacle:
    namespace, name = source.metadata.namespace, source.spec.queue_name
    neighbours = {each.metadata.name: each for each in scene.all(LocalQueue) if each.metadata.namespace == namespace}
    meant = near(name, neighbours) or (next(iter(neighbours)) if len(neighbours) == 1 else None)
    clause = (
        f"names LocalQueue {name}, which does not exist in namespace {namespace}" if name else "names no LocalQueue"
    )
    if meant is None:
        return Obstacle("No queue", clause + (f" (it has {listed(sorted(neighbours))})" if neighbours else ""))
    return Obstacle("No queue", f"{clause}. Did you mean {meant}?")


def _inactive(scene: Scene, queue: ClusterQueue) -> Obstacle:
    state = scene.situation.kueue.model.queues[queue.key]
    title = f"ClusterQueue {queue_link(queue.key)}"
    clause = f"waits in {title}, which admits nothing because it {causes.inactivity(state.faults)}"
    return Obstacle("Queue inactive", clause)
