"""Persistent volumes, as far as they tie a pod to some nodes."""

from typing import Annotated, ClassVar

from scheduler_core.objects.meta import Part, Resource, Word, one_of
from scheduler_core.objects.pods import NodeSelector


class VolumeNodeAffinity(Part, kw_only=True, frozen=True):
    required: NodeSelector | None = None


class PersistentVolumeSpec(Part, kw_only=True, frozen=True):
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()


class PersistentVolume(Resource, kw_only=True, frozen=True):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()


class VolumeClaimSpec(Part, kw_only=True, frozen=True):
    volume_name: str = ""
    storage_class_name: str = ""


class VolumeClaimStatus(Part, kw_only=True, frozen=True):
    phase: Word = ""


class PersistentVolumeClaim(Resource, kw_only=True, frozen=True):
    spec: VolumeClaimSpec = VolumeClaimSpec()
    status: VolumeClaimStatus = VolumeClaimStatus()


class StorageClass(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "storage.k8s.io/v1"

    volume_binding_mode: Annotated[str, one_of("Immediate", "WaitForFirstConsumer")] = "Immediate"


VolumeObject = PersistentVolume | PersistentVolumeClaim | StorageClass
