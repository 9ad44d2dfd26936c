"""The objects of Dynamic Resource Allocation (DRA).

Selectors, and the drivers and attributes that they speak of, are words: renaming either side would change what matches.
"""

from typing import ClassVar

from msgspec import field

from scheduler_core.objects.meta import Part, Quantity, Resource, ResourceName, Word
from scheduler_core.objects.queues import Present


class DeviceResource(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "resource.k8s.io/v1"


class CelSelector(Part, kw_only=True, frozen=True):
    expression: Word = ""


class DeviceSelector(Part, kw_only=True, frozen=True):
    cel: CelSelector | None = None


class DeviceClassSpec(Part, kw_only=True, frozen=True):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: ResourceName | None = None


class DeviceClass(DeviceResource, kw_only=True, frozen=True):
    spec: DeviceClassSpec = DeviceClassSpec()


class ExactRequest(Part, kw_only=True, frozen=True):
    device_class_name: str = ""
    allocation_mode: Word = "ExactCount"
    count: int = 1
    selectors: tuple[DeviceSelector, ...] = ()
    admin_access: bool | None = None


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


class AllocatedDevice(Part, kw_only=True, frozen=True):
    request: str = ""


class DeviceAllocation(Part, kw_only=True, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()


class ClaimAllocation(Part, kw_only=True, frozen=True):
    devices: DeviceAllocation = DeviceAllocation()


class ClaimConsumer(Part, kw_only=True, frozen=True):
    resource: Word = ""
    name: str = ""


class ClaimStatus(Part, kw_only=True, frozen=True):
    allocation: ClaimAllocation | None = None
    reserved_for: tuple[ClaimConsumer, ...] = ()


class ResourceClaim(DeviceResource, kw_only=True, frozen=True):
    """Kueue never reads one. It shows what a workload really got."""

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()


class DeviceAttribute(Part, kw_only=True, frozen=True):
    string: Word | None = None
    version: Word | None = None
    number: int | None = field(default=None, name="int")
    flag: bool | None = field(default=None, name="bool")


class DeviceCapacity(Part, kw_only=True, frozen=True):
    value: Quantity = 0


class Device(Part, kw_only=True, frozen=True):
    name: str = ""
    attributes: dict[Word, DeviceAttribute] = {}
    capacity: dict[Word, DeviceCapacity] = {}


class ResourceSliceSpec(Part, kw_only=True, frozen=True):
    driver: Word = ""
    devices: tuple[Device, ...] = ()


class ResourceSlice(DeviceResource, kw_only=True, frozen=True):
    spec: ResourceSliceSpec = ResourceSliceSpec()


DeviceObject = DeviceClass | ResourceClaim | ResourceClaimTemplate | ResourceSlice
