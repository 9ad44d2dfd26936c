"""Changes to a job, and to what keeps it out of its queue or off its nodes."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import set_field
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.device_claims import countable_claims
from scheduler_core.analysis.experiments.fixes.job_specs import with_pod, with_pod_sets
from scheduler_core.analysis.experiments.fixes.proposals import Proposal, replacing
from scheduler_core.analysis.experiments.fixes.quota import needs_of
from scheduler_core.analysis.inventory import job_name, local_queue_of
from scheduler_core.intake.schema.spelling import near
from scheduler_core.objects.meta import LabelSelector, Metadata, ResourceList
from scheduler_core.objects.pods import Container, LimitRange, Namespace, Node, Toleration
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import ClusterQueue, LocalQueue, LocalQueueSpec, ResourceFlavor, Topology
from scheduler_core.objects.selectors import has_labels, selects, untolerated
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.text.wording import counted, in_words, listed
from scheduler_core.trace.evidence import Attempt

_GATED_BY = "kueue.x-k8s.io/admission-gated-by"
_NAME_LABEL = "kubernetes.io/metadata.name"


def obstacles(base: Baseline, workload: Workload) -> Iterator[Proposal]:
    """Changes that it needs before its size or its rivals even matter. Each may bring another to light."""
    local, queue, meta = (
        base.objects.of(LocalQueue).get(local_queue_of(workload)),
        base.queue_of(workload),
        workload.metadata,
    )
    if local is None or queue is None:
        yield from _other_queue(base, workload, exists=local is not None)
        return
    for each in (local, queue):
        if each.spec.stop_policy != "None":
            yield base.setting(set_field(each, "stopPolicy", "None"))
    if not workload.spec.active:
        yield base.setting(set_field(workload, "active", True))
    if gates := meta.annotations.get(_GATED_BY):
        freed = replace(meta, annotations={key: value for key, value in meta.annotations.items() if key != _GATED_BY})
        yield replacing(f"Lift the admission gate {gates} of {job_name(workload)}", replace(workload, metadata=freed))
    for name in dict.fromkeys(queue.spec.flavor_names):
        if name not in base.objects.of(ResourceFlavor):
            yield replacing(f"Create the ResourceFlavor {name}", ResourceFlavor(metadata=Metadata(name=name)))
    yield from _namespace(base, meta.namespace, queue)
    yield from countable_claims(base, workload, queue)
    covered = {name for group in queue.spec.resource_groups for name in group.covered_resources}
    for resource in sorted(needs_of(base, workload).keys() - covered - {"pods"}):
        yield from _capped(workload, resource, None, f"Submit {job_name(workload)} with no request for {resource}")
    for ranges in base.objects.of(LimitRange).values():
        limits = (
            each
            for each in ranges.spec.limits
            if each.type == "Container" and ranges.metadata.namespace == meta.namespace
        )
        for resource, most in ((name, amount(name, size)) for each in limits for name, size in each.max.items()):
            clause = f"Submit {job_name(workload)} with requests and limits of at most {in_words(resource, most)}"
            yield from _capped(workload, resource, most, clause)


def _other_queue(base: Baseline, workload: Workload, exists: bool) -> Iterator[Proposal]:
    """The LocalQueue that was probably meant, or else one whose ClusterQueue has what the workload needs."""
    namespace, name, queues = workload.metadata.namespace, workload.spec.queue_name, base.objects.of(ClusterQueue)
    needs = {resource for resource, size in needs_of(base, workload).items() if size} - {"pods"}
    able = [
        key
        for key in sorted(queues)
        if needs <= {each for group in queues[key].spec.resource_groups for each in group.covered_resources}
    ]
    neighbours = {
        each.metadata.name: each.spec.cluster_queue
        for _, each in sorted(base.objects.of(LocalQueue).items())
        if each.metadata.namespace == namespace and each.spec.cluster_queue in queues
    }
    if meant := near(name, neighbours) or next((each for each in neighbours if neighbours[each] in able), None):
        moved = replace(workload, spec=replace(workload.spec, queue_name=meant))
        yield replacing(f"Submit {job_name(workload)} to LocalQueue {meant}", moved)
    elif name and able and not exists:
        spec = LocalQueueSpec(cluster_queue=near(name, able) or able[0])
        created = LocalQueue(metadata=Metadata(name=name, namespace=namespace), spec=spec)
        yield replacing(f"Create the LocalQueue {created.key}, for ClusterQueue {spec.cluster_queue}", created)


def _namespace(base: Baseline, name: str, queue: ClusterQueue) -> Iterator[Proposal]:
    namespace = base.objects.of(Namespace).get(name, Namespace(metadata=Metadata(name=name)))
    selector, labels = queue.spec.namespace_selector, namespace.metadata.labels
    if selects(selector, labels | {_NAME_LABEL: name}):
        return
    missing = {
        key: value for key, value in (selector.match_labels if selector else {}).items() if labels.get(key) != value
    }
    if selects(selector, labels | missing | {_NAME_LABEL: name}):
        pairs = ", ".join(f"{key}={value}" for key, value in missing.items())
        labelled = replace(namespace, metadata=replace(namespace.metadata, labels=labels | missing))
        yield replacing(f"Label namespace {name} with {pairs}, which ClusterQueue {queue.key} selects", labelled)
    else:
        opened = replace(queue, spec=replace(queue.spec, namespace_selector=LabelSelector()))
        caveat = f"A namespaceSelector that also matches {name} would do as well."
        yield replacing(f"Open ClusterQueue {queue.key} to every namespace", opened, caveat=caveat)


def wider_choices(base: Baseline, workload: Workload, attempt: Attempt) -> Iterator[tuple[str, Proposal]]:
    """Changes that open another flavor or more nodes to it, by family. `attempt` is its own, as the only head."""
    name, pods = job_name(workload), [each.template.spec for each in workload.spec.pod_sets]
    flavors, topologies = base.objects.of(ResourceFlavor), base.objects.of(Topology)
    asked = {
        level
        for each in workload.spec.pod_sets
        if (ask := each.topology_request)
        for level in (ask.required, ask.preferred)
        if level
    }
    for flavor in [flavors[each.flavor] for each in attempt.flavors if each.mismatch and each.flavor in flavors]:
        if any(untolerated(flavor.spec.node_taints, pod.tolerations + flavor.spec.tolerations) for pod in pods):
            keys = list(dict.fromkeys(taint.key for taint in flavor.spec.node_taints))
            more = tuple(Toleration(key=key, operator="Exists") for key in keys)
            clause = f"Submit {name} with a toleration for the taint {listed(keys)} of flavor {flavor.key}"
            yield "toleration", replacing(clause, with_pod_sets(workload, partial(_tolerating, more)))
        elif any(pod.node_selector or pod.affinity for pod in pods):
            anywhere = with_pod_sets(workload, lambda each: with_pod(each, node_selector={}, affinity=None))
            yield "selector", replacing(f"Submit {name} without its node selector and affinity", anywhere)
        if (levels := _levels(topologies, flavor)) and not asked <= set(levels):
            for level in levels[:3]:
                yield (
                    "level",
                    replacing(
                        f"Submit {name} for the topology level {level}",
                        with_pod_sets(workload, partial(_at_level, level)),
                    ),
                )
    failure = next((each.result.failure for each in attempt.topology if each.result.failure), None)
    if failure is None or failure.flavor not in flavors:
        return
    flavor = flavors[failure.flavor]
    nodes = [
        node for node in base.objects.of(Node).values() if has_labels(flavor.spec.node_labels, node.metadata.labels)
    ]
    levels = _levels(topologies, flavor)
    if absent := [label for label in levels if any(label not in node.metadata.labels for node in nodes)]:
        values = [{label: node.key if label == levels[-1] else "main" for label in absent} for node in nodes]
        labelled = (
            replace(node, metadata=replace(node.metadata, labels=supposed | node.metadata.labels))
            for node, supposed in zip(nodes, values, strict=True)
        )
        caveat = "The values of the label are made up. Use each node's real place."
        yield (
            "node labels",
            replacing(f"Put the label {listed(absent)} on every node of flavor {flavor.key}", *labelled, caveat=caveat),
        )
    if cordoned := [
        replace(node, spec=replace(node.spec, unschedulable=False)) for node in nodes if node.spec.unschedulable
    ]:
        yield "cordon", replacing(f"Uncordon {listed(node.key for node in cordoned)}", *cordoned)
    if failure.required:
        clause = f"Submit {name} preferring one {failure.level.rpartition('/')[2]}, in place of requiring it"
        yield "level", replacing(clause, with_pod_sets(workload, _preferring))
    if 0 < failure.room < failure.count:
        fewer = with_pod_sets(
            workload,
            lambda each: replace(each, count=failure.room, min_count=None) if each.name == failure.pod_set else each,
        )
        yield (
            "size",
            replacing(f"Submit {name} with {counted(failure.room, 'pod')} in place of {failure.count:,}", fewer),
        )


def _levels(topologies: dict[str, Topology], flavor: ResourceFlavor) -> list[str]:
    return [each.node_label for each in topologies.get(flavor.spec.topology_name or "", Topology()).spec.levels]


def _tolerating(more: tuple[Toleration, ...], pod_set: PodSet) -> PodSet:
    return with_pod(pod_set, tolerations=pod_set.template.spec.tolerations + more)


def _at_level(level: str, pod_set: PodSet) -> PodSet:
    ask = pod_set.topology_request
    return replace(
        pod_set,
        topology_request=ask and replace(ask, required=ask.required and level, preferred=ask.preferred and level),
    )


def _preferring(pod_set: PodSet) -> PodSet:
    ask = pod_set.topology_request
    return replace(
        pod_set, topology_request=ask and replace(ask, required=None, preferred=ask.required or ask.preferred)
    )


def _capped(workload: Workload, resource: str, most: int | None, clause: str) -> Iterator[Proposal]:
    """The workload with no more than this in any container, or with none of it, if that changes it."""

    def cap(values: ResourceList) -> ResourceList:
        if most is None:
            return {name: size for name, size in values.items() if name != resource}
        return (
            values | {resource: spell(resource, most)} if amount(resource, values.get(resource, 0)) > most else values
        )

    def capped(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(
                each,
                resources=replace(
                    each.resources, requests=cap(each.resources.requests), limits=cap(each.resources.limits)
                ),
            )
            for each in containers
        )

    def edit(pod_set: PodSet) -> PodSet:
        pod = pod_set.template.spec
        return with_pod(pod_set, containers=capped(pod.containers), init_containers=capped(pod.init_containers))

    if (smaller := with_pod_sets(workload, edit)) != workload:
        yield replacing(clause, smaller)
