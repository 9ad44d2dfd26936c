"""A replay that is made only for how it turns out, and that stops when it has cost too much.

Cost is counted in cycles and never in seconds, so a search finds the same on every machine.
A cycle counts once for each of its heads and placements, and so does each object to be loaded.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, Report
from scheduler_core.analysis.run import with_findings
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import Frame
from scheduler_core.trace.playhead import Playhead

LOOP = "preemption-loop"
_LEEWAY = 4  # A changed cluster may cost this many times the original.
_LEAST_ALLOWANCE = 5_000
_RUN_ON_CYCLES = 1_000


class Trial:
    """Its findings are looked for only when they are asked for, since the ending is often enough."""

    def __init__(self, cluster: Cluster, allowance: int | None) -> None:
        self.cost = len(cluster.objects) + len(cluster.scenario.events)
        self.end = Playhead()
        self.admitted: dict[str, tuple[int, float]] = {}  # The cycle and time of each workload's first admission.
        self.evictions: Counter[str] = Counter()  # Without those in folded cycles, which only repeat.
        self.replayed = Replayed(replace(cluster, history=None), kept := list[Frame]())
        for frame in frames(self.replayed.cluster):
            kept.append(frame)
            self._see(frame)
            if allowance is not None and self.cost > allowance:
                raise TooCostly
        assert kept[-1].ending is not None
        self.ending = kept[-1].ending

    def _see(self, frame: Frame) -> None:
        self.end.play(frame)
        for change in frame.before + frame.after:
            if change.phase == "evicting" and change.reason != "Initial":
                self.evictions[change.workload] += 1
        if frame.cycle is not None:
            self.cost += max(1, len(frame.cycle.entries) + (len(frame.nodes.placements) if frame.nodes else 0))
            for entry in frame.cycle.entries:
                if entry.outcome == "admitted":
                    self.admitted.setdefault(entry.workload, (frame.cycle.cycle, frame.at))

    @cached_property
    def with_findings(self) -> Replayed:
        return with_findings(self.replayed)

    @cached_property
    def report(self) -> Report:
        """Without its cycles."""
        return replace(self.with_findings.report, cycles=[])

    @cached_property
    def figures(self) -> dict[str, str]:
        """Of the node layer."""
        if (figures := node_figures(self.replayed.cluster)) is None:
            return {}
        for frame in self.replayed.frames:
            figures.see(frame)
        return dict(figures.figures())

    @property
    def objects(self) -> Inventory:
        """As they stand at the end."""
        return self.replayed.objects

    @property
    def loops(self) -> list[Finding]:
        return [finding for finding in self.report.findings if finding.kind == LOOP]

    @property
    def looping(self) -> set[str]:
        return {key for loop in self.loops for key in loop.workloads}

    def has_run(self, key: str) -> bool:
        """Whether it holds quota at the end, or has finished after an admission."""
        return key in self.ending.final.running or (key in self.ending.final.finished and key in self.admitted)

    @property
    def allowance(self) -> int:
        """What a replay of a slightly different cluster may cost."""
        return max(_LEAST_ALLOWANCE, _LEEWAY * self.cost)

    @property
    def waiting(self) -> set[str]:
        return set(self.ending.final.waiting)


class TooCostly(Exception):
    pass


def try_out(cluster: Cluster, allowance: int | None = None) -> Trial:
    """Simulates even a cluster that has a history. Raises TooCostly beyond the allowance."""
    return Trial(cluster, allowance)


def running_on(cost: int) -> dict[str, int | None]:
    """Scenario fields that let a replay of this cost go well past where it was stopped."""
    return {"max_cycles": None, "cycle_cap": cost + _RUN_ON_CYCLES}


def node_figures(cluster: Cluster) -> Any:
    """The node layer's watcher of frames, if the cluster has pods to place."""
    from scheduler_core import nodes

    if not nodes.wanted(cluster):
        return None
    from scheduler_core.analysis.placement.figures import Figures  # Slow to import, and most replays do without.

    return Figures(cluster)


def with_scenario(cluster: Cluster, **fields: Any) -> Cluster:
    return replace(cluster, scenario=replace(cluster.scenario, **fields))


def only(cluster: Cluster, objects: Iterable[Object]) -> Cluster:
    """With these objects, and a Scenario that speaks of no workload that is gone."""
    scenario, kept = cluster.scenario, tuple(objects)
    keys = {item.key for item in (*kept, *(each.apply for each in scenario.events)) if isinstance(item, Workload | Pod)}
    return with_scenario(
        replace(cluster, objects=kept),
        events=tuple(each for each in scenario.events if each.apply or each.workload in keys),
        never_ready=tuple(key for key in scenario.never_ready if key in keys),
        **{
            name: {key: value for key, value in getattr(scenario, name).items() if key in keys}
            for name in ("run_seconds", "estimated_run_seconds", "ready_seconds", "check_answers", "submit_at")
        },
    )


def only_trees_of(cluster: Cluster, keys: list[str]) -> Cluster:
    """Without the workloads of other cohort trees: a first guess that saves many replays of a large dump."""
    objects = Inventory(cluster, range(len(cluster.scenario.events)))
    trees = {key: objects.tree_of(objects.queue_of(each)) for key, each in objects.of(Workload).items()}
    wanted = {trees[key] for key in keys if key in trees}

    def stays(item: Object | None) -> bool:
        return not isinstance(item, Workload) or trees[item.key] in wanted

    fewer = with_scenario(cluster, events=tuple(each for each in cluster.scenario.events if stays(each.apply)))
    return only(fewer, filter(stays, cluster.objects))
