"""From a time and a Workload's UID to the cycle in which something happened to it."""

from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.viewer.query import number
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes.cycles import cycle_until, telling_cycle
from scheduler_core.analysis.indexes.index import ALWAYS, Lane, Timeline
from scheduler_core.intake.logs.conditions import SKEW_SECONDS
from scheduler_core.objects.times import parse_time

# By a step of a story: the phases that it leads to.
_PHASES = {"evicted": ("evicting",), "reserved": ("reserved", "running"), "decided": ("reserved", "running")}


@timeline_view
def moment(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    if not (replay.has_report or replay.finished):
        response = render(request, "clusters/opening.html", {"subject": replay})
        response.headers["Refresh"] = "1"
        return response
    history, uid = store.cluster(replay).history, request.GET.get("uid")
    key = next((each.key for each in (history.watched if history else ()) if each.metadata.uid == uid), "")
    if key not in timeline.lanes:
        return redirect(replay)
    at = number(request, "time", 0) - parse_time(timeline.start)
    cycle = _cycle(timeline, timeline.lanes[key], at, request.GET.get("what", ""), int(number(request, "earlier", 0)))
    address = replay.get_absolute_url() if cycle is None else reverse("cycle", args=[replay.id, cycle])
    return redirect(f"{address}?{urlencode({'selected': f'workload:{key}', 'tab': 'why'}, safe='/:')}")


def _cycle(timeline: Timeline, lane: Lane, at: float, what: str, earlier: int) -> int | None:
    """A story tells whole seconds, so `earlier` counts the steps of that sort before it in the same second."""
    marks = [(step.at, step.cycle) for step in lane.steps if step.phase in _PHASES.get(what, ()) and step.at != ALWAYS]
    marks += [(strike.at, strike.cycle) for strike in lane.strikes if what in ("preempts", "decided")]
    near = sorted((when, cycle) for when, cycle in marks if at - 1e-3 <= when < at + SKEW_SECONDS + 1)
    if not near:
        return telling_cycle(timeline, lane)
    return cycle_until(timeline, near[min(max(earlier, 0), len(near) - 1)][1])
