"""Which queue a fair-sharing search takes its next victim from: Kueue's `TargetClusterQueueOrdering`.

From the root down, it is always the child with the highest share. Kueue looks at every child for every
victim. But the heads of a cycle all start from the same usage, so each cohort's children are ranked
once, in a `CandidatePool`. A search then keeps a heap for each cohort that it enters, and ranks again only the
child that it has just taken from.
"""

from heapq import heapify, heappop, heappush

from scheduler_core.kueue.cache.queues import CandidatePool, ChildRank, Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode
from scheduler_core.kueue.preemption.search import VictimSearch


class CandidateBranch:
    """A node of the tree, as one search has left it."""

    def __init__(self, node: QuotaNode, is_own: bool) -> None:
        self.node = node
        self.is_own = is_own  # The preemptor's queue or a cohort above it.
        # Of a queue.
        self.candidates: list[Holding] = []  # The likeliest victim first. Other searches share the list.
        self.next = 0
        self.end = 0
        self.turned_down = -1  # The first such candidate.
        # Of a cohort.
        self.own: CandidateBranch | None = None
        self.others: list[ChildRank] = []  # A heap.
        self.entered: dict[int, CandidateBranch] = {}  # By the child's index.
        self.visiting = -1  # The child that is out of the heap, to be ranked again.
        self.is_closed = False  # Every other candidate here would be turned down.

    def take(self) -> Holding:
        self.next += 1
        return self.candidates[self.next - 1]


