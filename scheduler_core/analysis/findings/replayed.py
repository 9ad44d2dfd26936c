"""A trace and its input, as the finders see them.

A big replay has hundreds of thousands of entries, so each view here is built on first
use and shared, and a finder looks for a cheap sign of its trouble before it digs.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from scheduler_core.analysis.inventory import Inventory, job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import listed
from scheduler_core.trace.frames import Change, Entry, Frame
from scheduler_core.trace.playhead import Playhead


class Decision(NamedTuple):
    frame: int  # The index of its frame.
    cycle: int
    entry: Entry


class Eviction(NamedTuple):
    frame: int
    change: Change


class Replayed:
    def __init__(self, cluster: Cluster, frames: list[Frame]) -> None:
        self.cluster = cluster
        self.frames = frames
        self.found: list[Finding] = []  # By the finders that have run so far.
        self.ending = frames[-1].ending if frames else None
        self.is_recorded = self.ending is not None and self.ending.reason == "recorded"
        # Whether the way things stand at the end is how they would stay.
        self.is_complete = self.ending is not None and self.ending.reason in ("settled", "repeats")

    @cached_property
    def objects(self) -> Inventory:
        """As they stand at the end."""
        return self.objects_at(len(self.frames) - 1)

    def objects_at(self, index: int) -> Inventory:
        landed = [event for frame in self.frames[: index + 1] for event in frame.applied + frame.applied_inflight]
        return Inventory(self.cluster, landed)

    def edits_in(self, frame: Frame) -> bool:
        """Whether an event of this frame changed any object but a Workload."""
        events = self.cluster.scenario.events
        return any(
            not isinstance(events[each].apply, Workload | None) for each in frame.applied + frame.applied_inflight
        )

    @cached_property
    def last_edit(self) -> int:
        return next((index for index in reversed(range(len(self.frames))) if self.edits_in(self.frames[index])), -1)

    def playheads(self, indexes: Iterable[int]) -> Iterator[tuple[int, Playhead]]:
        """One playhead, moved in turn to the start of the cycle in each of these frames."""
        wanted, playhead = set(indexes), Playhead()
        for index, frame in enumerate(self.frames[: max(wanted, default=-1) + 1]):
            playhead.enter(frame)
            if index in wanted:
                yield index, playhead
            playhead.leave(frame)

    @cached_property
    def end(self) -> Playhead:
        playhead = Playhead()
        for frame in self.frames:
            playhead.play(frame)
        return playhead

    @cached_property
    def waiting(self) -> dict[str, Workload]:
        """The active workloads that hold no quota at the end."""
        keys = self.ending.final.waiting if self.ending else []
        return {key: workload for key in keys if (workload := self.workload(key)) and workload.spec.active}

    @cached_property
    def unusual(self) -> list[Decision]:
        """The decisions with an unjustified victim or a stale charge."""
        return [
            Decision(index, frame.cycle.cycle, entry)
            for index, frame in enumerate(self.frames)
            if frame.cycle is not None
            for entry in frame.cycle.entries
            if entry.unjustified or (entry.memory is not None and entry.memory.stale_requests is not None)
        ]

    @cached_property
    def last_decisions(self) -> dict[str, Decision]:
        """For each workload that waits at the end, the last time that it was a head."""
        waiting, last = self.waiting, dict[str, Decision]()
        for index in reversed(range(len(self.frames) if waiting else 0)):
            if (cycle := self.frames[index].cycle) is not None:
                for entry in cycle.entries:
                    if entry.workload in waiting and entry.workload not in last:
                        last[entry.workload] = Decision(index, cycle.cycle, entry)
        return last

    @cached_property
    def evictions(self) -> list[Eviction]:
        return [
            Eviction(index, change)
            for index, frame in enumerate(self.frames)
            for change in frame.before + frame.after
            if change.phase == "evicting" and change.reason != "Initial"
        ]

    def workload(self, key: str) -> Workload | None:
        return self.objects.of(Workload).get(key)

    def name(self, key: str) -> str:
        workload = self.workload(key)
        return job_name(workload) if workload else key

    def names(self, keys: Iterable[str]) -> str:
        return listed(dict.fromkeys(self.name(key) for key in keys))

    def cycle_at(self, index: int) -> int | None:
        """The cycle in this frame, or else the nearest one before it."""
        return next((cycle.cycle for back in range(index, -1, -1) if (cycle := self.frames[back].cycle)), None)
