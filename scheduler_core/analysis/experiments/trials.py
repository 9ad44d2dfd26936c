"""A replay that is made only for how it turns out, and that stops when it has cost too much.

Cost is counted in cycles and never in seconds, so a search finds the same on every machine.
A cycle counts once for each of its heads and placements, and so does each object to be loaded.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from scheduler_core.analysis.report import Finding, Report
from scheduler_core.analysis.run import simulate
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Frame
from scheduler_core.trace.playhead import Playhead

LOOP = "preemption-loop"
_LEEWAY = 4  # A changed cluster may cost this many times the original.
_LEAST_ALLOWANCE = 5_000


@dataclass(frozen=True)
class Outcome:
    report: Report  # Without its cycles.
    cost: int
    cycles: int
    end: Playhead
    admitted: dict[str, tuple[int, float]]  # The cycle and time of each workload's first admission.
    evictions: Counter[str]  # Without those in folded cycles, which only repeat.
    figures: dict[str, str]  # Of the node layer.

    @property
    def loops(self) -> list[Finding]:
        return [finding for finding in self.report.findings if finding.kind == LOOP]

    @property
    def allowance(self) -> int:
        """What a replay of a slightly different cluster may cost."""
        return max(_LEAST_ALLOWANCE, _LEEWAY * self.cost)

    @property
    def waiting(self) -> set[str]:
        return set(self.report.final.waiting)


class TooCostly(Exception):
    pass


def try_out(cluster: Cluster, allowance: int | None = None) -> Outcome:
    """Simulates even a cluster that has a history. Raises TooCostly beyond the allowance."""
    end, figures = Playhead(), node_figures(cluster)
    cost, cycles = len(cluster.objects) + len(cluster.scenario.events), 0
    admitted: dict[str, tuple[int, float]] = {}
    evictions: Counter[str] = Counter()

    def watch(frame: Frame) -> None:
        nonlocal cost, cycles
        end.play(frame)
        if figures is not None:
            figures.see(frame)
        for change in frame.before + frame.after:
            if change.phase == "evicting" and change.reason != "Initial":
                evictions[change.workload] += 1
        if frame.cycle is not None:
            cost += max(1, len(frame.cycle.entries) + (len(frame.nodes.placements) if frame.nodes else 0))
            for entry in frame.cycle.entries:
                if entry.outcome == "admitted":
                    admitted.setdefault(entry.workload, (frame.cycle.cycle, frame.at))
        if frame.ending is not None:
            cycles = frame.ending.cycles
        if allowance is not None and cost > allowance:
            raise TooCostly

    report = replace(simulate(cluster, watch).report, cycles=[])
    return Outcome(report, cost, cycles, end, admitted, evictions, figures.figures() if figures else {})


def node_figures(cluster: Cluster) -> Any:
    """The node layer's watcher of frames, if the cluster has pods to place."""
    from scheduler_core import nodes

    if not nodes.wanted(cluster):
        return None
    from scheduler_core.analysis.placement.whatifs import Figures  # Slow to import, and most replays do without.

    return Figures(cluster)


def with_scenario(cluster: Cluster, **fields: Any) -> Cluster:
    return replace(cluster, scenario=replace(cluster.scenario, **fields))
