"""PodTopologySpread and InterPodAffinity: the plugins that look at the pods on other nodes.

Both come down to counts of pods by topology domain. The scheduler counts afresh for
each pod. Here the counts belong to a shape and follow the fleet's journal, and how
two shapes bear on each other is worked out once for the pair.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from scheduler_core.nodes.kube.filters import selects_node
from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import HOSTNAME, Shape
from scheduler_core.objects.meta import LabelSelector
from scheduler_core.objects.pods import PodAffinityTerm, SpreadConstraint
from scheduler_core.objects.selectors import selects, untolerated
from scheduler_core.trace.nodes import Rejection

SPREAD, POD_AFFINITY = "PodTopologySpread", "InterPodAffinity"
SKEWED = Rejection(plugin=SPREAD, reasons=("node(s) didn't match pod topology spread constraints",))
UNLABELLED = Rejection(plugin=SPREAD, reasons=(f"{SKEWED.reasons[0]} (missing required label)",))
ALONE = Rejection(plugin=POD_AFFINITY, reasons=("node(s) didn't match pod affinity rules",))
AVOIDS = Rejection(plugin=POD_AFFINITY, reasons=("node(s) didn't match pod anti-affinity rules",))
AVOIDED = Rejection(plugin=POD_AFFINITY, reasons=("node(s) didn't satisfy existing pods anti-affinity rules",))


class DomainSums(dict[str, dict[str, int]]):
    """Sums by topology key and value. A sum of 0 is not kept."""

    def add(self, key: str, host: Host, change: int) -> None:
        if (value := host.labels.get(key)) is None:
            return
        sums = self.setdefault(key, {})
        sums[value] = sums.get(value, 0) + change
        if not sums[value]:
            del sums[value]
        if not sums:
            del self[key]

    def around(self, host: Host) -> int:
        total = 0
        for key, sums in self.items():
            if key in host.labels:
                total += sums.get(host.labels[key], 0)
        return total


@dataclass(slots=True)
class Spread:
    rule: SpreadConstraint
    hard: bool
    selects_itself: bool
    counts: dict[str, int] = field(default_factory=dict)  # By domain, over the eligible nodes.
    by_node: Counter[str] = field(default_factory=Counter)
    eligible: set[str] = field(default_factory=set)
    minimum: int = 0


@dataclass(slots=True)
class PodInfluence:
    """What a pod of another shape means for ours."""

    spreads: list[Spread]  # Those that count it.
    tallies: list[tuple[DomainSums, str, int]]  # What it adds, under which topology key.


class Neighbours:
    def __init__(self, shape: Shape, fleet: Fleet, hard_weight: int = 1) -> None:
        self._shape, self._fleet, self._hard_weight = shape, fleet, hard_weight
        self._spreads = [
            Spread(rule, rule.when_unsatisfiable != "ScheduleAnyway", selects(rule.label_selector, shape.labels))
            for rule in shape.spread
        ]
        self._hard = [spread for spread in self._spreads if spread.hard]
        self._soft = [spread for spread in self._spreads if not spread.hard]
        self._company, self._avoids, self._avoided = DomainSums(), DomainSums(), DomainSums()
        self._pull, self._pulling = DomainSums(), DomainSums()  # Summed weights, and how many terms gave them.
        self._bearings: dict[Shape, PodInfluence] = {}
        self._may_go_first = all(self._matches(term, shape, shape) for term in shape.attracted.required)
        # The labels by which these plugins can tell nodes apart.
        self.keys = {rule.topology_key for rule in shape.spread} | {t.topology_key for t in shape.attracted.required}
        if shape.spread or shape.has_pod_terms:
            for host in fleet.hosts.values():
                self._meet(host)
                for other in host.pods.values():
                    self._count(host, other, 1)
        else:
            for key, other in fleet.with_pod_terms.items():
                self._count(fleet.host_of[key], other, 1)
        self._read = len(fleet.journal)
        self.catch_up()

    def catch_up(self) -> None:
        for host, other, sign in self._fleet.journal[self._read :]:
            if other is None:
                self._meet(host)
            else:
                self._count(host, other, sign)
        self._read = len(self._fleet.journal)
        for spread in self._hard:
            enough = len(spread.counts) >= (spread.rule.min_domains or 1)
            spread.minimum = min(spread.counts.values()) if enough else 0

    def hard_spreads(self) -> list[tuple[Spread, dict[str, list[str]]]]:
        """Each constraint that can bar a node, with the pods that it counts in each domain."""
        found: list[tuple[Spread, dict[str, list[str]]]] = []
        for spread in self._hard:
            pods: dict[str, list[str]] = {domain: [] for domain in spread.counts}
            for host in [self._fleet.hosts[name] for name in sorted(spread.eligible)]:
                for key, other in host.pods.items():
                    if id(spread) in map(id, self._bearings[other].spreads):
                        pods[host.labels.get(spread.rule.topology_key, "")].append(key)
            found.append((spread, pods))
        return found

    def reject(self, host: Host) -> Rejection | None:
        for spread in self._hard:
            domain = host.labels.get(spread.rule.topology_key)
            if domain is None:
                return UNLABELLED
            if spread.counts.get(domain, 0) + spread.selects_itself - spread.minimum > spread.rule.max_skew:
                return SKEWED
        for term in self._shape.attracted.required:
            domain = host.labels.get(term.topology_key)
            first = self._may_go_first and not self._company
            if domain is None or not (first or domain in self._company.get(term.topology_key, ())):
                return ALONE
        if self._avoids and self._avoids.around(host):
            return AVOIDS
        return AVOIDED if self._avoided and self._avoided.around(host) else None

    def spread_scores(self, hosts: list[Host]) -> list[int] | None:
        """For the feasible nodes, of which one may stand for all that share its `keys`. None if it is skipped."""
        if not self._soft:
            return None
        raw = {host: 0.0 for host in hosts if self._has_keys(host, self._soft)}
        for spread in self._soft:
            key = spread.rule.topology_key
            weight = math.log(2 + (len(raw) if key == HOSTNAME else len({host.labels.get(key, "") for host in raw})))
            for host in raw:
                if key in host.labels:
                    count = spread.by_node[host.name] if key == HOSTNAME else spread.counts.get(host.labels[key], 0)
                    raw[host] += count * weight + (spread.rule.max_skew - 1)
        rounded = {host: math.floor(value + 0.5) for host, value in raw.items()}
        low, high = min(rounded.values(), default=0), max(rounded.values(), default=0)
        return [0 if h not in rounded else 100 * (high + low - rounded[h]) // high if high else 100 for h in hosts]

    def affinity_scores(self, hosts: list[Host]) -> list[int] | None:
        if not self._pulling:
            return None
        raw = [self._pull.around(host) for host in hosts]
        low, high = min(raw), max(raw)
        return [int(100 * ((value - low) / (high - low))) if high > low else 0 for value in raw]

    def _has_keys(self, host: Host, spreads: list[Spread]) -> bool:
        return self._shape.spread_by_default or all(spread.rule.topology_key in host.labels for spread in spreads)

    def _meet(self, host: Host) -> None:
        for spread in self._spreads:
            rule = spread.rule
            if (
                self._has_keys(host, self._hard if spread.hard else self._soft)
                and (rule.node_affinity_policy == "Ignore" or selects_node(self._shape, host))
                and not (
                    rule.node_taints_policy == "Honor"
                    and untolerated(host.node.spec.taints, self._shape.spec.tolerations)
                )
            ):
                spread.eligible.add(host.name)
                spread.counts.setdefault(host.labels.get(rule.topology_key, ""), 0)

    def _count(self, host: Host, other: Shape, sign: int) -> None:
        bearing = self._bearings.get(other)
        if bearing is None:
            bearing = self._bearings[other] = self._bearing(other)
            self.keys.update(key for _, key, _ in bearing.tallies)
        for spread in bearing.spreads:
            spread.by_node[host.name] += sign
            if host.name in spread.eligible:
                spread.counts[host.labels.get(spread.rule.topology_key, "")] += sign
        for tally, key, weight in bearing.tallies:
            tally.add(key, host, sign * weight)

    def _bearing(self, other: Shape) -> PodInfluence:
        ours = self._shape
        tallies = []
        if all(self._matches(term, ours, other) for term in ours.attracted.required):
            tallies += [(self._company, term.topology_key, 1) for term in ours.attracted.required]
        weighted = [(term, self._hard_weight, other, ours) for term in other.attracted.required if self._hard_weight]
        for owner, target, barred in ((ours, other, self._avoids), (other, ours, self._avoided)):
            tallies += [(barred, t.topology_key, 1) for t in owner.repelled.required if self._matches(t, owner, target)]
            weighted += [(each.pod_affinity_term, each.weight, owner, target) for each in owner.attracted.preferred]
            weighted += [(each.pod_affinity_term, -each.weight, owner, target) for each in owner.repelled.preferred]
        for term, weight, owner, target in weighted:
            if self._matches(term, owner, target):
                tallies += [(self._pull, term.topology_key, weight), (self._pulling, term.topology_key, 1)]
        counted = other.namespace == ours.namespace and not other.terminating
        spreads = [
            spread
            for spread in self._spreads
            if counted
            and spread.rule.label_selector != LabelSelector()
            and selects(spread.rule.label_selector, other.labels)
        ]
        return PodInfluence(spreads, tallies)

    def _matches(self, term: PodAffinityTerm, owner: Shape, target: Shape) -> bool:
        if term.namespaces or term.namespace_selector is not None:
            labels = self._fleet.namespace_labels(target.namespace)
            in_scope = target.namespace in term.namespaces or selects(term.namespace_selector, labels)
        else:
            in_scope = target.namespace == owner.namespace
        same = {key: target.labels.get(key) == value for key, value in owner.labels.items()}
        return (
            in_scope
            and selects(term.label_selector, target.labels)
            and all(same.get(key, True) for key in term.match_label_keys)
            and not any(same.get(key, False) for key in term.mismatch_label_keys)
        )
