"""The first cycle in which two runs decide differently. Folded cycles are compared without being spelt out."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable
from typing import NamedTuple

from scheduler_core.analysis import folds
from scheduler_core.analysis.quotas import totals
from scheduler_core.text.outcomes import POD_OUTCOMES, decision
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Entry, Frame, Record

MOST_DECISIONS = 8


class DifferingDecision(Record, frozen=True, omit_defaults=False):
    subject: str  # A workload, a pod or the autoscaler.
    workload: str  # Its key, if it is a workload.
    a: str
    b: str


class Divergence(Record, frozen=True, omit_defaults=False):
    cycle: int
    decisions: list[DifferingDecision]
    # The cycle of each run that shows it: an earlier one if the run ended as a repeat, and none if it was over.
    in_a: int | None
    in_b: int | None


class _Stretch(NamedTuple):
    cycle: int
    last: float
    period: int


class _Cycles:
    def __init__(self, frames: list[Frame]) -> None:
        self._frames = {frame.cycle.cycle: frame for frame in frames if frame.cycle is not None}
        self._stretches = [_Stretch(fold.cycle, fold.through, fold.period) for each in frames if (fold := each.fold)]
        ending = frames[-1].ending
        self.stored = ending.cycles if ending else 0
        self.last: float = self.stored
        self.is_cut = ending is None or ending.reason not in ("settled", "repeats")
        repeat = next((frame.repeat for frame in reversed(frames) if frame.repeat is not None), None)
        if ending and ending.reason == "repeats" and repeat:
            self._stretches.append(_Stretch(self.stored + 1, math.inf, repeat.period))
            self.last = math.inf

    def stretch(self, number: int) -> _Stretch | None:
        place = bisect_right(self._stretches, number, key=lambda each: each.cycle) - 1
        return self._stretches[place] if place >= 0 and number <= self._stretches[place].last else None

    def original(self, number: int) -> int:
        while stretch := self.stretch(number):
            number = folds.original(stretch, number)
        return number

    def frame(self, number: int) -> Frame | None:
        return self._frames.get(self.original(number))

    def shown_as(self, number: int) -> int | None:
        return None if number > self.last else number if number <= self.stored else self.original(number)


def first_divergence(a: list[Frame], b: list[Frame], name: Callable[[str], str]) -> Divergence | None:
    """None if they agree for as long as both are known."""
    one, other = _Cycles(a), _Cycles(b)
    last = min((run.last for run in (one, other) if run.is_cut), default=max(one.last, other.last))
    number: int = 1
    while number <= last:
        ours, theirs = one.frame(number), other.frame(number)
        if _essence(ours) != _essence(theirs):
            return Divergence(number, _decisions(ours, theirs, name), one.shown_as(number), other.shown_as(number))
        x, y = one.stretch(number), other.stretch(number)
        # Two periodic sequences that agree for the sum of their periods agree throughout (Fine and Wilf).
        if x and y and number >= max(x.cycle, y.cycle) + x.period + y.period:
            if (end := min(x.last, y.last)) == math.inf:
                break
            number = int(end)
        number += 1
    return None


def _essence(frame: Frame | None) -> dict[tuple[str, str], Hashable]:
    """What was decided about each workload and pod, without the messages and shares that come with it."""
    if frame is None or frame.cycle is None:
        return {}
    decided: dict[tuple[str, str], Hashable] = {
        ("workload", entry.workload): (
            entry.outcome,
            tuple(sorted(entry.targets or ())),
            _grant(entry) if entry.outcome == "admitted" else _charge(entry),
        )
        for entry in frame.cycle.entries
    }
    if frame.nodes is not None:
        decided |= {("pod", each.pod): (each.node, each.failure) for each in frame.nodes.placements}
        if scan := frame.nodes.scan:
            decided["autoscaler", "The autoscaler"] = scan.chosen, scan.added
    return decided


def _charge(entry: Entry) -> Hashable:
    return tuple(sorted(totals(each.requests for each in entry.pod_sets or ()).items()))


def _grant(entry: Entry) -> Hashable:
    return tuple(
        (each.count, tuple(sorted(each.flavors.items())), tuple(sorted(each.requests.items())), each.topology)
        for each in entry.pod_sets or ()
    )


def _decisions(a: Frame | None, b: Frame | None, name: Callable[[str], str]) -> list[DifferingDecision]:
    ours, theirs = _essence(a), _essence(b)
    differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    differing.sort(key=lambda key: not (key in ours and key in theirs))
    return [
        DifferingDecision(
            name(key) if sort == "workload" else key,
            key if sort == "workload" else "",
            _in_words(a, sort, key, name),
            _in_words(b, sort, key, name),
        )
        for sort, key in differing[:MOST_DECISIONS]
    ]


def _in_words(frame: Frame | None, sort: str, key: str, name: Callable[[str], str]) -> str:
    if frame is None or frame.cycle is None:
        return "is left as it is: the run has settled"
    if sort == "workload":
        entry = next((each for each in frame.cycle.entries if each.workload == key), None)
        return entry_in_words(entry, frame, name) if entry else decision(None)
    step = frame.nodes
    if sort == "autoscaler":
        scan = step.scan if step else None
        return f"adds {counted(scan.added, 'node')} to {scan.chosen}" if scan and scan.chosen else "adds no node"
    placement = {each.pod: each for each in (step.placements if step else ())}.get(key)
    if placement is None:
        return "is not tried"
    return f"goes to {placement.node}" if placement.node else POD_OUTCOMES[placement.failure or "unschedulable"].clause


def entry_in_words(entry: Entry, frame: Frame, name: Callable[[str], str]) -> str:
    return decision(entry, name, evicts=any(change.by == entry.workload for change in frame.after))
