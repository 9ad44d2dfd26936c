"""What all sockets share, and the one on which a replay's cycles arrive.

Each socket is a cursor into the database. Stored and live cycles come the same way, so there is no
seam between them, and a slow reader holds up nobody and makes nothing pile up.
"""

import asyncio
import logging
from typing import Any, ClassVar

import msgspec
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import Error

from dashboard.api.watch import Snapshot, watching
from dashboard.monitoring import SOCKETS
from dashboard.responses import Problem
from dashboard.security import identity
from dashboard.security.access import find, may
from replay.models import Replay, Subject

FINISHED = 1000
TRY_AGAIN = 1013
ACCESS_ENDED = 4403

log = logging.getLogger(__name__)


class SubjectConsumer(AsyncWebsocketConsumer):
    """Follows a replay or a recorded cluster, for as long as the viewer may read it."""

    model: ClassVar[type[Subject]]
    # The watch listens to the channel layer for us. Here a lost Redis would close the socket.
    channel_layer_alias = "none"
    _feed: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        try:
            subject = await database_sync_to_async(self.admit)()
        except (Problem, Error):
            await self.close()
            return
        await self.accept()
        self._feed = asyncio.create_task(self._follow(subject))

    async def disconnect(self, code: int) -> None:
        if self._feed:
            self._feed.cancel()

    def admit(self) -> Subject:
        self.request = identity.from_scope(self.scope)
        return find(self.request, self.model, self.scope["url_route"]["kwargs"]["subject_id"])

    async def catch_up(self, snapshot: Snapshot) -> int | None:
        """Send one message if there is news. Return a close code once there will be no more."""
        raise NotImplementedError

    def is_behind(self, snapshot: Snapshot) -> bool:
        """Whether there is more to send of that snapshot."""
        return False

    async def _follow(self, subject: Subject) -> None:
        code: int | None = None
        with SOCKETS.track_inprogress():
            try:
                async with watching(subject) as watch:
                    # Our own read first: the watch's may be older, from before the subject was shared.
                    snapshot, newer = Snapshot(subject), watch.snapshot.superseded
                    while (code := await self._tell(snapshot)) is None:
                        if not self.is_behind(snapshot):
                            await newer.wait()
                        if newer.is_set():
                            snapshot, newer = watch.snapshot, watch.snapshot.superseded
            except Error as error:
                log.warning("could not reach the database", extra={"error": str(error)})
            except OSError:  # The viewer has gone.
                return
        await self.close(code or TRY_AGAIN)

    async def _tell(self, snapshot: Snapshot) -> int | None:
        if snapshot.subject is None or not may(self.request, snapshot.subject, "read"):
            return ACCESS_ENDED
        return await self.catch_up(snapshot)


class CyclesConsumer(SubjectConsumer):
    model = Replay

    def admit(self) -> Subject:
        replay = super().admit()
        after = self.request.GET.get("after", "0")
        if not after.removeprefix("-").isdecimal() or len(after) > 18:
            raise Problem("`after` must be a whole number.")
        self._cursor, self._told = int(after), dict[str, Any]()
        return replay

    def is_behind(self, snapshot: Snapshot) -> bool:
        return isinstance(snapshot.subject, Replay) and self._cursor < snapshot.subject.cycles

    async def catch_up(self, snapshot: Snapshot) -> int | None:
        replay = snapshot.subject
        assert isinstance(replay, Replay)
        cycles, self._cursor = await snapshot.cycles_after(self._cursor)
        behind = self._cursor < replay.cycles
        state: dict[str, Any] = {"status": replay.status, "hasReport": replay.has_report}
        if replay.error:
            state["error"] = replay.error
        message: dict[str, Any] = {"cycles": cycles} if cycles else {}
        if state != self._told and not (behind and replay.has_report) and not (behind and replay.finished):
            message |= state
            self._told = state
        if message:
            await self.send(text_data=msgspec.json.encode(message).decode())
        return FINISHED if replay.finished and not behind else None


class NoSuchSocket(AsyncWebsocketConsumer):
    channel_layer_alias = "none"

    async def connect(self) -> None:
        await self.close()
