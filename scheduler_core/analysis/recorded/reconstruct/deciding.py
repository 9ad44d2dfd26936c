"""Handing one recorded cycle to the engine, with no more of the cluster than bears on it."""

from bisect import bisect_right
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
_CYCLE_COST = 20
_KEPT_SITUATIONS = 64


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
    """Setting the engine up costs ten times as much as a cycle, so it is kept for as long as the objects last."""

    def __init__(self, stage: Cluster) -> None:
        self._stage = stage
        self._start = parse_time(stage.scenario.start) if stage.scenario.start else 0.0
        self._times = [event.at for event in stage.scenario.events]
        self.workloads = {workload.key: workload for workload in stage.all(Workload)}
        self._objects = {(item.kind, item.key): item for item in stage.objects if not isinstance(item, Workload)}
        # Those that were created or stopped after the start, as far as their last version tells.
        self._changing = [item for item in self._objects.values() if as_of(item, self._start) is not item]
        self._applied = 0
        self._situations: dict[object, Situation] = {}
        self._arrange()
        self.scans: dict[str, list[dict[str, int]] | None] = {}  # Where the latest heads left their flavor scans.
        self.cost = 0  # Objects handed over so far.

    def landed(self, at: float) -> list[int]:
        """The Scenario's events up to that time."""
        return list(range(bisect_right(self._times, at)))

    def follow(self, playhead: Playhead) -> None:
        """Takes in the edits that have landed since the last call."""
        indexes, self._applied = playhead.applied[self._applied :], max(len(playhead.applied), self._applied)
        is_reshaped = False
        for item in (self._stage.scenario.events[index].apply for index in indexes):
            if isinstance(item, Workload):
                self.workloads[item.key] = replace(self.workloads[item.key], spec=item.spec)
                self._situations.clear()
            elif item is not None:
                self._objects[item.kind, item.key] = item
                is_reshaped |= self._uses_nodes or not isinstance(item, Node | Pod)
        if is_reshaped:
            self._arrange()
            self.cost += len(self._objects) // 10

    def _arrange(self) -> None:
        now = Cluster(objects=tuple(self._objects.values()))
        self.queues = {queue.key: queue for queue in now.all(ClusterQueue)}
        parents = {cohort.key: cohort.spec.parent_name for cohort in now.all(Cohort)}
        self.paths = {name: _path(name, queue.spec.cohort_name, parents) for name, queue in self.queues.items()}
        # Cohort trees bear on each other only through nodes.
        self._uses_nodes = any(flavor.spec.topology_name for flavor in now.all(ResourceFlavor))
        self._trees = {
            name: "" if self._uses_nodes else f"{path[0]} {len(path) > 1}" for name, path in self.paths.items()
        }
        self._common: list[Object] = []
        self._by_tree: dict[str, list[Object]] = {}
        for item in now.objects:
            if isinstance(item, ClusterQueue | LocalQueue):
                name = item.key if isinstance(item, ClusterQueue) else item.spec.cluster_queue
                self._by_tree.setdefault(self._trees.get(name, "none"), []).append(item)
            elif self._uses_nodes or not isinstance(item, Node | Pod):
                self._common.append(item)
        self._situations.clear()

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
        self.follow(playhead)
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
        situation = self._situation(self._start + playhead.at, {head.cluster_queue for head in heads}, supposing)
        situation.move(Playhead(playhead.at, playhead.start, standings))
        self.cost += _CYCLE_COST + len(standings) // 10 + len(playhead.workloads) // 100
        entries = situation.decide(heads, recorder)
        self.scans = situation.scans
        return {entry.workload: entry for entry in entries}

    def _situation(self, now: float, in_use: set[str], supposing: Supposition) -> Situation:
        # A queue that had heads before it was created was restored from a backup, and so were the rest.
        is_restored = any(as_of(self.queues[name], now) is None for name in in_use & self.queues.keys())
        earlier = {id(item): then for item in self._changing if (then := as_of(item, now)) is not item}
        earlier = {} if is_restored else earlier
        trees = tuple(sorted({self._trees[name] for name in in_use if name in self._trees}))
        key = (trees, supposing.tie_order, supposing.without_cohorts, *((at, not was) for at, was in earlier.items()))
        if key not in self._situations:
            if len(self._situations) >= _KEPT_SITUATIONS:
                del self._situations[next(iter(self._situations))]
            wanted = [item for item in self._common if not (supposing.without_cohorts and isinstance(item, Cohort))]
            wanted += (item for tree in trees for item in self._by_tree[tree])
            objects = tuple(then for item in wanted if (then := earlier.get(id(item), item)))
            cluster = Cluster(objects=objects, scenario=replace(self._stage.scenario, tie_order=supposing.tie_order))
            situation = self._situations[key] = Situation(cluster, Playhead(start=self._stage.scenario.start or ""))
            situation.sources = self.workloads
            self.cost += _SETUP_COST + len(objects)
        return self._situations[key]


def _path(queue: str, cohort: str, parents: dict[str, str]) -> tuple[str, ...]:
    """From the root down, as Kueue logs it."""
    above: list[str] = []
    while cohort and cohort not in above:
        above.append(cohort)
        cohort = parents.get(cohort, "")
    return (*reversed(above), queue)
