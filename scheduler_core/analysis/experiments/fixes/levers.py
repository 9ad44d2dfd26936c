"""The knobs that an operator could turn, each as a family of changes from small to large.

A lever maps whole numbers of steps to a proposal. The search tries its `starts` in order until
one cures, and then turns each number down as far as the cure holds. A switch has no numbers.
`candidates` chooses which levers to pull for a goal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from scheduler_core.analysis.experiments.edits import Edit, Proposal, SetField, SetQuota
from scheduler_core.analysis.experiments.trials import Outcome
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.quotas import Slot, Usage, nominal, quota_of, totals
from scheduler_core.cluster import Cluster
from scheduler_core.objects.quantity import amount, parse_quantity, spell
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import amounts

Steps = tuple[int, ...]
Owner = ClusterQueue | Cohort
QuotaField = Literal["nominalQuota", "borrowingLimit", "lendingLimit"]

# How much a change asks of the operator and of other users.
LOCAL = 0  # One field of one queue or workload.
WIDE = 1  # Kueue's configuration, a preemption policy, or quota taken from another team.
COSTLY = 2  # Quota that the cluster may not have the nodes for, or several changes at once.
DRASTIC = 3  # Preemption is turned off.
LAST_RESORT = 4  # The workload is given up.

_WEIGHT_FACTORS = tuple(map(Fraction, ("1.25", "1.6", "2", "2.5", "4", "5", "10")))  # Their inverses are short too.
_MOST_RIVALS = 200


@dataclass(frozen=True)
class Lever:
    family: str  # Only the best cure of a family is listed.
    harm: int
    propose: Callable[[Steps], Proposal]
    starts: tuple[Steps, ...] = ((),)
    prerequisites: tuple[Proposal, ...] = ()  # Changes without which it could not help.

    def proposals(self, steps: Steps) -> tuple[Proposal, ...]:
        return *self.prerequisites, self.propose(steps)


def switch(family: str, harm: int, *edits: Edit, size: float = 0, caveat: str = "") -> Lever:
    return Lever(family, harm, lambda _: Proposal("", edits, harm=harm, size=size, caveat=caveat))


def set_on(item: Owner | Workload, field: str, value: str | int | bool) -> SetField:
    return SetField(item.kind, item.key, field, value)


class Site:
    """The dump's own objects around a problem. A fix changes only these, and never the Scenario."""

    def __init__(self, cluster: Cluster, before: Outcome) -> None:
        self.objects = Inventory(cluster)
        self.everything = Inventory(cluster, before.end.applied)
        self.before = before
        self.usage = Usage(before.end)
        self.is_fair = cluster.configuration.fair_sharing is not None

    def workloads(self, keys: Sequence[str]) -> list[Workload]:
        known = self.everything.of(Workload)
        return [known[key] for key in dict.fromkeys(keys) if key in known]

    def is_patchable(self, workload: Workload) -> bool:
        """Not so if an event submits it, or if it only stands for a job's manifest."""
        is_from_manifest = bool(workload.metadata.owner_references) and not workload.metadata.uid
        return workload.key in self.objects.of(Workload) and not is_from_manifest

    def queue_of(self, workload: Workload) -> ClusterQueue | None:
        return self.objects.of(ClusterQueue).get(self.everything.queue_of(workload))

    def queues_of(self, workloads: Sequence[Workload]) -> list[ClusterQueue]:
        return list({queue.key: queue for each in workloads if (queue := self.queue_of(each))}.values())

    def cohorts_above(self, queue: ClusterQueue) -> list[Cohort]:
        cohorts = self.objects.of(Cohort)
        return [cohorts[name] for name in self.objects.ancestry(queue.spec.cohort_name) if name in cohorts]

    def borrowers_on_path(self, queue: ClusterQueue) -> list[Owner]:
        """The queue and those of its cohorts that have something above them."""
        above = [cohort for cohort in self.cohorts_above(queue) if cohort.spec.parent_name]
        return [queue, *above] if queue.spec.cohort_name else []

    def tree(self, queue: ClusterQueue) -> list[ClusterQueue]:
        root = self.objects.tree_of(queue.key)
        return [
            each for key, each in sorted(self.objects.of(ClusterQueue).items()) if self.objects.tree_of(key) == root
        ]

    def in_tree(self, queue: ClusterQueue) -> list[Workload]:
        """The unfinished workloads that compete with the queue's."""
        members = {each.key for each in self.tree(queue)}
        return self.workloads([key for key, each in self.before.end.workloads.items() if each.cluster_queue in members])

    def needs(self, workload: Workload) -> dict[str, int]:
        pod_sets = self.everything.charge(workload).pod_sets
        return totals(each.requests | {"pods": each.count} for each in pod_sets)

    def shortages(self, workload: Workload, queue: ClusterQueue) -> Iterator["Shortage"]:
        """For each choice of flavor, the quota that the workload would take."""
        needs, waiting = self.needs(workload), self.before.waiting
        rivals = [each for each in self.in_tree(queue) if each.key in waiting][:_MOST_RIVALS]
        backlog = totals(map(self.needs, rivals))
        groups = [
            group
            for group in queue.spec.resource_groups
            if group.flavors and any(needs.get(name) for name in group.covered_resources)
        ]
        for choice in range(max((len(group.flavors) for group in groups), default=0)):
            flavors = [group.flavors[min(choice, len(group.flavors) - 1)] for group in groups]
            slots = [(each.name, quota.name) for each in flavors for quota in each.resources if needs.get(quota.name)]
            yield Shortage(slots, needs, backlog)


