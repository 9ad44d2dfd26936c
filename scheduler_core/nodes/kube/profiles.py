"""How the schedulers are configured, as far as the input tells."""

from dataclasses import dataclass

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.kube.filters import FIT
from scheduler_core.nodes.kube.inter_pod import POD_AFFINITY, SPREAD
from scheduler_core.nodes.kube.scores import BALANCE, DEFAULT_WEIGHTS, IMAGES, NODE_AFFINITY, PACKING, TAINTS, Profile
from scheduler_core.nodes.state.shapes import DEFAULT_SCHEDULER
from scheduler_core.objects.nodes import (
    AGENT_SCHEDULER,
    ConfigMap,
    Deployment,
    KubeSchedulerConfiguration,
    NodeShard,
    PluginArgs,
    SchedulerProfile,
    ScoringStrategy,
)

GPU = "nvidia.com/gpu"
PREEMPTION = "DefaultPreemption"
WORKERS, SHARDING = "scheduler-worker-count", "scheduler-sharding-mode"
# The arguments of Volcano's `nodeorder`: the kube-scheduler plugin that each weighs, and its default.
_NODE_ORDER = {
    "leastrequested.weight": (FIT, 1),
    "mostrequested.weight": (PACKING, 0),
    "balancedresource.weight": (BALANCE, 1),
    "nodeaffinity.weight": (NODE_AFFINITY, 2),
    "podaffinity.weight": (POD_AFFINITY, 2),
    "tainttoleration.weight": (TAINTS, 3),
    "imagelocality.weight": (IMAGES, 1),
    "podtopologyspread.weight": (SPREAD, 2),
}


@dataclass(frozen=True)
class Agent:
    """The settings of Volcano's agent scheduler."""

    name: str
    workers: int
    sharding: str  # none, soft or hard.
    shard: str
    shard_nodes: frozenset[str]  # Those that it desires and no other shard uses.
    profile: Profile
    deployment: Deployment | None
    config: ConfigMap | None


class SchedulerSetup:
    def __init__(self, cluster: Cluster) -> None:
        configuration = min(cluster.all(KubeSchedulerConfiguration), key=lambda each: each.key, default=None)
        self.kube = configuration or KubeSchedulerConfiguration()
        # A configuration with other profiles only is that of a second scheduler, beside the default one.
        self.profiles = {DEFAULT_SCHEDULER: Profile()} | {p.scheduler_name: _profile(p) for p in self.kube.profiles}
        self.agent = _agent(cluster)


def deployment_of(cluster: Cluster, program: str) -> tuple[Deployment | None, dict[str, str]]:
    """The Deployment that runs a program, and its flags."""
    for deployment in sorted(cluster.all(Deployment), key=lambda each: each.key):
        if (flags := deployment.flags(program)) is not None:
            return deployment, flags
    return None, {}


def config_with(cluster: Cluster, setting: str) -> ConfigMap | None:
    """The ConfigMap that has this field of `ConfigData`."""
    having = [each for each in cluster.all(ConfigMap) if getattr(each.data, setting) is not None]
    return min(having, key=lambda each: each.key, default=None)


def _profile(given: SchedulerProfile) -> Profile:
    weights = dict(DEFAULT_WEIGHTS)
    for plugins in (given.plugins.multi_point, given.plugins.score):
        disabled = {plugin.name for plugin in plugins.disabled}
        weights = {name: weight for name, weight in weights.items() if not disabled & {name, "*"}}
        weights |= {plugin.name: plugin.weight or 1 for plugin in plugins.enabled if plugin.name in DEFAULT_WEIGHTS}
    preempts = True
    for plugins in (given.plugins.multi_point, given.plugins.post_filter):
        is_disabled = any(plugin.name in (PREEMPTION, "*") for plugin in plugins.disabled)
        preempts = (preempts and not is_disabled) or any(plugin.name == PREEMPTION for plugin in plugins.enabled)
    args = {config.name: config.args for config in given.plugin_config}
    strategy = args.get(FIT, PluginArgs()).scoring_strategy or ScoringStrategy()
    balanced = args.get(BALANCE, PluginArgs()).resources
    return Profile(
        weights=weights,
        most_allocated=strategy.type == PACKING,
        fit_resources=tuple((each.name, each.weight or 1) for each in strategy.resources) or Profile.fit_resources,
        balance_resources=tuple(each.name for each in balanced) or Profile.balance_resources,
        hard_pod_affinity_weight=args.get(POD_AFFINITY, PluginArgs()).hard_pod_affinity_weight,
        preempts=preempts,
    )


def _agent(cluster: Cluster) -> Agent:
    deployment, flags = deployment_of(cluster, AGENT_SCHEDULER)
    config = config_with(cluster, "agent_scheduler")
    plugins = config.data.agent_scheduler.plugins if config and config.data.agent_scheduler else {"nodeorder": {}}
    weights = {
        plugin: weight
        for argument, (plugin, default) in _NODE_ORDER.items()
        if "nodeorder" in plugins and (weight := plugins["nodeorder"].get(argument, default))
    }
    shard = flags.get("scheduler-sharding-name", AGENT_SCHEDULER)
    shards = {each.metadata.name: each for each in cluster.all(NodeShard)}
    own = shards.pop(shard, None)
    taken = {node for other in shards.values() for node in other.status.nodes_in_use}
    return Agent(
        name=flags.get("scheduler-name", AGENT_SCHEDULER),
        workers=max(int(flags.get(WORKERS, 1)), 1),
        sharding=flags.get(SHARDING, "soft" if own and not deployment else "none"),
        shard=shard,
        shard_nodes=frozenset(own.spec.nodes_desired if own else ()) - taken,
        profile=Profile(weights=weights, balance_resources=("cpu", "memory", GPU)),
        deployment=deployment,
        config=config,
    )
