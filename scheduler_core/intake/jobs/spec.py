"""What every kind of job has to tell about its pods."""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.objects.meta import Metadata, Part
from scheduler_core.objects.pods import Container, PodTemplate


class Role(NamedTuple):
    """Pods that are alike. It becomes a pod set."""

    name: str
    template: PodTemplate
    pods: int
    index_label: str | None = None
    replicas: int | None = None  # How many Jobs of a JobSet these pods are in.


class KindSpec(Part, kw_only=True, frozen=True):
    """The `spec` of one kind of job. Its defaults are those of the kind's CRD."""

    def roles(self, metadata: Metadata) -> list[Role]:
        """The pod sets of one Workload. Raises ValueError."""
        raise NotImplementedError

    def copies(self) -> int:
        """How many such Workloads the job has."""
        return 1

    def priority_class(self) -> str:
        """A PriorityClass that goes before those of the pods."""
        return ""

    def deadline(self) -> int | None:
        """Its activeDeadlineSeconds."""
        return None

    def warnings(self, metadata: Metadata) -> list[str]:
        """What a webhook would refuse, or what Kueue reads otherwise than people expect. `{}` stands for the job."""
        return []


def is_elastic(metadata: Metadata) -> bool:
    return metadata.annotations.get("kueue.x-k8s.io/elastic-job") == "true"


def refused_because(cause: str) -> str:
    return f"Kueue's webhook would refuse {{}}, because {cause}. The replay queues it as given."


def with_container(template: PodTemplate, container: Container) -> PodTemplate:
    return replace(template, spec=replace(template.spec, containers=(*template.spec.containers, container)))
