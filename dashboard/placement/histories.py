"""The pod history of each replay, kept in memory for the few that are being looked at."""

from collections.abc import Callable
from functools import lru_cache
from threading import Lock

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from dashboard.security.access import replay_view
from dashboard.viewer.timelines import KEPT
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.placement.history import PodHistory


class _PodFollower:
    def __init__(self) -> None:
        self.lock = Lock()
        self._history: PodHistory | None = None
        self._frames = 0

    def catch_up(self, replay: Replay) -> PodHistory:
        self._history = self._history or PodHistory(store.cluster(replay))
        if self._frames < replay.frames:
            for frame in store.frames(replay, self._frames):
                self._history.see(frame)
                self._frames += 1
        return self._history


@lru_cache(maxsize=KEPT)
def _follower(replay_id: str, restarts: int) -> _PodFollower:
    return _PodFollower()


def history_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponseBase]:
    """A view for anybody who may read the replay, called as `view(request, replay, history, ...)`."""

    @replay_view()
    def holding(request: HttpRequest, replay: Replay, **parameters: object) -> HttpResponse:
        follower = _follower(replay.id, replay.restarts)
        with follower.lock:
            return view(request, replay, follower.catch_up(replay), **parameters)

    return holding
