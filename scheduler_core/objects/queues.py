"""The Kueue objects that an administrator writes, in their v1beta2 form."""

from typing import ClassVar

from scheduler_core.objects.meta import Condition, LabelSelector, Part, Quantity, Resource, ResourceList
from scheduler_core.objects.pods import Taint, Toleration


class KueueResource(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kueue.x-k8s.io/v1beta2"


class ResourceFlavorSpec(Part, kw_only=True, frozen=True):
    node_labels: dict[str, str] = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str | None = None


class ResourceFlavor(KueueResource, kw_only=True, frozen=True):
    spec: ResourceFlavorSpec = ResourceFlavorSpec()


class TopologyLevel(Part, kw_only=True, frozen=True):
    node_label: str


class TopologySpec(Part, kw_only=True, frozen=True):
    levels: tuple[TopologyLevel, ...] = ()


class Topology(KueueResource, kw_only=True, frozen=True):
    spec: TopologySpec = TopologySpec()


class ResourceQuota(Part, kw_only=True, frozen=True):
    name: str
    nominal_quota: Quantity = 0
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Part, kw_only=True, frozen=True):
    name: str
    resources: tuple[ResourceQuota, ...] = ()


class ResourceGroup(Part, kw_only=True, frozen=True):
    covered_resources: tuple[str, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class FairSharing(Part, kw_only=True, frozen=True):
    weight: Quantity = 1


class AdmissionUsage(Part, kw_only=True, frozen=True):
    consumed_resources: ResourceList = {}
    last_update: str | None = None


class FairSharingStatus(Part, kw_only=True, frozen=True):
    weighted_share: int = 0
    admission_fair_sharing_status: AdmissionUsage | None = None


class QueueStatus(Part, kw_only=True, frozen=True):
    conditions: tuple[Condition, ...] = ()
    pending_workloads: int = 0
    reserving_workloads: int = 0
    admitted_workloads: int = 0
    fair_sharing: FairSharingStatus | None = None


class CohortSpec(Part, kw_only=True, frozen=True):
    parent_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    fair_sharing: FairSharing = FairSharing()


class Cohort(KueueResource, kw_only=True, frozen=True):
    spec: CohortSpec = CohortSpec()
    status: QueueStatus = QueueStatus()


class FlavorFungibility(Part, kw_only=True, frozen=True):
    when_can_borrow: str = "MayStopSearch"
    when_can_preempt: str = "TryNextFlavor"
    preference: str | None = None


class BorrowWithinCohort(Part, kw_only=True, frozen=True):
    policy: str = "Never"
    max_priority_threshold: int | None = None


class Preemption(Part, kw_only=True, frozen=True):
    reclaim_within_cohort: str = "Never"
    within_cluster_queue: str = "Never"
    borrow_within_cohort: BorrowWithinCohort = BorrowWithinCohort()


class AdmissionCheckRule(Part, kw_only=True, frozen=True):
    name: str
    on_flavors: tuple[str, ...] = ()


class AdmissionChecksStrategy(Part, kw_only=True, frozen=True):
    admission_checks: tuple[AdmissionCheckRule, ...] = ()


class AdmissionScope(Part, kw_only=True, frozen=True):
    admission_mode: str = ""


class Present(Part, kw_only=True, frozen=True):
    """Marks that a section was there, when its content is not needed."""


class ClusterQueueSpec(Part, kw_only=True, frozen=True):
    cohort_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    queueing_strategy: str = "BestEffortFIFO"
    namespace_selector: LabelSelector | None = None  # None admits no namespace.
    flavor_fungibility: FlavorFungibility = FlavorFungibility()
    preemption: Preemption = Preemption()
    admission_checks_strategy: AdmissionChecksStrategy = AdmissionChecksStrategy()
    stop_policy: str = "None"
    fair_sharing: FairSharing = FairSharing()
    admission_scope: AdmissionScope | None = None
    concurrent_admission_policy: Present | None = None


class ClusterQueue(KueueResource, kw_only=True, frozen=True):
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: QueueStatus = QueueStatus()


class LocalQueueSpec(Part, kw_only=True, frozen=True):
    cluster_queue: str = ""
    stop_policy: str = "None"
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
    value: int = 0
