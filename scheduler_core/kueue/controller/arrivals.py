"""Takes in a Workload with whatever status it has, and lets the controllers settle on it."""

import math

from scheduler_core.causes import AwaitsReplacementPods, OnHold
from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.queueing import obstacles
from scheduler_core.kueue.topology import decode
from scheduler_core.kueue.workloads import DEACTIVATED, NEVER, WorkloadState
from scheduler_core.objects.meta import Condition
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Admission, Workload
from scheduler_core.trace.frames import Change, Phase, PodSetGrant


class Arrivals:
    def __init__(self, controller: Controller, start: float) -> None:
        self._controller = controller
        self._start = start
        self._never_ready = set(controller.scenario.never_ready)
        self._places_pods: bool = controller.scenario.place_pods
        self._ready_seconds: dict[str, int] = controller.scenario.ready_seconds
        self._usual_ready_seconds: int = controller.scenario.other_ready_seconds

    def take(self, key: str, source: Workload, reason: str) -> None:
        """Follows `WorkloadReconciler.Create`."""
        controller = self._controller
        if is_finished(source):
            controller.finished[key] = f"{source.metadata.namespace}/{source.spec.queue_name}"
            return
        workload = self.restore(key, source)
        admission = source.status.admission
        if admission is not None and _holds(_conditions(source).get("QuotaReserved")):
            self._resume_holding(workload, admission, reason)
        else:
            controller.wake(workload)
            controller.show_waiting(workload, reason)

    def restore(self, key: str, source: Workload) -> WorkloadState:
        """Read the status, and do nothing about it yet."""
        controller = self._controller
        stamp: str | None = source.metadata.creation_timestamp
        created = controller.now * 1000 if stamp is None else round((parse_time(stamp) - self._start) * 1000)
        workload = self._register(key, source, created)
        status = source.status
        if status.conditions:
            self._read_conditions(workload, _conditions(source))
        if status.requeue_state is not None:
            workload.backoffs = status.requeue_state.count or 0
            controller.back_off(workload, self.seconds(status.requeue_state.requeue_at))
        workload.seconds_run = status.accumulated_past_execution_time_seconds or 0
        return workload

    def _register(self, key: str, source: Workload, created: int) -> WorkloadState:
        controller = self._controller
        waiting = controller.waiting
        uses_dra = waiting.charger.needs_dra(source)
        adjusted = waiting.charger.adjust(source)
        workload = WorkloadState(key, source, created, waiting.demand_of(adjusted, uses_dra))
        workload.adjusted, workload.uses_dra = adjusted, uses_dra
        workload.never_ready = key in self._never_ready
        workload.ready_seconds = self._ready_seconds.get(key, self._usual_ready_seconds)
        workload.slow_to_ready = workload.never_ready or workload.ready_seconds > 0 or self._places_pods
        workload.gate = obstacles.gate(controller.model, source) if workload.is_annotated else None
        controller.workloads[key] = workload
        return workload

    def _read_conditions(self, workload: WorkloadState, conditions: dict[str, Condition]) -> None:
        reserved, evicted = conditions.get("QuotaReserved"), conditions.get("Evicted")
        requeued, preempted = conditions.get("Requeued"), conditions.get("Preempted")
        if reserved is not None and _holds(reserved):
            workload.reserved_at = self.seconds(reserved.last_transition_time)
        elif reserved is not None and reserved.reason == "OnHold":
            workload.gate = OnHold(reserved.message) if reserved.message else OnHold()
        elif _holds(conditions.get("WaitingForReplacementPods")):
            workload.gate = AwaitsReplacementPods()
        if evicted is not None and _holds(evicted):
            workload.eviction, workload.evicted_at = (
                evicted.reason or "Evicted",
                self.seconds(evicted.last_transition_time),
            )
            workload.evicted_for_borrower = (
                preempted is not None and _holds(preempted) and preempted.reason == "InCohortReclaimWhileBorrowing"
            )
            if workload.eviction.startswith(DEACTIVATED):
                workload.eviction, workload.deactivated_for = DEACTIVATED, evicted.reason.partition("DueTo")[2]
        target = conditions.get("DeactivationTarget")
        if target is not None and _holds(target):
            workload.condemned_for = target.reason or DEACTIVATED
        if requeued is not None and not _holds(requeued) and requeued.reason != "Inadmissible" and not _holds(reserved):
            workload.not_requeued = requeued.reason

    def _resume_holding(self, workload: WorkloadState, admission: Admission, reason: str) -> None:
        controller, source = self._controller, workload.source
        model = controller.model
        controller.waiting.describe(workload, workload.adjusted, workload.demand)
        if not workload.active:
            controller.reconcile(workload)
            controller.show_waiting(workload, reason)
            return
        held = controller.waiting.charger.held(workload.adjusted)
        workload.grants = grants = tuple(
            [
                PodSetGrant(
                    total.name,
                    total.count,
                    given.flavors,
                    total.requests,
                    decode(given.topology_assignment) if given.topology_assignment else None,
                )
                for total, given in zip(held, admission.pod_set_assignments, strict=True)
            ]
        )
        workload.cluster_queue, workload.was_queued = admission.cluster_queue, True
        queue = model.queues.get(admission.cluster_queue)
        if queue is not None:
            controller.hold(workload, queue, model.usage_of(grants))

        admitted = _conditions(source).get("Admitted")
        answers = {check.state for check in source.status.admission_checks}
        if admitted is not None and _holds(admitted):
            controller.admit(workload, self.seconds(admitted.last_transition_time))
            self._resume_readiness(workload, _conditions(source).get("PodsReady"))
            workload.unhealthy_node = "".join([each.name for each in source.status.unhealthy_nodes[:1]])
            workload.second_pass_at = controller.now
        elif answers != {"Ready"} and queue is not None and queue.needs_checks(grants):
            if not workload.eviction:
                controller.await_checks(workload)
        else:
            controller.admit(workload, controller.now)
        phase: Phase = "running" if workload.admitted else "reserved"
        if workload.eviction:
            phase, workload.unready_at = "evicting", NEVER
            controller.await_release(workload)
        else:
            controller.start_run(workload)
        controller.changes.append(
            Change(workload.key, phase, reason, admission.cluster_queue, grants, "", workload.eviction)
        )
        for answer in ("Rejected", "Retry"):
            if answer in answers and not workload.eviction:
                controller.fail_checks(workload, answer)
        controller.reconcile(workload)

    def _resume_readiness(self, workload: WorkloadState, pods_ready: Condition | None) -> None:
        """Pods that were ready once are past the timeout of their start, whatever the Scenario says of them."""
        controller = self._controller
        if pods_ready is None or not (_holds(pods_ready) or pods_ready.reason == "WaitForRecovery"):
            return
        controller.readiness.forget(workload)
        if workload.never_ready or (workload.slow_to_ready and not _holds(pods_ready)):
            since = controller.now if _holds(pods_ready) else self.seconds(pods_ready.last_transition_time)
            controller.readiness.fail(workload, since)
            if not controller.scenario.place_pods:
                controller.expect_pods(workload, since)

    def seconds(self, stamp: str | None) -> int:
        return self._controller.now if stamp is None else math.floor(parse_time(stamp) - self._start)


def _conditions(source: Workload) -> dict[str, Condition]:
    return {condition.type: condition for condition in source.status.conditions}


def _holds(condition: Condition | None) -> bool:
    return condition is not None and condition.status == "True"


def is_finished(source: Workload) -> bool:
    """Follows `IsFinished`."""
    for condition in source.status.conditions:
        if condition.type == "Finished" and condition.status == "True":
            return True
    return False
