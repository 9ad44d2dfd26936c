"""From the name that a person knows, usually a Job's, to workloads."""

from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload


def find(cluster: Cluster, timeline: Timeline, name: str) -> list[str]:
    """The workloads with this name or owner, or else with it in their name. It may begin with a namespace."""
    namespace, _, wanted = name.rpartition("/")
    keys = sorted(key for key in timeline.lanes if not namespace or key.startswith(f"{namespace}/"))
    owned = {
        item.key
        for item in cluster.all(Workload)
        if any(owner.name == wanted for owner in item.metadata.owner_references)
    }
    exact = [key for key in keys if key in owned or wanted in (key.partition("/")[2], timeline.name_of(key))]
    return exact or [key for key in keys if wanted in key.partition("/")[2]]
