"""Reading what the run of a replay stored. `replay.storage.tape` does the writing."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from django.db.models import QuerySet

from replay.models import Batch, Replay
from replay.storage.blobs import blob, put_blob
from replay.storage.packing import unpack
from scheduler_core.analysis import recorded
from scheduler_core.analysis.folds import cycle_span, unfold
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, with_unique_ids
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Fold, Frame
from scheduler_core.trace.playhead import Playhead

__all__ = [
    "NoSuchCycle",
    "blob",
    "cluster",
    "encoded_frames",
    "findings",
    "frames",
    "frames_between",
    "last_playhead",
    "moment",
    "play",
    "put_blob",
    "replayed",
    "report_json",
    "summaries",
    "summary",
]

_FRAMES = msgspec.json.Decoder(Frame)
_PAGE = 8  # Batches fetched by one query.


class NoSuchCycle(LookupError):
    def __init__(self, number: int) -> None:
        super().__init__(f"This replay has no cycle {number}.")


def cluster(replay: Replay) -> Cluster:
    return _cluster(replay)


@lru_cache(maxsize=4)
def _cluster(replay: Replay) -> Cluster:
    data = blob(replay, "cluster")
    if data is None:
        raise Replay.DoesNotExist
    return msgspec.json.decode(data, type=Cluster)


def frames(replay: Replay, start: int = 0) -> Iterator[Frame]:
    """The stored frames, but for the first `start` of them."""
    return map(_FRAMES.decode, encoded_frames(replay, start))


def encoded_frames(replay: Replay, start: int = 0) -> Iterator[bytes]:
    first = _batches(replay).filter(position__lte=start).values_list("position", flat=True).last()
    for position, packed in _packed_frames(replay, first or 0):
        yield from unpack(packed).splitlines()[max(0, start - position) :]


def frames_between(replay: Replay, first: int, last: int) -> Iterator[Frame]:
    """The frames of cycles `first` to `last`, those between them, and the folds that reach into them."""
    start = _position_of(replay, first)
    if start is None:
        return
    inside = False
    for frame in frames(replay, start):
        if span := cycle_span(frame):
            if span[0] > last:
                return
            inside = span[1] >= first
        if inside:
            yield frame
        if span and span[1] >= last:
            return


def moment(replay: Replay, number: int) -> tuple[Playhead, Frame]:
    """A cycle's frame, and the state in which the cycle began. Raises `NoSuchCycle`."""
    position = _position_of(replay, number)
    if position is None:
        raise NoSuchCycle(number)
    playhead, start = _checkpoint(replay, position)
    for frame in frames(replay, start):
        span = cycle_span(frame)
        if span is None or span[1] < number:
            play(replay, playhead, frame)
            continue
        if span[0] > number:
            break
        if frame.fold:
            *lead_in, frame = _unfolded(replay, frame.fold, number)
            for earlier in lead_in:
                playhead.play(earlier)
        playhead.enter(frame)
        return playhead, frame
    raise NoSuchCycle(number)


def playhead_after(replay: Replay, cycle: int) -> Playhead:
    """At the end, for cycle 0. Raises NoSuchCycle."""
    if not cycle:
        return last_playhead(replay)
    playhead, frame = moment(replay, cycle)
    playhead.leave(frame)
    return playhead


def last_playhead(replay: Replay) -> Playhead:
    playhead, start = _checkpoint(replay, replay.frames)
    for frame in frames(replay, start):
        play(replay, playhead, frame)
    return playhead


def play(replay: Replay, playhead: Playhead, frame: Frame) -> None:
    """Play a frame. After a fold, the playhead's times are those of the last repetition."""
    for step in _unfolded(replay, frame.fold, frame.fold.through) if frame.fold else [frame]:
        playhead.play(step)


def _unfolded(replay: Replay, fold: Fold, number: int) -> list[Frame]:
    return unfold(fold, list(frames_between(replay, fold.cycle - fold.period - 1, fold.cycle - 1)), number)


class _StoredFrames:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay

    def __iter__(self) -> Iterator[Frame]:
        return frames(self._replay)

    def moment(self, cycle: int) -> tuple[Playhead, Frame]:
        return moment(self._replay, cycle)

    def end(self) -> Playhead:
        return last_playhead(self._replay)


def replayed(replay: Replay, timeline: Timeline | None = None) -> Replayed:
    """The replay as the analysis reads it. Frames are fetched only when they are needed."""
    given = cluster(replay)
    return Replayed(given, _StoredFrames(replay), findings(replay), timeline, recorded.stage(given))


def summaries(replay: Replay, after: int) -> tuple[list[dict[str, Any]], int]:
    """Some summaries of the cycles after a given one, and the cycle to go on from.

    Nothing is returned that `replay` does not count yet, so its status is true of the result.
    """
    rows = _batches(replay).filter(last_cycle__gt=after, position__lt=replay.frames)
    found: list[dict[str, Any]] = []
    reached = replay.cycles
    for reached, packed in rows.values_list("last_cycle", "summaries")[:_PAGE]:  # noqa: B007
        found += [item for item in msgspec.json.decode(unpack(packed)) if item["cycle"] > after]
    return found, max(reached, after)


def report_json(replay: Replay) -> bytes | None:
    return blob(replay, "report")


def summary(replay: Replay) -> dict[str, Any] | None:
    """The report without its placements, and its simulated and recorded cycles."""
    data = blob(replay, "summary")
    return None if data is None else msgspec.json.decode(data, type=dict[str, Any])


def findings(replay: Replay) -> list[Finding]:
    data = blob(replay, "summary")
    return [] if data is None else with_unique_ids(msgspec.json.decode(data, type=_Findings).findings)


class _Findings(msgspec.Struct):
    findings: list[Finding]


def _batches(replay: Replay) -> QuerySet[Batch]:
    return Batch.objects.filter(replay=replay).order_by("position")


def _position_of(replay: Replay, cycle: int) -> int | None:
    """Where the batch that holds a cycle begins."""
    if cycle >= 2**63:
        return None
    return _batches(replay).filter(last_cycle__gte=max(cycle, 0)).values_list("position", flat=True).first()


def _packed_frames(replay: Replay, position: int) -> Iterator[tuple[int, bytes | memoryview]]:
    # A page at a time: a cursor left open would hold a transaction for as long as the caller takes.
    while rows := list(_batches(replay).filter(position__gte=position).values_list("position", "frames")[:_PAGE]):
        yield from rows
        position = rows[-1][0] + 1


def _checkpoint(replay: Replay, position: int) -> tuple[Playhead, int]:
    """The nearest stored state at or before a position, and its own position."""
    checkpoints = _batches(replay).filter(position__lte=position, playhead__isnull=False)
    packed, start = checkpoints.values_list("playhead", "position").last() or (None, 0)
    return (msgspec.json.decode(unpack(packed), type=Playhead) if packed else Playhead()), start


def stored_change(replay: Replay, change_id: str) -> Cluster | None:
    """What a plan or a check applies to the replay's cluster."""
    data = blob(replay, f"change/{change_id}")
    return None if data is None else msgspec.json.decode(data, type=Cluster)
