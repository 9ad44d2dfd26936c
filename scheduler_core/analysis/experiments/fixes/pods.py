"""Candidates for the node layer's findings, and its one-click suppositions."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_core.analysis.experiments.fixes.goals import OF_BINDS
from scheduler_core.analysis.experiments.fixes.pod_specs import in_own_spec
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal, replacing, supposing, switch
from scheduler_core.analysis.facts import NoNodeFacts, PreferenceFacts, UnschedulableFacts
from scheduler_core.analysis.placement.binds import USUAL_DEADLINE
from scheduler_core.analysis.placement.preferences import preferences_of, trimmed_term
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.autoscaler.expanders import expanders_of
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.profiles import SHARDING, WORKERS, Agent, SchedulerSetup, config_with, deployment_of
from scheduler_core.objects import Object
from scheduler_core.objects import nodes as kinds
from scheduler_core.objects.argo import ArgoResource, Workflow
from scheduler_core.objects.meta import Metadata, Requirement
from scheduler_core.objects.pods import (
    Container,
    Node,
    NodeAffinity,
    NodeSelector,
    NodeSelectorTerm,
    Pod,
    PodSpec,
    Resources,
)
from scheduler_core.objects.selectors import untolerated
from scheduler_core.objects.workloads import Workload

_MOST_GROUPS = 8
_PROPOSED_DEADLINE = 180


def for_pods(cluster: Cluster, finding: Finding) -> Iterator[Candidate]:
    """Each is a family of its own, so all that cure are listed."""
    gentle: list[Proposal] = []
    wide: list[Proposal] = []
    facts = finding.facts
    if isinstance(facts, PreferenceFacts):
        gentle, wide = [_priority_expander(cluster, facts)], _requiring(cluster, facts, [facts.preferred])
    elif facts.cause == "label-value":
        gentle = _without_spaces(cluster)
    elif finding.kind in OF_BINDS or (isinstance(facts, UnschedulableFacts) and facts.agent):
        agent = SchedulerSetup(cluster).agent
        gentle = [*_wider_shard(cluster, agent), *[_sharding(agent, "soft")] * (agent.sharding == "hard")]
        wide = [_sharding(agent, "none")] * (agent.sharding != "none")
    elif isinstance(facts, NoNodeFacts):
        wide = list(_larger_groups(cluster, facts))
        yield from in_own_spec(cluster, finding, facts)
    for harm, proposals in ((Harm.LOCAL, gentle), (Harm.WIDE, wide)):
        yield from (switch(each.id, harm, each) for each in proposals)


def suppositions(cluster: Cluster, findings: list[Finding]) -> Iterator[Proposal]:
    """Changes that show how the node layer decides, whether or not they cure anything."""
    agent = SchedulerSetup(cluster).agent
    waiting = (pod for pod in cluster.all(Pod) if pod.spec.scheduler_name == agent.name and not pod.spec.node_name)
    if burst := sorted(waiting, key=lambda pod: pod.key):
        yield from _of_the_agent(cluster, agent)
    if len(burst) > 2:
        yield from _reported_accounts(cluster, agent, burst)
    yield from _without_spaces(cluster)
    for facts in [each.facts for each in findings if isinstance(each.facts, PreferenceFacts)][:1]:
        yield from _requiring(cluster, facts, facts.options)
        yield from _with_affinities(cluster, _reversed, "Reverse the order of the weights")
        if moved := [new for workflow in cluster.all(Workflow) if (new := _lifted(workflow)) != workflow]:
            yield replacing("Move the affinity from the templates to the workflow", *moved)
    if node_groups(cluster) and cluster.scenario.autoscale:
        yield supposing("Make another random draw", seed=cluster.scenario.seed + 1)
        for name in ("least-waste", "most-pods", "least-nodes", "random"):
            if name != expanders_of(cluster).names[0]:
                yield supposing(f"Use the {name} expander", expander=name)


def _with_affinities(
    cluster: Cluster, rewrite: Callable[[NodeAffinity], NodeAffinity], clause: str, caveat: str = ""
) -> list[Proposal]:
    """A rewrite of the node affinity of workflows, workloads and waiting pods, if it changes any."""

    def rewritten(value: Any) -> Any:
        if isinstance(value, NodeAffinity):
            return rewrite(value)
        if isinstance(value, Struct):
            return replace(value, **{name: rewritten(each) for name, each in asdict(value).items()})
        return tuple(map(rewritten, value)) if isinstance(value, tuple) else value

    owners = (
        item
        for item in cluster.objects
        if isinstance(item, ArgoResource | Workload) or (isinstance(item, Pod) and not item.spec.node_name)
    )
    changed = sorted(
        (new for item in owners if (new := rewritten(item)) != item), key=lambda item: (item.kind, item.key)
    )
    return [replacing(clause, *changed, caveat=caveat)] if changed else []


def _without_spaces(cluster: Cluster) -> list[Proposal]:
    def trimmed(affinity: NodeAffinity) -> NodeAffinity:
        required = affinity.required
        return NodeAffinity(
            required=required
            and NodeSelector(node_selector_terms=tuple(map(trimmed_term, required.node_selector_terms))),
            preferred=tuple(replace(each, preference=trimmed_term(each.preference)) for each in affinity.preferred),
        )

    return _with_affinities(cluster, trimmed, "Remove the spaces from the label values")


def _requiring(cluster: Cluster, facts: PreferenceFacts, groups: list[str]) -> list[Proposal]:
    labels = [group.label for group in node_groups(cluster) if group.name in groups and group.label]
    if not labels or len(labels) < len(groups):
        return []
    rule = Requirement(key=labels[0][0], operator="In", values=tuple(value for _, value in labels))

    def rewrite(affinity: NodeAffinity) -> NodeAffinity:
        terms = affinity.required.node_selector_terms if affinity.required else (NodeSelectorTerm(),)
        narrowed = tuple(replace(term, match_expressions=(*term.match_expressions, rule)) for term in terms)
        is_theirs = facts.preferences == preferences_of(affinity)
        return NodeAffinity(required=NodeSelector(node_selector_terms=narrowed)) if is_theirs else affinity

    wanted = groups[0] if len(groups) == 1 else f"any of {len(groups)} groups, which leaves the choice to the expander"
    caveat = "When that group cannot grow, no other is a fallback." if len(groups) == 1 else ""
    return _with_affinities(cluster, rewrite, f"Replace the preference with required affinity for {wanted}", caveat)


def _reversed(affinity: NodeAffinity) -> NodeAffinity:
    terms = sorted(affinity.preferred, key=lambda term: term.weight)
    return replace(
        affinity, preferred=tuple(replace(a, weight=b.weight) for a, b in zip(terms, terms[::-1], strict=True))
    )


def _lifted(workflow: Workflow) -> Workflow:
    spec = workflow.spec
    affinity = spec.affinity or next((template.affinity for template in spec.templates if template.affinity), None)
    templates = tuple(replace(template, affinity=None) for template in spec.templates)
    return replace(workflow, spec=replace(spec, affinity=affinity, templates=templates))


def _priority_expander(cluster: Cluster, facts: PreferenceFacts) -> Proposal:
    priorities: dict[str, tuple[str, ...]] = {}
    for group, weight in sorted(facts.weights.items(), key=lambda item: -item[1]):
        if weight:
            pattern = "^" + re.sub(r"[^\w/-]", r"\\\g<0>", group) + "$"
            priorities[str(weight)] = (*priorities.get(str(weight), ()), pattern)
    deployment = deployment_of(cluster, kinds.AUTOSCALER)[0]
    namespace = deployment.metadata.namespace if deployment else "kube-system"
    fresh = kinds.ConfigMap(metadata=Metadata(name="cluster-autoscaler-priority-expander", namespace=namespace))
    config = replace(config_with(cluster, "priorities") or fresh, data=kinds.ConfigData(priorities=priorities))
    flagged = [_with_flag(deployment, kinds.AUTOSCALER, "expander", "priority")] if deployment else []
    caveat = "A managed autoscaler may not let you choose its expander."
    expander = replacing("Use the priority expander with the weights as priorities", config, *flagged, caveat=caveat)
    return next(iter(_without_spaces(cluster)), Proposal()).then(expander)


def _larger_groups(cluster: Cluster, facts: NoNodeFacts) -> Iterator[Proposal]:
    more = facts.unplaced  # At most one node for each pod.
    full = [group for group in node_groups(cluster) if group.name in facts.at_maximum]
    for group in full[:_MOST_GROUPS]:
        source, limit = group.source, group.limit + more
        clause = f"Let {group.name} grow to {limit:,} nodes"
        if isinstance(source, kinds.NodePool):
            yield replacing(clause, replace(source, spec=replace(source.spec, autoscale=True, max_nodes=limit)))
        elif isinstance(source, kinds.MachineDeployment | kinds.MachineSet | kinds.MachinePool):
            annotations = source.metadata.annotations | {f"{kinds.CAPI_SIZE}max-size": str(limit)}
            yield replacing(clause, replace(source, metadata=replace(source.metadata, annotations=annotations)))


def _with_flag(deployment: kinds.Deployment | None, program: str, flag: str, value: str) -> kinds.Deployment:
    """If the input lacks the program's Deployment, one is made to carry the flag."""
    deployment = deployment or kinds.Deployment(metadata=Metadata(name=program, namespace="kube-system"))
    flags = (deployment.flags(program) or {}) | {flag: value}
    container = kinds.Program(name=program, args=tuple(f"--{name}={each}" for name, each in flags.items()))
    template = kinds.ProgramTemplate(spec=kinds.Programs(containers=(container,)))
    return replace(deployment, spec=kinds.DeploymentSpec(template=template))


