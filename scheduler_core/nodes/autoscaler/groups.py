"""The autoscaler's node groups, pieced together from whatever in the input reveals them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.kube.profiles import GPU, config_with
from scheduler_core.nodes.state.shapes import HOSTNAME
from scheduler_core.objects.meta import Metadata, ResourceList
from scheduler_core.objects.nodes import CAPI_CAPACITY, CAPI_SIZE, GroupStatus, MachineGroup, NodePool
from scheduler_core.objects.pods import Node, NodeSpec, NodeStatus, Taint

OVH_LABEL = "nodepool"
GROUP_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    OVH_LABEL,
)
ASSUMED_MAXIMUM = 100
_CAPI_OWNER = "cluster.x-k8s.io/owner-name"
_CAPI_RESOURCES = {"cpu": "cpu", "memory": "memory", "ephemeral-disk": "ephemeral-storage", "maxPods": "pods"}
_GENERAL_CORES = {7: 2, 15: 4, 30: 8, 60: 16, 120: 32}
# By family, then by GB of RAM.
_OVH_CORES = {"b2": _GENERAL_CORES, "c2": _GENERAL_CORES, "r2": {15: 2, 30: 2, 60: 4, 120: 8, 240: 16}}
_LINUX = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
_PASSING_TAINTS = ("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")


@dataclass
class NodeGroup:
    name: str
    members: list[Node]
    max_size: int | None  # None if the input does not tell.
    target: int = 0  # The size that the cloud has been asked for.
    label: tuple[str, str] | None = None  # That which all its nodes, and no others, carry.
    described: Node | None = None  # A node as the provider describes it.
    status: GroupStatus | None = None
    source: NodePool | MachineGroup | None = None
    model: Node | None = field(init=False)  # The member that new nodes are copies of.

    def __post_init__(self) -> None:
        self.model = next((node for node in self.members if node.is_up), None)

    @property
    def limit(self) -> int:
        return max(ASSUMED_MAXIMUM, len(self.members)) if self.max_size is None else self.max_size

    def new_node(self, name: str) -> Node | None:
        """The template node. None if nothing tells what its nodes are like."""
        node = self.model or self.described
        if node is None:
            return None
        return Node(
            metadata=Metadata(name=name, labels=node.metadata.labels | {HOSTNAME: name}),
            spec=NodeSpec(taints=tuple(taint for taint in node.spec.taints if taint.key not in _PASSING_TAINTS)),
            status=replace(node.status, images=(), conditions=()),
        )


def node_groups(cluster: Cluster) -> list[NodeGroup]:
    nodes = sorted(cluster.all(Node), key=lambda node: node.metadata.name)
    groups = [_ovh_group(pool, nodes) for pool in cluster.all(NodePool)] + _machine_groups(cluster, nodes)
    grouped = {node.metadata.name for group in groups for node in group.members}
    labelled = _labelled_groups([node for node in nodes if node.metadata.name not in grouped])
    config = config_with(cluster, "status")
    if config and config.data.status:
        for status in sorted(config.data.status.node_groups, key=lambda each: each.name):
            groups += _apply_status(status, groups, labelled)
    else:
        groups += labelled
    for group in groups:
        group.max_size = cluster.scenario.max_nodes.get(group.name, group.max_size)
    return sorted(groups, key=lambda group: group.name)


def _described(labels: dict[str, str], taints: tuple[Taint, ...], resources: ResourceList) -> Node:
    resources = {"pods": 110, **resources}
    status = NodeStatus(allocatable=resources, capacity=resources)
    return Node(metadata=Metadata(labels=_LINUX | labels), spec=NodeSpec(taints=taints), status=status)


def _ovh_group(pool: NodePool, nodes: list[Node]) -> NodeGroup:
    name, spec = pool.metadata.name, pool.spec
    members = [node for node in nodes if node.metadata.labels.get(OVH_LABEL) == name]
    target = len(members) if spec.desired_nodes is None else spec.desired_nodes
    described = None
    flavor = re.fullmatch(r"(\w+)-([0-9]{1,4})", spec.flavor)
    if flavor and (cores := _OVH_CORES.get(flavor[1], {}).get(int(flavor[2]))):
        labels = spec.template.metadata.labels | {OVH_LABEL: name, "node.kubernetes.io/instance-type": spec.flavor}
        described = _described(labels, spec.template.spec.taints, {"cpu": cores, "memory": f"{flavor[2]}Gi"})
    limit = spec.max_nodes if spec.autoscale else target
    return NodeGroup(name, members, limit, target, (OVH_LABEL, name), described, source=pool)


def _machine_groups(cluster: Cluster, nodes: list[Node]) -> list[NodeGroup]:
    everything = cluster.all(MachineGroup)
    groups = []
    for item in everything:
        name, annotations = item.metadata.name, item.metadata.annotations
        limit = annotations.get(f"{CAPI_SIZE}max-size", "")
        if not limit.isdecimal() or _owner(item):
            continue
        # A node names its MachineSet, which is named after its MachineDeployment and a hash.
        sets = {name, *(each.metadata.name for each in everything if _owner(each) == name)}
        listed = {reference.name for reference in item.status.node_refs}
        members = [
            node
            for node in nodes
            if (owner := node.metadata.annotations.get(_CAPI_OWNER, "")) in sets
            or owner.rpartition("-")[0] == name
            or node.metadata.name in listed
        ]
        target = len(members) if item.spec.replicas is None else item.spec.replicas
        identity = f"{item.kind}/{item.key}"
        groups.append(NodeGroup(identity, members, int(limit), target, None, _machine(annotations), source=item))
    return groups


def _owner(item: MachineGroup) -> str:
    return next((each.name for each in item.metadata.owner_references if each.kind == "MachineDeployment"), "")


def _machine(annotations: dict[str, str]) -> Node | None:
    given = {key.removeprefix(CAPI_CAPACITY): value for key, value in annotations.items()}
    if "cpu" not in given or "memory" not in given:
        return None
    names = _CAPI_RESOURCES | {"gpu-count": given.get("gpu-type", GPU)}
    labels = dict(pair.strip().partition("=")[::2] for pair in given.get("labels", "").split(",") if pair)
    taints = re.findall(r"([^\s,=:]+)(?:=([^,:]*))?:(\w+)", given.get("taints", ""))
    return _described(
        labels,
        tuple(Taint(key=key, value=value, effect=effect) for key, value, effect in taints),
        {resource: given[key] for key, resource in names.items() if key in given},
    )


def _labelled_groups(nodes: list[Node]) -> list[NodeGroup]:
    members: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for node in nodes:
        labels = node.metadata.labels
        if key := next((key for key in GROUP_LABELS if labels.get(key)), None):
            members[key, labels[key]].append(node)
    return [NodeGroup(label[1], found, None, len(found), label) for label, found in members.items()]


def _apply_status(status: GroupStatus, groups: list[NodeGroup], labelled: list[NodeGroup]) -> list[NodeGroup]:
    """Give the status to its group. Returns that group if it was not among `groups`."""
    known = next((group for group in groups if group.name == status.name), None)
    # The cloud's id of a group often only contains the value of its label.
    alike = [group for group in labelled if group.name in status.name and group.status is None]
    group = known or max(alike, key=lambda each: len(each.name), default=NodeGroup("", [], None))
    group.name, group.status = status.name, status
    if group.source is None:
        group.max_size, group.target = status.health.max_size, status.health.cloud_provider_target
    return [] if known else [group]
