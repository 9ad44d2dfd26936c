"""The trace: everything that a replay decided, as a sequence of frames.

A frame is one step of the clock. Within it, `before` happened first, then the
cycle, then `after`. The first frame brings the dump's own state, as changes with
the reason `Initial`. The last frame, and only that one, has an `ending`. Pages,
findings and reports are all functions of the cluster and its frames.

Times are seconds after the start. Amounts are millicores for cpu and whole units
otherwise. Frames are stored as JSON, so a field may be added but never renamed.
"""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

from scheduler_core.causes import Cause
from scheduler_core.trace.assumptions import Assumption, from_sentences
from scheduler_core.trace.nodes import NodeStep

Outcome = Literal["admitted", "preempting", "no-candidates", "no-fit", "skipped", "deferred", "rejected"]
Share = float | Literal["inf"]
# What an edit of a Workload may not change while it holds quota, or that it came after its end.
Refusal = Literal["pod-sets", "queue", "priority-class", "execution-time", "ended"]

# waiting: holds no quota. reserved: holds quota, and waits for admission checks.
# evicting: evicted, and still holds its quota.
Phase = Literal["waiting", "reserved", "running", "evicting", "finished", "deleted"]


# The reasons of the changes that leave a workload holding the reservation that it had.
WEIGHTLESS = 1e300  # The usage of a LocalQueue of weight 0. JSON has no infinity.
WHILE_HOLDING = ("Edited", "Resized", "PodFailed", "NodeNotReady", "NodeReplaced")


