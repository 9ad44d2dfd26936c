"""The parts of Kueue's Configuration that bear on scheduling. Durations are Go's: `1h30m`."""

from typing import Annotated, ClassVar

from scheduler_core.objects.meta import (
    Count,
    Duration,
    LabelSelector,
    Part,
    Resource,
    ResourceList,
    ResourceName,
    Word,
    one_of,
)
from scheduler_core.objects.queues import Present

PreemptionStrategy = Annotated[str, one_of("LessThanOrEqualToFinalShare", "LessThanInitialShare")]


class RequeuingStrategy(Part, kw_only=True, frozen=True):
    timestamp: Annotated[str, one_of("Eviction", "Creation")] = "Eviction"
    backoff_limit_count: Count | None = None
    backoff_base_seconds: Count = 60
    backoff_max_seconds: Count = 3600


class WaitForPodsReady(Part, kw_only=True, frozen=True):
    timeout: Duration | None = None
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = RequeuingStrategy()
    recovery_timeout: Duration | None = None


class FairSharingConfig(Part, kw_only=True, frozen=True):
    preemption_strategies: tuple[
        Annotated[str, one_of("LessThanOrEqualToFinalShare", "LessThanInitialShare")], ...
    ] = ()


class AdmissionFairSharing(Part, kw_only=True, frozen=True):
    usage_half_life_time: Duration = "0s"
    usage_sampling_interval: Duration = "5m"
    resource_weights: dict[ResourceName, float] = {}


class Transformation(Part, kw_only=True, frozen=True):
    input: ResourceName
    strategy: Annotated[str, one_of("Retain", "Replace")] = "Retain"
    multiply_by: ResourceName = ""
    outputs: ResourceList = {}


class DeviceClassMapping(Part, kw_only=True, frozen=True):
    name: ResourceName
    device_class_names: tuple[str, ...] = ()
    sources: tuple[Present, ...] = ()


class ResourcesConfig(Part, kw_only=True, frozen=True):
    quota_check_strategy: Word | None = None
    exclude_resource_prefixes: tuple[ResourceName, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    device_class_mappings: tuple[DeviceClassMapping, ...] = ()


class PodOptions(Part, kw_only=True, frozen=True):
    """Only in v1beta1."""

    namespace_selector: LabelSelector | None = None
    pod_selector: LabelSelector | None = None


class Integrations(Part, kw_only=True, frozen=True):
    frameworks: tuple[Word, ...] = ()  # Empty where the input does not say. Every kind of job is then queued.
    pod_options: PodOptions = PodOptions()


class Configuration(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "config.kueue.x-k8s.io/v1beta2"

    fair_sharing: FairSharingConfig | None = None  # Its presence turns fair sharing on.
    admission_fair_sharing: AdmissionFairSharing | None = None
    wait_for_pods_ready: WaitForPodsReady | None = None
    resources: ResourcesConfig = ResourcesConfig()
    feature_gates: dict[Word, bool] = {}
    manage_jobs_without_queue_name: bool = False
    managed_jobs_namespace_selector: LabelSelector | None = None
    integrations: Integrations = Integrations()
    queue_visibility: Present | None = None  # Only in v1beta1. An upgrade says that it is dropped.
    namespace: str = ""  # Kueue's own. Empty for the one that its manager runs in.
    # Not a field of Kueue's. It is set once gates from outside the Configuration are merged into `feature_gates`.
    feature_gates_from: Annotated[str, one_of("flag", "helm", "log")] = ""


class Installation(Part, kw_only=True, frozen=True):
    """Where and how Kueue is installed, as far as the input shows. Commands for the user's cluster need it."""

    api_version: Annotated[str, one_of("kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2")] = "kueue.x-k8s.io/v1beta2"
    namespace: str = "kueue-system"
    config_map: str = "kueue-manager-config"
    deployment: str = "kueue-controller-manager"
    installer: Annotated[str, one_of("helm", "openshift")] = ""
    release: Word = ""  # The one that was detected, whichever the replay follows.
    release_from: Annotated[str, one_of("image", "log", "values", "labels", "chart", "operator")] = ""
