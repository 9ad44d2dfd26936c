"""kube-scheduler's loop: one pod at a time, taking no time on the replay's clock."""

from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.state.backlog import Backlog
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.trace.nodes import Placement


class KubeScheduler:
    def __init__(self, ledger: NodeLedger, full: bool) -> None:
        self._ledger, self._full = ledger, full
        self.backlog = Backlog(ledger.fleet, lambda shape: ledger.ranking(shape).verdict().failure)

    def takes(self, shape: Shape) -> bool:
        return shape.scheduler in self._ledger.setup.profiles

    def next_due(self) -> float | None:
        return 0 if self.backlog.has_work else self.backlog.wake_at

    def remove(self, key: str) -> None:
        self.backlog.remove(key)

    def run(self, at: float) -> list[Placement]:
        placements = []
        self.backlog.stir(at)
        while self.backlog.has_work:
            self.backlog.stir(at)
            while pod := self.backlog.pop(at):
                ranking = self._ledger.ranking(pod.shape)
                verdict = ranking.verdict()
                placement = Placement(
                    pod=pod.key,
                    at=at,
                    node=verdict.node,
                    nodes=ranking.table() if self._full else {},
                    failure=verdict.failure,
                    message=verdict.message,
                    feasible=verdict.feasible,
                    tied=verdict.tied,
                )
                placements.append(placement)
                self._ledger.place(placement)
                if verdict.failure:
                    self.backlog.park(pod, verdict.failure, at)
                else:
                    self.backlog.remove(pod.key)
        return placements
