"""Whom kube-scheduler would evict for a pod that fits no node: a dry run of its DefaultPreemption plugin.

The replay evicts no pod, so this serves findings only. It knows no PodDisruptionBudgets, which the real one prefers
not to break.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from scheduler_core.nodes.kube.filters import NodeFilters
from scheduler_core.nodes.kube.inter_pod import ALONE, Neighbours
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.times import parse_time

_NOW = float("inf")  # When a pod started that has no start time.
_LOWEST_PRIORITY = -(2**31)


class NodeEviction(NamedTuple):
    """They sort as pickOneNodeForPreemption prefers them."""

    cost: tuple[float, ...]
    node: str
    victims: tuple[str, ...]  # Empty if earlier evictions left room.


class DryRun:
    """It changes the ledger that it is given."""

    def __init__(self, ledger: NodeLedger) -> None:
        self._fleet = ledger.fleet
        starts = ((pod.key, pod.status.start_time) for pod in ledger.cluster.all(Pod))
        self._started = {key: parse_time(time) for key, time in starts if time}
        self.work = 0  # How many nodes and pods it has looked at.

    def options(self, shape: Shape) -> list[NodeEviction]:
        """Each node on which evictions would make room, the likeliest first."""
        filters, neighbours = NodeFilters(shape), Neighbours(shape, self._fleet)
        return sorted(filter(None, (self._on(host, filters, neighbours) for host in self._fleet.hosts.values())))

    def place(self, shape: Shape, pods: list[str], options: list[NodeEviction]) -> Iterator[NodeEviction]:
        """Makes room for pods of one shape in turn, and binds them, for as long as that works."""
        filters, neighbours, heap = NodeFilters(shape), Neighbours(shape, self._fleet), options[:]
        for pod in pods:
            chosen = self._best(heap, filters, neighbours)
            if chosen is None and (shape.spread or shape.has_pod_terms):  # The last pods may have opened other nodes.
                chosen = self._best(heap := self.options(shape), filters, neighbours)
            if chosen is None:
                return
            for victim in chosen.victims:
                self._fleet.release(victim)
            self._fleet.bind(pod, shape, chosen.node)
            heapq.heappush(heap, chosen._replace(cost=()))
            yield chosen

    def _best(self, heap: list[NodeEviction], filters: NodeFilters, neighbours: Neighbours) -> NodeEviction | None:
        """An entry may be out of date, so it is worked out again before it counts."""
        while heap:
            known = heapq.heappop(heap)
            now = self._on(self._fleet.hosts[known.node], filters, neighbours)
            if now == known:
                return now
            if now is not None:
                heapq.heappush(heap, now)
        return None

    def _on(self, host: Host, filters: NodeFilters, neighbours: Neighbours) -> NodeEviction | None:
        """SelectVictimsOnNode: all lower pods go, and as many as leave room come back, the most important first."""

        def fits() -> bool:
            neighbours.catch_up()
            return not (filters.by_load(host) or neighbours.reject(host))

        self.work += 1
        neighbours.catch_up()
        if filters.by_node(host) or neighbours.reject(host) is ALONE:
            return None
        lower = {key: each for key, each in host.pods.items() if each.priority < filters.shape.priority}
        self.work += len(lower)
        for key in lower:
            self._fleet.release(key)
        is_possible, victims = fits(), []
        for key in sorted(lower, key=lambda key: (-lower[key].priority, self._started.get(key, _NOW), key)):
            self._fleet.bind(key, lower[key], host.name)
            if is_possible and not fits():
                self._fleet.release(key)
                victims.append(key)
        for key in victims:
            self._fleet.bind(key, lower[key], host.name)
        if not (is_possible and victims):
            return NodeEviction((_LOWEST_PRIORITY - 1,), host.name, ()) if is_possible else None
        priorities = [lower[key].priority for key in victims]
        summed = sum(each - _LOWEST_PRIORITY for each in priorities)
        cost = (priorities[0], summed, len(victims), -self._started.get(victims[0], _NOW))
        return NodeEviction(cost, host.name, tuple(victims))
