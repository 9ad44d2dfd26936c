"""The waiting workloads, grouped by cause.

Most were never a head, since Kueue sets equal workloads aside together. So the scheduler is asked what it would do
with each sort of workload now, as `explain` asks it for one.
"""

from typing import NamedTuple

from scheduler_core.analysis.explain import line
from scheduler_core.analysis.explain.case import Scene
from scheduler_core.analysis.explain.obstacles import obstacle
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.quotas import HeldQuota, QuotaOwners, by_slot
from scheduler_core.causes import QuotaShort, lacks_nodes, parts_of
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.wording import scarce_first
from scheduler_core.trace.frames import Entry

MOST_SORTS = 2_000  # Each costs a search for victims.


class WaitCause(NamedTuple):
    cause: str  # A key of `document.CAUSES`.
    resource: str = ""  # The one that decides, where quota does.


class WaitCauses:
    """`known` gives a reason to those workloads that the replay's findings already account for."""

    def __init__(self, scene: Scene, objects: Inventory, known: dict[str, WaitCause]) -> None:
        self._scene, self._known = scene, known
        self._owners = QuotaOwners(objects, HeldQuota(scene.playhead))
        self._by_sort: dict[tuple[str, str, int, int], WaitCause] = {}
        self._heads: dict[str, str] = {}

    def of(self, key: str) -> WaitCause:
        standing = self._scene.playhead.workloads[key]
        if key in self._known:
            return self._known[key]
        if standing.phase == "reserved":
            return WaitCause("checks")
        if found := obstacle(self._scene, key):
            return WaitCause(found.state.lower().replace(" ", "-"))
        own = self._as_head(key)
        head = self._strict_head(standing.cluster_queue)
        is_blocked = head not in ("", key) and own.cause == "next" and self._as_head(head).cause != "next"
        return WaitCause("blocked") if is_blocked else own

    def _strict_head(self, queue: str) -> str:
        if queue not in self._heads:
            is_strict = self._scene.situation.kueue.model.queues[queue].pending.strict
            queued = line.queued(self._scene, queue) if is_strict else []
            ahead = line.ahead_of(self._scene, queued[0]) if queued else []
            self._heads[queue] = ahead[0].key if ahead else next(iter(queued), "")
        return self._heads[queue]

    def _as_head(self, key: str) -> WaitCause:
        workload, queue = self._scene.workload(key), self._scene.playhead.workloads[key].cluster_queue
        sort = queue, workload.namespace, workload.demand.shape, workload.priority
        if sort not in self._by_sort:
            if len(self._by_sort) >= MOST_SORTS:
                return WaitCause("not-examined")
            entry = self._scene.situation.alone(key)
            self._by_sort[sort] = WaitCause("not-examined") if entry is None else self._reason(entry)
        return self._by_sort[sort]

    def _reason(self, entry: Entry) -> WaitCause:
        if entry.outcome in ("admitted", "preempting"):
            return WaitCause("next")
        short = sorted(parts_of(entry.cause, QuotaShort), key=lambda each: scarce_first(each.resource))
        queue = self._scene.find(ClusterQueue, entry.cluster_queue)
        if not short or queue is None:
            return WaitCause("topology" if lacks_nodes(entry.cause) else "never-fits")
        resource, needs = short[0].resource, by_slot(entry.pod_sets or ())
        if not queue.spec.cohort_name:
            return WaitCause("quota-used", resource)
        if needs and (owner := self._owners.nearest(queue, needs)) is not None:
            return WaitCause("cohort-quota-lent" if owner else "quota-lent", resource)
        needed = sum(each.get(resource, 0) for each in self._scene.workload(entry.workload).demand.totals)
        slots = ((each.flavor, resource) for each in short if each.resource == resource)
        may_borrow = any(self._owners.may_borrow(queue, slot, needed) for slot in slots)
        return WaitCause("nothing-to-borrow" if may_borrow else "borrowing-limit", resource)
