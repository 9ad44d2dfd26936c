"""kube-scheduler's filters that look at one node alone, as of Kubernetes v1.36."""

import re
from collections.abc import Iterator
from functools import cache

from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import ANY_ADDRESS, Shape
from scheduler_core.nodes.state.volumes import is_in_zone, is_reachable
from scheduler_core.objects.pods import NodeSelector, NodeSelectorTerm, Taint
from scheduler_core.objects.selectors import has_labels, term_matches, untolerated
from scheduler_core.trace.nodes import Rejection

CORDONED = Rejection(plugin="NodeUnschedulable", reasons=("node(s) were unschedulable",))
TAINTED = Rejection(plugin="TaintToleration", reasons=("node(s) had untolerated taint(s)",))
NOT_SELECTED = Rejection(plugin="NodeAffinity", reasons=("node(s) didn't match Pod's node affinity/selector",))
NOT_NAMED = Rejection(plugin="NodeAffinity", reasons=("node(s) didn't satisfy plugin(s) [NodeAffinity]",))
NAMES_CONFLICT = Rejection(plugin="NodeAffinity", reasons=("pod affinity terms conflict",))
PORT_TAKEN = Rejection(plugin="NodePorts", reasons=("node(s) didn't have free ports for the requested pod ports",))
OUT_OF_REACH = Rejection(plugin="VolumeBinding", reasons=("node(s) didn't match PersistentVolume's node affinity",))
OUT_OF_ZONE = Rejection(plugin="VolumeZone", reasons=("node(s) had no available volume zone",))
FIT = "NodeResourcesFit"
BASIC_RESOURCES = ("cpu", "memory", "ephemeral-storage")

_CORDON = (Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule"),)
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")


class NodeFilters:
    """The filters for one shape, in the scheduler's order."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._named = _named_nodes(shape)
        order = [*(r for r in BASIC_RESOURCES if r in shape.requests), *sorted(shape.requests.keys() - BASIC_RESOURCES)]
        self._needs = [(resource, shape.requests[resource], f"Insufficient {resource}") for resource in order]

    @property
    def refusal(self) -> Rejection | None:
        """Why the scheduler looks at no node at all."""
        if self._named is not None and not self._named:
            return NAMES_CONFLICT
        reason = self.shape.volumes.refusal
        return Rejection(plugin=OUT_OF_REACH.plugin, reasons=(reason,)) if reason else None

    def reject(self, host: Host) -> Rejection | None:
        return self.by_node(host) or self.by_load(host)

    def by_node(self, host: Host) -> Rejection | None:
        """The first filters, which read only the node's taints and `node_keys`."""
        tolerations, spec = self.shape.spec.tolerations, host.node.spec
        if refusal := self.refusal:
            return refusal
        if self._named is not None and host.name not in self._named:
            return NOT_NAMED
        if spec.unschedulable and untolerated(_CORDON, tolerations):
            return CORDONED
        if spec.taints and untolerated(spec.taints, tolerations):
            return TAINTED
        return None if selects_node(self.shape, host) else NOT_SELECTED

    def by_load(self, host: Host) -> Rejection | None:
        """The filters from the first one on that depends on the node's pods."""
        return self._by_ports(host) or self.by_room(host) or self._by_volumes(host)

    def by_load_of_each(self, hosts: list[Host]) -> list[Rejection | None]:
        return list(map(self.by_load if self.shape.ports or self.shape.volumes.bound else self.by_room, hosts))

    def _by_volumes(self, host: Host) -> Rejection | None:
        volumes = self.shape.volumes.bound
        if not all(is_reachable(each, host.labels) for each in volumes):
            return OUT_OF_REACH
        return None if all(is_in_zone(each, host.labels) for each in volumes) else OUT_OF_ZONE

    def _by_ports(self, host: Host) -> Rejection | None:
        for protocol, number, address in self.shape.ports:
            for taken in host.ports:
                if taken[:2] == (protocol, number) and (address == taken[2] or ANY_ADDRESS in (address, taken[2])):
                    return PORT_TAKEN
        return None

    def by_room(self, host: Host) -> Rejection | None:
        allocatable, requested = host.allocatable, host.requested
        reasons: tuple[str, ...] = () if len(host.pods) < allocatable["pods"] else ("Too many pods",)
        for resource, need, reason in self._needs:
            if need > allocatable.get(resource, 0) - requested.get(resource, 0):
                reasons += (reason,)
        return _no_room(reasons) if reasons else None


@cache
def _no_room(reasons: tuple[str, ...]) -> Rejection:
    return Rejection(plugin=FIT, reasons=reasons)


def selects_node(shape: Shape, host: Host) -> bool:
    """Whether the node meets the pod's `nodeSelector` and required affinity."""
    if not has_labels(shape.spec.node_selector, host.labels):
        return False
    required = shape.node_affinity.required
    return required is None or any(
        term_matches(term, host.name, host.labels) and not any(invalid_values(term))
        for term in required.node_selector_terms
    )


def node_keys(shape: Shape) -> set[str]:
    """The labels and fields of a node that the pod's selector and node affinity read."""
    affinity = shape.node_affinity
    terms = [
        *(affinity.required or NodeSelector()).node_selector_terms,
        *(each.preference for each in affinity.preferred),
    ]
    return {
        *shape.spec.node_selector,
        *(rule.key for term in terms for rule in term.match_expressions + term.match_fields),
    }


def is_label_value(value: str) -> bool:
    return _LABEL_VALUE.fullmatch(value) is not None


def invalid_values(term: NodeSelectorTerm) -> Iterator[str]:
    """The API server lets these through, and the scheduler then cannot parse the term."""
    return (value for rule in term.match_expressions for value in rule.values if not is_label_value(value))


def _named_nodes(shape: Shape) -> set[str] | None:
    """The only nodes to look at, if every required term names its nodes."""
    required = shape.node_affinity.required
    if required is None or not required.node_selector_terms:
        return None
    named: set[str] = set()
    for term in required.node_selector_terms:
        lists = [set(rule.values) for rule in term.match_fields if (rule.key, rule.operator) == ("metadata.name", "In")]
        if not lists:
            return None
        named |= set.intersection(*lists)
    return named
