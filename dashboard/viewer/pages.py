"""The two pages: home, and one replay."""

from typing import Any

import msgspec
from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from dashboard.responses import Problem, json_response
from dashboard.security.access import link_key, may, owner_of, visible
from dashboard.viewer.examples import EXAMPLES
from dashboard.viewer.labels import branch_label
from dashboard.viewer.timelines import timeline_view
from replay.models import RecordedCluster, Replay
from replay.storage import store
from replay.work import replays
from scheduler_core.analysis.findings.documents import finding_document
from scheduler_core.analysis.indexes.cycles import cursor, next_decision
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.overview.figures import has_overview, is_big
from scheduler_core.intake.commands import GET_CONFIGURATION, GET_DUMP
from scheduler_core.text.outcomes import PHASES

REPLAYS_PER_PAGE = 10
NAMED_WORKLOADS = 20  # For each finding.
DUMP_COMMAND = f"{GET_DUMP} > dump.yaml\n{GET_CONFIGURATION} >> dump.yaml"


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").replace("\0", "").strip()
    found = visible(request, Replay).filter(name__icontains=text)
    page = Paginator(found, REPLAYS_PER_PAGE).get_page(request.GET.get("page"))
    recent = [(replay, store.findings(replay), may(request, replay, "own")) for replay in page]
    context = {"examples": EXAMPLES.values(), "page": page, "recent": recent, "text": text, "command": DUMP_COMMAND}
    return render(request, "viewer/home.html", context | {"clusters": visible(request, RecordedCluster)})


@require_POST
def start_example(request: HttpRequest, name: str) -> HttpResponse:
    if name not in EXAMPLES:
        raise Problem("There is no such example.", 404)
    example = EXAMPLES[name]
    return redirect(replays.create(example.cluster(), example.title, owner_of(request), details={"example": name}))


@timeline_view
def replay_page(request: HttpRequest, replay: Replay, timeline: Timeline, number: int | None = None) -> HttpResponse:
    place = None if number is None else cursor(timeline, number)
    is_bare = number is None and request.GET.keys() <= {"key"}
    opening = {"cursor": place, "opensOnOverview": is_bare and is_big(store.cluster(replay))}
    known = msgspec.to_builtins(_state(request, replay, timeline) | opening)
    inspected = place is not None and request.GET.get("tab", "cycle") == "cycle"
    context = {"replay": replay, "number": number, "state": known, "inspected": inspected}
    missing = number is not None and replay.finished and place is None
    return render(request, "viewer/replay.html", context, status=404 if missing else 200)


@timeline_view
def state(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    return json_response(_state(request, replay, timeline))


def _state(request: HttpRequest, replay: Replay, timeline: Timeline) -> dict[str, Any]:
    """What the page knows of its replay."""
    findings = store.findings(replay) if replay.has_report else []
    named = {key for finding in findings for key in finding.workloads[:NAMED_WORKLOADS]}
    return {
        "id": replay.id,
        "title": replay.name,
        "status": replay.status,
        "error": replay.error,
        "finished": replay.finished,
        "hasReport": replay.has_report,
        "frames": replay.frames,
        "cycles": replay.cycles,
        "firstCycle": timeline.first_cycle,
        "firstDecision": next_decision(timeline, 0),
        "capped": timeline.ending is not None and timeline.ending.reason == "cap",
        "start": timeline.start,
        "begin": timeline.begin,
        "end": timeline.end,
        "source": "recorded" if timeline.recorded else "simulated",
        "hasKueue": bool(timeline.lanes or timeline.branches),
        "estimated": timeline.estimated,
        "hasRecord": timeline.has_record,
        "hasOverview": has_overview(timeline),
        "hasNodes": timeline.has_nodes,
        "hasTopology": timeline.has_topology,
        "hasLocalUsage": bool(timeline.local_usage),
        "linkKey": link_key(request, replay),
        "canEdit": may(request, replay, "work"),
        "owned": may(request, replay, "own"),
        "accounts": settings.ACCOUNTS,
        "branches": [(name, branch_label(name)) for name in sorted(timeline.branches)],
        "phases": {name: phase.label for name, phase in PHASES.items()},
        "findings": findings,
        "documents": {finding.id: finding_document(finding).as_data() for finding in findings},
        "names": {key: timeline.name_of(key) for key in named if key in timeline.lanes},
    }
