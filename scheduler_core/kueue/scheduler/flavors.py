"""Flavor assignment: Kueue's `FlavorAssigner`, and the partial admission around it.

Each scan tries its flavors in order and stops at the first that the queue's fungibility
settles for, or else takes the best seen. A flavor is as good as its worst resource. For a
resource that is short, a trial search for victims tells whether preemption would help.
"""

from scheduler_core.causes import NotCovered, NotNominated
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.cache.quota import NO_LIMIT, QuotaNode, SlotAmounts
from scheduler_core.kueue.messages import NO_STATUS, Shortages, Status, of_assignment, status_of
from scheduler_core.kueue.preemption.search import VictimSearch
from scheduler_core.kueue.preemption.victims import find_victims
from scheduler_core.kueue.queueing.heads import (
    FIT,
    NO_CANDIDATES,
    NO_FIT,
    NO_USAGE,
    PREEMPT,
    RECLAIM,
    Assignment,
    Head,
    Victims,
)
from scheduler_core.kueue.scheduler import domains
from scheduler_core.kueue.scheduler.plans import FlavorScan, GroupPlan, Option, Plan, Probe, make_plan
from scheduler_core.kueue.scheduler.slices import replaced_slice
from scheduler_core.trace.evidence import VERDICTS, Attempt, FlavorTrial, Level, ResourceTrial, SearchNote


class Offer:
    """What one flavor can do for one scan."""

    def __init__(self, option: Option) -> None:
        self.option = option
        self.verdict = FIT  # With `borrowing`, that of its worst resource.
        self.borrowing = 0
        self.most_borrowing = 0
        self.short: list[int] | None = None
        self.next_index = 0  # Where the scan would go on. 0 if it reached the end.
        self.trial: FlavorTrial | None = None


def _settles_for(offer: Offer, queue: Queue) -> bool:
    """Follows `shouldTryNextFlavor`."""
    if offer.verdict <= NO_CANDIDATES or (offer.verdict != FIT and queue.looks_past_preemption):
        return False
    return offer.borrowing == 0 or not queue.looks_past_borrowing


def _answers_hold(queue: Queue, probes: list[Probe]) -> bool:
    for probe in probes:
        if probe.wanted > 0 and probe.wanted > queue.available(probe.slot):
            return False
        if queue.lender(probe.slot, probe.wanted).height != probe.borrowing:
            return False
    return True


