"""Who waits where: Kueue's queue manager. It hands the scheduler its heads and takes back those that stay."""

from typing import Final

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import CohortTree, Queue
from scheduler_core.kueue.charging import Charger
from scheduler_core.kueue.charging.demand import Demand, Demands
from scheduler_core.kueue.messages import NAMESPACE_MISMATCH
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.kueue.workloads import (
    ADMISSION_CHECK,
    NEVER,
    PODS_READY_TIMEOUT,
    ScanProgress,
    WorkloadState,
    priority_of,
    sortable,
)
from scheduler_core.objects.workloads import Workload

_PRIORITIES: Final = 2**33


class QueueManager:
    def __init__(self, model: Model, charger: Charger) -> None:
        self.model = model
        self.charger = charger
        self.demands = Demands()
        self.cycle = 0  # Cycles decided so far. Folded ones do not count.
        self.retry_at: dict[str, int] = {}  # By the id of a tree's root.
        self._to_retry: set[str] = set()

    def demand_of(self, adjusted: Workload, with_dra: bool) -> Demand:
        charge = self.charger.charge(adjusted) if with_dra else self.charger.charge_without_dra(adjusted)
        return self.demands.of(adjusted.spec.pod_sets, charge)

    def describe(self, workload: WorkloadState, adjusted: Workload, demand: Demand) -> None:
        """Bring what the scheduler knows of a workload up to date. It must be in no queue.

        Follows `NewInfo` and `GetQueueOrderTimestamp`.
        """
        settings = self.model.settings
        workload.adjusted, workload.demand, workload.true_demand = adjusted, demand, None
        workload.priority = priority_of(adjusted, settings.priority_boost)
        workload.queued_generation, workload.lost_defaults = workload.generation, False
        workload.kin = demand.shape * _PRIORITIES + workload.priority if settings.equivalence_hashing else 0
        eviction = workload.eviction
        if eviction == ADMISSION_CHECK or (eviction == PODS_READY_TIMEOUT and settings.requeue_by_eviction_time):
            workload.queued_at = workload.evicted_at * 1000
        elif workload.evicted_for_borrower and not settings.priority_across_queues:
            workload.queued_at = workload.evicted_at * 1000 + 1  # Just behind its preemptor.
        else:
            workload.queued_at = workload.created

    def offer(self, workload: WorkloadState, with_dra: bool) -> None:
        """Add a workload to its queue, or update it there. Follows `AddOrUpdateWorkload` and `PushOrUpdate`."""
        if workload.in_flight:
            workload.missed_update = True
            return  # Kueue drops an update to a workload that the scheduler holds.
        queue = self.model.routes.get(workload.local_queue)
        if workload.waits_in and (queue is None or queue.name != workload.waits_in):
            self.drop(workload)
        adjusted = self.charger.adjust(workload.source)
        demand = self.demand_of(adjusted, with_dra)
        if queue is None or not workload.can_queue():
            self.describe(workload, adjusted, demand)
            return
        pending, was_ready = queue.pending, False
        if workload.waits_in:
            was_ready = pending.is_ready(workload)
            stays = not was_ready and self._is_unchanged(workload, adjusted, demand, queue)
            workload.evaluated_generation = 0
            if not self.model.settings.preserve_scan:
                workload.scan = None
            if stays:
                workload.true_demand = None
                return
            pending.withdraw(workload, was_ready)
        self.describe(workload, adjusted, demand)
        self._place(workload, queue)
        if was_ready or not (workload.backs_off() or pending.has_failed(workload)):
            pending.push(workload)
        elif workload.backs_off():
            pending.back_off(workload)
        else:
            pending.park(workload, False)

    def reopen(self, workload: WorkloadState) -> None:
        """Its LocalQueue has opened. Kueue then makes it ready, whatever would otherwise hold it back.

        Follows `AddFromLocalQueue`.
        """
        workload.was_queued = True
        if workload.uses_dra or workload.in_flight:
            return
        self.offer(workload, False)
        if workload.waits_in:
            pending = self.model.queues[workload.waits_in].pending
            if not pending.is_ready(workload):
                pending.withdraw(workload)
                pending.push(workload)

    def drop(self, workload: WorkloadState) -> None:
        """Follows `DeleteWorkload`."""
        if workload.waits_in:
            self.model.queues[workload.waits_in].pending.remove(workload)
        workload.waits_in = workload.place = ""
        workload.scan = None
        workload.evaluated_generation = 0

    def _is_unchanged(self, workload: WorkloadState, adjusted: Workload, demand: Demand, queue: Queue) -> bool:
        """Whether an inadmissible workload has no new reason to be tried. Follows `PushOrUpdate`."""
        return (
            not workload.lost_defaults
            and workload.evaluated_generation in (0, workload.generation)
            and (adjusted is workload.adjusted or adjusted.spec == workload.adjusted.spec)
            and priority_of(adjusted, self.model.settings.priority_boost) == workload.priority
            and (demand is workload.demand or demand.totals == workload.demand.totals)
            and queue.pending.is_backing_off(workload) == workload.backs_off()
        )

    def _place(self, workload: WorkloadState, queue: Queue) -> None:
        """Follows `baseCompareFunc`."""
        workload.waits_in, workload.was_queued = queue.name, True
        workload.place = sortable(-workload.priority, workload.queued_at) + workload.uid + " " + workload.key

    def has_heads(self) -> bool:
        for queue in self.model.by_number:
            if queue.pending.ready_count > 0 and not queue.inactive:
                return True
        return False

    def take_heads(self) -> list[Head]:
        """Follows `Manager.Heads`."""
        self.cycle += 1
        heads: list[Head] = []
        for queue in self.model.by_number:
            pending = queue.pending
            if pending.ready_count == 0 or queue.inactive:
                continue
            workload = pending.head(self.model.local_usage if queue.shares_by_usage else None)
            workload.in_flight = True
            workload.evaluated_generation = workload.queued_generation
            is_preemptor = pending.preemptor is workload and pending.preemptor_generation == workload.queued_generation
            head = Head(workload, queue, is_preemptor)
            if pending.heap is not None:
                head.came_by_chance = pending.heap.has_equal_of(workload)
            if workload.lost_defaults:
                head.invalid = self.charger.charge(workload.source).invalid
            scan = workload.scan
            if scan is not None and self.can_resume(workload, scan, queue, self.cycle):
                head.resume = scan.resume
            heads.append(head)
        return heads

    def can_resume(self, workload: WorkloadState, scan: ScanProgress, queue: Queue, cycle: int) -> bool:
        """Follows `lastAssignmentOutdated`."""
        if self.model.settings.preserve_scan:
            return scan.kin == workload.kin and (cycle - scan.cycle <= 1 or scan.generation >= queue.generation)
        return scan.generation >= queue.generation

    def take_back(self, head: Head, may_have_changed: bool) -> bool:
        """Requeue a head that was not admitted, and write its status. True if the controller has to see that write.

        Follows `requeueAndUpdate`.
        """
        workload = head.workload
        if not workload.can_queue():  # It was deleted or deactivated meanwhile.
            workload.in_flight = False
            if not workload.done and workload.write_status(head.status.message) and not workload.active:
                self.want_retry(self.model.routes.get(workload.local_queue))
            return False
        self.requeue(head, may_have_changed)
        # For any other workload, the controller would only tell the queue what it knows already.
        matters = (
            may_have_changed
            or workload.uses_dra
            or workload.lost_defaults
            or head.queue.pending.heap is not None
            or (workload.scan is not None and not self.model.settings.preserve_scan)
        )
        return workload.write_status(head.status.message) and matters

    def requeue(self, head: Head, may_have_changed: bool) -> None:
        """Follows `RequeueIfNotPresent`."""
        workload, outcome, settings = head.workload, head.outcome, self.model.settings
        waits_for_victims = outcome == "preempting" or outcome == "deferred"
        if outcome != "rejected":
            resume = head.assignment.resume
            starts_over = waits_for_victims or (outcome == "skipped" and not settings.preserve_scan)
            workload.scan = (
                None
                if resume is None or starts_over
                else ScanProgress(resume, workload.kin, self.cycle, head.generation)
            )
        queue = head.queue
        is_queued_again = False  # By an update that came while it was in flight.
        if may_have_changed:
            routed = self.model.routes.get(workload.local_queue)
            if routed is not queue:
                self.drop(workload)
            if routed is None:
                workload.in_flight = False
                return
            queue.pending.withdraw(workload)
            queue = routed
            is_queued_again = workload.missed_update and not settings.inflight_update_waits
            self._refresh(workload, is_queued_again)
            self._place(workload, queue)
            queue.pending.push(workload)

        workload.in_flight = False
        if not settings.requeue_keeps_defaults and not is_queued_again:
            workload.lost_defaults = (
                workload.adjusted.spec.pod_sets is not workload.source.spec.pod_sets
                and workload.adjusted.spec != workload.source.spec
            )
        pending = queue.pending
        if waits_for_victims:
            pending.preemptor, pending.preemptor_generation = workload, workload.evaluated_generation
            pending.preemptor_is_sticky = not pending.strict and settings.sticky_preemptor
        at_once = head.status is not NAMESPACE_MISMATCH if pending.strict else waits_for_victims or outcome == "skipped"
        # The scheduler reads the object afresh, so it sees a false `Requeued` condition that the queue did not.
        is_held_back = workload.not_requeued != "" or workload.backoff_until != NEVER
        if is_held_back or (not at_once and workload.scan is None and not is_queued_again):
            pending.withdraw(workload)
            others_would_fail = outcome == "no-fit" or (outcome == "no-candidates" and settings.hashing_without_victims)
            pending.park(workload, settings.equivalence_hashing and others_would_fail)
        elif pending.heap is not None:
            pending.heap.sticky = pending.preemptor if pending.preemptor_is_sticky else None
            pending.heap.put(workload)
        if is_held_back:
            pending.withdraw(workload)
            pending.back_off(workload)

    def _refresh(self, workload: WorkloadState, is_queued_again: bool) -> None:
        """Kueue takes the newest object, but keeps the old charge of one that uses DRA. Follows `RequeueWorkload`."""
        settings = self.model.settings
        adjusted = self.charger.adjust(workload.source)
        fresh = demand = self.demand_of(adjusted, workload.uses_dra)
        is_remedied = (
            settings.recharge_on_requeue
            or (settings.keep_inflight_update and workload.missed_update)
            or (settings.recharge_on_new_generation and workload.generation != workload.evaluated_generation)
        )
        workload.missed_update = False
        if (self.charger.needs_dra(adjusted) or not settings.requeue_charges_again) and not (
            is_remedied or is_queued_again
        ):
            demand = self.demands.with_totals_of(workload.demand, fresh)
        self.describe(workload, adjusted, demand)
        workload.true_demand = None if demand is fresh else fresh

    def want_retry(self, queue: Queue | None) -> None:
        """Something happened for which Kueue tries the inadmissible workloads of the queue's tree again.

        Follows `NotifyRetryInadmissible`.
        """
        if queue is not None:
            self._to_retry.add(queue.tree.root.id)

    def forget_retries(self) -> None:
        self._to_retry.clear()

    def wanted_retries(self) -> list[str]:
        return sorted(self._to_retry)

    def retry(self, now: int) -> None:
        """Start the timers that are wanted, and act on those that are over. Follows `requeueWorkloadsCohort`."""
        for root in self._to_retry:
            self.retry_at.setdefault(root, now + self.model.settings.requeue_seconds)
        self._to_retry.clear()
        for root in [root for root, due in self.retry_at.items() if due <= now]:
            del self.retry_at[root]
            tree: CohortTree | None = self.model.trees.get(root)
            if tree is not None:
                for queue in tree.queues:
                    queue.pending.retry(queue.barred_namespaces)

    def next_retry(self) -> int:
        return min(self.retry_at.values(), default=NEVER)
