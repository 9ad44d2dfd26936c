"""What a capture could not read, and what a replay does without it.

An object that is missing for this reason is not missing from the cluster. If Kueue's decisions depend on it, a replay
would decide wrongly, so nothing is scheduled and each workload is explained from its status.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from scheduler_core.causes import NamespaceMismatch
from scheduler_core.cluster import Cluster, LeftOut
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.logs.statuses import pending_cause
from scheduler_core.intake.problems import Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.objects.meta import STAND_IN, LabelSelector, Metadata, Part, condition_is
from scheduler_core.objects.pods import Namespace
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import listed

STATUSES_ONLY = "statuses-only"  # The topic of the notice that nothing is scheduled.
_NOT_KINDS = {
    "Configuration": "Kueue's Configuration",
    "Manager": "the flags and image of Kueue's manager",
    "Log": "Kueue's log",
}
_ASK = "Someone with the read-only role in deploy/cluster-role.yaml can capture it all."
# By the topic of a notice: the kinds whose absence it rests on.
_NOTICED_ABSENCES = {
    "missing-workloads": {"Workload"},
    "missing-priority-class": {"PriorityClass", "WorkloadPriorityClass"},
    "pod-group-size": {"Pod"},
}
_FOR_DEVICES = ("DeviceClass", "ResourceClaimTemplate", "ResourceSlice")
_ON_NODES = ("Pod", "DaemonSet", "Workflow")


class _CaptureSpec(Part, kw_only=True, frozen=True):
    left_out: tuple[LeftOut, ...] = ()


def _read(document: RawDocument, remarks: Remarks) -> tuple[LeftOut, ...]:
    spec = check(document.values().get("spec") or {}, _CaptureSpec, document.place.about("Capture"), remarks, "spec")
    return spec.left_out if spec else ()


def sentences(left_out: Sequence[LeftOut]) -> list[str]:
    groups: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for each in left_out:
        groups.setdefault((each.reason, each.read_in), []).append(_plural(each.kind))
    return [
        f"The capture {'was not allowed to' if reason == 'forbidden' else 'could not'} read {listed(kinds, len(kinds))}"
        + (f" outside namespace {listed(read_in)}." if read_in else ".")
        for (reason, read_in), kinds in groups.items()
    ]


def allowing_for(captures: Sequence[RawDocument], cluster: Cluster, remarks: Remarks) -> Cluster:
    """The cluster as it can be replayed, with the remarks that say why."""
    left_out = [each for document in captures for each in _read(document, remarks)]
    remarks.refuse_if_any()
    gaps = {each.kind: each for each in left_out if not _was_added(each, cluster)}
    for sentence in sentences(list(gaps.values())):
        remarks.assume("left-out", sentence)
    remarks.withdraw({topic for topic, kinds in _NOTICED_ABSENCES.items() if kinds & gaps.keys()})
    objects = list(cluster.objects)
    if "Node" in gaps:
        objects = [each for each in objects if each.kind not in _ON_NODES]
    if needed := [_plural(kind) for kind in _needed(cluster) if kind in gaps]:
        objects = [each for each in objects if not isinstance(each, ClusterQueue)]
        gaps.setdefault("ClusterQueue", LeftOut(kind="ClusterQueue", reason="failed"))
        sentence = (
            f"Kueue's decisions depend on {listed(needed, len(needed))} that the capture could not read. So nothing is "
            f"scheduled here, and each workload is explained from the status that Kueue gave it. {_ASK}"
        )
        waiting = [each.key for each in cluster.all(Workload) if _waits(each)]
        title = "The capture holds only part of the cluster"
        remarks.withdraw({"no-queues", "nothing-to-replay", "missing-workloads"})
        remarks.notice("not-modelled", STATUSES_ONLY, sentence, workloads=waiting, title=title)
    elif "Namespace" in gaps:
        objects += _namespaces(cluster, remarks)
    return replace(cluster, objects=tuple(objects), reading=replace(cluster.reading, left_out=tuple(gaps.values())))


def _waits(workload: Workload) -> bool:
    return workload.status.admission is None and not condition_is(workload.status.conditions, "Finished", "True")


def _was_added(gap: LeftOut, cluster: Cluster) -> bool:
    """Whether another file gives what the capture lacks. A capture may get Namespaces without listing them."""
    if gap.kind == "Configuration":
        return cluster.reading.configuration != "assumed"
    given = (each for each in cluster.objects if each.kind == gap.kind and each.metadata.namespace not in gap.read_in)
    return gap.kind != "Namespace" and any(STAND_IN not in each.metadata.annotations for each in given)


def _needed(cluster: Cluster) -> Iterator[str]:
    """The kinds without which these queues cannot be replayed."""
    queues = [each.spec for each in cluster.all(ClusterQueue)]
    flavors = {name for spec in queues for name in spec.flavor_names}
    checks = {rule.name for spec in queues for rule in spec.admission_checks_strategy.admission_checks}
    yield from ("ClusterQueue", "LocalQueue", "Workload")
    # A flavor's stand-in lacks its labels and taints.
    yield from ["ResourceFlavor"] if flavors else []
    yield from ["AdmissionCheck"] if checks - {each.key for each in cluster.all(AdmissionCheck)} else []
    yield from ["Cohort"] if any(spec.cohort_name for spec in queues) else []
    if any(each.spec.topology_name for each in cluster.all(ResourceFlavor) if each.key in flavors):
        yield from ("Topology", "Node")
    if any(pods.template.spec.resource_claims for each in cluster.all(Workload) for pods in each.spec.pod_sets):
        yield from _FOR_DEVICES


def _namespaces(cluster: Cluster, remarks: Remarks) -> Iterator[Namespace]:
    """Each that has a LocalQueue gets the labels that its ClusterQueue asks for, unless a status says it lacks them."""
    selectors = {each.key: each.spec.namespace_selector for each in cluster.all(ClusterQueue)}
    known = {each.key for each in cluster.all(Namespace)}
    barred = {
        (each.metadata.namespace, each.spec.queue_name)
        for each in cluster.all(Workload)
        if isinstance(pending_cause(each), NamespaceMismatch)
    }
    labels: dict[str, dict[str, str]] = {}
    for queue in cluster.all(LocalQueue):
        namespace = queue.metadata.namespace
        if namespace not in known and (namespace, queue.metadata.name) not in barred:
            labels.setdefault(namespace, {}).update(_labels_for(selectors.get(queue.spec.cluster_queue)))
    for name in sorted(name for name in labels if labels[name]):
        sentence = "Namespace {} was taken to have the labels that its ClusterQueue's namespaceSelector asks for."
        remarks.assume("namespace-labels", sentence, name)
        yield Namespace(metadata=Metadata(name=name, labels=labels[name], annotations={STAND_IN: "true"}))


def _labels_for(selector: LabelSelector | None) -> dict[str, str]:
    if selector is None:
        return {}
    rules = (each for each in selector.match_expressions if each.operator in ("In", "Exists"))
    labels = {each.key: next(iter(each.values), "") for each in rules} | selector.match_labels
    return {key: value for key, value in labels.items() if key != "kubernetes.io/metadata.name"}


def _plural(kind: str) -> str:
    if kind in _NOT_KINDS:
        return _NOT_KINDS[kind]
    return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}es" if kind.endswith("s") else f"{kind}s"
