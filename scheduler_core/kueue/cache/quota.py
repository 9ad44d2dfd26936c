"""The quota tree: what each ClusterQueue and cohort owns, lends, uses and may still take.

Each (flavor, resource) pair is a slot, and a node keeps one integer per slot. The
scheduler changes usage in place and undoes it, where Kueue copies the tree. What must
stay true: a cohort's usage is the sum of what its children use beyond the quota that
they keep to themselves.

The arithmetic is that of Kueue's `resource_node.go` and `fair_sharing.go`.
"""

from typing import Final

from scheduler_core.kueue.settings import Settings
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ResourceGroup
from scheduler_core.trace.frames import Share

NO_LIMIT: Final = -(2**61)

# A share is compared as one number, its rank. Borrowers of weight 0 all show an infinite
# share, yet Kueue orders them by what they borrow. A power of two keeps that order exact.
_WEIGHTLESS: Final = 2.0**600
_FINITE: Final = 2.0**400


def as_share(rank: float) -> Share:
    if rank > _FINITE:
        return "inf"
    return rank


def slot_mask(slots: list[int]) -> int:
    """Lists that share a slot have masks that share a bit."""
    mask = 0
    for slot in slots:
        mask |= 1 << (slot % 61)
    return mask


class Slots:
    """Numbers the (flavor, resource) pairs."""

    def __init__(self) -> None:
        self.flavors: list[str] = []
        self.resources: list[str] = []
        self._numbers: dict[str, dict[str, int]] = {}

    def number(self, flavor: str, resource: str) -> int:
        numbers = self._numbers.setdefault(flavor, {})
        if resource not in numbers:
            numbers[resource] = len(self.flavors)
            self.flavors.append(flavor)
            self.resources.append(resource)
        return numbers[resource]

    def name(self, slot: int) -> tuple[str, str]:
        return self.flavors[slot], self.resources[slot]


class SlotAmounts:
    """Amounts by slot."""

    def __init__(self) -> None:
        self.slots: list[int] = []
        self.amounts: list[int] = []

    def add(self, slot: int, value: int) -> None:
        for index in range(len(self.slots)):
            if self.slots[index] == slot:
                self.amounts[index] += value
                return
        self.slots.append(slot)
        self.amounts.append(value)

    def plus(self, other: "SlotAmounts") -> "SlotAmounts":
        total = SlotAmounts()
        for part in (self, other):
            for index in range(len(part.slots)):
                total.add(part.slots[index], part.amounts[index])
        return total

    def of(self, slot: int) -> int:
        for index in range(len(self.slots)):
            if self.slots[index] == slot:
                return self.amounts[index]
        return 0

    def touches(self, slots: list[int]) -> bool:
        for mine in self.slots:
            for other in slots:
                if mine == other:
                    return True
        return False


class Lendable:
    """One resource across its flavors, and how much of it a node's parent can lend."""

    def __init__(self, resource: str, slots: list[int], total: int) -> None:
        self.resource = resource
        self.slots = slots
        self.total = float(total)


