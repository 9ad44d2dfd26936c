"""What a controller log, Events or a watch stream say really happened.

Only facts are kept here, each as its source gave it. Setting the sources against each
other is left to `analysis.recorded`. Times are seconds since 1970. This is a stored
format: a field may be added at the end of a record, but never renamed or moved.
"""

from typing import Annotated

from scheduler_core.objects import Object
from scheduler_core.objects.meta import Part, ResourceName, Text, Word, one_of
from scheduler_core.objects.workloads import Workload

ALWAYS = 0.0  # The time of a version that was there before anything was recorded.

# Kueue's four statuses, and what else a source can say about a workload.
State = Annotated[
    str, one_of("pending", "reserved", "admitted", "finished", "created", "evicted", "deactivated", "deleted")
]


class Use(Part, array_like=True, frozen=True):
    resource: ResourceName
    flavor: str
    amount: int


class LoggedDomain(Part, array_like=True, frozen=True):
    values: tuple[str, ...]
    count: int


class Grant(Part, kw_only=True, frozen=True):
    """What one pod set was given."""

    name: str
    count: int
    uses: tuple[Use, ...] = ()
    topology: tuple[LoggedDomain, ...] | None = None


class Victim(Part, kw_only=True, frozen=True):
    workload: str
    reason: Word = ""
    issued: bool = False  # This cycle wrote the eviction. Kueue may write the same one again.


class LoggedHead(Part, kw_only=True, frozen=True):
    """What became of one head, as far as the log shows it."""

    workload: str
    cluster_queue: str = ""
    outcome: Word = ""  # Empty if the log ends first.
    message: Text = ""
    cohort: str = ""  # Its queue's parent, as the scheduler saw it.
    root: str = ""
    path: tuple[str, ...] = ()  # From the root down to its queue. Logged with a preemption.
    borrowing: int | None = None
    pod_sets: tuple[Grant, ...] | None = None
    victims: tuple[Victim, ...] = ()


class LoggedShare(Part, array_like=True, frozen=True):
    """A dominant resource share that Kueue compared, logged from verbosity 4."""

    # order: with `workload` admitted, of its ancestor under the cohort `node`.
    # preemptor, target: of the two sides, when a victim is sought in the queue `node`.
    # without: of the target's side, once `workload` is gone.
    role: Annotated[str, one_of("order", "preemptor", "target", "without")]
    node: str
    workload: str
    value: float | None  # None is infinite.


class LoggedCycle(Part, array_like=True, frozen=True):
    number: int  # Kueue's own, which restarts with the process.
    at: float
    heads: tuple[int, ...]  # Indexes into `History.heads`: by cohort tree, then in the order of processing.
    shares: tuple[int, ...] = ()  # Indexes into `History.shares`.
    repeats: tuple[int, ...] = ()  # The next cycles, which did the same: microseconds after `at`.
    partial: bool = False  # The log lacks some of its heads, or what became of them.


class Sighting(Part, kw_only=True, frozen=True):
    """A source saw a workload in some state."""

    at: float
    workload: str
    state: State
    was: Word = ""  # Its status until then, if the source says.
    local_queue: str = ""
    cluster_queue: str = ""
    reason: Word = ""  # Of an eviction, or of a wait.
    cause: Word = ""  # Of a preemption.
    by: str = ""  # The preemptor, by name or by UID.
    message: Text = ""
    pod_sets: tuple[Grant, ...] | None = None


class Span(Part, array_like=True, frozen=True):
    first: float
    last: float


class Gap(Part, array_like=True, frozen=True):
    """A stretch in which the recorder may have missed changes."""

    first: float
    last: float
    kinds: tuple[Word, ...] = ()  # Of the objects. Without any, of all.

    @property
    def hides_workloads(self) -> bool:
        return not self.kinds or "Workload" in self.kinds


class SourceRecord(Part, kw_only=True, frozen=True):
    """What one kind of source tells."""

    spans: tuple[Span, ...] = ()  # When it was looking.
    sightings: tuple[Sighting, ...] = ()  # In order of time.


class Revision(Part, kw_only=True, frozen=True):
    """An object as it was from a time on. Before its first revision, it did not exist."""

    at: float
    item: Object
    deleted: bool = False


class History(Part, kw_only=True, frozen=True):
    cycles: tuple[LoggedCycle, ...] = ()  # In order of time.
    heads: tuple[LoggedHead, ...] = ()
    shares: tuple[LoggedShare, ...] = ()
    log: SourceRecord = SourceRecord()
    watch: SourceRecord = SourceRecord()
    events: SourceRecord = SourceRecord()
    watched: tuple[Workload, ...] = ()  # The last version of each Workload in a watch stream, one for each UID.
    priorities: dict[str, int] = {}  # Of the workloads that took part in a preemption.
    # In order of time: each version of the other watched objects, and of the Workloads whose spec was edited.
    revisions: tuple[Revision, ...] = ()
    window: Span | None = None  # The stretch that a recorder's file was cut to.
    gaps: tuple[Gap, ...] = ()
    undated_deletions: tuple[Span, ...] = ()  # For each unfinished Workload that went while the recorder was away.
