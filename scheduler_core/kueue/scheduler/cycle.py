"""One scheduling cycle, in the phases of Kueue's `Scheduler.schedule`: nominate, order, process.

Every head is nominated against the same usage. They are then processed in order, each
holding its quota against the later ones. `decide` only sets each head's outcome: when it
returns, the usage is as it was, and the controller carries the outcomes out.
"""

from scheduler_core.causes import InactiveQueue
from scheduler_core.kueue import messages
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import CohortTree, Holding, Queue
from scheduler_core.kueue.cache.quota import NO_LIMIT, SlotAmounts
from scheduler_core.kueue.queueing.heads import FIT, NO_FIT, PREEMPT, Assignment, Head
from scheduler_core.kueue.scheduler.flavors import Assigner
from scheduler_core.kueue.scheduler.ordering import Tournament, classic_order
from scheduler_core.kueue.topology import TopologyUsage
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.frames import Outcome


def _seat(head: Head) -> int:
    """In a full tie, Kueue prefers a child cohort's head, and those come first."""
    return head.queue.seat


class Scheduler:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.assigner = Assigner(model)
        self.is_blocked = False  # With `blockAdmission`: some workload with quota is not ready.
        self.recorder: Recorder | None = None
        self._is_waiting = False  # An entry has run into that block.
        self._held: list[tuple[Queue, SlotAmounts]] = []
        self._held_domains: list[TopologyUsage] = []
        self._skewed: list[CohortTree] = []
        self._victims: list[Holding] = []
        self._victims_are_out = False
        self._orders: dict[int, int] = {}

    def decide(self, heads: list[Head]) -> None:
        """The heads come in the order that stands for Kueue's map order."""
        model, recorder = self.model, self.recorder
        # Trees bear on each other only through nodes, or by blocking admission.
        together = model.uses_topology or model.settings.block_admission
        self._is_waiting = False
        model.forget_searches()
        batches: dict[int, list[Head]] = {}
        for head in heads:
            if self.nominate(head):
                rank = 0 if together else head.queue.tree.rank
                batch = batches.get(rank)
                if batch is None:
                    batches[rank] = [head]
                else:
                    batch.append(head)
        self._orders = {}
        for batch in batches.values():
            if model.settings.fair_sharing:
                self._process_fairly(batch)
            else:
                for head in classic_order(batch, model.settings, recorder):
                    self._process(head)
            self._undo()

    def nominate(self, head: Head) -> bool:
        """False if the head never reaches flavor assignment. Follows `Scheduler.nominate`."""
        workload = head.workload
        if self.recorder is not None and self.recorder.wants(workload.key):
            head.note = self.recorder.head(workload.key)
        if head.queue.inactive:
            head.status = messages.status_of(InactiveQueue("ClusterQueue", head.queue.name))
        elif head.queue.barred_namespaces and workload.namespace in head.queue.barred_namespaces:
            head.status = messages.NAMESPACE_MISMATCH
        elif head.invalid is not None:
            head.status = messages.status_of(head.invalid)
        else:
            head.assignment = self.assigner.nominate(head, None)
            return True
        return False

    def _process_fairly(self, heads: list[Head]) -> None:
        """Follows `fairSharingIterator.pop`."""
        by_tree: dict[int, list[Head]] = {}
        for head in heads:
            by_tree.setdefault(head.queue.tree.rank, []).append(head)
        for contenders in by_tree.values():
            tree = contenders[0].queue.tree
            self._set_victims_out(False)
            if not tree.is_flat:
                contenders.sort(key=_seat)
            tournament = Tournament(tree, contenders, self.model.settings, self.recorder)
            for _ in contenders:
                if not tree.is_flat:
                    self._set_victims_out(False)
                self._process(tournament.pop())

    def _process(self, head: Head) -> None:
        if self.recorder is not None:
            self.recorder.order.append(head.workload.key)
        outcome = self._outcome(head)
        head.outcome = outcome
        if head.status is messages.NO_STATUS:
            head.status = head.assignment.status
        if outcome != "no-fit":
            rank = head.queue.tree.rank
            head.order = self._orders[rank] = self._orders.get(rank, 0) + 1

    def _outcome(self, head: Head) -> Outcome:
        """Follows `processEntry`."""
        if head.assignment.mode == NO_FIT:
            return "no-fit"
        if self._is_waiting:
            head.status = messages.WAITING_FOR_PODS
            return "skipped"
        assignment = head.assignment
        is_plain = assignment.victims is None and assignment.domains is None and assignment.old_slice is None
        deferred = not is_plain and self._recompute_if_needed(head)
        assignment = head.assignment
        victims = assignment.victims
        if assignment.mode == NO_FIT:
            return "no-fit"
        if assignment.mode == PREEMPT and victims is None:
            if head.queue.reclaim != "Any" or (self.model.settings.preemptors_first and head.is_preemptor):
                self._set_aside(head)
            return "no-candidates"
        if deferred:
            self._hold(head.queue, assignment.usage, assignment)
            head.status = messages.DEFERRED
            return "deferred"
        if not is_plain and self._overlaps(head):
            head.status = messages.OVERLAP
            return "skipped"
        if not self._still_fits(head, True):
            head.status = messages.NO_LONGER_FITS
            return "skipped"
        self._hold(head.queue, assignment.usage, assignment)
        if not is_plain:
            for holding in assignment.leaving():
                self._claim(holding)
        if victims is not None:
            head.status = assignment.status.awaiting(len(victims.holdings))
            return "preempting"
        if self.is_blocked:
            self._is_waiting, head.status = True, messages.WAITING_FOR_PODS
            return "skipped"
        if self.model.settings.block_admission:
            self.is_blocked = head.workload.slow_to_ready or head.queue.needs_checks(assignment.grants)
        return "admitted"

    def _recompute_if_needed(self, head: Head) -> bool:
        """Nominate again if an earlier entry took its victims or its nodes. True if it fits once they are gone.

        Follows `updateAssignmentIfNeeded`.
        """
        settings = self.model.settings
        if settings.recompute_on_overlap and self._overlaps(head):
            self._set_victims_out(True)
            for holding in self._victims:
                holding.hidden = True
            self._recompute(head)
            for holding in self._victims:
                holding.hidden = False
            return head.assignment.mode == FIT
        if (
            head.assignment.domains is not None
            and settings.recompute_topology
            and not self._still_fits(head, True)
            and self._still_fits(head, False)
        ):
            self._set_victims_out(False)
            self._recompute(head)
        return False

    def _recompute(self, head: Head) -> None:
        self.model.forget_searches()
        resume, head.resume = head.resume, None
        head.assignment = self.assigner.nominate(head, head.assignment)
        head.resume = resume

    def _overlaps(self, head: Head) -> bool:
        """Follows `PreemptedWorkloads.HasAny`."""
        if not self._victims:
            return False
        claimed = [holding.workload.key for holding in head.assignment.leaving() if holding.claimed]
        if claimed and head.note is not None:
            head.note.overlap = claimed
        return len(claimed) > 0

    def _still_fits(self, head: Head, on_nodes_too: bool) -> bool:
        """With its own victims gone, and those of the earlier entries. Follows `fits`."""
        model, assignment = self.model, head.assignment
        self._set_victims_out(True)
        is_plain = assignment.victims is None and assignment.domains is None and head.note is None
        if is_plain and model.settings.victims_leave_own_queue:
            return head.queue.has_room(assignment.usage)
        own = [] if assignment.victims is None else [each for each in assignment.victims.holdings if not each.claimed]
        for holding in own:
            model.take_away(holding, True)
        self._count_shared_victims(assignment, -1)
        gone = own if model.settings.victims_leave_own_queue else self._victims + own
        model.misplace_victims(head.queue, gone, -1)
        fits = head.queue.has_room(assignment.usage)
        if head.note is not None:
            amounts = [
                (slot, assignment.usage.of(slot), max(0, head.queue.available(slot))) for slot in assignment.usage.slots
            ]
            head.note.lost = [(*model.slots.name(slot), asked, left) for slot, asked, left in amounts if asked > left]
        if fits and on_nodes_too and assignment.domains is not None:
            fits = model.topologies.fits(assignment.domains)
        model.misplace_victims(head.queue, gone, 1)
        self._count_shared_victims(assignment, 1)
        for holding in own:
            model.put_back(holding, True)
        return fits

    def _count_shared_victims(self, assignment: Assignment, sign: int) -> None:
        """Some releases take out (-1) an earlier entry's victim a second time, and put it back (1)."""
        if assignment.victims is None or self.model.settings.shared_victim_counts_once:
            return
        for holding in assignment.victims.holdings:
            if holding.claimed:
                holding.queue.overdraw(holding.usage, sign)
                for usage in holding.domains:
                    if sign < 0:
                        self.model.topologies.remove(usage)
                    else:
                        self.model.topologies.add(usage)

    def _set_aside(self, head: Head) -> None:
        """A head that could not get its quota back later keeps it from the entries behind it.

        Follows `quotaResourcesToReserve`.
        """
        self._set_victims_out(False)
        queue, assignment = head.queue, head.assignment
        kept = SlotAmounts()
        for index in range(len(assignment.usage.slots)):
            slot, size = assignment.usage.slots[index], assignment.usage.amounts[index]
            if assignment.borrowing == 0:
                size = max(0, min(size, queue.nominal[slot] - queue.usage[slot]))
            elif queue.borrowing_limit[slot] != NO_LIMIT:
                size = min(size, queue.nominal[slot] + queue.borrowing_limit[slot] - queue.usage[slot])
            if size > 0:
                kept.add(slot, size)
            elif size < 0:
                # Over its limit already. Kueue then lowers the queue's usage, and not its cohort's.
                queue.overwrite(slot, queue.usage[slot] + size)
                self._skewed.append(queue.tree)
        self._hold(queue, kept, assignment)
        if head.note is not None:
            head.note.set_aside = [(*self.model.slots.name(slot), kept.of(slot)) for slot in kept.slots]

    def _hold(self, queue: Queue, usage: SlotAmounts, assignment: Assignment) -> None:
        queue.take(usage)
        self._held.append((queue, usage))
        if assignment.domains is not None:
            for domains in assignment.domains:
                self.model.topologies.add(domains)
                self._held_domains.append(domains)

    def _claim(self, holding: Holding) -> None:
        holding.claimed = True
        self._victims.append(holding)
        if self._victims_are_out:
            self.model.take_away(holding, True)

    def _set_victims_out(self, out: bool) -> None:
        """Kueue takes the cycle's victims out for each check. We leave them out until they are needed in."""
        if out != self._victims_are_out:
            self._victims_are_out = out
            for holding in self._victims:
                if out:
                    self.model.take_away(holding, True)
                else:
                    self.model.put_back(holding, True)

    def _undo(self) -> None:
        self._set_victims_out(False)
        for holding in self._victims:
            holding.claimed = False
        for queue, usage in self._held:
            queue.give(usage)
        for domains in self._held_domains:
            self.model.topologies.remove(domains)
        for tree in self._skewed:
            self.model.recount(tree)
        self._victims.clear()
        self._held.clear()
        self._held_domains.clear()
        self._skewed.clear()
