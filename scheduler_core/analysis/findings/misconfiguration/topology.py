"""Flavors whose nodes topology-aware scheduling cannot use, for want of a label."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.findings.absences import NO_NODES, Absences
from scheduler_core.analysis.findings.misconfiguration.fault import fault
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import Worded, parts_of
from scheduler_core.intake.logs.statuses import cause_of
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor, Topology
from scheduler_core.objects.selectors import has_labels
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.frames import Entry


def find(replayed: Replayed, absences: Absences) -> Iterator[Finding]:
    objects = replayed.objects
    if not objects.settings.topology_aware:
        return
    queues = objects.of(ClusterQueue).values()
    used = {name for queue in queues for name in queue.spec.flavor_names}
    for name, flavor in sorted(objects.of(ResourceFlavor).items()):
        topology = objects.of(Topology).get(flavor.spec.topology_name or "")
        if topology is not None and name in used:
            yield from _check(replayed, absences, flavor, topology)


def _check(replayed: Replayed, absences: Absences, flavor: ResourceFlavor, topology: Topology) -> Iterator[Finding]:
    every = [node for _, node in sorted(replayed.objects.of(Node).items())]
    nodes = [node for node in every if has_labels(flavor.spec.node_labels, node.metadata.labels)]
    levels = [level.node_label for level in topology.spec.levels]
    lacking = {label: names for label in levels if (names := _without(label, nodes))}
    left_out = {name for names in lacking.values() for name in names}
    if nodes and not lacking:
        return
    if not nodes and _is_provisioned(replayed, flavor):
        return  # A pool that is scaled to zero: its nodes come once a workload has quota.
    if not every:
        summary = (
            f"Flavor {flavor.key} places pods by topology, and the input has no Nodes, so nothing fits on it. "
            "Add the output of: kubectl get nodes -o yaml."
        )
    elif not nodes:
        wanted = listed(f"{key}={value}" for key, value in flavor.spec.node_labels.items())
        summary = f"No node has the labels of flavor {flavor.key} ({wanted}), so nothing fits on it."
    else:
        summary = _lack(flavor, topology, nodes, lacking, len(left_out))
    is_unusable = len(left_out) == len(nodes)
    stuck = [key for key, last in replayed.last_decisions.items() if _has_no_domains(replayed, last.entry, flavor)]
    if not every:
        excused = [key for key in stuck if absences.excuses(key, cause_of(replayed.last_decisions[key].entry))]
        if excused or _holds_domains(replayed, flavor):
            absences.add("Node", stuck)
            return
    evidence = [f"Without {label}: {listed(names, 10)}." for label, names in lacking.items()]
    if is_unusable and stuck:
        evidence.append(f"Kueue says: {replayed.last_decisions[stuck[0]].entry.message}")
        if lacking and levels[-1] not in lacking:
            evidence.append("Kueue's message names the level that it searched, and not the label that is missing.")
    yield fault(
        replayed,
        "topology-labels",
        f"Flavor {flavor.key} has no usable node" if is_unusable else f"Nodes of flavor {flavor.key} lack a label",
        summary,
        objects=[f"ResourceFlavor/{flavor.key}"],
        stuck=stuck if is_unusable else [],
        evidence=evidence,
    )


def _is_provisioned(replayed: Replayed, flavor: ResourceFlavor) -> bool:
    """Whether every queue that uses it has a check that brings nodes, or that sends the workload to another cluster."""
    model = Situation(replayed.cluster, replace(replayed.end, workloads={})).kueue.model
    return all(flavor.key in queue.delays_topology for queue in model.ordered if flavor.key in queue.spec.flavor_names)


def _holds_domains(replayed: Replayed, flavor: ResourceFlavor) -> bool:
    admissions = (each.status.admission for each in replayed.cluster.all(Workload))
    given = (each for admission in admissions if admission for each in admission.pod_set_assignments)
    return any(each.topology_assignment and flavor.key in each.flavors.values() for each in given)


def _without(label: str, nodes: list[Node]) -> list[str]:
    return [node.key for node in nodes if label not in node.metadata.labels]


def _lack(
    flavor: ResourceFlavor, topology: Topology, nodes: list[Node], lacking: dict[str, list[str]], count: int
) -> str:
    levels = [level.node_label for level in topology.spec.levels]
    label = next(iter(lacking))
    place = "the top level" if label == levels[0] and len(levels) > 1 else "a level"
    others = {key for node in nodes for key in node.metadata.labels} - set(levels)
    return (
        f"The label {label}, {place} of Topology {topology.key}, is missing on {len(lacking[label]):,} of the "
        f"{counted(len(nodes), 'node')} of flavor {flavor.key}.{did_you_mean(label, others)} Kueue ignores a node "
        f"that lacks any level's label, which leaves {counted(len(nodes) - count, 'node')}."
    )


def _has_no_domains(replayed: Replayed, entry: Entry, flavor: ResourceFlavor) -> bool:
    queue = replayed.objects.of(ClusterQueue).get(entry.cluster_queue)
    lacks_room = any(isinstance(each, NO_NODES) for each in parts_of(cause_of(entry), Worded))
    groups = queue.spec.resource_groups if queue and lacks_room else ()
    return any(each.name == flavor.key for group in groups for each in group.flavors)
