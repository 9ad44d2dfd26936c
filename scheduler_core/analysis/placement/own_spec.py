"""What in its own spec keeps a pod off every node.

Each thing that the pod asks for is loosened in turn, and the scheduler's filters are run again. It is a cause if
that alone gives the pod a node, or if no node could ever meet it.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from scheduler_core.analysis.facts import SpecChange
from scheduler_core.analysis.inventory import first_workloads
from scheduler_core.analysis.placement.argo_sources import manifests_of, source_of
from scheduler_core.analysis.placement.history import PodLifecycle
from scheduler_core.analysis.placement.spec_changes import changed, taint_text
from scheduler_core.cluster import Cluster
from scheduler_core.intake.schema.spelling import near
from scheduler_core.nodes.kube.filters import NodeFilters, selects_node
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.nodes.state.volumes import is_in_zone, is_reachable, zones_of
from scheduler_core.objects.meta import Requirement
from scheduler_core.objects.pods import NodeSelector, Taint, Toleration
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import ResourceFlavor, Topology
from scheduler_core.objects.selectors import has_labels, untolerated
from scheduler_core.text.wording import counted, in_words, listed

_MOST_TAINT_SETS = 3
# These mark a node that is failing, leaving or not meant for jobs, so tolerating them is no advice.
_SYSTEM_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.",
    "node-role.kubernetes.io/",
    "ToBeDeleted",
    "karpenter.sh/",
)


class SpecCause(NamedTuple):
    sentence: str
    change: SpecChange | None = None  # With it, the pod has a node.
    is_absolute: bool = False  # No node could meet it, whatever else changes.
    is_slip: bool = False  # Its author most likely meant what the change gives.
    is_kueues: bool = False  # Kueue wrote it into the pod, so its author cannot change it.


def causes_in_spec(cluster: Cluster, ledger: NodeLedger, life: PodLifecycle) -> list[SpecCause]:
    """In the state that the ledger holds. The most telling comes first."""
    shape, hosts = ledger.shape_by_id[life.pod.shape], ledger.fleet.order.hosts
    if not hosts or shape.scheduler not in ledger.setup.profiles:
        return []
    found = []
    given = _written_by_kueue(cluster, life)
    suspects = (_volumes, partial(_selector, given), _requests, _spread, _neighbours)
    for cause in (*(each for find in suspects for each in find(shape, hosts)), *_taints(ledger, life, shape, hosts)):
        loosened = cause.change and ledger.shapes.of(shape.template.metadata, changed(shape.spec, cause.change))
        if loosened and (fitting := ledger.ranking(loosened).verdict().feasible):
            sentence = cause.sentence.replace("{}", counted(fitting, "node"), 1)
            found.append(cause._replace(sentence=sentence, change=None if cause.is_kueues else cause.change))
        elif cause.is_absolute:
            found.append(cause._replace(change=None))
    return sorted(found, key=lambda each: not (each.is_absolute or each.is_slip))


def _volumes(shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    volumes, filters = shape.volumes, NodeFilters(shape)
    if volumes.refusal:
        yield SpecCause(f"Its PersistentVolumeClaim {volumes.refused_claim} has no volume to use.", is_absolute=True)
    for volume in volumes.bound:
        near_it = [host for host in hosts if is_reachable(volume, host.labels) and is_in_zone(volume, host.labels)]
        zones = [Requirement(key=key, operator="In", values=tuple(each)) for key, each in zones_of(volume).items()]
        required = volume.spec.node_affinity.required
        where = _terms(required) if required else _rules(zones)
        opening = f"Its PersistentVolume {volume.key} can be used only on nodes with {where}"
        if not near_it:
            yield SpecCause(f"{opening}, and there is no such node.", is_absolute=True)
        elif any(not (filters.by_node(host) or filters.by_room(host)) for host in set(hosts).difference(near_it)):
            yield SpecCause(f"{opening}, and none of those can take the pod.", is_absolute=True)


def _written_by_kueue(cluster: Cluster, life: PodLifecycle) -> dict[str, str]:
    """The keys that admission added to its nodeSelector, each with where it comes from."""
    workload = first_workloads(cluster).get(life.pod.group) if life.pod.gang else None
    if workload is None:
        return {}
    sets = [each for each in workload.spec.pod_sets if each.name == life.pod.step] or workload.spec.pod_sets
    own, selector = {key for each in sets for key in each.template.spec.node_selector}, life.shape.spec.node_selector
    flavors = [each for each in cluster.all(ResourceFlavor) if has_labels(each.spec.node_labels, selector)]
    levels = {level.node_label for each in cluster.all(Topology) for level in each.spec.levels}
    given = dict.fromkeys(levels, "Kueue's topology assignment")
    given |= {key: f"Flavor {each.key}" for each in flavors for key in each.spec.node_labels}
    return {key: source for key, source in given.items() if key not in own}


def _selector(given: dict[str, str], shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    for key, value in shape.spec.node_selector.items():
        values = sorted({host.labels[key] for host in hosts if key in host.labels})
        if key in given:
            opening = f"{given[key]} confines it to nodes with {key}={value}"
            ending = "which keeps it off {} with room" if value in values else "and there is no such node"
            yield SpecCause(f"{opening}, {ending}.", SpecChange("nodeSelector", key), value not in values, False, True)
        elif value in values:
            yield SpecCause(
                f"Its nodeSelector {key}={value} keeps it off {{}} with room.", SpecChange("nodeSelector", key)
            )
        else:
            others = f"Nodes have {listed(values, 4)} there." if values else "No node has that label at all."
            change = SpecChange("nodeSelector", key, near(value, values) or "")
            yield SpecCause(f"Its nodeSelector asks for {key}={value}, which no node has. {others}", change, True)
    if required := shape.node_affinity.required:
        opening, change = f"Its required node affinity, {_terms(required)},", SpecChange("nodeAffinity")
        if shape.spec.node_selector or any(selects_node(shape, host) for host in hosts):
            yield SpecCause(f"{opening} keeps it off {{}} with room.", change)
        else:
            yield SpecCause(f"{opening} matches no node.", change, True)


def _requests(shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    filters = NodeFilters(shape)
    allowed = [host for host in hosts if not filters.by_node(host)]
    for resource, need in shape.requests.items():
        largest = max(host.allocatable.get(resource, 0) for host in hosts)
        if largest >= need:
            continue
        size = f"the largest node has {in_words(resource, largest)}" if largest else f"no node has any {resource}"
        change, excess = None, need - max(host.free(resource) for host in allowed or hosts)
        for container in shape.spec.containers:
            own = amount(resource, (container.resources.limits | container.resources.requests).get(resource, 0))
            if own > excess:
                change = SpecChange("requests", resource, spell(resource, own - excess), container=container.name)
        yield SpecCause(f"It asks for {in_words(resource, need)}, and {size}.", change, True)


def _spread(shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    for rule in shape.spec.topology_spread_constraints:
        key, opening = rule.topology_key, f"Its spread constraint on {rule.topology_key}"
        if rule.when_unsatisfiable != "DoNotSchedule":
            continue
        barred = [h.name for h in hosts if key in h.labels and untolerated(h.node.spec.taints, shape.spec.tolerations)]
        if barred and rule.node_taints_policy == "Ignore":
            sentence = (
                f"{opening} counts the tainted {listed(barred)}, where it cannot run, because nodeTaintsPolicy is "
                f"Ignore by default. So no other domain may get more than {counted(rule.max_skew, 'pod')} ahead."
            )
            yield SpecCause(sentence, SpecChange("nodeTaintsPolicy", key), is_slip=True)
        if rule.node_affinity_policy == "Ignore":
            sentence = f"{opening} counts nodes that its own selector rules out, because nodeAffinityPolicy is Ignore."
            yield SpecCause(sentence, SpecChange("nodeAffinityPolicy", key))
        if rule.min_domains:
            sentence = f"{opening} asks for {counted(rule.min_domains, 'domain')} in minDomains, and there are fewer."
            yield SpecCause(sentence, SpecChange("minDomains", key))
        is_known = any(key in host.labels for host in hosts)
        sentence = (
            f"{opening}, with maxSkew {rule.max_skew}, keeps it off {{}} with room."
            if is_known
            else f"{opening} needs that label, and no node has it."
        )
        yield SpecCause(sentence, SpecChange("whenUnsatisfiable", key), not is_known)


def _neighbours(shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    if terms := shape.repelled.required:
        keys = listed(dict.fromkeys(each.topology_key for each in terms))
        sentence = f"Its required pod anti-affinity on {keys} keeps it off {{}} with room."
        yield SpecCause(sentence, SpecChange("podAntiAffinity"))
    if terms := shape.attracted.required:
        keys = listed(dict.fromkeys(each.topology_key for each in terms))
        sentence = f"Its required pod affinity on {keys} finds no matching pod beside any of the {{}} with room."
        yield SpecCause(sentence, SpecChange("podAffinity"))
    if shape.ports:
        ports = listed(dict.fromkeys(str(number) for _, number, _ in shape.ports))
        yield SpecCause(f"Its hostPort {ports} is taken on {{}} with room.", SpecChange("hostPort"))


def _taints(ledger: NodeLedger, life: PodLifecycle, shape: Shape, hosts: list[Host]) -> Iterator[SpecCause]:
    filters, barriers = NodeFilters(shape), dict[tuple[Taint, ...], None]()
    for host in hosts:
        taints = tuple(each for each in host.node.spec.taints if untolerated([each], shape.spec.tolerations))
        is_advisable = taints and not any(each.key.startswith(_SYSTEM_TAINTS) for each in taints)
        if is_advisable and selects_node(shape, host) and not filters.by_load(host):
            barriers[taints] = None
    for taints in list(barriers)[:_MOST_TAINT_SETS]:
        sentence = f"It does not tolerate {listed(map(taint_text, taints))}, which keeps it off {{}} with room."
        replaced = _replaced_toleration(ledger, life, taints)
        tolerations = (
            Toleration(key=each.key, operator="Equal" if each.value else "Exists", value=each.value, effect=each.effect)
            for each in taints
        )
        yield SpecCause(
            sentence + replaced, SpecChange("tolerations", tolerations=tuple(tolerations)), is_slip=bool(replaced)
        )


def _replaced_toleration(ledger: NodeLedger, life: PodLifecycle, taints: tuple[Taint, ...]) -> str:
    manifests = manifests_of(ledger.cluster, life.pod.group) if life.pod.template else []
    meant = next((each for each in manifests if not untolerated(taints, each.spec.tolerations)), None)
    if meant is None:
        return ""
    source = source_of(manifests, life.pod.template, "tolerations", life.shape.spec.tolerations)
    return (
        f" {meant.kind} {meant.key} has that toleration, but {source} has tolerations of its own. "
        "Argo uses those in their place, and does not merge them."
    )


def _terms(selector: NodeSelector) -> str:
    terms = [_rules([*each.match_expressions, *each.match_fields]) for each in selector.node_selector_terms]
    return ", or ".join(terms[:3]) + (", or others" if len(terms) > 3 else "")


def _rules(rules: list[Requirement]) -> str:
    return " and ".join(f"{each.key} {each.operator} {', '.join(each.values)}".strip() for each in rules) or "no term"
