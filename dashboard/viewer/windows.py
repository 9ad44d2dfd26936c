"""What the timeline fetches: one window of one track at a time."""

import msgspec
from django.http import HttpRequest, HttpResponse

from dashboard.responses import json_response
from dashboard.viewer import query
from dashboard.viewer.labels import resource_label, standing_in_words
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from scheduler_core.analysis.indexes import charts, cycles
from scheduler_core.analysis.indexes.cycles import telling_cycle
from scheduler_core.analysis.indexes.index import Timeline, plain_name
from scheduler_core.analysis.indexes.lanes import LaneFilter, lane_page, search

MOST_ROWS = 300
MOST_RESULTS = 10
MOST_BRANCHES = 3


@timeline_view
def lanes(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    text, show, scope = (request.GET.get(name, "") for name in ("filter", "show", "scope"))
    margin = min(max(query.number(request, "margin", 0), 0), 0.4)
    choice = LaneFilter(text, show, scope, query.selected(request, "workload"), margin, "reveal" in request.GET)
    offset = int(query.number(request, "offset", 0))
    limit = min(max(int(query.number(request, "limit", 60)), 1), MOST_ROWS)
    return json_response(lane_page(timeline, query.window(request, timeline), choice, offset, limit))


@timeline_view
def shares(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response(charts.share_chart(timeline, query.window(request, timeline), request.GET.get("scope", "")))


@timeline_view
def local_usage(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response(charts.local_usage_chart(timeline, query.window(request, timeline)))


@timeline_view
def usage(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    """A chart, and what it could show instead. What does not exist falls back to what is busiest."""
    holder: str | None = request.GET.get("of", "")
    if holder not in timeline.branches or not timeline.branches[holder].accounts:
        holder = charts.busiest_root(timeline)
    if holder is None:
        return json_response({"series": [], "resources": []})
    slots = charts.slots_by_pressure(timeline, holder)
    slot = asked if (asked := request.GET.get("resource", "")) in slots else slots[0]
    chart = charts.usage_chart(timeline, query.window(request, timeline), holder, slot)
    resources = [(name, resource_label(account)) for name, account in timeline.branches[holder].accounts.items()]
    return json_response({**msgspec.structs.asdict(chart), "of": holder, "resource": slot, "resources": resources})


@timeline_view
def activity(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response(cycles.activity(timeline, query.window(request, timeline)))


@timeline_view
def near(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response({"cycle": cycles.cycle_near(timeline, query.number(request, "at", 0))})


@timeline_view
def cursor(request: HttpRequest, replay: Replay, timeline: Timeline, number: int) -> HttpResponse:
    return json_response(cycles.cursor(timeline, number))


@timeline_view
def find(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    """Workloads, then queues and cohorts."""
    text = request.GET.get("text", "").strip().lower()
    branches = [name for name in sorted(timeline.branches) if text and text in plain_name(name).lower()][:MOST_BRANCHES]
    results: list[dict[str, object]] = []
    found = search(timeline, text)
    for key in found[: MOST_RESULTS - len(branches)]:
        lane = timeline.lanes[key]
        note = f"{key.partition('/')[0]} · {standing_in_words(lane)}"
        cycle = telling_cycle(timeline, lane)
        results.append({"kind": "workload", "id": key, "label": lane.name, "note": note, "cycle": cycle})
    for kind, _, name in (branch.partition("/") for branch in branches):
        results.append({"kind": kind, "id": name, "label": name, "note": f"{kind} · who holds its quota"})
    # Enter takes the first, which should be what was typed if there is such a thing.
    results.sort(key=lambda result: str(result["label"]).lower() != text)
    return json_response({"results": results, "matches": len(found) + len(branches)})
