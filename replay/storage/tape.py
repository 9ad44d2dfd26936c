"""Cutting a run's frames into batches.

A batch ends when it is big enough or old enough, so that viewers see a slow run move. Some batches
are checkpoints, and carry the state before them. One is taken whenever the frames since the last
outweigh it. So checkpoints never take more room than the frames do, and reaching any cycle costs
about two states' worth of decoding, however long the replay is.
"""

import time
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
from django.db.models import F

from replay.models import Batch, Replay
from replay.storage import disk
from replay.storage.packing import pack
from replay.storage.store import play
from scheduler_core.analysis.folds import cycle_span
from scheduler_core.trace.frames import Frame
from scheduler_core.trace.playhead import Playhead

BATCH_BYTES = 256 * 1024
BATCH_SECONDS = 0.25


class Diverged(Exception):
    """A resumed run did not decide what is already stored."""


class Tape:
    """Takes every frame of a run from the first, and passes over those that `replay` already has."""

    def __init__(self, replay: Replay, save: Callable[[Batch, int, int], None]) -> None:
        self._replay = replay
        self._save = save  # Like `append`.
        self._playhead = Playhead()
        self._frames = self._cycle = self._checksum = 0
        self._lines: list[bytes] = []
        self._summaries: list[dict[str, Any]] = []
        self._bytes = 0
        self._checkpoint: bytes | None = None
        self._until_checkpoint = 0
        self._deadline = 0.0

    def add(self, frame: Frame) -> None:
        line = msgspec.json.encode(frame)
        if frame.fold and self._lines:
            self.flush()  # Playing a fold reads the frames that it repeats.
        stored = self._frames < self._replay.frames
        if not stored and not self._lines and self._until_checkpoint <= 0:
            state = msgspec.json.encode(self._playhead)
            self._checkpoint, self._until_checkpoint = pack(state), len(state)
        try:
            play(self._replay, self._playhead, frame)
        except ValueError:
            if stored:  # A fold repeats the stored frames, which may be those of another release.
                raise Diverged from None
            raise
        self._frames += 1
        self._checksum = zlib.crc32(line, self._checksum)
        previous, span = self._cycle, cycle_span(frame)
        if span:
            self._cycle = span[1]
        if stored:
            if self._frames == self._replay.frames and self._checksum != self._replay.checksum:
                raise Diverged
            return
        self._lines.append(line)
        self._bytes += len(line)
        if span:
            self._summaries.append(_summary(frame))
        first_cycle = span and not previous
        if first_cycle or self._bytes >= BATCH_BYTES or time.monotonic() >= self._deadline:
            self.flush()

    def flush(self) -> None:
        if self._frames < self._replay.frames:
            raise Diverged
        if not self._lines:
            return
        batch = Batch(
            replay=self._replay,
            position=self._frames - len(self._lines),
            last_cycle=self._cycle,
            summaries=pack(msgspec.json.encode(self._summaries)),
            frames=pack(b"\n".join(self._lines)),
            playhead=self._checkpoint,
        )
        self._save(batch, self._frames, self._checksum)
        self._until_checkpoint -= self._bytes
        self._lines, self._summaries, self._bytes, self._checkpoint = [], [], 0, None
        self._deadline = time.monotonic() + BATCH_SECONDS


def batch_size(batch: Batch) -> int:
    return len(batch.summaries) + len(batch.frames) + len(batch.playhead or b"")


def append(batch: Batch, frames: int, checksum: int) -> None:
    """Store a batch that brings its replay to `frames` frames. Call it in a transaction."""
    disk.check_room(batch_size(batch))
    Replay.objects.filter(id=batch.replay_id).update(
        frames=frames, cycles=batch.last_cycle, checksum=checksum, size=F("size") + batch_size(batch)
    )
    batch.save(force_insert=True)


def erase(replay: Replay) -> None:
    """Discard the stored frames. The report is hidden until the next run replaces it. Call it in a transaction."""
    batches = Batch.objects.filter(replay=replay)
    freed = sum(map(batch_size, batches.iterator()))
    Replay.objects.filter(id=replay.id).update(
        frames=0, cycles=0, checksum=0, has_report=False, size=F("size") - freed, restarts=F("restarts") + 1
    )
    batches.delete()
    replay.refresh_from_db()


def _summary(frame: Frame) -> dict[str, Any]:
    if fold := frame.fold:
        return {"cycle": fold.cycle, "through": fold.through, "period": fold.period}
    assert frame.cycle
    outcomes = Counter(entry.outcome for entry in frame.cycle.entries)
    return {"cycle": frame.cycle.cycle, "at": frame.cycle.at, "outcomes": outcomes}
