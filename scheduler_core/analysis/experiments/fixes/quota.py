"""Candidates that give a workload more room: higher limits, quota from a neighbour, or more quota in all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scheduler_core.analysis.capacity import capacity, nodes_of, total_quota
from scheduler_core.analysis.experiments.edits import QUOTA_FIELDS, SetQuota
from scheduler_core.analysis.experiments.fixes.baseline import Baseline, Owner
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal, Steps
from scheduler_core.analysis.quotas import HeldQuota, Slot, nominal, quota_of, totals
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import amounts, scarce_first

QuotaField = Literal["nominalQuota", "borrowingLimit", "lendingLimit"]

MOST_FLAVORS = 4
MOST_NEIGHBOURS = 3
_MOST_RIVALS = 200


@dataclass(frozen=True)
class Shortage:
    """The quota that a workload would take, with one choice of flavors."""

    slots: list[Slot]
    needs: dict[str, int]
    backlog: dict[str, int]  # What all the waiting workloads need, any of which may take new quota first.

    def starts(self) -> tuple[Steps, ...]:
        """Enough for the workload, and then for everybody."""
        wanted = [self.needs, {name: max(2 * size, self.backlog.get(name, 0)) for name, size in self.needs.items()}]
        return tuple(tuple(-(-each[name] // self._unit(name)) for _, name in self.slots) for each in wanted)

    def extra(self, steps: Steps) -> dict[Slot, int]:
        return {slot: count * self._unit(slot[1]) for slot, count in zip(self.slots, steps, strict=True) if count}

    def size(self, extra: dict[Slot, int]) -> float:
        return sum(more / self.needs[name] for (_, name), more in extra.items())

    def _unit(self, resource: str) -> int:
        """The roundest amount that is no more than the need."""
        is_bytes = resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")
        units = (1000, 100) if resource == "cpu" else (2**30, 2**20) if is_bytes else ()
        return next((unit for unit in units if unit <= self.needs[resource]), 1)


def needs_of(base: Baseline, workload: Workload) -> dict[str, int]:
    return totals(each.requests | {"pods": each.count} for each in base.objects.charge(workload).pod_sets)


def more_room(base: Baseline, workload: Workload, queue: ClusterQueue, ruled_out: set[str]) -> Iterator[Candidate]:
    """`ruled_out` are the flavors that the workload cannot use, whatever their quota."""
    needs, usage, waiting = needs_of(base, workload), HeldQuota(base.before.end), base.before.waiting
    backlog = totals(
        needs_of(base, each) for each in [w for w in base.rivals(queue) if w.key in waiting][:_MOST_RIVALS]
    )
    groups = [
        usable
        for group in queue.spec.resource_groups
        if any(map(needs.get, group.covered_resources))
        and (usable := [f for f in group.flavors if f.name not in ruled_out])
    ]
    for choice in range(min(MOST_FLAVORS, max(map(len, groups), default=0))):
        flavors = [group[min(choice, len(group) - 1)] for group in groups]
        slots = [(each.name, quota.name) for each in flavors for quota in each.resources if needs.get(quota.name)]
        short = Shortage(sorted(slots, key=lambda slot: scarce_first(slot[1])), needs, backlog)
        busyness = {
            other.key: short.size({slot: usage.of(other.key, slot) - nominal(other, slot) for slot in slots})
            for other in base.tree(queue)
        }
        neighbours = sorted((each for each in base.tree(queue) if each is not queue), key=lambda q: busyness[q.key])
        lenders = {(each.kind, each.key): each for other in neighbours for each in base.borrowers_on_path(other)}
        donors: list[Owner] = [*base.cohorts_above(queue), *neighbours[:MOST_NEIGHBOURS]]
        for owner in base.borrowers_on_path(queue):
            yield from _higher_limit(owner, "borrowingLimit", short)
        yield from [c for each in lenders.values() for c in _higher_limit(each, "lendingLimit", short)][
            :MOST_NEIGHBOURS
        ]
        for donor in donors:
            yield from _moved_quota(queue, donor, short)
        if slots:
            yield from _more_quota(base, queue, short)


def _higher_limit(owner: Owner, field: QuotaField, short: Shortage) -> Iterator[Candidate]:
    """Kueue rejects a queue that lends more than its nominal quota."""
    is_capped = field == "lendingLimit" and isinstance(owner, ClusterQueue)
    limits = {slot: limit for slot in short.slots if (limit := _quota(owner, slot, field)) is not None}
    room = {slot: nominal(owner, slot) - limit if is_capped else 2**62 for slot, limit in limits.items()}
    short = Shortage([slot for slot in room if room[slot] > 0], short.needs, short.backlog)

    def propose(steps: Steps) -> Proposal:
        extra = {slot: min(more, room[slot]) for slot, more in short.extra(steps).items()}
        return Proposal(_shifts(owner, field, extra), (_raising(owner, field, extra),), short.size(extra))

    if short.slots:
        yield Candidate(field, Harm.LOCAL if field == "borrowingLimit" else Harm.WIDE, propose, short.starts())


def _moved_quota(queue: ClusterQueue, donor: Owner, short: Shortage) -> Iterator[Candidate]:
    kept = {slot: isinstance(donor, ClusterQueue) and _quota(donor, slot, "lendingLimit") for slot in short.slots}
    spare = {slot: nominal(donor, slot) - (kept[slot] or 0) for slot in short.slots}
    short = Shortage([slot for slot in spare if spare[slot] > 0], short.needs, short.backlog)

    def propose(steps: Steps) -> Proposal:
        extra = {slot: min(more, spare[slot]) for slot, more in short.extra(steps).items()}
        edits = _shifts(donor, "nominalQuota", extra, -1) + _shifts(queue, "nominalQuota", extra)
        clause = f"Move a nominalQuota of {_in_words(extra)} from {donor.kind} {donor.key} to ClusterQueue {queue.key}"
        return Proposal(edits, (clause,), 3 + short.size(extra))

    if short.slots:
        yield Candidate("moved quota", Harm.WIDE, propose, short.starts())


def _more_quota(base: Baseline, queue: ClusterQueue, short: Shortage) -> Iterator[Candidate]:
    spare = {slot: _spare_capacity(base, slot) for slot in short.slots}

    def propose(steps: Steps) -> Proposal:
        extra = short.extra(steps)
        clauses: tuple[str, ...] = (_raising(queue, "nominalQuota", extra),)
        caveat = f"The total quota grows by {_in_words(extra)}, which the nodes must have."
        if lacking := {slot: more - max(0, left) for slot, more in extra.items() if more > (left := spare[slot])}:
            clauses = (
                f"Buy hardware with {_in_words(lacking)}",
                f"Raise the nominalQuota of ClusterQueue {queue.key} to match",
            )
            caveat = "The ready nodes cannot hold this much quota. Without new nodes, the pods would stay pending."
        harm = Harm.HARDWARE if lacking else Harm.COSTLY
        return Proposal(_shifts(queue, "nominalQuota", extra), clauses, short.size(extra), caveat, harm)

    own, everybody = short.starts()
    if propose(everybody).harm == Harm.HARDWARE:
        yield Candidate("more quota", Harm.COSTLY, propose, (own,))
        yield Candidate("hardware for the backlog", Harm.DRASTIC, propose, (everybody,))
    else:
        yield Candidate("more quota", Harm.COSTLY, propose, (own, everybody))


def _spare_capacity(base: Baseline, slot: Slot) -> int:
    """What the flavor's ready nodes hold beyond all its quota. Unbounded if no node tells."""
    held = capacity(nodes_of(base.objects, slot[0]), slot[1])
    return 2**62 if held is None else held.up - total_quota(base.objects, slot)


def _in_words(extra: dict[Slot, int]) -> str:
    flavors = ", ".join(dict.fromkeys(flavor for flavor, _ in extra))
    return f"{amounts(totals({name: more} for (_, name), more in extra.items()))} ({flavors})"


def _raising(owner: Owner, field: QuotaField, extra: dict[Slot, int]) -> str:
    return f"Raise the {field} of {owner.kind} {owner.key} by {_in_words(extra)}"


def _quota(owner: Owner, slot: Slot, field: QuotaField) -> int | None:
    value = getattr(quota_of(owner, slot), QUOTA_FIELDS[field], None)
    return None if value is None else amount(slot[1], value)


def _shifts(owner: Owner, field: QuotaField, extra: dict[Slot, int], sign: int = 1) -> tuple[SetQuota, ...]:
    kind: Literal["ClusterQueue", "Cohort"] = "Cohort" if isinstance(owner, Cohort) else "ClusterQueue"
    return tuple(
        SetQuota(kind, owner.key, *slot, field, spell(slot[1], (_quota(owner, slot, field) or 0) + sign * more))
        for slot, more in extra.items()
    )
