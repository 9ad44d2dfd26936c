"""Nominal, borrowed and lent quota over time, as amount times seconds, for each ClusterQueue and cohort.

Kueue takes a loan from a cohort, and names no lender. Here the members with quota to spare lend it in proportion to
what each may lend, and the nearest cohort lends first. A change costs one walk from its queue to the root.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from scheduler_core.analysis.quotas import Slot, lineage
from scheduler_core.trace.frames import TreeNode


@dataclass(slots=True)
class QuotaTime:
    """By resource."""

    nominal: dict[str, float] = field(default_factory=dict)  # Of a cohort: with all that is under it.
    borrowed: dict[str, float] = field(default_factory=dict)
    lent: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class _Account:
    """Of one node, for one flavor and resource."""

    parent: "_Account | None"
    since: float
    supply: int = 0  # Its nominal quota, and what its children offer.
    need: int = 0  # What its workloads hold, or its children borrow.
    lending_limit: int | None = None
    drawn: float = 0  # The part of the supply that is in use, times seconds.
    drawn_above: float = 0  # The parent's `drawn`, at `since`.
    borrowed: float = 0
    lent: float = 0

    @property
    def offer(self) -> int:
        spare = max(self.supply - self.need, 0)
        return spare if self.lending_limit is None else min(spare, self.lending_limit)

    def settle(self, at: float) -> None:
        seconds, lent = at - self.since, 0.0
        if (parent := self.parent) is not None:
            parent.settle(at)
            lent = self.offer * (parent.drawn - self.drawn_above)
            self.borrowed += max(self.need - self.supply, 0) * seconds
            self.drawn_above = parent.drawn
        if self.supply:
            self.drawn += (min(self.need, self.supply) * seconds + lent) / self.supply
        self.since, self.lent = at, self.lent + lent

    def move(self, supply: int, need: int) -> None:
        offered, lacked = self.offer, max(self.need - self.supply, 0)
        self.supply, self.need = self.supply + supply, self.need + need
        if self.parent is not None:
            self.parent.move(self.offer - offered, max(self.need - self.supply, 0) - lacked)


class LoanBook:
    """Tell it of every change in order of time, and end with an empty tree."""

    def __init__(self) -> None:
        self.totals: dict[str, QuotaTime] = {}
        self._tree: dict[str, TreeNode] = {}
        self._since = 0.0
        self._accounts: dict[tuple[str, Slot], _Account] = {}
        self._held: Counter[tuple[str, Slot]] = Counter()

    def plant(self, at: float, tree: Iterable[TreeNode]) -> None:
        """The quotas are these from now on."""
        self._close(at)
        self._tree, self._since, self._accounts = {node.id: node for node in tree}, at, {}
        quotas = [(node.id, quota) for node in self._tree.values() for quota in node.quotas]
        for name, quota in quotas:
            self._account(name, (quota.flavor, quota.resource)).lending_limit = quota.lending_limit
        for name, quota in quotas:
            self._account(name, (quota.flavor, quota.resource)).move(quota.nominal, 0)
        for (name, slot), size in self._held.items():
            if name in self._tree:
                self._account(name, slot).move(0, size)

    def hold(self, at: float, queue: str, slot: Slot, more: int) -> None:
        name = f"queue/{queue}"
        self._held[name, slot] += more
        if name in self._tree:
            account = self._account(name, slot)
            account.settle(at)
            account.move(0, more)

    def _account(self, name: str, slot: Slot) -> _Account:
        if (name, slot) not in self._accounts:
            above = self._tree[name].parent
            self._accounts[name, slot] = _Account(self._account(above, slot) if above else None, self._since)
        return self._accounts[name, slot]

    def _close(self, at: float) -> None:
        for (name, (_, resource)), account in self._accounts.items():
            account.settle(at)
            total = self.totals.setdefault(name, QuotaTime())
            total.borrowed[resource] = total.borrowed.get(resource, 0) + account.borrowed
            total.lent[resource] = total.lent.get(resource, 0) + account.lent
        for node in self._tree.values():
            for name in lineage(node.id, self._tree):
                nominal = self.totals.setdefault(name, QuotaTime()).nominal
                for quota in node.quotas:
                    nominal[quota.resource] = nominal.get(quota.resource, 0) + quota.nominal * (at - self._since)
