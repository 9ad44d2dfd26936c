"""A shrunk cluster as manifests for a test cluster that has only Kueue.

A dump cannot be applied: the API server drops each status, and a Workload without a job never
gives its quota back. So each workload becomes a Job, or a JobSet if it has several pod sets,
and they are created in the order that brings the dump's state about.
"""

from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.inventory import class_name_for, first_workloads, job_name
from scheduler_core.cluster import Cluster
from scheduler_core.intake.jobs.job import PREFIX
from scheduler_core.intake.writing import manifest, to_yaml
from scheduler_core.objects.meta import Metadata, Resource
from scheduler_core.objects.pods import Namespace, Node, Pod
from scheduler_core.objects.queues import WorkloadPriorityClass
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.text.wording import counted, is_device, listed, printable

# In an order in which they can be applied. Of other kinds, the input keeps too little for the API server.
KINDS = (
    "Namespace",
    "PriorityClass",
    "WorkloadPriorityClass",
    "RuntimeClass",
    "LimitRange",
    "DeviceClass",
    "ResourceClaimTemplate",
    "Node",
    "Topology",
    "ResourceFlavor",
    "AdmissionCheck",
    "Cohort",
    "ClusterQueue",
    "LocalQueue",
    "Pod",
)
Manifest = dict[str, Any]


class Manifests(NamedTuple):
    text: str
    jobs: dict[str, str]  # By workload: its job, as `namespace/name`.


def manifests_for(cluster: Cluster, dump_name: str) -> Manifests | None:
    """None if it has neither a workload nor a pod."""
    workloads = sorted(first_workloads(cluster).values(), key=lambda each: _turn(cluster, each))
    if not workloads and not cluster.all(Pod):
        return None
    names = _job_names(workloads)
    objects: dict[tuple[str, str], Resource] = {}
    for item in [*_needed_by(cluster, workloads), *cluster.objects]:
        objects[item.kind, item.key] = item
    kept = sorted((each for each in objects.values() if each.kind in KINDS), key=lambda each: KINDS.index(each.kind))
    written = [*map(_without_state, kept), *(_job(each, names[each.key]) for each in workloads)]
    header = "".join(f"# {printable(line)}\n" for line in _steps(cluster, dump_name, written))
    return Manifests(
        header + to_yaml(written), {each.key: f"{each.metadata.namespace}/{names[each.key]}" for each in workloads}
    )


def _turn(cluster: Cluster, workload: Workload) -> tuple[float, bool, str]:
    """Those that hold quota, in the order in which they got it. Then the others, as they arrived."""
    events = (each.at for each in cluster.scenario.events if each.apply is workload)
    reserved = (each.last_transition_time for each in workload.status.conditions if each.type == "QuotaReserved")
    holds = workload.status.admission is not None
    since = (next(reserved, None) if holds else None) or workload.metadata.creation_timestamp or ""
    return next(events, cluster.scenario.submit_at.get(workload.key, 0)), not holds, since


def _job_names(workloads: list[Workload]) -> dict[str, str]:
    """Short enough for the labels and pod names that are made from them."""
    names: dict[str, str] = {}
    for number, each in enumerate(workloads, 1):
        name = job_name(each).partition("/")[2][:32].rstrip("-.")
        names[each.key] = f"{name}-{number}" if name in names.values() else name
    return names


def _priority_class(workload: Workload) -> str:
    return class_name_for(workload.spec.priority) if workload.spec.priority else ""


def _needed_by(cluster: Cluster, workloads: list[Workload]) -> list[Resource]:
    namespaces = {
        each.metadata.namespace for each in [*cluster.objects, *workloads] if each.kind in (*KINDS, "Workload")
    }
    classes = {_priority_class(each): each.spec.priority for each in workloads}
    return [
        *(Namespace(metadata=Metadata(name=name)) for name in sorted(namespaces - {""})),
        *(WorkloadPriorityClass(metadata=Metadata(name=name), value=value) for name, value in classes.items() if value),
    ]


def _plain(meta: Metadata) -> Metadata:
    return Metadata(name=meta.name, namespace=meta.namespace, labels=meta.labels, annotations=meta.annotations)


def _without_state(item: Resource) -> Manifest:
    """A Node is created with its status, and needs no kubelet for Kueue to count it."""
    written = manifest(replace(item, metadata=_plain(item.metadata)))
    if not isinstance(item, Node):
        written.pop("status", None)
    if isinstance(item, Pod):
        written["spec"] = _runnable(written.get("spec", {}))
    return written | ({"handler": "runc"} if item.kind == "RuntimeClass" else {})


