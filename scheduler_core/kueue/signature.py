"""The proof that the Kueue layer is back in a state that it was in before.

Two states have the same future if they differ only in their times, and each time either stood
still or moved by exactly the seconds between them. A timer that stood still will ring one day,
so it ends the repeat. Timestamps only order workloads, so the repeat also ends where one that
moves would overtake one that stood still: in a replay that starts before the dump's own times.
"""

from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.engine import Kueue
from scheduler_core.kueue.workloads import NEVER, WorkloadState


class Mark:
    """One workload's state."""

    def __init__(self, kueue: Kueue, workload: WorkloadState) -> None:
        waiting, scan = kueue.waiting, workload.scan
        queue = kueue.model.queues.get(workload.waits_in)
        resumes = (
            scan is not None and queue is not None and waiting.can_resume(workload, scan, queue, waiting.cycle + 1)
        )
        is_limited = workload.source.spec.maximum_execution_time_seconds is not None
        self.facts: list[object] = [
            workload.grants,
            workload.admitted,
            workload.active,
            workload.eviction,
            workload.evicted_for_borrower,
            workload.not_requeued,
            workload.condemned_for,
            workload.backoffs,
            workload.seconds_run if is_limited else 0,
            workload.message,
            workload.demand.number,
            workload.lost_defaults,
            workload.key in kueue.controller.readiness.unready,
            workload.is_recovering,
            workload.unhealthy_node,
            queue is not None and queue.pending.is_ready(workload),
            queue is not None and queue.pending.is_backing_off(workload),
            scan.resume if scan is not None and resumes else None,
            scan is not None and queue is not None and scan.generation >= queue.generation,
        ]
        self.timers = workload.timers()
        self.stamps = [workload.queued_at, -NEVER if workload.grants is None else workload.reserved_at * 1000]


class Signature:
    def __init__(self, kueue: Kueue) -> None:
        self._kueue = kueue
        self._now = kueue.controller.now
        self._shared = self._shared_state()
        self._marks = {key: Mark(kueue, workload) for key, workload in kueue.controller.workloads.items()}
        self._heaps = [
            (heap, heap.ties, heap.layout()) for queue in kueue.model.ordered if (heap := queue.pending.heap)
        ]
        self._last_to_differ = ""
        self.horizon = NEVER  # After a match: when the first time that stood still will matter.

    def matches_now(self) -> bool:
        kueue = self._kueue
        workloads = kueue.controller.workloads
        seconds = kueue.controller.now - self._now
        # Whatever differed a cycle ago most likely still does.
        suspect = workloads.get(self._last_to_differ)
        if suspect is not None and not _is_alike(self._marks[suspect.key], Mark(kueue, suspect), seconds):
            return False
        if self._shared != self._shared_state():
            return False
        # A heap's layout only picks among equals, so it matters only if there were some to pick from.
        if any([heap.ties != ties and heap.layout() != layout for heap, ties, layout in self._heaps]):
            return False
        history = kueue.controller.history
        self.horizon = history.next_sample if history is not None and self._contested_usage() else NEVER
        still: list[list[int]] = [[], []]
        earliest_moved = [NEVER] * 2
        for key, workload in workloads.items():
            before, after = self._marks[key], Mark(kueue, workload)
            if not _is_alike(before, after, seconds):
                self._last_to_differ = key
                return False
            for index, timer in enumerate(after.timers):
                if timer == before.timers[index]:
                    self.horizon = min(self.horizon, timer)
            for index, stamp in enumerate(before.stamps):
                if stamp == after.stamps[index]:
                    still[index].append(stamp)
                else:
                    earliest_moved[index] = min(earliest_moved[index], stamp)
        # With a buffer, the order of two times of queueing also depends on how far apart they are.
        for index, margin in enumerate([kueue.model.settings.newer_by_seconds, 0]):
            ahead = [stamp for stamp in still[index] if stamp >= earliest_moved[index] - margin * 1000]
            if ahead:
                self.horizon = min(self.horizon, min(ahead) // 1000 - margin - 1)
                if self.horizon <= kueue.controller.now:
                    return False
        return True

    def skip(self, seconds: int) -> None:
        """After a match, jump over whole periods: the timers that moved move on."""
        controller, waiting = self._kueue.controller, self._kueue.waiting
        for key, workload in controller.workloads.items():
            before = self._marks[key].timers
            timers = workload.timers()
            if timers != before:
                moved = [at if at == before[index] else at + seconds for index, at in enumerate(timers)]
                _set_timers(controller, workload, moved)
        for root in waiting.retry_at:
            waiting.retry_at[root] += seconds

    def _contested_usage(self) -> dict[str, float]:
        """The usage history of the LocalQueues that compete for a ClusterQueue."""
        model = self._kueue.model
        present = {workload.local_queue for workload in self._kueue.controller.workloads.values()}
        rivals = [
            [key for key in queue.local_queues if key in present] for queue in model.ordered if queue.shares_by_usage
        ]
        return {key: model.local_usage.get(key, 0.0) for keys in rivals if len(keys) > 1 for key in keys}

    def _shared_state(self) -> list[object]:
        kueue = self._kueue
        now = kueue.controller.now
        state: list[object] = [
            kueue.is_stalled,
            kueue.waiting.wanted_retries(),
            {root: due - now for root, due in kueue.waiting.retry_at.items()},
            self._contested_usage() if kueue.controller.history is not None else None,
        ]
        for queue in kueue.model.ordered:
            pending = queue.pending
            state.append(
                [pending.preemptor, pending.preemptor_is_sticky and pending.preemptor is not None, pending.failed_kin()]
            )
        return state


def _set_timers(controller: Controller, workload: WorkloadState, times: list[int]) -> None:
    """In the order of `WorkloadState.timers`."""
    finish, answer, unready, overrun, backoff, reconcile, release, ready, node_check = times
    workload.ready_at, workload.node_check_at = ready, node_check
    workload.admitted_at += overrun - workload.overrun_at
    workload.finish_at, workload.answer_at, workload.release_at = finish, answer, release
    workload.unready_at, workload.overrun_at = unready, overrun
    workload.backoff_until, workload.reconcile_at = backoff, reconcile
    calendars = [controller.finishes, controller.answers, *[controller.timeouts] * 4, controller.releases]
    calendars += [controller.timeouts, controller.node_checks]
    for calendar, at in zip(calendars, times, strict=True):
        if at != NEVER:
            calendar.set(at, workload)


def _is_alike(before: Mark, after: Mark, seconds: int) -> bool:
    for index, timer in enumerate(before.timers):
        if after.timers[index] != timer and after.timers[index] != timer + seconds:
            return False
    for index, stamp in enumerate(before.stamps):
        if after.stamps[index] != stamp and after.stamps[index] != stamp + seconds * 1000:
            return False
    return before.facts == after.facts