class Record(Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """Treat the lists and dicts in a record as read-only: records share them."""


class Domain(Record, frozen=True):
    values: tuple[str, ...]
    count: int


class PodSetGrant(Record, frozen=True):
    """The flavors given to one pod set, and its total requests."""

    name: str
    count: int
    flavors: dict[str, str]
    requests: dict[str, int]
    topology: tuple[Domain, ...] | None = None


class HeadMemory(Record, frozen=True):
    """What a head carried into a cycle that its object does not tell."""

    # For each pod set, by resource: the index of the flavor at which the scan resumes.
    resume: tuple[dict[str, int], ...] | None = None
    # For each pod set: the total requests that it was charged, if not the current ones.
    stale_requests: tuple[dict[str, int], ...] | None = None
    current_requests: tuple[dict[str, int], ...] | None = None
    preemptor: bool = False  # It was waiting for its victims to go, and the gate puts such heads first.
    blocked: bool = False  # With `blockAdmission`: some workload with quota was not ready.
    local_usage: dict[str, float] | None = None  # With admission fair sharing: of its queue's LocalQueues.
    lost_defaults: bool = False  # Its requests were checked without the defaults that had been filled in.
    by_chance: bool = False  # Kueue's map order had a say in its being the head, or in its charge.
    unready: tuple[str, ...] = ()  # The first few of those that `blocked` is about. Release 0.1.0 stored none.


class Entry(Record, frozen=True):
    """What became of one head."""

    workload: str
    cluster_queue: str
    outcome: Outcome
    order: int | None = None
    borrowing: int | None = None
    pod_sets: tuple[PodSetGrant, ...] | None = None
    targets: dict[str, str] | None = None
    spared: list[str] | None = None
    message: str = ""  # The status text that Kueue gives the workload.
    memory: HeadMemory | None = None
    # Victims that no longer meet the fair-sharing rule once `spared` is put back.
    unjustified: "tuple[Unjustified, ...] | None" = None
    tie: bool = False  # Kueue's map order had a say in this entry's order or victims.
    cause: Cause | None = None  # What `message` was rendered from. Read it with `statuses.cause_of`.
    panics: bool = False  # This release of Kueue would have crashed here. The entry is what later ones decide.


class Unjustified(Record, frozen=True):
    victim: str
    preemptor_share: Share  # With the preemptor admitted, after fill-back.
    compared_share: Share  # The same, when the victim was chosen.
    victim_share: Share  # Of the victim's side, with the victim.
    victim_share_after: Share  # And without it.


class Shares(Record, frozen=True):
    cluster_queues: dict[str, Share]
    cohorts: dict[str, Share]


class Cycle(Record, frozen=True):
    cycle: int
    at: int | float
    entries: list[Entry]
    shares: Shares | None = None
    inadmissible: list[str] | None = None  # Only in a full replay.
    # For a cycle read from a log: Kueue's own number for it, which restarts with the process.
    logged_as: int | None = None


class Fold(Record, frozen=True):
    """Cycles `cycle` to `through` repeat the `period` cycles before them, `seconds` later each time."""

    cycle: int
    through: int
    period: int
    seconds: int | float
    entries: list[Entry]  # Always empty.


class Change(Record, frozen=True):
    """A workload entered a phase, or stays in it for a new reason."""

    workload: str
    phase: Phase
    # waiting: Initial, Submitted, Requeued, Replaced (a Deployment's new pod), Edited,
    # Backoff, Deactivated, Inadmissible.
    # evicting: Preempted, PodsReadyTimeout, AdmissionCheck, Deactivated, ClusterQueueStopped,
    # LocalQueueStopped, MaximumExecutionTimeExceeded, NodeFailures.
    # reserved and running: nothing for a new reservation, or one of `WHILE_HOLDING`.
    # finished: nothing, DeadlineExceeded or SliceReplaced. deleted: nothing, or PodDeleted.
    reason: str = ""
    cluster_queue: str = ""  # Empty if its LocalQueue is missing.
    pod_sets: tuple[PodSetGrant, ...] | None = None  # When it comes to hold quota.
    by: str = ""  # The preemptor.
    message: str = ""  # waiting: what keeps it from being a head. evicting: Kueue's finer reason.
    cause: Cause | None = None  # waiting: what `message` was rendered from.


class Quota(Record, frozen=True):
    flavor: str
    resource: str
    nominal: int  # Its own.
    subtree: int  # Its own and what its children lend.
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class TreeNode(Record, frozen=True):
    """A ClusterQueue or a cohort."""

    id: str  # `queue/NAME` or `cohort/NAME`.
    parent: str | None
    weight: float
    quotas: tuple[Quota, ...]
    inactive: str = ""  # Why it admits nothing.


class Balance(Record, frozen=True):
    """Where a tree node stands. The tuples follow its `quotas`."""

    id: str
    used: tuple[int, ...]  # By all the workloads at or under it.
    borrowed: tuple[int, ...]  # From above it.
    share: Share
    dominant: str = ""  # The resource that sets the share.


class Final(Record, frozen=True):
    running: list[str]
    waiting: list[str]
    finished: list[str]


class Repeat(Record, frozen=True):
    """From `cycle` on, the state provably came back every `period` cycles."""

    cycle: int
    period: int
    seconds: int | float


class Ending(Record, frozen=True):
    # settled: nothing more can happen. repeats: it would go on like this for ever.
    # max-cycles: the Scenario asked for no more. cap: the safety net. recorded: the log ends.
    reason: Literal["settled", "repeats", "max-cycles", "cap", "recorded"]
    cycles: int
    final: Final
    assumptions: tuple[Assumption, ...] = field(default=(), name="assumed")
    sentences: tuple[str, ...] = field(default=(), name="assumptions")  # As release 0.1.0 stored them.

    def __post_init__(self) -> None:
        if self.sentences:
            force_setattr(self, "assumptions", from_sentences(self.sentences))
            force_setattr(self, "sentences", ())


class Frame(Record, frozen=True):
    at: int | float
    before: list[Change] = []
    cycle: Cycle | None = None
    after: list[Change] = []
    fold: Fold | None = None  # Alone in its frame.
    repeat: Repeat | None = None  # Once for each repeating stretch, when it is proven.
    applied: list[int] = []  # Indexes of the Scenario's events that took effect, as the cycle saw them.
    applied_inflight: list[int] = []  # Those that the cycle did not see: they changed a head in flight.
    nodes: NodeStep | None = None
    ending: Ending | None = None
    start: str | None = None  # In the first frame: the time that `at` counts from.
    # Only with `Options.detail`:
    tree: tuple[TreeNode, ...] | None = None  # In the first frame, and when it changes.
    balances_before: list[Balance] = []  # Those that `before` changed.
    balances: list[Balance] = []  # Those that the cycle and `after` changed.
    refused: list[tuple[int, Refusal]] = []  # Events that changed nothing, by index. With or without `detail`.


class Options(Record, frozen=True):
    full: bool = False  # Fold nothing, and list the inadmissible workloads and every node tried.
    detail: bool = False  # Add what the page draws.
