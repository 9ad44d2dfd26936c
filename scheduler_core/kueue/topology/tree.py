"""One flavor's domains, and the room left in the lowest of them.

Domains are numbered from the leaves upwards, and within a level in the order of their
label values. So a lower number wins every tie that Kueue breaks by name, and a domain's
children are a run of numbers. Room is a column of integers for each resource. Each change
is noted in a journal, from which a `Survey` recounts only the leaves that moved.
"""

from collections.abc import Hashable
from typing import Final

from scheduler_core.kueue.topology.records import Ignored
from scheduler_core.kueue.topology.requests import Request
from scheduler_core.objects.pods import Node, Taint, Toleration
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ResourceFlavorSpec
from scheduler_core.objects.selectors import has_labels, term_matches, tolerates

HOSTNAME: Final = "kubernetes.io/hostname"
_MAX_FILTERS: Final = 256

Bar = tuple[str, str]  # The cause and subject of an `Exclusion`.


def why_ignored(node: Node, levels: tuple[str, ...]) -> Ignored | None:
    """Why Kueue leaves a node out of the topology, if it does. Follows `nodesCache.sync` and `nodesCache.find`."""
    for label in levels:
        if label not in node.metadata.labels:
            return ("label", label)
    if node.spec.unschedulable:
        return ("cordoned", "")
    ready = [condition.status for condition in node.status.conditions if condition.type == "Ready"]
    return None if ready[:1] == ["True"] else ("not-ready", "")


