"""What came of setting recorded decisions against replayed ones. These records go into the report."""

from typing import Literal

from scheduler_core.trace.frames import Entry, Record


class Difference(Record, frozen=True, omit_defaults=False):
    """A decision that the engine did not make from the state as the record gives it."""

    cycle: int
    workload: str
    # race: it does, once something that the record cannot show went the other way. differs: it does not.
    verdict: Literal["race", "differs"]
    recorded: Entry
    replayed: Entry | None
    cause: str


class Agreement(Record, frozen=True, omit_defaults=False):
    compared: int  # Admissions and preemptions, by Kueue or by the engine.
    reproduced: int
    raced: int  # Those of `reproduced` that hinge on a race or a tie.
    left_out: int  # Decisions that could not be compared. The assumptions say why.
    shares_compared: int  # DRS values that Kueue logged in those cycles.
    shares_equal: int
    cycles: list[int]  # Those that were compared.
    unknown: list[str]  # Workloads whose decisions were left out even there.
    differences: list[Difference]


class ShareCheck(Record, frozen=True):
    """The values that Kueue logged for one of a cycle's comparisons, and the engine's."""

    role: str  # As in `LoggedShare`.
    node: str
    workload: str
    logged: list[float | None]
    replayed: list[float | None]

    @property
    def is_equal(self) -> bool:
        # Kueue works some values out more often than the engine needs to, and the reverse.
        return set(self.logged) <= set(self.replayed) or set() < set(self.replayed) <= set(self.logged)