def _runnable(spec: Manifest) -> Manifest:
    """A pod spec that the API server takes, and whose containers do nothing."""
    spec = {key: value for key, value in spec.items() if key not in ("priority", "preemptionPolicy", "overhead")}
    spec["volumes"] = [each for each in spec.get("volumes", ()) if "persistentVolumeClaim" in each]
    spec.setdefault("containers", [{}])
    for group, prefix in (("initContainers", "init"), ("containers", "main")):
        for number, container in enumerate(spec.get(group, ())):
            ends = group == "initContainers" and "restartPolicy" not in container
            container |= {"image": "busybox", "command": ["true"] if ends else ["sleep", "infinity"]}
            container.setdefault("name", f"{prefix}-{number}")
            asked = container.get("resources", {})
            if devices := {name: size for name, size in asked.get("requests", {}).items() if is_device(name)}:
                asked["limits"] = asked.get("limits", {}) | devices
    return {key: value for key, value in spec.items() if value != []} | {"restartPolicy": "Never"}


def _job(workload: Workload, name: str) -> Manifest:
    pod_sets, labels = workload.spec.pod_sets, {f"{PREFIX}queue-name": workload.spec.queue_name}
    labels |= {f"{PREFIX}priority-class": each for each in [_priority_class(workload)] if each}
    metadata: Manifest = {"name": name, "namespace": workload.metadata.namespace, "labels": labels}
    templates = (each["template"] for each in manifest(workload)["spec"].get("podSets", ()))
    specs = [_job_spec(each, template) for each, template in zip(pod_sets, templates, strict=True)]
    if len(specs) != 1:
        parts = [{"name": each.name, "template": {"spec": spec}} for each, spec in zip(pod_sets, specs, strict=True)]
        spec = {"suspend": True, "replicatedJobs": parts}
        return {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}
    if pod_sets[0].min_count:
        metadata["annotations"] = {f"{PREFIX}job-min-parallelism": str(pod_sets[0].min_count)}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"suspend": True, **specs[0]}}


def _job_spec(pod_set: PodSet, template: Manifest) -> Manifest:
    metadata = {key: value for key, value in template.get("metadata", {}).items() if key in ("labels", "annotations")}
    # The API server refuses the labels of another Job.
    labels = metadata.pop("labels", {})
    labels = {key: value for key, value in labels.items() if not key.endswith(("job-name", "controller-uid"))}
    metadata |= {"labels": labels} if labels else {}
    if ask := pod_set.topology_request:
        asked = {
            "required-topology": ask.required,
            "preferred-topology": ask.preferred,
            "unconstrained-topology": ask.unconstrained and "true",
            "group-name": ask.pod_set_group_name,
            "slice-required-topology": ask.pod_set_slice_required_topology,
            "slice-size": ask.pod_set_slice_size,
        }
        if annotations := {f"{PREFIX}podset-{name}": str(value) for name, value in asked.items() if value}:
            metadata["annotations"] = metadata.get("annotations", {}) | annotations
    pod = ({"metadata": metadata} if metadata else {}) | {"spec": _runnable(template.get("spec", {}))}
    return {"parallelism": pod_set.count, "completions": pod_set.count, "template": pod}


def _steps(cluster: Cluster, dump_name: str, written: list[Manifest]) -> list[str]:
    steps = ["For a test cluster. Apply these in order, and let each job be admitted or queued before the next."]
    if any(each["kind"] == "JobSet" for each in written):
        steps.append("The cluster needs JobSet, and Kueue's integration with it.")
    settings = {
        key: value for key, value in manifest(cluster.configuration).items() if key not in ("kind", "apiVersion")
    }
    if settings:
        steps += [
            "First set this in Kueue's configuration:",
            *(f"  {each}" for each in to_yaml([settings]).splitlines()),
        ]
    others = sorted({each.kind for each in cluster.objects} - {*KINDS, "Workload", "Configuration"})
    if others:
        steps.append(f"Take these kinds from {dump_name}, and complete them by hand: {listed(others, len(others))}.")
    arrivals = list(first_workloads(cluster).values())
    if events := [each for each in cluster.scenario.events if not any(each.apply is one for one in arrivals)]:
        steps.append(f"The Scenario in {dump_name} has {counted(len(events), 'more event')} to make by hand.")
    return steps
