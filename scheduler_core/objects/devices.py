"""The objects of Dynamic Resource Allocation (DRA)."""

from typing import ClassVar

from scheduler_core.objects.meta import Part, Resource
from scheduler_core.objects.queues import Present


class DeviceResource(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "resource.k8s.io/v1"


class DeviceClassSpec(Part, kw_only=True, frozen=True):
    extended_resource_name: str | None = None


class DeviceClass(DeviceResource, kw_only=True, frozen=True):
    spec: DeviceClassSpec = DeviceClassSpec()


class ExactRequest(Part, kw_only=True, frozen=True):
    device_class_name: str = ""
    allocation_mode: str = "ExactCount"
    count: int = 1


class DeviceRequest(Part, kw_only=True, frozen=True):
    name: str = ""
    exactly: ExactRequest | None = None
    first_available: tuple[Present, ...] = ()


class DeviceClaim(Part, kw_only=True, frozen=True):
    requests: tuple[DeviceRequest, ...] = ()


class ClaimSpec(Part, kw_only=True, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class ClaimTemplateSpec(Part, kw_only=True, frozen=True):
    spec: ClaimSpec = ClaimSpec()


class ResourceClaimTemplate(DeviceResource, kw_only=True, frozen=True):
    spec: ClaimTemplateSpec = ClaimTemplateSpec()


DeviceObject = DeviceClass | ResourceClaimTemplate
