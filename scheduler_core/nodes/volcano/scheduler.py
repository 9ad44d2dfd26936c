"""Volcano's agent scheduler (`pkg/agentscheduler`, August 2026).

Workers choose up to three candidate nodes each from a private snapshot, and one binder
then accepts or refuses their results. A snapshot carries each node's BindGeneration
and is good for one bind to that node; a result with no acceptable candidate is a
conflict, and its pod goes back to the front of the queue.

The real interleaving depends on threads. The replay goes in rounds: every worker takes
a pod and a snapshot, then the binder handles the results in order. A lone worker takes
two pods, because it does not wait for the binder.
"""

from collections import Counter, deque

from msgspec.structs import replace

from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.ranking import count_reasons
from scheduler_core.nodes.state.backlog import Backlog, PendingPod
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.objects.nodes import NodeScenario
from scheduler_core.trace.nodes import CandidateNode, Failure, NodeResult, Placement, Rejection

ROUND_SECONDS = 0.004
CANDIDATES = 3
SHARD = "NodeShard"
OUTSIDE = Rejection(plugin=SHARD, reasons=("node isn't in scheduler node shard",))
PASSED_OVER = Rejection(plugin=SHARD, reasons=("outside the shard, and a node of the shard fits",))


def agent_table(ledger: NodeLedger, shape: Shape) -> dict[str, NodeResult]:
    """Every node as a worker sees it: the shard first, then idle resources, then the predicates."""
    agent, hosts, ranking = ledger.setup.agent, ledger.fleet.hosts, ledger.ranking(shape)
    table = ranking.table(None if agent.sharding == "none" else set(agent.shard_nodes))
    if agent.sharding == "soft" and all(result.filter for result in table.values()):
        table = ranking.table()
    lone = sum(result.filter is None for result in table.values()) == 1
    outside = NodeResult(filter=OUTSIDE if agent.sharding == "hard" else PASSED_OVER, scores={}, total=None)
    for name, result in table.items():
        if result.filter or lone:  # A lone node is not scored.
            rejection = ranking.filters.by_room(hosts[name]) or result.filter
            table[name] = NodeResult(filter=rejection, scores={}, total=None)
    return {name: table.get(name, outside) for name in sorted(hosts)}


class AgentScheduler:
    def __init__(self, ledger: NodeLedger, scenario: NodeScenario, full: bool) -> None:
        self._ledger, self._scenario, self._full = ledger, scenario, full
        self.backlog = Backlog(ledger.fleet, self._outcome)
        self._urgent: deque[PendingPod] = deque()
        self._generation: Counter[str] = Counter()
        self._bound_at_generation: dict[str, int] = {}
        self._rises_at: dict[str, float] = {}  # With `bindSeconds`: when a node's last bind shows in snapshots.
        self._race_node = ""  # Where the cache wrongly holds the pod that the race struck.
        self._next_round = 0.0
        self._stalled_at: tuple[int, int] | None = None  # The fleet's version after a round that led nowhere.

    def takes(self, shape: Shape) -> bool:
        return shape.scheduler == self._ledger.setup.agent.name and shape.scheduler not in self._ledger.setup.profiles

    def next_due(self) -> float | None:
        waits = [self.backlog.wake_at, *(self._rises_at.values() if self._urgent else ())]
        retries = self._urgent and self._stalled_at != self._ledger.fleet.version
        if retries or (self.backlog.has_work and len(self._urgent) < self._slots):
            return self._next_round
        return min((max(wait, self._next_round) for wait in waits if wait is not None), default=None)

    def remove(self, key: str) -> None:
        if key in self.backlog.pods:
            self.backlog.remove(key)
            self._urgent = deque(pod for pod in self._urgent if pod.key != key)

    def run(self, at: float) -> list[Placement]:
        """One round, if one is due."""
        due = self.next_due()
        if due is None or due > at:
            return []
        for node in [node for node, moment in self._rises_at.items() if moment <= at]:
            del self._rises_at[node]
            self._generation[node] += 1
        self.backlog.stir(at)
        results: list[Placement] = []
        for slot in range(self._slots):
            urgent = bool(self._urgent)
            if (pod := self._urgent.popleft() if urgent else self.backlog.pop(at)) is None:
                break
            results.append(replace(self._choose(pod, results, at), urgent=urgent, worker=slot % self._workers))
        race_node = self._race_node
        placements = [self._bind(result) for result in results]
        futile = all(each.urgent and each.failure in ("conflict", "already-on-node") for each in placements)
        self._stalled_at = self._ledger.fleet.version if futile and race_node == self._race_node else None
        self._next_round = round(at + ROUND_SECONDS, 6)
        return placements

    @property
    def _workers(self) -> int:
        return self._ledger.setup.agent.workers

    @property
    def _slots(self) -> int:
        return max(self._workers, 2)

    def _outcome(self, shape: Shape) -> Failure:
        return "unschedulable" if all(each.filter for each in agent_table(self._ledger, shape).values()) else ""

    def _choose(self, pod: PendingPod, unhandled: list[Placement], at: float) -> Placement:
        table = agent_table(self._ledger, pod.shape)
        fitting = [name for name, result in table.items() if result.filter is None]
        named = {each.node for other in unhandled for each in other.candidates} if len(fitting) > CANDIDATES else set()
        avoided = self._race_node if pod.key == self._scenario.race_pod else ""
        fitting.sort(key=lambda name: (name == avoided, name in named, -(table[name].total or 0)))
        rejections = Counter(result.filter for result in table.values() if result.filter)
        top = max((table[name].total or 0 for name in fitting), default=0)
        return Placement(
            pod=pod.key,
            at=at,
            node=None,
            nodes=table if self._full else {},
            message="" if fitting else f"0/{len(table)} nodes are unavailable: {count_reasons(rejections.items())}.",
            feasible=len(fitting),
            tied=sum((table[name].total or 0) == top for name in fitting),
            candidates=tuple(
                CandidateNode(node=name, generation=self._generation[name]) for name in fitting[:CANDIDATES]
            ),
            sharded_out=rejections[OUTSIDE] + rejections[PASSED_OVER],
        )

    def _bind(self, result: Placement) -> Placement:
        pod = self.backlog.pods[result.pod]
        if not result.candidates:
            self.backlog.park(pod, "unschedulable", result.at)
            return replace(result, failure="unschedulable")
        fresh = (each for each in result.candidates if each.generation > self._bound_at_generation.get(each.node, -1))
        accepted = next(fresh, None)
        if accepted is None:
            self._urgent.append(pod)
            return replace(result, failure="conflict")
        if pod.key == self._scenario.race_pod and self._race_node in ("", accepted.node):
            self._race_node = accepted.node
            self._urgent.append(pod)
            return replace(result, failure="already-on-node", message=f"already on node {accepted.node}")
        self._bound_at_generation[accepted.node] = accepted.generation
        if self._scenario.bind_seconds:
            self._rises_at[accepted.node] = round(result.at + self._scenario.bind_seconds, 6)
        else:
            self._generation[accepted.node] += 1
        placement = replace(result, node=accepted.node)
        self._ledger.place(placement)
        self.backlog.remove(pod.key)
        return placement
