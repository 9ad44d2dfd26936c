"""Following the row of a replay or a recorded cluster for all of its viewers on this process.

However many sockets are open on it, one task reads its row, when the channel layer says that
it changed or when a timer does. Viewers that have kept up also share the query for new cycles.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.db import Error

from replay.models import Replay, Subject
from replay.storage import store
from replay.work import wakeups

POLL_SECONDS = 0.15
POLL_SECONDS_WITH_LAYER = 1.0

Page = tuple[list[dict[str, Any]], int]

log = logging.getLogger(__name__)


class Snapshot:
    """A subject as one read found it: None if it was deleted."""

    def __init__(self, subject: Subject | None) -> None:
        self.subject = subject
        self.superseded = asyncio.Event()
        self._pages: dict[int, asyncio.Future[Page]] = {}

    async def cycles_after(self, cursor: int) -> Page:
        assert isinstance(self.subject, Replay)
        if cursor >= self.subject.cycles:
            return [], cursor
        if cursor not in self._pages:
            query = database_sync_to_async(store.summaries)(self.subject, cursor)
            self._pages[cursor] = asyncio.ensure_future(query)
            self._pages[cursor].add_done_callback(lambda _: self._pages.pop(cursor))
        # One viewer's leaving must not cancel the query for the others.
        return await asyncio.shield(self._pages[cursor])


class Watch:
    def __init__(self, subject: Subject) -> None:
        self.snapshot = Snapshot(subject)
        self.viewers = 0
        self._id, self._row = subject.id, subject.row
        self._changed = asyncio.Event()
        self._layer = get_channel_layer()
        self.tasks = [asyncio.create_task(self._poll())]
        if self._layer:
            self.tasks.append(asyncio.create_task(self._listen(self._layer)))

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), POLL_SECONDS_WITH_LAYER if self._layer else POLL_SECONDS)
            self._changed.clear()
            try:
                subject = await database_sync_to_async(self._row.first)()
            except Error as error:
                log.warning("could not reach the database", extra={"error": str(error)})
                continue
            old, self.snapshot = self.snapshot, Snapshot(subject)
            old.superseded.set()

    async def _listen(self, layer: Any) -> None:
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(wakeups.group(self._id), channel)
                try:
                    while True:
                        await layer.receive(channel)
                        self._changed.set()
                finally:
                    await layer.group_discard(wakeups.group(self._id), channel)
            except Exception as error:  # Polling carries on without Redis.
                log.warning("could not reach the channel layer", extra={"error": str(error)})
                if (task := asyncio.current_task()) and task.cancelling():
                    return
                await asyncio.sleep(5)


_watches: dict[str, Watch] = {}


@asynccontextmanager
async def watching(subject: Subject) -> AsyncIterator[Watch]:
    watch = _watches[subject.id] = _watches.get(subject.id) or Watch(subject)
    watch.viewers += 1
    try:
        yield watch
    finally:
        watch.viewers -= 1
        if not watch.viewers:
            del _watches[subject.id]
            for task in watch.tasks:
                task.cancel()
