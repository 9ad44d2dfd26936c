"""Shares and usage in a window, as step lines."""

import math
from collections.abc import Sequence
from typing import cast

from scheduler_core.analysis.indexes.index import ResourceSeries, Series, Timeline, plain_name
from scheduler_core.analysis.indexes.repeats import in_view, is_sampled, series_with
from scheduler_core.analysis.indexes.window import Window, extremes
from scheduler_core.text.wording import unit_of
from scheduler_core.trace.frames import WEIGHTLESS, Record

COLOURS = 10
MOST_SHARES = 10
MOST_USERS = 6


class ChartLine(Record, frozen=True):
    id: str
    name: str
    x: list[float]
    y: list[float | None]  # None where there is no such limit.
    colour: int | str  # A series' number, or a token of the theme.
    dash: str = ""
    area: bool = False
    text: list[str] = []
    coarse: bool = False  # Points were left out.


class Chart(Record, frozen=True, omit_defaults=False):
    series: list[ChartLine]
    unit: str = ""
    note: str = ""
    infinity: float | None = None  # The height at which an infinite value is drawn.


def share_chart(timeline: Timeline, window: Window, scope: str = "") -> Chart:
    """The shares in the scope that rose highest.

    A root has no share, with nobody to borrow from. Nor has a queue that only a log tells of, whose quota is unknown.
    """
    branches = {name: branch for name, branch in timeline.branches.items() if branch.accounts}
    members = [name for name in branches if branches[name].parent and (not scope or scope in timeline.lineage(name))]
    chosen = sorted(sorted(members, key=lambda name: (-branches[name].peak, name))[:MOST_SHARES])
    repeats = in_view(timeline, window)
    shares = {name: series_with(branches[name].share, repeats) for name in chosen}
    heights = {name: [math.inf if y == "inf" else y for y in shares[name].values] for name in chosen}
    highest = max((y for values in heights.values() for y in values if y != math.inf), default=0)
    infinity = (highest or 1000) * 1.25
    lines = []
    for name, colour in _colours(timeline, chosen).items():
        branch = branches[name]
        times, values, dominant = shares[name].times, heights[name], series_with(branch.dominant, repeats)
        kept, coarse = extremes(times, values, window)
        lines.append(
            ChartLine(
                name,
                _label(name) + (" (weight 0)" if branch.weight == 0 else ""),
                [max(times[index], window.start) for index in kept],
                [min(values[index], infinity) for index in kept],
                colour,
                dash="dash" if name.startswith("cohort/") else "",
                text=[dominant.at(times[index]) if values[index] else "" for index in kept],
                coarse=coarse or is_sampled(repeats),
            )
        )
    note = f"The {len(chosen)} highest of {len(members):,}" if len(members) > len(chosen) else ""
    return Chart(lines, note=note, infinity=infinity if any(branches[n].peak == math.inf for n in chosen) else None)


def usage_chart(timeline: Timeline, window: Window, holder: str, slot: str) -> Chart:
    """What a queue or cohort uses of one resource, against its quota and limits, with its largest members."""
    account = timeline.branches[holder].accounts[slot]
    unit, size = unit_of(account.resource)
    repeats = in_view(timeline, window)

    def line(
        key: str, name: str, series: Series[int] | Series[int | None], colour: int | str, dash: str = ""
    ) -> ChartLine:
        whole = series_with(cast(Series[int | None], series), repeats)
        is_guessed = is_sampled(repeats) and len(whole.times) > len(series.times)
        series = whole
        kept, coarse = extremes(series.times, [value or 0 for value in series.values], window)
        x = [max(series.times[index], window.start) for index in kept]
        y = [None if (value := series.values[index]) is None else value / size for index in kept]
        return ChartLine(key, name, x, y, colour, dash, area=key == holder, coarse=coarse or is_guessed)

    members = {
        name: max(used.used.values)
        for name in timeline.children().get(holder, [])
        if (used := timeline.branches[name].accounts.get(slot))
    }
    largest = sorted(sorted(members, key=lambda name: -members[name])[:MOST_USERS])
    lines = [
        line(holder, "In use", account.used, "muted"),
        line("nominal", "Nominal quota", account.nominal, "text", "dash"),
    ]
    if any(value is not None for value in account.ceiling.values):
        lines.append(line("ceiling", "With borrowing limit", account.ceiling, "bad", "dot"))
    if any(account.reserve.values):
        lines.append(line("reserve", "Kept by lending limit", account.reserve, "good", "dashdot"))
    for name, colour in _colours(timeline, largest).items():
        lines.append(line(name, _label(name), timeline.branches[name].accounts[slot].used, colour))
    note = f"The {len(largest)} largest of {len(members):,} members" if len(members) > len(largest) else ""
    return Chart(lines, unit, note)


def local_usage_chart(timeline: Timeline, window: Window) -> Chart:
    """The recent usage by which admission fair sharing orders LocalQueues, for those whose usage rose highest."""
    every = timeline.local_usage
    chosen = sorted(sorted(every, key=lambda key: (-max(every[key].values), key))[:MOST_SHARES])
    finite = [value for key in chosen for value in every[key].values if value < WEIGHTLESS]
    infinity, repeats, lines = (max(finite, default=0) or 1) * 1.25, in_view(timeline, window), []
    for colour, key in enumerate(chosen):
        series = series_with(every[key], repeats)
        kept, coarse = extremes(series.times, series.values, window)
        x = [max(series.times[index], window.start) for index in kept]
        lines.append(
            ChartLine(key, key, x, [min(series.values[index], infinity) for index in kept], colour, coarse=coarse)
        )
    note = "The LocalQueue with the least goes first"
    note += f". The {len(chosen)} highest of {len(every):,}" if len(every) > len(chosen) else ""
    is_infinite = any(max(every[key].values) >= WEIGHTLESS for key in chosen)
    return Chart(lines, note=note, infinity=infinity if is_infinite else None)


def busiest_root(timeline: Timeline) -> str | None:
    """The tree whose usage changed most often."""
    roots = [name for name in timeline.children().get(None, []) if timeline.branches[name].accounts]
    return max(roots, key=lambda name: max(map(_bustle, timeline.branches[name].accounts.values())), default=None)


def slots_by_pressure(timeline: Timeline, holder: str) -> list[str]:
    """A branch's flavors and resources, with the one that ran shortest first."""
    accounts = timeline.branches[holder].accounts
    return sorted(accounts, key=lambda name: (-_pressure(accounts[name]), name))


def _pressure(account: ResourceSeries) -> float:
    return max(account.used.values) / max(*account.nominal.values, 1)


def _bustle(account: ResourceSeries) -> tuple[int, float]:
    return len(account.used.times), _pressure(account)


def _label(branch: str) -> str:
    return plain_name(branch) + (" cohort" if branch.startswith("cohort/") else "")


def _colours(timeline: Timeline, chosen: Sequence[str]) -> dict[str, int]:
    """A branch keeps its colour from chart to chart, unless another in the same chart has it."""
    members = sorted(name for name, branch in timeline.branches.items() if branch.parent)
    colours: dict[str, int] = {}
    for name in chosen:
        colour = members.index(name) % COLOURS
        while colour in colours.values():
            colour = (colour + 1) % COLOURS
        colours[name] = colour
    return colours
