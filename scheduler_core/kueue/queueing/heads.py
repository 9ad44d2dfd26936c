"""A head on its way through one cycle, and the assignment that it is nominated with."""

from typing import Final

from scheduler_core.kueue.cache.queues import Holding, Queue
from scheduler_core.kueue.cache.quota import SlotAmounts
from scheduler_core.kueue.messages import NO_STATUS, Status
from scheduler_core.kueue.topology import Request, TopologyUsage
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.trace.evidence import HeadNote
from scheduler_core.trace.frames import Outcome, PodSetGrant, Unjustified

# How well a flavor can give a resource, worst first. `evidence.VERDICTS` has their names.
NO_FIT: Final = 0
NO_CANDIDATES: Final = 1
PREEMPT: Final = 2
RECLAIM: Final = 3
FIT: Final = 4

NO_USAGE: Final = SlotAmounts()


class Victims:
    """The result of a search that found some."""

    def __init__(self, holdings: list[Holding], reasons: list[str]) -> None:
        self.holdings = holdings
        self.reasons = reasons
        self.spared: list[Holding] = []
        self.unjustified: list[Unjustified] = []
        self.tie = False


class Assignment:
    """Flavors for all of a head's pod sets. Its `mode` is NO_FIT, PREEMPT or FIT."""

    def __init__(self) -> None:
        self.mode = FIT
        self.borrowing = 0
        self.grants: tuple[PodSetGrant, ...] = ()
        self.usage = NO_USAGE
        self.need = NO_USAGE
        self.short: list[int] = []  # The slots for which it has to preempt.
        self.complaints: list[tuple[str, list[Status]]] | None = None  # Kueue's reasons, by pod set.
        self.status = NO_STATUS
        self.resume: list[dict[str, int]] | None = None  # If flavors are left to try.
        self.requests: list[Request] | None = None  # Its pod sets that need topology domains.
        self.domains: list[TopologyUsage] | None = None
        self.victims: Victims | None = None
        self.old_slice: Holding | None = None  # Of an elastic job. `usage` and `need` are then only its growth.

    def add(self, grants: tuple[PodSetGrant, ...], usage: SlotAmounts, need: SlotAmounts) -> None:
        """Add a pod set. The values are shared with its plan, so they are never changed in place.

        Follows `Assignment.append`.
        """
        if self.usage is NO_USAGE:
            self.grants, self.usage, self.need = grants, usage, need
        else:
            self.grants, self.usage, self.need = self.grants + grants, self.usage.plus(usage), self.need.plus(need)

    def complain(self, pod_set: str, reasons: list[Status]) -> None:
        if self.complaints is None:
            self.complaints = [(pod_set, reasons)]
        else:
            self.complaints.append((pod_set, reasons))

    def resume_at(self, resource: str, index: int) -> None:
        """For the pod set that was added last."""
        resume = self.resume or []
        resume += [{} for _ in range(len(self.grants) - len(resume))]
        resume[-1][resource] = index
        self.resume = resume

    def gives(self, pod_sets: list[str], resource: str, flavor: str) -> bool:
        """Follows `shouldSkipBasedOnNominationMapping`."""
        return any([grant.name in pod_sets and grant.flavors.get(resource) == flavor for grant in self.grants])

    def leaving(self) -> list[Holding]:
        """Its victims, and its old slice. Kueue counts that as gone too, although it reserves only the growth."""
        victims = [] if self.victims is None else self.victims.holdings
        return victims if self.old_slice is None or self.old_slice in victims else [self.old_slice, *victims]

    def can_be_admitted(self) -> bool:
        return self.mode == FIT or self.victims is not None


class Head:
    def __init__(self, workload: WorkloadState, queue: Queue, is_preemptor: bool) -> None:
        self.workload = workload
        self.queue = queue
        self.is_preemptor = is_preemptor
        self.resume: list[dict[str, int]] | None = None  # Where its flavor scan starts.
        self.generation = queue.generation
        self.invalid = workload.demand.invalid
        self.assignment = UNASSIGNED
        self.outcome: Outcome = "rejected"
        self.status = NO_STATUS
        self.order = 0
        self.tie = False
        self.came_by_chance = False  # Kueue's map order had a say in its being the head, or in its charge.
        self.panics = False  # This release of Kueue would crash while it looks for this head's victims.
        self.note: HeadNote | None = None


UNASSIGNED: Final = Assignment()
