"""What the node layer did in one step of the clock.

Within a step the `changes` happened first, in order, then the `placements`, in order,
then the autoscaler's `scan`. Pods that are alike share a shape, which a trace spells
out once. With the cluster, the steps so far give the exact state of every node.
"""

from typing import Literal

from scheduler_core.objects.meta import Part
from scheduler_core.objects.nodes import NodeLayerObject
from scheduler_core.objects.pods import Namespace, Node, PodTemplate


class NewShape(Part, tag="shape", kw_only=True, frozen=True):
    id: int
    template: PodTemplate


class PodCreated(Part, tag="created", kw_only=True, frozen=True):
    """A pod appeared, or was found waiting in the dump."""

    pod: str
    shape: int
    group: str = ""  # Its workflow or workload, else its owner or namespace.
    step: str = ""  # Its Argo step or pod set.
    template: str = ""  # Its Argo template.
    gang: bool = False  # Its group is a workload that holds quota.
    node: str = ""  # Set if it needs no scheduler.
    held: str = ""  # Why no scheduler of the replay will try it.


class PodEnded(Part, tag="ended", kw_only=True, frozen=True):
    pod: str
    reason: Literal["finished", "deleted"]


class NodeAdded(Part, tag="node", kw_only=True, frozen=True):
    """A node became ready, or was replaced by an edit."""

    node: Node
    group: str = ""  # Set if the autoscaler ordered it.
    daemons: tuple[int, ...] = ()  # The shapes of the pods that it starts with.


class NodeRemoved(Part, tag="node-removed", kw_only=True, frozen=True):
    name: str


class Configured(Part, tag="configured", kw_only=True, frozen=True):
    """An event of the Scenario applied an object that bears on later decisions."""

    object: NodeLayerObject | Namespace


class WorkflowEnded(Part, tag="workflow-ended", kw_only=True, frozen=True):
    workflow: str
    succeeded: bool = True


NodeChange = NewShape | PodCreated | PodEnded | NodeAdded | NodeRemoved | Configured | WorkflowEnded


class Rejection(Part, kw_only=True, frozen=True):
    plugin: str
    reasons: tuple[str, ...]


class NodeResult(Part, kw_only=True, frozen=True):
    """How one node fared for one pod. Scores are normalised and weighted."""

    filter: Rejection | None
    scores: dict[str, int]
    total: int | None


class CandidateNode(Part, kw_only=True, frozen=True):
    node: str
    generation: int  # The node's BindGeneration in the worker's snapshot.


# error: the attempt failed with SchedulerError. conflict: Volcano's binder accepted no candidate.
Failure = Literal["", "unschedulable", "error", "conflict", "already-on-node"]


class Placement(Part, kw_only=True, frozen=True):
    """One attempt to put a pod on a node."""

    pod: str
    at: float
    node: str | None
    nodes: dict[str, NodeResult]  # Empty unless the replay is a full one.
    failure: Failure = ""
    message: str = ""  # The scheduler's own words.
    feasible: int = 0
    tied: int = 0  # How many nodes shared first place.
    # Only for Volcano's agent scheduler:
    worker: int | None = None
    candidates: tuple[CandidateNode, ...] = ()
    urgent: bool = False  # A retry after a conflict.
    sharded_out: int = 0  # Nodes that were passed over for being outside the shard.


class ScaleOption(Part, kw_only=True, frozen=True):
    """What growing one node group would do."""

    group: str
    size: int  # With the nodes already ordered.
    max_size: int
    skipped: str = ""  # Why it is no option.
    pods: dict[int, int] = {}  # How many of each shape it would hold.
    nodes: int = 0
    pods_per_node: int = 0
    waste: float = 0
    priority: int | None = None
    lost_to: str = ""  # The expander that dropped it.


class AutoscalerScan(Part, kw_only=True, frozen=True):
    """A round of the autoscaler that had pods to help."""

    pods: tuple[str, ...]
    options: tuple[ScaleOption, ...]
    expanders: tuple[str, ...]
    chosen: str | None = None
    added: int = 0
    ready_at: float | None = None
    drawn_from: tuple[str, ...] = ()  # The groups among which chance decided.


class NodeStep(Part, kw_only=True, frozen=True):
    changes: tuple[NodeChange, ...] = ()
    placements: tuple[Placement, ...] = ()
    scan: AutoscalerScan | None = None
