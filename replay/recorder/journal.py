"""The cluster as it was last seen, and the changes that are not stored yet.

An entry has the changes together with the cursors that they led to, and one transaction stores it. So after a crash
each watch resumes just behind the last stored change, and nothing is lost or doubled. Threads hold `lock` while they
use the journal.
"""

import math
import threading
from typing import Any, NamedTuple

import msgspec

from replay.models import RecordedCluster
from replay.storage import history
from replay.storage.history import DELETED, StoredChange
from scheduler_core.trace.history import Gap

MOST_UNSTORED_BYTES = 8 << 20  # Past this the watches stop, and the API server keeps the changes if it can.


class Sighted(NamedTuple):
    change: StoredChange
    before: StoredChange | None


class JournalEntry(NamedTuple):
    changes: list[Sighted]
    objects: list[StoredChange]  # After those changes.
    until: float | None
    fields: dict[str, Any]  # Of the cluster's row.


class Journal:
    def __init__(self, cluster: RecordedCluster) -> None:
        """For a cluster that we have claimed."""
        self.lock = threading.RLock()
        self.cluster = cluster
        self.cursors = history.cursors(cluster)
        self.problems: dict[str, str] = {}  # By kind.
        self.until = cluster.until  # None while the history opens.
        self.objects = history.objects_at(cluster, math.inf)
        self._gaps = msgspec.convert(cluster.gaps, list[Gap])
        self._unstored: list[Sighted] = []
        self._unstored_bytes = 0
        self._latest = cluster.since

    @property
    def is_full(self) -> bool:
        return self._unstored_bytes > MOST_UNSTORED_BYTES

    def get(self, kind: str, key: str) -> StoredChange | None:
        return self.objects.get(kind, {}).get(key)

    def all_objects(self) -> list[StoredChange]:
        return [each for of_a_kind in self.objects.values() for each in of_a_kind.values()]

    def put(self, at: float, kind: str, key: str, uid: str, manifest: bytes | None, latest: float = 0) -> bool:
        """An object's next version, or None if it is gone. Returns whether that changed anything."""
        # A copy, since the encoder leaves up to a third of what it allocates unused.
        before, body = self.get(kind, key), msgspec.Raw(memoryview(manifest)).copy() if manifest else DELETED
        if (before.body if before else DELETED) == body and not (before and manifest and before.uid != uid):
            return False
        at = max(round(at, 3), self.cluster.since, before.at if before else 0)
        if before and manifest and before.uid != uid:
            self.put(at, kind, key, before.uid, None)
            before = None
        change = StoredChange(
            at, kind, key, before.uid if before else uid, body, round(latest, 3) if latest > at + 1 else 0
        )
        history.apply(self.objects, change)
        self._unstored.append(Sighted(change, before))
        self._unstored_bytes += len(body)
        self._latest = max(self._latest, at)
        return True

    def add_gap(self, first: float, last: float, kind: str) -> None:
        kept = (gap for gap in self._gaps if gap.last > self.cluster.since)
        self._gaps = history.joined([*kept, Gap(first, last, (kind,))])

    def take(self, heard: float | None) -> JournalEntry:
        """`heard` is a time up to which every watch has been followed, if there is one."""
        if heard is not None or self.until is not None:
            self.until = max(round(heard or 0, 3), self.until or 0, self._latest)
        changes, self._unstored, self._unstored_bytes = self._unstored, [], 0
        fields = msgspec.to_builtins({"cursors": self.cursors, "gaps": self._gaps, "problems": self.problems})
        return JournalEntry(changes, self.all_objects(), self.until, fields)
