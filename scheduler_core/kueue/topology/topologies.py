"""The topology flavors of a cluster, their nodes, and what runs on them.

Usage comes in two kinds, because Kueue's does. What admitted workloads `hold` counts in
every flavor that shares their nodes. What a cycle tries out with `add` and `remove` counts
in the one flavor alone, and must be undone before the next object is applied.
"""

from collections.abc import Hashable, Iterable
from typing import Final

from scheduler_core.causes import (
    BadTopologyRequest,
    Cause,
    LevelMissing,
    NoDomains,
    TopologyNotReady,
    TopologyRequired,
    TopologyUnsupported,
)
from scheduler_core.kueue.charging.requests import pod_amounts
from scheduler_core.kueue.settings import Settings
from scheduler_core.kueue.topology.capacity import FreeCapacity
from scheduler_core.kueue.topology.choice import Allotment, DomainChoice
from scheduler_core.kueue.topology.failures import no_room
from scheduler_core.kueue.topology.records import NoRoom, TopologyPlacement, TopologyUsage, in_order
from scheduler_core.kueue.topology.replacement import replacement_request
from scheduler_core.kueue.topology.requests import LevelRequest, Request, asks_for_topology
from scheduler_core.kueue.topology.tree import HOSTNAME, DomainTree
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.owners import OwnedPods
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.queues import ResourceFlavor, ResourceFlavorSpec, Topology
from scheduler_core.objects.selectors import has_labels
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.trace.frames import Domain

_MAX_SURVEYS: Final = 128
_ONE_POD: Final = {"pods": 1}
# A pod with one of these is counted through its workload's assignment.
_PLACED_BY_KUEUE: Final = (
    "kueue.x-k8s.io/podset-required-topology",
    "kueue.x-k8s.io/podset-preferred-topology",
    "kueue.x-k8s.io/podset-unconstrained-topology",
    "kueue.x-k8s.io/podset-slice-required-topology",
    "kueue.x-k8s.io/podset-slice-required-topology-constraints",
)


