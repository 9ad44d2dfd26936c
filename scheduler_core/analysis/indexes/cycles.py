"""Cycles on the time axis: which one is where, and which ones decided something."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from scheduler_core.analysis.folds import original
from scheduler_core.analysis.indexes.index import Lane, Stretch, Tick, Timeline
from scheduler_core.analysis.indexes.repeats import in_view, ticks_with
from scheduler_core.analysis.indexes.window import Window
from scheduler_core.trace.frames import Record

NARROWEST_FOLD = 24  # Pixels.

_time = attrgetter("at")
_number = attrgetter("cycle")


class Activity(Record, frozen=True, omit_defaults=False):
    ticks: list[Tick]  # Those that are too close to tell apart are summed under the first.
    folds: list[Stretch]
    endless: tuple[int, int, float] | None  # The first cycle, the period and the time of what goes on for ever.


class Cursor(Record, frozen=True, omit_defaults=False):
    """Where a cycle is, and where one can step from it."""

    cycle: int
    at: float
    previous: int | None
    next: int | None
    previous_decision: int | None
    next_decision: int | None
    actor: str  # A workload to bring into sight.


def activity(timeline: Timeline, window: Window) -> Activity:
    ticks, every = [], ticks_with(timeline.ticks, in_view(timeline, window))
    for bucket in window.buckets(every, pixels=3, key=_time):
        run = every[bucket.start : bucket.stop]
        admitted, evicted = sum(tick.admitted for tick in run), sum(tick.evicted for tick in run)
        ticks.append(Tick(run[0].cycle, run[0].at, admitted, evicted))
    narrowest = window.seconds(NARROWEST_FOLD)
    folds = [fold for fold in timeline.folds if min(fold.end, window.end) - max(fold.start, window.start) > narrowest]
    repeat = timeline.endless
    since = _time_of(timeline, repeat.cycle) if repeat else None
    return Activity(ticks, folds, (repeat.cycle, repeat.period, since) if repeat and since is not None else None)


def cycle_near(timeline: Timeline, at: float) -> int | None:
    for fold in timeline.folds:
        if fold.start <= at <= fold.end and fold.start < fold.end:
            cycles = fold.through - fold.cycle + 1
            return cycle_from(timeline, fold.cycle - 1 + round((at - fold.start) / (fold.end - fold.start) * cycles))
    after = bisect_left(timeline.ticks, at, key=_time)
    neighbours = timeline.ticks[max(after - 1, 0) : after + 1]
    return min(neighbours, key=lambda tick: abs(tick.at - at)).cycle if neighbours else None


def cursor(timeline: Timeline, cycle: int) -> Cursor | None:
    at = _time_of(timeline, cycle)
    if at is None:
        return None
    return Cursor(
        cycle,
        at,
        cycle_until(timeline, cycle - 1),
        cycle_from(timeline, cycle + 1) if cycle < timeline.last_cycle else None,
        _previous_decision(timeline, cycle),
        next_decision(timeline, cycle),
        tick.actor if (tick := _repeated_tick(timeline, cycle)) else "",
    )


def cycle_from(timeline: Timeline, number: int) -> int:
    """The first cycle with at least this number, or else the last. A recording's numbers have gaps."""
    if not timeline.recorded or fold_of(timeline, number):
        return min(number, timeline.last_cycle)
    index = bisect_left(timeline.ticks, number, key=_number)
    return timeline.ticks[index].cycle if index < len(timeline.ticks) else timeline.last_cycle


def cycle_until(timeline: Timeline, number: int) -> int | None:
    """The last cycle with at most this number."""
    index = bisect_right(timeline.ticks, number, key=_number)
    if not index:
        return None
    folded = (min(fold.through, number) for fold in timeline.folds if fold.cycle <= number)
    return max([timeline.ticks[index - 1].cycle, *folded])


def next_decision(timeline: Timeline, cycle: int) -> int | None:
    """The first later cycle that admitted, placed or evicted something."""
    listed = _first_decision(timeline, range(bisect_right(timeline.ticks, cycle, key=_number), len(timeline.ticks)))
    folded = (range(max(cycle + 1, fold.cycle), fold.through + 1)[: fold.period] for fold in _unspelled(timeline))
    return min(filter(None, [listed, *(_first_folded(timeline, each) for each in folded)]), default=None)


def _previous_decision(timeline: Timeline, cycle: int) -> int | None:
    listed = _first_decision(timeline, range(bisect_left(timeline.ticks, cycle, key=_number))[::-1])
    folded = (range(fold.cycle, min(cycle, fold.through + 1))[::-1][: fold.period] for fold in _unspelled(timeline))
    return max(filter(None, [listed, *(_first_folded(timeline, each) for each in folded)]), default=None)


def _unspelled(timeline: Timeline) -> list[Stretch]:
    return [fold for fold in timeline.folds if fold.spelled < fold.repetitions]


def _first_folded(timeline: Timeline, cycles: range) -> int | None:
    ticks = ((cycle, _repeated_tick(timeline, cycle)) for cycle in cycles)
    return next((cycle for cycle, tick in ticks if tick and (tick.admitted or tick.evicted)), None)


def _repeated_tick(timeline: Timeline, cycle: int) -> Tick | None:
    """Its own, or that of the cycle which it repeats."""
    fold = fold_of(timeline, cycle)
    return _tick_of(timeline, original(fold, cycle) if fold else cycle)


def telling_cycle(timeline: Timeline, lane: Lane) -> int | None:
    """The cycle at which to ask about a workload: the last if it waits, else that of its eviction or admission."""
    if not timeline.last_cycle:
        return None
    if lane.steps[-1].phase == "waiting":
        return timeline.last_cycle
    evictions = [step for step in lane.steps if step.phase == "evicting"]
    admissions = [step for step in lane.steps if step.phase in ("reserved", "running")]
    return cycle_from(timeline, (evictions or admissions or lane.steps)[0].cycle)


def cycle_count(timeline: Timeline) -> int:
    """With the folded ones, and without the gaps in a recording's numbers."""
    folded = sum(fold.through - fold.cycle + 1 for fold in timeline.folds)
    return folded + sum(fold_of(timeline, tick.cycle) is None for tick in timeline.ticks)


def fold_of(timeline: Timeline, cycle: int) -> Stretch | None:
    index = bisect_right(timeline.folds, cycle, key=_number) - 1
    return timeline.folds[index] if index >= 0 and cycle <= timeline.folds[index].through else None


def _time_of(timeline: Timeline, cycle: int) -> float | None:
    if fold := fold_of(timeline, cycle):
        turns = (cycle - fold.cycle) // fold.period + 1
        first = _time_of(timeline, cycle - turns * fold.period)
        return (fold.start if first is None else first) + turns * fold.seconds
    return tick.at if (tick := _tick_of(timeline, cycle)) else None


def _tick_of(timeline: Timeline, cycle: int) -> Tick | None:
    index = bisect_left(timeline.ticks, cycle, key=_number)
    return timeline.ticks[index] if index < len(timeline.ticks) and timeline.ticks[index].cycle == cycle else None


def _first_decision(timeline: Timeline, indexes: range) -> int | None:
    ticks = (timeline.ticks[index] for index in indexes)
    return next((tick.cycle for tick in ticks if tick.admitted or tick.evicted), None)
