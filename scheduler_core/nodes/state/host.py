"""One node, and the pods on it."""

from scheduler_core.nodes.state.shapes import Amounts, Shape
from scheduler_core.objects.meta import ResourceList
from scheduler_core.objects.pods import Node
from scheduler_core.objects.quantity import amount

DEFAULT_POD_SLOTS = 110


def amounts(resources: ResourceList) -> Amounts:
    return {resource: amount(resource, value) for resource, value in resources.items()}


class Host:
    """A node, with what its pods take of it."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.name = node.metadata.name
        self.labels = node.metadata.labels
        self.allocatable = {"pods": DEFAULT_POD_SLOTS} | amounts(node.status.allocatable or node.status.capacity)
        self.pods: dict[str, Shape] = {}
        self.requested: Amounts = {}
        self.floored_requested: Amounts = {}
        self.ports: list[tuple[str, int, str]] = []
        # The balance score remembers it here, until a pod comes or goes.
        self.evenness: dict[tuple[str, ...], int] = {}

    def free(self, resource: str) -> int:
        taken = len(self.pods) if resource == "pods" else self.requested.get(resource, 0)
        return self.allocatable.get(resource, 0) - taken
