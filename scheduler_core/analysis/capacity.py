"""What the nodes in the input can hold. Quota is only a promise, and need not match it."""

from collections.abc import Iterable
from typing import NamedTuple

from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.quotas import Slot, nominal
from scheduler_core.objects.pods import Node
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ClusterQueue, Cohort, ResourceFlavor
from scheduler_core.objects.selectors import has_labels


class Capacity(NamedTuple):
    up: int
    down: int
    nodes_down: list[str]


def nodes_of(objects: Inventory, flavor: str) -> list[Node]:
    labels = objects.of(ResourceFlavor).get(flavor, ResourceFlavor()).spec.node_labels
    return [each for each in objects.of(Node).values() if has_labels(labels, each.metadata.labels)]


def capacity(nodes: Iterable[Node], resource: str) -> Capacity | None:
    """None if no node tells of the resource. A node that is down may have nothing allocatable left."""
    having = [each for each in nodes if resource in each.status.allocatable or resource in each.status.capacity]
    if not having:
        return None
    down = [each for each in having if not each.is_up]
    return Capacity(
        sum(_allocatable(each, resource) for each in having if each.is_up),
        sum(_allocatable(each, resource) or amount(resource, each.status.capacity.get(resource, 0)) for each in down),
        sorted(each.key for each in down),
    )


def total_quota(objects: Inventory, slot: Slot) -> int:
    """The nominal quota of all ClusterQueues and Cohorts."""
    queues, cohorts = objects.of(ClusterQueue).values(), objects.of(Cohort).values()
    return sum(nominal(each, slot) for each in queues) + sum(nominal(each, slot) for each in cohorts)


def _allocatable(node: Node, resource: str) -> int:
    return amount(resource, node.status.allocatable.get(resource, 0))
