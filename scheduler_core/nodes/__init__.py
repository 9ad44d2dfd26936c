"""The node layer: pods onto nodes. `layer.NodeLayer` is what the clock drives."""

from scheduler_core.cluster import Cluster
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption


def wanted(cluster: Cluster) -> bool:
    """Whether there are pods to place. A replay of Kueue places none unless it is asked to."""
    if cluster.scenario.place_pods:
        return True
    objects = [*cluster.objects, *(event.apply for event in cluster.scenario.events)]
    if any(isinstance(item, ClusterQueue | Workload) for item in objects):
        return False
    return any(isinstance(item, ArgoResource) or (isinstance(item, Pod) and _waits(item)) for item in objects)


def left_out(cluster: Cluster) -> list[Assumption]:
    """What to tell the user of a replay that does not want this layer."""
    kinds = cluster.reading.read.keys()
    if "Node" not in kinds and "Workflow" not in kinds:
        return []
    argo = ", and Argo's workflows are not run" if "Workflow" in kinds else ""
    return [
        Assumption(
            "pods-not-placed", f"Pods are not placed on nodes{argo}. Set placePods in the Scenario to replay that too."
        )
    ]


def is_over(pod: Pod) -> bool:
    return pod.status.phase in ("Succeeded", "Failed")


def _waits(pod: Pod) -> bool:
    return not pod.spec.node_name and not is_over(pod)
