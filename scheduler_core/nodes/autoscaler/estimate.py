"""The autoscaler's binpacking: how many nodes of one kind some pods need. Only filters are run, never scores."""

from collections import Counter

from scheduler_core.nodes.kube.filters import NodeFilters
from scheduler_core.nodes.kube.inter_pod import Neighbours
from scheduler_core.nodes.state.backlog import PendingPod
from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.host import Host, amounts
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.objects.pods import Node
from scheduler_core.trace.nodes import Rejection


class Packing:
    """Nodes that do not exist yet, beside those that do, with pods put on the first that fits."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet.sketch()
        self.opened: list[Host] = []
        self.packed: dict[Host, list[PendingPod]] = {}
        self._plugins: dict[Shape, tuple[NodeFilters, Neighbours]] = {}
        self._full: Counter[Shape] = Counter()  # How many of the first nodes have no room for a shape.

    def open(self, node: Node, daemons: tuple[Shape, ...]) -> Host:
        self.opened.append(self.fleet.put_node(node, daemons))
        return self.opened[-1]

    def reject(self, shape: Shape, host: Host) -> Rejection | None:
        if shape not in self._plugins:
            self._plugins[shape] = NodeFilters(shape), Neighbours(shape, self.fleet)
        filters, neighbours = self._plugins[shape]
        neighbours.catch_up()
        return filters.reject(host) or neighbours.reject(host)

    def put(self, pod: PendingPod) -> bool:
        for index in range(self._full[pod.shape], len(self.opened)):
            host = self.opened[index]
            if self.reject(pod.shape, host) is None:
                self.fleet.bind(pod.key, pod.shape, host.name)
                self.packed.setdefault(host, []).append(pod)
                return True
            if index == self._full[pod.shape] and self._plugins[pod.shape][0].reject(host):
                self._full[pod.shape] += 1
        return False

    def waste(self) -> float:
        """The unused fraction of the new nodes' CPU plus that of their memory, measured on capacity."""
        capacity = capacity_of(self.opened[0].node)
        pods = [pod for packed in self.packed.values() for pod in packed]
        return sum(
            1 - sum(pod.shape.requests.get(resource, 0) for pod in pods) / (capacity[resource] * len(self.packed))
            for resource in ("cpu", "memory")
            if capacity.get(resource)
        )


def capacity_of(node: Node) -> dict[str, int]:
    return amounts(node.status.capacity or node.status.allocatable)


def bulk(shape: Shape, host: Host) -> float:
    """The order in which pods are packed, the bulkiest first."""
    return sum(shape.requests.get(name, 0) / size for name in ("cpu", "memory") if (size := host.allocatable.get(name)))