class Assigner:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._shortages = Shortages(model.slots)
        self._plans: dict[int, Plan] = {}
        self._last_plans: list[Plan | None] = []  # By queue. Most heads were heads a cycle ago.
        self._plans_version = -1
        self._ranks_last = NO_CANDIDATES  # This verdict and worse ones lose, however little they borrow.
        self._tells_lenders_apart = True
        # About the attempt under way.
        self._reasons: list[Status] = []
        self._probes: list[Probe] | None = None  # None once one has found no room.
        self._pinned: Assignment | None = None
        self._note: Attempt | None = None
        self._trial_slot = -1  # The last trial search, which is often the one that the head needs.
        self._trial_amount = 0
        self._trial_victims: Victims | None = None

    def nominate(self, head: Head, pinned: Assignment | None) -> Assignment:
        """The best assignment, with its victims. With `pinned`, only its flavors may be chosen.

        Follows `getAssignments` and `PodSetReducer.VictimSearch`.
        """
        plan = self._plan(head)
        old_slice = replaced_slice(self.model, head) if head.workload.is_annotated else None
        if old_slice is not None:
            plan = make_plan(self.model, head.queue, head.workload.demand, None, old_slice.workload.grants or ())
        is_plain = pinned is None and head.resume is None and head.note is None and not plan.wants_topology
        if is_plain and plan.easy is not None and _answers_hold(head.queue, plan.probes):
            return plan.easy
        self._pinned, self._probes = pinned, [] if is_plain else None
        assignment = self._attempt(head, plan)
        if self._probes is not None and assignment.mode == FIT:
            plan.easy, plan.probes = assignment, self._probes
        chosen_note = self._note
        if (
            not assignment.can_be_admitted()
            and head.workload.demand.can_shrink
            and self.model.settings.partial_admission
        ):
            # Kueue bisects on the number of pods left out, spread over the pod sets in proportion.
            demand = head.workload.demand
            total = sum(demand.removable_pods)
            low, high = 0, total + 1
            while low < high:
                middle = (low + high) // 2
                counts = [
                    each.count - spare * middle // total
                    for each, spare in zip(demand.pod_sets, demand.removable_pods, strict=True)
                ]
                smaller = self._attempt(head, make_plan(self.model, head.queue, demand, counts))
                if smaller.can_be_admitted():
                    assignment, chosen_note, high = smaller, self._note, middle
                else:
                    low = middle + 1
        if old_slice is not None and assignment.can_be_admitted():
            assignment.old_slice = old_slice
        if assignment.mode == PREEMPT and assignment.requests is not None:
            domains.place_after_preemption(self.model, assignment, chosen_note)
        if assignment.complaints is not None and assignment.status is NO_STATUS:
            assignment.status = of_assignment(assignment.complaints)
        if head.note is not None:
            for attempt in head.note.attempts:
                attempt.chosen = attempt is chosen_note
        return assignment

    def _plan(self, head: Head) -> Plan:
        model = self.model
        if self._plans_version != model.version:
            self._plans, self._plans_version = {}, model.version
            self._last_plans = [None] * len(model.ordered)
            self._ranks_last = NO_CANDIDATES if model.settings.no_victims_ranks_last else NO_FIT
            self._tells_lenders_apart = model.settings.nearest_lender_first
        plan = self._last_plans[head.queue.number]
        if plan is not None and plan.demand is head.workload.demand:
            return plan
        key = head.workload.demand.number * len(model.ordered) + head.queue.number
        plan = self._plans.get(key)
        if plan is None:
            plan = self._plans[key] = make_plan(model, head.queue, head.workload.demand, None)
        self._last_plans[head.queue.number] = plan
        return plan

    def _attempt(self, head: Head, plan: Plan) -> Assignment:
        """Follows `assignFlavors`."""
        self._trial_slot = -1
        self._note = None
        if head.note is not None:
            self._note = Attempt([member.count for group in plan.groups for member in group.members])
            head.note.attempts.append(self._note)
        assignment = Assignment()
        if not plan.groups:
            assignment.mode = NO_FIT
        complete = True
        for group in plan.groups:
            complete = self._assign_group(head, group, assignment)
            if not complete:
                break
        if complete and plan.wants_topology and assignment.mode != NO_FIT:
            domains.place(
                self.model,
                head.queue,
                [member for group in plan.groups for member in group.members],
                assignment,
                self._note,
            )
        if assignment.mode == PREEMPT:
            assignment.victims = self._victims(head, assignment)
        return assignment

    def _assign_group(self, head: Head, group: GroupPlan, assignment: Assignment) -> bool:
        """Add the group's pod sets to the assignment. False if Kueue would look at no further ones."""
        reasons: list[Status] = []
        self._reasons = reasons
        offers: list[Offer] = []
        for scan in group.scans:
            earlier_reasons = len(reasons)
            offer = self._scan(head, group, scan, assignment.usage)
            if offer is None:
                del reasons[:earlier_reasons]
                offers.clear()
                break
            if offer.verdict == FIT:
                del reasons[earlier_reasons:]
            offers.append(offer)

        complete = True
        options = [offer.option for offer in offers]
        for member in group.members:
            pick = member.pick(self.model, group.scans, options)
            assignment.add(pick.alone, pick.usage, pick.need)
            if reasons:
                assignment.complain(member.name, reasons)
                if not pick.flavors:
                    assignment.mode = NO_FIT
            complete = complete and (len(pick.flavors) > 0 or not member.requests)
            self._keep_progress(assignment, group.scans, offers, pick.flavors)
        for offer in offers:
            assignment.borrowing = max(assignment.borrowing, offer.most_borrowing)
            if offer.short is not None:
                # A queue that prefers preemption can rank a flavor by a resource that fits, and so
                # overlook one that does not. Kueue then nominates the head as fitting, and skips it.
                assignment.mode = min(assignment.mode, PREEMPT if reasons else FIT)
                assignment.short = assignment.short + offer.short if assignment.short else offer.short
        return complete

    def _keep_progress(
        self, assignment: Assignment, scans: list[FlavorScan], offers: list[Offer], flavors: dict[str, str]
    ) -> None:
        for index in range(len(offers)):
            if offers[index].next_index:
                for resource in scans[index].resources:
                    if resource in flavors:
                        assignment.resume_at(resource, offers[index].next_index)

    def _scan(self, head: Head, group: GroupPlan, scan: FlavorScan, earlier: SlotAmounts) -> Offer | None:
        """Follows `findFlavorForPodSets`."""
        queue, lead = head.queue, scan.resources[0]
        if not scan.is_covered:
            self._turn_down(group, "", status_of(NotCovered(lead)))
            return None
        fungible = self.model.settings.flavor_fungibility
        resume, first = head.resume, group.members[0].index
        index = resume[first].get(lead, 0) if fungible and resume is not None and first < len(resume) else 0
        if index >= len(scan.options):
            index = 0  # The queue has lost flavors since.
        best: Offer | None = None
        while index < len(scan.options):
            option = scan.options[index]
            index += 1
            if self._pinned is not None and not self._pinned.gives(
                [member.name for member in group.members], lead, option.flavor
            ):
                self._turn_down(group, option.flavor, status_of(NotNominated(option.flavor, lead)))
                continue
            if option.mismatch is not None:
                self._turn_down(group, option.flavor, option.mismatch)
                continue
            offer = self._weigh(head, group, scan, option, earlier)
            if offer.verdict == NO_FIT:
                continue
            if _settles_for(offer, queue) if fungible else offer.verdict == FIT:
                best = offer
                break
            if best is None or (
                self._is_better(offer.verdict, offer.borrowing, best.verdict, best.borrowing, queue)
                if fungible
                else offer.verdict > best.verdict
            ):
                best = offer
        if best is not None:
            # Without fungibility Kueue never marks a scan as ended, so the head is always requeued at once.
            best.next_index = index % len(scan.options) if fungible else 1
            if best.trial is not None:
                best.trial.chosen = True
        return best

    def _is_better(self, verdict: int, borrowing: int, other_verdict: int, other_borrowing: int, queue: Queue) -> bool:
        """Kueue's `isPreferred`."""
        if verdict != other_verdict and min(verdict, other_verdict) <= self._ranks_last:
            return verdict > other_verdict
        if verdict == NO_FIT:
            return False
        if not self._tells_lenders_apart:
            borrowing, other_borrowing = min(borrowing, 1), min(other_borrowing, 1)
        if verdict == other_verdict or (queue.prefers_preemption and borrowing != other_borrowing):
            return borrowing < other_borrowing
        return verdict > other_verdict

    def _turn_down(self, group: GroupPlan, flavor: str, reason: Status) -> None:
        self._reasons.append(reason)
        if self._note is not None:
            self._note.flavors.append(
                FlavorTrial([member.name for member in group.members], flavor, "no-fit", reason.cause)
            )

    def _weigh(self, head: Head, group: GroupPlan, scan: FlavorScan, option: Option, earlier: SlotAmounts) -> Offer:
        """Follows `fitsResourceQuota`."""
        queue, offer = head.queue, Offer(option)
        if self._note is not None:
            offer.trial = FlavorTrial([member.name for member in group.members], option.flavor, "fit")
            self._note.flavors.append(offer.trial)
        for index in range(len(option.slots)):
            slot, requested = option.slots[index], scan.amounts[index]
            before = 0 if earlier is NO_USAGE else earlier.of(slot)
            wanted = before + requested
            verdict, borrowing = NO_FIT, 0
            search: VictimSearch | None = None
            if wanted > queue.capacity[slot]:
                self._reasons.append(self._shortages.over_capacity(slot, before, requested, queue.capacity[slot]))
            else:
                lender = queue.lender(slot, wanted)
                borrowing = lender.height
                missing = wanted - max(0, queue.available(slot))
                if missing <= 0:
                    verdict = FIT
                else:
                    self._reasons.append(self._shortages.short_of(slot, missing))
                    if self._may_preempt(queue, slot, wanted, lender) and (
                        offer.verdict != NO_FIT or offer.trial is not None
                    ):
                        search = self._trial_search(head, slot, wanted)
                        verdict, borrowing = self._judge_trial(queue, borrowing)
                        offer.short = [slot] if offer.short is None else [*offer.short, slot]
            if verdict != FIT:
                self._probes = None
            elif self._probes is not None:
                self._probes.append(Probe(slot, wanted, borrowing))
            offer.most_borrowing = max(offer.most_borrowing, borrowing)
            if self._is_better(offer.verdict, offer.borrowing, verdict, borrowing, queue):
                offer.verdict, offer.borrowing = verdict, borrowing
            if offer.trial is not None:
                barred = verdict == NO_FIT and wanted <= queue.capacity[slot]
                found: SearchNote | None = None if search is None else search.note
                levels = [_level(node, slot) for node in queue.path()]
                offer.trial.resources.append(
                    ResourceTrial(
                        scan.resources[index], requested, before, VERDICTS[verdict], borrowing, levels, barred, found
                    )
                )
                offer.trial.verdict = VERDICTS[offer.verdict]
        return offer

    def _may_preempt(self, queue: Queue, slot: int, wanted: int, lender: QuotaNode) -> bool:
        """Follows `canPreemptWhileBorrowing`."""
        if wanted <= queue.nominal[slot] or lender.parent is not None or queue.preempts_to_borrow:
            return True
        return self.model.settings.fair_sharing and queue.reclaim != "Never"

    def _trial_search(self, head: Head, slot: int, wanted: int) -> VictimSearch:
        """Follows `SimulatePreemption`."""
        need = SlotAmounts()
        need.add(slot, wanted)
        search = VictimSearch(self.model, head, need, need.slots, None)
        if self._note is not None:
            search.start_note()
        self._trial_slot, self._trial_amount, self._trial_victims = slot, wanted, find_victims(search)
        return search

    def _judge_trial(self, queue: Queue, borrowing: int) -> tuple[int, int]:
        """The verdict, and the borrowing height once the victims are gone."""
        if self._trial_victims is None:
            return NO_CANDIDATES, borrowing
        verdict, victims = RECLAIM, self._trial_victims.holdings
        for holding in victims:
            holding.queue.give(holding.usage)
            if holding.queue is queue:
                verdict = PREEMPT
        self.model.misplace_victims(queue, victims, -1)
        borrowing = queue.lender(self._trial_slot, self._trial_amount).height
        self.model.misplace_victims(queue, victims, 1)
        for holding in victims:
            holding.queue.take(holding.usage)
        return verdict, borrowing

    def _victims(self, head: Head, assignment: Assignment) -> Victims | None:
        """Follows `GetTargets`."""
        need, short = assignment.need, assignment.short
        if (
            self._note is None
            and not assignment.requests
            and len(need.slots) == len(short) == 1
            and need.slots[0] == short[0] == self._trial_slot
            and need.amounts[0] == self._trial_amount
        ):
            return self._trial_victims
        search = VictimSearch(self.model, head, need, short, assignment.requests or None)
        if self._note is not None:
            self._note.search = search.start_note()
        return find_victims(search)


def _level(node: QuotaNode, slot: int) -> Level:
    limit = node.borrowing_limit[slot]
    return Level(
        node.id,
        node.nominal[slot],
        node.subtree[slot],
        node.kept[slot],
        node.usage[slot],
        None if limit == NO_LIMIT else limit,
        node.available(slot),
        node.capacity[slot],
    )
