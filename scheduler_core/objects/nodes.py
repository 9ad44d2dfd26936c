"""The objects and Scenario fields that only the node layer reads."""

from typing import Annotated, ClassVar

from msgspec import Meta, field

from scheduler_core.objects.argo import ClusterWorkflowTemplate, Workflow, WorkflowTemplate
from scheduler_core.objects.meta import NO_METADATA, Count, Metadata, Part, Resource, Seconds, Word, one_of
from scheduler_core.objects.pods import Container, Named, NodeSpec, PodTemplate
from scheduler_core.objects.queues import Present
from scheduler_core.objects.volumes import VolumeObject


class Weighted(Part, kw_only=True, frozen=True):
    name: Word
    weight: Count = 0  # 0 stands for the default.


class ScoringStrategy(Part, kw_only=True, frozen=True):
    type: Word = "LeastAllocated"
    resources: tuple[Weighted, ...] = ()


class PluginArgs(Part, kw_only=True, frozen=True):
    scoring_strategy: ScoringStrategy | None = None
    resources: tuple[Weighted, ...] = ()
    hard_pod_affinity_weight: int = 1
    added_affinity: Present | None = None
    default_constraints: tuple[Present, ...] = ()
    ignored_resources: tuple[Word, ...] = ()
    ignored_resource_groups: tuple[Word, ...] = ()


class PluginConfig(Part, kw_only=True, frozen=True):
    name: Word
    args: PluginArgs = PluginArgs()


class PluginSet(Part, kw_only=True, frozen=True):
    enabled: tuple[Weighted, ...] = ()
    disabled: tuple[Weighted, ...] = ()


class Plugins(Part, kw_only=True, frozen=True):
    multi_point: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    score: PluginSet = PluginSet()


class SchedulerProfile(Part, kw_only=True, frozen=True):
    scheduler_name: Word = "default-scheduler"
    plugins: Plugins = Plugins()
    plugin_config: tuple[PluginConfig, ...] = ()


