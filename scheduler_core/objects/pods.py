"""Pods, and the core objects that decide what they cost and where they may run."""

from typing import Annotated, ClassVar

from msgspec import field

from scheduler_core.objects.meta import (
    NO_METADATA,
    Condition,
    Count,
    Int32,
    LabelKey,
    Labels,
    LabelSelector,
    Metadata,
    Part,
    Requirement,
    Resource,
    ResourceList,
    Time,
    Word,
    one_of,
)

Effect = Annotated[str, one_of("NoSchedule", "PreferNoSchedule", "NoExecute")]
InclusionPolicy = Annotated[str, one_of("Honor", "Ignore")]
BUILT_IN_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
# On a pod that intake made for a StatefulSet: the name of the pod that must have a node before this one is created.
CREATED_AFTER = "cyclescope/created-after"


class Taint(Part, kw_only=True, frozen=True):
    key: LabelKey
    value: str = ""
    effect: Effect = ""


class Toleration(Part, kw_only=True, frozen=True):
    key: LabelKey = ""
    operator: Annotated[str, one_of("Exists", "Equal", "Gt", "Lt")] = ""
    value: str = ""
    effect: Effect = ""
    toleration_seconds: int | None = None


class NodeSelectorTerm(Part, kw_only=True, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Part, kw_only=True, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PreferredNodeTerm(Part, kw_only=True, frozen=True):
    weight: Int32 = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeAffinity(Part, kw_only=True, frozen=True):
    required: NodeSelector | None = field(default=None, name=REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=PREFERRED)


class PodAffinityTerm(Part, kw_only=True, frozen=True):
    topology_key: LabelKey = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[LabelKey, ...] = ()
    mismatch_label_keys: tuple[LabelKey, ...] = ()


class PreferredPodTerm(Part, kw_only=True, frozen=True):
    weight: Int32 = 0
    pod_affinity_term: PodAffinityTerm = PodAffinityTerm()


class PodAffinity(Part, kw_only=True, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=REQUIRED)
    preferred: tuple[PreferredPodTerm, ...] = field(default=(), name=PREFERRED)


class Affinity(Part, kw_only=True, frozen=True):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class SpreadConstraint(Part, kw_only=True, frozen=True):
    max_skew: Count = 1
    topology_key: LabelKey = ""
    when_unsatisfiable: Annotated[str, one_of("DoNotSchedule", "ScheduleAnyway")] = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    min_domains: Count | None = None
    node_affinity_policy: InclusionPolicy = "Honor"
    node_taints_policy: InclusionPolicy = "Ignore"
    match_label_keys: tuple[LabelKey, ...] = ()


class Named(Part, kw_only=True, frozen=True):
    name: str = ""


class Resources(Part, kw_only=True, frozen=True):
    requests: ResourceList = {}
    limits: ResourceList = {}
    claims: tuple[Named, ...] = ()


class Port(Part, kw_only=True, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: Annotated[str, one_of("TCP", "UDP", "SCTP")] = "TCP"


class Container(Part, kw_only=True, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    restart_policy: Word = ""
    ports: tuple[Port, ...] = ()


class PodResourceClaim(Part, kw_only=True, frozen=True):
    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class ClaimedVolume(Part, kw_only=True, frozen=True):
    claim_name: str = ""


class Volume(Part, kw_only=True, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimedVolume | None = None


class PodSpec(Part, kw_only=True, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = {}
    runtime_class_name: str | None = None
    resource_claims: tuple[PodResourceClaim, ...] = ()
    node_selector: Labels = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    node_name: str = ""
    scheduler_name: Word = ""
    scheduling_gates: tuple[Named, ...] = ()
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: Word = ""
    host_network: bool = False
    active_deadline_seconds: int | None = None
    volumes: tuple[Volume, ...] = ()


class PodTemplate(Part, kw_only=True, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: PodSpec = PodSpec()


class PodStatus(Part, kw_only=True, frozen=True):
    phase: Word = ""
    nominated_node_name: str = ""
    start_time: Time | None = None
    conditions: tuple[Condition, ...] = ()


class Pod(Resource, kw_only=True, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class Namespace(Resource, kw_only=True, frozen=True):
    pass


class NodeSpec(Part, kw_only=True, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class NodeImage(Part, kw_only=True, frozen=True):
    names: tuple[str, ...] = ()
    size_bytes: int = 0


class NodeInfo(Part, kw_only=True, frozen=True):
    kubelet_version: Word = ""


class NodeStatus(Part, kw_only=True, frozen=True):
    allocatable: ResourceList = {}
    capacity: ResourceList = {}
    conditions: tuple[Condition, ...] = ()
    images: tuple[NodeImage, ...] = ()
    node_info: NodeInfo = NodeInfo()


class Node(Resource, kw_only=True, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def not_ready(self) -> Condition | None:
        """Its Ready condition, if that is False or Unknown."""
        return next((each for each in self.status.conditions if each.type == "Ready" and each.status != "True"), None)

    @property
    def is_up(self) -> bool:
        """Whether it is neither cordoned nor known to be not ready."""
        return not self.spec.unschedulable and self.not_ready is None


class Limit(Part, kw_only=True, frozen=True):
    type: Word = ""
    min: ResourceList = {}
    max: ResourceList = {}
    default: ResourceList = {}
    default_request: ResourceList = {}
    max_limit_request_ratio: ResourceList = {}


class LimitRangeSpec(Part, kw_only=True, frozen=True):
    limits: tuple[Limit, ...] = ()


class LimitRange(Resource, kw_only=True, frozen=True):
    spec: LimitRangeSpec = LimitRangeSpec()


class Overhead(Part, kw_only=True, frozen=True):
    pod_fixed: ResourceList = {}


class RuntimeClass(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "node.k8s.io/v1"

    overhead: Overhead | None = None


class PriorityClass(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "scheduling.k8s.io/v1"

    value: Int32 = 0
    global_default: bool = False
    preemption_policy: Word = ""
