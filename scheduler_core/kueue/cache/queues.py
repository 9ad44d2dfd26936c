"""ClusterQueues and cohort trees as the scheduler sees them, with the workloads that hold their quota."""

from bisect import bisect_left

from scheduler_core.causes import QueueFault
from scheduler_core.kueue.cache.pending import PendingQueue
from scheduler_core.kueue.cache.quota import QuotaNode, SlotAmounts, slot_mask
from scheduler_core.kueue.topology import TopologyUsage
from scheduler_core.kueue.workloads import WorkloadState, sortable
from scheduler_core.objects.queues import ClusterQueueSpec
from scheduler_core.trace.frames import PodSetGrant

# A child's claim to lose a workload, lowest first: its share negated, whether it is a queue, the order of its next
# candidate, and its index among its cohort's children.
ChildRank = tuple[float, bool, str, int]


class CohortTree:
    """A root cohort and all under it, or a ClusterQueue on its own."""

    def __init__(self, root: QuotaNode, rank: int) -> None:
        self.root = root
        self.rank = rank
        self.queues: list[Queue] = []
        self.is_flat = True  # No cohort under the root.


class Queue(QuotaNode):
    def __init__(self, name: str, spec: ClusterQueueSpec) -> None:
        super().__init__("queue", name)
        self.spec = spec
        self.tree = CohortTree(self, 0)
        self.number = 0  # Its place where Kueue's map order decides.
        self.seat = 0  # Its place in a walk of its tree.
        self.faults: list[QueueFault] = []  # Why it admits nothing.
        self.inactive = False
        self.is_terminating = False
        self.generation = 0  # Grows when what it can allocate may have changed.
        self.pending = PendingQueue()
        self.holders: list[Holding] = []  # The likeliest victim first.
        self.local_queues: list[str] = []
        self.barred_namespaces: set[str] = set()
        self.checks: list[tuple[str, tuple[str, ...]]] = []  # Each with its flavors.
        self.delays_topology: set[str] = set()  # Flavors whose domains are chosen after the checks.
        self.topology_only = False
        self.shares_by_usage = False
        self._orders: list[str] = []
        # The policies, read often.
        self.within_queue = "Never"
        self.reclaim = "Never"
        self.preempts_to_borrow = False
        self.borrowing_threshold: int | None = None
        self.looks_past_borrowing = False
        self.looks_past_preemption = True
        self.prefers_preemption = False

    def configure(self, spec: ClusterQueueSpec) -> None:
        self.spec = spec
        self.pending.strict = spec.queueing_strategy == "StrictFIFO"
        self.within_queue = spec.preemption.within_cluster_queue
        self.reclaim = spec.preemption.reclaim_within_cohort
        self.preempts_to_borrow = spec.preemption.borrow_within_cohort.policy != "Never"
        self.borrowing_threshold = spec.preemption.borrow_within_cohort.max_priority_threshold
        self.looks_past_borrowing = spec.flavor_fungibility.when_can_borrow == "TryNextFlavor"
        self.looks_past_preemption = spec.flavor_fungibility.when_can_preempt == "TryNextFlavor"

    def needs_checks(self, grants: tuple[PodSetGrant, ...]) -> bool:
        """Follows `AdmissionChecksForWorkload`."""
        flavors = {flavor for grant in grants for flavor in grant.flavors.values()}
        return any([not flavors.isdisjoint(on) for _, on in self.checks])

    def enlist(self, holding: "Holding") -> None:
        """Follows `CandidatesOrdering`."""
        index = bisect_left(self._orders, holding.order)
        self._orders.insert(index, holding.order)
        self.holders.insert(index, holding)

    def delist(self, holding: "Holding") -> None:
        index = bisect_left(self._orders, holding.order)
        self._orders.pop(index)
        self.holders.pop(index)


class CandidatePool:
    """The candidates of a cycle's fair-sharing searches, for one policy and one shortage."""

    def __init__(self) -> None:
        self.ranked: dict[str, list[ChildRank]] = {}  # By cohort: its children that borrow.
        self.candidates: dict[str, list[Holding]] = {}  # By queue.


class Holding:
    """The quota, and the room on nodes, that one workload holds."""

    def __init__(self, workload: WorkloadState, queue: Queue, usage: SlotAmounts, domains: list[TopologyUsage]) -> None:
        self.workload = workload
        self.queue = queue
        self.usage = usage
        self.domains = domains
        self.mask = slot_mask(usage.slots)
        self.priority = workload.priority
        self.evicted = workload.eviction != ""
        # Kueue's order of candidates: already evicted, lowest priority, most recently admitted.
        self._rest = sortable(self.priority, -workload.reserved_at) + workload.uid + " " + workload.key
        self.order = ("0" if self.evicted else "1") + self._rest
        self.claimed = False  # Within a cycle: an earlier entry has made it a victim.
        self.hidden = False  # Within a cycle: treated as gone, so no candidate.

    def mark_evicted(self) -> None:
        self.queue.delist(self)
        self.evicted = True
        self.order = "0" + self._rest
        self.queue.enlist(self)
