"""Preemption under fair sharing: Kueue's `fairPreemptions`.

The preemptor is counted as admitted throughout. The next victim is sought from the root down,
always in the branch with the highest share. Shares are compared where the paths of preemptor
and victim part. What the first strategy turns down is offered to the second.

Kueue does not check the victims again after fill-back, although fill-back can raise the
preemptor's share. We keep its victims, and report those that no longer meet the rule.
"""

from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode, as_share
from scheduler_core.kueue.preemption.branches import Branches
from scheduler_core.kueue.preemption.search import FAIR_SHARING, IN_QUEUE, RECLAMATION, VictimSearch
from scheduler_core.kueue.queueing.heads import Victims
from scheduler_core.kueue.settings import FINAL_SHARE, INITIAL_SHARE
from scheduler_core.trace.frames import Unjustified


class FairSearch:
    def __init__(self, search: VictimSearch) -> None:
        self.search = search
        self.queue = search.queue
        self.branches = Branches(search)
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
            branch = self.branches.next_queue()
            if branch is None:
                return False
            if branch.is_own or is_within_nominal:
                if self._take(branch.take(), IN_QUEUE if branch.is_own else RECLAMATION):
                    return True
                continue
            ours, theirs = self._sides()
            if self._close_if_hopeless(ours, theirs):
                continue
            while branch.next < branch.end:
                holding = branch.take()
                if not self._is_fair(holding, ours, theirs, strategy):
                    branch.turned_down = branch.next - 1 if branch.turned_down < 0 else branch.turned_down
                elif self._take(holding, FAIR_SHARING):
                    return True
                else:
                    break

    def _second_pass(self) -> bool:
        """Each queue is offered once, with the first of the candidates that were turned down.

        Follows `runSecondFsStrategy`.
        """
        self.search.attempt = INITIAL_SHARE
        self.branches.offer_again()
        while True:
            branch = self.branches.next_queue()
            if branch is None:
                return False
            ours, theirs = self._sides()
            if not self._close_if_hopeless(ours, theirs):
                holding = branch.take()
                if self._is_fair(holding, ours, theirs, INITIAL_SHARE) and self._take(holding, FAIR_SHARING):
                    return True

    def _sides(self) -> tuple[QuotaNode, QuotaNode]:
        """The preemptor's and the next victim's. Follows `getAlmostLCAs`."""
        parting = self.branches.parting
        assert parting is not None
        assert parting.own is not None
        return parting.own.node, parting.node.children[parting.visiting]

    def _close_if_hopeless(self, ours: QuotaNode, theirs: QuotaNode) -> bool:
        """With a higher share, our side would have gone first. So it has nothing left to lose, and its share stays
        above that of every other. An explanation still wants each candidate named.
        """
        parting = self.branches.parting
        if parting is not None and self.search.note is None and ours.rank() > theirs.rank():
            parting.is_closed = True
            return True
        return False

    def _is_fair(self, holding: Holding, ours: QuotaNode, theirs: QuotaNode, strategy: str) -> bool:
        """Follows `LessThanOrEqualToFinalShare` and `LessThanInitialShare`."""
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
    queue = search.queue
    with_candidates: list[Queue] = []
    if search.note is not None:
        _note_candidates(search, queue.tree.root, with_candidates)
    fair = FairSearch(search)
    if queue.parent is None and not fair.branches.root.candidates:
        return None
    victims: Victims | None = None
    if fair.run():
        victims = search.fill_back(True)
        victims.tie = fair.branches.tie
        if victims.spared and fair.compared:
            victims.unjustified = fair.unjustified(victims)
        if victims.unjustified and search.model.settings.recheck_after_fill_back:
            victims = None
    else:
        if queue.parent is None and not search.model.settings.fair_search_without_cohort:
            search.head.panics = True  # `TargetClusterQueueOrdering.Iter` goes on to the cohort that is not there.
        for each in with_candidates:
            _note_unreached(search, each)
    search.restore()
    return victims


def _rank_without(side: QuotaNode, holding: Holding) -> float:
    """Follows `ComputeTargetShareAfterRemoval`."""
    holding.queue.shift_up_to(side, holding.usage, -1)
    rank = side.rank()
    holding.queue.shift_up_to(side, holding.usage, 1)
    return rank


def _note_candidates(search: VictimSearch, node: QuotaNode, with_candidates: list[Queue]) -> None:
    """Note why each workload that is no candidate is none."""
    for child in node.children:
        _note_candidates(search, child, with_candidates)
    if isinstance(node, Queue):
        found: list[Holding] = []
        if node is search.queue or node.borrows_any(search.short):
            search.add_candidates(node, found)
        else:
            search.rule_out(node, "within-quota", node.id)
        with_candidates += [node] if found else []


def _note_unreached(search: VictimSearch, queue: Queue) -> None:
    """Note the candidates whose turn never came, because their side borrows nothing."""
    seen = {step.workload for step in search.note.steps} if search.note is not None else set()
    for node in reversed(queue.path()):
        node.rank()
        if node is not search.queue and not node.is_above(search.queue) and not node.borrows:
            for holding in queue.holders:
                if holding.workload.key not in seen:
                    search.record("passed", holding, "within-quota", False, node.id)
            return
