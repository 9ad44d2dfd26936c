"""The socket on which a replay's cycles arrive.

Each socket is a cursor into the database. Stored and live cycles come the same way, so there is no
seam between them, and a slow reader holds up nobody and makes nothing pile up.
"""

import asyncio
import logging
from typing import Any

import msgspec
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import Error

from dashboard.api.watch import Snapshot, watching
from dashboard.monitoring import SOCKETS
from dashboard.responses import Problem
from dashboard.security import identity
from dashboard.security.access import find_replay, may
from replay.models import Replay

FINISHED = 1000
TRY_AGAIN = 1013
ACCESS_ENDED = 4403

log = logging.getLogger(__name__)


class CyclesConsumer(AsyncWebsocketConsumer):
    # The watch listens to the channel layer for us. Here a lost Redis would close the socket.
    channel_layer_alias = "none"

    _feed: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        try:
            replay = await database_sync_to_async(self._admit)()
        except (Problem, Error):
            await self.close()
            return
        await self.accept()
        self._feed = asyncio.create_task(self._follow(replay))

    async def disconnect(self, code: int) -> None:
        if self._feed:
            self._feed.cancel()

    def _admit(self) -> Replay:
        request = self._request = identity.from_scope(self.scope)
        after = request.GET.get("after", "0")
        if not after.removeprefix("-").isdecimal() or len(after) > 18:
            raise Problem("`after` must be a whole number.")
        self._cursor = int(after)
        return find_replay(request, self.scope["url_route"]["kwargs"]["replay_id"])

    async def _follow(self, replay: Replay) -> None:
        self._told: dict[str, Any] = {}
        code: int | None = None
        with SOCKETS.track_inprogress():
            try:
                async with watching(replay) as watch:
                    # Our own read first: the watch's may be older, from before the replay was shared.
                    snapshot, newer = Snapshot(replay), watch.snapshot.superseded
                    while (code := await self._catch_up(snapshot)) is None:
                        if self._cursor >= (snapshot.replay.cycles if snapshot.replay else 0):
                            await newer.wait()
                        if newer.is_set():
                            snapshot, newer = watch.snapshot, watch.snapshot.superseded
            except Error as error:
                log.warning("could not reach the database", extra={"error": str(error)})
            except OSError:  # The viewer has gone.
                return
        await self.close(code or TRY_AGAIN)

    async def _catch_up(self, snapshot: Snapshot) -> int | None:
        """Send one message if there is news. Return a close code once there will be no more."""
        replay = snapshot.replay
        if replay is None or not may(self._request, replay, "read"):
            return ACCESS_ENDED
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
