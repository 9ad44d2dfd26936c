"""Find the fix: replay small changes, and keep those that meet a goal.

Each lever is tried on its own, so levers can be shared out among workers, and the result does
not depend on how. A change counts as a cure only if the dump with its objects replaced shows it.
If the Scenario stops that replay early, the cure must also hold when it runs on. Drastic levers
are a second round, for when the gentle ones leave too little to choose from.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import msgspec

from scheduler_core.analysis.findings.replayed import job_name
from scheduler_core.analysis.findings.wording import counted
from scheduler_core.analysis.whatif import effects
from scheduler_core.analysis.whatif.candidates import levers_for
from scheduler_core.analysis.whatif.edits import CONFIGURATION, Identity, Replace, Setting, identity
from scheduler_core.analysis.whatif.forking import with_objects
from scheduler_core.analysis.whatif.goals import Goal
from scheduler_core.analysis.whatif.levers import DRASTIC, Lever, Steps
from scheduler_core.analysis.whatif.patches import commands_for, manifest, summary_of
from scheduler_core.analysis.whatif.trials import Outcome, TooCostly, try_out, with_scenario
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.workloads import Workload
from scheduler_core.report import Fix
from scheduler_core.trace import Record

BUDGET = 600_000  # Cycles, as `trials` counts them.
FEWEST_LEVERS = 4  # Tried however large the cluster is.
REPLAYS_FOR_A_LEVER = 4  # The least that is worth giving one.
MOST_FIXES = 7
ENOUGH_GENTLE_FIXES = 2
OTHER_DELAYS = ((0, 0), (2, 1), (10, 1))  # evictionSeconds and requeueSeconds.
_RUN_ON_CYCLES = 1_000
_MOST_REMEMBERED = 200_000  # The summed cost of the outcomes that are kept.


class Attempt(Record, frozen=True):
    """What came of one lever."""

    family: str
    replays: int
    cost: int
    cut_short: bool = False
    fix: Fix | None = None
    rank: tuple[float, ...] = ()


class Found(Record, frozen=True, omit_defaults=False):
    fixes: list[Fix]
    note: str  # How far the search went.
    cost: int = 0


# Given lists of lever indexes, it calls `Search.attempt` with each, wherever it likes, and joins the results.
Gather = Callable[[list[int]], list[Attempt]]


class Bench:
    """Replays of one cluster with some objects replaced. Searches that share it do not repeat them."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.objects: dict[Identity, Object] = {identity(item): item for item in cluster.objects}
        self.objects.setdefault(CONFIGURATION, cluster.configuration)
        self.before = try_out(cluster)
        self._outcomes: dict[bytes, Outcome | None] = {}
        self._remembered = 0

    def outcome(self, objects: list[Object], **scenario: int | None) -> Outcome | None:
        """None if it costs too much."""
        key = msgspec.json.encode([objects, scenario])
        if key in self._outcomes:
            return self._outcomes[key]
        try:
            changed = with_scenario(with_objects(self.cluster, objects), **scenario)
            outcome = try_out(changed, self.before.allowance)
        except TooCostly:
            outcome = None
        self._remembered += outcome.cost if outcome else 0
        if self._remembered <= _MOST_REMEMBERED or not objects:
            self._outcomes[key] = outcome
        return outcome

    def name(self, key: str) -> str:
        item = self.objects.get(("Workload", key))
        return job_name(item) if isinstance(item, Workload) else key


