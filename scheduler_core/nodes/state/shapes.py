"""A pod's shape: all that decides where it may go. The pods of one job share one."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.state.volumes import PodVolumes, Volumes
from scheduler_core.objects.argo import ArgoResource
from scheduler_core.objects.meta import LabelSelector, Metadata, OwnerReference, Requirement
from scheduler_core.objects.nodes import DaemonSet
from scheduler_core.objects.pods import (
    BUILT_IN_PRIORITIES,
    Affinity,
    Container,
    NodeAffinity,
    Pod,
    PodAffinity,
    PodSpec,
    PodTemplate,
    PriorityClass,
    RuntimeClass,
    SpreadConstraint,
)
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.workloads import Workload

Amounts = dict[str, int]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
DEFAULT_SCHEDULER = "default-scheduler"
ANY_ADDRESS = "0.0.0.0"
# What NodeResourcesFit's score counts for a container that requests none.
_FLOORS = {"cpu": 100, "memory": 200 * 2**20}
_SPREAD_BY_DEFAULT = ("ReplicaSet", "ReplicationController", "StatefulSet")
_PER_POD_LABELS = (
    "apps.kubernetes.io/pod-index",
    "statefulset.kubernetes.io/pod-name",
)


class Shape:
    def __init__(self, template: PodTemplate) -> None:
        self.template = template
        self.spec = spec = template.spec
        self.namespace = template.metadata.namespace
        self.labels = template.metadata.labels
        self.terminating = template.metadata.deletion_timestamp is not None
        self.priority = spec.priority or 0
        self.scheduler = spec.scheduler_name or DEFAULT_SCHEDULER
        self.requests = _pod_requests(spec, {})
        self.floored_requests = _pod_requests(spec, _FLOORS)
        self.ports = _host_ports(spec)
        self.images = [_tagged(each.image) for each in (*spec.init_containers, *spec.containers)]
        affinity = spec.affinity or Affinity()
        self.node_affinity = affinity.node_affinity or NodeAffinity()
        self.attracted = affinity.pod_affinity or PodAffinity()
        self.repelled = affinity.pod_anti_affinity or PodAffinity()
        self.has_pod_terms = self.attracted != PodAffinity() or self.repelled != PodAffinity()
        self.spread_by_default = bool(template.metadata.owner_references)
        self.spread = self._default_spread() if self.spread_by_default else self._own_spread()
        self.volumes = PodVolumes()  # `Shapes` looks them up.

    def _own_spread(self) -> list[SpreadConstraint]:
        constraints = []
        for constraint in self.spec.topology_spread_constraints:
            selector = constraint.label_selector
            if selector is not None:
                own = [key for key in constraint.match_label_keys if key in self.labels]
                added = tuple(Requirement(key=key, operator="In", values=(self.labels[key],)) for key in own)
                selector = replace(selector, match_expressions=selector.match_expressions + added)
            constraints.append(replace(constraint, label_selector=selector))
        return constraints

    def _default_spread(self) -> list[SpreadConstraint]:
        # The owner's selector is not in the dump. The labels that its pods share stand in for it.
        siblings = LabelSelector(match_labels={k: v for k, v in self.labels.items() if k not in _PER_POD_LABELS})
        soft = SpreadConstraint(when_unsatisfiable="ScheduleAnyway", label_selector=siblings)
        return [replace(soft, topology_key=HOSTNAME, max_skew=3), replace(soft, topology_key=ZONE, max_skew=5)]


def class_priorities(cluster: Cluster) -> dict[str, int]:
    """By the name of each PriorityClass. The empty name has the priority of a pod that names none."""
    classes = cluster.all(PriorityClass)
    default = min((each.value for each in classes if each.global_default), default=0)
    return BUILT_IN_PRIORITIES | {each.key: each.value for each in classes} | {"": default}


class Shapes:
    """Gives pods that are alike the same Shape, with what the API server would have filled in."""

    def __init__(self, cluster: Cluster) -> None:
        self._known: dict[bytes, Shape] = {}
        classes = cluster.all(PriorityClass)
        self._priorities = class_priorities(cluster)
        default = min((each for each in classes if each.global_default), key=lambda each: each.value, default=None)
        self._policies = {each.key: each.preemption_policy for each in classes}
        self._policies[""] = default.preemption_policy if default else ""
        self._volumes = Volumes(cluster)
        self._overheads = {each.key: each.overhead.pod_fixed for each in cluster.all(RuntimeClass) if each.overhead}
        self._rules = b"".join(set(_placement_rules(cluster)))
        self._is_read: dict[str, bool] = {}

    def _selectable(self, labels: dict[str, str]) -> dict[str, str]:
        """The labels that some selector may read. The rest, such as a pod's index, would only tell twins apart."""
        for key in labels.keys() - self._is_read.keys():
            self._is_read[key] = key.encode() in self._rules
        return {key: value for key, value in labels.items() if self._is_read[key]}

    def of(self, metadata: Metadata, spec: PodSpec) -> Shape:
        owners = [owner for owner in metadata.owner_references if owner.kind in _SPREAD_BY_DEFAULT]
        spreads = bool(owners) and not spec.topology_spread_constraints
        shared = {key: value for key, value in metadata.labels.items() if spreads and key not in _PER_POD_LABELS}
        template = PodTemplate(
            metadata=Metadata(
                namespace=metadata.namespace or "default",
                labels=shared | self._selectable(metadata.labels),
                deletion_timestamp=metadata.deletion_timestamp,
                owner_references=(OwnerReference(kind=owners[0].kind),) if spreads else (),
            ),
            spec=replace(
                spec,
                node_name="",
                volumes=tuple(volume for volume in spec.volumes if volume.persistent_volume_claim),
                priority=self._priorities.get(spec.priority_class_name) if spec.priority is None else spec.priority,
                preemption_policy=spec.preemption_policy or self._policies.get(spec.priority_class_name, ""),
                overhead=spec.overhead or self._overheads.get(spec.runtime_class_name or "", {}),
            ),
        )
        key = msgspec.json.encode(template, order="deterministic")
        if key not in self._known:
            self._known[key] = Shape(template)
            self._known[key].volumes = self._volumes.of(template)
        return self._known[key]

    def look_up_volumes(self, cluster: Cluster) -> None:
        """After a volume or a claim has changed."""
        self._volumes = Volumes(cluster)
        for shape in self._known.values():
            shape.volumes = self._volumes.of(shape.template)


