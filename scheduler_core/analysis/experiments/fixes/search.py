"""Tries the candidates for a goal, as far as a budget goes, and keeps the best fix of each family.

Families are independent, so they can be shown as they are proven or shared out among workers,
and the result does not depend on how. Drastic ones are tried only if the others leave too little
to choose from. In a large cluster, a family is explored on the goal's own cohort trees, and its
best is then proven on the whole.
"""

from collections.abc import Callable, Iterable, Iterator

from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.candidates import candidates
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.proof import Prover, RankedFix, least_rank
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal
from scheduler_core.analysis.experiments.trials import only_trees_of
from scheduler_core.analysis.report import Fix
from scheduler_core.cluster import Cluster
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Record

# In cycles, as `trials` counts them.
QUICK_BUDGET = 24_000  # For an answer that somebody is waiting for.
BUDGET = 600_000
FEWEST_FAMILIES = 4  # However large the cluster is.
REPLAYS_FOR_A_FAMILY = 4  # The least that is worth giving one.
MOST_FIXES = 7
LARGE = 200  # Objects and events.


class FamilyResult(Record, frozen=True):
    family: str
    tried: int
    replays: int
    cost: int
    cut_short: bool = False
    best: RankedFix | None = None


class Found(Record, frozen=True, omit_defaults=False):
    fixes: list[Fix]
    note: str  # How far the search went.
    cost: int = 0


# Has `FixSearch.attempt` try each of the families, wherever it likes.
Gather = Callable[[list[str]], Iterable[FamilyResult]]


class FixSearch:
    def __init__(self, base: Baseline, goal: Goal, budget: int = BUDGET) -> None:
        self.goal = goal
        self._whole, self._budget = base, budget
        self.focus = _focus(base, goal)
        self._families: dict[str, list[Candidate]] = {}
        offered = list(candidates(self.focus, goal)) if goal.finding or goal.is_open(self.focus.before) else []
        self._notes = [each.note for each in offered if each.note]
        unique = {each.proposal(each.starts[0]).id: each for each in offered if each.starts}
        for each in sorted(unique.values(), key=lambda each: each.harm):
            self._families.setdefault(each.family, []).append(each)
        self._affordable = max(FEWEST_FAMILIES, budget // (REPLAYS_FOR_A_FAMILY * self.focus.before.cost))
        self._enough = 2 if goal.finding else 1  # Gentle fixes, with which no drastic one is tried.
        self._results: list[FamilyResult] = []

    def run(self, gather: Gather | None = None) -> Found:
        for names in self._rounds():
            self._results += gather(names) if gather else map(self.attempt, names)
        return self.found()

    def fixes(self) -> Iterator[Fix]:
        """Best first, each as soon as no family that is still to be tried could come before it."""
        given = 0
        for names in self._rounds():
            for name in names:
                bound = least_rank(self._families[name][0].harm)
                certain = [fix for rank, _, fix in self._ranked() if rank < bound]
                yield from certain[given:]
                given = len(certain)
                self._results.append(self.attempt(name))
        yield from (fix for *_, fix in self._ranked()[given:])

    def _rounds(self) -> Iterator[list[str]]:
        for is_drastic in (False, True):
            names = [name for name, each in self._families.items() if (each[0].harm >= Harm.DRASTIC) == is_drastic]
            if names and not (is_drastic and len(self._ranked()) >= self._enough):
                yield names[: self._affordable]

    def _ranked(self) -> list[tuple[tuple[float, ...], int, Fix]]:
        order = list(self._families)
        return sorted((each.best.rank, order.index(each.family), each.best.fix) for each in self._results if each.best)

    def found(self) -> Found:
        """What has been proven so far, best first."""
        results, ranked = self._results, self._ranked()
        tried, replays = sum(each.tried for each in results), sum(each.replays for each in results)
        worth_trying = (
            each
            for family in self._families.values()
            for each in family
            if each.harm < Harm.DRASTIC or len(ranked) < self._enough
        )
        note = f"Tried {counted(tried, 'change')} in {counted(replays, 'replay')}."
        if not self._families:
            note = "No change to a quota, limit, weight, policy, priority or setting bears on this."
        elif any(each.cut_short for each in results) or {each.family for each in worth_trying} - {
            each.family for each in results
        }:
            note += " Others could not be tried to the end within the budget, so there may be more or smaller fixes."
        return Found(
            [fix for *_, fix in ranked[:MOST_FIXES]], " ".join([*self._notes, note]), sum(each.cost for each in results)
        )

    def attempt(self, family: str) -> FamilyResult:
        """A family's share of the budget decides how many candidates are begun. One that works may overrun it."""
        share = self._budget // min(len(self._families), self._affordable)
        prover, last = (Prover(each, self.goal, self._budget * 2 // 3) for each in (self.focus, self._whole))
        proven: list[tuple[RankedFix, Proposal, Harm]] = []
        tried = 0
        for each in self._families[family]:
            if proven and each.harm > proven[0][2]:
                break
            if tried and prover.cost >= share:
                prover.is_cut_short = True
                break
            tried += 1
            if (proposal := prover.smallest(each)) is not None:
                proven.append((prover.written_up(proposal, each.harm), proposal, each.harm))
        best = None
        if proven:
            best, proposal, harm = min(proven, key=lambda each: each[0].rank)
            if self.focus is not self._whole:
                best = last.written_up(proposal, harm) if last.verdict(proposal) == "yes" else None
        return FamilyResult(
            family,
            tried,
            prover.replays + last.replays,
            prover.cost + last.cost,
            prover.is_cut_short or last.is_cut_short,
            best,
        )

    def effort(self, families: list[str]) -> int:
        """Roughly how many cycles they will take."""
        return REPLAYS_FOR_A_FAMILY * self.focus.before.cost * sum(len(self._families[each]) for each in families)


def _size(cluster: Cluster) -> int:
    return len(cluster.objects) + len(cluster.scenario.events)


def _focus(base: Baseline, goal: Goal) -> Baseline:
    """The goal's own trees, if they are far less than the whole and have the problem by themselves."""
    if _size(base.cluster) < LARGE or goal.is_about_pods:
        return base
    part = Baseline(only_trees_of(base.cluster, goal.workloads), base.allowance)
    return part if 2 * _size(part.cluster) <= _size(base.cluster) and goal.is_open(part.before) else base
