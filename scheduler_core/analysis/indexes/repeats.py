"""The part of a long fold that the index does not spell out, for one window at a time.

A few repetitions in view are drawn as they are. Of many, evenly spaced ones stand for the rest,
which gives a chart its true highs and lows, and the axis its true counts.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from scheduler_core.analysis.indexes.index import Lane, PhaseChange, PreemptionMark, Series, Stretch, Tick, Timeline, V
from scheduler_core.analysis.indexes.window import Window

T = TypeVar("T")
Dated = TypeVar("Dated", PhaseChange, PreemptionMark, Tick)

_PIXELS_PER_REPETITION = 3
_time = attrgetter("at")


class Repetitions(NamedTuple):
    fold: Stretch
    turns: range  # The first repetition of the fold is 1. Each stands for those up to the next.


def in_view(timeline: Timeline, window: Window) -> list[Repetitions]:
    found = []
    for fold in timeline.folds:
        if fold.spelled < fold.repetitions and fold.seconds > 0:
            first = max(fold.spelled + 1, math.floor((window.start - fold.start) / fold.seconds))
            last = min(fold.repetitions, math.ceil((window.end - fold.start) / fold.seconds))
            step = max(1, math.ceil(window.seconds(_PIXELS_PER_REPETITION) / fold.seconds))
            found += [Repetitions(fold, range(first, last + 1, step))] if first <= last else []
    return found


def is_sampled(repeats: list[Repetitions]) -> bool:
    return any(each.turns.step > 1 for each in repeats)


def _again(items: Sequence[T], fold: Stretch, turns: range, time: Callable[[T], float]) -> Iterator[tuple[T, int]]:
    """The items of the period before the fold, once for each turn."""
    first, stop = (bisect_right(items, at, key=time) for at in (fold.start - fold.seconds, fold.start))
    return ((item, turn) for turn in turns for item in items[first:stop])


def _later(item: Dated, fold: Stretch, turn: int) -> Dated:
    return replace(item, at=item.at + turn * fold.seconds, cycle=item.cycle + turn * fold.period)


def series_with(series: Series[V], repeats: list[Repetitions]) -> Series[V]:
    if not repeats:
        return series
    points = list(zip(series.times, series.values, strict=True))
    more = [
        (at + turn * fold.seconds, value)
        for fold, turns in repeats
        for (at, value), turn in _again(points, fold, turns, itemgetter(0))
    ]
    merged = sorted(points + more, key=itemgetter(0))
    return Series([at for at, _ in merged], [value for _, value in merged])


def ticks_with(ticks: list[Tick], repeats: list[Repetitions]) -> list[Tick]:
    more = []
    for fold, turns in repeats:
        for tick, turn in _again(ticks, fold, turns, _time):
            times = min(turns.step, turns.stop - turn)
            more.append(replace(_later(tick, fold, turn), admitted=tick.admitted * times, evicted=tick.evicted * times))
    return sorted(ticks + more, key=_time) if more else ticks


def lane_with(lane: Lane, repeats: list[Repetitions]) -> Lane:
    """Where repetitions are sampled, the lane stays `repeating`."""
    for fold, turns in (each for each in repeats if each.turns.step == 1):
        steps, strikes = (
            [_later(each, fold, turn) for each, turn in _again(lane.steps, fold, turns, _time)],
            [_later(each, fold, turn) for each, turn in _again(lane.strikes, fold, turns, _time)],
        )
        if steps or strikes:
            # The repetition before these left it as each of them does.
            stands = [replace(each, at=fold.start + (turns.start - 1) * fold.seconds) for each in steps[-1:]]
            lane = replace(
                lane,
                steps=sorted(lane.steps + stands + steps, key=_time),
                strikes=sorted(lane.strikes + strikes, key=_time),
            )
    return lane
