"""A trace, turned from the order of time into the order that a page reads it in.

Frames say what happened at one moment. A timeline asks for one workload or queue
over a stretch of time, so the index keeps a sorted list for each, and a window is
two bisections. It is derived data: one of another `FORMAT` is simply built again.
"""

from bisect import bisect_right
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from scheduler_core.trace.frames import Ending, Repeat, Share

FORMAT = 5
ALWAYS = -1e12  # The time of whatever was so before the replay began.

V = TypeVar("V")


class PhaseChange(Struct, array_like=True, frozen=True, gc=False):
    """A workload entered a phase: one of the trace's, or `repeating` for a loop too long to spell out."""

    at: float
    cycle: int  # It shows from this cycle on. In a recording, the number itself may be missing.
    phase: str
    reason: str = ""
    by: str = ""  # The preemptor.


class PreemptionMark(Struct, array_like=True, frozen=True, gc=False):
    """A workload preempted another."""

    at: float
    cycle: int
    victim: str


class HeadTurns(Struct, array_like=True, gc=False):
    """A workload's successive turns as a head that all had one outcome."""

    first: int
    last: int
    outcome: str
    count: int = 1  # Without those in folds that are not spelled out.


class Lane(Struct, array_like=True, gc=False):
    name: str  # Its Job's, if it has one.
    queue: str
    steps: list[PhaseChange] = []
    strikes: list[PreemptionMark] = []
    evictions: int = 0
    tries: list[HeadTurns] = []
    victims: int = 0  # How many evictions it caused, with those in folds.
    mishaps: list[PhaseChange] = []  # What happened to it while it kept its quota.


class Series(Struct, Generic[V], array_like=True, gc=False):
    """A value that holds from each time until the next."""

    times: list[float] = []
    values: list[V] = []

    def put(self, at: float, value: V, always: bool = False) -> None:
        if always or not self.values or self.values[-1] != value:
            self.times.append(at)
            self.values.append(value)

    def at(self, time: float) -> V:
        return self.values[max(bisect_right(self.times, time) - 1, 0)]


class ResourceSeries(Struct, array_like=True, gc=False):
    """One flavor's resource in one queue or cohort."""

    flavor: str
    resource: str
    used: Series[int]
    nominal: Series[int]  # For a cohort, with that of everything under it.
    ceiling: Series[int | None]  # The most that its borrowing limit lets it use.
    reserve: Series[int | None]  # What its lending limit keeps for itself.


class IndexedQueue(Struct, array_like=True, gc=False):
    """A queue or a cohort."""

    parent: str | None
    weight: float
    share: Series[Share]
    dominant: Series[str]
    accounts: dict[str, ResourceSeries] = {}  # By `slot`.
    peak: float = 0  # Its highest share.


class Tick(Struct, array_like=True, frozen=True, gc=False):
    """One cycle, and how much it decided."""

    cycle: int
    at: float
    admitted: int  # With the pods bound and the nodes ordered.
    evicted: int
    actor: str = ""  # Its first victim, or else the first workload that it admitted.


class Stretch(Struct, array_like=True, frozen=True, gc=False):
    """Folded cycles."""

    cycle: int
    through: int
    period: int
    start: float
    end: float
    spelled: int  # How many of its repetitions the index holds. `repeats` supplies the rest.

    @property
    def repetitions(self) -> int:
        return (self.through - self.cycle + 1) // self.period

    @property
    def seconds(self) -> float:
        """Of one repetition."""
        return (self.end - self.start) * self.period / (self.through - self.cycle + 1)


# A workload's place among its queue's lanes (how little happened to it, and when that began),
# its key, and the times between which it exists.
Ranked = tuple[int, float, str, float, float]


class Timeline(Struct):
    format: int = FORMAT
    start: str = ""
    begin: float = 0
    end: float = 0
    last_cycle: int = 0
    lanes: dict[str, Lane] = {}
    branches: dict[str, IndexedQueue] = {}  # By `TreeNode.id`.
    ticks: list[Tick] = []
    folds: list[Stretch] = []
    ambiguous: set[str] = set()  # Names that several lanes have.
    recorded: bool = False
    repeat: Repeat | None = None  # The latest stretch that provably repeats.
    edits: dict[int, str] = {}  # By event of the Scenario: the object that it applies, unless a Workload.
    has_nodes: bool = False
    has_topology: bool = False
    has_record: bool = False  # The input tells of workloads that came and went.
    estimated: bool = False  # Some run times are.
    local_usage: dict[str, Series[float]] = {}  # With admission fair sharing: by LocalQueue, whenever it was compared.
    ending: Ending | None = None
    ranking: dict[str, list[Ranked]] | None = None  # By queue. Made when first wanted, and dropped by each new frame.

    def name_of(self, workload: str) -> str:
        """Its Job's name, with the namespace if another has that name too."""
        namespace, _, name = workload.rpartition("/")
        name = self.lanes[workload].name if workload in self.lanes else name
        return f"{namespace}/{name}" if name in self.ambiguous else name

    @property
    def first_cycle(self) -> int:
        return self.ticks[0].cycle if self.ticks else 0

    @property
    def endless(self) -> Repeat | None:
        """What would go on for ever, if that is why the replay ended."""
        return self.repeat if self.ending and self.ending.reason == "repeats" else None

    def children(self) -> dict[str | None, list[str]]:
        """The branches under each branch, by name. The roots are under None."""
        children: dict[str | None, list[str]] = {}
        for name, branch in sorted(self.branches.items()):
            children.setdefault(branch.parent, []).append(name)
        return children

    def lineage(self, branch: str) -> list[str]:
        """A branch, then the cohorts above it."""
        line = [branch]
        while line[-1] in self.branches and (parent := self.branches[line[-1]].parent):
            line.append(parent)
        return line


def slot(flavor: str, resource: str) -> str:
    return f"{flavor}:{resource}"


def plain_name(branch: str) -> str:
    """`research`, for `queue/research`."""
    return branch.partition("/")[2]


def decode(data: bytes) -> Timeline | None:
    """A stored index, or None if it must be built again."""
    try:
        timeline = msgspec.msgpack.decode(data, type=Timeline)
    except msgspec.DecodeError:
        return None
    return timeline if timeline.format == FORMAT else None
