"""kube-scheduler's scores that look at one node alone, each from 0 to 100, and their weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from scheduler_core.nodes.kube.filters import BASIC_RESOURCES, FIT
from scheduler_core.nodes.kube.inter_pod import POD_AFFINITY, SPREAD
from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.objects.selectors import term_matches, tolerates

TAINTS, NODE_AFFINITY = "TaintToleration", "NodeAffinity"
BALANCE, IMAGES, DEVICES = "NodeResourcesBalancedAllocation", "ImageLocality", "DynamicResources"
PACKING = "MostAllocated"  # Volcano can run this beside the least-allocated score.
DEFAULT_WEIGHTS = {TAINTS: 3, NODE_AFFINITY: 2, FIT: 1, SPREAD: 2, POD_AFFINITY: 2, BALANCE: 1, IMAGES: 1, DEVICES: 2}

_SMALLEST_IMAGES, _LARGEST_IMAGE = 23 * 2**20, 1000 * 2**20


@dataclass(frozen=True, eq=False)
class Profile:
    """How one scheduler scores, and whether it preempts. A plugin with no weight does not run."""

    weights: dict[str, int] = field(default_factory=DEFAULT_WEIGHTS.copy)
    most_allocated: bool = False
    fit_resources: tuple[tuple[str, int], ...] = (("cpu", 1), ("memory", 1))
    balance_resources: tuple[str, ...] = ("cpu", "memory")
    hard_pod_affinity_weight: int = 1
    preempts: bool = True


class NodeScores:
    """The scores for one shape that need no comparison between nodes. Each plugin scores a list of nodes at once."""

    def __init__(self, shape: Shape, profile: Profile, fleet: Fleet) -> None:
        self._shape, self._profile, self._fleet = shape, profile, fleet
        self._fitted = [(name, weight) for name, weight in profile.fit_resources if self._counts(name)]
        self._balanced = tuple(name for name in profile.balance_resources if self._counts(name))
        has_images = any(image in fleet.image_sizes for image in shape.images)
        scorers: dict[str, Callable[[list[Host]], list[int]]] = {
            FIT: partial(self._allocation, profile.most_allocated),
            PACKING: partial(self._allocation, True),
            IMAGES: (lambda hosts: list(map(self._images, hosts))) if has_images else _zeros,
            DEVICES: _zeros,
        }
        if any(name in shape.requests for name in self._balanced):
            scorers[BALANCE] = self._balance
        self._scorers = [(name, scorers[name], weight) for name, weight in profile.weights.items() if name in scorers]

    def by_plugin(self, hosts: list[Host]) -> dict[str, list[int]]:
        return {name: [score * weight for score in scorer(hosts)] for name, scorer, weight in self._scorers}

    def totals(self, hosts: list[Host]) -> list[int]:
        totals = _zeros(hosts)
        for _, scorer, weight in self._scorers:
            if scorer is not _zeros:
                totals = [total + score * weight for total, score in zip(totals, scorer(hosts), strict=True)]
        return totals

    def _counts(self, resource: str) -> bool:
        return resource in BASIC_RESOURCES or resource in self._shape.requests

    def _allocation(self, most: bool, hosts: list[Host]) -> list[int]:
        needs = [(name, weight, self._shape.floored_requests.get(name, 0)) for name, weight in self._fitted]
        scores = []
        for host in hosts:
            total = weights = 0
            for resource, weight, need in needs:
                if size := host.allocatable.get(resource):
                    asked = host.floored_requested.get(resource, 0) + need
                    used = asked if asked < size else size
                    total += (used if most else size - used) * 100 // size * weight
                    weights += weight
            scores.append(total // weights if weights else 0)
        return scores

    def _balance(self, hosts: list[Host]) -> list[int]:
        needs = [(name, self._shape.requests.get(name, 0)) for name in self._balanced]
        scores = []
        for host in hosts:
            after = []
            for resource, need in needs:
                if size := host.allocatable.get(resource):
                    used = host.requested.get(resource, 0) + need
                    after.append(used / size if used < size else 1)
            before = host.evenness.get(self._balanced)
            if before is None:
                sizes = ((name, size) for name in self._balanced if (size := host.allocatable.get(name)))
                fractions = [min(host.requested.get(name, 0) / size, 1) for name, size in sizes]
                before = host.evenness[self._balanced] = _evenness(fractions)
            scores.append(50 + (50 + _evenness(after) - before) // 2)
        return scores

    def _images(self, host: Host) -> int:
        total = 0
        for image in self._shape.images:
            sizes = self._fleet.image_sizes.get(image, {})
            if host.name in sizes:
                # The scheduler's cache keeps the size that the first node reported.
                total += int(next(iter(sizes.values())) * (len(sizes) / len(self._fleet.hosts)))
        largest = _LARGEST_IMAGE * len(self._shape.images)
        return 100 * (min(max(total, _SMALLEST_IMAGES), largest) - _SMALLEST_IMAGES) // (largest - _SMALLEST_IMAGES)


def _zeros(hosts: list[Host]) -> list[int]:
    return [0] * len(hosts)


def _evenness(fractions: list[float]) -> int:
    if len(fractions) == 2:
        return int((1 - abs(fractions[0] - fractions[1]) / 2) * 100)
    if len(fractions) < 2:
        return 100
    mean = sum(fractions) / len(fractions)
    return int((1 - math.sqrt(sum((each - mean) ** 2 for each in fractions) / len(fractions))) * 100)


def soft_taints(shape: Shape, host: Host) -> int:
    return len(host.node.spec.taints) and sum(
        taint.effect == "PreferNoSchedule" and not any(tolerates(each, taint) for each in shape.spec.tolerations)
        for taint in host.node.spec.taints
    )


def preference(shape: Shape, name: str, labels: dict[str, str]) -> int:
    """The summed weights of the pod's preferred terms that a node matches."""
    terms = shape.node_affinity.preferred
    return len(terms) and sum(term.weight for term in terms if term_matches(term.preference, name, labels))


def share_of_highest(raw: list[int]) -> list[int]:
    highest = max(raw)
    return [100 * value // highest if highest else 0 for value in raw]
