"""What the node layer's tracks and the search box fetch."""

from django.http import HttpRequest, HttpResponse

from dashboard.placement.histories import history_view
from dashboard.responses import json_response
from dashboard.viewer import query
from dashboard.viewer.timelines import timeline_of
from dashboard.viewer.windows import MOST_RESULTS, MOST_ROWS
from replay.models import Replay
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.analysis.placement import tracks
from scheduler_core.analysis.placement.history import PodHistory


def _window(request: HttpRequest, replay: Replay) -> Window:
    with timeline_of(replay) as timeline:
        return query.window(request, timeline)


@history_view
def pod_lanes(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    offset = int(query.number(request, "offset", 0))
    limit = min(max(int(query.number(request, "limit", 60)), 1), MOST_ROWS)
    text, selected = request.GET.get("filter", ""), query.selected(request, "pod")
    return json_response(tracks.pod_lanes(history, _window(request, replay), text, selected, offset, limit))


@history_view
def agent_lanes(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    return json_response(tracks.agent_lanes(history, _window(request, replay)))


@history_view
def pool_chart(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    return json_response(tracks.pool_chart(history, _window(request, replay)))


@history_view
def pod_chart(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    return json_response(tracks.pod_chart(history, _window(request, replay)))


@history_view
def search(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    results, found = [], sorted(history.matching(request.GET.get("text", "")), key=lambda life: not life.pending)
    for life in found[:MOST_RESULTS]:
        note = f"pod of {life.kin} · {f'on {life.node}' if life.node else 'not placed'}"
        cycle = life.attempts[-1][0] if life.attempts else life.created.cycle
        results.append({"kind": "pod", "id": life.key, "label": life.name, "note": note, "cycle": cycle})
    return json_response({"results": results, "matches": len(found)})
