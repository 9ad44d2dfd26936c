"""Ways to make a cluster smaller or plainer. `shrinking` finds out by replay which of them are harmless."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import fields, replace

from scheduler_core.analysis.experiments.trials import only
from scheduler_core.analysis.inventory import Inventory, every_version, local_queue_of
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Condition, Metadata
from scheduler_core.objects.pods import Pod, Resources
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import ClusterQueue, Cohort, FlavorQuotas, LocalQueue, QueueStatus, ResourceGroup
from scheduler_core.objects.workloads import PodSet, PodSetAssignment, Workload, WorkloadSpec, WorkloadStatus

Pare = Callable[[Cluster], Cluster]

# Fields that a dump is full of, and that seldom bear on a decision.
_CLUTTER: tuple[tuple[type, tuple[str, ...]], ...] = (
    (Metadata, ("resource_version", "generation", "generate_name")),
    (Metadata, ("annotations",)),
    (Metadata, ("labels",)),
    (Condition, ("message",)),
    (PodSet, ("topology_request",)),
    (WorkloadSpec, ("priority_class_ref",)),
    (WorkloadStatus, ("resource_requests", "scheduling_stats")),
    (Configuration, ("wait_for_pods_ready",)),
    (Configuration, ("admission_fair_sharing",)),
    (Configuration, ("resources",)),
    (Configuration, ("managed_jobs_namespace_selector", "manage_jobs_without_queue_name")),
)


def referred_to(cluster: Cluster) -> set[tuple[str, str]]:
    """What a replay might do without, but a real cluster needs for the objects that remain."""
    needed = set()
    for item in every_version(cluster):
        needed.add(("Namespace", item.metadata.namespace))
        if isinstance(item, LocalQueue):
            needed.add(("ClusterQueue", item.spec.cluster_queue))
        elif isinstance(item, Workload):
            needed.add(("LocalQueue", local_queue_of(item)))
            if reference := item.spec.priority_class_ref:
                needed.add((reference.kind, reference.name))
    return needed


def without_status(cluster: Cluster) -> Cluster:
    """A queue's status counts workloads that will be gone, which would make the dump look partial."""

    def cleared(status: QueueStatus) -> QueueStatus:
        fair = status.fair_sharing
        return QueueStatus(fair_sharing=fair if fair and fair.admission_fair_sharing_status else None)

    return _everywhere(QueueStatus, cleared, cluster)


def details(cluster: Cluster) -> Iterator[Pare]:
    for kind, names in _CLUTTER:
        yield partial(_everywhere, kind, partial(_reset, names))
    yield _without_identities
    for gate in cluster.configuration.feature_gates:
        yield partial(_everywhere, Configuration, partial(_without_gate, gate))
    owners: list[ClusterQueue | Cohort] = [*cluster.all(ClusterQueue), *cluster.all(Cohort)]
    groups = [group for owner in owners for group in owner.spec.resource_groups]
    for resource in sorted({name for group in groups for name in group.covered_resources}):
        yield partial(_without_resource, resource)
    for flavor in sorted({each.name for group in groups for each in group.flavors}):
        yield partial(_without_flavor, flavor)


def holders(cluster: Cluster) -> Iterator[Pare]:
    """A workload that only takes up quota can go, together with that much quota."""
    return (partial(_without_holder, each) for each in cluster.all(Workload) if each.status.admission)


