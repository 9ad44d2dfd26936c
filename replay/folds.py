"""Reaching a cycle that was folded away as a repeat."""

from msgspec.structs import replace

from scheduler_core.trace import Fold, Frame


def unfold(fold: Fold, period: list[Frame], number: int) -> list[Frame]:
    """Frames that lead from the state before a fold to one of its cycles, which comes last.

    `period` holds the frames that the fold repeats. Every repetition leaves the same state but for
    its times, so it is enough to play the one before the cycle's own.
    """
    repetition = (number - fold.cycle) // fold.period + 1
    frames = []
    for times in range(max(1, repetition - 1), repetition + 1):
        for frame in period:
            frames.append(frame := _shifted(frame, times * fold.period, times * fold.seconds))
            if frame.cycle and frame.cycle.cycle == number:
                return frames
    raise ValueError(f"Cycle {number} repeats none of the {fold.period} cycles before {fold.cycle}.")


def _shifted(frame: Frame, cycles: int, seconds: float) -> Frame:
    if cycle := frame.cycle:
        logged_as = None if cycle.logged_as is None else cycle.logged_as + cycles
        cycle = replace(cycle, cycle=cycle.cycle + cycles, at=cycle.at + seconds, logged_as=logged_as)
    return replace(frame, at=frame.at + seconds, cycle=cycle, repeat=None, applied=[], applied_inflight=[])
