"""The timeline index of each replay, kept in memory for the few that are being looked at.

A replay that has its report has a stored index. Any other is followed: each request feeds
the index the frames that were stored since the last one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock

from django.http import HttpRequest, HttpResponse

from dashboard.security.access import View, replay_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes.builder import TimelineBuilder
from scheduler_core.analysis.indexes.index import Timeline, decode

KEPT = 8


class _TimelineFollower:
    def __init__(self) -> None:
        self.lock = Lock()
        self._stored: Timeline | None = None
        self._builder: TimelineBuilder | None = None
        self._frames = 0

    def catch_up(self, replay: Replay) -> Timeline:
        if self._stored is None and self._frames < replay.frames and replay.has_report:
            self._stored = decode(store.blob(replay, "timeline") or b"")
        if self._stored is not None:
            self._builder = None
            return self._stored
        if self._frames < replay.frames:
            self._builder = self._builder or TimelineBuilder(store.cluster(replay))
            for frame in store.frames(replay, self._frames):
                self._builder.see(frame)
                self._frames += 1
        return self._builder.timeline if self._builder else Timeline()


@lru_cache(maxsize=KEPT)
def _follower(replay_id: str, restarts: int) -> _TimelineFollower:
    return _TimelineFollower()


@contextmanager
def timeline_of(replay: Replay) -> Iterator[Timeline]:
    """The index, which does not grow while it is held."""
    follower = _follower(replay.id, replay.restarts)
    with follower.lock:
        yield follower.catch_up(replay)


def timeline_view(view: Callable[..., HttpResponse]) -> View:
    """A view for anybody who may read the replay, called as `view(request, replay, timeline, ...)`."""

    @replay_view()
    def holding(request: HttpRequest, replay: Replay, **parameters: object) -> HttpResponse:
        with timeline_of(replay) as timeline:
            return view(request, replay, timeline, **parameters)

    return holding
