"""Where the replay ended up, with one click from each waiting workload to the reason."""

from collections import Counter
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.viewer.examples import EXAMPLES
from dashboard.viewer.timelines import timeline_view
from dashboard.viewer.words import counted, duration, telling_cycle
from replay import store
from replay.models import Replay
from scheduler_core.analysis.timeline.cycles import cycle_from
from scheduler_core.analysis.timeline.index import ALWAYS, Lane, Timeline
from scheduler_core.analysis.timeline.strokes import eviction_in_words

MOST_WAITING = 20
MOST_EVICTED = 8

ENDINGS = {
    "settled": "Nothing more can happen after {extent}.",
    "repeats": "It never settles. The replay stopped after {extent}, having proven that it repeats for ever.",
    "max-cycles": "The replay stopped after {extent}, as its Scenario asks.",
    "cap": "The replay hit its cap after {extent}, with more to come.",
    "recorded": "The recording covers {extent}.",
}


@dataclass(frozen=True, slots=True)
class Item:
    key: str
    name: str
    note: str
    cycle: int | None


@timeline_view
def summary(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    lanes = timeline.lanes
    phases = Counter(lane.steps[-1].phase for lane in lanes.values())
    waiting = [key for key, lane in lanes.items() if lane.steps[-1].phase in ("waiting", "reserved")]
    # Those that never got in come first: an evicted workload is listed again below.
    waiting.sort(key=lambda key: (lanes[key].evictions > 0, key))
    evicted = sorted((key for key, lane in lanes.items() if lane.evictions), key=lambda key: -lanes[key].evictions)
    cycles = counted(timeline.last_cycle - timeline.first_cycle + 1 if timeline.ticks else 0, "cycle")
    extent = f"{cycles} ({duration(timeline.end - timeline.begin)})"
    tallies = {
        "running": phases["running"] + phases["evicting"],
        "waiting": len(waiting),
        "finished": phases["finished"],
        "evictions": sum(lanes[key].evictions for key in evicted),
    }
    context = {
        "replay": replay,
        "example": EXAMPLES.get(replay.details.get("example", "")),
        "ending": ENDINGS[timeline.ending.reason].format(extent=extent) if timeline.ending else f"So far: {extent}.",
        "ended": timeline.ending is not None,
        "tallies": tallies if lanes else None,
        "waiting": [_waiting(timeline, key, lanes[key]) for key in waiting[:MOST_WAITING]],
        "more_waiting": len(waiting[MOST_WAITING:]),
        "evicted": [_evicted(timeline, key, lanes[key]) for key in evicted[:MOST_EVICTED]],
        "more_evicted": len(evicted[MOST_EVICTED:]),
        "assumptions": len((store.summary(replay) or {}).get("assumptions", [])),
    }
    return render(request, "viewer/panels/summary.html", context)


def _waiting(timeline: Timeline, key: str, lane: Lane) -> Item:
    last = lane.steps[-1]
    since = "from the start" if last.at == ALWAYS else f"since {duration(last.at)}"
    state = "holds quota, not admitted" if last.phase == "reserved" else since
    return Item(
        key, timeline.name_of(key), f"{lane.queue or 'no ClusterQueue'} · {state}", telling_cycle(timeline, lane)
    )


def _evicted(timeline: Timeline, key: str, lane: Lane) -> Item:
    first = next(step for step in lane.steps if step.phase == "evicting" and step.at != ALWAYS)
    again = f" · {lane.evictions:,} in all" if lane.evictions > 1 else ""
    cause = eviction_in_words(timeline, first.reason, first.by)
    return Item(key, timeline.name_of(key), cause + again, cycle_from(timeline, first.cycle) or None)
