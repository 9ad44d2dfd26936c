"""What the input uses that the node layer leaves out, and what in it is set up wrongly."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from scheduler_core.analysis.facts import Facts
from scheduler_core.analysis.inventory import every_version
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle, grouped
from scheduler_core.analysis.placement.words import pods_of
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import plan
from scheduler_core.nodes.autoscaler.expanders import expanders_of
from scheduler_core.nodes.kube.profiles import SchedulerSetup, deployment_of
from scheduler_core.nodes.kube.scores import DEFAULT_WEIGHTS
from scheduler_core.nodes.state.volumes import Volumes
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.nodes import AUTOSCALER, KubeSchedulerConfiguration
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.text.wording import listed

BARRING = ("volumes", "device-claims")  # The unknowns that can keep a pod off a node that the replay gives it.
_PROVISION_LIMIT = 900
_AGENT_PLUGINS = ("predicates", "nodeorder")


def gaps(history: PodHistory) -> Iterator[Finding]:
    setup = SchedulerSetup(history.cluster)
    yield from _pods(history, setup)
    yield from _workflows(history)
    yield from _references(history)
    if features := list(dict.fromkeys(_kube_features(setup.kube))):
        yield _left_out("scheduler-configuration", f"The scheduler's configuration uses {listed(features, 8)}.")
    if history.scans and (features := list(_autoscaler_features(history))):
        yield _left_out("autoscaler", f"The autoscaler is set up with {listed(features)}.")
    if any(shape.scheduler == setup.agent.name for shape in history.shapes):
        yield from _agent(setup)


def _left_out(
    cause: str, fact: str, lives: list[PodLifecycle] | None = None, so: str = "That is not modelled."
) -> Finding:
    keys, title = sorted(life.key for life in lives or ()), f"Not modelled: {cause.replace('-', ' ')}"
    return Finding("not-modelled", None, keys, f"{fact} {so}", title, "note", facts=Facts(cause=cause), source="input")


def _wrong(cause: str, title: str, summary: str, severity: str = "warning") -> Finding:
    return Finding("misconfiguration", None, [], summary, title, severity, facts=Facts(cause=cause), source="input")


def _pods(history: PodHistory, setup: SchedulerSetup) -> Iterator[Finding]:
    strangers = (
        life
        for life in history.latest()
        if life.pod.held and life.shape.scheduler not in (*setup.profiles, setup.agent.name)
    )
    for lives in grouped(strangers, lambda life: life.shape.scheduler):
        name = lives[0].shape.scheduler
        scheduler = "Volcano's batch scheduler" if name == "volcano" else f"the scheduler {name}"
        so = "It is not modelled, so they are not placed" + (", and count as ready." if lives[0].pod.gang else ".")
        yield _left_out("another-scheduler", f"{pods_of(lives)}: for {scheduler}.", lives, so)
    refused = stated_unschedulable(history)
    for cause, (applies, fact) in unknowns(history).items():
        if lives := [life for life in history.latest() if life.attempts and applies(life)]:
            doubted = [life for life in lives if life.key in refused and life.bound and cause in BARRING]
            finding = _left_out(cause, f"{pods_of(lives)}: {fact}", lives)
            said = (
                f" The dump says that {listed(life.name for life in doubted)} cannot be scheduled, and this may be why."
            )
            yield replace(finding, summary=finding.summary + said, severity="warning") if doubted else finding


def unknowns(history: PodHistory) -> dict[str, tuple[Callable[[PodLifecycle], object], str]]:
    """By cause: which pods it may bear on, and how."""
    volumes, lowest = Volumes(history.cluster), history.lowest_priority()
    nominated = {pod.key for pod in history.cluster.all(Pod) if pod.status.nominated_node_name}
    return {
        "volumes": (
            lambda life: volumes.of(life.shape.template).unknown,
            "a claim is not bound yet, or the input lacks it or its volume, which can tie a pod to a zone or node.",
        ),
        "device-claims": (lambda life: life.shape.spec.resource_claims, "DRA claims need devices on the node."),
        "nominated-nodes": (lambda life: life.key in nominated, "the scheduler keeps room on a nominated node."),
        # Those that still wait at the end are judged by `preempting`.
        "pod-preemption": (
            lambda life: (
                not life.pending
                and life.shape.priority > lowest
                and life.shape.spec.preemption_policy != "Never"
                and any(each.failure == "unschedulable" and each.worker is None for _, each in life.attempts)
            ),
            "kube-scheduler might have made room sooner, by preempting pods of lower priority.",
        ),
    }


def stated_unschedulable(history: PodHistory) -> set[str]:
    """The pods whose status in the dump says so."""
    conditions = (
        (pod.key, condition_is(pod.status.conditions, "PodScheduled", "False")) for pod in history.cluster.all(Pod)
    )
    return {key for key, condition in conditions if condition and condition.reason == "Unschedulable"}


def _workflows(history: PodHistory) -> Iterator[Finding]:
    library = Library(every_version(history.cluster))
    for item in library.submitted():
        made = plan(as_workflow(item), library)
        if made.error:
            yield _wrong("workflow", "A workflow cannot run", f"{item.key} makes no pods: {made.error}.", "critical")
        if made.unknowns:
            summary = f"Not all of {item.key} can be known from its manifest: {'; '.join(made.unknowns[:5])}."
            evidence, facts = made.unknowns[5:], Facts(cause="workflow")
            title = "Part of a workflow is assumed"
            yield Finding("not-modelled", None, [], summary, title, "warning", evidence, facts, "input")


def _references(history: PodHistory) -> Iterator[Finding]:
    cluster, scenario = history.cluster, history.cluster.scenario
    if history.lifecycles and not cluster.all(Node) and not history.groups:
        summary = "The input has no Nodes to place pods on. Add the output of: kubectl get nodes,pods -A -o yaml"
        yield _wrong("no-nodes", "The input has no Nodes", summary)
    elif any(life.attempts for life in history.latest()) and cluster.all(Node) and not cluster.all(Pod):
        summary = "The input has no Pods, so every node starts empty. Add the output of: kubectl get pods -A -o yaml"
        yield _wrong("no-pods", "The nodes are taken to be empty", summary, "note")
    unknown = {
        "templateSeconds": scenario.template_seconds.keys() - {life.pod.template for life in history.latest()},
        "maxNodes": scenario.max_nodes.keys() - history.groups.keys(),
        "racePod": {scenario.race_pod} - history.lifecycles.keys() - {""},
    }
    for name, names in unknown.items():
        if names:
            summary = f"The Scenario's {name} names {listed(sorted(names))}, which the replay never met."
            yield _wrong("scenario", f"{name} has no effect", summary)


def _kube_features(config: KubeSchedulerConfiguration) -> Iterator[str]:
    if config.extenders:
        yield "extenders"
    for profile in config.profiles:
        plugins = profile.plugins
        if plugins.filter.disabled or {each.name for each in plugins.multi_point.disabled} - {"ImageLocality"}:
            yield "disabled filters"
        for each in (*plugins.multi_point.enabled, *plugins.filter.enabled, *plugins.score.enabled):
            if each.name not in DEFAULT_WEIGHTS:
                yield f"the plugin {each.name}"
        for args in (each.args for each in profile.plugin_config):
            if args.scoring_strategy and args.scoring_strategy.type not in ("LeastAllocated", "MostAllocated"):
                yield args.scoring_strategy.type
            used = {
                "addedAffinity": args.added_affinity is not None,
                "defaultConstraints": args.default_constraints,
                "ignoredResources": args.ignored_resources or args.ignored_resource_groups,
            }
            yield from (name for name, value in used.items() if value)


def _autoscaler_features(history: PodHistory) -> Iterator[str]:
    yield from (f"the expander {name}" for name in expanders_of(history.cluster).unknown)
    if deployment_of(history.cluster, AUTOSCALER)[1].get("balance-similar-node-groups") == "true":
        yield "balancing of similar node groups"
    if history.cluster.scenario.provision_seconds > _PROVISION_LIMIT:
        yield "a provisioning time beyond the 15 minutes after which it gives up on a scale-up"


def _agent(setup: SchedulerSetup) -> Iterator[Finding]:
    agent = setup.agent
    if agent.config and agent.config.data.agent_scheduler:
        plugins = agent.config.data.agent_scheduler.plugins
        if unknown := [name for name in plugins if name not in _AGENT_PLUGINS]:
            summary = (
                f"{agent.config.key} lists {listed(unknown)}. The agent scheduler has only predicates and nodeorder: "
                "it logs an error for any other plugin and ignores it."
            )
            yield _wrong("agent-plugin", "A plugin of the agent scheduler does not exist", summary)
        if "predicates" not in plugins:
            yield _left_out(
                "no-predicates", f"{agent.config.key} turns the predicates off.", so="They are replayed as on."
            )
    if agent.sharding != "none" and not agent.shard_nodes:
        summary = f"Sharding is {agent.sharding}, but the NodeShard {agent.shard} is missing or has no usable node."
        yield _wrong("empty-shard", "The agent scheduler's shard is empty", summary)
