"""Reads shares, quotas and balances off the model for the trace, touching only what has moved."""

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.cache.quota import NO_LIMIT, QuotaNode, as_share
from scheduler_core.text.causes import inactivity
from scheduler_core.trace.frames import Balance, Quota, Share, Shares, TreeNode


class Readout:
    def __init__(self, model: Model, with_balances: bool) -> None:
        self._model = model
        self._with_balances = with_balances
        self._version = -1
        self._tree: tuple[TreeNode, ...] | None = None
        self._tree_version = -1
        self._shares: Shares | None = None
        self._queue_shares: dict[str, Share] = {}
        self._cohort_shares: dict[str, Share] = {}
        self._unread: dict[str, QuotaNode] = {}
        self._balances: dict[str, Balance] = {}
        self._totals: dict[str, list[int]] = {}  # By node and slot: the usage of all the workloads under it.

    def shares(self) -> Shares:
        self._catch_up()
        if self._shares is None:
            self._shares = Shares(dict(self._queue_shares), dict(self._cohort_shares))
        return self._shares

    def new_tree(self) -> tuple[TreeNode, ...] | None:
        """The tree, if it differs from the one last given."""
        if self._tree_version == self._model.version:
            return None
        self._tree_version = self._model.version
        tree = tuple([self._tree_node(node) for node in self._model.nodes])
        if tree == self._tree:
            return None
        self._tree = tree
        return tree

    def new_balances(self) -> list[Balance]:
        """Those that differ from the ones last given."""
        self._catch_up()
        changed: list[Balance] = []
        for node in self._unread.values():
            totals = self._totals[node.id]
            used = tuple([totals[slot] for slot in node.slots])
            is_root = node.parent is None
            borrowed = tuple([0 if is_root else max(0, node.usage[slot] - node.subtree[slot]) for slot in node.slots])
            balance = Balance(node.id, used, borrowed, as_share(node.rank()), node.dominant)
            if balance != self._balances.get(node.id):
                self._balances[node.id] = balance
                changed.append(balance)
        self._unread.clear()
        return changed

    def _catch_up(self) -> None:
        model = self._model
        if self._version != model.version:
            self._version = model.version
            self._queue_shares, self._cohort_shares, self._shares = {}, {}, None
            model.moved = dict(zip([queue.name for queue in model.ordered], model.ordered, strict=True))
            if self._with_balances:
                self._unread = {node.id: node for node in model.nodes}
                self._totals = {node.id: [0] * len(node.usage) for node in model.nodes}
        for queue in model.moved.values():
            self._read_share(queue, self._queue_shares, 0.0 if queue.inactive else queue.rank())
            cohort = queue.parent
            while cohort is not None and cohort.parent is not None:
                self._read_share(cohort, self._cohort_shares, cohort.rank())
                cohort = cohort.parent
            if self._with_balances:
                self._read_totals(queue)
        model.moved.clear()

    def _read_share(self, node: QuotaNode, shares: dict[str, Share], rank: float) -> None:
        if rank != 0.0:
            shares[node.name] = as_share(rank)
            self._shares = None
        elif shares.pop(node.name, None) is not None:
            self._shares = None

    def _read_totals(self, queue: Queue) -> None:
        known = self._totals[queue.id]
        growth = [(slot, queue.usage[slot] - known[slot]) for slot in queue.slots]
        for node in queue.path():
            self._unread[node.id] = node
            totals = self._totals[node.id]
            for slot, more in growth:
                totals[slot] += more

    def _tree_node(self, node: QuotaNode) -> TreeNode:
        slots = self._model.slots
        quotas = [
            Quota(
                slots.flavors[slot],
                slots.resources[slot],
                node.nominal[slot],
                node.subtree[slot],
                _limit(node.borrowing_limit[slot]),
                _limit(node.lending_limit[slot]),
            )
            for slot in node.slots
        ]
        parent = node.parent
        return TreeNode(
            node.id,
            None if parent is None else parent.id,
            node.weight,
            tuple(quotas),
            inactivity(node.faults) if isinstance(node, Queue) else "",
        )


def _limit(value: int) -> int | None:
    return None if value == NO_LIMIT else value
