"""A cluster's past in samples, few enough to draw a month from."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from msgspec import Struct

from scheduler_core.trace.frames import Share

MOST_SHARES = 12  # In one sample.
MOST_STEPS, MOST_LINES = 360, 6
_STEPS = (10, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400)


class Sample(Struct, array_like=True, gc=False):
    """The changes of a short stretch, and how things stood after them. They stay so until the next sample."""

    at: float
    admissions: int
    evictions: int
    running: int
    waiting: int
    most_waiting: int  # At any moment of the stretch.
    waiting_since: float | None  # Of the workload that has waited longest.
    longest_wait: float  # At any moment of the stretch.
    shares: dict[str, Share]  # The highest DRS, by ClusterQueue.


def merged(samples: Iterable[Sample], seconds: float) -> list[Sample]:
    """One for each stretch of that length. No count and no peak of the waits is lost."""
    kept = []
    for _, group in groupby(samples, key=lambda sample: sample.at // seconds):
        some = list(group)
        last = some[-1]
        if len(some) > 1:
            last = Sample(
                last.at,
                sum(each.admissions for each in some),
                sum(each.evictions for each in some),
                last.running,
                last.waiting,
                max(each.most_waiting for each in some),
                last.waiting_since,
                max(each.longest_wait for each in some),
                last.shares,
            )
        kept.append(last)
    return kept


class Strip(Struct, rename="camel"):
    """Equal steps of time, each given by its start. Waits are at their highest in the step, and shares at its end."""

    step: float
    times: list[float] = []
    admissions: list[int] = []
    evictions: list[int] = []
    waiting: list[int] = []
    longest_wait: list[float] = []
    shares: dict[str, list[Share | None]] = {}  # Of the ClusterQueues with the highest. None where it is not known.


def strip(samples: list[Sample], first: float, last: float) -> Strip:
    """`samples` begin with the last one before `first`."""
    step = next((each for each in _STEPS if (last - first) / each <= MOST_STEPS), _STEPS[-1])
    drawn, shares, place = Strip(step), [], sum(each.at < first for each in samples)
    state = samples[place - 1] if place else Sample(first, 0, 0, 0, 0, 0, None, 0, {})
    for start in range(int(first // step * step), int(last) + 1, step):
        end = bisect_left(samples, float(start + step), place, key=lambda each: each.at)
        some, place = samples[place:end], end
        state, waiting = some[-1] if some else state, state.waiting
        waited = 0 if state.waiting_since is None else min(start + step, last) - state.waiting_since
        drawn.times.append(max(start, first))
        drawn.admissions.append(sum(each.admissions for each in some))
        drawn.evictions.append(sum(each.evictions for each in some))
        drawn.waiting.append(max([waiting, *(each.most_waiting for each in some)]))
        drawn.longest_wait.append(round(max([waited, 0, *(each.longest_wait for each in some)])))
        shares.append(state.shares)
    totals = Counter[str]()
    for each in shares:
        totals.update({name: round(min(float(share), 1e6) * 10) for name, share in each.items()})
    for name in sorted(name for name, _ in totals.most_common(MOST_LINES)):
        drawn.shares[name] = [each.get(name, 0 if len(each) < MOST_SHARES else None) for each in shares]
    return drawn