class Search:
    def __init__(self, bench: Bench, goal: Goal, budget: int = BUDGET) -> None:
        self.bench = bench
        self.goal = goal
        self._levers = levers_for(bench.cluster, goal, bench.before)
        affordable = max(FEWEST_LEVERS, budget // (REPLAYS_FOR_A_LEVER * bench.before.cost))
        self._gentle = [index for index, each in enumerate(self._levers) if each.harm < DRASTIC][:affordable]
        drastic = [index for index, each in enumerate(self._levers) if each.harm >= DRASTIC]
        self._drastic = drastic[: max(FEWEST_LEVERS, affordable - len(self._gentle))]
        self._each_may_cost = budget // max(1, len(self._gentle) + len(self._drastic))

    def run(self, gather: Gather | None = None) -> Found:
        gather = gather or self.attempt
        attempts = gather(self._gentle) if self._gentle else []
        untried = sum(lever.harm < DRASTIC for lever in self._levers) - len(attempts)
        if len(_best(attempts)) < ENOUGH_GENTLE_FIXES and self._drastic:
            attempts += gather(self._drastic)
            untried = len(self._levers) - len(attempts)
        return Found(_best(attempts), _note(attempts, untried), sum(each.cost for each in attempts))

    def attempt(self, indexes: Sequence[int]) -> list[Attempt]:
        return [_Pull(self, self._levers[index], self._each_may_cost).attempt() for index in indexes]

    @cached_property
    def running_on(self) -> dict[str, int | None]:
        """Scenario fields that let a replay go well past where it was stopped."""
        return {"max_cycles": None, "cycle_cap": self.bench.before.cost + _RUN_ON_CYCLES}


def _best(attempts: list[Attempt]) -> list[Fix]:
    best: dict[str, Fix] = {}
    for attempt in sorted(attempts, key=lambda each: (each.rank, each.fix.summary if each.fix else "")):
        if attempt.fix is not None:
            best.setdefault(attempt.family, attempt.fix)
    return list(best.values())[:MOST_FIXES]


def _note(attempts: list[Attempt], untried: int) -> str:
    if not attempts and not untried:
        return "No change to a quota, limit, weight, policy, priority or setting bears on this."
    note = f"Tried {counted(len(attempts), 'change')} in {counted(sum(each.replays for each in attempts), 'replay')}."
    if untried:
        note += f" {counted(untried, 'more change')} could not be tried."
    if any(each.cut_short for each in attempts):
        note += " The budget of cycles cut some short, so there may be other or smaller fixes."
    return note


class _Pull:
    """The search along one lever."""

    def __init__(self, search: Search, lever: Lever, may_cost: int) -> None:
        self._search, self._bench, self._goal = search, search.bench, search.goal
        self._lever = lever
        self._may_cost = may_cost
        self._replays = self._cost = 0
        self._cut_short = False

    def attempt(self) -> Attempt:
        fix, rank = None, tuple[float, ...]()
        for steps in self._lever.starts:
            if self._can_go_on() and (after := self._cure(steps)):
                fix, rank = self._write_up(*self._turned_down(steps, after))
                break
        return Attempt(self._lever.family, self._replays, self._cost, self._cut_short, fix, rank)

    def _can_go_on(self) -> bool:
        self._cut_short |= self._replays > 0 and self._cost >= self._may_cost
        return self._replays == 0 or self._cost < self._may_cost

    def _turned_down(self, steps: Steps, after: Outcome) -> tuple[Steps, Outcome]:
        """Bisects each number in turn. Every value that it keeps has been seen to cure."""
        for place in range(len(steps)):
            # A lever that is all zeros changes nothing.
            failing = -1 if any(steps[:place] + steps[place + 1 :]) else 0
            while steps[place] - failing > 1 and self._can_go_on():
                guess = 0 if failing < 0 else (failing + steps[place]) // 2
                smaller = (*steps[:place], guess, *steps[place + 1 :])
                if outcome := self._cure(smaller):
                    steps, after = smaller, outcome
                else:
                    failing = guess
        return steps, after

    def _replay(self, objects: list[Object], **scenario: int | None) -> Outcome | None:
        outcome = self._bench.outcome(objects, **scenario)
        self._replays += 1
        self._cost += outcome.cost if outcome else self._bench.before.allowance
        self._cut_short |= outcome is None
        return outcome

    def _cure(self, steps: Steps) -> Outcome | None:
        objects = self._changed(steps)
        after = self._replay(objects)
        if after is None or not self._goal.is_met(self._bench.before, after):
            return None
        if after.report.ending == "max-cycles":
            before = self._bench.outcome([], **self._search.running_on) or self._bench.before
            later = self._replay(objects, **self._search.running_on)
            if later is not None and not self._goal.is_met(before, later):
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

    def _write_up(self, steps: Steps, after: Outcome) -> tuple[Fix, tuple[float, ...]]:
        bench, proposals, objects = self._bench, self._lever.proposals(steps), self._changed(steps)
        relapse, main = self._relapse(objects), proposals[-1]
        side_effects = effects.side_effects(self._goal, bench.before, after, bench.name)
        fix = Fix(
            summary=summary_of(proposals, bench.objects),
            documents=[manifest(item) for item in objects],
            result=effects.result(self._goal, after, bench.name),
            side_effects=[*side_effects, *filter(None, [relapse, main.caveat])],
            command=commands_for(proposals, bench.objects),
        )
        harm, harmed = self._lever.harm, len(effects.harmed(bench.before, after))
        return fix, (int(harm >= DRASTIC), len(after.loops), int(bool(relapse)), harm, harmed, main.size)

    def _relapse(self, objects: list[Object]) -> str:
        """The delays are assumptions, so a cure for a loop that hangs on them is a poor one."""
        scenario = self._bench.cluster.scenario
        for eviction, requeue in OTHER_DELAYS if self._goal.is_about_preemption else ():
            if (eviction, requeue) != (scenario.eviction_seconds, scenario.requeue_seconds) and self._can_go_on():
                delays = {"eviction_seconds": eviction, "requeue_seconds": requeue}
                other = self._replay(objects, **delays, **self._search.running_on)
                if other and any(set(loop.workloads) & set(self._goal.workloads) for loop in other.loops):
                    return (
                        f"It hangs on timing: with evictionSeconds {eviction} and requeueSeconds {requeue}, it loops."
                    )
        return ""
