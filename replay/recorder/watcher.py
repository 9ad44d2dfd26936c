"""Lists and watches one kind, by the rules in Kubernetes' "API Concepts", and tells the journal of each change.

A change is dated when it arrives. One that happened while we were away is dated by the times in the object, and
no earlier than the change before it.
"""

import logging
import random
import re
import threading
import time
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, Protocol

from replay.live.client import ApiError, ApiServer, Endpoint, WatchEvent
from replay.live.kinds import SELECTORS
from replay.problems import STARTING
from replay.recorder.journal import Journal
from replay.storage.history import WatchCursor
from scheduler_core.intake.changes import last_written, recorded_form

Raw = dict[str, Any]

WATCH_SECONDS = 60
SILENT_SECONDS = 75  # A watch that is alive ends, or sends a bookmark, sooner.
CAUGHT_UP_SECONDS = 0.7  # The changes that a watch has missed come with no such pause between them.
SURELY_CAUGHT_UP_SECONDS = 5  # Until then, changes that come late are still dated back.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
LONGEST_OUTAGE_PAUSE = 4.0  # Shorter, since a server that is down takes no harm, and keeps changes only briefly.

_OLDEST_KEPT = re.compile(r"too old resource version: [0-9]+ \(([0-9]+)\)")
_TEMPLATES = ("WorkflowTemplate", "ClusterWorkflowTemplate")

log = logging.getLogger(__name__)


class WatchHost(Protocol):
    server: ApiServer
    journal: Journal

    def notice(self, given: Raw) -> None: ...

    def complain(self, error: ApiError) -> str: ...


