"""Checking that a redacted cluster is still the same case."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.intake.problems import Refused

STEPS_COMPARED = 2_000
_NAMED_IN_DECISIONS = ("Workload", "Pod", "Node", "ResourceFlavor")


def refuse_other_decisions(original: Cluster, redacted: Cluster) -> None:
    for step, (before, after) in enumerate(zip_longest(_decisions(original), _decisions(redacted)), 1):
        if before != after:
            raise Refused(
                f"The names cannot be replaced: with new ones, the replay decides differently from step {step} on. "
                "That happens where something depends on part of a word, as startsWith does in a device selector, or "
                "as pool{{item}} does in an Argo template. Write the whole names there, and try again."
            )


def _decisions(cluster: Cluster) -> Iterator[list[object]]:
    """For each step. Aliases sort as names do, so a name is given as its place among the names of its kind."""
    places: dict[tuple[str, str | None], int] = {}

    def place(kind: str, name: str | None) -> int:
        return places.setdefault((kind, name), len(places))

    for kind, key in sorted((item.kind, item.key) for item in cluster.objects if item.kind in _NAMED_IN_DECISIONS):
        place(kind, key)
    for frame in islice(frames(cluster), STEPS_COMPARED):
        decided: list[object] = [frame.at]
        for entry in frame.cycle.entries if frame.cycle else ():
            victims = {place("Workload", victim): why for victim, why in sorted((entry.targets or {}).items())}
            grants = [
                (
                    each.count,
                    sorted(each.requests.values()),
                    {place("ResourceFlavor", f) for f in each.flavors.values()},
                )
                for each in entry.pod_sets or ()
            ]
            decided.append((place("Workload", entry.workload), entry.outcome, victims, grants))
        if frame.nodes:
            for each in frame.nodes.placements:
                decided.append((each.at, place("Pod", each.pod), place("Node", each.node), each.failure, each.feasible))
            if scan := frame.nodes.scan:
                decided += [
                    (each.nodes, each.priority, each.lost_to, each.group == scan.chosen) for each in scan.options
                ]
        yield decided
