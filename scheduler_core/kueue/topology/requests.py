"""A pod set's topology request, read against the levels of one Topology."""

from collections.abc import Hashable

from scheduler_core.objects.pods import NodeSelector
from scheduler_core.objects.workloads import PodSet, TopologyRequest

_NO_REQUEST = TopologyRequest()


def asks_for_topology(pod_set: PodSet) -> bool:
    """Whether it asks in so many words. In a queue of topology flavors alone, the rest are taken to ask too.

    Follows `IsExplicitlyRequestingTAS`.
    """
    asked = pod_set.topology_request or _NO_REQUEST
    fields = (asked.required, asked.preferred, asked.unconstrained, asked.pod_set_slice_size)
    return any(each is not None for each in fields) or len(_layers(asked)) > 0


def named_levels(pod_set: PodSet) -> list[str]:
    """The node labels that its request names."""
    asked = pod_set.topology_request or _NO_REQUEST
    named = [label for label in (asked.required, asked.preferred) if label is not None]
    return named + [label for label, _ in _layers(asked)]


def _layers(asked: TopologyRequest) -> tuple[tuple[str, int], ...]:
    if asked.podset_slice_required_topology_constraints:
        return tuple([(each.topology, each.size) for each in asked.podset_slice_required_topology_constraints])
    if asked.pod_set_slice_required_topology is None:
        return ()
    return ((asked.pod_set_slice_required_topology, asked.pod_set_slice_size or 0),)


class Request:
    """One pod set that needs domains in one flavor."""

    def __init__(
        self, pod_set: PodSet, count: int, flavor: str, per_pod: dict[str, int], within: tuple[str, ...] = ()
    ) -> None:
        self.within = within  # The path of the one domain that it may use, when it replaces a failed node.
        self.pod_set = pod_set
        self.count = count
        self.flavor = flavor
        self.per_pod = per_pod
        self.group = (pod_set.topology_request or _NO_REQUEST).pod_set_group_name
        with_slot = per_pod | {"pods": per_pod.get("pods", 0) + 1}
        # By name, which is how Kueue chooses the resource to blame when several run out.
        self.needs: tuple[tuple[str, int], ...] = tuple(sorted([pair for pair in with_slot.items() if pair[1] > 0]))
        spec = pod_set.template.spec
        node_affinity = spec.affinity.node_affinity if spec.affinity else None
        self.affinity: NodeSelector | None = node_affinity.required if node_affinity else None
        self.filters: Hashable = (tuple(spec.node_selector.items()), spec.tolerations, self.affinity, within)


class LevelRequest:
    """Where the pods must stay together. Levels are numbered from the top. With a `fault`, nothing else holds."""

    def __init__(self, pod_set: PodSet, levels: tuple[str, ...]) -> None:
        asked = pod_set.topology_request or _NO_REQUEST
        self.layers = _layers(asked)
        self.required = asked.required is not None
        named = asked.required if self.required else asked.preferred
        self.anywhere = bool(asked.unconstrained) or (
            named is None and (len(self.layers) > 0 or not asks_for_topology(pod_set))
        )
        if named is None and self.anywhere:
            named = levels[0] if self.layers else levels[-1]
        self.levels_exist = named in levels and all(label in levels for label, _ in self.layers)
        self.level = 0
        # With no slices, each pod is a slice of its own at the lowest level.
        self.slice_level = len(levels) - 1
        self.slice_size = self.layers[0][1] if self.layers else 1
        # Below the slice level: the size of the groups in which each level takes pods.
        self.grain = [1] * len(levels)
        self.fault = self._read(named, levels)

    def _read(self, named: str | None, levels: tuple[str, ...]) -> str:
        """Follows `findTopologyAssignment` and `buildSliceSizeAtLevel`."""
        if self.slice_size <= 0:
            return "slice topology requested, but slice size not provided"
        if named is None:
            return "topology level not specified"
        if named not in levels:
            return f"no requested topology level: {named}"
        self.level = levels.index(named)
        if not self.layers:
            return ""
        outermost = self.layers[0][0]
        if outermost not in levels:
            return f"no requested topology level for slices: {outermost}"
        self.slice_level = levels.index(outermost)
        if self.slice_level < self.level:
            return f"podset slice topology {outermost} is above the podset topology {named}"
        for (outer, outer_size), (inner, size) in zip(self.layers, self.layers[1:], strict=False):
            if inner not in levels:
                return f"no requested topology level for additional slice layer: {inner}"
            if levels.index(inner) <= levels.index(outer):
                return f"additional slice layer topology {inner} must be at a lower level than {outer}"
            if size == 0 or outer_size % size:
                return f"additional slice layer size {size} must evenly divide parent layer size {outer_size}"
            for level in range(levels.index(outer) + 1, levels.index(inner) + 1):
                self.grain[level] = size
        return ""
