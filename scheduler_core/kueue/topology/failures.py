"""Why a pod set found no room, and the numbers behind it."""

from typing import Final

from scheduler_core.causes import NodesExcluded, NoneFit, SlicesDoNotFit, TooFewFit
from scheduler_core.kueue.topology.capacity import Survey
from scheduler_core.kueue.topology.choice import Choice
from scheduler_core.kueue.topology.records import Exclusion, NoRoom
from scheduler_core.kueue.topology.requests import Request
from scheduler_core.trace.frames import Domain

_BEST_SHOWN: Final = 6


def no_room(choice: Choice, request: Request, leader: Request | None) -> NoRoom:
    survey, wish, tree = choice.survey, choice.wish, choice.survey.tree
    domains = tree.at_level[choice.level]
    slices = survey.led_slices if wish.required else survey.slices
    best = sorted(domains, key=slices.__getitem__, reverse=True)[:_BEST_SHOWN]
    excluded = [
        Exclusion(cause, subject, count) for (cause, subject), count in sorted(survey.excluded.items()) if count
    ]
    lack = _layered(choice, request.count) if len(wish.layers) > 1 else _plain(choice)
    counts = tuple([(each.cause, each.subject, each.count) for each in excluded])
    return NoRoom(
        pod_set=request.pod_set.name,
        flavor=request.flavor,
        topology=tree.name,
        cause=NodesExcluded(lack, len(tree.leaf_of), counts) if counts else lack,
        level=tree.levels[choice.level],
        required=wish.required,
        count=request.count,
        per_pod=request.per_pod,
        leader="" if leader is None else leader.pod_set.name,
        leader_fits=leader is None or any(survey.leads[domain] for domain in tree.at_level[0]),
        slices=wish.layers,
        room=(slices[best[0]] if wish.required else choice.found) * wish.slice_size,
        room_anywhere=sum(survey.pods[: len(tree.leaf_of)]),
        best=tuple([Domain(tree.paths[domain], slices[domain] * wish.slice_size) for domain in best]),
        domain_count=len(domains),
        leaf_count=len(tree.leaf_of),
        leaves_are_nodes=tree.by_host,
        excluded=tuple(excluded),
        left_out=tree.left_out,
    )


def _plain(choice: Choice) -> TooFewFit | NoneFit:
    """Follows `notFitMessage`."""
    name, unit = choice.survey.tree.name, "pod" if choice.wish.slice_size == 1 else "slice"
    return TooFewFit(name, choice.found, choice.wanted, unit) if choice.found else NoneFit(name, choice.wanted, unit)


def _layered(choice: Choice, count: int) -> SlicesDoNotFit:
    """Follows `multiLayerNotFitMessage`."""
    survey, tree = choice.survey, choice.survey.tree
    lowest = choice.level == len(tree.levels) - 1
    _, _, best = min(
        [
            (
                -survey.slices[domain],
                ",".join(tree.values(tree.paths[domain]) if lowest else tree.paths[domain]),
                domain,
            )
            for domain in tree.at_level[choice.level]
        ]
    )
    layers = [
        (_groups_under(survey, best, tree.levels.index(label) - choice.level, size), count // size, label)
        for label, size in choice.wish.layers
    ]
    return SlicesDoNotFit(tree.name, tuple(layers))


def _groups_under(survey: Survey, domain: int, depth: int, size: int) -> int:
    """Follows `countSlicesInSubtree`."""
    if depth == 0:
        return survey.pods[domain] // size
    return sum([_groups_under(survey, child, depth - 1, size) for child in survey.tree.children[domain]])
