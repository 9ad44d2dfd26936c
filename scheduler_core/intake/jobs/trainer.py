"""Kubeflow Trainer's TrainJob, whose pods are those of a runtime's JobSet with the job's changes.

The rules follow getChildJobSet in Kueue's trainjob package, and the Trainer plugins that it calls.
"""

from typing import Annotated

from msgspec.structs import replace

from scheduler_core.intake.jobs.builtin import JobSetSpec, JobSpec, JobTemplate, ReplicatedJob
from scheduler_core.intake.jobs.spec import KindSpec, Role
from scheduler_core.objects.meta import NO_METADATA, Count, Metadata, Part, one_of
from scheduler_core.objects.pods import Container, Named, PodSpec, PodTemplate, Resources

TRAINER_GROUP = "trainer.kubeflow.org"
RUNTIME_KINDS = ("ClusterTrainingRuntime", "TrainingRuntime")
_STEP = f"{TRAINER_GROUP}/trainjob-ancestor-step"
_NODE = "node"  # The name of the container that trains, and of the job of an MPI runtime's workers.


class MpiPolicy(Part, kw_only=True, frozen=True):
    run_launcher_as_node: bool = False


class MlPolicy(Part, kw_only=True, frozen=True):
    num_nodes: Count = 1
    mpi: MpiPolicy | None = None


class JobSetTemplate(Part, kw_only=True, frozen=True):
    spec: JobSetSpec


class TrainingRuntimeSpec(Part, kw_only=True, frozen=True):
    template: JobSetTemplate
    ml_policy: MlPolicy | None = None


def runtime_key(kind: str, namespace: str, name: str) -> tuple[str, str]:
    return kind, f"{namespace}/{name}" if kind == "TrainingRuntime" else name


def usual_runtime() -> TrainingRuntimeSpec:
    """The shape of Trainer's own runtimes, for an input that has none."""
    pods = PodTemplate(spec=PodSpec(containers=(Container(name=_NODE),)))
    job = JobTemplate(metadata=Metadata(labels={_STEP: "trainer"}), spec=JobSpec(template=pods))
    return TrainingRuntimeSpec(
        template=JobSetTemplate(spec=JobSetSpec(replicated_jobs=(ReplicatedJob(name=_NODE, template=job),)))
    )


class RuntimeRef(Part, kw_only=True, frozen=True):
    name: str
    kind: Annotated[str, one_of(*RUNTIME_KINDS)] = "ClusterTrainingRuntime"


class Trainer(Part, kw_only=True, frozen=True):
    num_nodes: Count | None = None
    resources_per_node: Resources = Resources()


class PodOverride(Part, kw_only=True, frozen=True):
    """An item of `podTemplateOverrides`, which Trainer had before `runtimePatches`."""

    target_jobs: tuple[Named, ...] = ()
    metadata: Metadata = NO_METADATA
    spec: PodSpec = PodSpec()


class JobSpecPatch(Part, kw_only=True, frozen=True):
    template: PodTemplate = PodTemplate()


class JobTemplatePatch(Part, kw_only=True, frozen=True):
    spec: JobSpecPatch = JobSpecPatch()


class ReplicatedJobPatch(Part, kw_only=True, frozen=True):
    name: str
    template: JobTemplatePatch = JobTemplatePatch()


class JobSetSpecPatch(Part, kw_only=True, frozen=True):
    replicated_jobs: tuple[ReplicatedJobPatch, ...] = ()


class JobSetTemplatePatch(Part, kw_only=True, frozen=True):
    spec: JobSetSpecPatch = JobSetSpecPatch()


class RuntimeSpecPatch(Part, kw_only=True, frozen=True):
    template: JobSetTemplatePatch = JobSetTemplatePatch()


class RuntimePatch(Part, kw_only=True, frozen=True):
    training_runtime_spec: RuntimeSpecPatch = RuntimeSpecPatch()


class TrainJobSpec(KindSpec, kw_only=True, frozen=True):
    runtime_ref: RuntimeRef
    trainer: Trainer = Trainer()
    runtime_patches: tuple[RuntimePatch, ...] = ()
    pod_template_overrides: tuple[PodOverride, ...] = ()

    def roles(self, metadata: Metadata) -> list[Role]:
        """It has none until its runtime is known."""
        return []

    def roles_in(self, runtime: TrainingRuntimeSpec) -> list[Role]:
        jobs = tuple(self._changed(job, runtime.ml_policy) for job in runtime.template.spec.replicated_jobs)
        return JobSetSpec(replicated_jobs=jobs).roles(NO_METADATA)

    def _changed(self, job: ReplicatedJob, policy: MlPolicy | None) -> ReplicatedJob:
        is_trainer = job.template.metadata.labels.get(_STEP) == "trainer"
        mpi, nodes = policy.mpi if policy else None, self.trainer.num_nodes
        count = policy.num_nodes if policy and is_trainer else job.template.spec.parallelism
        if nodes is not None and (job.name == _NODE if mpi else is_trainer):
            count = max(nodes - 1, 1) if mpi and mpi.run_launcher_as_node else nodes
        pods = job.template.spec.template
        for patch in self._patches(job.name):
            pods = _patched(pods, patch)
        wanted = self.trainer.resources_per_node
        if wanted != Resources() and (is_trainer or (mpi and mpi.run_launcher_as_node and job.name == _NODE)):
            containers = (
                replace(each, resources=wanted) if each.name == _NODE else each for each in pods.spec.containers
            )
            pods = replace(pods, spec=replace(pods.spec, containers=tuple(containers)))
        template = JobTemplate(spec=JobSpec(template=pods, parallelism=count))
        return replace(job, template=template, replicas=1 if is_trainer else job.replicas)

    def _patches(self, name: str) -> list[PodTemplate]:
        overrides = [each for each in self.pod_template_overrides if Named(name=name) in each.target_jobs]
        patches = [
            job.template.spec.template
            for patch in self.runtime_patches
            for job in patch.training_runtime_spec.template.spec.replicated_jobs
            if job.name == name
        ]
        return [*(PodTemplate(metadata=each.metadata, spec=each.spec) for each in overrides), *patches]


def _patched(pods: PodTemplate, patch: PodTemplate) -> PodTemplate:
    """The parts of a patch that bear on Kueue's choice. Maps are merged, and lists are replaced."""
    meta, spec = pods.metadata, pods.spec
    return PodTemplate(
        metadata=Metadata(
            labels=meta.labels | patch.metadata.labels, annotations=meta.annotations | patch.metadata.annotations
        ),
        spec=replace(
            spec,
            node_selector=spec.node_selector | patch.spec.node_selector,
            affinity=patch.spec.affinity or spec.affinity,
            tolerations=patch.spec.tolerations or spec.tolerations,
        ),
    )
