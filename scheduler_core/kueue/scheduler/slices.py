"""The slice of an elastic job that a head would replace."""

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Holding
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.objects.workloads import REPLACEMENT_FOR


def replaced_slice(model: Model, head: Head) -> Holding | None:
    """It must hold quota in the head's own ClusterQueue and namespace. Follows `ReplacedWorkloadSlice`."""
    annotations: dict[str, str] = head.workload.source.metadata.annotations
    key = annotations.get(REPLACEMENT_FOR)
    if key is None or not model.settings.elastic_jobs:
        return None
    for holding in head.queue.holders:
        if holding.workload.key == key and holding.workload.namespace == head.workload.namespace:
            return None if holding.hidden else holding
    return None
