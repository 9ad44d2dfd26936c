"""The parts of Kueue's Configuration that bear on scheduling. Durations are Go's: `1h30m`."""

from typing import ClassVar

from scheduler_core.objects.meta import Part, Resource, ResourceList
from scheduler_core.objects.queues import Present


class RequeuingStrategy(Part, kw_only=True, frozen=True):
    timestamp: str = "Eviction"
    backoff_limit_count: int | None = None
    backoff_base_seconds: int = 60
    backoff_max_seconds: int = 3600


class WaitForPodsReady(Part, kw_only=True, frozen=True):
    timeout: str | None = None
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = RequeuingStrategy()
    recovery_timeout: str | None = None


class FairSharingConfig(Part, kw_only=True, frozen=True):
    preemption_strategies: tuple[str, ...] = ()


class AdmissionFairSharing(Part, kw_only=True, frozen=True):
    usage_half_life_time: str = "0s"
    usage_sampling_interval: str = "5m"
    resource_weights: dict[str, float] = {}


class Transformation(Part, kw_only=True, frozen=True):
    input: str
    strategy: str = "Retain"
    multiply_by: str = ""
    outputs: ResourceList = {}


class DeviceClassMapping(Part, kw_only=True, frozen=True):
    name: str
    device_class_names: tuple[str, ...] = ()
    sources: tuple[Present, ...] = ()


class ResourcesConfig(Part, kw_only=True, frozen=True):
    quota_check_strategy: str | None = None
    exclude_resource_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    device_class_mappings: tuple[DeviceClassMapping, ...] = ()


class Configuration(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "config.kueue.x-k8s.io/v1beta2"

    fair_sharing: FairSharingConfig | None = None  # Its presence turns fair sharing on.
    admission_fair_sharing: AdmissionFairSharing | None = None
    wait_for_pods_ready: WaitForPodsReady | None = None
    resources: ResourcesConfig = ResourcesConfig()
    feature_gates: dict[str, bool] = {}