class Topologies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._flavors: dict[str, ResourceFlavorSpec] = {}
        self._levels: dict[str, tuple[str, ...]] = {}
        self._nodes: dict[str, Node] = {}
        self._other_pods: dict[str, Pod] = {}
        self._owned: OwnedPods | None = None  # Among those. Made when first needed.
        self.changes = 0  # Grows whenever the room on nodes changes outside a cycle.
        self._held: dict[str, dict[tuple[str, ...], dict[str, int]]] = {}  # By flavor and domain.
        # Made when first needed, and dropped when an object changes.
        self._trees: dict[str, DomainTree] = {}
        self._surveys: dict[Hashable, FreeCapacity] = {}

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self._trees.clear()
        self._surveys.clear()

    def apply(self, item: Resource) -> bool:
        """Take in any object. True if Kueue would then retry the inadmissible workloads."""
        name = item.metadata.name
        if isinstance(item, ResourceFlavor):
            changed = self._flavors.get(name, ResourceFlavorSpec()) != item.spec
            retry = changed and item.spec.topology_name is not None
            self._flavors[name] = item.spec
        elif isinstance(item, Topology):
            levels = tuple([level.node_label for level in item.spec.levels])
            changed = retry = self._levels.get(name) != levels
            self._levels[name] = levels
        elif isinstance(item, Node):
            old = self._nodes.get(name)
            changed = old is None or _scheduling_facts(old) != _scheduling_facts(item)
            retry = changed and (self._is_in_a_flavor(item) or self._is_in_a_flavor(old))
            self._nodes[name] = item
        elif isinstance(item, Pod):
            changed, retry = True, self._apply_pod(item) and self._settings.retry_on_pod_end
        else:
            return False
        if changed:
            self.changes += 1
            self._trees.clear()
            self._surveys.clear()
        return retry

    def remove_pods_of(self, workload: Workload) -> bool:
        """The workload has stopped. True if Kueue would then retry the inadmissible workloads."""
        if not self._other_pods:
            return False
        if self._owned is None:
            self._owned = OwnedPods(self._other_pods.values())
        pods = [self._other_pods.pop(key) for key in self._owned.of(workload) if key in self._other_pods]
        for pod in pods:
            self.changes += 1
            for tree in self._trees.values():
                _count_pod(tree, pod, 1)
        return self._settings.retry_on_pod_end and any(
            [self._is_in_a_flavor(self._nodes.get(pod.spec.node_name)) for pod in pods]
        )

    def _apply_pod(self, pod: Pod) -> bool:
        """Follows `nonTasUsageCache.update`."""
        self._owned = None
        old = self._other_pods.pop(pod.key, None)
        counts = pod.spec.node_name != "" and pod.status.phase not in ("Succeeded", "Failed")
        if counts and not any(key in pod.metadata.annotations for key in _PLACED_BY_KUEUE):
            self._other_pods[pod.key] = pod
        if old is None or not self._is_in_a_flavor(self._nodes.get(old.spec.node_name)):
            return False
        if pod.key not in self._other_pods or pod.spec.node_name != old.spec.node_name:
            return True
        now = pod_amounts(pod.spec)
        return any(size > now.get(name, 0) for name, size in pod_amounts(old.spec).items())

    def _is_in_a_flavor(self, node: Node | None) -> bool:
        if node is None:
            return False
        labels = node.metadata.labels
        for name, spec in self._flavors.items():
            levels = self.levels(name)
            if levels and has_labels(spec.node_labels, labels) and all(label in labels for label in levels):
                return True
        return False

    def levels(self, flavor: str) -> tuple[str, ...]:
        """The node labels of the flavor's Topology, from the top down. Empty if it has none."""
        spec = self._flavors.get(flavor)
        return () if spec is None or spec.topology_name is None else self._levels.get(spec.topology_name, ())

    def is_ready(self, flavor: str) -> bool:
        return len(self.levels(flavor)) > 0

    def mismatch(
        self, pod_set: PodSet, flavor: ResourceFlavor, topology_only: bool, covered: Iterable[str]
    ) -> Cause | None:
        """Why topology rules the flavor out, if it does. `covered` are the resources of its group.

        Follows `checkPodSetAndFlavorMatchForTAS`.
        """
        name, aware = flavor.metadata.name, flavor.spec.topology_name is not None
        if not asks_for_topology(pod_set):
            return TopologyRequired(name) if aware and not topology_only else None
        if not aware:
            # It may still give quota for a resource that no container names, such as a transformed one.
            unrelated = pod_amounts(pod_set.template.spec).keys().isdisjoint(covered)
            return None if unrelated else TopologyUnsupported(name)
        if not self.is_ready(name):
            return TopologyNotReady(name)
        if not LevelRequest(pod_set, self.levels(name)).levels_exist:
            return LevelMissing(name)
        return None

    def hold(self, usage: TopologyUsage) -> None:
        self._keep(usage, 1)

    def release(self, usage: TopologyUsage) -> None:
        self._keep(usage, -1)

    def add(self, usage: TopologyUsage) -> None:
        if self.is_ready(usage.flavor):
            _use(self.tree(usage.flavor), usage, 1)

    def remove(self, usage: TopologyUsage) -> None:
        if self.is_ready(usage.flavor):
            _use(self.tree(usage.flavor), usage, -1)

    def _keep(self, usage: TopologyUsage, sign: int) -> None:
        self.changes += 1
        held = self._held.setdefault(usage.flavor, {})
        for domain in usage.domains:
            totals = held.setdefault(domain.values, {})
            for amounts in (usage.per_pod, _ONE_POD):
                for name, size in amounts.items():
                    totals[name] = totals.get(name, 0) + sign * size * domain.count
        for flavor, tree in self._trees.items():
            if self._sees(flavor, usage.flavor):
                _use(tree, usage, sign)

    def _sees(self, flavor: str, other: str) -> bool:
        """Whether usage in `other` counts in `flavor`. Kueue can tell only where both go down to nodes."""
        if flavor == other:
            return True
        return self._settings.overlapping_flavors and self.levels(flavor)[-1:] == self.levels(other)[-1:] == (HOSTNAME,)

    def tree(self, flavor: str) -> DomainTree:
        """Follows `TASFlavorCache.snapshot`."""
        tree = self._trees.get(flavor)
        if tree is not None:
            return tree
        nodes = [self._nodes[name] for name in sorted(self._nodes)]
        tree = self._trees[flavor] = DomainTree(self._flavors[flavor], self.levels(flavor), nodes)
        for pod in self._other_pods.values():
            _count_pod(tree, pod, -1)
        for other, held in self._held.items():
            if self._sees(flavor, other):
                for values, totals in held.items():
                    if values in tree.leaf_of:
                        tree.change(tree.leaf_of[values], totals, -1, False)
        return tree

    def fits(self, usages: list[TopologyUsage]) -> bool:
        """Kueue's last look before it admits. Each pod set is tested alone, and pod slots are not counted.

        Follows `TASFlavorSnapshot.Fits`.
        """
        for usage in usages:
            tree = self.tree(usage.flavor)
            for domain in usage.domains:
                leaf = tree.leaf_of.get(domain.values)
                if leaf is None or not usage.per_pod:
                    return False
                room = None if self._settings.full_node_is_full else tree.room_with_full_as_empty(leaf, False)[0]
                for name, size in usage.per_pod.items():
                    free = tree.column(name, False)[leaf] if room is None else room.get(name, 0)
                    if size > 0 and free < size * domain.count:
                        return False
        return True

    def place(self, requests: list[Request], as_if_empty: bool = False) -> TopologyPlacement:
        """Domains for a workload's pod sets. `as_if_empty` ignores what Kueue's workloads hold.

        Follows `FindTopologyAssignmentsForWorkload`.
        """
        placement = TopologyPlacement({}, [], None)
        for flavor in sorted({request.flavor for request in requests}):
            tree = self.tree(flavor)
            assumed: list[TopologyUsage] = []
            seen = 0
            for group in _groups([request for request in requests if request.flavor == flavor]):
                for usage in placement.usage[seen:]:
                    if self._sees(flavor, usage.flavor):
                        self._assume(tree, usage, 1)
                        assumed.append(usage)
                seen = len(placement.usage)
                failure = self._place_group(tree, group, as_if_empty, placement)
                if failure is not None:
                    placement.failure = placement.failure or failure
                    break
            for usage in assumed:
                self._assume(tree, usage, -1)
        return placement

    def replacement(self, lost: Request, kept: list[Domain]) -> Request | None:
        return replacement_request(self.tree(lost.flavor), lost, kept)

    def _assume(self, tree: DomainTree, usage: TopologyUsage, sign: int) -> None:
        """`addAssumedUsage`: count an earlier pod set against the workload's later ones, or undo that."""
        amounts = _with_slot(usage.per_pod) if self._settings.earlier_pod_sets_take_slots else usage.per_pod
        for domain in usage.domains:
            leaf = tree.leaf_of.get(domain.values)
            if leaf is not None:
                tree.assume(leaf, amounts, sign * domain.count)

    def _place_group(
        self, tree: DomainTree, group: list[Request], as_if_empty: bool, placement: TopologyPlacement
    ) -> NoRoom | None:
        """Follows `findLeaderAndWorkers`."""
        request = group[0]
        leader = group[1] if len(group) > 1 else None
        if leader is not None and leader.count > request.count:
            request, leader = leader, request
        asked = LevelRequest(request.pod_set, tree.levels)
        if asked.fault or not tree.leaf_of:
            cause: Cause = BadTopologyRequest(asked.fault) if asked.fault else NoDomains(tree.levels[asked.level])
            level = "" if asked.fault else tree.levels[asked.level]
            return NoRoom(request.pod_set.name, request.flavor, tree.name, cause, level, left_out=tree.left_out)
        capacity = self._survey(tree, request, leader, asked, as_if_empty)
        choice = DomainChoice(capacity, asked, request.count, self._settings)
        lots = choice.make()
        if lots is None:
            return no_room(choice, request, leader)
        _grant(placement, tree, request, lots)
        if leader is not None:
            _grant(placement, tree, leader, [Allotment(lot.domain, 1, True) for lot in lots if lot.leader])
        return None

    def _survey(
        self, tree: DomainTree, request: Request, leader: Request | None, asked: LevelRequest, as_if_empty: bool
    ) -> FreeCapacity:
        key = (request.flavor, request.needs, request.filters, leader and leader.needs, asked.layers, as_if_empty)
        capacity = self._surveys.pop(key, None) or FreeCapacity(
            tree, request, leader, asked, as_if_empty, self._settings
        )
        if len(self._surveys) >= _MAX_SURVEYS:
            del self._surveys[next(iter(self._surveys))]
        self._surveys[key] = capacity
        capacity.catch_up()
        return capacity


