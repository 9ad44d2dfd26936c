"""The cluster autoscaler's scale-up.

Every ten seconds it takes the pods that kube-scheduler has marked unschedulable, sets
aside those that nodes on order will hold, estimates for each node group how many nodes
the rest need, and lets the expanders pick one group to grow. It binds nothing. A scan
that could only repeat the last one is not run, so that a replay comes to rest.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_core.nodes import is_over
from scheduler_core.nodes.autoscaler.estimate import Packing, bulk, capacity_of
from scheduler_core.nodes.autoscaler.expanders import draw, expanders_of, finalists, minor_version
from scheduler_core.nodes.autoscaler.groups import NodeGroup, node_groups
from scheduler_core.nodes.kube.filters import NodeFilters
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.profiles import GPU, deployment_of
from scheduler_core.nodes.state.backlog import Backlog, PendingPod
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.objects.nodes import AUTOSCALER, DaemonSet
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.trace.nodes import AutoscalerScan, ScaleOption

SCAN_SECONDS = 10
AT_MAXIMUM = "max node group size reached"
_BACKOFF_SECONDS = 300
_LOWEST_PRIORITY = -10
_YOUNG_SECONDS, _YOUNG_GPU_SECONDS = 2, 30
_LARGEST_ESTIMATE = 1000
_HEADROOM_CAPS_SINCE = 28


@dataclass(frozen=True, slots=True)
class OrderedNode:
    """A node that the cloud has been asked for."""

    ready_at: float
    group: str
    node: Node
    daemons: tuple[Shape, ...]


class Autoscaler:
    def __init__(self, ledger: NodeLedger, backlog: Backlog, shape_id: Callable[[Shape], int]) -> None:
        self._ledger, self._backlog, self._shape_id = ledger, backlog, shape_id
        self._scenario = ledger.cluster.scenario
        self.orders: list[OrderedNode] = []
        self.scans = 0
        self.has_drawn = False
        self._ordered: dict[str, list[str]] = {}  # The names of the nodes that the replay ordered, by group.
        self._refused: set[str] = set()  # The pods for which it has said that no group helps.
        self._next_scan = 0.0
        self.configure(0)

    def configure(self, at: float) -> None:
        cluster = self._ledger.cluster
        self.groups = node_groups(cluster) if self._scenario.autoscale else []
        self.expanders = expanders_of(cluster)
        self._flags = deployment_of(cluster, AUTOSCALER)[1]
        self._headroom_caps = (minor_version(cluster) or _HEADROOM_CAPS_SINCE) >= _HEADROOM_CAPS_SINCE
        self._daemons: dict[str, tuple[Shape, ...]] = {}
        self._settled: tuple[int, ...] | None = None
        for group in self.groups:
            self._order(group, min(group.target - self._size(group), _LARGEST_ESTIMATE), at)

    def next_scan(self, now: float) -> float | None:
        if not self.groups or next(self._backlog.parked("unschedulable"), None) is None:
            return None
        if self._settled != self._situation():
            return max(self._next_scan, math.ceil(now / SCAN_SECONDS) * SCAN_SECONDS)
        return _BACKOFF_SECONDS if any(self._in_backoff(group, self._next_scan - 1) for group in self.groups) else None

    def take_ready(self, at: float) -> list[OrderedNode]:
        ready = [order for order in self.orders if order.ready_at <= at]
        self.orders = self.orders[len(ready) :]
        return ready

    def scan(self, at: float) -> AutoscalerScan | None:
        due = self.next_scan(at)
        if due is None or due > at:
            return None
        self._next_scan, self._settled = (at // SCAN_SECONDS + 1) * SCAN_SECONDS, None
        pods = self._helpless_pods()
        gpu_pods = [pod for pod in pods if GPU in pod.shape.requests]
        if _all_younger(pods, at, _YOUNG_SECONDS) or _all_younger(gpu_pods, at, _YOUNG_GPU_SECONDS):
            return None
        options = self.expanders.narrow([self._option(group, pods, at) for group in self.groups]) if pods else []
        scan = AutoscalerScan(
            pods=tuple(pod.key for pod in pods), options=tuple(options), expanders=self.expanders.names
        )
        if best := finalists(options):
            return self._grow(scan, best, at)
        self._settled = self._situation()
        if self._refused.issuperset(scan.pods):
            return None
        self._refused.update(scan.pods)
        self.scans += 1
        return scan

    def _situation(self) -> tuple[int, ...]:
        return self._backlog.parkings, self._ledger.fleet.epoch, len(self._ledger.fleet.hosts)

    def _helpless_pods(self) -> list[PendingPod]:
        coming = Packing(self._ledger.fleet)
        for order in self.orders:
            coming.open(order.node, order.daemons)
        return [
            pod
            for pod in sorted(self._backlog.parked("unschedulable"), key=lambda p: (-p.shape.priority, p.turn))
            if pod.shape.priority >= _LOWEST_PRIORITY
            and not self._ledger.ranking(pod.shape).verdict().feasible
            and not coming.put(pod)
        ]

    def _option(self, group: NodeGroup, pods: list[PendingPod], at: float) -> ScaleOption:
        option = ScaleOption(group=group.name, size=self._size(group), max_size=group.limit)
        template = group.new_node("template node 0")
        if skipped := self._obstacle(group, template, at):
            return replace(option, skipped=skipped)
        assert template is not None
        packing, daemons = Packing(self._ledger.fleet), self._daemons_of(group, template)
        first = packing.open(template, daemons)
        rejections = {shape: packing.reject(shape, first) for shape in dict.fromkeys(pod.shape for pod in pods)}
        if all(rejections.values()):
            reasons = {reason for rejection in rejections.values() if rejection for reason in rejection.reasons}
            return replace(option, skipped=", ".join(sorted(reasons)))
        most = min(_LARGEST_ESTIMATE, self._headroom(group, template) if self._headroom_caps else _LARGEST_ESTIMATE)
        for pod in sorted((p for p in pods if not rejections[p.shape]), key=lambda p: -bulk(p.shape, first)):
            # If the last node is still empty, another like it would not help.
            if not packing.put(pod) and len(packing.packed) == len(packing.opened) < most:
                packing.open(group.new_node(f"template node {len(packing.opened)}") or template, daemons)
                packing.put(pod)
        return replace(
            option,
            pods=dict(Counter(self._shape_id(pod.shape) for packed in packing.packed.values() for pod in packed)),
            nodes=len(packing.packed),
            pods_per_node=max(map(len, packing.packed.values())),
            waste=packing.waste(),
            priority=self.expanders.priority(group.name),
        )

    def _obstacle(self, group: NodeGroup, template: Node | None, at: float) -> str:
        if self._size(group) >= group.limit:
            return AT_MAXIMUM
        if self._in_backoff(group, at):
            return "in backoff after failed scale-up"
        if group.status and group.status.health.status == "Unhealthy":
            return "not ready for scale-up"
        if template is None:
            return "the input does not show what its nodes are like"
        return "" if self._headroom(group, template) > 0 else "max cluster limit reached"

    def _in_backoff(self, group: NodeGroup, at: float) -> bool:
        return at < _BACKOFF_SECONDS and group.status is not None and group.status.scale_up.status == "Backoff"

    def _size(self, group: NodeGroup) -> int:
        names = [*(node.metadata.name for node in group.members), *self._ordered.get(group.name, ())]
        present = sum(name in self._ledger.fleet.hosts for name in names)
        return present + sum(order.group == group.name for order in self.orders)

    def _headroom(self, group: NodeGroup, template: Node) -> int:
        """How many more nodes the group's maximum and the cluster-wide limits allow."""
        nodes = [*(host.node for host in self._ledger.fleet.hosts.values()), *(order.node for order in self.orders)]
        room = [group.limit - self._size(group)]
        if most := int(self._flags.get("max-nodes-total", 0)):
            room.append(most - len(nodes))
        for flag, resource, unit in (("cores-total", "cpu", 1000), ("memory-total", "memory", 2**30)):
            if flag in self._flags and (each := capacity_of(template).get(resource)):
                used = sum(capacity_of(node).get(resource, 0) for node in nodes)
                room.append((int(self._flags[flag].rpartition(":")[2]) * unit - used) // each)
        return min(room)

    def _grow(self, scan: AutoscalerScan, best: list[ScaleOption], at: float) -> AutoscalerScan:
        chosen = draw(best, self._scenario.seed, self.scans)
        self.scans += 1
        group = next(group for group in self.groups if group.name == chosen.group)
        added = min(chosen.nodes, self._headroom(group, group.new_node("") or Node()))
        self._order(group, added, at)
        self.has_drawn |= len(best) > 1
        drawn_from = tuple(option.group for option in best) if len(best) > 1 else ()
        return replace(scan, chosen=group.name, added=added, ready_at=self.orders[-1].ready_at, drawn_from=drawn_from)

    def _order(self, group: NodeGroup, count: int, at: float) -> None:
        names = self._ordered.setdefault(group.name, [])
        for _ in range(count):
            name = f"{group.name.rpartition('/')[2]}-new-{len(names) + 1}"
            while name in self._ledger.fleet.hosts or any(order.node.metadata.name == name for order in self.orders):
                name += "x"
            if node := group.new_node(name):
                names.append(name)
                ready_at = at + self._scenario.provision_seconds
                self.orders.append(OrderedNode(ready_at, group.name, node, self._daemons_of(group, node)))

    def _daemons_of(self, group: NodeGroup, template: Node) -> tuple[Shape, ...]:
        """The DaemonSet and static pods of the member that is copied, or else the DaemonSets that would run."""
        if group.name not in self._daemons:
            cluster, shapes = self._ledger.cluster, self._ledger.shapes
            if group.model is not None:
                pods = [pod for pod in cluster.all(Pod) if pod.spec.node_name == group.model.metadata.name]
                found = [shapes.of(p.metadata, p.spec) for p in sorted(pods, key=lambda p: p.key) if _is_daemon(p)]
            else:
                sets = [(each, each.spec.template) for each in sorted(cluster.all(DaemonSet), key=lambda d: d.key)]
                found = [shapes.of(replace(t.metadata, namespace=d.metadata.namespace), t.spec) for d, t in sets]
                found = [shape for shape in found if not NodeFilters(shape).reject(Host(template))]
            self._daemons[group.name] = tuple(found)
        return self._daemons[group.name]


def _is_daemon(pod: Pod) -> bool:
    return not is_over(pod) and any(owner.kind in ("DaemonSet", "Node") for owner in pod.metadata.owner_references)


def _all_younger(pods: list[PendingPod], at: float, seconds: float) -> bool:
    return bool(pods) and at - min(pod.created for pod in pods) < seconds
