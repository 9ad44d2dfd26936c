"""Which nodes fit a shape, and which is best: kube-scheduler's `schedulePod`, kept up to date.

A node's total has two parts. One depends on the node alone (room, balance, images) and
changes only when a pod comes or goes there. The other is normalised over all feasible
nodes, but is the same for nodes that agree in soft taints, preferred terms and the
topology labels in play. Such nodes form a tier, kept sorted by the first part. A bind
then costs one node's scores, and a decision one look at each tier.

A pod that is like no other needs all this worked out once. So nodes are known by their place in the
order of names, the first filters run once for each set of like nodes, and the rest run over lists.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from scheduler_core.nodes.kube.filters import NodeFilters, invalid_values, node_keys
from scheduler_core.nodes.kube.inter_pod import POD_AFFINITY, SPREAD, Neighbours
from scheduler_core.nodes.kube.scores import (
    NODE_AFFINITY,
    TAINTS,
    NodeScores,
    Profile,
    preference,
    share_of_highest,
    soft_taints,
)
from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.order import NODE_NAME
from scheduler_core.nodes.state.shapes import HOSTNAME, Shape
from scheduler_core.trace.nodes import Failure, NodeResult, Rejection

# How many nodes all the cached rankings may hold between them.
_CACHED_NODES = 400_000
_PLACES = 2**20  # More than an input can have nodes.


@dataclass(slots=True, eq=False)
class Tier:
    sample: Host
    soft_taints: int
    preference: int
    members: list[int] = field(default_factory=list)  # Each is a node's place less `_PLACES` times its own score.


@dataclass(frozen=True, slots=True)
class NodeChoice:
    node: str | None  # Of those that tie, the first by name.
    feasible: int = 0
    tied: int = 0
    failure: Failure = ""
    message: str = ""


class Ranking:
    def __init__(self, shape: Shape, profile: Profile, fleet: Fleet) -> None:
        self.shape, self._profile, self._fleet = shape, profile, fleet
        self.filters = NodeFilters(shape)
        self._error = _prescore_error(shape) if NODE_AFFINITY in profile.weights else ""
        self._verdict: NodeChoice | None = None
        self._rebuild()

    def verdict(self) -> NodeChoice:
        self._catch_up()
        if self._verdict is None:
            self._verdict = self._decide()
        return self._verdict

    def table(self, among: set[str] | None = None) -> dict[str, NodeResult]:
        """Every node's rejection or scores, or those of some nodes as if there were no others."""
        self._catch_up()
        hosts = {at: host for at, host in enumerate(self._order.hosts) if among is None or host.name in among}
        rejections = {at: self._rejections.get(at) or self._neighbours.reject(host) for at, host in hosts.items()}
        table = {host.name: NodeResult(filter=rejections[at], scores={}, total=None) for at, host in hosts.items()}
        fitting = [] if self._error else [at for at in hosts if not rejections[at]]
        tiers = {tier: row for row, tier in enumerate(dict.fromkeys(self._tier_of[at] for at in fitting))}
        shared, own = self._shared_scores(list(tiers)), self._scores.by_plugin([hosts[at] for at in fitting])
        for row, at in enumerate(fitting):
            scores = {name: column[tiers[self._tier_of[at]]] for name, column in shared.items()}
            scores |= {name: column[row] for name, column in own.items()}
            table[hosts[at].name] = NodeResult(filter=None, scores=scores, total=sum(scores.values()))
        return table

    def _rebuild(self) -> None:
        fleet = self._fleet
        self._epoch, self._read, self._order = fleet.epoch, len(fleet.journal), fleet.order
        self._neighbours = Neighbours(self.shape, fleet, self._profile.hard_pod_affinity_weight)
        self._scores = NodeScores(self.shape, self._profile, fleet)
        self._keys = sorted(self._neighbours.keys)
        # These go by the node's place.
        self._rejections: dict[int, Rejection] = {}
        self._tier_of: dict[int, Tier] = {}
        self._entries: dict[int, int] = {}
        self._rejected: Counter[Rejection] = Counter()
        self._verdict = None
        tiers: dict[tuple[object, ...], Tier] = {}
        by_name = HOSTNAME in self._keys
        for places in self._order.alike(frozenset([*node_keys(self.shape), *self._keys, *[NODE_NAME] * by_name])):
            host = self._order.hosts[places[0]]
            if rejection := self.filters.by_node(host):
                self._rejections.update(dict.fromkeys(places, rejection))
                self._rejected[rejection] += len(places)
                continue
            raw = soft_taints(self.shape, host), preference(self.shape, host.name, host.labels)
            alike = (*raw, by_name and host.name, *map(host.labels.get, self._keys))
            if alike not in tiers:
                tiers[alike] = Tier(host, *raw)
            self._tier_of.update(dict.fromkeys(places, tiers[alike]))
        self._tiers = list(tiers.values())
        for entry in sorted(self._rate(list(self._tier_of))):
            self._tier_of[entry % _PLACES].members.append(entry)

    def _catch_up(self) -> None:
        fleet = self._fleet
        news = fleet.journal[self._read :]
        if self._epoch != fleet.epoch or self._order is not fleet.order:
            self._rebuild()
        elif news:
            self._read, self._verdict = len(fleet.journal), None
            self._neighbours.catch_up()
            if len(self._neighbours.keys) > len(self._keys):
                self._rebuild()
                return
            changed = [at for at in {self._order.place[host.name] for host, _, _ in news} if at in self._tier_of]
            for at in changed:
                if (entry := self._entries.pop(at, None)) is not None:
                    members = self._tier_of[at].members
                    del members[bisect_left(members, entry)]
                else:
                    self._rejected[self._rejections.pop(at)] -= 1
            for entry in self._rate(changed):
                insort(self._tier_of[entry % _PLACES].members, entry)

    def _rate(self, places: list[int]) -> list[int]:
        """Notes each node's rejection or its entry. Returns the entries, for their tiers."""
        hosts = self._order.hosts
        rejections = self.filters.by_load_of_each([hosts[at] for at in places])
        if any(rejections):
            rejected = {at: each for at, each in zip(places, rejections, strict=True) if each}
            self._rejections |= rejected
            self._rejected.update(rejected.values())
            places = [at for at in places if at not in rejected]
        totals = self._scores.totals([hosts[at] for at in places])
        entries = [at - total * _PLACES for at, total in zip(places, totals, strict=True)]
        self._entries.update(zip(places, entries, strict=True))
        return entries

    def _decide(self) -> NodeChoice:
        reject = self._neighbours.reject
        tiers = [tier for tier in self._tiers if tier.members and not reject(tier.sample)]
        if not tiers:
            return NodeChoice(None, failure="unschedulable", message=self._why_none())
        feasible = sum([len(tier.members) for tier in tiers])
        if self._error and feasible > 1:  # A lone node is never scored, so the bad term goes unnoticed.
            return NodeChoice(None, feasible, failure="error", message=self._error)
        own = [-(tier.members[0] // _PLACES) for tier in tiers]
        totals = list(map(sum, zip(own, *self._shared_scores(tiers).values(), strict=True)))
        top = max(totals)
        leaders = [tier.members for tier, total in zip(tiers, totals, strict=True) if total == top]
        tied = sum([bisect_left(members, (members[0] // _PLACES + 1) * _PLACES) for members in leaders])
        return NodeChoice(self._order.hosts[min([members[0] % _PLACES for members in leaders])].name, feasible, tied)

    def _shared_scores(self, tiers: list[Tier]) -> dict[str, list[int]]:
        if not tiers:
            return {}
        samples, prefers = [tier.sample for tier in tiers], bool(self.shape.node_affinity.preferred)
        columns = {
            TAINTS: [100 - share for share in share_of_highest([tier.soft_taints for tier in tiers])],
            NODE_AFFINITY: share_of_highest([tier.preference for tier in tiers]) if prefers else None,
            SPREAD: self._neighbours.spread_scores(samples),
            POD_AFFINITY: self._neighbours.affinity_scores(samples),
        }
        return {
            name: [score * weight for score in column]
            for name, weight in self._profile.weights.items()
            if (column := columns.get(name)) is not None
        }

    def _why_none(self) -> str:
        size = len(self._fleet.hosts)
        if not size:
            return "no nodes available to schedule pods"
        if refusal := self.filters.refusal:
            return f"0/{size} nodes are available: {refusal.reasons[0]}."
        rejected = self._rejected.copy()
        for tier in self._tiers:
            if tier.members and (rejection := self._neighbours.reject(tier.sample)):
                rejected[rejection] += len(tier.members)
        return f"0/{size} nodes are available: {count_reasons(rejected.items())}."


class Rankings:
    """The rankings of the shapes that were asked about last."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._kept: dict[tuple[Shape, Profile], Ranking] = {}

    def of(self, shape: Shape, profile: Profile) -> Ranking:
        ranking = self._kept.pop((shape, profile), None) or Ranking(shape, profile, self._fleet)
        self._kept[shape, profile] = ranking
        if len(self._kept) > max(8, _CACHED_NODES // (len(self._fleet.hosts) + 100)):
            del self._kept[next(iter(self._kept))]
        return ranking


def count_reasons(rejections: Iterable[tuple[Rejection, int]]) -> str:
    """`1 Insufficient cpu, 9 Insufficient memory`, sorted as text as in a FailedScheduling event."""
    counts: Counter[str] = Counter()
    for rejection, nodes in rejections:
        for reason in rejection.reasons:
            counts[reason] += nodes
    return ", ".join(sorted(f"{nodes} {reason}" for reason, nodes in counts.items() if nodes))


def _prescore_error(shape: Shape) -> str:
    values = [value for term in shape.node_affinity.preferred for value in invalid_values(term.preference)]
    listed = ", ".join(f'Invalid value: "{value}"' for value in values)
    return f'running PreScore plugin "NodeAffinity": {listed}: not a valid label value' if values else ""
