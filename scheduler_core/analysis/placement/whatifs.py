"""The node layer's one-click what-ifs, and its rows in the comparison of two replays."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import Proposal, SetScenario
from scheduler_core.analysis.facts import PreferenceFacts
from scheduler_core.analysis.placement import changes, fixes
from scheduler_core.analysis.placement.binds import USUAL_DEADLINE, missed_deadline
from scheduler_core.analysis.placement.fixes import change
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.analysis.placement.preferences import ignored_preferences
from scheduler_core.analysis.placement.words import why_chosen
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.nodes.autoscaler.expanders import expanders_of
from scheduler_core.nodes.autoscaler.groups import node_groups
from scheduler_core.nodes.kube.ledger import Ledger
from scheduler_core.nodes.kube.profiles import SHARDING, WORKERS, Agent, Setup, config_with
from scheduler_core.objects.argo import ArgoResource, Workflow
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.nodes import (
    AGENT_SCHEDULER,
    ConfigData,
    ConfigMap,
    VolcanoConfig,
    VolcanoPlugin,
    VolcanoTier,
)
from scheduler_core.objects.pods import Container, NodeAffinity, Pod, PodSpec, Resources
from scheduler_core.text.wording import exact_duration, listed

_FRAMES_TO_LOOK_AT = 50
_PROPOSED_DEADLINE = 180


def presets(cluster: Cluster) -> list[Proposal]:
    agent = Setup(cluster).agent
    waiting = (pod for pod in cluster.all(Pod) if pod.spec.scheduler_name == agent.name and not pod.spec.node_name)
    burst = sorted(waiting, key=lambda pod: pod.key)
    return [
        *(_of_the_agent(cluster, agent) if burst else ()),
        *(_suppositions(cluster, agent, burst) if len(burst) > 2 else ()),
        *fixes.without_spaces(cluster),
        *(_of_the_autoscaler(cluster) if node_groups(cluster) and cluster.scenario.autoscale else ()),
    ]


def _suppose(summary: str, **fields: object) -> Proposal:
    return Proposal(summary=summary, edits=(SetScenario(fields=fields, label=summary),))


def _of_the_agent(cluster: Cluster, agent: Agent) -> Iterator[Proposal]:
    yield from fixes.wider_shard(cluster, agent)
    if agent.sharding != "none":
        yield fixes.sharding(agent, "none")
        yield fixes.sharding(agent, "soft" if agent.sharding == "hard" else "hard")
    if agent.workers > 1:
        yield change("Drop to one worker.", (changes.with_flag(agent.deployment, AGENT_SCHEDULER, WORKERS, "1"),))
    batch = config_with(cluster, "batch_scheduler")
    if batch and (config := batch.data.batch_scheduler) and "binpack" in config.plugins:
        tiers = tuple(VolcanoTier(plugins=tuple(p for p in t.plugins if p.name != "binpack")) for t in config.tiers)
        data = replace(batch.data, batch_scheduler=VolcanoConfig(tiers=tiers))
        yield change("Remove binpack from the batch scheduler's configuration.", (replace(batch, data=data),))


def _suppositions(cluster: Cluster, agent: Agent, burst: list[Pod]) -> Iterator[Proposal]:
    """The account that was reported upstream, and the other ways to leave one pod behind."""
    gap = USUAL_DEADLINE // (len(burst) - 1) + 1
    slow = f"Reported account, not Volcano's behaviour: binds are {gap} s apart, and"
    each, batch = f"each pod is waited for {USUAL_DEADLINE} s", f"the whole batch is waited for {_PROPOSED_DEADLINE} s"
    yield _suppose(f"{slow} {each}.", bindSeconds=gap, deadlineSeconds=USUAL_DEADLINE, deadlineFor="pod")
    yield _suppose(f"{slow} {batch}.", bindSeconds=gap, deadlineSeconds=_PROPOSED_DEADLINE, deadlineFor="batch")
    packing = VolcanoPlugin(name="nodeorder", arguments={"mostrequested.weight": 1, "leastrequested.weight": 0})
    config = VolcanoConfig(tiers=(VolcanoTier(plugins=(VolcanoPlugin(name="predicates"), packing)),))
    holder = agent.config or ConfigMap(
        metadata=Metadata(name=AGENT_SCHEDULER, namespace="kube-system"), data=ConfigData()
    )
    packed = replace(holder, data=replace(holder.data, agent_scheduler=config))
    yield change("Reported account: the scores pack pods onto one node, as binpack would.", (packed,))
    yield from _too_little_room(cluster, agent, burst)
    yield _suppose(
        f"Inject a fault: the already-on-node race strikes {burst[-1].metadata.name}.", racePod=burst[-1].key
    )


def _too_little_room(cluster: Cluster, agent: Agent, burst: list[Pod]) -> Iterator[Proposal]:
    ledger = Ledger(cluster)
    hosts = [ledger.fleet.hosts[name] for name in agent.shard_nodes if name in ledger.fleet.hosts]
    requests = [ledger.shapes.of(pod.metadata, pod.spec).requests.get("cpu", 0) for pod in burst]
    left = sum(requests[:-1]) + requests[-1] // 3
    if len(hosts) == 1 and requests[-1] and (surplus := hosts[0].free("cpu") - left) > 0:
        container = Container(name="main", resources=Resources(requests={"cpu": f"{surplus}m"}))
        metadata = Metadata(name="supposed-load", namespace=burst[0].metadata.namespace)
        load = Pod(metadata=metadata, spec=PodSpec(node_name=hosts[0].name, containers=(container,)))
        summary = f"Suppose hard mode, and only {left}m of CPU free on {hosts[0].name}."
        yield change(summary, (changes.with_flag(agent.deployment, AGENT_SCHEDULER, SHARDING, "hard"), load))


def _of_the_autoscaler(cluster: Cluster) -> Iterator[Proposal]:
    history = PodHistory(cluster)
    for frame in islice(frames(cluster), _FRAMES_TO_LOOK_AT):
        history.see(frame)
    for finding in ignored_preferences(history)[:1]:
        yield from fixes.candidates(cluster, finding)
        if isinstance(finding.facts, PreferenceFacts):
            yield from fixes.required_affinity(cluster, finding.facts, finding.facts.options)
        yield change("Reverse the order of the weights.", changes.with_affinities(cluster, _reversed))
        if moved := tuple(new for workflow in cluster.all(Workflow) if (new := _lifted(workflow)) != workflow):
            yield change("Move the affinity from the templates to the workflow.", moved)
    if any(scan.drawn_from for _, scan in history.scans):
        yield _suppose("Make another random draw.", seed=cluster.scenario.seed + 1)
    for name in ("least-waste", "most-pods", "least-nodes", "random"):
        if history.scans and name != expanders_of(cluster).names[0]:
            yield _suppose(f"Use the {name} expander.", expander=name)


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


class Figures(PodHistory):
    def figures(self) -> dict[str, str]:
        lives, failures = list(self.latest()), self.failures()
        bound = [life.bound.at for life in lives if life.bound]
        found = {
            "Pods placed": f"{len(bound):,} of {len(lives):,}",
            "Last pod placed": f"at {exact_duration(max(bound))}" if bound else "never",
            "Nodes used": f"{len({life.node for life in lives if life.bound}):,}",
            "Attempts": f"{failures.total():,}",
        }
        if any(placement.worker is not None for _, placement in self.attempts()):
            found["Bind conflicts"] = f"{failures['conflict']:,}"
        if self.cluster.scenario.deadline_seconds is not None:
            late = sum(len(finding.workloads) for finding in missed_deadline(self))
            found["Bound by the deadline"] = f"{len(lives) - late:,} of {len(lives):,}"
        if self.groups:
            added: Counter[str] = Counter()
            for _, scan in self.scans:
                added.update({scan.chosen: scan.added} if scan.chosen else {})
            found["Nodes added"] = listed(f"{count:,} in {group}" for group, count in added.most_common()) or "none"
            found["First scale-up's options"] = next(
                (listed((o.group for o in scan.options if not o.skipped), 5) for _, scan in self.scans if scan.chosen),
                "none",
            )
            found["First scale-up's choice"] = next(
                (f"{scan.chosen}, because {why_chosen(scan)}" for _, scan in self.scans if scan.chosen), "none"
            )
        if self.cluster.all(ArgoResource):
            ends = [moment.at for moment, _ in self.workflows_ended.values()]
            found["Last workflow finishes"] = f"at {exact_duration(max(ends))}" if ends else "never"
        return found
