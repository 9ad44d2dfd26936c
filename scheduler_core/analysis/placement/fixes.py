"""Candidate fixes for the node layer's findings. The fix search replays each, and offers those that cure."""

import json
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import Proposal, Replace
from scheduler_core.analysis.facts import NoNodeFacts, PreferenceFacts, UnschedulableFacts
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.placement import changes
from scheduler_core.analysis.placement.preferences import preferences_of
from scheduler_core.analysis.report import Finding, Report
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.nodes.kube.profiles import SHARDING, Agent, Setup
from scheduler_core.objects import Object
from scheduler_core.objects.nodes import (
    AGENT_SCHEDULER,
    CAPI_SIZE,
    ConfigMap,
    MachineDeployment,
    MachinePool,
    MachineSet,
    NodePool,
)
from scheduler_core.objects.pods import NodeAffinity
from scheduler_core.text.wording import listed

_OF_BINDS = ("serialized-binds", "stuck-bind", "missed-deadline")
_OF_ROOM = ("unschedulable-pods", "unplaceable-gang")
KINDS = ("preference-ignored", *_OF_BINDS, *_OF_ROOM)
_MOST_GROUPS = 8


def candidates(cluster: Cluster, finding: Finding) -> list[Proposal]:
    facts = finding.facts
    if isinstance(facts, PreferenceFacts):
        return [priority_expander(cluster, facts), *required_affinity(cluster, facts, [facts.preferred])]
    if finding.facts.cause == "label-value":
        return without_spaces(cluster)
    if finding.kind in _OF_BINDS or (isinstance(facts, UnschedulableFacts) and facts.agent):
        agent = Setup(cluster).agent
        modes = ["soft", "none"] if agent.sharding == "hard" else ["none"] * (agent.sharding == "soft")
        return [*wider_shard(cluster, agent), *(sharding(agent, mode) for mode in modes)]
    return list(_larger_groups(cluster, facts)) if isinstance(facts, NoNodeFacts) else []


def cured(finding: Finding, report: Report) -> bool:
    """The finding is gone, and not because its pods now fail in another way."""
    if any(same_problem(finding, other) for other in report.findings):
        return False
    placed = {placement.pod for placement in report.placements if placement.node}
    return finding.kind == "unplaceable-gang" or placed.issuperset(finding.workloads)


def change(summary: str, objects: tuple[Object, ...], command: str = "", harm: int = 0, caveat: str = "") -> Proposal:
    return Proposal(summary, (Replace(objects, label=summary),), command, harm, caveat=caveat)


def without_spaces(cluster: Cluster) -> list[Proposal]:
    objects = changes.with_affinities(cluster, changes.trimmed)
    command = f"# In the manifest of {_names(objects)}, remove the spaces around the node affinity's values."
    return [change("Remove the spaces from the label values.", objects, command)] if objects else []


def priority_expander(cluster: Cluster, facts: PreferenceFacts) -> Proposal:
    objects = changes.by_priority(cluster, facts.weights)
    config = objects[0]
    assert isinstance(config, ConfigMap)
    levels = "".join(
        f"    {level}:\n" + "".join(f"    - {json.dumps(pattern)}\n" for pattern in patterns)
        for level, patterns in (config.data.priorities or {}).items()
    )
    command = (
        "# Run the autoscaler with --expander=priority.\n"
        "# The patterns are anchored, because a bare name also matches every group whose name contains it.\n"
        "kubectl apply -f - <<'EOF'\napiVersion: v1\nkind: ConfigMap\nmetadata:\n"
        f"  name: {json.dumps(config.metadata.name)}\n  namespace: {json.dumps(config.metadata.namespace)}\n"
        f"data:\n  priorities: |\n{levels}EOF"
    )
    summary = "Use the priority expander, with the weights as priorities."
    if spaces := changes.with_affinities(cluster, changes.trimmed):
        summary = (
            "Remove the spaces from the label values, and use the priority expander with the weights as priorities."
        )
        command = f"{without_spaces(cluster)[0].command}\n{command}"
    return change(
        summary, objects + spaces, command, caveat="A managed autoscaler may not let you choose its expander."
    )


