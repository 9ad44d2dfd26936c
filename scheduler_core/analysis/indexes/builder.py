"""Builds the index, a frame at a time, so that it can be read while a replay runs.

A fold has no frames of its own, yet a loop should look like one. So the builder plays
the folded period again, as often as a budget allows, and marks the workloads in it as
`repeating` for the rest.
"""

import math
import re
from collections import deque
from itertools import chain

import msgspec

from scheduler_core.analysis.indexes.index import (
    ALWAYS,
    HeadTurns,
    IndexedQueue,
    Lane,
    PhaseChange,
    PreemptionMark,
    ResourceSeries,
    Series,
    Stretch,
    Tick,
    Timeline,
    slot,
)
from scheduler_core.analysis.inventory import has_record
from scheduler_core.cluster import Cluster
from scheduler_core.objects.pods import Node
from scheduler_core.objects.quantity import MAX_AMOUNT
from scheduler_core.objects.queues import ResourceFlavor
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import WHILE_HOLDING, Balance, Change, Entry, Fold, Frame, TreeNode
from scheduler_core.trace.nodes import NodeStep

REMEMBERED_FRAMES = 1000
UNFOLDED_FRAMES = 2000  # For each fold.

# Kueue names a Workload after its owner. A log alone tells no more than that.
_GENERATED_NAME = re.compile(r"(?:job|jobset|pod|rayjob|raycluster|pytorchjob|mpijob|statefulset)-(.+)-[0-9a-f]{5}")


