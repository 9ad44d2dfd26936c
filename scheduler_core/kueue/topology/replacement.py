"""What the pods of a failed node ask for, so that the rest of their pod set can stay where it is."""

from msgspec.structs import replace

from scheduler_core.kueue.topology.requests import LevelRequest, Request
from scheduler_core.kueue.topology.tree import DomainTree
from scheduler_core.objects.workloads import PodSet
from scheduler_core.trace.frames import Domain


def replacement_request(tree: DomainTree, lost: Request, kept: list[Domain]) -> Request | None:
    """`lost` has the failed node's pods. None if another of the pod set's nodes has left the topology too.

    Follows `findReplacementAssignment`.
    """
    if any(domain.values not in tree.leaf_of for domain in kept):
        return None
    asked = LevelRequest(lost.pod_set, tree.levels)
    if asked.fault:
        return None
    placed = [(tree.paths[tree.leaf_of[domain.values]], domain.count) for domain in kept]
    within = _required_domain(asked, tree.levels, placed, lost.count)
    whole = [layer for layer in asked.layers if lost.count % layer[1] == 0]
    pod_set = _alone(lost.pod_set)
    if within and lost.count % asked.slice_size and pod_set.topology_request is not None:
        label, size = whole[-1] if whole else (None, 1)
        pod_set = replace(
            pod_set,
            topology_request=replace(
                pod_set.topology_request,
                podset_slice_required_topology_constraints=(),
                pod_set_slice_required_topology=label,
                pod_set_slice_size=size if label else None,
            ),
        )
    return Request(pod_set, lost.count, lost.flavor, lost.per_pod, within)


def _alone(pod_set: PodSet) -> PodSet:
    """A leader and its workers are replaced one after the other."""
    asked = pod_set.topology_request
    return pod_set if asked is None else replace(pod_set, topology_request=replace(asked, pod_set_group_name=None))


def _required_domain(
    asked: LevelRequest, levels: tuple[str, ...], placed: list[tuple[tuple[str, ...], int]], lost: int
) -> tuple[str, ...]:
    """Follows `requiredReplacementDomain` and `findIncompleteSliceDomain`."""
    if not placed:
        return ()
    if lost % asked.slice_size == 0:
        return placed[0][0][: asked.level + 1] if asked.required else ()
    label, size = [layer for layer in asked.layers if lost % layer[1]][-1]
    counts: dict[tuple[str, ...], int] = {}
    for path, count in placed:
        domain = path[: levels.index(label) + 1]
        counts[domain] = counts.get(domain, 0) + count
    return min((domain for domain, count in counts.items() if (count + lost) % size == 0), default=())