def required_affinity(cluster: Cluster, facts: PreferenceFacts, groups: list[str]) -> list[Proposal]:
    labels = [group.label for group in node_groups(cluster) if group.name in groups and group.label]
    if len(labels) < len(groups):
        return []
    key, values = labels[0][0], [value for _, value in labels]

    def rewrite(affinity: NodeAffinity) -> NodeAffinity:
        theirs = facts.preferences == preferences_of(affinity)
        return changes.requiring(affinity, key, values) if theirs else affinity

    objects = changes.with_affinities(cluster, rewrite)
    command = (
        f"# In the manifest of {_names(objects)}, replace the preferred terms of {facts.of} with:\n"
        "requiredDuringSchedulingIgnoredDuringExecution:\n  nodeSelectorTerms:\n  - matchExpressions:\n"
        f"    - {{key: {json.dumps(key)}, operator: In, values: {json.dumps(values)}}}"
    )
    wanted = groups[0] if len(groups) == 1 else f"any of {len(groups)} groups, which leaves the choice to the expander"
    summary = f"Replace the preference with required affinity for {wanted}."
    caveat = "When that group cannot grow, no other is a fallback." if len(groups) == 1 else ""
    return [change(summary, objects, command, harm=1, caveat=caveat)] if objects else []


def wider_shard(cluster: Cluster, agent: Agent) -> list[Proposal]:
    shards = changes.wider_shard(cluster, agent)
    if not shards:
        return []
    command = "\n".join(
        _patch("nodeshard", shard, {"spec": {"nodesDesired": shard.spec.nodes_desired}}) for shard in shards
    )
    summary = f"Put all {len(shards[0].spec.nodes_desired):,} worker nodes in the NodeShard {agent.shard}."
    return [change(summary, shards, command)]


def sharding(agent: Agent, mode: str) -> Proposal:
    deployment = changes.with_flag(agent.deployment, AGENT_SCHEDULER, SHARDING, mode)
    command = f"# Run the agent scheduler with --{SHARDING}={mode}"
    return change(f"Set the sharding mode to {mode}.", (deployment,), command, harm=1 if mode == "none" else 0)


def _larger_groups(cluster: Cluster, facts: NoNodeFacts) -> Iterator[Proposal]:
    more = facts.unplaced  # At most one node for each pod.
    full = [group for group in node_groups(cluster) if group.name in facts.at_maximum]
    for group in full[:_MOST_GROUPS]:
        source, limit = group.source, group.limit + more
        summary = f"Let {group.name} grow to {limit:,} nodes."
        if isinstance(source, NodePool):
            pool = replace(source, spec=replace(source.spec, autoscale=True, max_nodes=limit))
            yield change(
                summary, (pool,), _patch("nodepool", pool, {"spec": {"autoscale": True, "maxNodes": limit}}), 1
            )
        elif isinstance(source, MachineDeployment | MachineSet | MachinePool):
            raised = {f"{CAPI_SIZE}max-size": str(limit)}
            machines = replace(
                source, metadata=replace(source.metadata, annotations=source.metadata.annotations | raised)
            )
            command = _patch(source.kind.lower(), machines, {"metadata": {"annotations": raised}})
            yield change(summary, (machines,), command, 1)


def _names(objects: tuple[Object, ...]) -> str:
    return " ".join(listed(f"{item.kind} {item.key}" for item in objects).split())


def _patch(resource: str, item: Object, patch: object) -> str:
    namespace = ["-n", item.metadata.namespace] if item.metadata.namespace else []
    return shlex.join(
        ["kubectl", "patch", resource, item.metadata.name, *namespace, "--type=merge", "-p", json.dumps(patch)]
    )