def _sharding(agent: Agent, mode: str) -> Proposal:
    return replacing(
        f"Set the sharding mode to {mode}", _with_flag(agent.deployment, kinds.AGENT_SCHEDULER, SHARDING, mode)
    )


def _wider_shard(cluster: Cluster, agent: Agent) -> list[Proposal]:
    """The agent's shard gets every untainted node, and the other shards lose those."""
    usable = (
        node for node in cluster.all(Node) if not node.spec.unschedulable and not untolerated(node.spec.taints, ())
    )
    nodes = tuple(sorted({node.key for node in usable} | agent.shard_nodes))
    if agent.sharding == "none" or agent.shard_nodes == set(nodes):
        return []
    shards = {shard.key: shard for shard in cluster.all(kinds.NodeShard)}
    own = shards.pop(agent.shard, kinds.NodeShard(metadata=Metadata(name=agent.shard)))
    changed: list[Object] = []
    for shard in [own, *(shards[key] for key in sorted(shards))]:
        desired, used = (
            nodes if shard is own else tuple(name for name in names if name not in nodes)
            for names in (shard.spec.nodes_desired, shard.status.nodes_in_use)
        )
        new = replace(
            shard, spec=kinds.NodeShardSpec(nodes_desired=desired), status=kinds.NodeShardStatus(nodes_in_use=used)
        )
        changed += [new] if new != shard else []
    return [replacing(f"Put all {len(nodes):,} worker nodes in the NodeShard {agent.shard}", *changed)]


