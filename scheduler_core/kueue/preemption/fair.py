"""Preemption under fair sharing: Kueue's `fairPreemptions`.

The preemptor is counted as admitted throughout. The next victim is sought from the root down,
always in the branch with the highest share. Shares are compared where the paths of preemptor
and victim part. What the first strategy turns down is offered to the second.

Kueue does not check the victims again after fill-back, although fill-back can raise the
preemptor's share. We keep its victims, and report those that no longer meet the rule.
"""

from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode, as_share
from scheduler_core.kueue.preemption.search import FAIR_SHARING, IN_QUEUE, RECLAMATION, VictimSearch
from scheduler_core.kueue.queueing.heads import Victims
from scheduler_core.kueue.settings import FINAL_SHARE, INITIAL_SHARE
from scheduler_core.trace.frames import Unjustified


class CandidateBranch:
    """A node of the tree with candidates at or under it."""

    def __init__(
        self, node: QuotaNode, is_own: bool, children: "list[CandidateBranch]", candidates: list[Holding]
    ) -> None:
        self.node = node
        self.is_own = is_own  # The preemptor's queue or a cohort above it.
        self.children = children
        self.candidates = candidates  # The likeliest victim last.
        self.turned_down: list[Holding] = []

    def goes_before(self, other: "CandidateBranch") -> bool:
        """Between two queues of equal share, by their next candidates. Follows `CandidatesOrdering`."""
        mine, theirs = self.candidates[-1], other.candidates[-1]
        if mine.evicted == theirs.evicted and self.is_own != other.is_own:
            return other.is_own
        return mine.order < theirs.order


class FairSearch:
    def __init__(self, search: VictimSearch, root: CandidateBranch) -> None:
        self.search = search
        self.queue = search.queue
        self.root = root
        self.tie = False
        self._at_zero_share: bool = search.model.settings.victims_at_zero_share
        self._queues_in_order: bool = search.model.settings.victim_queues_in_order
        self.compared: dict[str, float] = {}  # By victim: the preemptor's share when it was chosen.

    def run(self) -> bool:
        search, settings = self.search, self.search.model.settings
        self.queue.take(search.need)
        found = self._first_pass(
            settings.strategies[0], settings.preempt_within_nominal and not self.queue.borrows_any(search.short)
        )
        if not found and len(settings.strategies) > 1:
            found = self._second_pass()
        self.queue.give(search.need)
        return found

    def _first_pass(self, strategy: str, is_within_nominal: bool) -> bool:
        """Follows `runFirstFsStrategy`."""
        self.search.attempt = strategy
        while True:
            branch = self._next(self.root)
            if branch is None:
                return False
            if branch.is_own or is_within_nominal:
                holding, reason = branch.candidates.pop(), IN_QUEUE if branch.is_own else RECLAMATION
                if self._take(holding, reason):
                    return True
                continue
            while branch.candidates:
                holding = branch.candidates.pop()
                if not self._is_fair(holding, strategy):
                    branch.turned_down.append(holding)
                elif self._take(holding, FAIR_SHARING):
                    return True
                else:
                    break

    def _second_pass(self) -> bool:
        """Each queue is offered once, with the first of the candidates that were turned down.

        Follows `runSecondFsStrategy`.
        """
        self.search.attempt = INITIAL_SHARE
        _offer_again(self.root)
        while True:
            branch = self._next(self.root)
            if branch is None:
                return False
            holding = branch.candidates.pop()
            if self._is_fair(holding, INITIAL_SHARE) and self._take(holding, FAIR_SHARING):
                return True

    def _next(self, branch: CandidateBranch) -> CandidateBranch | None:
        """The queue to take from next. Follows `nextTarget`."""
        if not branch.children:
            return branch if branch.candidates else None
        best: CandidateBranch | None = None
        best_rank = -1.0
        best_is_cohort = tied = False
        for child in branch.children:  # Cohorts come first, and win a tie with a queue.
            rank = child.node.rank()
            if rank < best_rank or not (child.is_own or (child.node.borrows and (rank > 0.0 or self._at_zero_share))):
                continue
            found = self._next(child)
            if found is None:
                continue
            if best is None or rank > best_rank:
                best, best_rank, best_is_cohort, tied = found, rank, len(child.children) > 0, False
            elif child.children or not (best_is_cohort or self._queues_in_order):
                tied = True
            elif not best_is_cohort and found.goes_before(best):
                best = found
        self.tie = self.tie or tied
        return best

    def _is_fair(self, holding: Holding, strategy: str) -> bool:
        """Follows `LessThanOrEqualToFinalShare` and `LessThanInitialShare`."""
        ours, theirs = self.queue.side_against(holding.queue), holding.queue.side_against(self.queue)
        if strategy != FINAL_SHARE:
            fair = ours.rank() < theirs.rank()
        else:
            # Losing a workload never raises a share, so the first test spares most of the second.
            fair = ours.rank() <= theirs.rank() and ours.rank() <= _rank_without(theirs, holding)
        if fair:
            self.compared[holding.workload.key] = ours.rank()
        elif self.search.note is not None:
            self._record("passed", holding, "share")
        return fair

    def _take(self, holding: Holding, reason: str) -> bool:
        """Whether the preemptor fits once this one is gone. Follows `workloadFitsForFairSharing`."""
        search = self.search
        if search.note is not None:
            self._record("taken", holding, reason)
        search.take(holding, reason)
        self.queue.give(search.need)
        fits = search.fits(True)
        self.queue.take(search.need)
        if search.note is not None:
            search.note.steps[-1].fits = fits
        return fits

    def _record(self, action: str, holding: Holding, rule: str) -> None:
        ours, theirs = self.queue.side_against(holding.queue), holding.queue.side_against(self.queue)
        step = self.search.record(action, holding, rule, False, theirs.id)
        if step is not None:
            step.preemptor_node, step.preemptor_share = ours.id, as_share(ours.rank())
            step.share_before, step.share_after = as_share(theirs.rank()), as_share(_rank_without(theirs, holding))

    def unjustified(self, victims: Victims) -> list[Unjustified]:
        """Judge each victim again, against the lowest share that the preemptor is left with."""
        strategies = self.search.model.settings.strategies
        self.queue.take(self.search.need)
        final = [self.queue.side_against(holding.queue).rank() for holding in victims.holdings]
        found: list[Unjustified] = []
        for index in range(len(victims.holdings) - 1, -1, -1):
            holding = victims.holdings[index]
            theirs = holding.queue.side_against(self.queue)
            after = theirs.rank()
            holding.queue.take(holding.usage)
            ours, before = final[index], theirs.rank()
            still_fair = (FINAL_SHARE in strategies and ours <= after) or (
                INITIAL_SHARE in strategies and ours < before
            )
            if victims.reasons[index] == FAIR_SHARING and not still_fair:
                key = holding.workload.key
                found.insert(
                    0, Unjustified(key, as_share(ours), as_share(self.compared[key]), as_share(before), as_share(after))
                )
        for holding in victims.holdings:
            holding.queue.give(holding.usage)
        self.queue.give(self.search.need)
        return found


