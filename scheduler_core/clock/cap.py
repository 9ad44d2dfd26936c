"""The safety net under a replay that neither ends nor provably repeats."""

from typing import Final

from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.workloads import NEVER
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.nodes import NodeStep, PodEnded

IDLE_CYCLES: Final = 100_000


class Cap:
    """Counts the cycles that are computed: all against the Scenario's cap, or else those since the last progress.

    Progress is whatever can happen only once, so every replay still ends.
    """

    def __init__(self, scenario: ScenarioSpec, controller: Controller) -> None:
        self._controller = controller
        self._given: int = scenario.cycle_cap or (0 if scenario.max_cycles is None else NEVER)
        self._counted = 0
        self._progress = 0
        self._bound: set[str] = set()
        self._ended: set[str] = set()

    def count(self, step: NodeStep | None) -> None:
        """One cycle has run."""
        self._counted += 1
        if self._given:
            return
        if step is not None:
            self._bound.update([each.pod for each in step.placements if each.node is not None])
            self._ended.update([each.pod for each in step.changes if isinstance(each, PodEnded)])
        progress = self._controller.progress + len(self._bound) + len(self._ended)
        if progress != self._progress:
            self._progress, self._counted = progress, 0

    def is_reached(self) -> bool:
        # A long queue needs a cycle for each of its workloads just to try them all.
        return self._counted >= (self._given or IDLE_CYCLES + len(self._controller.workloads))

    def assumption(self) -> Assumption:
        if self._given:
            when = f"at its cap of {self._given:,} cycles, and more would have happened"
        else:
            when = f"at its cap, after {self._counted:,} cycles in a row with no arrival, finish or edit"
        return Assumption("cap", f"The replay was stopped {when}. The Scenario's cycleCap raises it.")
