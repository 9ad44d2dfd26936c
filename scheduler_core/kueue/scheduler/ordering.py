"""The order in which a cycle takes up its heads.

Classic order is one sort. Under fair sharing each head is the winner of a tournament up the
cohort tree, held again after every admission: each cohort passes up the head whose branch
would have the lowest share with that head admitted.
"""

from scheduler_core.kueue.cache.queues import CohortTree, Queue
from scheduler_core.kueue.cache.quota import QuotaNode, as_share
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.kueue.settings import Settings
from scheduler_core.trace.evidence import Contender, Recorder, Round

# A head's claim to go first. Lower is better: not a waiting preemptor, borrowing, share, priority
# negated, time of queueing. Last comes the head's index, which stands for Kueue's map order.
Bid = tuple[int, int, float, int, int, int]


def _bid(head: Head, index: int, settings: Settings, borrowing: int, rank: float) -> Bid:
    patience = 0 if head.is_preemptor and settings.preemptors_first else 1
    urgency = -head.workload.priority if settings.priority_across_queues else 0
    return patience, borrowing, rank, urgency, head.workload.queued_at, index


def _sort(bids: list[Bid], heads: list[Head]) -> None:
    if len(bids) < 2:
        return
    bids.sort()
    for index in range(1, len(bids)):
        one, other = bids[index - 1], bids[index]
        if one[4] == other[4] and one[:4] == other[:4] and heads[one[5]].queue.tree is heads[other[5]].queue.tree:
            heads[one[5]].tie = heads[other[5]].tie = True


def _contender(bid: Bid, head: Head, cohort: QuotaNode | None) -> Contender:
    workload = head.workload
    contender = Contender(workload.key, workload.priority, workload.queued_at / 1000, head.is_preemptor, bid[1])
    if cohort is not None:
        contender.node = next(node.id for node in head.queue.path() if node.parent is cohort)
        contender.share = as_share(bid[2])
    return contender


def classic_order(heads: list[Head], settings: Settings, recorder: Recorder | None) -> list[Head]:
    """Follows `makeClassicalIterator`."""
    if len(heads) == 1 and recorder is None:
        return heads
    bids = [_bid(head, index, settings, head.assignment.borrowing, 0.0) for index, head in enumerate(heads)]
    _sort(bids, heads)
    if recorder is not None:
        recorder.classic = recorder.classic or Round("", [])
        recorder.classic.contenders += [_contender(bid, heads[bid[5]], None) for bid in bids]
    return [heads[bid[5]] for bid in bids]


class Tournament:
    """The heads of one tree under fair sharing."""

    def __init__(self, tree: CohortTree, heads: list[Head], settings: Settings, recorder: Recorder | None) -> None:
        self._tree = tree
        self._heads = heads
        self._settings = settings
        self._recorder = recorder
        self._rounds: list[Round] = []
        # Only a head's own admission changes its queue's share, so these bids hold for the whole cycle.
        self._lines: dict[str, list[Bid]] = {}  # By cohort, the best last.
        # For each head: what its admission would add to the next cohort up, from its queue and from its last bid.
        self._carried: list[list[int]] = [[] for _ in heads]
        self._from_queue: list[list[int]] = []
        for index, head in enumerate(heads):
            self._lines.setdefault(_line_of(head), []).append(self._bid_for(index, head.queue))
            self._from_queue.append(self._carried[index] if tree.is_flat else list(self._carried[index]))
        for line in self._lines.values():
            _sort(line, heads)
            line.reverse()

    def pop(self) -> Head:
        head = self._heads[self._winner(self._tree.root)]
        self._lines[_line_of(head)].pop()
        if self._recorder is not None:
            key = head.workload.key
            self._recorder.head(key).rounds = [each for each in self._rounds if each.contenders[0].workload == key]
            self._rounds = []
        return head

    def _winner(self, cohort: QuotaNode) -> int:
        """The index of the head that this cohort passes up, or -1 if it has none left. Follows `runTournament`."""
        bids: list[Bid] = []
        for child in cohort.children:
            if isinstance(child, Queue):
                break
            index = self._winner(child)
            if index >= 0:
                bids.append(self._bid_for(index, child))
        line = self._lines.get(cohort.id)
        if line:
            bids += line[-1:] if self._recorder is None else line
        if not bids:
            return -1
        _sort(bids, self._heads)
        if self._recorder is not None and cohort.children:
            self._rounds.append(Round(cohort.id, [_contender(bid, self._heads[bid[5]], cohort) for bid in bids]))
        return bids[0][5]

    def _bid_for(self, index: int, node: QuotaNode) -> Bid:
        """The head must have bid for the child of `node` last. Follows `computeDRS` and `entryComparer.less`."""
        head = self._heads[index]
        usage, carried = head.assignment.usage, self._carried[index]
        if node is head.queue or node is head.queue.parent:
            carried[:] = usage.amounts if node is head.queue else self._from_queue[index]
        changes = list(carried)
        for position, slot in enumerate(usage.slots):
            carried[position] = node.shift_alone(slot, changes[position])
        borrowing = 0
        if self._settings.non_borrowers_first and not self._settings.borrowing_by_level:
            borrowing = min(head.assignment.borrowing, 1)
        elif self._settings.non_borrowers_first and node.parent is not None:
            for position, slot in enumerate(usage.slots):
                if usage.amounts[position] > 0 and node.would_borrow(slot, 0):
                    borrowing = 1
        rank = node.rank()
        for position, slot in enumerate(usage.slots):
            node.shift_alone(slot, -changes[position])
        return _bid(head, index, self._settings, borrowing, rank)


def _line_of(head: Head) -> str:
    parent = head.queue.parent
    return head.queue.id if parent is None else parent.id