class DomainTree:
    def __init__(self, flavor: ResourceFlavorSpec, levels: tuple[str, ...], nodes: list[Node]) -> None:
        self.name = flavor.topology_name or ""
        self.levels = levels
        self.by_host = levels[-1] == HOSTNAME
        self.paths: list[tuple[str, ...]] = []  # Each domain's label values, from the top level down.
        self.parents: list[int] = []
        self.children: list[list[int]] = []
        self.at_level: list[list[int]] = []
        self.leaf_of: dict[tuple[str, ...], int] = {}  # By the values that an assignment names it with.
        self.leaf_of_node: dict[str, int] = {}
        self.left_out: dict[Ignored, int] = {}
        self.journal: list[int] = []
        self.epoch = 0  # Grows each time that the journal starts again.
        self._tolerations = flavor.tolerations
        self._first_nodes: list[Node] = []
        self._free: dict[str, list[int]] = {}
        self._free_if_empty: dict[str, list[int]] = {}  # Without what Kueue's own workloads hold.
        self._assumed: dict[int, dict[str, int]] = {}  # By leaf: what the workload's earlier pod sets have taken.
        self._barred: dict[Hashable, dict[int, Bar]] = {}
        self._plant([node for node in nodes if has_labels(flavor.node_labels, node.metadata.labels)])

    def _plant(self, nodes: list[Node]) -> None:
        members: dict[tuple[str, ...], list[Node]] = {}
        for node in nodes:
            cause = why_ignored(node, self.levels)
            if cause is not None:
                self.left_out[cause] = self.left_out.get(cause, 0) + 1
            else:
                members.setdefault(self.values(self._path(node)), []).append(node)
        self.paths = sorted([self._path(group[0]) for group in members.values()])
        self.at_level = [list(range(len(self.paths)))]
        self.children = [[] for _ in self.paths]
        for leaf, path in enumerate(self.paths):
            self.leaf_of[self.values(path)] = leaf
            self._first_nodes.append(members[self.values(path)][0])
        for values, group in members.items():
            for node in group:
                leaf = self.leaf_of_node[node.metadata.name] = self.leaf_of[values]
                allocatable = {name: amount(name, size) for name, size in node.status.allocatable.items()}
                self.change(leaf, allocatable, 1, True)
        while len(self.at_level) < len(self.levels):
            self.at_level.insert(0, self._group(self.at_level[0]))
        self.parents.extend([-1] * len(self.at_level[0]))

    def _group(self, domains: list[int]) -> list[int]:
        """Add the level above these domains."""
        above: list[int] = []
        for domain in domains:
            path = self.paths[domain][:-1]
            if not above or self.paths[-1] != path:
                above.append(len(self.paths))
                self.paths.append(path)
                self.children.append([])
            self.children[above[-1]].append(domain)
            self.parents.append(above[-1])
        return above

    def _path(self, node: Node) -> tuple[str, ...]:
        return tuple([node.metadata.labels[label] for label in self.levels])

    def values(self, path: tuple[str, ...]) -> tuple[str, ...]:
        """How an assignment names a leaf: a node by its hostname alone."""
        return path[-1:] if self.by_host else path

    def column(self, resource: str, as_if_empty: bool) -> list[int]:
        if resource not in self._free:
            self._free[resource] = [0] * len(self.leaf_of)
            self._free_if_empty[resource] = [0] * len(self.leaf_of)
        return self._free_if_empty[resource] if as_if_empty else self._free[resource]

    def change(self, leaf: int, amounts: dict[str, int], times: int, even_if_empty: bool) -> None:
        """Give a leaf `times` these amounts, or take them if it is negative."""
        for resource, size in amounts.items():
            self.column(resource, False)[leaf] += size * times
            if even_if_empty:
                self._free_if_empty[resource][leaf] += size * times
        if len(self.journal) > 8 * len(self.leaf_of) + 64:
            self.journal.clear()
            self.epoch += 1
        self.journal.append(leaf)

    def assume(self, leaf: int, amounts: dict[str, int], times: int) -> None:
        self.change(leaf, amounts, -times, True)
        assumed = self._assumed.setdefault(leaf, {})
        for resource, size in amounts.items():
            assumed[resource] = assumed.get(resource, 0) + size * times

    def room_with_full_as_empty(self, leaf: int, as_if_empty: bool) -> tuple[dict[str, int], dict[str, int]]:
        """A leaf's room before and after the workload's earlier pod sets, as a faulty `LazyRequests` gives it."""
        assumed = self._assumed.get(leaf, {})
        room = {name: free[leaf] + assumed.get(name, 0) for name, free in self._free.items()}
        if as_if_empty or not any(room.values()):
            room = {name: free[leaf] + assumed.get(name, 0) for name, free in self._free_if_empty.items()}
        return room, less_unless_full(room, assumed, room)

    def barred(self, request: Request) -> dict[int, Bar]:
        """The leaves that its pods may not use. Kueue looks at nodes only where they are the lowest level."""
        barred = self._barred.get(request.filters)
        if barred is None:
            if len(self._barred) >= _MAX_FILTERS:
                self._barred.clear()
            barred = self._barred[request.filters] = {}
            tolerations = request.pod_set.template.spec.tolerations + self._tolerations
            for leaf, node in enumerate(self._first_nodes if self.by_host else []):
                cause = _bar(node, request, tolerations)
                if cause is None and request.within and self.paths[leaf][: len(request.within)] != request.within:
                    cause = ("topologyDomain", "")
                if cause is not None:
                    barred[leaf] = cause
        return barred


def less_unless_full(room: dict[str, int], taken: dict[str, int], untouched: dict[str, int]) -> dict[str, int]:
    """A faulty `LazyRequests` takes a result of all zeros for no result, and gives what it started from."""
    left = room | {name: room.get(name, 0) - size for name, size in taken.items()}
    return left if any(left.values()) else untouched


def _bar(node: Node, request: Request, tolerations: tuple[Toleration, ...]) -> Bar | None:
    """Follows `FindFeasibleNodes`."""
    for taint in node.spec.taints:
        if taint.effect in ("NoSchedule", "NoExecute") and not any(_covers(each, taint) for each in tolerations):
            return "taint", f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
    meta = node.metadata
    if not has_labels(request.pod_set.template.spec.node_selector, meta.labels):
        return "nodeSelector", ""
    affinity = request.affinity
    if affinity is None or any(term_matches(term, meta.name, meta.labels) for term in affinity.node_selector_terms):
        return None
    return "affinity", ""


def _covers(toleration: Toleration, taint: Taint) -> bool:
    """Kueue always honours the numeric operators, which kube-scheduler keeps behind a gate."""
    if toleration.operator not in ("Gt", "Lt"):
        return tolerates(toleration, taint)
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    try:
        excess = int(taint.value) - int(toleration.value)
    except ValueError:
        return False
    return excess > 0 if toleration.operator == "Gt" else excess < 0
