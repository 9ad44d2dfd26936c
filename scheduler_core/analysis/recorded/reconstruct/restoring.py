"""A Workload object as it stood at an earlier moment, or a stand-in for one that the dump lacks."""

import math

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.lifecycles import HOLDS, Lifecycle
from scheduler_core.analysis.recorded.reconstruct.past import Past
from scheduler_core.intake.logs.conditions import told_by
from scheduler_core.objects import Object
from scheduler_core.objects.meta import Condition, Metadata
from scheduler_core.objects.pods import Container, PodSpec, PodTemplate, Resources, Toleration
from scheduler_core.objects.quantity import spell
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor, Topology
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.objects.workloads import (
    Admission,
    AssignmentSlice,
    IndividualValues,
    LevelValues,
    PodCounts,
    PodSet,
    PodSetAssignment,
    TopologyAssignment,
    Workload,
    WorkloadSpec,
    WorkloadStatus,
)
from scheduler_core.trace.history import Grant, LoggedDomain

_SKEW_SECONDS = 2.0  # A condition's time is rounded down, and is set a little after the decision.


class Restorer:
    def __init__(self, past: Past) -> None:
        self._past = past
        self._flavors = {flavor.key: flavor.spec for flavor in past.cluster.all(ResourceFlavor)}
        self._topologies = {topology.key: topology.spec for topology in past.cluster.all(Topology)}

    def restored(self, life: Lifecycle, moment: float, is_active: bool) -> Workload | None:
        """None if nothing tells its size. `is_active` says that it was not yet deactivated."""
        source = self._past.sources.workloads.get(life.key) or self._stand_in(life)
        if source is not None:
            source = self._past.revisions.spec_at(source, max(moment, life.created))
        if source is None or self._is_current(source, life, moment):
            return source
        holds_in_dump = source.status.admission is not None
        status = WorkloadStatus(
            conditions=_conditions(life),
            admission=self._admission(life) if life.phase in HOLDS else None,
            reclaimable_pods=() if holds_in_dump else source.status.reclaimable_pods,
        )
        active = (source.spec.active or is_active) and life.eviction != "Deactivated"
        metadata = replace(source.metadata, deletion_timestamp=None)
        return replace(source, metadata=metadata, spec=replace(source.spec, active=active), status=status)

    def _is_current(self, source: Workload, life: Lifecycle, moment: float) -> bool:
        """Whether its last change before that moment is also the last that the object knows of."""
        latest = max((seen.at for seen in told_by(source)), default=moment)
        same = (source.status.admission is not None) == (life.phase in HOLDS)
        return same and life.since - _SKEW_SECONDS < latest <= moment - _SKEW_SECONDS and life.phase != "evicting"

    def _admission(self, life: Lifecycle) -> Admission:
        return Admission(
            cluster_queue=life.cluster_queue, pod_set_assignments=tuple(map(self._assignment, life.grants))
        )

    def _assignment(self, grant: Grant) -> PodSetAssignment:
        return PodSetAssignment(
            name=grant.name,
            count=grant.count,
            flavors={use.resource: use.flavor for use in grant.uses if use.flavor},
            resource_usage={use.resource: spell(use.resource, use.amount) for use in grant.uses},
            topology_assignment=self._topology(grant, grant.topology) if grant.topology else None,
        )

    def _topology(self, grant: Grant, places: tuple[LoggedDomain, ...]) -> TopologyAssignment:
        depth = min(len(place.values) for place in places)
        names = (self._flavors[use.flavor].topology_name for use in grant.uses if use.flavor in self._flavors)
        levels = next((self._topologies[name].levels for name in names if name in self._topologies), ())
        values = tuple(
            LevelValues(individual=IndividualValues(roots=tuple(place.values[level] for place in places)))
            for level in range(depth)
        )
        counts = PodCounts(individual=tuple(place.count for place in places))
        piece = AssignmentSlice(domain_count=len(places), values_per_level=values, pod_counts=counts)
        return TopologyAssignment(levels=tuple(level.node_label for level in levels[-depth:]), slices=(piece,))

    def _stand_in(self, life: Lifecycle) -> Workload | None:
        """Asks for what it was once given, and can go only where it went."""
        admissions = self._past.sizes.admissions.get(life.key)
        if not admissions:
            return None
        namespace, _, name = life.key.partition("/")
        return Workload(
            metadata=Metadata(name=name, namespace=namespace, creation_timestamp=_stamp(life.created)),
            spec=WorkloadSpec(
                queue_name=self._past.sizes.local_queue_of(life.key),
                priority=self._past.sources.history.priorities.get(life.key, 0),
                pod_sets=tuple(map(self._pod_set, admissions[0][1])),
            ),
        )

    def _pod_set(self, grant: Grant) -> PodSet:
        uses = [use for use in grant.uses if use.resource != "pods"]
        labels = [self._flavors[use.flavor].node_labels for use in uses if use.flavor in self._flavors]
        each = Resources(requests={use.resource: spell(use.resource, use.amount // (grant.count or 1)) for use in uses})
        pod = PodSpec(
            containers=(Container(name="main", resources=each),),
            node_selector={key: value for some in labels for key, value in some.items()},
            tolerations=(Toleration(operator="Exists"),),
        )
        return PodSet(name=grant.name, count=grant.count, template=PodTemplate(spec=pod))


def stopped_at(queue: ClusterQueue) -> float | None:
    """When it was stopped: the one edit of a queue that leaves its time behind."""
    for condition in queue.status.conditions if queue.spec.stop_policy != "None" else ():
        if condition.type == "Active" and condition.reason == "Stopped" and condition.last_transition_time:
            return parse_time(condition.last_transition_time)
    return None


def before_stop(queue: ClusterQueue) -> ClusterQueue:
    return replace(queue, spec=replace(queue.spec, stop_policy="None"), status=replace(queue.status, conditions=()))


def as_of(item: Object, at: float) -> Object | None:
    """Any other object at that time, as far as it tells: None if it had yet to be created."""
    created = item.metadata.creation_timestamp
    if created and parse_time(created) > at:
        return None
    return before_stop(item) if isinstance(item, ClusterQueue) and (stopped_at(item) or 0) > at else item


def _conditions(life: Lifecycle) -> tuple[Condition, ...]:
    def condition(kind: str, status: bool, reason: str, at: float) -> Condition:
        return Condition(type=kind, status=str(status), reason=reason, last_transition_time=_stamp(at))

    conditions = []
    if life.phase in HOLDS:
        conditions.append(condition("QuotaReserved", True, "QuotaReserved", life.reserved_at))
        if life.phase != "reserved":
            conditions.append(condition("Admitted", True, "Admitted", life.reserved_at))
            conditions.append(condition("PodsReady", True, "Started", life.reserved_at))
    if life.eviction:
        conditions.append(condition("Evicted", True, life.eviction, life.evicted_at))
        if life.cause:
            conditions.append(condition("Preempted", True, life.cause, life.evicted_at))
        if life.phase == "waiting":
            conditions.append(condition("QuotaReserved", False, "Pending", life.since))
            conditions.append(condition("Requeued", True, life.eviction, life.since))
    return tuple(conditions)


def _stamp(seconds: float) -> str:
    return format_time(math.floor(seconds))
