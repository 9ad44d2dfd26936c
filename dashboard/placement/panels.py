"""The node layer's sections of the side panel, and the table of nodes against plugins."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.placement.histories import history_view
from dashboard.responses import Problem
from dashboard.viewer import query
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.explain.doubted import unless_not_known
from scheduler_core.analysis.placement import inspecting
from scheduler_core.analysis.placement.explaining import explain_pod, gang_section, gang_warning
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle
from scheduler_core.analysis.placement.summary import pod_sections
from scheduler_core.analysis.placement.table import attempt_by, node_table
from scheduler_core.analysis.placement.words import PLUGINS, needs
from scheduler_core.text.document import Section

MOST_NODES = 300


def _cycle(request: HttpRequest) -> int | None:
    return int(query.number(request, "cycle", 0)) if "cycle" in request.GET else None


def _life(request: HttpRequest, history: PodHistory) -> PodLifecycle:
    key = request.GET.get("pod", "")
    if key not in history.lifecycles:
        raise Problem(f"This replay has no pod {key}.", 404)
    return history.life_at(key, _cycle(request))


def _sections(request: HttpRequest, replay: Replay, sections: list[Section], lead: str = "") -> HttpResponse:
    return render(request, "document/sections.html", {"replay": replay, "sections": sections, "lead": lead})


@history_view
def summary(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    return _sections(request, replay, pod_sections(history))


@history_view
def cycle(request: HttpRequest, replay: Replay, history: PodHistory, number: int) -> HttpResponse:
    original = history.original(number)
    if original not in history.steps:
        return _sections(request, replay, [])
    lead = inspecting.headline(history.steps[original][1])
    return _sections(request, replay, inspecting.step_sections(history, original), lead)


@history_view
def gang(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    section = gang_section(history, request.GET.get("workload", ""), _cycle(request))
    return _sections(request, replay, [section] if section else [])


@history_view
def warning(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    text = gang_warning(history, request.GET.get("workload", ""), _cycle(request))
    return render(request, "placement/warning.html", {"warning": text})


@history_view
def why(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    life = _life(request, history)
    explanation = explain_pod(history, life.key, _cycle(request))
    context = {
        "replay": replay,
        "explanation": unless_not_known(store.replayed(replay), explanation),
        "tried": attempt_by(life, _cycle(request)) is not None,
    }
    return render(request, "placement/why.html", context)


@history_view
def nodes(request: HttpRequest, replay: Replay, history: PodHistory) -> HttpResponse:
    """For a pod's last attempt up to a cycle. `state` may ask for the `untouched` dump instead."""
    life = _life(request, history)
    found = attempt_by(life, _cycle(request))
    if found is None:
        raise Problem(f"No scheduler has tried {life.key} by then.", 404)
    number, attempt = found
    untouched, text = request.GET.get("state") == "untouched", request.GET.get("filter", "").lower()
    table = node_table(history.ledger(0) if untouched else history.ledger(number, attempt), life, attempt)
    matching = [row for row in table.rows if text in row.node.lower()]
    context = {
        "life": life,
        "needs": needs(life),
        "cycle": number,
        "table": table,
        "chosen": None if untouched else attempt.node,
        "untouched": untouched,
        "message": table.message if untouched else attempt.message,
        "plugins": [(name, PLUGINS[name]) for name in table.plugins],
        "rows": [(row, [row.result.scores.get(name) for name in table.plugins]) for row in matching[:MOST_NODES]],
        "more": max(len(matching) - MOST_NODES, 0),
    }
    return render(request, "placement/nodes.html", context)
