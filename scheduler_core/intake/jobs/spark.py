"""The Spark operator's SparkApplication. Kueue reads only a few of its ways to ask for resources."""

import re

from scheduler_core.intake.jobs.spec import KindSpec, Role, is_elastic, refused_because
from scheduler_core.intake.schema.checking import decode
from scheduler_core.objects.meta import NO_METADATA, Count, Labels, Metadata, Part, Quantity
from scheduler_core.objects.pods import Affinity, Container, PodSpec, PodTemplate, Resources, Toleration

_JAVA_SIZE = re.compile(r"([0-9.]+)([kmgtp])b?")


class Gpu(Part, kw_only=True, frozen=True):
    name: str = ""
    quantity: Count = 0


class SparkTemplate(Part, kw_only=True, frozen=True):
    metadata: Metadata = NO_METADATA


class SparkPods(Part, kw_only=True, frozen=True):
    instances: Count = 0
    cores: Count | None = None
    core_request: Quantity | None = None
    core_limit: Quantity | None = None
    memory: str | None = None
    memory_limit: str | None = None
    gpu: Gpu = Gpu()
    labels: Labels = {}
    annotations: Labels = {}
    template: SparkTemplate = SparkTemplate()  # Kueue takes only its metadata.
    sidecars: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    node_selector: Labels = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    priority_class_name: str = ""

    def pod_template(self, role: str) -> PodTemplate:
        requests = {"cpu": self.core_request, "memory": _in_bytes(self.memory)}
        limits = {"cpu": self.core_limit, "memory": _in_bytes(self.memory_limit)}
        if self.gpu.name and self.gpu.quantity:
            limits[self.gpu.name] = self.gpu.quantity
        try:
            resources = decode({"requests": requests, "limits": limits}, Resources)
        except ValueError as error:
            raise ValueError(f"spec.{role}: {error}") from None
        given = self.template.metadata
        return PodTemplate(
            metadata=Metadata(labels=given.labels | self.labels, annotations=given.annotations | self.annotations),
            spec=PodSpec(
                containers=(Container(name=f"spark-kubernetes-{role}", resources=resources), *self.sidecars),
                init_containers=self.init_containers,
                node_selector=self.node_selector,
                affinity=self.affinity,
                tolerations=self.tolerations,
                priority_class_name=self.priority_class_name,
            ),
        )


class DynamicAllocation(Part, kw_only=True, frozen=True):
    enabled: bool = False


class SparkApplicationSpec(KindSpec, kw_only=True, frozen=True):
    driver: SparkPods
    executor: SparkPods
    mode: str = "cluster"
    dynamic_allocation: DynamicAllocation = DynamicAllocation()

    def roles(self, metadata: Metadata) -> list[Role]:
        return [
            Role("driver", self.driver.pod_template("driver"), 1),
            Role("executor", self.executor.pod_template("executor"), self.executor.instances),
        ]

    def warnings(self, metadata: Metadata) -> list[str]:
        found = []
        if self.mode != "cluster":
            found.append(refused_because("its mode is not cluster"))
        if self.dynamic_allocation.enabled and not is_elastic(metadata):
            found.append(refused_because("it has dynamicAllocation and is not an elastic job"))
        if any(each.cores and each.core_request is each.core_limit is None for each in (self.driver, self.executor)):
            found.append("Kueue charges no cpu for the cores of {}. It reads only coreRequest and coreLimit.")
        return found


def _in_bytes(size: str | None) -> str | None:
    """Java's `512m` is Kubernetes' `512Mi`."""
    match = _JAVA_SIZE.fullmatch(size or "")
    return f"{match[1]}{match[2].upper()}i" if match else size
