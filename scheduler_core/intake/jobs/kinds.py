"""The kinds of job that Kueue turns into Workloads, and the pod sets that it makes for each.

The rules follow `PodSets` of each integration in Kueue's pkg/controller/jobs. To add a kind,
write a struct for its spec with a `roles` method, and give it a line in `JOB_KINDS`.
"""

from typing import Annotated, ClassVar, NamedTuple

from msgspec import field
from msgspec.structs import replace

from scheduler_core.objects.meta import Count, Metadata, Part, one_of
from scheduler_core.objects.pods import Container, PodSpec, PodTemplate, Resources
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import Present

_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_REPLICA_INDEX = "training.kubeflow.org/replica-index"
POD_INDEX = "kueue.x-k8s.io/pod-group-pod-index"


class Role(NamedTuple):
    """Pods that are alike. It becomes a pod set."""

    name: str
    template: PodTemplate
    pods: int
    index_label: str | None = None
    replicas: int | None = None  # How many Jobs of a JobSet these pods are in.


class Spec(Part, kw_only=True, frozen=True):
    def roles(self, metadata: Metadata) -> list[Role]:
        raise NotImplementedError

    def priority_class(self) -> str:
        """A PriorityClass that goes before those of the pods."""
        return ""


class JobSpec(Spec, kw_only=True, frozen=True):
    template: PodTemplate
    parallelism: Count = 1
    completions: Count | None = None

    def roles(self, metadata: Metadata) -> list[Role]:
        pods = self.parallelism if self.completions is None else min(self.parallelism, self.completions)
        return [Role("main", self.template, pods, _COMPLETION_INDEX)]


class DeploymentSpec(Spec, kw_only=True, frozen=True):
    """Each of its pods is a Workload of its own."""

    template: PodTemplate
    replicas: Count = 1

    def roles(self, metadata: Metadata) -> list[Role]:
        return [Role("main", self.template, self.replicas, POD_INDEX)]


class StatefulSetSpec(DeploymentSpec, kw_only=True, frozen=True):
    def roles(self, metadata: Metadata) -> list[Role]:
        return [Role("main", self.template, self.replicas, "apps.kubernetes.io/pod-index")]


class JobTemplate(Part, kw_only=True, frozen=True):
    spec: JobSpec


class ReplicatedJob(Part, kw_only=True, frozen=True):
    name: str
    template: JobTemplate
    replicas: Count = 1


class JobSetSpec(Spec, kw_only=True, frozen=True):
    replicated_jobs: tuple[ReplicatedJob, ...]

    def roles(self, metadata: Metadata) -> list[Role]:
        return [
            role._replace(name=job.name, pods=role.pods * job.replicas, replicas=job.replicas)
            for job in self.replicated_jobs
            for role in job.template.spec.roles(metadata)
        ]


class Replicas(Part, kw_only=True, frozen=True):
    template: PodTemplate
    replicas: Count = 1


class SchedulingPolicy(Part, kw_only=True, frozen=True):
    priority_class: str = ""


class RunPolicy(Part, kw_only=True, frozen=True):
    scheduling_policy: SchedulingPolicy = SchedulingPolicy()


