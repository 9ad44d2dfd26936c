"""What both kinds of preemption share: who may be a victim, whether there is room, and fill-back.

A search takes victims out of the live quota tree one by one until the preemptor fits, puts
back those that turn out not to be needed, and then restores the tree.
"""

from typing import Final, cast

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode, SlotAmounts, slot_mask
from scheduler_core.kueue.queueing.heads import Head, Victims
from scheduler_core.kueue.topology import Request
from scheduler_core.trace.evidence import Action, Rule, SearchNote, SearchStep

IN_QUEUE: Final = "InClusterQueue"
RECLAMATION: Final = "InCohortReclamation"
WHILE_BORROWING: Final = "InCohortReclaimWhileBorrowing"
FAIR_SHARING: Final = "InCohortFairSharing"


class VictimSearch:
    def __init__(
        self, model: Model, head: Head, need: SlotAmounts, short: list[int], requests: list[Request] | None
    ) -> None:
        self.model = model
        self.head = head
        self.queue = head.queue
        self.preemptor = head.workload
        self.need = need
        self.short = short
        self.requests = requests
        self.taken: list[Holding] = []
        self.reasons: list[str] = []
        self.attempt = ""
        self.note: SearchNote | None = None

    def start_note(self) -> SearchNote:
        slots = self.model.slots
        need = [(*slots.name(slot), self.need.of(slot)) for slot in self.need.slots]
        self.note = SearchNote(self.model.settings.fair_sharing, [slots.name(slot) for slot in self.short], need)
        return self.note

    def borrowers(self, cohort: QuotaNode, own: QuotaNode) -> list[QuotaNode]:
        """The cohort's children that borrow something that is short. `own` may be among them."""
        key = f"{cohort.name} {self.short[0] if len(self.short) == 1 else self.short}"
        found = self.model.borrowers.get(key)
        if found is None:
            found = self.model.borrowers[key] = [child for child in cohort.children if child.borrows_any(self.short)]
        if self.note is not None:
            for child in cohort.children:
                if child is not own and child not in found:
                    self.rule_out(child, "within-quota", child.id)
        return found

    def add_candidates(self, queue: Queue, found: list[Holding]) -> None:
        """Append the queue's workloads that the preemptor's policy allows, the likeliest victim first.

        Follows `SatisfiesPreemptionPolicy` and `WorkloadUsesResources`.
        """
        self._add_candidates(queue, self.queue.within_queue if queue is self.queue else self.queue.reclaim, found)

    def candidates_in(self, queue: Queue, as_borrower: bool = False) -> list[Holding]:
        """In their final order, and with nothing noted."""
        found: list[Holding] = []
        note, self.note = self.note, None
        self._add_candidates(queue, self.queue.reclaim if as_borrower else self.queue.within_queue, found)
        self.note = note
        return self.by_local_usage(found)

    def _add_candidates(self, queue: Queue, policy: str, found: list[Holding]) -> None:
        if policy == "Never" or queue.inactive:
            self.rule_out(queue, "queue-inactive" if queue.inactive else "policy-never")
            return
        takes_any, takes_newer = policy == "Any", policy == "LowerOrNewerEqualPriority"
        priority, mask, is_noted = self.preemptor.priority, slot_mask(self.short), self.note is not None
        for holding in queue.holders:
            if not (is_noted or takes_any or holding.evicted) and holding.priority >= priority + takes_newer:
                break  # The rest have no lower priority.
            if holding.hidden or not (is_noted or holding.mask & mask):
                continue
            if not (takes_any or holding.priority < priority or (takes_newer and self._is_newer_equal(holding))):
                self.record("out", holding, "priority")
            elif holding.usage.touches(self.short):
                found.append(holding)
            else:
                self.record("out", holding, "other-resources")

    def _is_newer_equal(self, holding: Holding) -> bool:
        newer_by = holding.workload.queued_at - self.preemptor.queued_at
        return holding.priority == self.preemptor.priority and newer_by > self.model.settings.newer_by_seconds * 1000

    def by_local_usage(self, candidates: list[Holding]) -> list[Holding]:
        """Under admission fair sharing, a queue gives up the workloads of its heaviest LocalQueue first.

        Follows `CandidatesOrdering`.
        """
        usage = self.model.local_usage
        if not usage:
            return candidates
        positions: dict[tuple[str, bool], list[int]] = {}
        for position, holding in enumerate(candidates):
            if holding.queue.shares_by_usage:
                positions.setdefault((holding.queue.name, holding.evicted), []).append(position)
        reordered = list(candidates)
        for among in positions.values():
            ranked = sorted([(-usage.get(candidates[each].workload.local_queue, 0.0), each) for each in among])
            for position, (_, source) in zip(among, ranked, strict=True):
                reordered[position] = candidates[source]
        return reordered

    def take(self, holding: Holding, reason: str) -> None:
        self.model.take_away(holding, self.requests is not None)
        self.taken.append(holding)
        self.reasons.append(reason)

    def fits(self, may_borrow: bool) -> bool:
        """Follows `workloadFits`."""
        need, queue = self.need, self.queue
        if not may_borrow:
            for index in range(len(need.slots)):
                if queue.would_borrow(need.slots[index], need.amounts[index]):
                    return False
        if not queue.has_room(need):
            return False
        return self.requests is None or self.model.topologies.place(self.requests).failure is None

    def fill_back(self, may_borrow: bool) -> Victims:
        """Put back, latest first, each victim without which the preemptor still fits. Follows `fillBackWorkloads`."""
        victims = Victims(self.taken, self.reasons)
        on_nodes = self.requests is not None
        for index in range(len(self.taken) - 2, -1, -1):
            holding = self.taken[index]
            self.model.put_back(holding, on_nodes)
            if self.fits(may_borrow):
                self.record("spared", holding, self.reasons[index], True)
                victims.spared.append(holding)
                self.taken.pop(index)
                self.reasons.pop(index)
            else:
                self.record("kept", holding, self.reasons[index], True)
                self.model.take_away(holding, on_nodes)
        return victims

    def restore(self) -> None:
        """Follows `restoreSnapshot`."""
        for holding in self.taken:
            self.model.put_back(holding, self.requests is not None)
        self.taken, self.reasons = [], []

    def record(self, action: str, holding: Holding, rule: str, fits: bool = False, node: str = "") -> SearchStep | None:
        note = self.note
        if note is None:
            return None
        key, queue = holding.workload.key, holding.queue.name
        step = SearchStep(
            cast(Action, action), key, queue, holding.priority, cast(Rule, rule), node, self.attempt, fits=fits
        )
        note.steps.append(step)
        return step

    def rule_out(self, node: QuotaNode, rule: str, because_of: str = "") -> None:
        """Note that nothing at or under the node is a candidate."""
        if self.note is None:
            return
        for child in node.children:
            self.rule_out(child, rule, because_of)
        if isinstance(node, Queue):
            for holding in node.holders:
                self.record("out", holding, rule, False, because_of)
