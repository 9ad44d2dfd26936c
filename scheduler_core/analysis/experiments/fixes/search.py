"""Find the fix: replay small changes, and keep those that meet a goal.

The search goes in rounds of errands, each about one lever. Errands are independent, so they
can be shared out among workers, and the result does not depend on how. Gentle levers come first.
Drastic ones are tried only if that leaves too little to choose from. In a large cluster, levers
are explored on the goal's own cohort trees, and a last round proves the best on the whole.
"""

from collections.abc import Callable, Sequence

from scheduler_core.analysis.experiments.fixes.bench import Bench
from scheduler_core.analysis.experiments.fixes.candidates import levers_for
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.levers import DRASTIC, Steps
from scheduler_core.analysis.experiments.fixes.pulling import Cure, Pull
from scheduler_core.analysis.experiments.shrink.reductions import only_trees_of
from scheduler_core.analysis.report import Fix
from scheduler_core.cluster import Cluster
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Record

BUDGET = 600_000  # Cycles, as `trials` counts them.
FEWEST_LEVERS = 4  # In a round, however large the cluster is.
REPLAYS_FOR_A_LEVER = 4  # The least that is worth giving one.
MOST_FIXES = 7
ENOUGH_GENTLE_FIXES = 2
LARGE = 200  # Objects and events.
_CYCLES_FOR_AN_OBJECT = 4  # A guess, for a cluster that has not been replayed.


class Errand(Record, frozen=True):
    lever: int
    steps: Steps | None = None  # To prove on the whole cluster. Without them, the lever is explored.
    relapse: str = ""


class Attempt(Record, frozen=True):
    """What came of an errand."""

    lever: int
    replays: int
    cost: int
    cut_short: bool = False
    cure: Cure | None = None


class Found(Record, frozen=True, omit_defaults=False):
    fixes: list[Fix]
    note: str  # How far the search went.
    cost: int = 0


# Has `Search.attempt` run the errands, wherever it likes, and joins the results.
Gather = Callable[[list[Errand]], list[Attempt]]


class Search:
    def __init__(self, bench: Bench, goal: Goal, budget: int = BUDGET) -> None:
        self.goal = goal
        self._whole = bench
        self.focus = _focus(bench, goal)
        self._levers = levers_for(self.focus.cluster, goal, self.focus.before)
        affordable = max(FEWEST_LEVERS, budget // (REPLAYS_FOR_A_LEVER * self.focus.before.cost))
        self._gentle = [Errand(at) for at, each in enumerate(self._levers) if each.harm < DRASTIC][:affordable]
        drastic = [Errand(at) for at, each in enumerate(self._levers) if each.harm >= DRASTIC]
        self._drastic = drastic[: max(FEWEST_LEVERS, affordable - len(self._gentle))]
        self._each_may_cost = budget // max(1, len(self._gentle) + len(self._drastic))
        self._proofs = max(FEWEST_LEVERS, budget // (_CYCLES_FOR_AN_OBJECT * _size(bench.cluster)))

    def run(self, gather: Gather | None = None) -> Found:
        gather = gather or self.attempt
        attempts = gather(self._gentle) if self._gentle else []
        untried = sum(lever.harm < DRASTIC for lever in self._levers) - len(attempts)
        if len(self._best(attempts)) < ENOUGH_GENTLE_FIXES and self._drastic:
            attempts += gather(self._drastic)
            untried = len(self._levers) - len(attempts)
        tried, best = len(attempts), self._best(attempts)
        if self.focus is not self._whole and best:
            proofs = gather([Errand(lever, cure.steps, cure.relapse) for lever, cure in best[: self._proofs]])
            attempts, untried, best = attempts + proofs, untried + len(best) - len(proofs), self._best(proofs)
        note = _note(tried, attempts, untried)
        return Found([cure.fix for _, cure in best], note, sum(each.cost for each in attempts))

    def attempt(self, errands: Sequence[Errand]) -> list[Attempt]:
        attempts = []
        for errand in errands:
            bench = self.focus if errand.steps is None else self._whole
            pull = Pull(bench, self.goal, self._levers[errand.lever], self._each_may_cost)
            cure = pull.explore() if errand.steps is None else pull.prove(errand.steps, errand.relapse)
            attempts.append(Attempt(errand.lever, pull.replays, pull.cost, pull.is_cut_short, cure))
        return attempts

    def effort(self, errands: Sequence[Errand]) -> int:
        """Roughly how many cycles they will take."""
        whole = _CYCLES_FOR_AN_OBJECT * _size(self._whole.cluster)
        return sum(REPLAYS_FOR_A_LEVER * self.focus.before.cost if each.steps is None else whole for each in errands)

    def _best(self, attempts: list[Attempt]) -> list[tuple[int, Cure]]:
        """The best cure of each family of levers, best first."""
        cures = [(each.lever, each.cure) for each in attempts if each.cure is not None]
        best: dict[str, tuple[int, Cure]] = {}
        for lever, cure in sorted(cures, key=lambda each: (each[1].rank, each[0])):
            best.setdefault(self._levers[lever].family, (lever, cure))
        return list(best.values())[:MOST_FIXES]


def _size(cluster: Cluster) -> int:
    return max(1, len(cluster.objects) + len(cluster.scenario.events))


def _focus(bench: Bench, goal: Goal) -> Bench:
    """The goal's own trees, if they are far less than the whole and have the problem by themselves."""
    if _size(bench.cluster) < LARGE or goal.is_about_pods:
        return bench
    part = Bench(only_trees_of(bench.cluster, goal.workloads))
    return part if 2 * _size(part.cluster) <= _size(bench.cluster) and goal.is_open(part.before) else bench


def _note(tried: int, attempts: list[Attempt], untried: int) -> str:
    if not tried and not untried:
        return "No change to a quota, limit, weight, policy, priority or setting bears on this."
    note = f"Tried {counted(tried, 'change')} in {counted(sum(each.replays for each in attempts), 'replay')}."
    if untried:
        note += f" {counted(untried, 'more change')} could not be tried."
    if any(each.cut_short for each in attempts):
        note += " The budget of cycles cut some short, so there may be other or smaller fixes."
    return note