class Branches:
    """Make it before the preemptor is counted as admitted."""

    def __init__(self, search: VictimSearch) -> None:
        self.tie = False
        self.parting: CandidateBranch | None = None  # The cohort at which the last path left the preemptor's.
        self._search = search
        self._at_zero_share: bool = search.model.settings.victims_at_zero_share
        self._queues_in_order: bool = search.model.settings.victim_queues_in_order
        self._is_second_pass = False
        self._pool = _pool_for(search)
        self.root = CandidateBranch(search.queue, True)
        self.root.candidates = search.candidates_in(search.queue)
        self.root.end = len(self.root.candidates)
        cohort = search.queue.parent
        while cohort is not None:
            below, self.root = self.root, self._branch(cohort, True)
            self.root.own, cohort = below, cohort.parent

    def next_queue(self) -> CandidateBranch | None:
        self.parting = None
        return self._next(self.root)

    def offer_again(self) -> None:
        """Each queue then has one candidate: the first that was, or would have been, turned down."""
        self._is_second_pass = True
        self._reopen(self.root)

    def _next(self, branch: CandidateBranch) -> CandidateBranch | None:
        """Follows `nextTarget`."""
        if isinstance(branch.node, Queue):
            return branch if branch.next < branch.end else None
        if branch.visiting >= 0:
            self._rank_again(branch, branch.visiting)
            branch.visiting = -1
        own = branch.own
        while True:
            place = self._best_other(branch)
            if own is not None and (place is None or self._own_goes_first(branch, own, place)):
                found = self._next(own)
                if found is not None:
                    self._note_tie(branch, own, place)
                    return found
                own = None
            if place is None:
                return None
            heappop(branch.others)
            child = self._enter(branch, place[3])
            found = self._next(child)
            if found is not None:
                branch.visiting = place[3]
                self._note_tie(branch, child, self._best_other(branch))
                if own is not None and own.node.rank() == -place[0] and self._may_tie(child.node, own.node):
                    self.tie = self.tie or self._has_candidates(own)
                if branch.is_own:
                    self.parting = branch
                return found

    def _best_other(self, branch: CandidateBranch) -> ChildRank | None:
        others, own = branch.others, branch.own
        if own is not None and others and branch.node.children[others[0][3]] is own.node:
            heappop(others)
        return others[0] if others and not branch.is_closed else None

    def _own_goes_first(self, branch: CandidateBranch, own: CandidateBranch, other: ChildRank) -> bool:
        """Cohorts win a tie with queues. Between two queues, it follows `CandidatesOrdering`."""
        rank, is_queue = -own.node.rank(), isinstance(own.node, Queue)
        if rank != other[0] or is_queue != other[1]:
            return (rank, is_queue) < (other[0], other[1])
        if not (is_queue and self._queues_in_order):
            return branch.node.children.index(own.node) < other[3]
        # Another queue's workload goes before an own one, unless only the own one is evicted already.
        return own.next < own.end and own.candidates[own.next].evicted and not other[2].startswith("0")

    def _note_tie(self, branch: CandidateBranch, chosen: CandidateBranch, runner_up: ChildRank | None) -> None:
        if self.tie or runner_up is None or chosen.node.rank() != -runner_up[0]:
            return
        if self._may_tie(chosen.node, branch.node.children[runner_up[3]]):
            self.tie = self._has_candidates(self._enter(branch, runner_up[3]))

    def _has_candidates(self, branch: CandidateBranch) -> bool:
        parting, tie = self.parting, self.tie
        found = self._next(branch)
        self.parting, self.tie = parting, tie
        return found is not None

    def _may_tie(self, one: QuotaNode, other: QuotaNode) -> bool:
        """Whether Kueue's map order decides between the two at equal shares."""
        if isinstance(one, Queue):
            return isinstance(other, Queue) and not self._queues_in_order
        return not isinstance(other, Queue)

    def _branch(self, node: QuotaNode, is_own: bool) -> CandidateBranch:
        branch = CandidateBranch(node, is_own)
        if isinstance(node, Queue):
            branch.candidates = self._pool.candidates[node.name]
            branch.end = 1 if self._is_second_pass else len(branch.candidates)
        else:
            branch.others = list(self._ranked(node))
        return branch

    def _enter(self, branch: CandidateBranch, index: int) -> CandidateBranch:
        child = branch.entered.get(index)
        if child is None:
            child = branch.entered[index] = self._branch(branch.node.children[index], False)
        return child

    def _ranked(self, cohort: QuotaNode) -> list[ChildRank]:
        """Follows `findCandidates`."""
        search, pool = self._search, self._pool
        places = pool.ranked.get(cohort.name)
        if places is None:
            places = pool.ranked[cohort.name] = []
            for index, child in enumerate(cohort.children):
                if not self._borrows(child):
                    continue
                if not isinstance(child, Queue):
                    places.append((-child.rank(), False, "", index))
                elif child.borrows_any(search.short) and (found := search.candidates_in(child, True)):
                    pool.candidates[child.name] = found
                    places.append((-child.rank(), True, found[0].order if self._queues_in_order else "", index))
            places.sort()
        return places

    def _borrows(self, node: QuotaNode) -> bool:
        return (node.rank() > 0.0 or self._at_zero_share) and node.borrows

    def _rank_again(self, branch: CandidateBranch, index: int) -> None:
        child = branch.entered[index]
        node = child.node
        if not self._borrows(node):
            return
        if not isinstance(node, Queue):
            heappush(branch.others, (-node.rank(), False, "", index))
        elif child.next < child.end:
            order = child.candidates[child.next].order if self._queues_in_order else ""
            heappush(branch.others, (-node.rank(), True, order, index))

    def _reopen(self, branch: CandidateBranch) -> None:
        if isinstance(branch.node, Queue):
            branch.next = branch.next if branch.turned_down < 0 else branch.turned_down
            branch.end = min(branch.next + 1, branch.end)
            return
        branch.is_closed, branch.visiting = False, -1
        if branch.own is not None:
            self._reopen(branch.own)
        if branch.entered:
            branch.others = [place for place in branch.others if place[3] not in branch.entered]
            heapify(branch.others)
        for index, child in branch.entered.items():
            self._reopen(child)
            self._rank_again(branch, index)


def _pool_for(search: VictimSearch) -> CandidatePool:
    """Searches share one if they may take the same workloads of other queues."""
    policy = search.queue.reclaim
    key = f"{policy} {0 if policy == 'Any' else search.preemptor.priority} {search.short}"
    pool = search.model.pools.get(key)
    if pool is None:
        pool = search.model.pools[key] = CandidatePool()
    return pool
