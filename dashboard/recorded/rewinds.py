"""Starting a simulated replay from a recorded one, or from the past that a dump tells of."""

import math
from io import BytesIO
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.responses import Problem, json_response
from dashboard.security.access import owner_of, replay_view, visible
from replay.models import Replay
from replay.storage import store
from replay.work import replays
from scheduler_core.analysis import recorded
from scheduler_core.analysis.forecast.present import carried_on
from scheduler_core.analysis.recorded.recording import cycle_to_rewind_to
from scheduler_core.analysis.recorded.rewinding import reach
from scheduler_core.cluster import Cluster
from scheduler_core.intake.files.encoding import as_text
from scheduler_core.intake.schema.mismatches import in_our_words
from scheduler_core.objects.times import format_time

FORWARD = "dump"
ONWARD = "estimate"  # Forward too, with estimated run times.


class RewindRequest(msgspec.Struct, forbid_unknown_fields=True):
    to: str = ""  # One of `recorded.MOMENTS`, FORWARD or ONWARD.
    finding: int | None = None  # Or the index of a recorded finding.


@replay_view("work", "GET", "POST")
def rewind(request: HttpRequest, replay: Replay) -> HttpResponse:
    """GET gives the form, and POST starts the replay."""
    cluster = store.cluster(replay)
    try:
        if request.method == "GET":
            return _form(request, cluster)
        asked = msgspec.json.decode(as_text(BytesIO(request.body)).read(), type=RewindRequest)
        origin = _origin(replay, asked)
        child = _earlier_child(request, replay, origin)
        if child is None:
            name = f"{replay.name}, {origin['words']}"
            child = replays.create(
                _start(replay, cluster, asked), name, owner_of(request), replay, details={"rewind": origin}
            )
    except msgspec.MsgspecError as error:
        raise Problem(f"Send JSON with `to` or `finding`: {in_our_words(error)}", 400) from None
    except recorded.CannotRewind as refusal:
        raise Problem(str(refusal), 400) from None
    return json_response({"id": child.id, "url": child.get_absolute_url()}, status=202)


def _form(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    first, last = (format_time(math.floor(at)).removesuffix("Z") for at in reach(cluster))
    cycle = request.GET.get("cycle", "")
    is_recorded = cluster.history is not None
    context = {"first": first, "last": last, "recorded": is_recorded, "cycle": cycle if is_recorded else ""}
    return render(request, "recorded/rewind.html", context)


def _origin(replay: Replay, asked: RewindRequest) -> dict[str, Any]:
    """What the new replay remembers of where it came from."""
    if asked.finding is not None:
        findings = store.findings(replay)
        if not 0 <= asked.finding < len(findings) or findings[asked.finding].source != "recorded":
            raise Problem("This replay has no such recorded finding.", 400)
        finding = findings[asked.finding]
        cycle = cycle_to_rewind_to(finding)
        return {"words": f"rewound to its {finding.kind.replace('-', ' ')}", "cycle": cycle, "frozen": True}
    to = asked.to.strip()[:100]
    if to.isascii() and to.isdigit():
        return {"words": f"rewound to cycle {int(to):,}", "cycle": int(to)}
    named = {FORWARD: "forward from the dump", ONWARD: "with estimated run times", "start": "rewound to the start"}
    return {"words": named.get(to, f"rewound to {to}")}


def _earlier_child(request: HttpRequest, replay: Replay, origin: dict[str, Any]) -> Replay | None:
    """A replay is a function of its input, so a second click leads to the same one."""
    children = visible(request, Replay).filter(parent=replay).exclude(status__in=("failed", "cancelled"))
    return next((child for child in children if child.details.get("rewind") == origin), None)


def _start(replay: Replay, cluster: Cluster, asked: RewindRequest) -> Cluster:
    if asked.finding is not None:
        return recorded.scene_of(cluster, store.findings(replay)[asked.finding])
    if asked.to == ONWARD:
        return carried_on(cluster)
    if asked.to != FORWARD:
        return recorded.rewind(cluster, asked.to)
    if not recorded.has_dump(cluster):
        raise recorded.CannotRewind("There is no dump to replay: this upload has only a record.")
    return recorded.forward(cluster)
