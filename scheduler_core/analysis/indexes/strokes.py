"""One workload's lane in a window: spans for its phases, and marks for what happened to it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import TypeVar

from scheduler_core.analysis.indexes.cycles import cycle_from
from scheduler_core.analysis.indexes.index import Lane, PhaseChange, PreemptionMark, Timeline
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.text import outcomes
from scheduler_core.text.wording import capitalised, listed

Span = tuple[float, float | None, str]  # From, to (None if it lasts), style.
Mark = tuple[float, str, int, str]  # At, shape, cycle, words.
Event = TypeVar("Event", PhaseChange, PreemptionMark)

PIXELS_PER_MARK = 12
ENDED = ("finished", "deleted")
# When marks would overlap, the first of these is the one that shows.
_SHAPES = ("evicted", "preempting", "admitted", "finished", "requeued", "note")

_time = attrgetter("at")


def spans(lane: Lane, window: Window) -> list[Span]:
    """In a crowded lane, a run of phases that are each too short to see becomes one `repeating` span."""
    steps = lane.steps
    index = max(bisect_right(steps, window.start, key=_time) - 1, 0)
    stop = bisect_right(steps, window.end, key=_time)
    crowded = stop - index > window.pixels // 2
    found: list[Span] = []
    while index < stop:
        step = steps[index]
        blurred = bisect_right(steps, step.at + window.seconds(3), index, key=_time) - 1 if crowded else index
        style, index = ("repeating", blurred) if blurred > index else (step.phase, index + 1)
        start = max(step.at, window.start)
        if found and found[-1][1:] == (start, style):
            start = found.pop()[0]
        if style not in ENDED:
            found.append((start, steps[index].at if index < len(steps) else None, style))
    return found


def marks(timeline: Timeline, lane: Lane, window: Window) -> list[Mark]:
    found: list[Mark] = []
    steps = lane.steps
    for index in _sample(steps, window):
        if index and (event := _event(timeline, steps[index - 1], steps[index])):
            found.append((steps[index].at, event[0], cycle_from(timeline, steps[index].cycle), event[1]))
    for at, cycle in dict.fromkeys((lane.strikes[i].at, lane.strikes[i].cycle) for i in _sample(lane.strikes, window)):
        names = [timeline.name_of(strike.victim) for strike in happening(lane.strikes, at) if strike.cycle == cycle]
        found.append((at, "preempting", cycle_from(timeline, cycle), f"Preempts {listed(names)}"))
    for step in (lane.mishaps[index] for index in _sample(lane.mishaps, window)):
        words = f"It {outcomes.phase_change(step.phase, step.reason)}"
        found.append((step.at, "note", cycle_from(timeline, step.cycle), words))
    return thinned(sorted(found, key=itemgetter(0)), window)


def happening(events: list[Event], at: float) -> list[Event]:
    return events[bisect_left(events, at, key=_time) : bisect_right(events, at, key=_time)]


def _sample(events: list[Event], window: Window) -> Iterator[int]:
    """The indexes of the events in the window: all of them, or a few for each mark that there is room for."""
    for bucket in window.buckets(events, PIXELS_PER_MARK, key=_time):
        yield from bucket[: len(_SHAPES)]


def thinned(found: list[Mark], window: Window) -> list[Mark]:
    """Sorted marks, less those that there is no room for."""
    if len(found) <= len(_SHAPES):
        return found
    kept = []
    for bucket in window.buckets(found, PIXELS_PER_MARK, key=itemgetter(0)):
        run = found[bucket.start : bucket.stop]
        simultaneous = len(run) <= 2 and run[0][0] == run[-1][0]  # The page draws these side by side.
        kept += run if simultaneous else [min(run, key=lambda mark: _SHAPES.index(mark[1]))]
    return kept


def eviction_in_words(timeline: Timeline, reason: str, preemptor: str) -> str:
    return outcomes.eviction(reason, preemptor and timeline.name_of(preemptor))


def _event(timeline: Timeline, previous: PhaseChange, step: PhaseChange) -> tuple[str, str] | None:
    if "repeating" in (previous.phase, step.phase):
        return None
    if step.phase == "evicting":
        return "evicted", capitalised(eviction_in_words(timeline, step.reason, step.by))
    if step.phase in ENDED:
        return "finished", step.phase.capitalize()
    if step.phase == "waiting":
        return "requeued", "Back in its queue"
    return "admitted", "Admitted" if step.phase == "running" else "Quota reserved"
