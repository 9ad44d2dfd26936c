"""What was read from the user's files, and everything that the replay assumes."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.security.access import may, replay_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.summary import input_sections


@replay_view()
def reading(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster = store.cluster(replay)
    summary = store.summary(replay)
    context = {
        "sections": input_sections(cluster, summary["assumptions"] if summary else cluster.reading.assumptions),
        "complete": summary is not None,
        "editable": cluster.history is None and may(request, replay, "work"),
    }
    return render(request, "viewer/panels/reading.html", context)
