"""Sums of requests, quotas as they are written, and what running workloads hold of them."""

from collections.abc import Container, Iterable, Mapping

from scheduler_core.analysis.inventory import Inventory
from scheduler_core.causes import QuotaShort, parts_of
from scheduler_core.intake.logs.statuses import cause_of
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ClusterQueue, Cohort, ResourceQuota
from scheduler_core.trace.frames import Entry, PodSetGrant, TreeNode
from scheduler_core.trace.playhead import Playhead

Slot = tuple[str, str]  # A flavor and a resource.


def totals(requests: Iterable[dict[str, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for each in requests:
        for resource, size in each.items():
            total[resource] = total.get(resource, 0) + size
    return total


def by_slot(grants: Iterable[PodSetGrant]) -> dict[Slot, int]:
    total: dict[Slot, int] = {}
    for grant in grants:
        for resource, flavor in grant.flavors.items():
            total[flavor, resource] = total.get((flavor, resource), 0) + grant.requests.get(resource, 0)
    return total


def quota_of(owner: ClusterQueue | Cohort, slot: Slot) -> ResourceQuota | None:
    flavors = (flavor for group in owner.spec.resource_groups for flavor in group.flavors if flavor.name == slot[0])
    return next((quota for flavor in flavors for quota in flavor.resources if quota.name == slot[1]), None)


def nominal(owner: ClusterQueue | Cohort, slot: Slot) -> int:
    quota = quota_of(owner, slot)
    return amount(slot[1], quota.nominal_quota) if quota else 0


def ceiling(queue: ClusterQueue, slot: Slot) -> int | None:
    """Its nominal quota and its borrowing limit together. None if it has no such limit."""
    quota = quota_of(queue, slot)
    if quota is None or quota.borrowing_limit is None:
        return None
    return amount(slot[1], quota.nominal_quota) + amount(slot[1], quota.borrowing_limit)


class HeldQuota:
    """What each ClusterQueue's workloads hold at one moment."""

    def __init__(self, playhead: Playhead) -> None:
        self.by_queue: dict[str, dict[Slot, int]] = {}
        for standing in playhead.workloads.values():
            self.add(standing.cluster_queue, by_slot(standing.pod_sets or ()))

    def add(self, queue: str, more: dict[Slot, int]) -> None:
        held = self.by_queue.setdefault(queue, {})
        for slot, size in more.items():
            held[slot] = held.get(slot, 0) + size

    def of(self, queue: str, slot: Slot) -> int:
        return self.by_queue.get(queue, {}).get(slot, 0)

    def across(self, queues: Container[str], slot: Slot) -> int:
        return sum(held.get(slot, 0) for queue, held in self.by_queue.items() if queue in queues)


class QuotaOwners:
    """Whose unused nominal quota a request lies within: the ClusterQueue's own, or that of a cohort below the root."""

    def __init__(self, objects: Inventory, held: HeldQuota) -> None:
        self._objects, self._held = objects, held
        self.members: dict[str, list[str]] = {}  # The ClusterQueues under each cohort.
        self._owners: dict[str, list[ClusterQueue | Cohort]] = {}
        self._unused: dict[tuple[str, Slot], int] = {}
        for queue in objects.of(ClusterQueue).values():
            for name in objects.ancestry(queue.spec.cohort_name):
                self.members.setdefault(name, []).append(queue.key)
                self._owners.setdefault(name, []).append(queue)
        for cohort in objects.of(Cohort).values():
            for name in objects.ancestry(cohort.key):
                self._owners.setdefault(name, []).append(cohort)

    def nearest(self, queue: ClusterQueue, needs: dict[Slot, int]) -> str | None:
        """An empty name for the ClusterQueue itself. None if only the root's quota would do, or not even that."""
        if all(self._held.of(queue.key, slot) + size <= nominal(queue, slot) for slot, size in needs.items()):
            return ""
        if not all(self.may_borrow(queue, slot, size) for slot, size in needs.items()):
            return None
        below_root = self._objects.ancestry(queue.spec.cohort_name)[:-1]
        fitting = (name for name in below_root if all(size <= self._left(name, slot) for slot, size in needs.items()))
        return next(fitting, None)

    def may_borrow(self, queue: ClusterQueue, slot: Slot, size: int) -> bool:
        most = ceiling(queue, slot)
        return most is None or self._held.of(queue.key, slot) + size <= most

    def _left(self, cohort: str, slot: Slot) -> int:
        if (cohort, slot) not in self._unused:
            self._unused[cohort, slot] = sum(self._shared(each, slot) for each in self._owners[cohort])
        return self._unused[cohort, slot]

    def _shared(self, owner: ClusterQueue | Cohort, slot: Slot) -> int:
        """What it leaves to its cohort. Negative if it borrows."""
        unused = nominal(owner, slot) - (self._held.of(owner.key, slot) if isinstance(owner, ClusterQueue) else 0)
        limit = getattr(quota_of(owner, slot), "lending_limit", None) if isinstance(owner, ClusterQueue) else None
        return unused if limit is None else min(unused, amount(slot[1], limit))


def short_slots(entry: Entry) -> list[Slot]:
    """The flavors and resources of which a head found too little unused quota."""
    return [(each.flavor, each.resource) for each in parts_of(cause_of(entry), QuotaShort)]


def lineage(name: str, tree: Mapping[str, TreeNode]) -> list[str]:
    """The node, and the cohorts above it. Cohorts that form a circle come once."""
    line = [name]
    while line[-1] in tree and (above := tree[line[-1]].parent or "") in tree and above not in line:
        line.append(above)
    return line
