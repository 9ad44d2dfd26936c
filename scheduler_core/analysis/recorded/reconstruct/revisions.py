"""Queues, nodes and other objects as they were at an earlier time, and the edits that followed."""

from bisect import bisect_left
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.pods import LimitRange, Node, Pod, PodStatus
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import ALWAYS, Revision


class Revisions:
    def __init__(self, cluster: Cluster) -> None:
        self._all = cluster.history.revisions if cluster.history else ()
        self._own: dict[tuple[str, str], list[Revision]] = {}
        for each in self._all:
            self._own.setdefault((each.item.kind, each.item.key), []).append(each)
        self.kinds = {kind for kind, _ in self._own} - {"Workload"}

    def follows(self, item: Object) -> bool:
        return (item.kind, item.key) in self._own

    def objects_at(self, latest: Iterable[Object], at: float) -> list[Object]:
        """In place of the latest objects, those that there were just before that time. Workloads stay as they are."""
        kept = [item for item in latest if isinstance(item, Workload) or not self.follows(item)]
        then = (_in_force(own, at) for (kind, _), own in self._own.items() if kind != "Workload")
        return [*kept, *(each.item for each in then if each is not None and not each.deleted)]

    def spec_at(self, workload: Workload, at: float) -> Workload:
        then = _in_force(self._own.get(("Workload", workload.key), []), at)
        if then is None or not isinstance(then.item, Workload):
            return workload
        return replace(workload, spec=replace(then.item.spec, active=workload.spec.active))

    def edits_from(self, at: float) -> list[tuple[float, Object]]:
        """Each with the object to apply. A replay deletes only Workloads, so a deletion applies an inert version."""
        later = self._all[bisect_left(self._all, at, key=lambda each: each.at) :]
        edits = ((each.at, _inert(each) if each.deleted else each.item) for each in later if each.at != ALWAYS)
        return [(when, item) for when, item in edits if item is not None]


def _in_force(own: list[Revision], at: float) -> Revision | None:
    place = bisect_left(own, max(at, ALWAYS + 1), key=lambda each: each.at)
    return own[place - 1] if place else None


def _inert(deletion: Revision) -> Object | None:
    """None for the kinds that Kueue's finalizers keep while they are in use, or that only new Workloads read."""
    item = deletion.item
    match item:
        case ClusterQueue():
            metadata = replace(item.metadata, deletion_timestamp=format_time(deletion.at // 1))
            return replace(item, metadata=metadata, spec=replace(item.spec, resource_groups=(), cohort_name=""))
        case LocalQueue():
            return replace(item, spec=replace(item.spec, stop_policy="Hold"))
        case Pod():
            return replace(item, status=PodStatus(phase="Succeeded"))
        case Node():
            return replace(Node(metadata=item.metadata), spec=replace(item.spec, unschedulable=True))
        case Cohort() | LimitRange() | Configuration():
            return type(item)(metadata=item.metadata)
    return None
