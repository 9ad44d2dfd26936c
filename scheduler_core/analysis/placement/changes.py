"""Changes to the node layer's objects, which the fixes and the what-ifs are made of."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_core.analysis.placement.preferences import trimmed_term
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.kube.profiles import Agent, config_with, deployment_of
from scheduler_core.objects import Object
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.meta import Metadata, Requirement
from scheduler_core.objects.nodes import (
    AUTOSCALER,
    ConfigData,
    ConfigMap,
    Deployment,
    DeploymentSpec,
    NodeShard,
    NodeShardSpec,
    NodeShardStatus,
    Program,
    Programs,
    ProgramTemplate,
)
from scheduler_core.objects.pods import Node, NodeAffinity, NodeSelector, NodeSelectorTerm, Pod
from scheduler_core.objects.selectors import untolerated
from scheduler_core.objects.workloads import Workload

S = TypeVar("S")
Rewrite = Callable[[NodeAffinity], NodeAffinity]


def with_affinities(cluster: Cluster, rewrite: Rewrite) -> tuple[Object, ...]:
    """The workflows, workloads and waiting pods that a rewrite of their node affinity changes."""
    owners = (
        item
        for item in cluster.objects
        if isinstance(item, ArgoResource | Workload) or (isinstance(item, Pod) and not item.spec.node_name)
    )
    changed = (new for item in owners if (new := _rewritten(item, rewrite)) != item)
    return tuple(sorted(changed, key=lambda item: (item.kind, item.key)))


def _rewritten(value: S, rewrite: Rewrite) -> S:
    new: Any = value
    if isinstance(value, NodeAffinity):
        new = rewrite(value)
    elif isinstance(value, tuple):
        new = tuple(_rewritten(each, rewrite) for each in value)
    elif isinstance(value, Struct):
        new = replace(value, **{name: _rewritten(each, rewrite) for name, each in asdict(value).items()})
    result: S = new
    return result


def trimmed(affinity: NodeAffinity) -> NodeAffinity:
    """Without spaces around its values."""
    required = affinity.required
    return NodeAffinity(
        required=required and NodeSelector(node_selector_terms=tuple(map(trimmed_term, required.node_selector_terms))),
        preferred=tuple(replace(each, preference=trimmed_term(each.preference)) for each in affinity.preferred),
    )


def requiring(affinity: NodeAffinity, key: str, values: Iterable[str]) -> NodeAffinity:
    """With a requirement in the place of its preferences."""
    rule = Requirement(key=key, operator="In", values=tuple(values))
    terms = affinity.required.node_selector_terms if affinity.required else (NodeSelectorTerm(),)
    narrowed = tuple(replace(term, match_expressions=(*term.match_expressions, rule)) for term in terms)
    return NodeAffinity(required=NodeSelector(node_selector_terms=narrowed))


def with_flag(deployment: Deployment | None, program: str, flag: str, value: str) -> Deployment:
    """If the input lacks the program's Deployment, one is made to carry the flag."""
    deployment = deployment or Deployment(metadata=Metadata(name=program, namespace="kube-system"))
    flags = (deployment.flags(program) or {}) | {flag: value}
    container = Program(name=program, args=tuple(f"--{name}={each}" for name, each in flags.items()))
    return replace(deployment, spec=DeploymentSpec(template=ProgramTemplate(spec=Programs(containers=(container,)))))


def by_priority(cluster: Cluster, weights: dict[str, int]) -> tuple[Object, ...]:
    """The priority expander's ConfigMap, and the autoscaler's Deployment if the input has it."""
    priorities: dict[str, tuple[str, ...]] = {}
    for group, weight in sorted(weights.items(), key=lambda item: -item[1]):
        if weight:
            pattern = "^" + re.sub(r"[^\w/-]", r"\\\g<0>", group) + "$"
            priorities[str(weight)] = (*priorities.get(str(weight), ()), pattern)
    deployment = deployment_of(cluster, AUTOSCALER)[0]
    namespace = deployment.metadata.namespace if deployment else "kube-system"
    fresh = ConfigMap(metadata=Metadata(name="cluster-autoscaler-priority-expander", namespace=namespace))
    config = replace(config_with(cluster, "priorities") or fresh, data=ConfigData(priorities=priorities))
    return (config, with_flag(deployment, AUTOSCALER, "expander", "priority")) if deployment else (config,)


def wider_shard(cluster: Cluster, agent: Agent) -> tuple[NodeShard, ...]:
    """The agent's shard with every untainted node, first, and the other shards without those."""
    usable = (
        node for node in cluster.all(Node) if not node.spec.unschedulable and not untolerated(node.spec.taints, ())
    )
    nodes = tuple(sorted({node.key for node in usable} | agent.shard_nodes))
    shards = {shard.key: shard for shard in cluster.all(NodeShard)}
    own = shards.pop(agent.shard, NodeShard(metadata=Metadata(name=agent.shard)))
    if agent.sharding == "none" or agent.shard_nodes == set(nodes):
        return ()
    changed = [replace(own, spec=NodeShardSpec(nodes_desired=nodes), status=NodeShardStatus(nodes_in_use=nodes))]
    for _, shard in sorted(shards.items()):
        desired, used = (
            tuple(name for name in names if name not in nodes)
            for names in (shard.spec.nodes_desired, shard.status.nodes_in_use)
        )
        new = replace(shard, spec=NodeShardSpec(nodes_desired=desired), status=NodeShardStatus(nodes_in_use=used))
        changed += [new] if new != shard else []
    return tuple(changed)
