"""Kueue's Workload, in its v1beta2 form."""

from typing import Annotated

from msgspec.structs import replace

from scheduler_core.objects.meta import (
    Condition,
    Count,
    Int32,
    LabelKey,
    Part,
    ResourceList,
    ResourceName,
    Time,
    Word,
    one_of,
)
from scheduler_core.objects.pods import Named, PodTemplate
from scheduler_core.objects.queues import KueueResource

# On a Workload that stands for a pod of a Deployment: once evicted, the pod is
# deleted and its replacement queues as a new workload.
REPLACED_ON_EVICTION = "cyclescope/replaced-on-eviction"
# The activeDeadlineSeconds of the Workload's job, whose own controller fails it then.
ACTIVE_DEADLINE = "cyclescope/active-deadline-seconds"
IS_GROUP = "kueue.x-k8s.io/is-group-workload"
ELASTIC = "kueue.x-k8s.io/elastic-job"
REPLACEMENT_FOR = "kueue.x-k8s.io/workload-slice-replacement-for"  # The key of the slice before this one.
PRIORITY_BOOST = "kueue.x-k8s.io/priority-boost"


class SliceConstraint(Part, kw_only=True, frozen=True):
    topology: LabelKey
    size: Count


class TopologyRequest(Part, kw_only=True, frozen=True):
    required: LabelKey | None = None
    preferred: LabelKey | None = None
    unconstrained: bool | None = None
    pod_index_label: LabelKey | None = None
    sub_group_index_label: LabelKey | None = None
    sub_group_count: Count | None = None
    pod_set_group_name: str | None = None
    pod_set_slice_required_topology: LabelKey | None = None
    pod_set_slice_size: Count | None = None
    podset_slice_required_topology_constraints: tuple[SliceConstraint, ...] = ()


class PodSet(Part, kw_only=True, frozen=True):
    name: str = "main"
    count: Count = 1
    min_count: Count | None = None
    template: PodTemplate = PodTemplate()
    topology_request: TopologyRequest | None = None


class PriorityClassRef(Part, kw_only=True, frozen=True):
    group: Word = ""
    kind: Word = ""
    name: str = ""


class WorkloadSpec(Part, kw_only=True, frozen=True):
    queue_name: str = ""
    pod_sets: tuple[PodSet, ...] = ()
    priority: Int32 | None = None
    priority_class_ref: PriorityClassRef | None = None
    active: bool = True
    maximum_execution_time_seconds: Count | None = None
    preemption_gates: tuple[Named, ...] = ()


class IndividualValues(Part, kw_only=True, frozen=True):
    prefix: str = ""
    suffix: str = ""
    roots: tuple[str, ...] = ()


class LevelValues(Part, kw_only=True, frozen=True):
    universal: str | None = None
    individual: IndividualValues | None = None


class PodCounts(Part, kw_only=True, frozen=True):
    universal: Count | None = None
    individual: tuple[Count, ...] = ()


class AssignmentSlice(Part, kw_only=True, frozen=True):
    domain_count: Count = 0
    values_per_level: tuple[LevelValues, ...] = ()
    pod_counts: PodCounts = PodCounts()


class TopologyAssignment(Part, kw_only=True, frozen=True):
    levels: tuple[LabelKey, ...] = ()
    slices: tuple[AssignmentSlice, ...] = ()


class PodSetAssignment(Part, kw_only=True, frozen=True):
    name: str = "main"
    count: Count | None = None
    flavors: dict[ResourceName, str] = {}
    resource_usage: ResourceList = {}
    topology_assignment: TopologyAssignment | None = None
    delayed_topology_request: Word | None = None


class Admission(Part, kw_only=True, frozen=True):
    cluster_queue: str
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class RequeueState(Part, kw_only=True, frozen=True):
    count: Count | None = None
    requeue_at: Time | None = None


class ReclaimablePods(Part, kw_only=True, frozen=True):
    name: str
    count: Count = 0


class CheckState(Part, kw_only=True, frozen=True):
    name: str
    state: Annotated[str, one_of("Pending", "Ready", "Retry", "Rejected")] = "Pending"
    last_transition_time: Time | None = None
    requeue_after_seconds: Count | None = None


class PodSetRequest(Part, kw_only=True, frozen=True):
    name: str
    resources: ResourceList = {}


class EvictionCount(Part, kw_only=True, frozen=True):
    reason: Word = ""
    underlying_cause: Word = ""
    count: Count = 0


class SchedulingStats(Part, kw_only=True, frozen=True):
    evictions: tuple[EvictionCount, ...] = ()


class WorkloadStatus(Part, kw_only=True, frozen=True):
    conditions: tuple[Condition, ...] = ()
    admission: Admission | None = None
    requeue_state: RequeueState | None = None
    reclaimable_pods: tuple[ReclaimablePods, ...] = ()
    admission_checks: tuple[CheckState, ...] = ()
    resource_requests: tuple[PodSetRequest, ...] = ()
    accumulated_past_execution_time_seconds: Count | None = None
    scheduling_stats: SchedulingStats | None = None
    cluster_name: str | None = None
    unhealthy_nodes: tuple[Named, ...] = ()


class Workload(KueueResource, kw_only=True, frozen=True):
    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()


def annotated(workload: Workload, annotations: dict[str, str]) -> Workload:
    metadata = workload.metadata
    return replace(workload, metadata=replace(metadata, annotations=metadata.annotations | annotations))


def with_priority(workload: Workload, priority: int) -> Workload:
    return replace(workload, spec=replace(workload.spec, priority=priority))


def class_of(workload: Workload) -> str:
    """The name of its WorkloadPriorityClass, if it has one."""
    ref = workload.spec.priority_class_ref
    return ref.name if ref is not None and ref.kind == "WorkloadPriorityClass" else ""


def is_one_pod(workload: Workload) -> bool:
    """Whether it stands for a single pod, and so cannot outlive it. Follows `OwnedBySinglePod`."""
    meta = workload.metadata
    if REPLACED_ON_EVICTION in meta.annotations:
        return True
    is_group = meta.annotations.get(IS_GROUP) == "true"
    return len(meta.owner_references) == 1 and meta.owner_references[0].kind == "Pod" and not is_group