class KubeflowSpec(Spec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("master", "worker")

    by_type: dict[str, Replicas]
    run_policy: RunPolicy = RunPolicy()

    def roles(self, metadata: Metadata) -> list[Role]:
        given = {name.lower(): replicas for name, replicas in self.by_type.items()}
        if unknown := sorted(given.keys() - set(self.ORDER)):
            raise ValueError(f"{unknown[0]} is not a replica type of this kind. It has {', '.join(self.ORDER)}.")
        return [
            Role(name, given[name].template, given[name].replicas, _REPLICA_INDEX)
            for name in self.ORDER
            if name in given
        ]

    def priority_class(self) -> str:
        return self.run_policy.scheduling_policy.priority_class


class PyTorchSpec(KubeflowSpec, kw_only=True, frozen=True):
    by_type: dict[str, Replicas] = field(name="pytorchReplicaSpecs")


class MpiSpec(KubeflowSpec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("launcher", "worker")

    by_type: dict[str, Replicas] = field(name="mpiReplicaSpecs")


class HeadGroup(Part, kw_only=True, frozen=True):
    template: PodTemplate


class WorkerGroup(Part, kw_only=True, frozen=True):
    group_name: str
    template: PodTemplate
    replicas: Count = 1
    num_of_hosts: Count = 1


class AutoscalerOptions(Part, kw_only=True, frozen=True):
    resources: Resources = Resources(requests={"cpu": "500m", "memory": "512Mi"})


class RayClusterSpec(Spec, kw_only=True, frozen=True):
    head_group_spec: HeadGroup
    worker_group_specs: tuple[WorkerGroup, ...] = ()
    enable_in_tree_autoscaling: bool = False
    autoscaler_options: AutoscalerOptions = AutoscalerOptions()
    gcs_fault_tolerance_options: Present | None = None

    def roles(self, metadata: Metadata) -> list[Role]:
        head = self.head_group_spec.template
        if self.gcs_fault_tolerance_options or metadata.annotations.get("ray.io/ft-enabled", "").lower() == "true":
            head = _with_room_for_redis_cleanup(head)
        if self.enable_in_tree_autoscaling:
            head = _with_container(head, Container(name="autoscaler", resources=self.autoscaler_options.resources))
        workers = [
            Role(group.group_name, group.template, group.replicas * max(group.num_of_hosts, 1))
            for group in self.worker_group_specs
        ]
        return [Role("head", head, 1), *workers]


_SUBMITTER = Container(
    name="ray-job-submitter",
    resources=Resources(requests={"cpu": "500m", "memory": "200Mi"}, limits={"cpu": "1", "memory": "1Gi"}),
)


class RayJobSpec(Spec, kw_only=True, frozen=True):
    ray_cluster_spec: RayClusterSpec | None = None  # None for a job that runs on an existing cluster.
    submission_mode: Annotated[str, one_of("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")] = "K8sJobMode"
    submitter_pod_template: PodTemplate = PodTemplate(spec=PodSpec(containers=(_SUBMITTER,)))

    def roles(self, metadata: Metadata) -> list[Role]:
        if self.ray_cluster_spec is None:
            return []
        head, *others = self.ray_cluster_spec.roles(metadata)
        if self.submission_mode == "SidecarMode":
            head = head._replace(template=_with_container(head.template, _SUBMITTER))
        elif self.submission_mode == "K8sJobMode":
            others.append(Role("submitter", self.submitter_pod_template, 1))
        return [head, *others]


def _with_container(template: PodTemplate, container: Container) -> PodTemplate:
    return replace(template, spec=replace(template.spec, containers=(*template.spec.containers, container)))


def _with_room_for_redis_cleanup(head: PodTemplate) -> PodTemplate:
    """The Job that cleans up after the cluster runs on the head's quota."""
    if not head.spec.containers:
        return head
    ray, *others = head.spec.containers
    requests = dict(ray.resources.requests)
    for resource, least in (("cpu", "200m"), ("memory", "256Mi")):
        if amount(resource, requests.get(resource, 0)) < amount(resource, least):
            requests[resource] = least
    ray = replace(ray, resources=replace(ray.resources, requests=requests))
    return replace(head, spec=replace(head.spec, containers=(ray, *others)))


# By API group and kind. Pods are in jobs.py, since one Workload may take several of them.
JOB_KINDS: dict[tuple[str, str], type[Spec]] = {
    ("batch", "Job"): JobSpec,
    ("apps", "Deployment"): DeploymentSpec,
    ("apps", "StatefulSet"): StatefulSetSpec,
    ("jobset.x-k8s.io", "JobSet"): JobSetSpec,
    ("kubeflow.org", "PyTorchJob"): PyTorchSpec,
    ("kubeflow.org", "MPIJob"): MpiSpec,
    ("ray.io", "RayCluster"): RayClusterSpec,
    ("ray.io", "RayJob"): RayJobSpec,
}
