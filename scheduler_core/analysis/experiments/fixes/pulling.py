"""The search along one lever, and the proof of what it finds.

A change counts as a cure only if the dump with its objects replaced shows it. If the Scenario
stops that replay early, the cure must also hold when it runs on.
"""

from scheduler_core.analysis.experiments.edits import Identity, Replace, Setting, identity
from scheduler_core.analysis.experiments.fixes import effects
from scheduler_core.analysis.experiments.fixes.bench import Bench
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.levers import DRASTIC, Lever, Steps
from scheduler_core.analysis.experiments.fixes.patches import commands_for, manifest, summary_of
from scheduler_core.analysis.experiments.trials import Outcome
from scheduler_core.analysis.report import Fix
from scheduler_core.objects import Object
from scheduler_core.trace.frames import Record

OTHER_DELAYS = ((0, 0), (2, 1), (10, 1))  # evictionSeconds and requeueSeconds.


class Cure(Record, frozen=True):
    steps: Steps
    fix: Fix
    rank: tuple[float, ...]  # Lower is better.
    relapse: str  # A sentence, if the loop comes back with other delays.


class Pull:
    def __init__(self, bench: Bench, goal: Goal, lever: Lever, may_cost: int) -> None:
        self._bench, self._goal, self._lever = bench, goal, lever
        self._may_cost = may_cost
        self.replays = self.cost = 0
        self.is_cut_short = False

    def explore(self) -> Cure | None:
        for steps in self._lever.starts:
            if self._can_go_on() and (after := self._cured_by(steps)):
                steps, after = self._turned_down(steps, after)
                return self._write_up(steps, after, self._relapse(self._changed(steps)))
        return None

    def prove(self, steps: Steps, relapse: str) -> Cure | None:
        """For what `explore` found on a part of this bench's cluster."""
        after = self._cured_by(steps)
        return self._write_up(steps, after, relapse) if after else None

    def _can_go_on(self) -> bool:
        """The first replay is always allowed."""
        is_spent = self.replays > 0 and self.cost >= self._may_cost
        self.is_cut_short |= is_spent
        return not is_spent

    def _turned_down(self, steps: Steps, after: Outcome) -> tuple[Steps, Outcome]:
        """Bisects each number in turn. Every value that it keeps has been seen to cure."""
        for place in range(len(steps)):
            # A lever that is all zeros changes nothing.
            failing = -1 if any(steps[:place] + steps[place + 1 :]) else 0
            while steps[place] - failing > 1 and self._can_go_on():
                guess = 0 if failing < 0 else (failing + steps[place]) // 2
                smaller = (*steps[:place], guess, *steps[place + 1 :])
                if outcome := self._cured_by(smaller):
                    steps, after = smaller, outcome
                else:
                    failing = guess
        return steps, after

    def _replay(self, objects: list[Object], **scenario: int | None) -> Outcome | None:
        outcome = self._bench.outcome(objects, **scenario)
        self.replays += 1
        self.cost += outcome.cost if outcome else self._bench.before.allowance
        self.is_cut_short |= outcome is None
        return outcome

    def _cured_by(self, steps: Steps) -> Outcome | None:
        bench, objects = self._bench, self._changed(steps)
        after = self._replay(objects)
        if after is None or not self._goal.is_met(bench.before, after):
            return None
        if after.report.ending == "max-cycles":
            later = self._replay(objects, **bench.running_on)
            if later and not self._goal.is_met(bench.outcome([], **bench.running_on) or bench.before, later):
                return None
        return after

    def _changed(self, steps: Steps) -> list[Object]:
        changed: dict[Identity, Object] = {}
        for edit in (edit for proposal in self._lever.proposals(steps) for edit in proposal.edits):
            if isinstance(edit, Replace):
                changed |= {identity(item): item for item in edit.objects}
            elif isinstance(edit, Setting):
                changed[edit.target] = edit.applied_to(changed.get(edit.target) or self._bench.objects[edit.target])
        return list(changed.values())

    def _write_up(self, steps: Steps, after: Outcome, relapse: str) -> Cure:
        bench, proposals, objects = self._bench, self._lever.proposals(steps), self._changed(steps)
        main = proposals[-1]
        side_effects = effects.side_effects(self._goal, bench.before, after, bench.name)
        fix = Fix(
            summary=summary_of(proposals, bench.objects),
            documents=[manifest(item) for item in objects],
            result=effects.result(self._goal, after, bench.name),
            side_effects=[*side_effects, *filter(None, [relapse, main.caveat])],
            command=commands_for(proposals, bench.objects),
        )
        harm, harmed = self._lever.harm, len(effects.harmed(bench.before, after))
        rank = (max(harm, DRASTIC - 1), len(after.loops), 1 if relapse else 0, harm, harmed, main.size)
        return Cure(steps, fix, rank, relapse)

    def _relapse(self, objects: list[Object]) -> str:
        """The delays are assumptions, so a cure for a loop that hangs on them is a poor one."""
        scenario = self._bench.cluster.scenario
        for eviction, requeue in OTHER_DELAYS if self._goal.is_about_preemption else ():
            if (eviction, requeue) != (scenario.eviction_seconds, scenario.requeue_seconds) and self._can_go_on():
                delays = {"eviction_seconds": eviction, "requeue_seconds": requeue}
                other = self._replay(objects, **delays, **self._bench.running_on)
                if other and any(set(loop.workloads) & set(self._goal.workloads) for loop in other.loops):
                    return f"It loops again with evictionSeconds {eviction} and requeueSeconds {requeue}."
        return ""
