"""The routes of recorded clusters. docs/api.md describes them. Times in their answers are seconds since 1970."""

from typing import Literal

import msgspec
from django.http import HttpRequest, HttpResponse
from msgspec import Struct

from dashboard.api.views import Accepted, manage
from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import allow_methods, cluster_view, visible
from dashboard.stretches import replay_of
from replay import problems
from replay.models import RecordedCluster
from replay.storage import history, live, window
from replay.work.replays import clean_name
from scheduler_core.analysis.live.stories import Story
from scheduler_core.analysis.live.strip import strip

MOST_FOUND = 50


class ClusterState(Struct):
    id: str
    url: str
    name: str
    status: Literal["stopped", "stalled", "starting", "recording"]
    since: float
    until: float | None
    changes: int
    checks: int
    problems: list[str]


class StretchRequest(Struct, forbid_unknown_fields=True):
    first: str | None = msgspec.field(default=None, name="from")
    last: str | None = msgspec.field(default=None, name="to")


def state(cluster: RecordedCluster) -> ClusterState:
    status = cluster.status
    said = [f"{each}." for each in problems.in_words(cluster.problems).values() if status != "stopped"]
    counts = cluster.changes, cluster.checks
    url = cluster.get_absolute_url()
    return ClusterState(cluster.id, url, cluster.name, status, cluster.since, cluster.until, *counts, said)


def clusters(request: HttpRequest) -> HttpResponse:
    allow_methods(request, "GET")
    return json_response({"clusters": list(map(state, visible(request, RecordedCluster)))})


@cluster_view("read", "GET", "PATCH", "DELETE")
def detail(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    return manage(request, cluster, lambda: state(cluster))


@cluster_view()
def now(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    return json_response({**msgspec.to_builtins(live.now(cluster)), "check": live.latest_check(cluster)})


@cluster_view()
def past(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    span = window.stretch(cluster, request.GET.get("from"), request.GET.get("to"))
    drawn = msgspec.to_builtins(strip(live.samples(cluster, span.first, span.last), span.first, span.last))
    gaps = [(gap.first, gap.last) for gap in history.workload_gaps(cluster, span.first, span.last)]
    return json_response({"from": span.first, "to": span.last, "gaps": gaps, **drawn})


@cluster_view()
def workloads(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    return json_response({"workloads": found(request, cluster)[:MOST_FOUND]})


def found(request: HttpRequest, cluster: RecordedCluster) -> list[Story]:
    """One more than are shown, if there are more."""
    if not (name := clean_name(request.GET.get("name", ""))):
        raise Problem("Give `name` a job's name, or a part of it.")
    return live.search(cluster, name, MOST_FOUND + 1)


@cluster_view("work", "POST")
def new_replay(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    asked = json_body(request, StretchRequest) if request.body.strip() else StretchRequest()
    replay = replay_of(request, cluster, window.stretch(cluster, asked.first, asked.last))
    return json_response(Accepted(replay.id, replay.get_absolute_url()), 202)
