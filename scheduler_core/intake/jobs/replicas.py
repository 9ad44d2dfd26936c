"""The pods that Kubernetes' own controllers make for a Deployment, StatefulSet or Job that Kueue does not manage."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.intake.jobs.builtin import StatefulSetSpec
from scheduler_core.intake.jobs.job import GenericJob, with_default_requests
from scheduler_core.intake.schema.stripping import stripped
from scheduler_core.objects.meta import Metadata, OwnerReference
from scheduler_core.objects.pods import CREATED_AFTER, ClaimedVolume, Pod, Volume

KINDS = ("Deployment", "StatefulSet", "Job", "CronJob")
_HASH = "replayed"  # Stands for a ReplicaSet's pod-template-hash.


def pod_count(job: GenericJob) -> int:
    return 0 if job.suspended or job.finished else job.copies * job.roles[0].pods


def replicas(job: GenericJob, name: str) -> Iterator[Pod]:
    """Each has its index where a real one has a random suffix."""
    template = job.roles[0].template
    spec = with_default_requests(template.spec)
    if job.kind == "Deployment":
        owner = OwnerReference(api_version="apps/v1", kind="ReplicaSet", name=f"{name}-{_HASH}")
        labels = {"pod-template-hash": _HASH}
    elif job.kind == "StatefulSet":
        owner, labels = OwnerReference(api_version="apps/v1", kind="StatefulSet", name=name), {}
    else:
        owner = OwnerReference(api_version="batch/v1", kind="Job", name=name)
        labels = dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), name)
    metadata = Metadata(
        namespace=job.metadata.namespace,
        labels=template.metadata.labels | labels,
        annotations=template.metadata.annotations,
        owner_references=(owner,),
    )
    model = stripped(Pod(metadata=metadata, spec=spec))
    for index in range(pod_count(job)):
        pod = replace(model, metadata=replace(model.metadata, name=f"{name}-{index}"))
        yield _in_order(pod, job.spec, name, index) if isinstance(job.spec, StatefulSetSpec) else pod


def _in_order(pod: Pod, spec: StatefulSetSpec, name: str, index: int) -> Pod:
    """A StatefulSet's pod has claims of its own, and by default waits for the pod before it."""
    names = [each.metadata.name for each in spec.volume_claim_templates]
    claims = (
        Volume(name=each, persistent_volume_claim=ClaimedVolume(claim_name=f"{each}-{name}-{index}")) for each in names
    )
    volumes = (*claims, *(each for each in pod.spec.volumes if each.name not in names))
    waits = {CREATED_AFTER: f"{name}-{index - 1}"} if index and spec.pod_management_policy != "Parallel" else {}
    metadata = replace(pod.metadata, annotations=pod.metadata.annotations | waits)
    return replace(pod, metadata=metadata, spec=replace(pod.spec, volumes=volumes))
