"""A scheduler's queue of pods.

A real scheduler tries a failed pod again and again, mostly in vain. Here a failed pod
is parked in a line with those of its shape that failed the same way. When the fleet
changes, the head of each line is offered again, and is handed out only if the result
would now differ. So a replay with unschedulable pods comes to rest.
"""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.trace.nodes import Failure

_FIRST_BACKOFF, _LONGEST_BACKOFF = 1, 10


@dataclass(slots=True, eq=False)
class PendingPod:
    key: str
    shape: Shape
    created: float
    failure: Failure = ""  # Of its last attempt, while it is parked.
    backoff: int = 0
    not_before: float = 0
    turn: int = 0
    offered: bool = False


class Backlog:
    def __init__(self, fleet: Fleet, outcome: Callable[[Shape], Failure]) -> None:
        self._fleet, self._outcome = fleet, outcome
        self.pods: dict[str, PendingPod] = {}
        self.parkings = 0
        self.wake_at: float | None = None  # When a pod that could now do better ends its backoff.
        self._heap: list[tuple[int, int, PendingPod]] = []
        self._lines: dict[tuple[Shape, Failure], dict[str, PendingPod]] = {}
        self._turns = count()
        self._seen = fleet.version

    @property
    def has_work(self) -> bool:
        return bool(self._heap) or (bool(self._lines) and self._seen != self._fleet.version)

    def add(self, pod: PendingPod) -> None:
        self.pods[pod.key], pod.turn = pod, next(self._turns)
        self._offer(pod)

    def remove(self, key: str) -> None:
        pod = self.pods.pop(key, None)
        if pod is not None and pod.failure:
            self._leave_line(pod)

    def park(self, pod: PendingPod, failure: Failure, at: float) -> None:
        pod.failure, pod.turn = failure, next(self._turns)
        pod.backoff = min(pod.backoff * 2 or _FIRST_BACKOFF, _LONGEST_BACKOFF)
        pod.not_before = at + pod.backoff
        self._lines.setdefault((pod.shape, failure), {})[pod.key] = pod
        self.parkings += 1

    def parked(self, failure: Failure) -> Iterator[PendingPod]:
        return (pod for (_, cause), line in self._lines.items() if cause == failure for pod in line.values())

    def stir(self, at: float) -> None:
        """Offer the head of each line, if anything has changed for it."""
        if self._seen != self._fleet.version or (self.wake_at is not None and self.wake_at <= at):
            self._seen, self.wake_at = self._fleet.version, None
            for line in self._lines.values():
                self._offer(next(iter(line.values())))

    def pop(self, at: float) -> PendingPod | None:
        """The next pod to try: by priority, then by time of queueing. It must then be parked or removed."""
        while self._heap:
            pod = heapq.heappop(self._heap)[2]
            pod.offered = False
            if self.pods.get(pod.key) is not pod or (pod.failure and self._outcome(pod.shape) == pod.failure):
                continue
            if pod.not_before > at:
                self.wake_at = min(pod.not_before, self.wake_at or pod.not_before)
                continue
            if pod.failure:
                self._leave_line(pod)
            return pod
        return None

    def _leave_line(self, pod: PendingPod) -> None:
        line = self._lines[pod.shape, pod.failure]
        del line[pod.key]
        if line:
            self._offer(next(iter(line.values())))
        else:
            del self._lines[pod.shape, pod.failure]
        pod.failure = ""

    def _offer(self, pod: PendingPod) -> None:
        if not pod.offered:
            pod.offered = True
            heapq.heappush(self._heap, (-pod.shape.priority, pod.turn, pod))
