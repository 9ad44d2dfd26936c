"""Where the replay ended up, with one click from each waiting workload to the reason."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.security.access import may
from dashboard.viewer.examples import EXAMPLES
from dashboard.viewer.panels.overview import stored_overview
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.forecast.present import can_carry_on
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.overview.document import waiting_section
from scheduler_core.analysis.overview.figures import has_overview
from scheduler_core.analysis.summary import MOST_OF_A_CAUSE, end_state
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.document import Text


@timeline_view
def summary(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    document = end_state(store.cluster(replay), timeline)
    if replay.has_report and has_overview(timeline) and (overview := stored_overview(replay, timeline)).waiting:
        others = [each for each in document.sections if each.id != "waiting"]
        document.sections = [waiting_section(overview, MOST_OF_A_CAUSE, timeline.last_cycle or None), *others]
    if example := EXAMPLES.get(replay.details.get("example", "")):
        document.blocks.insert(0, Text(f"{example.story} {example.origin}", quiet=True))
    return render(request, "document/document.html", {"replay": replay, "document": document})


@timeline_view
def onward(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    """For an input that records a past."""
    waits = timeline.ending is not None and bool(timeline.ending.final.waiting)
    context = {
        "replay": replay,
        "has_quotas": bool(store.cluster(replay).all(ClusterQueue)),
        "waits": waits,
        "can_carry_on": waits and may(request, replay, "work") and can_carry_on(store.cluster(replay)),
    }
    return render(request, "viewer/panels/onward.html", context)
