"""Sums of requests, quotas as they are written, and what running workloads hold of them."""

from collections.abc import Container, Iterable

from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ClusterQueue, Cohort, ResourceQuota
from scheduler_core.trace.frames import PodSetGrant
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