class KindWatcher:
    def __init__(self, host: WatchHost, kind: str, endpoints: list[Endpoint], absent_until: float) -> None:
        """A kind that is new to the journal is known to have had no objects until `absent_until`."""
        self.endpoints = endpoints
        self.stopped = threading.Event()
        self._host, self._journal, self._kind = host, host.journal, kind
        self._selectors = SELECTORS.get(kind, {})
        self._unreadable: set[str] = set()
        self._list_at = ""  # The resourceVersion for the next list. Empty for the latest.
        self._is_behind = True  # Whether changes may come that happened before the watch was opened.
        self._contact: float | None = None  # While the watch is open: when it last showed life.
        with self._journal.lock:
            # A CRD that has just appeared is watched from its beginning.
            first = "" if self._journal.until is None else "1"
            self._cursor = self._journal.cursors.setdefault(kind, WatchCursor(first, absent_until))
            self._journal.problems[kind] = STARTING
        self._earliest = self._cursor.heard  # That the next change can have happened.

    def note_time(self, now: float) -> None:
        """Nothing was missed up to now, if the watch is open and has caught up. The caller holds the lock."""
        if self._contact is not None and (not self._is_behind or now > self._contact + CAUGHT_UP_SECONDS):
            self._journal.problems.pop(self._kind, None)
            self._cursor.heard = round(max(self._cursor.heard, min(now, self._contact + SILENT_SECONDS)), 3)
            self._cursor.was_listed, self._list_at = True, ""
            self._is_behind &= now < self._contact + SURELY_CAUGHT_UP_SECONDS

    def run(self) -> None:
        pause = FIRST_PAUSE
        while not self.stopped.is_set():
            started = time.monotonic()
            try:
                if not self._cursor.version:
                    self._list()
                self._watch()
                if time.monotonic() - started > 1:
                    pause = FIRST_PAUSE
                    continue
            except ApiError as error:
                before = self._journal.problems.get(self._kind)
                pause = FIRST_PAUSE if before is None or (error.is_expired and before != STARTING) else pause
                self._recover(error)
            except Exception as error:
                log.exception("a watch hit a bug", extra={"kind": self._kind})
                self._recover(ApiError(HTTPStatus.INTERNAL_SERVER_ERROR, type(error).__name__))
            self.stopped.wait(pause * random.uniform(0.5, 1))
            is_down = self._journal.problems.get(self._kind) == "unreachable"
            pause = min(pause * 2, LONGEST_OUTAGE_PAUSE if is_down else LONGEST_PAUSE)

    def _recover(self, error: ApiError) -> None:
        self._lose_contact(STARTING if error.is_expired else self._host.complain(error))
        if error.is_expired:
            # The message names the oldest version that can still be watched from. Starting there loses only what
            # the server has lost too. In a busy cluster that moves on while we list, so it gets one try.
            oldest = _OLDEST_KEPT.search(str(error))
            with self._journal.lock:
                self._list_at, self._cursor.version = oldest[1] if oldest and not self._list_at else "", ""
        elif error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.INTERNAL_SERVER_ERROR):
            self.endpoints = [*self.endpoints[1:], self.endpoints[0]]  # Converting to this version may be what fails.

    def _lose_contact(self, problem: str) -> None:
        with self._journal.lock:
            if self._is_behind:
                self._cursor.heard = self._earliest
            elif self._contact is not None and self._host.server.now() > self._contact + SILENT_SECONDS:
                # A connection can be dead for long before that is noticed, as when a laptop sleeps.
                self._cursor.heard = min(self._cursor.heard, self._contact)
            self._earliest = self._cursor.heard = max(self._earliest, self._cursor.heard)
            self._contact, self._is_behind = None, True
            self._journal.problems[self._kind] = problem

    def _list(self) -> None:
        server, journal, started = self._host.server, self._journal, self._host.server.now()
        exact = {"resourceVersion": self._list_at, "resourceVersionMatch": "Exact"} if self._list_at else {}
        is_opening, lost_at = journal.until is None, self._earliest
        with journal.lock:
            unseen, version, latest = set(journal.objects.get(self._kind, ())), "", lost_at

        def put(at: float, key: str, uid: str, manifest: bytes | None) -> bool:
            """With its gap, so that no crash can come between the two."""
            with journal.lock:
                differs = journal.put(at, self._kind, key, uid, manifest, 0 if manifest else started)
                if differs and not is_opening and self._kind != "Event":
                    journal.add_gap(lost_at, server.now(), self._kind)
            return differs

        for page in server.pages(self.endpoints[0], "", **self._selectors, **exact):
            version = page.resource_version
            for given in page.items():
                self._wait_for_room()
                at = lost_at if is_opening else min(max(last_written(given), lost_at), server.now())
                key, uid = _key(given), given["metadata"]["uid"]
                unseen.discard(key)
                if (known := journal.get(self._kind, key)) and known.uid != uid:
                    put(lost_at, key, known.uid, None)
                if put(at, key, uid, self._stripped(given)):
                    latest = max(latest, at)
        for key in sorted(unseen):
            put(lost_at, key, "", None)
        with journal.lock:
            # A Workload can come and go without a trace. Other objects seldom do.
            if self._kind == "Workload" and self._cursor.was_listed and not is_opening:
                journal.add_gap(lost_at, started, self._kind)
            self._earliest = self._cursor.heard = latest if exact else max(started, latest)
            self._cursor.version, self._cursor.was_listed, self._is_behind = version, True, bool(exact)

    def _watch(self) -> None:
        server, endpoint, version = self._host.server, self.endpoints[0], self._cursor.version
        newest = next(server.pages(endpoint, limit="1")).resource_version if self._is_behind else version
        if _order(newest) < _order(version):
            raise ApiError(HTTPStatus.GONE, "etcd was restored from a backup")
        for event in server.watch(endpoint, version, WATCH_SECONDS, self._show_life, **self._selectors):
            if self.stopped.is_set():
                return
            if self._journal.is_full:
                self._lose_contact(STARTING)
                self._wait_for_room()
                return
            self._take(event, newest)
        with self._journal.lock:
            self._show_life()
            self.note_time(server.now())
            self._contact = None

    def _wait_for_room(self) -> None:
        while self._journal.is_full and not self.stopped.wait(0.2):
            pass

    def _show_life(self) -> None:
        now = self._host.server.now()
        if self._contact is not None and now > self._contact + SILENT_SECONDS:
            raise ApiError(0, "a watch has been silent for too long")
        self._contact = now

    def _take(self, event: WatchEvent, newest: str) -> None:
        self._show_life()
        given, at = event.object, self._host.server.now()
        metadata, is_change = given["metadata"], event.type != "BOOKMARK"
        is_late = self._is_behind and _order(metadata["resourceVersion"]) <= _order(newest)
        if is_late:
            at = min(max(last_written(given), self._earliest), at)
        manifest = self._stripped(given) if is_change else None
        with self._journal.lock:
            if is_change:
                self._journal.put(at, self._kind, _key(given), metadata["uid"], manifest)
            if event.type == "DELETED":
                latest = self._host.server.now() if is_late and not metadata.get("deletionTimestamp") else 0
                self._journal.put(at, self._kind, _key(given), metadata["uid"], None, latest)
            self._cursor.version, self._cursor.heard = metadata["resourceVersion"], max(at, self._cursor.heard)
            self._earliest, self._is_behind = at, is_late

    def _stripped(self, given: Raw) -> bytes | None:
        """One that cannot be read stays as it was last recorded."""
        self._host.notice(given)
        try:
            return recorded_form(given, self._templates())
        except Exception:  # Its text could quote what must not be kept.
            key = _key(given)
            if key not in self._unreadable:
                self._unreadable.add(key)
                log.warning("an object cannot be read, so its changes are not recorded", extra={self._kind: key})
            known = self._journal.get(self._kind, key)
            return bytes(known.body) if known and known.uid == given["metadata"]["uid"] else None

    def _templates(self) -> Iterable[bytes]:
        if self._kind != "Workflow":
            return ()
        with self._journal.lock:
            return [bytes(each.body) for kind in _TEMPLATES for each in self._journal.objects.get(kind, {}).values()]


def _key(given: Raw) -> str:
    metadata = given["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])


def _order(version: str) -> tuple[int, str]:
    """The resourceVersions of one kind are whole numbers that grow."""
    return len(version), version
