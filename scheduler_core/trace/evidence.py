"""What the scheduler looked at while it decided one cycle.

A replay runs without a recorder. To explain a cycle, `rerun` decides it again with one,
and the deciding code notes these records as it goes. Nodes are named by their ids.
"""

from typing import Any, Literal

from msgspec import Struct

from scheduler_core.causes import Cause
from scheduler_core.trace.frames import Share

Verdict = Literal["no-fit", "no-candidates", "preempt", "reclaim", "fit"]
VERDICTS: tuple[Verdict, ...] = ("no-fit", "no-candidates", "preempt", "reclaim", "fit")

# out: never a candidate. passed: a candidate, turned down when its turn came. taken: chosen.
# spared: put back by fill-back. kept: fill-back tried it, and it is needed.
Action = Literal["out", "passed", "taken", "spared", "kept"]

# Why a workload that holds quota is, or is not, a victim.
Rule = Literal[
    # In.
    "InClusterQueue",
    "InCohortReclamation",
    "InCohortReclaimWhileBorrowing",
    "InCohortFairSharing",
    # Out.
    "other-resources",  # It holds none of the flavors and resources that are short.
    "policy-never",  # The preemptor's queue has `Never` for it.
    "priority",  # The policy wants a lower priority, or a newer workload of the same.
    "within-quota",  # `node`, its queue or a cohort above it, borrows none of what is short.
    "would-borrow",  # It may go only if the preemptor then borrows nothing.
    "share",  # The fair-sharing strategy is not met.
    "queue-inactive",
]


class Note(Struct, rename="camel"):
    pass


class Level(Note):
    """One node on the way from the queue to the root, for one flavor and resource."""

    node: str
    nominal: int
    subtree: int
    kept: int  # Not lent to the parent.
    used: int  # What counts against `subtree`.
    borrowing_limit: int | None
    available: int
    capacity: int


class SearchStep(Note):
    """One move in a search for victims."""

    action: Action
    workload: str
    cluster_queue: str
    priority: int
    rule: Rule
    node: str = ""  # For `within-quota`; for fair sharing, the victim's side of the comparison.
    # Classic: "borrowing" or "not-borrowing", the attempt. Fair sharing: the strategy.
    attempt: str = ""
    preemptor_node: str = ""
    preemptor_share: Share | None = None  # With the preemptor admitted.
    share_before: Share | None = None
    share_after: Share | None = None
    fits: bool = False  # Whether the preemptor fits after this step.


class SearchNote(Note):
    fair: bool
    short: list[tuple[str, str]]  # The flavors and resources for which victims are sought.
    need: list[tuple[str, str, int]]
    steps: list[SearchStep] = []
    victims: dict[str, str] = {}


class ResourceTrial(Note):
    resource: str
    requested: int
    earlier: int  # Taken in this flavor by the workload's earlier pod sets.
    verdict: Verdict
    borrowing: int
    levels: list[Level]  # The queue first.
    # With `no-fit` and a request within capacity: it must borrow, and may not preempt while it does.
    may_not_preempt: bool = False
    search: SearchNote | None = None  # Victims for this resource alone.


class FlavorTrial(Note):
    pod_sets: list[str]
    flavor: str  # Empty if the queue covers no such resource.
    verdict: Verdict
    mismatch: Cause | None = None  # A taint, selector, topology or missing resource.
    resources: list[ResourceTrial] = []
    chosen: bool = False


class TopologyTrial(Note):
    # now: as the nodes are. empty: as if nothing ran. after-preemption: with the victims gone.
    when: Literal["now", "empty", "after-preemption"]
    result: Any  # What `Topologies.place` returned.


class Attempt(Note):
    """One try at giving a head flavors. Partial admission and recomputing make further ones."""

    counts: list[int]
    flavors: list[FlavorTrial] = []
    topology: list[TopologyTrial] = []
    search: SearchNote | None = None  # Victims for the whole workload.
    chosen: bool = False  # The attempt that the entry came from.


class Contender(Note):
    workload: str
    priority: int
    queued_at: float  # Seconds after the start; negative before it.
    preemptor: bool
    borrowing: int  # Classic: the borrowing height. Fair sharing: 1 if `node` borrows what it asks for.
    node: str = ""  # Fair sharing: the child of the round's cohort that it stands for.
    share: Share | None = None  # Of `node`, with the workload admitted.


class Round(Note):
    """One comparison of heads, best first. Classic order is one round, with no cohort."""

    cohort: str
    contenders: list[Contender]


class HeadNote(Note):
    attempts: list[Attempt] = []
    rounds: list[Round] = []  # Fair sharing: those of the tournament that it won, lowest cohort first.
    # At its turn, after the earlier entries: the flavors and resources that it no longer fitted.
    lost: list[tuple[str, str, int, int]] = []  # With the requested and available amounts.
    overlap: list[str] = []  # Its victims that an earlier entry had claimed.
    set_aside: list[tuple[str, str, int]] = []  # Quota that it kept from later entries without being admitted.


class Recorder:
    def __init__(self, only: str | None = None) -> None:
        """With `only`, flavors and victims are noted for that workload alone, which is quicker."""
        self.only = only
        self.heads: dict[str, HeadNote] = {}
        self.order: list[str] = []  # Heads as they were processed.
        self.classic: Round | None = None

    def head(self, workload: str) -> HeadNote:
        return self.heads.setdefault(workload, HeadNote())

    def wants(self, workload: str) -> bool:
        return self.only is None or self.only == workload
