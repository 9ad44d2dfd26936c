"""Flavors whose nodes topology-aware scheduling cannot use, for want of a label."""

from collections.abc import Iterator

from scheduler_core.analysis.findings.misconfiguration.fault import fault
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import NoDomains, NoneFit, SlicesDoNotFit, TooFewFit, Worded, parts_of
from scheduler_core.intake.logs.statuses import cause_of
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor, Topology
from scheduler_core.objects.selectors import has_labels
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.frames import Entry

_NO_ROOM = NoDomains, NoneFit, TooFewFit, SlicesDoNotFit


def find(replayed: Replayed) -> Iterator[Finding]:
    objects = replayed.objects
    if not objects.settings.topology_aware:
        return
    queues = objects.of(ClusterQueue).values()
    used = {flavor.name for queue in queues for group in queue.spec.resource_groups for flavor in group.flavors}
    for name, flavor in sorted(objects.of(ResourceFlavor).items()):
        topology = objects.of(Topology).get(flavor.spec.topology_name or "")
        if topology is not None and name in used:
            yield from _check(replayed, flavor, topology)


def _check(replayed: Replayed, flavor: ResourceFlavor, topology: Topology) -> Iterator[Finding]:
    every = [node for _, node in sorted(replayed.objects.of(Node).items())]
    nodes = [node for node in every if has_labels(flavor.spec.node_labels, node.metadata.labels)]
    levels = [level.node_label for level in topology.spec.levels]
    lacking = {label: names for label in levels if (names := _without(label, nodes))}
    left_out = {name for names in lacking.values() for name in names}
    if nodes and not lacking:
        return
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
    lacks_room = any(isinstance(each, _NO_ROOM) for each in parts_of(cause_of(entry), Worded))
    groups = queue.spec.resource_groups if queue and lacks_room else ()
    return any(each.name == flavor.key for group in groups for each in group.flavors)
