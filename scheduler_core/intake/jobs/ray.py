"""KubeRay's kinds, with the containers that its operator adds and Kueue charges for."""

from typing import Annotated

from msgspec.structs import replace

from scheduler_core.intake.jobs.spec import KindSpec, Role, is_elastic, refused_because, with_container
from scheduler_core.objects.meta import Count, Deadline, Metadata, Part, one_of
from scheduler_core.objects.pods import Container, PodSpec, PodTemplate, Resources
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import Present


class HeadGroup(Part, kw_only=True, frozen=True):
    template: PodTemplate


class WorkerGroup(Part, kw_only=True, frozen=True):
    group_name: str
    template: PodTemplate
    replicas: Count = 0
    num_of_hosts: Count = 1


class AutoscalerOptions(Part, kw_only=True, frozen=True):
    resources: Resources = Resources(requests={"cpu": "500m", "memory": "512Mi"})


class RayClusterSpec(KindSpec, kw_only=True, frozen=True):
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
            head = with_container(head, Container(name="autoscaler", resources=self.autoscaler_options.resources))
        workers = [
            Role(group.group_name, group.template, group.replicas * max(group.num_of_hosts, 1))
            for group in self.worker_group_specs
        ]
        return [Role("head", head, 1), *workers]

    def warnings(self, metadata: Metadata) -> list[str]:
        if self.enable_in_tree_autoscaling and not is_elastic(metadata):
            return [refused_because("it has enableInTreeAutoscaling and is not an elastic job")]
        return []


_SUBMITTER = Container(
    name="ray-job-submitter",
    resources=Resources(requests={"cpu": "500m", "memory": "200Mi"}, limits={"cpu": "1", "memory": "1Gi"}),
)


class RayJobSpec(KindSpec, kw_only=True, frozen=True):
    ray_cluster_spec: RayClusterSpec | None = None  # None for a job that runs on an existing cluster.
    submission_mode: Annotated[str, one_of("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")] = "K8sJobMode"
    shutdown_after_job_finishes: bool = False
    submitter_pod_template: PodTemplate = PodTemplate(spec=PodSpec(containers=(_SUBMITTER,)))
    active_deadline_seconds: Deadline = None

    def deadline(self) -> int | None:
        return self.active_deadline_seconds

    def roles(self, metadata: Metadata) -> list[Role]:
        if self.ray_cluster_spec is None:
            return []
        head, *others = self.ray_cluster_spec.roles(metadata)
        if self.submission_mode == "SidecarMode":
            head = head._replace(template=with_container(head.template, _SUBMITTER))
        elif self.submission_mode == "K8sJobMode":
            others.append(Role("submitter", self.submitter_pod_template, 1))
        return [head, *others]

    def warnings(self, metadata: Metadata) -> list[str]:
        if self.ray_cluster_spec is None:
            return []
        kept = [] if self.shutdown_after_job_finishes else [refused_because("shutdownAfterJobFinishes is not true")]
        return [*kept, *self.ray_cluster_spec.warnings(metadata)]


class RayServiceSpec(KindSpec, kw_only=True, frozen=True):
    ray_cluster_config: RayClusterSpec

    def roles(self, metadata: Metadata) -> list[Role]:
        return self.ray_cluster_config.roles(metadata)

    def warnings(self, metadata: Metadata) -> list[str]:
        return self.ray_cluster_config.warnings(metadata)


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
