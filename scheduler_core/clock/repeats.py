"""Notices that a replay only repeats itself.

A repeat is proven, not guessed: the whole state is compared with one saved earlier. Saving is
dear, so it starts only once enough cycles have been seen twice with no progress in between, and is
done again at doubling distances (Brent's method), which finds a period of any length.
"""

from collections.abc import Callable
from dataclasses import dataclass

from scheduler_core.kueue.engine import Kueue
from scheduler_core.kueue.signature import Signature
from scheduler_core.trace.frames import Cycle, Repeat

PERIODS_SHOWN = 3
# A signature costs about as much as a cycle does for each this many workloads.
_WORKLOADS_PER_CYCLE = 50


@dataclass(frozen=True)
class Proof:
    repeat: Repeat
    signature: Signature  # Just matched: it knows its horizon, and can skip.


class _Saved:
    def __init__(self, cycle: Cycle, look: int, signature: Signature, below: object, patience: int) -> None:
        self.cycle = cycle
        self.look = look
        self.signature = signature
        self.below = below
        self.patience = patience  # Comparisons left before a later state is saved in its place.
        self.window = patience


class RepeatWatch:
    def __init__(self, kueue: Kueue, below: Callable[[], object]) -> None:
        """`below` gives the state of the node layer."""
        self._kueue = kueue
        self._below = below
        self._progress = -1
        self._first: Cycle | None = None
        self._looks: list[int] = []  # For each cycle of the stretch: a number for its heads and outcomes.
        self._known_looks: dict[tuple[str, ...], int] = {}
        self._saved: _Saved | None = None
        self._outer: _Saved | None = None
        self._round: Proof | None = None  # A loop with folds in it, of which one round is being played in full.
        self._round_ends = 0

    def see(self, cycle: Cycle) -> Proof | None:
        """A proof, once the repeat has been shown for long enough."""
        first, progress = self._first, self._kueue.controller.progress
        if progress != self._progress:
            self._progress, self._outer, self._round = progress, None, None
            first = None
        if self._round is not None:
            return self._end_of_round(self._round) if cycle.cycle == self._round_ends else None
        if first is None:
            self._first, self._looks, self._known_looks, self._saved = cycle, [], {}, None
            return None
        if not self._looks:
            self._looks.append(self._look(first))
        known = len(self._known_looks)
        look = self._look(cycle)
        self._looks.append(look)

        saved = self._saved
        if saved is None:
            seen_again = len(self._looks) - known
            if look < known and seen_again * _WORKLOADS_PER_CYCLE > len(self._kueue.controller.workloads):
                self._saved = self._save(cycle, look, 2)
            return None
        if saved.look == look and saved.below == self._below() and saved.signature.matches_now():
            period = cycle.cycle - saved.cycle.cycle
            shown = self._repeated_for(period)
            repeat = Repeat(cycle.cycle - shown + 1, period, cycle.at - saved.cycle.at)
            self._saved = self._save(cycle, look, saved.window)
            return Proof(repeat, saved.signature) if shown >= PERIODS_SHOWN * period else None
        saved.patience -= 1
        if saved.patience == 0:
            self._saved = self._save(cycle, look, saved.window * 2)
        return None

    def see_fold(self, cycle: Cycle) -> Proof | None:
        """Call it before each fold. A long wait inside a loop folds, and then the folds repeat."""
        self._first = None
        outer = self._outer
        if outer is None:
            self._outer = self._save(cycle, 0, 1)
        elif outer.below == self._below() and outer.signature.matches_now():
            outer.look, outer.patience = outer.look + 1, outer.window
            if outer.look >= PERIODS_SHOWN:
                period, seconds = (
                    (cycle.cycle - outer.cycle.cycle) // outer.look,
                    (cycle.at - outer.cycle.at) // outer.look,
                )
                return Proof(Repeat(outer.cycle.cycle + 1, period, seconds), outer.signature)
        else:
            outer.patience -= 1
            if outer.patience == 0:
                self._outer = self._save(cycle, 0, outer.window * 2)
        return None

    def play_out(self, outer: Proof, cycle: Cycle) -> None:
        """Give no proof for one period of what `see_fold` has proven, and then give that one."""
        self._outer, self._round = None, Proof(outer.repeat, Signature(self._kueue))
        self._round_ends = cycle.cycle + outer.repeat.period

    def _end_of_round(self, proof: Proof) -> Proof | None:
        self._round = None
        return proof if proof.signature.matches_now() else None

    def _save(self, cycle: Cycle, look: int, patience: int) -> _Saved:
        return _Saved(cycle, look, Signature(self._kueue), self._below(), patience)

    def _look(self, cycle: Cycle) -> int:
        parts = tuple([part for entry in cycle.entries for part in (entry.workload, entry.outcome)])
        return self._known_looks.setdefault(parts, len(self._known_looks))

    def _repeated_for(self, period: int) -> int:
        """How many of the latest cycles keep to this period."""
        looks = self._looks
        index = len(looks) - 1 - period
        while index >= 0 and looks[index] == looks[index + period]:
            index -= 1
        return len(looks) - 1 - index
