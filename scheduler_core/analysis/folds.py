"""Reaching a cycle that was folded away as a repeat."""

from collections.abc import Reversible
from typing import Protocol

from msgspec.structs import replace

from scheduler_core.trace.frames import Fold, Frame


class Repeating(Protocol):
    """Cycles from `cycle` on that repeat the `period` cycles before them."""

    @property
    def cycle(self) -> int: ...

    @property
    def period(self) -> int: ...


def original(fold: Repeating, number: int) -> int:
    """The cycle that a folded one repeats."""
    return fold.cycle - fold.period + (number - fold.cycle) % fold.period


def cycle_span(frame: Frame) -> tuple[int, int] | None:
    """The first and last cycle that a frame stands for."""
    if frame.fold:
        return frame.fold.cycle, frame.fold.through
    return (frame.cycle.cycle, frame.cycle.cycle) if frame.cycle else None


def unfold(fold: Fold, earlier: Reversible[Frame], number: int) -> list[Frame]:
    """Frames that lead from the state before a fold to one of its cycles, which comes last.

    `earlier` holds the frames before the fold, back to the cycle before its period at least. Every repetition
    leaves the same state but for its times, so it is enough to play the one before the cycle's own.
    """
    period = _period(fold, earlier)
    repetition = (number - fold.cycle) // fold.period + 1
    frames = []
    for times in range(max(1, repetition - 1), repetition + 1):
        for frame in period:
            frames.append(frame := _shifted(frame, times * fold.period, times * fold.seconds))
            if frame.cycle and frame.cycle.cycle == number:
                return frames
    raise ValueError(f"Cycle {number} repeats none of the {fold.period} cycles before {fold.cycle}.")


def _period(fold: Fold, earlier: Reversible[Frame]) -> list[Frame]:
    """The frames of the repeated cycles, with the frames without a cycle that lead up to each."""
    frames: list[Frame] = []
    for frame in reversed(earlier):
        span = cycle_span(frame)
        if frame.start is not None and span is None:
            break  # The dump's own state is not repeated.
        if span and span[0] < fold.cycle - fold.period:
            break
        if span or frames:
            frames.append(frame)
    return frames[::-1]


def _shifted(frame: Frame, cycles: int, seconds: float) -> Frame:
    if cycle := frame.cycle:
        logged_as = None if cycle.logged_as is None else cycle.logged_as + cycles
        cycle = replace(cycle, cycle=cycle.cycle + cycles, at=cycle.at + seconds, logged_as=logged_as)
    return replace(frame, at=frame.at + seconds, cycle=cycle, repeat=None, applied=[], applied_inflight=[])