class KubeSchedulerConfiguration(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kubescheduler.config.k8s.io/v1"

    percentage_of_nodes_to_score: int = 0
    profiles: tuple[SchedulerProfile, ...] = ()
    extenders: tuple[Present, ...] = ()


class VolcanoPlugin(Part, kw_only=True, frozen=True):
    name: Word = ""
    arguments: dict[Word, int] = {}  # Only the weights.


class VolcanoTier(Part, kw_only=True, frozen=True):
    plugins: tuple[VolcanoPlugin, ...] = ()


class VolcanoConfig(Part, kw_only=True, frozen=True):
    tiers: tuple[VolcanoTier, ...] = ()

    @property
    def plugins(self) -> dict[str, dict[str, int]]:
        return {plugin.name: plugin.arguments for tier in self.tiers for plugin in tier.plugins}


class GroupHealth(Part, kw_only=True, frozen=True):
    status: Word = "Healthy"
    cloud_provider_target: Count = 0
    min_size: Count = 0
    max_size: Count = 0


class GroupActivity(Part, kw_only=True, frozen=True):
    status: Word = ""


class GroupStatus(Part, kw_only=True, frozen=True):
    name: str
    health: GroupHealth = GroupHealth()
    scale_up: GroupActivity = GroupActivity()


class AutoscalerStatus(Part, kw_only=True, frozen=True):
    node_groups: tuple[GroupStatus, ...] = ()


class ConfigData(Part, kw_only=True, frozen=True):
    """The keys that are read. Each was YAML in a string, and is kept parsed."""

    agent_scheduler: VolcanoConfig | None = field(default=None, name="agent-scheduler.conf")
    batch_scheduler: VolcanoConfig | None = field(default=None, name="volcano-scheduler.conf")
    priorities: dict[Word, tuple[str, ...]] | None = None  # Patterns by priority.
    status: AutoscalerStatus | None = None
    executor: Container | None = None
    main_container: Container | None = None


class ConfigMap(Resource, kw_only=True, frozen=True):
    """One that configures Volcano, the autoscaler or Argo."""

    data: ConfigData = ConfigData()


AGENT_SCHEDULER, AUTOSCALER = "agent-scheduler", "cluster-autoscaler"


class Program(Part, kw_only=True, frozen=True):
    name: Word = ""  # AGENT_SCHEDULER or AUTOSCALER, whatever the container was called.
    args: tuple[Word, ...] = ()  # Each is `--flag=value`.


class Programs(Part, kw_only=True, frozen=True):
    containers: tuple[Program, ...] = ()


class ProgramTemplate(Part, kw_only=True, frozen=True):
    spec: Programs = Programs()


class DeploymentSpec(Part, kw_only=True, frozen=True):
    template: ProgramTemplate = ProgramTemplate()


class Deployment(Resource, kw_only=True, frozen=True):
    """That of Volcano's agent scheduler or of the autoscaler, with only the flags that are read."""

    API_VERSION: ClassVar[str] = "apps/v1"

    spec: DeploymentSpec = DeploymentSpec()

    def flags(self, program: str) -> dict[str, str] | None:
        """None if it does not run that program."""
        for container in self.spec.template.spec.containers:
            if container.name == program:
                return dict(arg.removeprefix("--").partition("=")[::2] for arg in container.args)
        return None


class DaemonSetSpec(Part, kw_only=True, frozen=True):
    template: PodTemplate = PodTemplate()


class DaemonSet(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "apps/v1"

    spec: DaemonSetSpec = DaemonSetSpec()


class NodeShardSpec(Part, kw_only=True, frozen=True):
    nodes_desired: tuple[str, ...] = ()


class NodeShardStatus(Part, kw_only=True, frozen=True):
    nodes_in_use: tuple[str, ...] = ()


class NodeShard(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "shard.volcano.sh/v1alpha1"

    spec: NodeShardSpec = NodeShardSpec()
    status: NodeShardStatus = NodeShardStatus()


class NodeTemplate(Part, kw_only=True, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: NodeSpec = NodeSpec()


class NodePoolSpec(Part, kw_only=True, frozen=True):
    flavor: Word = ""
    autoscale: bool = False
    desired_nodes: Count | None = None
    min_nodes: Count = 0
    max_nodes: Count = 100
    template: NodeTemplate = NodeTemplate()


class NodePool(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kube.cloud.ovh.com/v1alpha1"

    spec: NodePoolSpec = NodePoolSpec()


# The prefixes of the annotations that the autoscaler reads on a MachineGroup.
CAPI_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
CAPI_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"


class MachineGroupSpec(Part, kw_only=True, frozen=True):
    replicas: Count | None = None


class MachineGroupStatus(Part, kw_only=True, frozen=True):
    node_refs: tuple[Named, ...] = ()


class MachineGroup(Resource, kw_only=True, frozen=True):
    """A group of Cluster API. Its annotations give its limits and the shape of its nodes."""

    API_VERSION: ClassVar[str] = "cluster.x-k8s.io/v1beta1"

    spec: MachineGroupSpec = MachineGroupSpec()
    status: MachineGroupStatus = MachineGroupStatus()


class MachineDeployment(MachineGroup, kw_only=True, frozen=True):
    pass


class MachineSet(MachineGroup, kw_only=True, frozen=True):
    pass


class MachinePool(MachineGroup, kw_only=True, frozen=True):
    pass


EXPANDERS = ("random", "least-waste", "most-pods", "least-nodes", "priority")
_EXPANDER = f"({'|'.join(EXPANDERS)})"


class NodeScenario(Part, kw_only=True, frozen=True):
    place_pods: bool = False  # Also put the pods of admitted workloads onto nodes.
    template_seconds: dict[str, Seconds] = {}  # How long the pods of an Argo template run.
    step_seconds: Seconds = 60  # And those of a template that gives no hint.
    autoscale: bool = True
    provision_seconds: Seconds = 180  # From a scale-up until its nodes are ready.
    expander: Annotated[str, Meta(title="word", pattern=f"^({_EXPANDER}(,{_EXPANDER})*)?$")] = ""
    seed: int = 0  # Of the autoscaler's random draws.
    max_nodes: dict[str, Count] = {}  # By node group.
    # The rest are suppositions about Volcano's agent scheduler, and not its behaviour.
    bind_seconds: Seconds = 0  # How long a node takes to accept another bind.
    deadline_seconds: Seconds | None = None  # How long a client waits for its pods to be bound.
    deadline_for: Annotated[str, one_of("pod", "batch")] = "batch"
    race_pod: str = ""  # The pod that the `already on node` race strikes.


NodeLayerObject = (
    KubeSchedulerConfiguration
    | ConfigMap
    | Deployment
    | DaemonSet
    | NodeShard
    | NodePool
    | MachineDeployment
    | MachineSet
    | MachinePool
    | Workflow
    | WorkflowTemplate
    | ClusterWorkflowTemplate
    | VolumeObject
)
