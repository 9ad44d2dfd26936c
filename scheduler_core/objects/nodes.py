"""The objects and Scenario fields that only the node layer reads."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from scheduler_core.objects.argo import ClusterWorkflowTemplate, Workflow, WorkflowTemplate
from scheduler_core.objects.meta import NO_METADATA, Metadata, Part, Resource
from scheduler_core.objects.pods import Named, NodeSpec, PodTemplate
from scheduler_core.objects.queues import Present


class Weighted(Part, kw_only=True, frozen=True):
    name: str
    weight: int = 0  # 0 stands for the default.


class ScoringStrategy(Part, kw_only=True, frozen=True):
    type: str = "LeastAllocated"
    resources: tuple[Weighted, ...] = ()


class PluginArgs(Part, kw_only=True, frozen=True):
    scoring_strategy: ScoringStrategy | None = None
    resources: tuple[Weighted, ...] = ()
    hard_pod_affinity_weight: int = 1
    added_affinity: Present | None = None
    default_constraints: tuple[Present, ...] = ()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()


class PluginConfig(Part, kw_only=True, frozen=True):
    name: str
    args: PluginArgs = PluginArgs()


class PluginSet(Part, kw_only=True, frozen=True):
    enabled: tuple[Weighted, ...] = ()
    disabled: tuple[Named, ...] = ()


class Plugins(Part, kw_only=True, frozen=True):
    multi_point: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    score: PluginSet = PluginSet()


class SchedulerProfile(Part, kw_only=True, frozen=True):
    scheduler_name: str = "default-scheduler"
    plugins: Plugins = Plugins()
    plugin_config: tuple[PluginConfig, ...] = ()


class KubeSchedulerConfiguration(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kubescheduler.config.k8s.io/v1"

    percentage_of_nodes_to_score: int = 0
    profiles: tuple[SchedulerProfile, ...] = ()
    extenders: tuple[Present, ...] = ()


class ConfigMap(Resource, kw_only=True, frozen=True):
    """One that configures Volcano, the autoscaler or Argo, rewritten to hold only the settings that are read."""

    data: dict[str, str] = {}


class Program(Part, kw_only=True, frozen=True):
    name: str = ""
    args: tuple[str, ...] = ()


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
    flavor: str = ""
    autoscale: bool = False
    desired_nodes: int | None = None
    min_nodes: int = 0
    max_nodes: int = 100
    template: NodeTemplate = NodeTemplate()


class NodePool(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kube.cloud.ovh.com/v1alpha1"

    spec: NodePoolSpec = NodePoolSpec()


class MachineGroupSpec(Part, kw_only=True, frozen=True):
    replicas: int | None = None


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


Seconds = Annotated[float, Meta(ge=0, le=1e9)]
EXPANDERS = ("random", "least-waste", "most-pods", "least-nodes", "priority")
_EXPANDER = f"({'|'.join(EXPANDERS)})"


class NodeScenario(Part, kw_only=True, frozen=True):
    place_pods: bool = False  # Also put the pods of admitted workloads onto nodes.
    template_seconds: dict[str, Seconds] = {}  # How long the pods of an Argo template run.
    step_seconds: Seconds = 60  # And those of a template that gives no hint.
    autoscale: bool = True
    provision_seconds: Seconds = 180  # From a scale-up until its nodes are ready.
    expander: Annotated[str, Meta(pattern=f"^({_EXPANDER}(,{_EXPANDER})*)?$")] = ""
    seed: int = 0  # Of the autoscaler's random draws.
    max_nodes: dict[str, Annotated[int, Meta(ge=0)]] = {}  # By node group.
    # The rest are suppositions about Volcano's agent scheduler, and not its behaviour.
    bind_seconds: Seconds = 0  # How long a node takes to accept another bind.
    deadline_seconds: Seconds | None = None  # How long a client waits for its pods to be bound.
    deadline_for: Literal["pod", "batch"] = "batch"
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
)
