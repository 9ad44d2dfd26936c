"""CodeFlare's AppWrapper, which queues any objects as one Workload.

The rules follow GetComponentPodSpecs and InferPodSets in the AppWrapper project's pkg/utils.
"""

import re
from typing import Any

from msgspec.structs import replace

from scheduler_core.intake.documents import dig, mappings
from scheduler_core.intake.jobs.builtin import JobSetSpec, JobSpec, StatefulSetSpec
from scheduler_core.intake.jobs.kubeflow import PyTorchSpec
from scheduler_core.intake.jobs.spec import KindSpec, Role
from scheduler_core.intake.schema.checking import decode
from scheduler_core.objects.meta import NO_METADATA, Count, Metadata, Part
from scheduler_core.objects.pods import Container, PodTemplate
from scheduler_core.text.wording import clipped

_AS_KUEUE_COUNTS: dict[str, type[KindSpec]] = {"Job": JobSpec, "JobSet": JobSetSpec, "PyTorchJob": PyTorchSpec}
_STEP = re.compile(r"\[([0-9]{1,9})\]|[^.\[\]]+")


class DeclaredPodSet(Part, kw_only=True, frozen=True):
    path: str  # Such as `template.spec.workers[0].template`.
    replicas: Count = 1


class Component(Part, kw_only=True, frozen=True):
    template: dict[str, Any]
    pod_sets: tuple[DeclaredPodSet, ...] = ()

    def roles(self) -> list[Role]:
        kind, spec = str(self.template.get("kind")), self.template.get("spec") or {}
        if self.pod_sets:
            return [self._declared(each) for each in self.pod_sets]
        if kind in _AS_KUEUE_COUNTS:
            return decode(spec, _AS_KUEUE_COUNTS[kind]).roles(NO_METADATA)
        if kind in ("Deployment", "StatefulSet"):
            return [role._replace(index_label=None) for role in decode(spec, StatefulSetSpec).roles(NO_METADATA)]
        return [self._declared(decode(each, DeclaredPodSet)) for each in self._usual_pod_sets(kind)]

    def _usual_pod_sets(self, kind: str) -> list[dict[str, Any]]:
        if kind not in ("RayCluster", "RayJob"):
            return [{"path": "template"}] if kind == "Pod" else []
        # Unlike a bare RayCluster, this has no CRD's defaults, and no count of hosts or added containers.
        path = ("spec", "rayClusterSpec") if kind == "RayJob" else ("spec",)
        groups, prefix = mappings(dig(self.template, *path, "workerGroupSpecs")), ".".join(["template", *path])
        workers = [
            {"path": f"{prefix}.workerGroupSpecs[{index}].template", "replicas": group.get("replicas")}
            for index, group in enumerate(groups)
        ]
        return [{"path": f"{prefix}.headGroupSpec.template"}, *workers]

    def _declared(self, pod_set: DeclaredPodSet) -> Role:
        found: Any = {"template": self.template}
        for step in _STEP.finditer(pod_set.path):
            found = dig(found, step[0]) if step[1] is None else next(iter(mappings(found)[int(step[1]) :]), None)
        if not isinstance(dig(found, "spec", "containers"), list):
            raise ValueError(f"there is no pod template at {clipped(pod_set.path)}.")
        return Role("", decode(found, PodTemplate), pod_set.replicas)


class AppWrapperSpec(KindSpec, kw_only=True, frozen=True):
    components: tuple[Component, ...]

    def roles(self, metadata: Metadata) -> list[Role]:
        roles = []
        for index, component in enumerate(self.components):
            try:
                roles += component.roles()
            except ValueError as error:
                raise ValueError(f"spec.components[{index}]: {error}") from None
        stem = metadata.name or metadata.generate_name.rstrip("-")
        return [role._replace(name=f"{stem}-{n}", template=_as_copied(role.template)) for n, role in enumerate(roles)]

    def warnings(self, metadata: Metadata) -> list[str]:
        sentence = "No component of {} has pods that AppWrapper can find, so it has no Workload. Declare their podSets."
        return [] if self.roles(metadata) else [sentence]


def _as_copied(template: PodTemplate) -> PodTemplate:
    """AppWrapper hands Kueue only part of a template, so claims and sidecars are not charged as such."""

    def copied(container: Container) -> Container:
        return replace(container, restart_policy="", resources=replace(container.resources, claims=()))

    spec = template.spec
    containers, init_containers = (tuple(map(copied, each)) for each in (spec.containers, spec.init_containers))
    spec = replace(spec, containers=containers, init_containers=init_containers)
    return replace(template, spec=replace(spec, resources=None, runtime_class_name=None, resource_claims=()))
