"""The recorder's main thread: it stores what the watches have seen, drops what is too old, and reports problems."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import connection

from replay import problems
from replay.recorder.discovery import Discovery
from replay.recorder.journal import JournalEntry
from replay.recorder.writer import Writer
from replay.storage.outages import OUTAGES, DiskFull
from replay.storage.retention import expire

STORE_SECONDS = 0.4
EXPIRE_SECONDS = 10

log = logging.getLogger(__name__)


class ClusterRecorder:
    def __init__(self, discovery: Discovery) -> None:
        self._discovery, self._journal = discovery, discovery.journal
        self._writer = Writer(self._journal.cluster, self._journal.all_objects())
        self._unstored: JournalEntry | None = None
        self._said: dict[str, str] = {}

    def run(self, stop: threading.Event, beat: Callable[[], None]) -> None:
        """Until `stop`. Raises Refused and LeaseLost, and the database's errors if the last changes are not stored."""
        threading.Thread(target=self._discovery.run, daemon=True).start()
        expire_at = 0.0
        while not stop.wait(STORE_SECONDS):
            if self._discovery.ending:
                raise self._discovery.ending
            failure = {}
            try:
                if time.monotonic() >= expire_at:
                    expire_at = time.monotonic() + EXPIRE_SECONDS
                    expire(self._journal.cluster)
                self._store()
                beat()
            except OUTAGES as error:
                failure = self._note_failure(error)
            self._report(failure)
        if self._unstored is not None:
            self._store()
        self._store(is_last=True)

    def _store(self, is_last: bool = False) -> None:
        if self._unstored is None:
            with self._journal.lock:
                self._unstored = self._journal.take(self._discovery.heard())
        self._writer.store(self._unstored, is_last)
        self._unstored = None

    def _note_failure(self, error: Exception) -> dict[str, str]:
        failure = {problems.STORE: "full" if isinstance(error, DiskFull) else "unavailable"}
        self._discovery.causes["unavailable"] = str(error).strip()
        with suppress(*OUTAGES):
            self._writer.note(failure)
        connection.close()
        return failure

    def _report(self, failure: dict[str, str]) -> None:
        """Each problem is logged once, and so is their end."""
        with self._journal.lock:
            current = self._journal.problems | failure
        if problems.STARTING in current.values() and not failure:
            return
        sentences = problems.in_words(current)
        for problem in sorted(sentences.keys() - self._said.keys()):
            cause = f" ({causes[problem]})" if problem in (causes := self._discovery.causes) else ""
            log.warning("%s%s. What is stored is safe, and the recorder keeps trying.", sentences[problem], cause)
        if self._said and not sentences:
            log.warning("Everything is being recorded now.")
        self._said = sentences