def _count_pod(tree: DomainTree, pod: Pod, sign: int) -> None:
    if pod.spec.node_name in tree.leaf_of_node:
        for amounts in (pod_amounts(pod.spec), _ONE_POD):
            tree.change(tree.leaf_of_node[pod.spec.node_name], amounts, sign, True)


def _scheduling_facts(node: Node) -> object:
    conditions = {condition.type: condition.status for condition in node.status.conditions}
    return node.metadata.labels, node.metadata.annotations, node.spec, node.status.allocatable, conditions


def _groups(requests: list[Request]) -> list[list[Request]]:
    groups: dict[str, list[Request]] = {}
    for index, request in enumerate(requests):
        groups.setdefault(str(index) if request.group is None else request.group, []).append(request)
    return list(groups.values())


def _with_slot(per_pod: dict[str, int]) -> dict[str, int]:
    return per_pod | {"pods": per_pod.get("pods", 0) + 1}


def _use(tree: DomainTree, usage: TopologyUsage, sign: int) -> None:
    """`updateTASUsage`."""
    amounts = _with_slot(usage.per_pod)
    for domain in usage.domains:
        leaf = tree.leaf_of.get(domain.values)
        if leaf is not None:  # Its node may have gone, or be no longer ready.
            tree.change(leaf, amounts, -sign * domain.count, False)


def _grant(placement: TopologyPlacement, tree: DomainTree, request: Request, lots: list[Allotment]) -> None:
    """Follows `buildAssignment`."""
    domains = in_order([Domain(tree.values(tree.paths[lot.domain]), lot.pods) for lot in lots if lot.pods != 0])
    placement.domains[request.pod_set.name] = domains
    placement.usage.append(TopologyUsage(request.flavor, domains, request.per_pod))
