"""The life of a workload outside the cycle: Kueue's workload controller, and the job's own.

Each method is one thing that happens to a workload, followed at once by all that the
controllers would do about it. What users should see is appended to `changes`.
"""

from typing import Final

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import SlotAmounts
from scheduler_core.kueue.controller.readiness import Readiness
from scheduler_core.kueue.controller.timers import Alarms
from scheduler_core.kueue.queueing import obstacles
from scheduler_core.kueue.queueing.manager import QueueManager
from scheduler_core.kueue.queueing.usage_history import UsageHistory
from scheduler_core.kueue.scheduler import domains
from scheduler_core.kueue.workloads import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE_STOPPED,
    DEACTIVATED,
    LOCAL_QUEUE_STOPPED,
    NEVER,
    NODE_FAILURES,
    PODS_READY_TIMEOUT,
    PREEMPTED,
    WorkloadState,
    deadline_of,
    priority_of,
)
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, is_one_pod
from scheduler_core.trace.frames import Change, Phase, PodSetGrant

OVERRUN: Final = "MaximumExecutionTimeExceeded"


class Controller:
    def __init__(self, model: Model, waiting: QueueManager, scenario: ScenarioSpec) -> None:
        self.model = model
        self.waiting = waiting
        self.history: UsageHistory | None = None
        self.now = 0
        self.workloads: dict[str, WorkloadState] = {}  # Those not finished or deleted.
        self.finished: dict[str, str] = {}  # Each with its LocalQueue.
        self.holdings: dict[str, Holding] = {}
        self.next_slices: dict[str, str] = {}  # Of elastic jobs, by the key of the slice before.
        self.changes: list[Change] = []
        self.progress = 0  # Grows with each thing that can happen only once.
        self.finishes, self.answers, self.timeouts, self.releases = Alarms(), Alarms(), Alarms(), Alarms()
        self.node_checks = Alarms()
        self.readiness = Readiness(model, self.timeouts)
        self._eviction_seconds: int = scenario.eviction_seconds
        self._check_seconds: int = scenario.check_seconds
        self._run_seconds: dict[str, int] = scenario.run_seconds
        self._other_run_seconds: int | None = scenario.other_run_seconds
        self._estimated_run_seconds: dict[str, int] = scenario.estimated_run_seconds
        self._answers_left = {key: list(answers) for key, answers in scenario.check_answers.items()}
        self.scenario = scenario

    # Coming and going.

    def end(self, workload: WorkloadState, phase: Phase, reason: str = "") -> None:
        """It finishes or is deleted. Follows `WorkloadReconciler.Update` and `WorkloadReconciler.Delete`."""
        self.changes.append(Change(workload.key, phase, reason, obstacles.queue_name(self.model, workload)))
        self._remove_pods(workload)
        self.progress += 1
        workload.done = True
        self._vacate(
            workload, phase == "finished" or workload.grants is not None or self.model.settings.retry_on_waiting_deleted
        )
        self.waiting.drop(workload)
        workload.stop_timers()
        del self.workloads[workload.key]
        if phase == "finished":
            self.finished[workload.key] = workload.local_queue

    # Waiting.

    def wake(self, workload: WorkloadState) -> None:
        """React to a change of the workload's object. Follows `WorkloadReconciler.Update`."""
        if workload.grants is None and not workload.uses_dra:
            self.waiting.offer(workload, False)
        self.reconcile(workload)

    def show_waiting(self, workload: WorkloadState, reason: str) -> None:
        workload.obstacle = obstacle = obstacles.obstacle(self.model, workload)
        message = ""
        if obstacle is not None:
            message = workload.message = obstacle.message()
        if reason != "Initial":
            if not workload.active:
                reason = DEACTIVATED
            elif obstacle is not None:
                reason = "Inadmissible"
            elif workload.backoff_until != NEVER:
                reason = "Backoff"
        self.changes.append(
            Change(
                workload.key,
                "waiting",
                reason,
                obstacles.queue_name(self.model, workload),
                None,
                "",
                message,
                obstacle,
            )
        )

    def show_if_changed(self, workload: WorkloadState) -> None:
        if workload.grants is None and obstacles.obstacle(self.model, workload) != workload.obstacle:
            self.show_waiting(workload, "Requeued")

    def reconcile(self, workload: WorkloadState) -> None:
        """Follows `WorkloadReconciler.Reconcile`."""
        if workload.grants is None and workload.uses_dra:
            charger = self.waiting.charger
            workload.refusal = charger.charge(charger.adjust(workload.source)).refusal
            if workload.refusal is not None:
                return
            workload.missed_update = workload.in_flight
            self.waiting.offer(workload, True)
        if workload.condemned_for or not workload.active:
            self.deactivate(workload)
        elif workload.backoff_until != NEVER:
            return
        if workload.not_requeued and obstacles.may_requeue(self.model, workload):
            workload.not_requeued = ""
            self.note_write(workload)
            self.wake(workload)
        elif workload.grants is not None:
            self._watch_holder(workload)

    def note_write(self, workload: WorkloadState) -> None:
        """Kueue takes any write to an inactive workload as quota set free."""
        if not workload.active:
            self.want_retry(workload)

    def want_retry(self, workload: WorkloadState) -> None:
        """Follows `QueueAssociatedInadmissibleWorkloadsAfter`."""
        if workload.was_queued or not self.model.settings.retry_only_once_queued:
            self.waiting.want_retry(self.model.routes.get(workload.local_queue))

    # Holding quota.

    def reserve(
        self, workload: WorkloadState, queue: Queue, grants: tuple[PodSetGrant, ...], usage: SlotAmounts
    ) -> None:
        """Follows `Scheduler.admit`."""
        self.waiting.drop(workload)
        workload.eviction = workload.message = ""
        workload.in_flight = workload.evicted_for_borrower = False
        if workload.uses_dra:
            workload.not_requeued = ""
        workload.priority = priority_of(workload.source, self.model.settings.priority_boost)
        workload.queued_at = workload.created
        workload.grants, workload.cluster_queue, workload.reserved_at = grants, queue.name, self.now
        self.hold(workload, queue, usage)
        self.start_run(workload)
        if self.history is not None and queue.shares_by_usage:
            self.history.reserved(workload)
        if queue.checks and queue.needs_checks(grants):
            self.await_checks(workload)
            self.changes.append(Change(workload.key, "reserved", "", queue.name, grants))
        else:
            self.admit(workload, self.now)
            self.changes.append(Change(workload.key, "running", "", queue.name, grants))

    def settle_reservation(self, workload: WorkloadState) -> None:
        """React to the cycle's write. The workload may have changed in flight, or have used up its time already."""
        holding, grants = self.holdings.get(workload.key), workload.grants or ()
        workload.adjusted = self.waiting.charger.adjust(workload.source)
        if holding is not None and not workload.active:
            self._vacate(workload)
        elif holding is not None and (fewer := self.waiting.charger.within_counts(workload.source, grants)) != grants:
            self.regrant(workload, fewer, "")
        self.reconcile(workload)
        if not workload.active:
            self.show_if_changed(workload)

    def hold(self, workload: WorkloadState, queue: Queue, usage: SlotAmounts) -> None:
        holding = self.holdings[workload.key] = Holding(workload, queue, usage, domains.held_by(self.model, workload))
        self.model.occupy(holding)
        queue.generation += 1

    def regrant(self, workload: WorkloadState, grants: tuple[PodSetGrant, ...], reason: str, detail: str = "") -> None:
        """It keeps its reservation, with these grants and its present priority. Follows `addOrUpdateWorkload`."""
        holding = self.holdings.get(workload.key)
        is_same, workload.grants = grants == workload.grants, grants
        if holding is not None:
            self.model.vacate(holding)
            self.hold(workload, holding.queue, self.model.usage_of(grants))
        if self.history is not None:
            self.history.resized(workload)
        self._show_holder(workload, reason, None if is_same else grants, detail)

    def _show_holder(
        self, workload: WorkloadState, reason: str, grants: tuple[PodSetGrant, ...] | None, detail: str
    ) -> None:
        if not workload.eviction:
            phase: Phase = "running" if workload.admitted else "reserved"
            self.changes.append(Change(workload.key, phase, reason, workload.cluster_queue, grants, "", detail))

    def start_run(self, workload: WorkloadState) -> None:
        seconds = self._run_seconds.get(workload.key, self._other_run_seconds)
        if seconds is not None:
            self.finish_by(workload, self.now + seconds, False)
        elif (whole := self._estimated_run_seconds.get(workload.key)) is not None:
            self.finish_by(workload, max(workload.reserved_at + whole, self.now), False)

    def finish_by(self, workload: WorkloadState, at: int, is_deadline: bool) -> None:
        if at < workload.finish_at:
            workload.finish_at, workload.ends_at_deadline = at, is_deadline
            self.finishes.set(at, workload)

    def await_checks(self, workload: WorkloadState) -> None:
        self.readiness.unready.add(workload.key)
        workload.answer_at = self.now + self._check_seconds
        self.answers.set(workload.answer_at, workload)

    def answer_checks(self, workload: WorkloadState) -> None:
        workload.answer_at = NEVER
        answers = self._answers_left.get(workload.key)
        answer = "Ready"
        if answers:
            answer = answers.pop(0)
            self.progress += 1
        self._touch(workload)
        if answer == "Ready":
            self.pass_checks(workload)
        else:
            self.fail_checks(workload, answer)

    def pass_checks(self, workload: WorkloadState) -> None:
        workload.answer_at = NEVER
        self.admit(workload, self.now)
        if not workload.eviction:
            self.changes.append(Change(workload.key, "running", "", workload.cluster_queue))

    def fail_checks(self, workload: WorkloadState, answer: str) -> None:
        """Follows `reconcileCheckBasedEviction`."""
        if answer == "Rejected":
            self._condemn(workload, ADMISSION_CHECK)
        else:
            self.evict(workload, ADMISSION_CHECK)

    def admit(self, workload: WorkloadState, at: int) -> None:
        """Follows `SyncAdmittedCondition`."""
        workload.admitted, workload.admitted_at = True, at
        if self.history is not None:
            self.history.admitted(workload, self.now)
        self.readiness.start(workload, at)
        if workload.slow_to_ready and not self.scenario.place_pods:
            self.expect_pods(workload, at)
        deadline = deadline_of(workload.source) if workload.is_annotated else None
        if deadline is not None and not workload.eviction:
            # A job's clock starts again each time that Kueue resumes it.
            self.finish_by(workload, at + deadline, True)
        limit: int | None = workload.source.spec.maximum_execution_time_seconds
        if limit is not None:
            workload.overrun_at = at + limit - workload.seconds_run
            self.timeouts.set(workload.overrun_at, workload)

    def expect_pods(self, workload: WorkloadState, since: int) -> None:
        """All its pods have had a node since this time."""
        if workload.admitted and not workload.eviction:
            self.readiness.expect(workload, since + workload.ready_seconds, self.now)

    def fail_pod(self, workload: WorkloadState, seconds: int | None, reason: str, node: str = "") -> None:
        """One of its pods is not ready, for this long or until further notice."""
        if workload.admitted and not workload.eviction:
            self.readiness.fail(workload, self.now)
            if seconds is not None and not workload.is_on_bad_node:
                self.readiness.expect(workload, self.now + seconds, self.now)
            self._show_holder(workload, reason, None, node)

    def _watch_holder(self, workload: WorkloadState) -> None:
        """Follows `reconcileOnLocalQueueActiveState`, `reconcileOnClusterQueueActiveState` and
        `reconcileMaxExecutionTime`.
        """
        local, cluster = obstacles.stop_policies(self.model, workload)
        if not workload.admitted:
            if local != "None" or cluster != "None":
                self._unreserve(workload)
                self.wake(workload)
                self.show_waiting(workload, "Requeued")
            return
        if not workload.eviction and (local == "HoldAndDrain" or cluster == "HoldAndDrain"):
            self.evict(workload, LOCAL_QUEUE_STOPPED if local == "HoldAndDrain" else CLUSTER_QUEUE_STOPPED)
        if workload.unready_at <= self.now:
            self._time_out(workload)
            if workload.backoff_until != NEVER and not self.model.settings.overrun_despite_timeout:
                return  # The second write conflicts with the eviction, and the next reconcile waits for the backoff.
        if workload.overrun_at <= self.now and not workload.condemned_for:
            # Kueue forgets the earlier admissions here, so the limit is reached once more.
            workload.overrun_at, workload.seconds_run = workload.overrun_at + workload.seconds_run, 0
            if workload.overrun_at > self.now:
                self.timeouts.set(workload.overrun_at, workload)
            self._condemn(workload, OVERRUN)

    def _time_out(self, workload: WorkloadState) -> None:
        """Follows `reconcileNotReadyTimeout` and `UpdateRequeueState`."""
        settings = self.model.settings
        if settings.backoff_limit is not None and workload.backoffs >= settings.backoff_limit:
            self._condemn(workload, "RequeuingLimitExceeded")
            return
        delay = min(settings.backoff_base << min(workload.backoffs, 40), settings.backoff_max)
        if settings.backoff_limit is not None or workload.backoffs == 0 or 0 < delay < settings.backoff_max:
            workload.backoffs += 1  # Past that point the count changes nothing, and would hide a repeat.
        self.evict(workload, PODS_READY_TIMEOUT, "", "WaitForRecovery" if workload.is_recovering else "")
        self.back_off(workload, self.now + delay)

    def back_off(self, workload: WorkloadState, until: int) -> None:
        if until > self.now:
            workload.backoff_until = until
            self.timeouts.set(until, workload)

    def ring(self, workload: WorkloadState) -> None:
        """One of its timeouts may be over."""
        if workload.ready_at <= self.now and workload.ready_at <= workload.unready_at:
            self.readiness.forget(workload)
        if min(workload.unready_at, workload.overrun_at, workload.backoff_until, workload.reconcile_at) > self.now:
            return
        if workload.reconcile_at <= self.now:
            workload.reconcile_at = NEVER
        if workload.backoff_until > self.now:
            self.reconcile(workload)
            return
        workload.backoff_until = NEVER
        self.wake(workload)
        if workload.grants is None:
            self.show_waiting(workload, "Requeued")

    # Losing it.

    def evict(self, workload: WorkloadState, reason: str, by: str = "", detail: str = "") -> None:
        """Follows `Evict`."""
        if workload.eviction:
            return
        workload.eviction, workload.evicted_at = reason, self.now
        workload.evicted_for_borrower = detail == "InCohortReclaimWhileBorrowing"
        workload.finish_at = workload.unready_at = workload.answer_at = NEVER
        if workload.grants is None:
            return
        workload.ready_at = workload.node_check_at = NEVER
        workload.unhealthy_node, workload.is_on_bad_node = "", False
        self.waiting.describe(workload, workload.adjusted, workload.demand)
        holding = self.holdings.get(workload.key)
        if holding is not None:
            holding.mark_evicted()
            self._touch(workload)
        self.await_release(workload)
        shown = OVERRUN if detail == OVERRUN else reason
        self.changes.append(Change(workload.key, "evicting", shown, workload.cluster_queue, None, by, detail))

    def await_release(self, workload: WorkloadState) -> None:
        workload.release_at = self.now + (0 if self._has_next_slice(workload) else self._eviction_seconds)
        self.releases.set(workload.release_at, workload)

    def _condemn(self, workload: WorkloadState, cause: str) -> None:
        """Follows `SetDeactivationTarget`."""
        workload.condemned_for = cause
        self.note_write(workload)
        self.reconcile(workload)

    def deactivate(self, workload: WorkloadState) -> None:
        """Kueue clears `DeactivationTarget` only along with another change. Left over, it undoes every reactivation.

        Follows `WorkloadReconciler.Reconcile`.
        """
        was_active, cause = workload.active, workload.condemned_for
        if was_active:
            workload.active, workload.deactivated_for = False, cause
            workload.generation += 1
        if not workload.eviction or workload.backoffs or workload.backoff_until != NEVER:
            workload.condemned_for, workload.backoffs, workload.backoff_until = "", 0, NEVER
            self.evict(workload, DEACTIVATED, "", cause)
            if not self.model.settings.retry_only_once_queued:
                self.note_write(workload)
        if was_active:
            self.progress += 1
            self._vacate(workload)
            self.waiting.drop(workload)
            self.show_waiting(workload, DEACTIVATED)

    def release(self, workload: WorkloadState) -> None:
        """The job's controller has stopped the pods of an evicted workload. Follows `ReconcileGenericJob`."""
        is_replaced = REPLACED_ON_EVICTION in workload.source.metadata.annotations
        if self._has_next_slice(workload):
            self.end(workload, "finished", "SliceReplaced")
            return
        if workload.admitted and not is_replaced and is_one_pod(workload.source):
            self.end(workload, "deleted", "PodDeleted")  # Follows `Pod.Stop`, which spares a pod that is still gated.
            return
        self._unreserve(workload)
        self._remove_pods(workload)
        is_requeued = workload.eviction == PREEMPTED or (
            workload.eviction == NODE_FAILURES and self.model.settings.requeue_after_node_failure
        )
        workload.not_requeued = "" if is_requeued else workload.eviction
        if workload.eviction == DEACTIVATED and workload.deactivated_for:
            workload.not_requeued += f"DueTo{workload.deactivated_for}"
        if not workload.active:
            self.reconcile(workload)
            return
        if is_replaced:
            workload.start_anew(self.now)
        if workload.backoff_until == NEVER:
            self.wake(workload)
        else:
            self.reconcile(workload)  # It joins no queue until the backoff is over.
        self.show_waiting(workload, "Replaced" if is_replaced else "Requeued")

    def _has_next_slice(self, workload: WorkloadState) -> bool:
        """The job's controller then finishes this one as soon as it is evicted. Follows `normalizeActiveSlices`."""
        return len(self.next_slices) > 0 and self.next_slices.get(workload.key, "") in self.workloads

    def _remove_pods(self, workload: WorkloadState) -> None:
        """Those that the input shows on nodes. The next slice of an elastic job keeps them."""
        may_have_pods = self.model.uses_topology and not self._has_next_slice(workload)
        if may_have_pods and self.model.topologies.remove_pods_of(workload.source):
            for queue in self.model.ordered:
                self.waiting.want_retry(None if queue.inactive else queue)

    def _unreserve(self, workload: WorkloadState) -> None:
        self._vacate(workload)
        if workload.admitted:
            workload.seconds_run += self.now - workload.admitted_at
        workload.grants, workload.admitted = None, False
        workload.finish_at = workload.answer_at = workload.unready_at = workload.overrun_at = workload.release_at = (
            NEVER
        )

    def _vacate(self, workload: WorkloadState, causes_retry: bool = True) -> None:
        holding = self.holdings.pop(workload.key, None)
        if holding is not None:
            self.model.vacate(holding)
            holding.queue.generation += 1
        if workload.key in self.readiness.unready:
            self.readiness.forget(workload)
        if self.history is not None:
            self.history.released(workload)
        if causes_retry:
            self.want_retry(workload)

    def _touch(self, workload: WorkloadState) -> None:
        """Kueue's cache takes any write to a holder as a removal and an addition. Follows `addOrUpdateWorkload`."""
        holding = self.holdings.get(workload.key)
        if holding is not None:
            holding.queue.generation += 1
