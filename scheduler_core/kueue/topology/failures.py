"""Kueue's message for a pod set that found no room, and the numbers behind it."""

from typing import Final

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
    message = _layered(choice, request.count) if len(wish.layers) > 1 else _plain(choice)
    if excluded:
        listed = sorted(
            [
                f'{each.cause} "{each.subject}": {each.count}' if each.subject else f"{each.cause}: {each.count}"
                for each in excluded
            ]
        )
        message += f". Total nodes: {len(tree.leaf_of)}; excluded: {', '.join(listed)}"
    return NoRoom(
        pod_set=request.pod_set.name,
        flavor=request.flavor,
        topology=tree.name,
        message=message,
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


def _plain(choice: Choice) -> str:
    wanted = f"{choice.wanted} {'pod' if choice.wish.slice_size == 1 else 'slice'}(s)"
    verdict = f"allows to fit only {choice.found} out of" if choice.found else "doesn't allow to fit any of"
    return f'topology "{choice.survey.tree.name}" {verdict} {wanted}'


def _layered(choice: Choice, count: int) -> str:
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
    parts = [f'topology "{tree.name}" doesn\'t allow to fit']
    for label, size in choice.wish.layers:
        found = _groups_under(survey, best, tree.levels.index(label) - choice.level, size)
        parts.append(f"{found}/{count // size} slice(s) fit on level {label}")
    return "; ".join(parts)


def _groups_under(survey: Survey, domain: int, depth: int, size: int) -> int:
    if depth == 0:
        return survey.pods[domain] // size
    return sum([_groups_under(survey, child, depth - 1, size) for child in survey.tree.children[domain]])