class QuotaNode:
    """A cohort, or the quota side of a ClusterQueue."""

    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self.id = f"{kind}/{name}"
        self.parent: QuotaNode | None = None
        self.children: list[QuotaNode] = []
        self.weight = 1.0
        self.least_rounded_share = -1  # In releases that round shares down: the least that a borrower can have.
        self.height = 0  # Steps down to the furthest active ClusterQueue.
        self.slots: list[int] = []  # Those with a quota here or below, by flavor and resource.
        self.nominal: list[int] = []
        self.subtree: list[int] = []  # Nominal, and what the children lend.
        self.kept: list[int] = []  # The part of `subtree` that a lending limit keeps from the parent.
        self.borrowing_limit: list[int] = []
        self.lending_limit: list[int] = []
        self.capacity: list[int] = []  # What `available` would be with nothing running.
        self.usage: list[int] = []
        self.lendable: list[Lendable] = []
        self.borrows = False  # As of the last `rank()`, like `dominant`.
        self.dominant = ""
        self._rank = 0.0
        self._rank_is_stale = True

    def set_quotas(self, groups: tuple[ResourceGroup, ...], slots: Slots, settings: Settings) -> None:
        """Start again from these quotas, with no usage. `slots` must already number them."""
        self.nominal, self.subtree, self.kept, self.capacity, self.usage = [], [], [], [], []
        self.borrowing_limit, self.lending_limit, self.slots, self.lendable = [], [], [], []
        self.widen(len(slots.flavors))
        self.least_rounded_share = -1 if settings.exact_shares else int(settings.borrower_has_share)
        self._rank_is_stale = True
        for group in groups:
            for flavor in group.flavors:
                for quota in flavor.resources:
                    slot = slots.number(flavor.name, quota.name)
                    self.slots.append(slot)
                    self.nominal[slot] = amount(quota.name, quota.nominal_quota)
                    if quota.borrowing_limit is not None:
                        self.borrowing_limit[slot] = amount(quota.name, quota.borrowing_limit)
                    if quota.lending_limit is not None and settings.lending_limits:
                        self.lending_limit[slot] = amount(quota.name, quota.lending_limit)

    def widen(self, size: int) -> None:
        extra = size - len(self.usage)
        for amounts in (self.nominal, self.subtree, self.kept, self.capacity, self.usage):
            amounts.extend([0] * extra)
        for limits in (self.borrowing_limit, self.lending_limit):
            limits.extend([NO_LIMIT] * extra)

    def gather(self, slots: Slots) -> None:
        """Add what the children lend. They must have gathered first. Follows `accumulateFromChild`."""
        self.subtree = list(self.nominal)
        covered = set(self.slots)
        for child in self.children:
            covered.update(child.slots)
            for slot in child.slots:
                self.subtree[slot] += child.subtree[slot] - child.kept[slot]
        self.slots = sorted(covered, key=slots.name)
        for slot in self.slots:
            if self.lending_limit[slot] != NO_LIMIT:
                self.kept[slot] = max(0, self.subtree[slot] - self.lending_limit[slot])

    def inherit(self, root: "QuotaNode", slots: Slots) -> None:
        """Work out how much could ever be had from above. The parent must have inherited first.

        Follows `potentialAvailable` and `calculateLendable`.
        """
        parent = self.parent
        if parent is None:
            self.capacity = list(self.subtree)
            return
        totals: dict[str, int] = {}
        for slot in root.slots:
            capacity = self.kept[slot] + parent.capacity[slot]
            if self.borrowing_limit[slot] != NO_LIMIT:
                capacity = min(capacity, self.subtree[slot] + self.borrowing_limit[slot])
            self.capacity[slot] = capacity
            totals[slots.resources[slot]] = totals.get(slots.resources[slot], 0) + parent.capacity[slot]
        by_resource: dict[str, list[int]] = {}
        for slot in self.slots:
            by_resource.setdefault(slots.resources[slot], []).append(slot)
        self.lendable = [Lendable(name, by_resource[name], totals[name]) for name in sorted(by_resource)]

    def shift(self, slot: int, change: int) -> None:
        """Change the usage here, and above as far as it goes beyond what each node keeps.

        Follows `addUsage` and `removeUsage`.
        """
        node: QuotaNode | None = self
        while node is not None and change != 0:
            change = node.shift_alone(slot, change)
            node = node.parent

    def take(self, usage: SlotAmounts) -> None:
        for index, slot in enumerate(usage.slots):
            self.shift(slot, usage.amounts[index])

    def give(self, usage: SlotAmounts) -> None:
        for index, slot in enumerate(usage.slots):
            self.shift(slot, -usage.amounts[index])

    def shift_up_to(self, last: "QuotaNode", usage: SlotAmounts, sign: int) -> None:
        """`take` (1) or `give` (-1), for a look at the share of `last`. The nodes above it are left out of step."""
        for index, slot in enumerate(usage.slots):
            change = sign * usage.amounts[index]
            node: QuotaNode | None = self
            while node is not None and change != 0:
                change = node.shift_alone(slot, change)
                node = None if node is last else node.parent

    def shift_alone(self, slot: int, change: int) -> int:
        """Change the usage here, and give the change that its parent would see."""
        before = self.usage[slot]
        self.usage[slot] = before + change
        self._rank_is_stale = True
        kept = self.kept[slot]
        return change if kept == 0 else max(0, before + change - kept) - max(0, before - kept)

    def overdraw(self, usage: SlotAmounts, sign: int) -> None:
        """`give` (-1) or `take` (1) where the usage may fall below zero, which `removeUsage` does not pass up."""
        for index, slot in enumerate(usage.slots):
            change = sign * usage.amounts[index]
            for node in self.path():
                above_kept = node.usage[slot] - node.kept[slot]
                node.overwrite(slot, node.usage[slot] + change)
                change = max(0, above_kept + change) - max(0, above_kept)

    def overwrite(self, slot: int, used: int) -> None:
        """Set the usage here alone, leaving the cohorts above out of step."""
        self.usage[slot] = used
        self._rank_is_stale = True

    def unused_kept(self, slot: int) -> int:
        """Follows `LocalAvailable`."""
        return max(0, self.kept[slot] - self.usage[slot])

    def available(self, slot: int) -> int:
        """What could be taken now. Negative when quota was lowered under running workloads. Follows `available`."""
        parent = self.parent
        if parent is None:
            return self.subtree[slot] - self.usage[slot]
        from_above = parent.available(slot)
        used, kept, limit = self.usage[slot], self.kept[slot], self.borrowing_limit[slot]
        if limit != NO_LIMIT:
            allowed = self.subtree[slot] + limit - (used if used > kept else kept)
            if allowed < from_above:
                from_above = allowed
        return from_above if used >= kept else from_above + kept - used

    def has_room(self, usage: SlotAmounts) -> bool:
        """Follows `ClusterQueueSnapshot.Fits`."""
        for index, slot in enumerate(usage.slots):
            wanted = usage.amounts[index]
            if wanted > 0 and wanted > self.available(slot):
                return False
        return True

    def would_borrow(self, slot: int, extra: int) -> bool:
        """Follows `BorrowingWith`."""
        return self.usage[slot] + extra > self.subtree[slot]

    def borrows_any(self, slots: list[int]) -> bool:
        """Follows `IsWithinNominalInResources`."""
        for slot in slots:
            if self.usage[slot] > self.subtree[slot]:
                return True
        return False

    def lender(self, slot: int, wanted: int) -> "QuotaNode":
        """The lowest node, from this one up, whose own subtree has room. Failing that, the root.

        Follows `FindHeightOfLowestSubtreeThatFits`.
        """
        node = self
        while node.usage[slot] + wanted > node.subtree[slot]:
            parent = node.parent
            if parent is None:
                break
            if node.kept[slot] != 0:
                wanted -= node.unused_kept(slot)
            node = parent
        return node

    def rank(self) -> float:
        """The weighted dominant resource share, on a scale of 1000. See `as_share`."""
        if self._rank_is_stale:
            self._measure()
        return self._rank

    def _measure(self) -> None:
        """Follows `dominantResourceShare` and `CompareDRS`."""
        highest = 0.0
        self.borrows = False
        self.dominant = ""
        for lendable in self.lendable:
            borrowed = 0
            for slot in lendable.slots:
                borrowed += max(0, self.usage[slot] - self.subtree[slot])
            if borrowed > 0:
                self.borrows = True
                ratio = float(borrowed) * 1000.0 / lendable.total if lendable.total > 0.0 else 0.0
                if ratio > highest:
                    highest = ratio
                    self.dominant = lendable.resource
        if self.least_rounded_share < 0 or not self.borrows:
            self._rank = highest * _WEIGHTLESS if self.weight == 0.0 else highest / self.weight
        elif self.weight == 0.0:
            self._rank = _WEIGHTLESS
        else:
            thousandths = max(1, round(self.weight * 1000.0))
            self._rank = float(max(self.least_rounded_share, int(highest) * 1000 // thousandths))
        self._rank_is_stale = False

    def path(self) -> list["QuotaNode"]:
        """This node and its ancestors, up to the root."""
        nodes = [self]
        above = self.parent
        while above is not None:
            nodes.append(above)
            above = above.parent
        return nodes

    def is_above(self, other: "QuotaNode") -> bool:
        above = other.parent
        while above is not None and above is not self:
            above = above.parent
        return above is self

    def side_against(self, other: "QuotaNode") -> "QuotaNode":
        """The highest node, from this one up, that is not above `other`: where their paths part.

        Follows `getAlmostLCA`.
        """
        node = self
        above = node.parent
        while above is not None and not above.is_above(other):
            node, above = above, above.parent
        return node
