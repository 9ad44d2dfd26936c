"""Kubernetes' own kinds of job, with JobSet and LeaderWorkerSet."""

from scheduler_core.intake.jobs.spec import KindSpec, Role
from scheduler_core.objects.meta import NO_METADATA, Count, Deadline, Metadata, Part
from scheduler_core.objects.pods import PodTemplate

POD_INDEX = "kueue.x-k8s.io/pod-group-pod-index"
_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"


class JobSpec(KindSpec, kw_only=True, frozen=True):
    template: PodTemplate
    parallelism: Count = 1
    completions: Count | None = None
    active_deadline_seconds: Deadline = None

    def deadline(self) -> int | None:
        return self.active_deadline_seconds

    def roles(self, metadata: Metadata) -> list[Role]:
        pods = self.parallelism if self.completions is None else min(self.parallelism, self.completions)
        return [Role("main", self.template, pods, _COMPLETION_INDEX)]


class JobTemplate(Part, kw_only=True, frozen=True):
    spec: JobSpec
    metadata: Metadata = NO_METADATA


class CronJobSpec(KindSpec, kw_only=True, frozen=True):
    """Stands for one of its Jobs."""

    job_template: JobTemplate
    suspend: bool = False

    def roles(self, metadata: Metadata) -> list[Role]:
        return self.job_template.spec.roles(metadata)

    def copies(self) -> int:
        return 0 if self.suspend else 1

    def deadline(self) -> int | None:
        return self.job_template.spec.deadline()


class ReplicasSpec(KindSpec, kw_only=True, frozen=True):
    """A Deployment's. Each of its pods is a Workload of its own."""

    template: PodTemplate
    replicas: Count = 1

    def roles(self, metadata: Metadata) -> list[Role]:
        return [Role("main", self.template, 1, POD_INDEX)]

    def copies(self) -> int:
        return self.replicas


class ClaimTemplate(Part, kw_only=True, frozen=True):
    metadata: Metadata = NO_METADATA


class StatefulSetSpec(ReplicasSpec, kw_only=True, frozen=True):
    pod_management_policy: str = "OrderedReady"
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()

    def roles(self, metadata: Metadata) -> list[Role]:
        return [Role("main", self.template, self.replicas, "apps.kubernetes.io/pod-index")]

    def copies(self) -> int:
        return min(self.replicas, 1)


class ReplicatedJob(Part, kw_only=True, frozen=True):
    name: str
    template: JobTemplate
    replicas: Count = 1


class JobSetSpec(KindSpec, kw_only=True, frozen=True):
    replicated_jobs: tuple[ReplicatedJob, ...]

    def roles(self, metadata: Metadata) -> list[Role]:
        return [
            role._replace(name=job.name, pods=role.pods * job.replicas, replicas=job.replicas)
            for job in self.replicated_jobs
            for role in job.template.spec.roles(metadata)
        ]


class LeaderWorkerTemplate(Part, kw_only=True, frozen=True):
    worker_template: PodTemplate
    leader_template: PodTemplate | None = None
    size: Count = 1  # The leader is one of these.


class LeaderWorkerSetSpec(KindSpec, kw_only=True, frozen=True):
    """Each replica is a group of pods, and a Workload of its own."""

    leader_worker_template: LeaderWorkerTemplate
    replicas: Count = 1

    def roles(self, metadata: Metadata) -> list[Role]:
        group = self.leader_worker_template
        if group.leader_template is None:
            return [Role("main", group.worker_template, group.size, _WORKER_INDEX)]
        workers = Role("worker", group.worker_template, max(group.size - 1, 0), _WORKER_INDEX)
        return [Role("leader", group.leader_template, 1), workers]

    def copies(self) -> int:
        return self.replicas
