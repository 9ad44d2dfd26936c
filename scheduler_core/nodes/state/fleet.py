"""The nodes, and the pods on them.

Every bind, release and new node goes into a journal. Whatever caches a view of the
fleet remembers how far it has read, and so pays only for what has changed since.
"""

from collections import Counter

from scheduler_core.cluster import Cluster
from scheduler_core.nodes import is_over
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.order import NodeOrder
from scheduler_core.nodes.state.shapes import Shape, Shapes, add
from scheduler_core.objects.pods import Namespace, Node, Pod


class Fleet:
    def __init__(self) -> None:
        self.hosts: dict[str, Host] = {}
        self.host_of: dict[str, Host] = {}  # By pod.
        self.with_pod_terms: dict[str, Shape] = {}  # The bound pods whose affinity bears on other pods.
        self.namespaces: dict[str, dict[str, str]] = {}
        self.image_sizes: dict[str, dict[str, int]] = {}  # By image, then by node.
        # A shape that came to a host (1) or left it (-1). With no shape, the host itself is new.
        self.journal: list[tuple[Host, Shape | None, int]] = []
        self.epoch = 0  # Grows when the journal cannot tell what changed.
        self._order: NodeOrder | None = None

    @classmethod
    def of(cls, cluster: Cluster, shapes: Shapes) -> "Fleet":
        fleet = cls()
        for namespace in cluster.all(Namespace):
            fleet.put_namespace(namespace)
        for node in sorted(cluster.all(Node), key=lambda node: node.metadata.name):
            fleet.put_node(node)
        for pod in sorted(cluster.all(Pod), key=lambda pod: pod.key):
            if pod.spec.node_name in fleet.hosts and not is_over(pod):
                fleet.bind(pod.key, shapes.of(pod.metadata, pod.spec), pod.spec.node_name)
        fleet.journal.clear()
        return fleet

    @property
    def version(self) -> tuple[int, int]:
        return self.epoch, len(self.journal)

    @property
    def order(self) -> NodeOrder:
        if self._order is None:
            self._order = NodeOrder(self.hosts.values())
        return self._order

    def sketch(self) -> "Fleet":
        """A fleet to try new nodes in. It shares the present hosts, so bind nothing to those."""
        other = Fleet()
        other.hosts, other.host_of = dict(self.hosts), dict(self.host_of)
        other.with_pod_terms, other.namespaces = dict(self.with_pod_terms), self.namespaces
        return other

    def put_namespace(self, namespace: Namespace) -> None:
        self.namespaces[namespace.metadata.name] = namespace.metadata.labels
        self.epoch += 1

    def namespace_labels(self, name: str) -> dict[str, str]:
        return self.namespaces.get(name, {}) | {"kubernetes.io/metadata.name": name}

    def put_node(self, node: Node, daemons: tuple[Shape, ...] = ()) -> Host:
        """Add a node, or replace one and keep its pods."""
        host = Host(node)
        pods = self.remove_node(host.name)
        pods.update({f"{host.name} daemon {index}": shape for index, shape in enumerate(daemons)})
        self.hosts[host.name], self._order = host, None
        self.journal.append((host, None, 0))
        for image in node.status.images:
            for name in image.names:
                self.image_sizes.setdefault(name, {})[host.name] = image.size_bytes
        for key, shape in pods.items():
            self.bind(key, shape, host.name)
        return host

    def remove_node(self, name: str) -> dict[str, Shape]:
        """Returns the pods that were on it."""
        if name not in self.hosts:
            return {}
        pods = dict(self.hosts[name].pods)
        for key in pods:
            self.release(key)
        for sizes in self.image_sizes.values():
            sizes.pop(name, None)
        del self.hosts[name]
        self._order = None
        self.epoch += 1
        return pods

    def bind(self, key: str, shape: Shape, node: str) -> None:
        host = self.host_of[key] = self.hosts[node]
        host.pods[key] = shape
        host.ports += shape.ports
        if shape.has_pod_terms:
            self.with_pod_terms[key] = shape
        self._count(host, shape, 1)

    def release(self, key: str) -> None:
        host = self.host_of.pop(key, None)
        if host is None:
            return
        shape = host.pods.pop(key)
        host.ports = list((Counter(host.ports) - Counter(shape.ports)).elements())
        self.with_pod_terms.pop(key, None)
        self._count(host, shape, -1)

    def _count(self, host: Host, shape: Shape, sign: int) -> None:
        add(host.requested, shape.requests, sign)
        add(host.floored_requested, shape.floored_requests, sign)
        host.evenness.clear()
        self.journal.append((host, shape, sign))
