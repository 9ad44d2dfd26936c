"""Why a pod set found no room, and the numbers behind it."""

from typing import Final

from scheduler_core.causes import NodesExcluded, NoneFit, SlicesDoNotFit, TooFewFit
from scheduler_core.kueue.topology.capacity import FreeCapacity
from scheduler_core.kueue.topology.choice import DomainChoice
from scheduler_core.kueue.topology.records import Exclusion, NoRoom
from scheduler_core.kueue.topology.requests import Request
from scheduler_core.trace.frames import Domain

_BEST_SHOWN: Final = 6


def no_room(choice: DomainChoice, request: Request, leader: Request | None) -> NoRoom:
    capacity, asked, tree = choice.capacity, choice.asked, choice.capacity.tree
    domains = tree.at_level[choice.level]
    slices = capacity.led_slices if asked.required else capacity.slices
    best = sorted(domains, key=slices.__getitem__, reverse=True)[:_BEST_SHOWN]
    excluded = [
        Exclusion(cause, subject, count) for (cause, subject), count in sorted(capacity.excluded.items()) if count
    ]
    lack = _layered(choice, request.count) if len(asked.layers) > 1 else _plain(choice)
    counts = tuple([(each.cause, each.subject, each.count) for each in excluded])
    return NoRoom(
        pod_set=request.pod_set.name,
        flavor=request.flavor,
        topology=tree.name,
        cause=NodesExcluded(lack, len(tree.leaf_of), counts) if counts else lack,
        level=tree.levels[choice.level],
        required=asked.required,
        count=request.count,
        per_pod=request.per_pod,
        leader="" if leader is None else leader.pod_set.name,
        leader_fits=leader is None or any(capacity.leads[domain] for domain in tree.at_level[0]),
        slices=asked.layers,
        room=(slices[best[0]] if asked.required else choice.found) * asked.slice_size,
        room_anywhere=sum(capacity.pods[: len(tree.leaf_of)]),
        best=tuple([Domain(tree.paths[domain], slices[domain] * asked.slice_size) for domain in best]),
        domain_count=len(domains),
        leaf_count=len(tree.leaf_of),
        leaves_are_nodes=tree.by_host,
        excluded=tuple(excluded),
        left_out=tree.left_out,
    )


def _plain(choice: DomainChoice) -> TooFewFit | NoneFit:
    """Follows `notFitMessage`."""
    name, unit = choice.capacity.tree.name, "pod" if choice.asked.slice_size == 1 else "slice"
    return TooFewFit(name, choice.found, choice.wanted, unit) if choice.found else NoneFit(name, choice.wanted, unit)


def _layered(choice: DomainChoice, count: int) -> SlicesDoNotFit:
    """Follows `multiLayerNotFitMessage`."""
    capacity, tree = choice.capacity, choice.capacity.tree
    lowest = choice.level == len(tree.levels) - 1
    _, _, best = min(
        [
            (
                -capacity.slices[domain],
                ",".join(tree.values(tree.paths[domain]) if lowest else tree.paths[domain]),
                domain,
            )
            for domain in tree.at_level[choice.level]
        ]
    )
    layers = [
        (_groups_under(capacity, best, tree.levels.index(label) - choice.level, size), count // size, label)
        for label, size in choice.asked.layers
    ]
    return SlicesDoNotFit(tree.name, tuple(layers))


def _groups_under(capacity: FreeCapacity, domain: int, depth: int, size: int) -> int:
    """Follows `countSlicesInSubtree`."""
    if depth == 0:
        return capacity.pods[domain] // size
    return sum([_groups_under(capacity, child, depth - 1, size) for child in capacity.tree.children[domain]])
