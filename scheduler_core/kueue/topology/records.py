"""What a search for domains gives back."""

from dataclasses import dataclass, field

from scheduler_core.causes import Cause
from scheduler_core.objects.workloads import LevelValues, TopologyAssignment
from scheduler_core.trace.frames import Domain

Ignored = tuple[str, str]  # Why Kueue ignores a node (label, cordoned or not-ready), and the label that it lacks.


@dataclass
class TopologyUsage:
    """What one pod set takes from the domains of one flavor."""

    flavor: str
    domains: tuple[Domain, ...]
    per_pod: dict[str, int]


@dataclass
class Exclusion:
    """Why some of a flavor's lowest domains cannot take even one pod."""

    cause: str  # taint, nodeSelector, affinity or resource.
    subject: str  # The taint or the resource.
    count: int


@dataclass
class NoRoom:
    """Why a pod set got no domains. Without `level`, the request itself is at fault."""

    pod_set: str
    flavor: str
    topology: str
    cause: Cause
    level: str = ""  # Where the search gave up.
    required: bool = False  # All pods must share one domain of `level`.
    count: int = 0
    per_pod: dict[str, int] = field(default_factory=dict)
    leader: str = ""  # The pod set whose one pod must go with them.
    leader_fits: bool = True
    slices: tuple[tuple[str, int], ...] = ()  # Each level that keeps groups of pods together, with their size.
    room: int = 0  # Pods that fit: in the best domain if `required`, else in all together.
    room_anywhere: int = 0  # Pods that would fit with no rule on where.
    best: tuple[Domain, ...] = ()  # The roomiest domains of `level`, with the pods that each takes.
    domain_count: int = 0  # Of `level`.
    leaf_count: int = 0
    leaves_are_nodes: bool = True
    excluded: tuple[Exclusion, ...] = ()
    left_out: dict[Ignored, int] = field(default_factory=dict)  # Nodes of the flavor that Kueue ignores, by cause.


@dataclass
class TopologyPlacement:
    domains: dict[str, tuple[Domain, ...]]  # By pod set.
    usage: list[TopologyUsage]
    failure: NoRoom | None


def decode(assignment: TopologyAssignment) -> tuple[Domain, ...]:
    """The domains in the compact form of a Workload's status. Lists that are too short end a slice early.

    Follows `InternalSeqFrom`.
    """
    domains: list[Domain] = []
    for part in assignment.slices:
        sizes = [len(level.individual.roots) for level in part.values_per_level if level.individual is not None]
        counts = part.pod_counts
        if counts.universal is None:
            sizes.append(len(counts.individual))
        # With nothing listed one by one, there is only one distinct domain.
        for index in range(min(part.domain_count, min(sizes, default=1))):
            values = tuple([_value(level, index) for level in part.values_per_level])
            domains.append(Domain(values, counts.individual[index] if counts.universal is None else counts.universal))
    return in_order(domains)


def in_order(domains: list[Domain]) -> tuple[Domain, ...]:
    return tuple(sorted(domains, key=lambda domain: domain.values))


def _value(level: LevelValues, index: int) -> str:
    each = level.individual
    return level.universal or "" if each is None else f"{each.prefix}{each.roots[index]}{each.suffix}"
