"""The order in which a cycle takes up its heads.

Classic order is one sort. Under fair sharing each head is the winner of a tournament up the
cohort tree, held again after every admission: each cohort passes up the head whose branch
would have the lowest share with that head admitted.
"""

from scheduler_core.kueue.evidence import Contender, Recorder, Round
from scheduler_core.kueue.heads import Head
from scheduler_core.kueue.queues import Queue, Tree
from scheduler_core.kueue.quota import Node, as_share
from scheduler_core.kueue.settings import Settings


class Bid:
    """A head's claim to go first. Lower is better, field by field."""

    def __init__(self, head: Head, settings: Settings, borrowing: int, rank: float) -> None:
        self.head = head
        self.patience = 0 if settings.preemptors_first and head.is_preemptor else 1
        self.borrowing = borrowing
        self.rank = rank
        self.urgency = -head.workload.priority if settings.priority_across_queues else 0
        self.queued_at = head.workload.queued_at

    def compare(self, other: "Bid") -> int:
        if self.patience != other.patience:
            return self.patience - other.patience
        if self.borrowing != other.borrowing:
            return self.borrowing - other.borrowing
        if self.rank != other.rank:
            return -1 if self.rank < other.rank else 1
        if self.urgency != other.urgency:
            return self.urgency - other.urgency
        return self.queued_at - other.queued_at

    def contender(self, node: Node | None) -> Contender:
        head, workload = self.head, self.head.workload
        contender = Contender(
            workload.key, workload.priority, workload.queued_at / 1000, head.is_preemptor, self.borrowing
        )
        if node is not None:
            contender.node, contender.share = node.id, as_share(self.rank)
        return contender


def _sorted(bids: list[Bid]) -> list[Bid]:
    """A stable sort by bisection, which compiles to far less than `sorted` with a key does."""
    ordered: list[Bid] = []
    for bid in bids:
        low, high = 0, len(ordered)
        while low < high:
            middle = (low + high) >> 1
            if bid.compare(ordered[middle]) < 0:
                high = middle
            else:
                low = middle + 1
        if low and bid.compare(ordered[low - 1]) == 0 and bid.head.queue.tree is ordered[low - 1].head.queue.tree:
            bid.head.tie = ordered[low - 1].head.tie = True
        ordered.insert(low, bid)
    return ordered


def classic_order(heads: list[Head], settings: Settings, recorder: Recorder | None) -> list[Head]:
    if len(heads) == 1 and recorder is None:
        return heads
    bids = _sorted([Bid(head, settings, head.assignment.borrowing, 0.0) for head in heads])
    if recorder is not None:
        recorder.classic = recorder.classic or Round("", [])
        recorder.classic.contenders += [bid.contender(None) for bid in bids]
    return [bid.head for bid in bids]


class Tournament:
    """The heads of one tree under fair sharing."""

    def __init__(self, tree: Tree, heads: list[Head], settings: Settings, recorder: Recorder | None) -> None:
        self._tree = tree
        self._settings = settings
        self._recorder = recorder
        self._rounds: list[Round] = []
        # Only a head's own admission changes its queue's share, so these bids hold for the whole cycle.
        self._lines: dict[str, list[Bid]] = {}
        for head in heads:
            parent = head.queue.parent or head.queue
            self._lines.setdefault(parent.id, []).append(self._bid(head, head.queue))
        for name in self._lines:
            self._lines[name] = _sorted(self._lines[name])
            self._lines[name].reverse()

    def pop(self) -> Head | None:
        head = self._winner(self._tree.root)
        if head is None:
            return None
        self._lines[(head.queue.parent or head.queue).id].pop()
        if self._recorder is not None:
            key = head.workload.key
            self._recorder.head(key).rounds = [each for each in self._rounds if each.contenders[0].workload == key]
            self._rounds = []
        return head

    def _winner(self, cohort: Node) -> Head | None:
        bids: list[Bid] = []
        for child in cohort.children:
            if isinstance(child, Queue):
                break
            head = self._winner(child)
            if head is not None:
                bids.append(self._bid(head, child))
        line = self._lines.get(cohort.id)
        if line:
            bids += line[-1:] if self._recorder is None else line[::-1]
        if not bids:
            return None
        if len(bids) > 1:
            bids = _sorted(bids)
        if self._recorder is not None and cohort.children:
            sides = [next(node for node in bid.head.queue.path() if node.parent is cohort) for bid in bids]
            self._rounds.append(Round(cohort.id, [bid.contender(side) for bid, side in zip(bids, sides, strict=True)]))
        return bids[0].head

    def _bid(self, head: Head, node: Node) -> Bid:
        usage = head.assignment.usage
        head.queue.take(usage)
        borrowing = 0
        if self._settings.non_borrowers_first and node.parent is not None:
            for index in range(len(usage.slots)):
                if usage.amounts[index] > 0 and node.would_borrow(usage.slots[index], 0):
                    borrowing = 1
        bid = Bid(head, self._settings, borrowing, node.rank())
        head.queue.give(usage)
        return bid