def _of_the_agent(cluster: Cluster, agent: Agent) -> Iterator[Proposal]:
    yield from _wider_shard(cluster, agent)
    if agent.sharding != "none":
        yield _sharding(agent, "none")
        yield _sharding(agent, "soft" if agent.sharding == "hard" else "hard")
    if agent.workers > 1:
        yield replacing("Drop to one worker", _with_flag(agent.deployment, kinds.AGENT_SCHEDULER, WORKERS, "1"))
    batch = config_with(cluster, "batch_scheduler")
    if batch and (config := batch.data.batch_scheduler) and "binpack" in config.plugins:
        tiers = tuple(
            kinds.VolcanoTier(plugins=tuple(p for p in t.plugins if p.name != "binpack")) for t in config.tiers
        )
        data = replace(batch.data, batch_scheduler=kinds.VolcanoConfig(tiers=tiers))
        yield replacing("Remove binpack from the batch scheduler's configuration", replace(batch, data=data))


def _reported_accounts(cluster: Cluster, agent: Agent, burst: list[Pod]) -> Iterator[Proposal]:
    """The account that was reported upstream, and the other ways to leave one pod behind."""
    gap = USUAL_DEADLINE // (len(burst) - 1) + 1
    slow = f"Reported account, not Volcano's behaviour: binds are {gap} s apart, and"
    for whom, seconds, unit in (("each pod", USUAL_DEADLINE, "pod"), ("the whole batch", _PROPOSED_DEADLINE, "batch")):
        yield supposing(
            f"{slow} {whom} is waited for {seconds} s", bindSeconds=gap, deadlineSeconds=seconds, deadlineFor=unit
        )
    packing = kinds.VolcanoPlugin(name="nodeorder", arguments={"mostrequested.weight": 1, "leastrequested.weight": 0})
    config = kinds.VolcanoConfig(tiers=(kinds.VolcanoTier(plugins=(kinds.VolcanoPlugin(name="predicates"), packing)),))
    holder = agent.config or kinds.ConfigMap(metadata=Metadata(name=kinds.AGENT_SCHEDULER, namespace="kube-system"))
    packed = replace(holder, data=replace(holder.data, agent_scheduler=config))
    yield replacing("Reported account: the scores pack pods onto one node, as binpack would", packed)
    ledger = NodeLedger(cluster)
    hosts = [ledger.fleet.hosts[name] for name in agent.shard_nodes if name in ledger.fleet.hosts]
    requests = [ledger.shapes.of(pod.metadata, pod.spec).requests.get("cpu", 0) for pod in burst]
    left = sum(requests[:-1]) + requests[-1] // 3
    if len(hosts) == 1 and requests[-1] and (surplus := hosts[0].free("cpu") - left) > 0:
        container = Container(name="main", resources=Resources(requests={"cpu": f"{surplus}m"}))
        metadata = Metadata(name="supposed-load", namespace=burst[0].metadata.namespace)
        load = Pod(metadata=metadata, spec=PodSpec(node_name=hosts[0].name, containers=(container,)))
        hard = _with_flag(agent.deployment, kinds.AGENT_SCHEDULER, SHARDING, "hard")
        yield replacing(f"Suppose hard mode, and only {left}m of CPU free on {hosts[0].name}", hard, load)
    yield supposing(
        f"Inject a fault: the already-on-node race strikes {burst[-1].metadata.name}", racePod=burst[-1].key
    )
