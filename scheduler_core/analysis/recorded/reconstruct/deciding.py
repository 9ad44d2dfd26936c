"""Handing one recorded cycle to the engine, with no more of the cluster than bears on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.restoring import as_of
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects import Object
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.frames import Entry
from scheduler_core.trace.playhead import Playhead, Standing

_SETUP_COST = 50


@dataclass(frozen=True)
class Supposition:
    """Something that may have been otherwise than the record says."""

    words: str = ""
    standings: dict[str, Standing | None] = field(default_factory=dict)  # None for a workload that is gone.
    heads: list[Entry] = field(default_factory=list)  # In place of, or besides, the recorded ones.
    tie_order: int = 0
    without_cohorts: bool = False


AS_RECORDED = Supposition()


class Decider:
    def __init__(self, stage: Cluster) -> None:
        self._stage = stage
        self.workloads = {workload.key: workload for workload in stage.all(Workload)}
        self.queues = {queue.key: queue for queue in stage.all(ClusterQueue)}
        parents = {cohort.key: cohort.spec.parent_name for cohort in stage.all(Cohort)}
        self.paths = {name: _path(name, queue.spec.cohort_name, parents) for name, queue in self.queues.items()}
        # Cohort trees bear on each other only through nodes.
        self._uses_nodes = any(flavor.spec.topology_name for flavor in stage.all(ResourceFlavor))
        self._trees = {
            name: "" if self._uses_nodes else f"{path[0]} {len(path) > 1}" for name, path in self.paths.items()
        }
        self._common: list[Object] = []
        self._by_tree: dict[str, list[Object]] = {}
        for item in stage.objects:
            if isinstance(item, ClusterQueue | LocalQueue):
                name = item.key if isinstance(item, ClusterQueue) else item.spec.cluster_queue
                self._by_tree.setdefault(self._trees.get(name, "none"), []).append(item)
            elif not isinstance(item, Workload) and (self._uses_nodes or not isinstance(item, Node | Pod)):
                self._common.append(item)
        self._start = parse_time(stage.scenario.start) if stage.scenario.start else 0.0
        others = (item for item in stage.objects if not isinstance(item, Workload))
        self._changed = {id(item) for item in others if as_of(item, self._start) is not item}
        self.scans: dict[str, list[dict[str, int]] | None] = {}  # Where the latest heads left their flavor scans.
        self.cost = 0  # Objects handed over so far.

    def neighbours(self, queues: Iterable[str]) -> set[str]:
        """The queues that can bear on a decision in these."""
        trees = {self._trees[name] for name in queues if name in self._trees}
        return {name for name, tree in self._trees.items() if tree in trees}

    def decide(
        self,
        playhead: Playhead,
        heads: list[Entry],
        supposing: Supposition = AS_RECORDED,
        recorder: Recorder | None = None,
    ) -> dict[str, Entry]:
        heads = list({head.cluster_queue: head for head in (*heads, *supposing.heads)}.values())
        # The engine has no second pass, in which a head holds quota already.
        heads = [head for head in heads if (now := playhead.workloads.get(head.workload)) and now.phase != "reserved"]
        queues, keys = self.neighbours(head.cluster_queue for head in heads), {head.workload for head in heads}
        everyone = playhead.workloads | supposing.standings if supposing.standings else playhead.workloads
        standings = {
            key: standing
            for key, standing in everyone.items()
            if standing is not None
            and (key in keys or (standing.pod_sets is not None and standing.cluster_queue in queues))
        }
        objects = [item for item in self._common if not (supposing.without_cohorts and isinstance(item, Cohort))]
        for tree in sorted({self._trees[name] for name in queues}):
            objects += self._by_tree[tree]
        objects = self._as_of(objects, self._start + playhead.at, {head.cluster_queue for head in heads})
        objects += (self.workloads[key] for key in standings if key in self.workloads)
        self.cost += _SETUP_COST + len(objects) + len(playhead.workloads) // 100
        cluster = Cluster(objects=tuple(objects), scenario=replace(self._stage.scenario, tie_order=supposing.tie_order))
        situation = Situation(cluster, Playhead(playhead.at, playhead.start, standings))
        entries = situation.decide(heads, recorder)
        self.scans = situation.scans
        return {entry.workload: entry for entry in entries}

    def _as_of(self, objects: list[Object], now: float, in_use: set[str]) -> list[Object]:
        # A queue that had heads before it was created was restored from a backup, and so were the rest.
        if any(as_of(self.queues[name], now) is None for name in in_use & self.queues.keys()):
            return objects
        return [then for item in objects if (then := as_of(item, now) if id(item) in self._changed else item)]


def _path(queue: str, cohort: str, parents: dict[str, str]) -> tuple[str, ...]:
    """From the root down, as Kueue logs it."""
    above: list[str] = []
    while cohort and cohort not in above:
        above.append(cohort)
        cohort = parents.get(cohort, "")
    return (*reversed(above), queue)
