"""A cluster and its frames: what findings, explanations and comparisons all read.

The frames are in memory, or in a store that reaches a cycle without reading them all. A big
replay has hundreds of thousands of entries, so each view here is built on first use and shared.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec.structs import replace

from scheduler_core.analysis.folds import unfold
from scheduler_core.analysis.inventory import Inventory, job_name
from scheduler_core.analysis.report import FORMAT, Finding, Report, release_followed
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import listed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Change, Ending, Entry, Final, Frame
from scheduler_core.trace.playhead import Playhead

if TYPE_CHECKING:
    from scheduler_core.analysis.indexes.index import Timeline


class Decision(NamedTuple):
    frame: int  # The index of its frame.
    cycle: int
    entry: Entry


class Eviction(NamedTuple):
    frame: int
    change: Change


class FrameStore(Protocol):
    """Frames that are kept elsewhere, with checkpoints."""

    def __iter__(self) -> Iterator[Frame]: ...

    def moment(self, cycle: int) -> tuple[Playhead, Frame]: ...

    def end(self) -> Playhead: ...


def without_balances(frame: Frame) -> Frame:
    """Balances are most of a frame's size, and only the page's charts read them."""
    return replace(frame, balances=[], balances_before=[]) if frame.balances or frame.balances_before else frame


class Replayed:
    def __init__(
        self,
        cluster: Cluster,
        frames: list[Frame] | FrameStore,
        findings: Iterable[Finding] = (),
        timeline: "Timeline | None" = None,
        stage: Cluster | None = None,
    ) -> None:
        self.input = cluster
        self.cluster = stage or cluster  # The one that the frames play on: a recording's is rewound to its start.
        self.findings = list(findings)  # While the finders run: what those before have found.
        self.ungathered: list[Finding] = []  # Each by itself, where `findings` gathers a long run of alike ones.
        self.forward: Replayed | None = None  # For a recording with a dump: the simulation that goes on from it.
        self.assumptions: dict[str, str] = {}  # The finders' own, by kind.
        self._source = frames
        self._timeline = timeline

    @cached_property
    def frames(self) -> list[Frame]:
        return self._source if isinstance(self._source, list) else list(map(without_balances, self._source))

    @cached_property
    def ending(self) -> Ending | None:
        return self.frames[-1].ending if self.frames else None

    @property
    def is_recorded(self) -> bool:
        return self.ending is not None and self.ending.reason == "recorded"

    @property
    def is_complete(self) -> bool:
        """Whether the way things stand at the end is how they would stay."""
        return self.ending is not None and self.ending.reason in ("settled", "repeats")

    @cached_property
    def report(self) -> Report:
        """Of these frames. `run` replaces it for a recording, whose report has a simulated part too."""
        ending = self.ending or Ending("cap", 0, Final([], [], []))
        return Report(
            FORMAT,
            [item for frame in self.frames if (item := frame.cycle or frame.fold) is not None],
            [placement for frame in self.frames if frame.nodes is not None for placement in frame.nodes.placements],
            ending.final,
            self.findings,
            [],
            ending.reason,
            kueue=release_followed(self.input),
        ).assuming(
            [*self.input.reading.assumptions, *ending.assumptions, *starmap(Assumption, self.assumptions.items())]
        )

    @property
    def timeline(self) -> "Timeline":
        if self._timeline is None:
            from scheduler_core.analysis.indexes.builder import TimelineBuilder  # A report does without.

            builder = TimelineBuilder(self.input)
            for frame in self.frames:
                builder.see(frame)
            self._timeline = builder.timeline
        return self._timeline

    def moment(self, cycle: int) -> tuple[Playhead, Frame]:
        """A cycle's frame, and a new playhead that has entered it. Raises LookupError."""
        if not isinstance(self._source, list):
            return self._source.moment(cycle)
        playhead = Playhead()
        for frame in self._unfolded(cycle):
            playhead.enter(frame)
            if frame.cycle and frame.cycle.cycle == cycle:
                return playhead, frame
            playhead.leave(frame)
        raise LookupError(cycle)

    @cached_property
    def end(self) -> Playhead:
        """The state after the last frame. It is shared, so do not move it."""
        if not isinstance(self._source, list):
            return self._source.end()
        playhead = Playhead()
        for frame in self._unfolded(None):
            playhead.play(frame)
        return playhead

    def _unfolded(self, wanted: int | None) -> Iterator[Frame]:
        """The frames, with each fold replaced by those that lead to its last cycle, or to the wanted one."""
        for position, frame in enumerate(self.frames):
            if (fold := frame.fold) is None:
                yield frame
            else:
                last = wanted if wanted is not None and fold.cycle <= wanted <= fold.through else fold.through
                yield from unfold(fold, self.frames[:position], last)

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
            for changes in (frame.before, frame.after)
            for change in changes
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
