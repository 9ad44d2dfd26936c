"""The overview of a big cluster: in the timeline's place, and as data."""

from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.responses import Problem, json_response
from dashboard.viewer.timelines import KEPT, timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.overview.document import teams_document
from scheduler_core.analysis.overview.figures import Overview, overview_of

MOST_TEAMS = 200


@lru_cache(maxsize=KEPT)
def _kept(replay_id: str, restarts: int) -> list[Overview]:
    """Filled on first use. Two panels show it, and it takes a second or two for the largest dumps."""
    return []


def stored_overview(replay: Replay, timeline: Timeline) -> Overview:
    if not replay.has_report:
        raise Problem(f"There is no overview: the replay's status is {replay.status}.", 409)
    if not timeline.branches:
        raise Problem("There is no overview: the input has no ClusterQueue.", 409)
    if not (kept := _kept(replay.id, replay.restarts)):
        kept.append(overview_of(store.replayed(replay, timeline)))
    return kept[0]


@timeline_view
def teams(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    document = teams_document(stored_overview(replay, timeline), MOST_TEAMS)
    return render(request, "document/document.html", {"replay": replay, "document": document})


@timeline_view
def as_data(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response(stored_overview(replay, timeline))
