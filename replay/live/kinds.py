"""The kinds that a replay reads, and where a cluster serves them. deploy/cluster-role.yaml grants exactly these."""

from collections.abc import Iterator
from typing import NamedTuple

from replay.live.client import ApiError, ApiServer, Endpoint
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.schema.decoding import KUEUE_GROUP


class GroupKind(NamedTuple):
    group: str
    kind: str


def _of(group: str, kinds: str) -> list[GroupKind]:
    return [GroupKind(group, kind) for kind in kinds.split()]


# Jobs come before Workloads, so that a job which has just been made is not taken for one that has no Workload.
# Workloads come just after the queues whose status counts them.
KINDS = [
    *_of("kueue.openshift.io", "Kueue"),
    *_of("", "Namespace ConfigMap Node LimitRange"),
    *_of("scheduling.k8s.io", "PriorityClass"),
    *_of("node.k8s.io", "RuntimeClass"),
    *_of("resource.k8s.io", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    *_of("storage.k8s.io", "StorageClass"),
    *_of("", "PersistentVolumeClaim PersistentVolume"),
    *_of("apps", "DaemonSet"),
    *_of("shard.volcano.sh", "NodeShard"),
    *_of("kube.cloud.ovh.com", "NodePool"),
    *_of("cluster.x-k8s.io", "MachineDeployment MachineSet MachinePool"),
    *_of("argoproj.io", "Workflow WorkflowTemplate ClusterWorkflowTemplate"),
    *_of("trainer.kubeflow.org", "TrainingRuntime ClusterTrainingRuntime"),
    # In a cluster, the runs of a CronJob are Jobs of their own.
    *(GroupKind(*each) for each in JOB_KINDS if each[1] != "CronJob"),
    *_of("", "Pod"),
    *_of(KUEUE_GROUP, "ResourceFlavor Topology AdmissionCheck WorkloadPriorityClass Cohort ClusterQueue"),
    *_of(KUEUE_GROUP, "LocalQueue Workload"),
]
EVENTS = Endpoint("Event", "v1", "events", True)
# Only these objects of a kind have a say in scheduling.
SELECTORS = {
    "Pod": {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"},
    "Event": {"fieldSelector": "involvedObject.kind=Workload"},
}


def served(server: ApiServer) -> Iterator[tuple[str, list[Endpoint] | ApiError]]:
    """Each of the kinds that the cluster has, with its best version first, or with why its group did not answer."""
    groups = server.groups()
    found: dict[str, list[Endpoint]] = {}
    errors: dict[str, ApiError] = {}
    for group in dict.fromkeys(each.group for each in KINDS):
        for api_version in groups.get(group, ()):
            try:
                found.setdefault(group, []).extend(server.endpoints(api_version))
            except ApiError as error:
                errors[group] = error
    for group, kind in KINDS:
        if endpoints := [each for each in found.get(group, ()) if each.kind == kind]:
            yield kind, endpoints
        elif group in errors:
            yield kind, errors[group]
