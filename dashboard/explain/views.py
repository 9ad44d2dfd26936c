from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.responses import Problem
from dashboard.security.access import replay_view
from dashboard.viewer import query
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis import recorded
from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.explain.fairness import fair_preemptors, fairness_section
from scheduler_core.analysis.forecast.present import can_look_ahead
from scheduler_core.analysis.indexes.cycles import cursor, next_decision
from scheduler_core.analysis.indexes.index import Timeline


@timeline_view
def why(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    """One workload, at a cycle or else at the end."""
    key = request.GET.get("workload", "")
    cycle = int(query.number(request, "cycle", 0)) if "cycle" in request.GET else None
    if key not in timeline.lanes:
        raise Problem(f"This replay has no workload {key}{'' if replay.finished else ' yet'}.", 404)
    if cycle is not None and cursor(timeline, cycle) is None:
        raise store.NoSuchCycle(cycle)
    replayed = store.replayed(replay, timeline)
    explanation = explain(replayed, key, cycle)
    steps = timeline.lanes[key].steps
    shrinkable = not timeline.recorded and (
        steps[-1].phase in ("waiting", "reserved") or any(each.by for each in steps)
    )
    awaits_start = replay.has_report and steps[-1].phase == "waiting" and can_look_ahead(replayed.input)
    context = {"replay": replay, "explanation": explanation, "shrinkable": shrinkable, "awaits_start": awaits_start}
    return render(request, "explain/why.html", context)


@replay_view()
def prepare(request: HttpRequest, replay: Replay) -> HttpResponse:
    """Load what every explanation needs, which takes up to a second for a large dump, before one is asked for."""
    recorded.stage(store.cluster(replay))
    return HttpResponse(status=204)


@timeline_view
def fairness(request: HttpRequest, replay: Replay, timeline: Timeline, number: int) -> HttpResponse:
    """Apart from the cycle's own panel, since it has to decide the cycle again."""
    is_wanted = next_decision(timeline, number - 1) == number and fair_preemptors(store.moment(replay, number)[1])
    sections = fairness_section(store.replayed(replay, timeline), number) if is_wanted else []
    return render(request, "document/sections.html", {"replay": replay, "sections": sections})
