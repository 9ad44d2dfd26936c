"""Where the replay ended up, with one click from each waiting workload to the reason."""

from collections import Counter
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.viewer.examples import EXAMPLES
from dashboard.viewer.labels import telling_cycle
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from scheduler_core.analysis.indexes.cycles import cycle_from, next_decision
from scheduler_core.analysis.indexes.index import ALWAYS, Lane, Timeline
from scheduler_core.analysis.indexes.strokes import eviction_in_words
from scheduler_core.text.outcomes import OUTCOMES
from scheduler_core.text.wording import counted, duration

MOST_WAITING = 20
MOST_EVICTED = 8

ENDINGS = {
    "settled": "Nothing more can happen after {extent}.",
    "repeats": "It never settles. The replay stopped after {extent}, having proven that it repeats for ever.",
    "stuck": "Nothing changes after {extent}: the same heads would be tried in vain for ever.",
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
    evictions = sum(lanes[key].evictions for key in evicted)
    tallies = {
        "running": phases["running"] + phases["evicting"],
        "waiting": len(waiting),
        "finished": phases["finished"],
        "eviction" if evictions == 1 else "evictions": evictions,
    }
    context = {
        "replay": replay,
        "example": EXAMPLES.get(replay.details.get("example", "")),
        "ending": _ending(timeline),
        "ended": timeline.ending is not None,
        "tallies": tallies if lanes else None,
        "waiting": [_waiting(timeline, key, lanes[key]) for key in waiting[:MOST_WAITING]],
        "more_waiting": len(waiting[MOST_WAITING:]),
        "evicted": [_evicted(timeline, key, lanes[key]) for key in evicted[:MOST_EVICTED]],
        "more_evicted": len(evicted[MOST_EVICTED:]),
    }
    return render(request, "viewer/panels/summary.html", context)


def _ending(timeline: Timeline) -> str:
    seconds = timeline.end - timeline.begin
    cycles = counted(timeline.last_cycle - timeline.first_cycle + 1 if timeline.ticks else 0, "cycle")
    extent = f"{cycles} ({duration(seconds if seconds < 10 else round(seconds))})"
    if timeline.ending is None:
        return f"So far: {extent}."
    if timeline.ending.reason == "settled" and not timeline.ticks:
        return "Nothing is ready to be scheduled, so no cycle runs."
    stuck = timeline.endless is not None and next_decision(timeline, timeline.endless.cycle) is None
    return ENDINGS["stuck" if stuck else timeline.ending.reason].format(extent=extent)


def _waiting(timeline: Timeline, key: str, lane: Lane) -> Item:
    if lane.steps[-1].phase == "reserved":
        state = "holds quota, not admitted"
    elif not lane.tries:
        state = "never tried"
    else:
        state = "evicted" if lane.tries[-1].outcome == "admitted" else OUTCOMES[lane.tries[-1].outcome][0].lower()
    return Item(
        key, timeline.name_of(key), f"{lane.queue or 'no ClusterQueue'} · {state}", telling_cycle(timeline, lane)
    )


def _evicted(timeline: Timeline, key: str, lane: Lane) -> Item:
    first = next(step for step in lane.steps if step.phase == "evicting" and step.at != ALWAYS)
    again = f" · {lane.evictions:,} in all" if lane.evictions > 1 else ""
    cause = eviction_in_words(timeline, first.reason, first.by)
    return Item(key, timeline.name_of(key), cause + again, cycle_from(timeline, first.cycle) or None)
