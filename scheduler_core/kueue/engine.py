"""The Kueue layer as the clock drives it: one method for each numbered part of a step."""

from scheduler_core.kueue import messages
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.charging import Charger
from scheduler_core.kueue.controller import slices, updates
from scheduler_core.kueue.controller.arrivals import Arrivals
from scheduler_core.kueue.controller.edits import Editor
from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.controller.node_failures import NodeFailures
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.kueue.queueing.manager import QueueManager
from scheduler_core.kueue.scheduler.cycle import Scheduler
from scheduler_core.kueue.settings import settings_for
from scheduler_core.kueue.tracing.entries import entry_for
from scheduler_core.kueue.tracing.readout import Readout
from scheduler_core.kueue.workloads import PREEMPTED, WorkloadState
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import Node
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.workloads import Workload, class_of, with_priority
from scheduler_core.trace.frames import Change, Cycle, Entry, Final, Options, Refusal


def _identity(item: Resource) -> tuple[str, str]:
    return item.kind, item.key


def _queue_name(head: Head) -> str:
    return head.queue.name


class Kueue:
    def __init__(self, objects: list[Resource], scenario: ScenarioSpec, start: float, options: Options) -> None:
        """Starts from everything but Workloads, which `load` brings."""
        configuration = next((item for item in objects if isinstance(item, Configuration)), Configuration())
        settings = settings_for(configuration, scenario)
        self.model = Model(settings)
        self.waiting = QueueManager(self.model, Charger(configuration, settings))
        self.controller = Controller(self.model, self.waiting, scenario)
        self.arrivals = Arrivals(self.controller, start)
        self.editor = Editor(self.controller, scenario, configuration, sorted(objects, key=_identity))
        self.failures = NodeFailures(self.controller)
        for item in objects:
            if isinstance(item, Node):
                down = item.not_ready
                self.failures.take(item, self.arrivals.seconds(None if down is None else down.last_transition_time))
        self.scheduler = Scheduler(self.model)
        self.readout = Readout(self.model, options.detail)
        self.is_stalled = False  # With `blockAdmission`: the scheduler waits for pods to be ready.
        self._lists_inadmissible: bool = options.full
        self._written: list[WorkloadState] = []

    def load(self, workloads: list[Workload]) -> None:
        by_key = {workload.key: workload for workload in workloads}
        for key in sorted(by_key):
            self.arrivals.take(key, by_key[key], "Initial")
        self.waiting.forget_retries()
        for key in sorted(by_key):
            slices.take(self.controller, key)
        self.failures.review_all()
        for queue in self.model.ordered:
            if queue.pending.heap is not None:  # A dump does not show in which order Kueue pushed them.
                queue.pending.use_heap(False)
                queue.pending.use_heap(True)

    def begin(self, now: int) -> None:
        self.controller.now = now
        if self.controller.history is not None:
            self.controller.history.advance(now)

    def land(self, event: Event) -> Refusal | None:
        """Part 1. An event that is refused changes nothing."""
        controller = self.controller
        controller.progress += 1
        item = event.apply
        if isinstance(item, Workload):
            return self._apply_workload(item)
        if item is not None:
            self.editor.apply(item)
            if isinstance(item, Node) and self.failures.take(item, controller.now):
                self.failures.review_all()
            return None
        key = event.workload
        workload = controller.workloads.get(slices.current(controller, key))
        if workload is None:
            if event.delete and key in controller.finished:
                local_queue = controller.finished.pop(key)
                if self.model.settings.retry_on_finished_deleted:
                    self.waiting.want_retry(self.model.routes.get(local_queue))
        elif event.fail_pod is None:
            controller.end(workload, "finished" if event.finish else "deleted")
        else:
            controller.fail_pod(workload, event.seconds, "PodFailed")
        return None

    def _apply_workload(self, source: Workload) -> Refusal | None:
        metadata, controller = source.metadata, self.controller
        key = f"{metadata.namespace}/{metadata.name}"
        workload = controller.workloads.get(key)
        if workload is None:
            if key in controller.finished:
                return "ended"
            priorities = self.editor.new_priorities
            if priorities and class_of(source) in priorities and key in controller.scenario.submit_at:
                source = with_priority(source, priorities[class_of(source)])
            self.arrivals.take(key, source, "Submitted")
            if metadata.annotations:
                slices.take(controller, key)
            return None
        refusal = updates.refusal(workload, source, self.model.settings)
        if refusal is None:
            updates.edit(controller, workload, source)
        return refusal

    def fire_timers(self) -> None:
        """Parts 2 to 4."""
        controller = self.controller
        now = controller.now
        for workload in controller.finishes.take(now):
            if workload.finish_at <= now:
                controller.end(workload, "finished", "DeadlineExceeded" if workload.ends_at_deadline else "")
        for workload in controller.answers.take(now):
            if workload.answer_at <= now:
                controller.answer_checks(workload)
        for workload in controller.timeouts.take(now):
            controller.ring(workload)
        for workload in controller.node_checks.take(now):
            if workload.node_check_at <= now:
                self.failures.review(workload)
        for workload in controller.releases.take(now):
            if workload.release_at <= now:
                controller.release(workload)
        self.failures.retry_stranded()

    def has_heads(self) -> bool:
        """Part 5, and whether there is to be a part 6."""
        self.waiting.retry(self.controller.now)
        self.is_stalled = self.is_stalled and self.is_blocked()
        return not self.is_stalled and self.waiting.has_heads()

    def is_blocked(self) -> bool:
        """Follows `PodsReadyForAllAdmittedWorkloads`."""
        return self.model.settings.block_admission and len(self.controller.readiness.unready) > 0

    def run_cycle(self, number: int, heads: list[Head], disturbed: bool) -> Cycle:
        """Part 6. `disturbed` says that events landed after the heads were taken. Follows `Scheduler.schedule`."""
        controller, model = self.controller, self.model
        if disturbed:
            for head in heads:
                head.invalid = self.waiting.charger.charge(head.workload.adjusted).invalid
        self.scheduler.is_blocked = self.is_blocked()
        unready = tuple(sorted(controller.readiness.unready)[:4]) if self.scheduler.is_blocked else ()
        self.scheduler.decide(heads)
        if model.settings.tie_order:
            heads = sorted(heads, key=_queue_name)
        entries: list[Entry] = [entry_for(head, model, unready) for head in heads]
        for head in heads:
            self._carry_out(head, disturbed)
        parked: list[str] | None = None
        if self._lists_inadmissible:
            parked = sorted([key for queue in model.ordered for key in queue.pending.parked()])
        cycle = Cycle(number, controller.now, entries, self.readout.shares(), parked)
        for workload in self._written:
            if workload.grants is None:
                controller.wake(workload)
            else:
                controller.settle_reservation(workload)
        self._written.clear()
        return cycle

    def _carry_out(self, head: Head, disturbed: bool) -> None:
        """Follows `Scheduler.admit`, `IssuePreemptions` and `requeueAndUpdate`."""
        controller, workload, assignment = self.controller, head.workload, head.assignment
        if head.outcome == "admitted":
            if not workload.done:
                old_slice = assignment.old_slice
                usage = assignment.usage if old_slice is None else self.model.usage_of(assignment.grants)
                controller.reserve(workload, head.queue, assignment.grants, usage)
                if old_slice is not None:
                    slices.hand_over(controller, old_slice.workload, workload)
                if assignment.domains is not None:
                    self.failures.review(workload)
                if disturbed or workload.overrun_at <= controller.now:
                    self._written.append(workload)
            return
        victims = assignment.victims
        if head.outcome == "preempting" and victims is not None:
            for index, holding in enumerate(victims.holdings):
                controller.evict(holding.workload, PREEMPTED, workload.key, victims.reasons[index])
        elif head.outcome == "skipped" and head.status is messages.WAITING_FOR_PODS:
            self.is_stalled = True
        if self.waiting.take_back(head, disturbed):
            self._written.append(workload)

    def next_due(self) -> int:
        controller = self.controller
        alarms = [controller.finishes, controller.answers, controller.timeouts]
        alarms += [controller.node_checks, controller.releases]
        return min(self.waiting.next_retry(), min([each.next_time() for each in alarms]))

    def take_changes(self) -> list[Change]:
        changes, self.controller.changes = self.controller.changes, []
        return changes

    def final(self) -> Final:
        controller = self.controller
        running = {key for key, each in controller.workloads.items() if each.grants is not None and each.active}
        return Final(sorted(running), sorted(controller.workloads.keys() - running), sorted(controller.finished))