def fair_victims(search: VictimSearch) -> Victims | None:
    """Follows `fairPreemptions`."""
    root = _branch(search, search.queue.tree.root)
    if root is None:
        return None
    fair = FairSearch(search, root)
    victims: Victims | None = None
    if fair.run():
        victims = search.fill_back(True)
        victims.tie = fair.tie
        if victims.spared and fair.compared:
            victims.unjustified = fair.unjustified(victims)
        if victims.unjustified and search.model.settings.recheck_after_fill_back:
            victims = None
    else:
        if search.queue.parent is None and not search.model.settings.fair_search_without_cohort:
            search.head.panics = True  # `TargetClusterQueueOrdering.Iter` goes on to the cohort that is not there.
        if search.note is not None:
            _note_unreached(search, root, "")
    search.restore()
    return victims


def _branch(search: VictimSearch, node: QuotaNode) -> CandidateBranch | None:
    """Follows `findCandidates`."""
    if isinstance(node, Queue):
        is_own = node is search.queue
        if not is_own and not node.borrows_any(search.short):
            search.rule_out(node, "within-quota", node.id)
            return None
        candidates: list[Holding] = []
        search.add_candidates(node, candidates)
        if not candidates:
            return None
        candidates = search.by_local_usage(candidates)
        candidates.reverse()
        return CandidateBranch(node, is_own, [], candidates)
    children: list[CandidateBranch] = []
    for child in node.children:
        branch = _branch(search, child)
        if branch is not None:
            children.append(branch)
    return CandidateBranch(node, node.is_above(search.queue), children, []) if children else None


def _offer_again(branch: CandidateBranch) -> None:
    branch.candidates = branch.turned_down[:1]
    for child in branch.children:
        _offer_again(child)


def _rank_without(side: QuotaNode, holding: Holding) -> float:
    """Follows `ComputeTargetShareAfterRemoval`."""
    holding.queue.give(holding.usage)
    rank = side.rank()
    holding.queue.take(holding.usage)
    return rank


def _note_unreached(search: VictimSearch, branch: CandidateBranch, within_quota: str) -> None:
    """Note the candidates whose turn never came, because their side borrows nothing."""
    node = branch.node
    node.rank()
    if not within_quota and not branch.is_own and not node.borrows:
        within_quota = node.id
    for child in branch.children:
        _note_unreached(search, child, within_quota)
    if isinstance(node, Queue) and within_quota and search.note is not None:
        seen = {step.workload for step in search.note.steps}
        for holding in node.holders:
            if holding.workload.key not in seen:
                search.record("passed", holding, "within-quota", False, within_quota)