def _placement_rules(cluster: Cluster) -> Iterator[bytes]:
    """As JSON, everything in the input that can select pods by their labels."""
    for item in (*cluster.objects, *(event.apply for event in cluster.scenario.events)):
        if isinstance(item, ArgoResource | DaemonSet):
            yield msgspec.json.encode(item.spec)
        elif isinstance(item, Pod | Workload):
            specs = [item.spec] if isinstance(item, Pod) else [each.template.spec for each in item.spec.pod_sets]
            yield msgspec.json.encode([(spec.affinity, spec.topology_spread_constraints) for spec in specs])


def add(total: Amounts, more: Amounts, times: int = 1) -> None:
    for resource, value in more.items():
        total[resource] = total.get(resource, 0) + value * times


def _pod_requests(spec: PodSpec, floors: Amounts) -> Amounts:
    """The most that the pod needs at any point of its life, as `resource.PodRequests` has it."""
    total: Amounts = {}
    peak: Amounts = {}
    for container in spec.init_containers:
        own = _container_requests(container, floors)
        if container.restart_policy == "Always":
            add(total, own)
        else:
            add(own, total)
            peak.update({resource: max(value, peak.get(resource, 0)) for resource, value in own.items()})
    for container in spec.containers:
        add(total, _container_requests(container, floors))
    total.update({resource: max(value, total.get(resource, 0)) for resource, value in peak.items()})
    if spec.resources is not None:
        total.update({resource: amount(resource, value) for resource, value in spec.resources.requests.items()})
    add(total, {resource: amount(resource, value) for resource, value in spec.overhead.items()})
    return {resource: value for resource, value in total.items() if value}


def _container_requests(container: Container, floors: Amounts) -> Amounts:
    given = container.resources.limits | container.resources.requests
    return floors | {resource: amount(resource, value) for resource, value in given.items()}


def _host_ports(spec: PodSpec) -> list[tuple[str, int, str]]:
    sidecars = [container for container in spec.init_containers if container.restart_policy == "Always"]
    return [
        (port.protocol or "TCP", number, port.host_ip or ANY_ADDRESS)
        for container in (*sidecars, *spec.containers)
        for port in container.ports
        if (number := port.host_port or (port.container_port if spec.host_network else 0)) > 0
    ]


def _tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
