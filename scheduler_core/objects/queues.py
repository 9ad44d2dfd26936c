"""The Kueue objects that an administrator writes, in their v1beta2 form."""

from typing import Annotated, ClassVar

from scheduler_core.objects.meta import (
    Condition,
    Count,
    Int32,
    LabelKey,
    Labels,
    LabelSelector,
    Part,
    Quantity,
    Resource,
    ResourceList,
    ResourceName,
    Time,
    one_of,
)
from scheduler_core.objects.pods import Taint, Toleration

StopPolicy = Annotated[str, one_of("None", "Hold", "HoldAndDrain")]
FungibilityPolicy = Annotated[str, one_of("MayStopSearch", "TryNextFlavor")]


class KueueResource(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kueue.x-k8s.io/v1beta2"


class ResourceFlavorSpec(Part, kw_only=True, frozen=True):
    node_labels: Labels = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str | None = None


class ResourceFlavor(KueueResource, kw_only=True, frozen=True):
    spec: ResourceFlavorSpec = ResourceFlavorSpec()


class TopologyLevel(Part, kw_only=True, frozen=True):
    node_label: LabelKey


class TopologySpec(Part, kw_only=True, frozen=True):
    levels: tuple[TopologyLevel, ...] = ()


class Topology(KueueResource, kw_only=True, frozen=True):
    spec: TopologySpec = TopologySpec()


class ResourceQuota(Part, kw_only=True, frozen=True):
    name: ResourceName
    nominal_quota: Quantity = 0
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Part, kw_only=True, frozen=True):
    name: str
    resources: tuple[ResourceQuota, ...] = ()


class ResourceGroup(Part, kw_only=True, frozen=True):
    covered_resources: tuple[ResourceName, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class FairSharing(Part, kw_only=True, frozen=True):
    weight: Quantity = 1


class AdmissionUsage(Part, kw_only=True, frozen=True):
    consumed_resources: ResourceList = {}
    last_update: Time | None = None


class FairSharingStatus(Part, kw_only=True, frozen=True):
    weighted_share: int = 0
    admission_fair_sharing_status: AdmissionUsage | None = None


class QueueStatus(Part, kw_only=True, frozen=True):
    conditions: tuple[Condition, ...] = ()
    pending_workloads: Count = 0
    reserving_workloads: Count = 0
    admitted_workloads: Count = 0
    fair_sharing: FairSharingStatus | None = None


class CohortSpec(Part, kw_only=True, frozen=True):
    parent_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    fair_sharing: FairSharing = FairSharing()


class Cohort(KueueResource, kw_only=True, frozen=True):
    spec: CohortSpec = CohortSpec()
    status: QueueStatus = QueueStatus()


class FlavorFungibility(Part, kw_only=True, frozen=True):
    when_can_borrow: FungibilityPolicy = "MayStopSearch"
    when_can_preempt: FungibilityPolicy = "TryNextFlavor"
    preference: Annotated[str, one_of("BorrowingOverPreemption", "PreemptionOverBorrowing")] | None = None


class BorrowWithinCohort(Part, kw_only=True, frozen=True):
    policy: Annotated[str, one_of("Never", "LowerPriority")] = "Never"
    max_priority_threshold: Int32 | None = None


class Preemption(Part, kw_only=True, frozen=True):
    reclaim_within_cohort: Annotated[str, one_of("Never", "LowerPriority", "Any")] = "Never"
    within_cluster_queue: Annotated[str, one_of("Never", "LowerPriority", "LowerOrNewerEqualPriority")] = "Never"
    borrow_within_cohort: BorrowWithinCohort = BorrowWithinCohort()


class AdmissionCheckRule(Part, kw_only=True, frozen=True):
    name: str
    on_flavors: tuple[str, ...] = ()


class AdmissionChecksStrategy(Part, kw_only=True, frozen=True):
    admission_checks: tuple[AdmissionCheckRule, ...] = ()


class AdmissionScope(Part, kw_only=True, frozen=True):
    admission_mode: Annotated[str, one_of("UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing")] = ""


class Present(Part, kw_only=True, frozen=True):
    """Marks that a section was there, when its content is not needed."""


class ClusterQueueSpec(Part, kw_only=True, frozen=True):
    cohort_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    queueing_strategy: Annotated[str, one_of("BestEffortFIFO", "StrictFIFO")] = "BestEffortFIFO"
    namespace_selector: LabelSelector | None = None  # None admits no namespace.
    flavor_fungibility: FlavorFungibility = FlavorFungibility()
    preemption: Preemption = Preemption()
    admission_checks_strategy: AdmissionChecksStrategy = AdmissionChecksStrategy()
    stop_policy: StopPolicy = "None"
    fair_sharing: FairSharing = FairSharing()
    admission_scope: AdmissionScope | None = None
    concurrent_admission_policy: Present | None = None

    @property
    def flavor_names(self) -> list[str]:
        return [flavor.name for group in self.resource_groups for flavor in group.flavors]


class ClusterQueue(KueueResource, kw_only=True, frozen=True):
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: QueueStatus = QueueStatus()


class LocalQueueSpec(Part, kw_only=True, frozen=True):
    cluster_queue: str = ""
    stop_policy: StopPolicy = "None"
    fair_sharing: FairSharing = FairSharing()


class LocalQueue(KueueResource, kw_only=True, frozen=True):
    spec: LocalQueueSpec = LocalQueueSpec()
    status: QueueStatus = QueueStatus()


class AdmissionCheckSpec(Part, kw_only=True, frozen=True):
    controller_name: str = ""


class AdmissionCheckStatus(Part, kw_only=True, frozen=True):
    conditions: tuple[Condition, ...] = ()


class AdmissionCheck(KueueResource, kw_only=True, frozen=True):
    spec: AdmissionCheckSpec = AdmissionCheckSpec()
    status: AdmissionCheckStatus = AdmissionCheckStatus()


class WorkloadPriorityClass(KueueResource, kw_only=True, frozen=True):
    value: Int32 = 0