def _without_holder(holder: Workload, cluster: Cluster) -> Cluster:
    """The quota comes off its own queue, and what it borrowed comes off the others of its tree."""
    admission, objects = holder.status.admission, Inventory(cluster)
    assert admission is not None
    left: Counter[tuple[str, str]] = Counter()
    for held in admission.pod_set_assignments:
        left.update(
            {(held.flavors.get(name, ""), name): amount(name, size) for name, size in held.resource_usage.items()}
        )

    def lowered(flavor: FlavorQuotas) -> FlavorQuotas:
        quotas = []
        for quota in flavor.resources:
            old = amount(quota.name, quota.nominal_quota)
            cut = min(old, left[flavor.name, quota.name])
            left[flavor.name, quota.name] -= cut
            quotas.append(replace(quota, nominal_quota=spell(quota.name, old - cut)) if cut else quota)
        return replace(flavor, resources=tuple(quotas))

    tree = objects.tree_of(admission.cluster_queue)
    busy = {each.status.admission.cluster_queue for each in cluster.all(Workload) if each.status.admission}
    queues = [each for each in cluster.all(ClusterQueue) if objects.tree_of(each.key) == tree]
    queues.sort(key=lambda each: (each.key != admission.cluster_queue, each.key in busy))
    smaller = _everywhere(FlavorQuotas, lowered, Cluster(objects=tuple(queues))).objects
    new = {(each.kind, each.key): each for each in smaller}
    rest = (each for each in cluster.objects if (each.kind, each.key) != (holder.kind, holder.key))
    return only(cluster, (new.get((each.kind, each.key), each) for each in rest))


def _reset(names: tuple[str, ...], part: Struct) -> Struct:
    defaults = {each.name: each for each in fields(part) if each.name in names}
    return replace(
        part,
        **{
            name: each.default_factory() if callable(each.default_factory) else each.default
            for name, each in defaults.items()
        },
    )


def _without_identities(cluster: Cluster) -> Cluster:
    """A workload's or a pod's age and UID break ties. Those of other objects are only noise."""

    def plain(item: Object) -> Object:
        if isinstance(item, Workload | Pod):
            return item
        return replace(item, metadata=replace(item.metadata, uid="", creation_timestamp=None))

    return replace(cluster, objects=tuple(map(plain, cluster.objects)))


def _without_gate(gate: str, configuration: Configuration) -> Configuration:
    return replace(configuration, feature_gates=_less(configuration.feature_gates, gate))


def _without_resource(name: str, cluster: Cluster) -> Cluster:
    def from_group(group: ResourceGroup) -> ResourceGroup | None:
        covered = tuple(each for each in group.covered_resources if each != name)
        flavors = tuple(
            replace(flavor, resources=tuple(each for each in flavor.resources if each.name != name))
            for flavor in group.flavors
        )
        return ResourceGroup(covered_resources=covered, flavors=flavors) if covered else None

    def from_pod(asked: Resources) -> Resources:
        return replace(asked, requests=_less(asked.requests, name), limits=_less(asked.limits, name))

    def from_grant(held: PodSetAssignment) -> PodSetAssignment:
        return replace(held, flavors=_less(held.flavors, name), resource_usage=_less(held.resource_usage, name))

    cluster = _everywhere(Resources, from_pod, _everywhere(ResourceGroup, from_group, cluster))
    return _everywhere(PodSetAssignment, from_grant, cluster)


def _without_flavor(name: str, cluster: Cluster) -> Cluster:
    def from_group(group: ResourceGroup) -> ResourceGroup | None:
        flavors = tuple(each for each in group.flavors if each.name != name)
        return replace(group, flavors=flavors) if flavors else None

    admissions = [each.status.admission for each in cluster.all(Workload) if each.status.admission]
    if any(name in held.flavors.values() for each in admissions for held in each.pod_set_assignments):
        return cluster
    return _everywhere(ResourceGroup, from_group, cluster)


def _less(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name != key}


def _everywhere(kind: type, change: Callable[[Any], Any], cluster: Cluster) -> Cluster:
    """Changes every part of one type, however deep. A part of a tuple that becomes None is left out."""

    def walk(value: Any) -> Any:
        if isinstance(value, kind):
            return change(value)
        if isinstance(value, tuple):
            return tuple(walked for each in value if (walked := walk(each)) is not None)
        if isinstance(value, Struct):
            return replace(value, **{name: walk(getattr(value, name)) for name in value.__struct_fields__})
        return value

    return replace(cluster, objects=walk(cluster.objects), scenario=walk(cluster.scenario))
