"""Stores the journal's entries, each in one transaction that also renews the recorder's lease."""

import time
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.db.models.functions import Length

from replay.models import RecordedCluster
from replay.recorder.digest import Digest, Digested, release_in
from replay.recorder.journal import JournalEntry
from replay.storage import history, live
from replay.storage.history import StoredChange
from replay.storage.quotas import MB
from replay.storage.retention import DAY
from replay.work.leases import LeaseLost, from_now

SEGMENT_BYTES, SEGMENT_PIECES = 1 << 20, 100  # Small segments are merged into one when they reach either.
LEAST_CHAPTER_BYTES = 4 << 20
_PACKING_RATIO = 10  # About that of segments.


class _Prepared(NamedTuple):
    digested: Digested | None
    checkpoint: bytes | None
    latest: float


class Writer:
    def __init__(self, cluster: RecordedCluster, objects: list[StoredChange]) -> None:
        self._cluster = cluster
        self._ours = cluster.row.filter(epoch=cluster.epoch)
        self._digest = Digest(cluster, objects)
        self._position = cluster.changes  # Of the first change in `_open`.
        self._open: list[StoredChange] = []  # Those that are in small segments.
        self._pieces = 0
        self._latest = cluster.until or cluster.since
        start, at = cluster.checkpoints.order_by("-position").values_list("position", "at")[0]
        stored = cluster.segments.filter(end__gt=start).aggregate(size=Sum(Length("data")))["size"] or 0
        self._chapter_at, self._chapter_bytes = max(at, cluster.since), stored * _PACKING_RATIO
        self._state_bytes = _size(objects)
        self._prepared: _Prepared | None = None
        self._written_at = 0.0

    def store(self, entry: JournalEntry, is_last: bool = False) -> None:
        """Raises LeaseLost, and the database's errors. After one of those, call it again with the same entry."""
        is_new = entry.changes or entry.fields["problems"] != self._cluster.problems
        is_new = is_new or (entry.until is None) != (self._cluster.until is None)
        if not (
            is_new or is_last or self._prepared or time.monotonic() > self._written_at + settings.LEASE_SECONDS / 8
        ):
            return
        prepared = self._prepared = self._prepared or self._prepare(entry)
        new = [each.change for each in entry.changes]
        merges = is_last or prepared.checkpoint is not None or self._pieces >= SEGMENT_PIECES
        merges = merges or _size(self._open) + _size(new) >= SEGMENT_BYTES
        end = self._position + len(self._open) + len(new)
        with transaction.atomic():
            due = from_now(0 if is_last else settings.LEASE_SECONDS)
            if not self._ours.update(due=due, until=entry.until, upgrades=self._cluster.upgrades, **entry.fields):
                raise LeaseLost
            if merges and self._pieces + len(new) > 0:
                history.put_segment(self._cluster, self._position, self._open + new)
            elif new:
                history.put_segment(self._cluster, end - len(new), new)
            self._write_what_follows(prepared, end)

        self._cluster.until, self._cluster.problems = entry.until, entry.fields["problems"]
        self._prepared, self._latest, self._written_at = None, prepared.latest, time.monotonic()
        self._open, self._pieces = self._open + new, self._pieces + bool(new)
        self._chapter_bytes += _size(new)
        if merges:
            self._position, self._open, self._pieces = end, [], 0
        if prepared.checkpoint is not None:
            self._chapter_at, self._chapter_bytes, self._state_bytes = prepared.latest, 0, _size(entry.objects)

    def note(self, problems: dict[str, str]) -> None:
        """Store only these, for the page. That may still work on a disk that is nearly full."""
        self._ours.update(due=from_now(settings.LEASE_SECONDS), problems=problems)
        self._cluster.problems = problems

    def _prepare(self, entry: JournalEntry) -> _Prepared:
        """What is written is worked out once, and writing it again changes nothing."""
        latest = max(self._latest, entry.until or 0, *(each.change.at for each in entry.changes))
        ends_chapter = entry.until is not None and self._is_chapter_full(entry, latest)
        digested = self._digest.follow(entry, latest if ends_chapter else None)
        for change, before in entry.changes:
            releases = {release_in(before), release_in(change)} if change.kind == "Installation" else set()
            if len(releases - {None}) > 1:
                self._cluster.upgrades.append(change.at)
        return _Prepared(digested, history.packed(entry.objects) if ends_chapter else None, latest)

    def _is_chapter_full(self, entry: JournalEntry, latest: float) -> bool:
        """After a day, or at twice the size of a checkpoint, so that most of the store is changes."""
        written = self._chapter_bytes + _size([each.change for each in entry.changes])
        least = min(LEAST_CHAPTER_BYTES, settings.HISTORY_MB * MB)
        return written > 0 and (latest >= self._chapter_at + DAY or written >= max(least, 2 * self._state_bytes))

    def _write_what_follows(self, prepared: _Prepared, position: int) -> None:
        if digested := prepared.digested:
            live.put_now(self._cluster, digested.now)
            live.put_stories(self._cluster, digested.stories, prepared.latest)
            for samples in digested.hours:
                live.put_samples(self._cluster, samples)
        if prepared.checkpoint is not None:
            history.put_checkpoint(self._cluster, position, prepared.latest, prepared.checkpoint)


def _size(changes: list[StoredChange]) -> int:
    return sum(len(each.body) for each in changes)
