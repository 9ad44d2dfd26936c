"""Where the replay ended up, with one click from each waiting workload to the reason."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.viewer.examples import EXAMPLES
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.summary import overview
from scheduler_core.text.document import Text


@timeline_view
def summary(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    document = overview(store.cluster(replay), timeline)
    if example := EXAMPLES.get(replay.details.get("example", "")):
        document.blocks.insert(0, Text(f"{example.story} {example.origin}", quiet=True))
    return render(request, "document/document.html", {"replay": replay, "document": document})
