"""Whether the pods of admitted workloads are ready, and how long Kueue waits for those that are not."""

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.controller.timers import Alarms
from scheduler_core.kueue.workloads import NEVER, WorkloadState


class Readiness:
    """Follows `generatePodsReadyCondition` and `admittedNotReadyWorkload`."""

    def __init__(self, model: Model, timeouts: Alarms) -> None:
        self.unready: set[str] = set()  # Holders whose pods are not ready.
        self._model = model
        self._timeouts = timeouts

    def start(self, workload: WorkloadState, at: int) -> None:
        """It was admitted at this time, so its pods start."""
        if not workload.slow_to_ready:
            self.unready.discard(workload.key)
            return
        self._wait(workload, at, self._model.settings.pods_ready_timeout)

    def fail(self, workload: WorkloadState, at: int) -> None:
        """One of its pods stops being ready. If they never all were, the timeout of their start runs on."""
        workload.ready_at = NEVER
        if workload.key not in self.unready:
            workload.is_recovering = True
            self._wait(workload, at, self._model.settings.recovery_timeout)

    def expect(self, workload: WorkloadState, at: int, now: int) -> None:
        """All its pods will be ready at this time."""
        if workload.never_ready or workload.key not in self.unready:
            return
        if at <= now:
            self.forget(workload)
        else:
            workload.ready_at = at
            self._timeouts.set(at, workload)

    def forget(self, workload: WorkloadState) -> None:
        workload.unready_at = workload.ready_at = NEVER
        workload.is_recovering = False
        self.unready.discard(workload.key)

    def _wait(self, workload: WorkloadState, since: int, timeout: int | None) -> None:
        self.unready.add(workload.key)
        if timeout is not None:
            workload.unready_at = since + timeout
            self._timeouts.set(workload.unready_at, workload)
