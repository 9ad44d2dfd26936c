"""One record from the logs of several replicas, restarts and overlapping files.

Only the leader schedules, so cycles merge by time, and one that two files both hold is
kept once. Every replica logs each change of a workload, each at its own time. Mixing
them would count a quick loop's evictions twice, so each moment is told by one witness:
a leader if there is one.
"""

import heapq
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from scheduler_core.intake.logs.cycles import ClosedCycle
from scheduler_core.trace.history import LoggedCycle, LoggedHead, LoggedShare, Sighting, SourceRecord, Span

_LAG_SECONDS = 2.0  # How long after the leader a follower may log the same change.

T = TypeVar("T")
_Content = tuple[tuple[int, ...], tuple[int, ...], bool]  # A cycle's heads and shares, and whether it is partial.
_Row = tuple[float, int, _Content]


class Interner(Generic[T]):
    """Keeps each distinct value once."""

    def __init__(self) -> None:
        self.indexes: dict[T, int] = {}

    def index(self, value: T) -> int:
        return self.indexes.setdefault(value, len(self.indexes))


@dataclass(slots=True)
class LogSource:
    """One process in one role."""

    follower: bool
    first: float
    last: float
    sightings: list[Sighting] = field(default_factory=list)


class Track:
    """Cycles in order of time, in a few bytes each."""

    def __init__(self) -> None:
        self.times = array("d")
        self.numbers = array("q")
        self.contents: list[_Content] = []

    def __iter__(self) -> Iterator[_Row]:
        return zip(self.times, self.numbers, self.contents, strict=True)


class CycleStore:
    def __init__(self) -> None:
        self.heads: Interner[LoggedHead] = Interner()
        self.shares: Interner[LoggedShare] = Interner()
        self._contents: dict[_Content, _Content] = {}
        self._tracks = [Track()]

    def add(self, cycle: ClosedCycle) -> None:
        if not cycle.heads and cycle.partial:
            return
        track = self._tracks[-1]
        if track.times and cycle.at < track.times[-1]:
            track = Track()
            self._tracks.append(track)
        content = (
            tuple(map(self.heads.index, cycle.heads)),
            tuple(map(self.shares.index, cycle.shares)),
            cycle.partial,
        )
        track.times.append(cycle.at)
        track.numbers.append(cycle.number)
        track.contents.append(self._contents.setdefault(content, content))

    def cycles(self) -> Iterator[LoggedCycle]:
        """All of them, each with the repeats that follow it."""
        deciding = [head.outcome == "admitted" or any(v.issued for v in head.victims) for head in self.heads.indexes]
        first: _Row | None = None
        repeats: list[int] = []
        for row in _once_each(heapq.merge(*self._tracks)):
            at, number, content = row
            same = first is not None and content is first[2] and number == first[1] + len(repeats) + 1
            if first is not None and same and not any(deciding[index] for index in content[0]):
                repeats.append(round((at - first[0]) * 1e6))
                continue
            if first is not None:
                yield _logged(first, repeats)
            first, repeats = row, []
        if first is not None:
            yield _logged(first, repeats)


def _logged(row: _Row, repeats: list[int]) -> LoggedCycle:
    at, number, (heads, shares, partial) = row
    return LoggedCycle(number, at, heads, shares, tuple(repeats), partial)


def _once_each(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Of two copies of a cycle, the one that is not cut off, or else the one with more heads."""
    held: _Row | None = None
    for row in rows:
        if held is not None and row[1] == held[1] and (row[0] == held[0] or row[2][2] or held[2][2]):
            held = max(held, row, key=lambda copy: (not copy[2][2], len(copy[2][0])))
            continue
        if held is not None:
            yield held
        held = row
    if held is not None:
        yield held


def account_of(witnesses: Iterable[LogSource]) -> SourceRecord:
    spans: list[Span] = []
    sightings: list[Sighting] = []
    for witness in sorted(witnesses, key=lambda each: (each.follower, each.first - each.last)):
        lag = _LAG_SECONDS if witness.follower else 0
        told = [span for span in spans if span.first <= witness.last and witness.first <= span.last + lag]
        sightings += (
            seen for seen in witness.sightings if not any(span.first <= seen.at <= span.last + lag for span in told)
        )
        whole = Span(
            min([witness.first, *(span.first for span in told)]), max([witness.last, *(span.last for span in told)])
        )
        spans = [*(span for span in spans if span.last < whole.first or whole.last < span.first), whole]
    sightings.sort(key=lambda seen: seen.at)
    return SourceRecord(spans=tuple(sorted(spans, key=lambda span: span.first)), sightings=tuple(sightings))
