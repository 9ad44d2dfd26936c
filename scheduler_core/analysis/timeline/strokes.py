"""One workload's lane in a window: spans for its phases, and marks for what happened to it."""

from bisect import bisect_left, bisect_right
from operator import attrgetter, itemgetter

from scheduler_core.analysis.timeline.cycles import cycle_from
from scheduler_core.analysis.timeline.index import Lane, Step, Timeline
from scheduler_core.analysis.timeline.window import Window

Span = tuple[float, float | None, str]  # From, to (None if it lasts), style.
Mark = tuple[float, str, int, str]  # At, shape, cycle, words.

PIXELS_PER_MARK = 9
ENDED = ("finished", "deleted")
# When marks would overlap, the first of these is the one that shows.
_SHAPES = ("evicted", "preempting", "admitted", "finished", "requeued")
_EVICTIONS = {
    "PodsReadyTimeout": "its pods were not ready in time",
    "AdmissionCheck": "an admission check did not pass",
    "Deactivated": "it was deactivated",
    "ClusterQueueStopped": "its ClusterQueue was stopped",
    "LocalQueueStopped": "its LocalQueue was stopped",
    "MaximumExecutionTimeExceeded": "it ran past its maximum execution time",
}

_time = attrgetter("at")


def spans(lane: Lane, window: Window) -> list[Span]:
    """A run of phases that are each too short to see becomes one `repeating` span."""
    steps = lane.steps
    first = max(bisect_right(steps, window.start, key=_time) - 1, 0)
    stop = bisect_right(steps, window.end, key=_time)
    crowded = stop - first > window.pixels // 2
    shortest = window.seconds(3) if crowded else 0
    found: list[Span] = []
    for index in range(first, stop):
        start = max(steps[index].at, window.start)
        end = steps[index + 1].at if index + 1 < len(steps) else None
        style = "repeating" if end is not None and end - start < shortest else steps[index].phase
        if style in ENDED:
            continue
        if found and found[-1][1:] == (start, style):
            start = found.pop()[0]
        found.append((start, end, style))
    return found


def marks(timeline: Timeline, lane: Lane, window: Window) -> list[Mark]:
    found: list[Mark] = []
    steps, strikes = lane.steps, lane.strikes
    for index in range(max(bisect_left(steps, window.start, key=_time), 1), bisect_right(steps, window.end, key=_time)):
        step = steps[index]
        if event := _event(timeline, steps[index - 1], step):
            found.append((step.at, event[0], cycle_from(timeline, step.cycle), event[1]))
    victims: dict[tuple[float, int], list[str]] = {}
    for strike in strikes[bisect_left(strikes, window.start, key=_time) : bisect_right(strikes, window.end, key=_time)]:
        victims.setdefault((strike.at, cycle_from(timeline, strike.cycle)), []).append(timeline.name_of(strike.victim))
    found += [(at, "preempting", cycle, f"Preempts {listed(names)}") for (at, cycle), names in victims.items()]
    return thinned(sorted(found, key=itemgetter(0)), window)


def thinned(found: list[Mark], window: Window) -> list[Mark]:
    """Sorted marks, less those that there is no room for."""
    if len(found) <= len(_SHAPES):
        return found
    kept = []
    for bucket in window.buckets([mark[0] for mark in found], PIXELS_PER_MARK):
        run = found[bucket.start : bucket.stop]
        simultaneous = len(run) <= 2 and run[0][0] == run[-1][0]  # The page draws these side by side.
        kept += run if simultaneous else [min(run, key=lambda mark: _SHAPES.index(mark[1]))]
    return kept


def eviction_in_words(timeline: Timeline, reason: str, preemptor: str) -> str:
    if preemptor:
        return f"Preempted by {timeline.name_of(preemptor)}"
    if reason in ("Preempted", ""):
        return reason or "Evicted"
    return f"Evicted: {_EVICTIONS.get(reason, reason)}"


def listed(names: list[str], most: int = 3) -> str:
    """`a`, `a and b`, `a, b and 4 more`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def _event(timeline: Timeline, previous: Step, step: Step) -> tuple[str, str] | None:
    if "repeating" in (previous.phase, step.phase):
        return None
    if step.phase == "evicting":
        return "evicted", eviction_in_words(timeline, step.reason, step.by)
    if step.phase in ENDED:
        return "finished", step.phase.capitalize()
    if step.phase == "waiting":
        return "requeued", "Back in its queue"
    return "admitted", "Admitted" if step.phase == "running" else "Quota reserved"
