"""The page of a recorded cluster, and those of its workloads."""

import re
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.api import clusters as api
from dashboard.responses import Problem
from dashboard.security.access import cluster_view, may
from dashboard.stretches import around, replay_of
from replay.models import RecordedCluster
from replay.storage import history, live, window
from replay.work.checks import latest_failure
from replay.work.replays import clean_name
from scheduler_core.analysis.live import telling
from scheduler_core.analysis.live.documents import agreement_in_words, finding_cards, queue_table
from scheduler_core.analysis.recorded.caveats import gaps_of


def _context(request: HttpRequest, cluster: RecordedCluster) -> dict[str, Any]:
    return {"cluster": cluster, "can_open": may(request, cluster, "work"), "owned": may(request, cluster, "own")}


@cluster_view()
def cluster_page(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    return render(request, "clusters/cluster.html", _panels(request, cluster))


@cluster_view()
def panels(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    return render(request, "clusters/panels.html", _panels(request, cluster))


def _panels(request: HttpRequest, cluster: RecordedCluster) -> dict[str, Any]:
    now, check, until = live.now(cluster), live.latest_check(cluster), cluster.until or cluster.since
    return _context(request, cluster) | {
        "state": api.state(cluster),
        "now": now,
        "running": sum(queue.running for queue in now.queues),
        "waiting": sum(queue.waiting for queue in now.queues),
        "waits": [(each, until - each.at) for each in now.longest_waiting],
        "queues": [queue_table(now, until)] if now.queues else [],
        "check": check,
        "failure": latest_failure(cluster),
        "findings": check and finding_cards(check),
        "agreement": check and agreement_in_words(check),
        "gaps": check and list(gaps_of(history.gaps(cluster, check.first, until))),
    }


@cluster_view()
def search(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    name = clean_name(request.GET.get("name", ""))
    found = api.found(request, cluster) if name else []
    if len(found) == 1:
        return redirect("cluster-story", cluster.id, found[0].uid)
    rows = [(each, telling.state_of(each)) for each in found[: api.MOST_FOUND]]
    context = {"name": name, "rows": rows, "has_more": len(found) > len(rows)}
    return render(request, "clusters/search.html", _context(request, cluster) | context)


@cluster_view()
def story(request: HttpRequest, cluster: RecordedCluster, uid: str) -> HttpResponse:
    told = live.stories(cluster, [clean_name(uid)]).get(uid)
    if told is None:
        raise Problem("The history has no such workload. It may have been deleted before the history begins.", 404)
    # A preemptor that was listed after its victim had no name yet.
    others = live.stories(cluster, {step.other for step in told.steps if step.other})
    for step in told.steps:
        step.other_job = others[step.other].job if step.other in others else step.other_job
    has_ended = told.is_gone or told.phase == "finished"
    end = told.steps[-1].at if has_ended else cluster.until or cluster.since
    context = {
        "story": told,
        "state": telling.state_of(told),
        "has_ended": has_ended,
        "headline": telling.headline(told),
        "lines": telling.lines(told),
        "known": others,
        "gaps": list(gaps_of(history.workload_gaps(cluster, told.created, end + 1))),
    }
    return render(request, "clusters/story.html", _context(request, cluster) | context)


@cluster_view("work", "POST")
def open_stretch(request: HttpRequest, cluster: RecordedCluster) -> HttpResponse:
    """Takes `from` and `to`, or the stretch around `time`. With `uid`, the replay opens on that workload."""
    form = request.POST
    if not re.fullmatch(r"([0-9]{1,11}(\.[0-9]+)?)?", form.get("time", "")):
        raise Problem("`time` must be in seconds since 1970.")
    moment = float(form.get("time") or cluster.until or 0)
    is_given = "from" in form or "to" in form
    span = window.stretch(cluster, form.get("from"), form.get("to")) if is_given else around(cluster, moment)
    replay = replay_of(request, cluster, span)
    if not form.get("uid"):
        return redirect(replay)
    query = urlencode({name: form[name] for name in ("time", "uid", "what", "earlier") if form.get(name)})
    return redirect(f"{reverse('moment', args=[replay.id])}?{query}")
