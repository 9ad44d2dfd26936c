"""What the node layer asks of a scheduler of pods. `kube` and `volcano` each have one."""

from typing import Protocol

from scheduler_core.nodes.state.backlog import Backlog
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.trace.nodes import Placement


class PodScheduler(Protocol):
    @property
    def backlog(self) -> Backlog:
        """Its pods that have no node. The layer adds each new one."""

    def takes(self, shape: Shape) -> bool:
        """Whether such a pod names this scheduler."""

    def next_due(self) -> float | None:
        """When it has something to try, which may be in the past. None until something changes."""

    def run(self, at: float) -> list[Placement]:
        """Makes the attempts that are due, and binds their pods in the ledger."""

    def remove(self, key: str) -> None:
        """Forgets a pod that has ended, if it has it."""
