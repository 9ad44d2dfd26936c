"""The objects and Scenario fields that only the node layer reads."""

from typing import ClassVar

from scheduler_core.objects.meta import Part, Resource


class KubeSchedulerConfiguration(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "kubescheduler.config.k8s.io/v1"


class NodeScenario(Part, kw_only=True, frozen=True):
    place_pods: bool = False  # Also put the pods of admitted workloads onto nodes.


NodeLayerObject = KubeSchedulerConfiguration