class TimelineBuilder:
    def __init__(self, cluster: Cluster) -> None:
        self.timeline = Timeline(
            recorded=cluster.history is not None,
            has_topology=_has_topology(cluster),
            has_record=has_record(cluster),
            estimated=bool(cluster.scenario.estimated_run_seconds),
        )
        for index, event in enumerate(cluster.scenario.events):
            if event.apply is not None and not isinstance(event.apply, Workload):
                self.timeline.edits[index] = f"{event.apply.kind} {event.apply.key}".strip()
        self._owners = _owner_names(cluster)
        self._evicted: list[str] = []  # Since the last cycle: a timer can evict between two.
        self._names: set[str] = set()
        self._accounts: dict[str, list[ResourceSeries]] = {}  # In the order of each node's quotas.
        self._recent: deque[Frame] = deque(maxlen=REMEMBERED_FRAMES)

    def see(self, frame: Frame) -> None:
        timeline = self.timeline
        first = not self._recent
        if first:
            timeline.start, timeline.begin = frame.start or "", frame.at
        timeline.end = max(timeline.end, frame.at)
        timeline.has_nodes |= frame.nodes is not None
        timeline.ending, timeline.ranking = frame.ending, None
        timeline.repeat = frame.repeat or timeline.repeat
        if frame.fold is not None:
            self._fold(frame.fold, frame.at)
            return
        if frame.tree is not None:
            self._plant(frame.tree, ALWAYS if first else frame.at)
        self._draw(frame, first=first)
        self._recent.append(frame)

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self.timeline)

    def _draw(self, frame: Frame, seconds_later: float = 0, cycles_later: int = 0, first: bool = False) -> None:
        timeline = self.timeline
        at = frame.at + seconds_later
        number = frame.cycle.cycle + cycles_later if frame.cycle else timeline.last_cycle + 1
        for change in chain(frame.before, frame.after):
            self._step(change, at, number)
        self._balance(frame.balances_before, ALWAYS if first else at)
        self._balance(frame.balances, at)
        if frame.cycle is not None:
            for entry in frame.cycle.entries:
                self._try(entry, number)
                for key, usage in ((entry.memory.local_usage or {}) if entry.memory else {}).items():
                    timeline.local_usage.setdefault(key, Series()).put(at, usage)
            admitted = [entry.workload for entry in frame.cycle.entries if entry.outcome == "admitted"]
            evicted, self._evicted = self._evicted, []
            actor = next(chain(evicted, admitted), "")
            timeline.ticks.append(Tick(number, at, len(admitted) + _placed(frame.nodes), len(evicted), actor))
            timeline.last_cycle = number

    def _step(self, change: Change, at: float, cycle: int) -> None:
        lanes = self.timeline.lanes
        lane = lanes.get(change.workload)
        if lane is None:
            lane = lanes[change.workload] = Lane(self._name(change.workload), "")
            (self.timeline.ambiguous if lane.name in self._names else self._names).add(lane.name)
        lane.queue = change.cluster_queue or lane.queue
        if lane.steps and lane.steps[-1].phase == change.phase:
            if change.reason in WHILE_HOLDING and change.phase != "waiting":
                lane.mishaps.append(PhaseChange(at, cycle, change.phase, change.reason))
            return
        preemptor = change.by if change.phase == "evicting" else ""
        since = ALWAYS if change.reason == "Initial" and not lane.steps else at
        lane.steps.append(PhaseChange(since, cycle, change.phase, change.reason, preemptor))
        if is_eviction(change):
            lane.evictions += 1
            self._evicted.append(change.workload)
            if preemptor in lanes:
                lanes[preemptor].strikes.append(PreemptionMark(at, cycle, change.workload))
                lanes[preemptor].victims += 1

    def _try(self, entry: Entry, cycle: int) -> None:
        tries = self.timeline.lanes[entry.workload].tries if entry.workload in self.timeline.lanes else []
        if tries and tries[-1].outcome == entry.outcome != "admitted":
            tries[-1].last, tries[-1].count = cycle, tries[-1].count + 1
        else:
            tries.append(HeadTurns(cycle, cycle, entry.outcome))

    def _name(self, workload: str) -> str:
        name = workload.rpartition("/")[2]
        generated = _GENERATED_NAME.fullmatch(name)
        return self._owners.get(workload) or (generated[1] if generated else name)

    def _plant(self, tree: tuple[TreeNode, ...], at: float) -> None:
        branches = self.timeline.branches
        for node in tree:
            branch = branches.setdefault(node.id, IndexedQueue(None, 1, Series([at], [0.0]), Series([at], [""])))
            branch.parent, branch.weight = None, node.weight
        for node in tree:
            # Cohorts that name each other as parents would make every walk up the tree endless.
            if node.parent in branches and node.id not in self.timeline.lineage(node.parent):
                branches[node.id].parent = node.parent
        totals: dict[tuple[str, str], int] = {}
        for node in tree:
            for holder in self.timeline.lineage(node.id):
                for quota in node.quotas:
                    key = holder, slot(quota.flavor, quota.resource)
                    totals[key] = min(totals.get(key, 0) + quota.nominal, MAX_AMOUNT)  # Beyond it, msgpack overflows.
        for node in tree:
            accounts = self._accounts[node.id] = []
            for quota in node.quotas:
                name = slot(quota.flavor, quota.resource)
                blank = ResourceSeries(quota.flavor, quota.resource, Series([at], [0]), Series(), Series(), Series())
                account = branches[node.id].accounts.setdefault(name, blank)
                nominal = totals[node.id, name]
                account.nominal.put(at, nominal)
                account.ceiling.put(at, None if quota.borrowing_limit is None else nominal + quota.borrowing_limit)
                account.reserve.put(at, None if quota.lending_limit is None else max(nominal - quota.lending_limit, 0))
                accounts.append(account)

    def _balance(self, balances: list[Balance], at: float) -> None:
        for balance in balances:
            branch = self.timeline.branches[balance.id]
            # The dominant resource can change while the share stays, and the chart needs a point to say so.
            branch.share.put(at, balance.share, always=balance.dominant != branch.dominant.values[-1])
            branch.dominant.put(at, balance.dominant)
            branch.peak = max(branch.peak, math.inf if balance.share == "inf" else balance.share)
            for account, used in zip(self._accounts[balance.id], balance.used, strict=True):
                account.used.put(at, min(used, MAX_AMOUNT))

    def _fold(self, fold: Fold, at: float) -> None:
        """A fold is whole periods, and its frame has the time of the cycle before it."""
        timeline = self.timeline
        period = self._frames_since(fold.cycle - fold.period)
        length = fold.through - fold.cycle + 1
        end = at + fold.seconds * length / fold.period
        changes = [change for frame in period for change in chain(frame.before, frame.after)]
        repeats = drawn = length // fold.period
        if changes and not timeline.recorded:
            whole = sum(frame.cycle is not None for frame in period) == fold.period
            drawn = min(repeats, UNFOLDED_FRAMES // len(period)) if whole else 0
            for turn in range(1, drawn + 1):
                for frame in period:
                    self._draw(frame, turn * fold.seconds, turn * fold.period)
            if drawn < repeats:
                self._repeat(changes, repeats - drawn, at + drawn * fold.seconds, end, fold.through)
        timeline.folds.append(Stretch(fold.cycle, fold.through, fold.period, at, end, drawn))
        timeline.last_cycle, timeline.end = fold.through, max(timeline.end, end)

    def _frames_since(self, cycle: int) -> list[Frame]:
        """The latest frames, back to a cycle and the frames without one that led up to it."""
        frames = []
        for frame in reversed(self._recent):
            if frame.cycle and frame.cycle.cycle < cycle:
                break
            frames.append(frame)
        return frames[::-1]

    def _repeat(self, changes: list[Change], times: int, start: float, end: float, last_cycle: int) -> None:
        for change in changes:
            lane = self.timeline.lanes[change.workload]
            lane.evictions += times * is_eviction(change)
            if is_eviction(change) and change.by in self.timeline.lanes:
                self.timeline.lanes[change.by].victims += times
            if lane.steps[-1].at < end:
                resumed = PhaseChange(end, last_cycle, lane.steps[-1].phase)
                lane.steps += [PhaseChange(start, self.timeline.last_cycle + 1, "repeating"), resumed]


def is_eviction(change: Change) -> bool:
    return change.phase == "evicting" and change.reason != "Initial"


def _has_topology(cluster: Cluster) -> bool:
    return bool(cluster.all(Node)) and any(each.spec.topology_name for each in cluster.all(ResourceFlavor))


def _placed(step: NodeStep | None) -> int:
    """The pods that were bound and the nodes that were ordered."""
    if step is None:
        return 0
    return sum(attempt.node is not None for attempt in step.placements) + (step.scan.added if step.scan else 0)


def _owner_names(cluster: Cluster) -> dict[str, str]:
    """The name of each workload's Job, unless several workloads would share it or it is only a `generateName`."""
    owned: dict[tuple[str, str], set[str]] = {}
    for item in chain(cluster.objects, (event.apply for event in cluster.scenario.events)):
        if isinstance(item, Workload) and len(item.metadata.owner_references) == 1:
            owned.setdefault((item.metadata.namespace, item.metadata.owner_references[0].name), set()).add(item.key)
    return {keys.pop(): name for (_, name), keys in owned.items() if len(keys) == 1 and not name.endswith("-")}
