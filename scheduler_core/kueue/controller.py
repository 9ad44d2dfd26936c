"""The life of a workload outside the cycle: Kueue's workload controller, and the job's own.

Each method is one thing that happens to a workload, followed at once by all that the
controllers would do about it. What users should see is appended to `changes`.
"""

from typing import Final

from msgspec.structs import replace

from scheduler_core.kueue import domains, obstacles
from scheduler_core.kueue.model import Model
from scheduler_core.kueue.queues import Holding, Queue
from scheduler_core.kueue.quota import Usage
from scheduler_core.kueue.timers import Alarms
from scheduler_core.kueue.usage_history import UsageHistory
from scheduler_core.kueue.waiting import Waiting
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
from scheduler_core.trace import Change, Phase, PodSetGrant

OVERRUN: Final = "MaximumExecutionTimeExceeded"


class Controller:
    def __init__(self, model: Model, waiting: Waiting, scenario: ScenarioSpec) -> None:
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
        self._check_answers: dict[str, tuple[str, ...]] = scenario.check_answers
        self._never_ready = set(scenario.never_ready)
        self._places_pods: bool = scenario.place_pods

    # Coming and going.

    def register(self, key: str, source: Workload, created: int) -> WorkloadState:
        waiting = self.waiting
        uses_dra = waiting.charger.needs_dra(source)
        adjusted = waiting.charger.adjust(source)
        workload = WorkloadState(key, source, created, waiting.demand_of(adjusted, uses_dra))
        workload.adjusted, workload.uses_dra = adjusted, uses_dra
        workload.never_ready = key in self._never_ready
        workload.slow_to_ready = workload.never_ready or self._places_pods
        workload.gate = obstacles.gate(self.model, source)
        self.workloads[key] = workload
        return workload

    def edit(self, workload: WorkloadState, source: Workload) -> None:
        if source.spec != workload.source.spec or source.spec.active != workload.active:
            workload.generation += 1
        elif source.metadata.annotations == workload.source.metadata.annotations:
            return
        moved = source.spec.queue_name != workload.source.spec.queue_name
        workload.source = replace(source, status=workload.source.status)
        workload.local_queue = f"{workload.namespace}/{source.spec.queue_name}"
        workload.active, workload.gate = source.spec.active, obstacles.gate(self.model, source)
        workload.uses_dra = self.waiting.charger.needs_dra(source)
        if not workload.can_queue() or (moved and not workload.in_flight):
            self.waiting.drop(workload)
        if not workload.active:
            self._want_retry(workload)
        self.wake(workload)
        self.show_waiting(workload, "Edited")

    def end(self, workload: WorkloadState, phase: Phase) -> None:
        """It finishes or is deleted."""
        self.changes.append(Change(workload.key, phase, "", obstacles.queue_name(self.model, workload)))
        self.progress += 1
        workload.done = True
        self._vacate(workload)
        self.waiting.drop(workload)
        workload.stop_timers()
        del self.workloads[workload.key]
        if phase == "finished":
            self.finished[workload.key] = workload.local_queue

    # Waiting.

    def wake(self, workload: WorkloadState) -> None:
        """React to a change of the workload's object."""
        if workload.grants is None and not workload.uses_dra:
            self.waiting.offer(workload, False)
        self.reconcile(workload)

    def show_waiting(self, workload: WorkloadState, reason: str, message: str = "") -> None:
        workload.obstacle = obstacle = obstacles.obstacle(self.model, workload)
        if obstacle:
            workload.message = obstacle
        if reason != "Initial":
            if not workload.active:
                reason = DEACTIVATED
            elif obstacle:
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
                obstacle or message,
            )
        )

    def show_if_changed(self, workload: WorkloadState) -> None:
        if workload.grants is None and obstacles.obstacle(self.model, workload) != workload.obstacle:
            self.show_waiting(workload, "Requeued")

    def reconcile(self, workload: WorkloadState) -> None:
        if workload.grants is None and workload.uses_dra:
            charger = self.waiting.charger
            workload.refusal = charger.charge(charger.adjust(workload.source)).refusal
            if workload.refusal:
                return
            workload.missed_update = workload.in_flight
            self.waiting.offer(workload, True)
        if not workload.active:
            self._deactivate(workload, workload.deactivated_for)
            if workload.overrun_at <= self.now:  # Kueue notes it all the same, and that write counts for a retry.
                workload.overrun_at = NEVER
                self._want_retry(workload)
        elif workload.backoff_until != NEVER:
            return
        elif workload.not_requeued and obstacles.may_requeue(self.model, workload):
            workload.not_requeued = workload.deactivated_for = ""
            self.wake(workload)
        elif workload.grants is not None:
            self._watch_holder(workload)

    def _want_retry(self, workload: WorkloadState) -> None:
        if workload.was_queued:
            self.waiting.want_retry(self.model.routes.get(workload.local_queue))

    # Holding quota.

    def reserve(self, workload: WorkloadState, queue: Queue, grants: tuple[PodSetGrant, ...], usage: Usage) -> None:
        self.waiting.drop(workload)
        workload.eviction = workload.message = ""
        workload.evicted_for_borrower = False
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

    def hold(self, workload: WorkloadState, queue: Queue, usage: Usage) -> None:
        holding = self.holdings[workload.key] = Holding(workload, queue, usage, domains.held_by(self.model, workload))
        self.model.occupy(holding)
        queue.generation += 1

    def start_run(self, workload: WorkloadState) -> None:
        seconds = self._run_seconds.get(workload.key)
        if seconds is not None:
            workload.finish_at = self.now + seconds
            self.finishes.set(workload.finish_at, workload)

    def await_checks(self, workload: WorkloadState) -> None:
        self.unready.add(workload.key)
        workload.answer_at = self.now + self._check_seconds
        self.answers.set(workload.answer_at, workload)

    def answer_checks(self, workload: WorkloadState) -> None:
        workload.answer_at = NEVER
        answers = self._check_answers.get(workload.key, ())
        answer = "Ready"
        if workload.answers_used < len(answers):
            answer = answers[workload.answers_used]
            workload.answers_used += 1
            self.progress += 1
        self._touch(workload)
        if answer == "Ready":
            self.admit(workload, self.now)
            if not workload.eviction:
                self.changes.append(Change(workload.key, "running", "", workload.cluster_queue))
        else:
            self.fail_checks(workload, answer)

    def fail_checks(self, workload: WorkloadState, answer: str) -> None:
        if answer == "Rejected":
            self._deactivate(workload, ADMISSION_CHECK)
        else:
            self.evict(workload, ADMISSION_CHECK)

    def admit(self, workload: WorkloadState, at: int) -> None:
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
        if workload.overrun_at <= self.now and workload.active:
            self._deactivate(workload, OVERRUN)
            # Kueue forgets the earlier admissions here, so the limit is reached once more.
            again = workload.overrun_at + workload.seconds_run
            workload.seconds_run, workload.overrun_at = 0, NEVER
            if again > self.now and workload.eviction == DEACTIVATED:
                workload.overrun_at = again
                self.timeouts.set(again, workload)

    def _time_out(self, workload: WorkloadState) -> None:
        settings = self.model.settings
        if settings.backoff_limit is not None and workload.backoffs >= settings.backoff_limit:
            self._deactivate(workload, "RequeuingLimitExceeded")
            return
        delay = min(settings.backoff_base << min(workload.backoffs, 40), settings.backoff_max)
        if settings.backoff_limit is not None or 0 < delay < settings.backoff_max:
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

    def set_timers(self, workload: WorkloadState, times: list[int]) -> None:
        """In the order of `WorkloadState.timers`."""
        finish, answer, unready, overrun, backoff, reconcile, release = times
        workload.admitted_at += overrun - workload.overrun_at
        workload.finish_at, workload.answer_at, workload.release_at = finish, answer, release
        workload.unready_at, workload.overrun_at = unready, overrun
        workload.backoff_until, workload.reconcile_at = backoff, reconcile
        calendars = [self.finishes, self.answers, *[self.timeouts] * 4, self.releases]
        for calendar, at in zip(calendars, times, strict=True):
            if at != NEVER:
                calendar.set(at, workload)

    # Losing it.

    def evict(self, workload: WorkloadState, reason: str, by: str = "", detail: str = "") -> None:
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

    def _deactivate(self, workload: WorkloadState, cause: str) -> None:
        was_active = workload.active
        workload.active, workload.deactivated_for = False, cause
        workload.backoffs, workload.backoff_until = 0, NEVER
        self.evict(workload, DEACTIVATED, "", cause)
        if was_active:
            self.progress += 1
            self._vacate(workload)
            self.show_waiting(workload, DEACTIVATED)

    def release(self, workload: WorkloadState) -> None:
        """The job's controller has stopped the pods of an evicted workload."""
        self._unreserve(workload)
        workload.not_requeued = "" if workload.eviction == PREEMPTED else workload.eviction
        if workload.eviction == DEACTIVATED and workload.deactivated_for:
            workload.not_requeued += f"DueTo{workload.deactivated_for}"
        if not workload.active:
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

    def _vacate(self, workload: WorkloadState) -> None:
        holding = self.holdings.pop(workload.key, None)
        if holding is not None:
            self.model.vacate(holding)
            holding.queue.generation += 1
        if self.unready:
            self.unready.discard(workload.key)
        if self.history is not None:
            self.history.released(workload)
        self._want_retry(workload)

    def _touch(self, workload: WorkloadState) -> None:
        """Kueue's cache takes any write to a holder as a removal and an addition."""
        holding = self.holdings.get(workload.key)
        if holding is not None:
            holding.queue.generation += 1
