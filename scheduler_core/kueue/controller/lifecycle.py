"""The life of a workload outside the cycle: Kueue's workload controller, and the job's own.

Each method is one thing that happens to a workload, followed at once by all that the
controllers would do about it. What users should see is appended to `changes`.
"""

from typing import Final

from msgspec.structs import replace

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import SlotAmounts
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
    PODS_READY_TIMEOUT,
    PREEMPTED,
    WorkloadState,
)
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, Workload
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
        self.unready: set[str] = set()  # Holders whose pods are not ready.
        self.changes: list[Change] = []
        self.progress = 0  # Grows with each thing that can happen only once.
        self.finishes, self.answers, self.timeouts, self.releases = Alarms(), Alarms(), Alarms(), Alarms()
        self._eviction_seconds: int = scenario.eviction_seconds
        self._check_seconds: int = scenario.check_seconds
        self._run_seconds: dict[str, int] = scenario.run_seconds
        self._other_run_seconds: int | None = scenario.other_run_seconds
        self._answers_left = {key: list(answers) for key, answers in scenario.check_answers.items()}
        self.scenario = scenario

    # Coming and going.

    def edit(self, workload: WorkloadState, source: Workload) -> None:
        """Follows `WorkloadReconciler.Update`."""
        if source.spec != replace(workload.source.spec, active=workload.active):
            workload.generation += 1
        elif source.metadata.annotations == workload.source.metadata.annotations:
            return
        moved = source.spec.queue_name != workload.source.spec.queue_name
        workload.source = replace(source, status=workload.source.status)
        workload.local_queue = f"{workload.namespace}/{source.spec.queue_name}"
        workload.active, workload.gate = source.spec.active, obstacles.gate(self.model, source)
        workload.uses_dra = self.waiting.charger.needs_dra(source)
        if workload.active and not workload.condemned_for:
            workload.deactivated_for = ""
        if not workload.can_queue() or (moved and not workload.in_flight):
            self.waiting.drop(workload)
        self._note_write(workload)
        self.wake(workload)
        self.show_waiting(workload, "Edited")

    def end(self, workload: WorkloadState, phase: Phase) -> None:
        """It finishes or is deleted. Follows `WorkloadReconciler.Update` and `WorkloadReconciler.Delete`."""
        self.changes.append(Change(workload.key, phase, "", obstacles.queue_name(self.model, workload)))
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
            self._deactivate(workload)
        elif workload.backoff_until != NEVER:
            return
        if workload.not_requeued and obstacles.may_requeue(self.model, workload):
            workload.not_requeued = ""
            self._note_write(workload)
            self.wake(workload)
        elif workload.grants is not None:
            self._watch_holder(workload)

    def _note_write(self, workload: WorkloadState) -> None:
        """Kueue takes any write to an inactive workload as quota set free."""
        if not workload.active:
            self._want_retry(workload)

    def _want_retry(self, workload: WorkloadState) -> None:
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
        workload.priority, workload.queued_at = workload.source.spec.priority or 0, workload.created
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
            self.model.vacate(holding)
            workload.grants = fewer
            self.hold(workload, holding.queue, self.model.usage_of(fewer))
            phase: Phase = "running" if workload.admitted else "reserved"
            self.changes.append(Change(workload.key, phase, "", workload.cluster_queue, fewer))
        self.reconcile(workload)
        if not workload.active:
            self.show_if_changed(workload)

    def hold(self, workload: WorkloadState, queue: Queue, usage: SlotAmounts) -> None:
        holding = self.holdings[workload.key] = Holding(workload, queue, usage, domains.held_by(self.model, workload))
        self.model.occupy(holding)
        queue.generation += 1

    def start_run(self, workload: WorkloadState) -> None:
        seconds = self._run_seconds.get(workload.key, self._other_run_seconds)
        if seconds is not None:
            workload.finish_at = self.now + seconds
            self.finishes.set(workload.finish_at, workload)

    def await_checks(self, workload: WorkloadState) -> None:
        self.unready.add(workload.key)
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
        timeout = self.model.settings.pods_ready_timeout
        if not workload.slow_to_ready:
            self.unready.discard(workload.key)
        else:
            self.unready.add(workload.key)
            if timeout is not None:
                workload.unready_at = at + timeout
                self.timeouts.set(workload.unready_at, workload)
        limit: int | None = workload.source.spec.maximum_execution_time_seconds
        if limit is not None:
            workload.overrun_at = at + limit - workload.seconds_run
            self.timeouts.set(workload.overrun_at, workload)

    def mark_ready(self, workload: WorkloadState) -> None:
        """All its pods are on nodes."""
        if workload.admitted and not workload.never_ready:
            workload.unready_at = NEVER
            self.unready.discard(workload.key)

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
        self.evict(workload, PODS_READY_TIMEOUT)
        self.back_off(workload, self.now + delay)

    def back_off(self, workload: WorkloadState, until: int) -> None:
        if until > self.now:
            workload.backoff_until = until
            self.timeouts.set(until, workload)

    def ring(self, workload: WorkloadState) -> None:
        """One of its timeouts may be over."""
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
        self.waiting.describe(workload, workload.adjusted, workload.demand)
        holding = self.holdings.get(workload.key)
        if holding is not None:
            holding.mark_evicted()
            self._touch(workload)
        self.await_release(workload)
        shown = OVERRUN if detail == OVERRUN else reason
        self.changes.append(Change(workload.key, "evicting", shown, workload.cluster_queue, None, by, detail))

    def await_release(self, workload: WorkloadState) -> None:
        workload.release_at = self.now + self._eviction_seconds
        self.releases.set(workload.release_at, workload)

    def _condemn(self, workload: WorkloadState, cause: str) -> None:
        """Follows `SetDeactivationTarget`."""
        workload.condemned_for = cause
        self._note_write(workload)
        self.reconcile(workload)

    def _deactivate(self, workload: WorkloadState) -> None:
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
                self._note_write(workload)
        if was_active:
            self.progress += 1
            self._vacate(workload)
            self.waiting.drop(workload)
            self.show_waiting(workload, DEACTIVATED)

    def release(self, workload: WorkloadState) -> None:
        """The job's controller has stopped the pods of an evicted workload. Follows `ReconcileGenericJob`."""
        self._unreserve(workload)
        workload.not_requeued = "" if workload.eviction == PREEMPTED else workload.eviction
        if workload.eviction == DEACTIVATED and workload.deactivated_for:
            workload.not_requeued += f"DueTo{workload.deactivated_for}"
        if not workload.active:
            self.reconcile(workload)
            return
        is_replaced = REPLACED_ON_EVICTION in workload.source.metadata.annotations
        if is_replaced:
            workload.start_anew(self.now)
        if workload.backoff_until == NEVER:
            self.wake(workload)
        else:
            self.reconcile(workload)  # It joins no queue until the backoff is over.
        self.show_waiting(workload, "Replaced" if is_replaced else "Requeued")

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
        if self.unready:
            self.unready.discard(workload.key)
        if self.history is not None:
            self.history.released(workload)
        if causes_retry:
            self._want_retry(workload)

    def _touch(self, workload: WorkloadState) -> None:
        """Kueue's cache takes any write to a holder as a removal and an addition. Follows `addOrUpdateWorkload`."""
        holding = self.holdings.get(workload.key)
        if holding is not None:
            holding.queue.generation += 1
