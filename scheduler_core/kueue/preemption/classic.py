"""Classic preemption, on flat cohorts and on trees: Kueue's `classicalPreemptions`.

Candidates come in three tiers. Outranked: borrowers outside a subtree in which the preemptor
fits, whose quota is more the preemptor's than theirs. Peers: other borrowers, which go by
priority. Own: the preemptor's queue. The search is made with and without leave to borrow,
since some peers may be taken only by a preemptor that ends up borrowing nothing.
"""

from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode
from scheduler_core.kueue.preemption.search import IN_QUEUE, RECLAMATION, WHILE_BORROWING, VictimSearch
from scheduler_core.kueue.queueing.heads import Victims


def classic_victims(search: VictimSearch) -> Victims | None:
    """Follows `classicalPreemptions`."""
    queue = search.queue
    outranked: list[Holding] = []
    peers: list[Holding] = []
    own: list[Holding] = []
    _collect_borrowers(search, outranked, peers)
    search.add_candidates(queue, own)
    if not outranked and not peers:
        return _attempt(search, [outranked, peers, search.by_local_usage(own)], True) if own else None

    tiers = [
        search.by_local_usage(_in_order(outranked)),
        search.by_local_usage(_in_order(peers)),
        search.by_local_usage(own),
    ]
    if not queue.preempts_to_borrow and _is_at_nominal(queue, search.short):
        return _attempt(search, tiers, True)
    borrow_first = queue.preempts_to_borrow or len(outranked) > 0
    return _attempt(search, tiers, borrow_first) or _attempt(search, tiers, not borrow_first)


def _order(holding: Holding) -> str:
    return holding.order


def _in_order(candidates: list[Holding]) -> list[Holding]:
    if len(candidates) > 1:
        candidates.sort(key=_order)
    return candidates


def _is_at_nominal(queue: Queue, slots: list[int]) -> bool:
    """Follows `queueUnderNominalInResourcesNeedingPreemption`."""
    for slot in slots:
        if queue.usage[slot] >= queue.nominal[slot]:
            return True
    return False


def _collect_borrowers(search: VictimSearch, outranked: list[Holding], peers: list[Holding]) -> None:
    """Climb to the root, and at each cohort look into the branches not yet seen.

    Follows `collectCandidatesForHierarchicalReclaim`.
    """
    slots = search.need.slots
    remaining = list(search.need.amounts)
    fitted = False
    below: QuotaNode = search.queue
    cohort = below.parent
    while cohort is not None:
        fits_below = True
        for index in range(len(slots)):
            fits_below = fits_below and not below.would_borrow(slots[index], remaining[index])
            remaining[index] = max(0, remaining[index] - below.unused_kept(slots[index]))
        fitted = fitted or fits_below
        for branch in search.borrowers(cohort, below):
            if branch is not below:
                _collect_branch(search, branch, outranked if fitted else peers)
        below, cohort = cohort, cohort.parent


def _collect_branch(search: VictimSearch, node: QuotaNode, found: list[Holding]) -> None:
    """Follows `collectCandidatesInSubtree`."""
    if isinstance(node, Queue):
        search.add_candidates(node, found)
    else:
        for child in search.borrowers(node, node):
            _collect_branch(search, child, found)


def _attempt(search: VictimSearch, tiers: list[list[Holding]], may_borrow: bool) -> Victims | None:
    """Follows `candidateIterator.Next`."""
    search.attempt = "borrowing" if may_borrow else "not-borrowing"
    for evicted in (True, False):  # Those on their way out already cost nothing, whatever their tier.
        for tier in range(3):
            for holding in tiers[tier]:
                if holding.evicted != evicted:
                    if evicted:
                        break
                    continue
                reason = IN_QUEUE if tier == 2 else _claim_on(search, holding, tier == 0, may_borrow)
                if not reason:
                    continue
                search.take(holding, reason)
                fits = search.fits(may_borrow)
                search.record("taken", holding, reason, fits)
                if fits:
                    victims = search.fill_back(may_borrow)
                    search.restore()
                    return victims
    search.restore()
    return None


def _claim_on(search: VictimSearch, holding: Holding, is_outranked: bool, may_borrow: bool) -> str:
    """Kueue's reason for taking another queue's workload now, or nothing if it may not.

    Follows `classifyPreemptionVariant` and `candidateIsValid`.
    """
    queue = search.queue
    threshold = queue.borrowing_threshold
    while_borrowing = (
        not is_outranked
        and queue.preempts_to_borrow
        and holding.priority < search.preemptor.priority
        and (threshold is None or holding.priority <= threshold)
    )
    if may_borrow and not is_outranked and not while_borrowing:
        search.record("passed", holding, "would-borrow")
        return ""
    # Earlier victims may have brought its side back within quota.
    node: QuotaNode | None = holding.queue
    while node is not None and not node.is_above(queue):
        if not node.borrows_any(search.short):
            search.record("passed", holding, "within-quota", False, node.id)
            return ""
        node = node.parent
    return WHILE_BORROWING if while_borrowing else RECLAMATION