@dataclass(frozen=True)
class Shortage:
    slots: list[Slot]
    needs: dict[str, int]
    backlog: dict[str, int]  # What all the waiting workloads need, any of which may take new quota first.

    def only(self, slots: list[Slot]) -> "Shortage":
        return Shortage(slots, self.needs, self.backlog)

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


def weight(owner: Owner, up: bool) -> Lever:
    old = parse_quantity(owner.spec.fair_sharing.weight)

    def propose(steps: Steps) -> Proposal:
        factor = _WEIGHT_FACTORS[steps[0] - 1]
        new = old * factor if up else old / factor
        text = f"{float(new if old else factor / _WEIGHT_FACTORS[0]):.9f}".rstrip("0").rstrip(".")
        caveat = "A weight also bears on every later contest for borrowed quota."
        return Proposal("", (set_on(owner, "weight", text),), harm=LOCAL, size=float(factor - 1), caveat=caveat)

    return Lever("weight", LOCAL, propose, ((1,), (3,), (len(_WEIGHT_FACTORS),)) if old or up else ())


def priority(workload: Workload, rivals: Sequence[Workload], up: bool, *also: Edit) -> Lever:
    """Only the order of priorities matters, so the steps are those of the rivals, and just past each."""
    old, sign = workload.spec.priority or 0, 1 if up else -1
    levels = {(each.spec.priority or 0) + past for each in rivals if each is not workload for past in (0, sign)}
    values = sorted((each for each in levels if sign * (each - old) > 0 and abs(each) < 2**31), reverse=not up)
    harm = COSTLY if also else LOCAL

    def propose(steps: Steps) -> Proposal:
        edits = (set_on(workload, "priority", values[steps[0] - 1]), *also)
        caveat = "It changes this one Workload. The next job like it gets the old priority."
        return Proposal("", edits, harm=harm, size=steps[0], caveat=caveat)

    starts = tuple((count,) for count in sorted({1, len(values)})) if values else ()
    return Lever("priority", harm, propose, starts)


def more_quota(queue: ClusterQueue, shortage: Shortage) -> Lever:
    def propose(steps: Steps) -> Proposal:
        extra = shortage.extra(steps)
        edits = tuple(_shift(queue, slot, "nominalQuota", more) for slot, more in extra.items())
        caveat = f"The total quota grows by {_in_words(extra)}, which the nodes must have."
        return Proposal(
            _raising(queue, "nominalQuota", extra), edits, harm=COSTLY, size=shortage.size(extra), caveat=caveat
        )

    return Lever("more quota", COSTLY, propose, shortage.starts())


def moved_quota(queue: ClusterQueue, donor: Owner, shortage: Shortage) -> Lever:
    shortage = shortage.only([slot for slot in shortage.slots if _spare(donor, slot) > 0])

    def propose(steps: Steps) -> Proposal:
        extra = {slot: min(more, _spare(donor, slot)) for slot, more in shortage.extra(steps).items()}
        edits = tuple(
            _shift(owner, slot, "nominalQuota", sign * more)
            for slot, more in extra.items()
            for owner, sign in ((donor, -1), (queue, 1))
        )
        summary = f"Move a nominalQuota of {_in_words(extra)} from {donor.kind} {donor.key} to ClusterQueue {queue.key}"
        return Proposal(summary, edits, harm=WIDE, size=3 + shortage.size(extra))

    return Lever("moved quota", WIDE, propose, shortage.starts() if shortage.slots else ())


def higher_limit(owner: Owner, field: QuotaField, shortage: Shortage) -> Lever:
    def room(slot: Slot) -> float:
        limit = _quota(owner, slot, field)
        if limit is None:
            return 0
        return nominal(owner, slot) - limit if field == "lendingLimit" and isinstance(owner, ClusterQueue) else 2**63

    shortage = shortage.only([slot for slot in shortage.slots if room(slot) > 0])
    harm = LOCAL if field == "borrowingLimit" else WIDE

    def propose(steps: Steps) -> Proposal:
        extra = {slot: int(min(more, room(slot))) for slot, more in shortage.extra(steps).items()}
        edits = tuple(_shift(owner, slot, field, more) for slot, more in extra.items())
        return Proposal(_raising(owner, field, extra), edits, harm=harm, size=shortage.size(extra))

    return Lever(field, harm, propose, shortage.starts() if shortage.slots else ())


def _in_words(extra: dict[Slot, int]) -> str:
    flavors = ", ".join(dict.fromkeys(flavor for flavor, _ in extra))
    return f"{amounts(totals({name: more} for (_, name), more in extra.items()))} ({flavors})"


def _raising(owner: Owner, field: QuotaField, extra: dict[Slot, int]) -> str:
    return f"Raise the {field} of {owner.kind} {owner.key} by {_in_words(extra)}"


def _quota(owner: Owner, slot: Slot, field: QuotaField) -> int | None:
    quota = quota_of(owner, slot)
    if quota is None:
        return None
    values = {"nominalQuota": quota.nominal_quota, "borrowingLimit": quota.borrowing_limit}
    value = values.get(field, quota.lending_limit)
    return None if value is None else amount(slot[1], value)


def _spare(donor: Owner, slot: Slot) -> int:
    """Kueue rejects a queue whose nominal quota is under its lending limit."""
    floor = _quota(donor, slot, "lendingLimit") if isinstance(donor, ClusterQueue) else None
    return nominal(donor, slot) - (floor or 0)


def _shift(owner: Owner, slot: Slot, field: QuotaField, by: int) -> SetQuota:
    kind: Literal["ClusterQueue", "Cohort"] = "Cohort" if isinstance(owner, Cohort) else "ClusterQueue"
    return SetQuota(kind, owner.key, *slot, field, spell(slot[1], (_quota(owner, slot, field) or 0) + by))
