"""What a pod's claims mean for where it may go, after kube-scheduler's VolumeBinding and VolumeZone."""

from dataclasses import dataclass

from scheduler_core.cluster import Cluster
from scheduler_core.objects.pods import PodTemplate
from scheduler_core.objects.selectors import term_matches
from scheduler_core.objects.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass

# Each with the label of a node that may stand in for it.
_ZONE_LABELS = {
    f"{prefix}.kubernetes.io/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("failure-domain.beta", "topology")
    for level in ("zone", "region")
}


@dataclass(frozen=True, slots=True)
class PodVolumes:
    bound: tuple[PersistentVolume, ...] = ()
    refusal: str = ""  # Why the scheduler looks at no node, in its words.
    refused_claim: str = ""
    unknown: tuple[str, ...] = ()  # The claims of which the input does not tell where their volumes are, or will be.


class Volumes:
    def __init__(self, cluster: Cluster) -> None:
        self._volumes = {each.key: each for each in cluster.all(PersistentVolume)}
        self._claims = {each.key: each for each in cluster.all(PersistentVolumeClaim)}
        self._immediate = {"", *(c.key for c in cluster.all(StorageClass) if c.volume_binding_mode == "Immediate")}

    def of(self, pod: PodTemplate) -> PodVolumes:
        bound, unknown = [], []
        for name in (
            each.persistent_volume_claim.claim_name for each in pod.spec.volumes if each.persistent_volume_claim
        ):
            claim = self._claims.get(f"{pod.metadata.namespace}/{name}")
            if claim and (refusal := self._refusal(claim)):
                return PodVolumes(refusal=refusal, refused_claim=name)
            if volume := self._volumes.get(claim.spec.volume_name if claim else ""):
                bound.append(volume)
            else:
                unknown.append(name)
        return PodVolumes(tuple(bound), unknown=tuple(unknown))

    def _refusal(self, claim: PersistentVolumeClaim) -> str:
        subject, phase = f'persistentvolumeclaim "{claim.metadata.name}"', claim.status.phase
        if phase == "Lost":
            return f'{subject} bound to non-existent persistentvolume "{claim.spec.volume_name}"'
        if claim.metadata.deletion_timestamp:
            return f"{subject} is being deleted"
        # A claim that a person wrote has no phase, and may well get its volume.
        is_unbound = phase == "Pending" and (claim.spec.volume_name or claim.spec.storage_class_name in self._immediate)
        return "pod has unbound immediate PersistentVolumeClaims" if is_unbound else ""


def is_reachable(volume: PersistentVolume, labels: dict[str, str]) -> bool:
    """Whether a node meets its node affinity. The scheduler gives that check no name to match fields with."""
    required = volume.spec.node_affinity.required
    return required is None or any(term_matches(term, "", labels) for term in required.node_selector_terms)


def zones_of(volume: PersistentVolume) -> dict[str, list[str]]:
    """From the labels that older volumes have in place of a node affinity."""
    return {key: value.split("__") for key, value in volume.metadata.labels.items() if key in _ZONE_LABELS}


def is_in_zone(volume: PersistentVolume, labels: dict[str, str]) -> bool:
    """A node with no such label at all is in every zone."""
    zones = zones_of(volume).items()
    return labels.keys().isdisjoint(_ZONE_LABELS) or all(
        labels.get(key, labels.get(_ZONE_LABELS[key])) in values for key, values in zones
    )
