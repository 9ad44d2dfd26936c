"""Times at which a workload needs attention."""

from heapq import heappop, heappush

from scheduler_core.kueue.workloads import NEVER, WorkloadState


class Alarms:
    """A calendar. The workload's own fields are the truth, so an alarm that was called off is just ignored."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._due: dict[int, list[WorkloadState]] = {}

    def set(self, at: int, workload: WorkloadState) -> None:
        workloads = self._due.get(at)
        if workloads is None:
            self._due[at] = [workload]
            heappush(self._times, at)
        else:
            workloads.append(workload)

    def next_time(self) -> int:
        while self._times:
            at = self._times[0]
            for workload in self._due[at]:
                if at in workload.timers():
                    return at
            del self._due[heappop(self._times)]
        return NEVER

    def take(self, now: int) -> list[WorkloadState]:
        workloads: list[WorkloadState] = []
        while self._times and self._times[0] <= now:
            workloads += self._due.pop(heappop(self._times))
        return workloads
