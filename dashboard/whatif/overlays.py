"""The pictures of a comparison, drawn from two timelines over one span of time."""

import math
from bisect import bisect_right
from itertools import groupby

from scheduler_core.analysis.indexes.charts import Chart, ChartLine
from scheduler_core.analysis.indexes.index import Timeline, plain_name
from scheduler_core.analysis.indexes.window import Window, extremes

MOST_SHARES = 5
PIXELS = 1000
STRIP_WIDTH = 300


def share_overlay(a: Timeline, b: Timeline, span: float, offset: float = 0) -> Chart:
    """A dotted and B solid, in one colour for each queue. Shares that differ come first. A starts at `offset`."""

    def interest(name: str) -> tuple[bool, float, str]:
        branches = [each.branches[name] for each in (a, b) if name in each.branches]
        return len(branches) == 2 and branches[0].share == branches[1].share, -max(x.peak for x in branches), name

    borrowers = {name for each in (a, b) for name, branch in each.branches.items() if branch.parent and branch.peak}
    chosen = sorted(sorted(borrowers, key=interest)[:MOST_SHARES])
    drawn = [
        (colour, name, label, timeline, timeline.branches[name].share)
        for colour, name in enumerate(chosen)
        for label, timeline in (("A", a), ("B", b))
        if name in timeline.branches and timeline.branches[name].share.times
    ]
    heights = [math.inf if y == "inf" else y for *_, series in drawn for y in series.values]
    infinity = (max((y for y in heights if y != math.inf), default=0) or 1000) * 1.25
    lines = []
    for colour, name, label, timeline, series in drawn:
        values = [infinity if y == "inf" else y for y in series.values]
        shift = offset if label == "A" else 0
        times, end = [at - shift for at in series.times], min(span, _known_until(timeline) - shift)
        kept, _ = extremes(times, values, Window(0, end, PIXELS))
        if kept:
            x = [*(max(times[index], 0) for index in kept), end, end]
            # The gap at the end keeps the line from being carried on where the run is not known.
            y: list[float | None] = [*(values[index] for index in kept), values[kept[-1]], None]
            title = f"{plain_name(name)}{' cohort' if name.startswith('cohort/') else ''} in {label}"
            lines.append(ChartLine(f"{label}:{name}", title, x, y, colour, "dot" if label == "A" else ""))
    note = f"{len(chosen)} of {len(borrowers):,} borrowers" if len(borrowers) > len(chosen) else ""
    return Chart(lines, note=note, infinity=infinity if math.inf in heights else None)


def strip(timeline: Timeline, key: str, span: float, start: float = 0) -> list[tuple[int, str]]:
    """A workload's phases in order, each with its width on a strip that is `STRIP_WIDTH` wide."""
    steps = timeline.lanes[key].steps if key in timeline.lanes else []
    known_until = _known_until(timeline)
    repeats = bool(steps) and steps[-1].at > 0 and timeline.lanes[key].evictions > 1

    def phase_at(x: int) -> str:
        at = start + (x + 0.5) * span / STRIP_WIDTH
        if at > known_until and repeats:
            return "repeating"
        place = bisect_right(steps, at, key=lambda step: step.at)
        return steps[place - 1].phase if place else ""

    return [(len(list(xs)), phase) for phase, xs in groupby(range(STRIP_WIDTH), phase_at)]


def _known_until(timeline: Timeline) -> float:
    """A settled run stays as it is."""
    return math.inf if timeline.ending and timeline.ending.reason == "settled" else timeline.end + 1
