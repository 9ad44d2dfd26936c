"""The numbers of each kind of finding, for programs. Their JSON is a report's `findings[].facts`.

That JSON does not name its type, so `read_facts` goes by the fields that are there. A new type therefore
needs a set of required fields that no other has.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from scheduler_core.objects.pods import Toleration
from scheduler_core.trace.frames import Share


class Facts(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, kw_only=True):
    cause: str
    objects: Sequence[str] = ()  # Those at fault, as `Kind/key`.
    subject: str = ""  # `pod` if the finding's `workloads` are pods.


class ObjectFacts(Facts, frozen=True, kw_only=True):
    objects: Sequence[str]


class GatheredFacts(ObjectFacts, frozen=True, kw_only=True):
    gathered: int  # The findings that this one stands for.


class InvalidObjectFacts(ObjectFacts, frozen=True, kw_only=True):
    problems: list[str]


class MistakeFacts(Facts, frozen=True, kw_only=True):
    corrections: int  # Of the input, which the fix search replays.


class LoopFacts(Facts, frozen=True, kw_only=True):
    victims: list[str]
    preemptors: list[str]
    cluster_queues: list[str]
    period: int  # In cycles.
    seconds: int | float
    proven: bool
    endless: bool
    evictions: int
    work_lost: dict[str, int | float]  # Amount times seconds, by resource.
    rewind_to: int | None = None  # Of a recorded loop: a cycle in the middle of it.


class IllegalPreemptionFacts(Facts, frozen=True, kw_only=True):
    preemptor: str
    victim: str
    spared: list[str]
    preemptor_share: Share
    compared_share: Share
    victim_share: Share
    victim_share_after: Share


class OverAdmission(msgspec.Struct, frozen=True):
    scope: str  # A ClusterQueue or a cohort tree.
    flavor: str
    resource: str
    needed: int
    quota: int


class StaleRequestFacts(Facts, frozen=True, kw_only=True):
    charged: dict[str, int]
    current: dict[str, int]
    admitted_in: int | None
    over_admission: list[OverAdmission]


class UnderchargeFacts(Facts, frozen=True, kw_only=True):
    charged: dict[str, int]
    allocated: dict[str, int]


class QueueFacts(Facts, frozen=True, kw_only=True):
    cluster_queue: str


class BlockingFacts(QueueFacts, frozen=True, kw_only=True):
    head: str
    blocked: list[str]
    idle: dict[str, int]
    seconds: int | float | None


class OvertakenFacts(QueueFacts, frozen=True, kw_only=True):
    seconds: int | float
    passed_by: int


class QuotaLentFacts(QueueFacts, frozen=True, kw_only=True):
    reclaim_within_cohort: str
    cohort: str = ""  # Set if the quota is a cohort's, and not the ClusterQueue's own.


class NeverFitsFacts(QueueFacts, frozen=True, kw_only=True):
    topic: str


class ChurnFacts(Facts, frozen=True, kw_only=True):
    evictions: int


class TieFacts(Facts, frozen=True, kw_only=True):
    tie_order: int


class TimingFacts(Facts, frozen=True, kw_only=True):
    eviction_seconds: int
    requeue_seconds: int
    loops: bool


class ReleaseFacts(Facts, frozen=True, kw_only=True):
    releases: list[str]  # Those of the releases tried that end differently.


class NotReproducedFacts(Facts, frozen=True, kw_only=True):
    cycles: list[int]


class NodeFacts(Facts, frozen=True, kw_only=True):
    node: str


class SerialBindFacts(NodeFacts, frozen=True, kw_only=True):
    rounds: int
    attempts: int
    conflicts: int


class DeadlineFacts(Facts, frozen=True, kw_only=True):
    bound: int
    pods: int


class SpecChange(msgspec.Struct, omit_defaults=True, frozen=True):
    """One change to a pod's spec. `placement/spec_changes.py` has the fields, and makes it."""

    field: str
    key: str = ""  # A label, a topology key or a resource.
    value: str = ""
    container: str = ""
    tolerations: tuple[Toleration, ...] = ()


class NoNodeFacts(Facts, frozen=True, kw_only=True):
    unplaced: int
    at_maximum: list[str]  # The node groups that may not grow.
    spec_changes: Sequence[SpecChange] = ()  # Each alone would give one more of the pods a node.
    owner: str = ""  # Their workflow or workload, and
    template: str = ""  # their template or pod set in it.


class PodPreemptionFacts(Facts, frozen=True, kw_only=True):
    nodes: list[str]  # Where evictions could make room, the likeliest first.
    evicted: list[str]


class UnschedulableFacts(NoNodeFacts, frozen=True, kw_only=True):
    message: str
    agent: bool  # Whether they are the agent scheduler's.


class GangFacts(NoNodeFacts, frozen=True, kw_only=True):
    placed: int
    pods: int
    timeouts: int


class LabelValueFacts(Facts, frozen=True, kw_only=True):
    values: list[str]


class PreferenceFacts(Facts, frozen=True, kw_only=True):
    chosen: str
    preferred: str
    options: list[str]
    weights: dict[str, int]
    preferences: list[str]
    expanders: list[str]
    of: str


def read_facts(data: dict[str, Any]) -> Facts:
    """As the type that accounts for most of the fields."""
    data = {"cause": "", **data}
    return msgspec.convert(data, next(kind for kind, required in _types() if required <= data.keys()))


@cache
def _types() -> list[tuple[type[Facts], set[str]]]:
    """Each with its required fields, the fullest first."""
    kinds = [Facts]
    for kind in kinds:
        kinds += kind.__subclasses__()
    found = [(kind, {each.encode_name for each in msgspec.structs.fields(kind) if each.required}) for kind in kinds]
    return sorted(found, key=lambda each: -len(each[1]))
