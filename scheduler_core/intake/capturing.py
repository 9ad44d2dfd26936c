"""What a capture keeps of the lists that an API server sent.

It is the objects as they were listed, stripped, and nothing that reading would add to them. So a replay of the
capture makes the same assumptions as a replay of the lists would, and says so.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.intake.assembly import gather
from scheduler_core.intake.collected import Collected
from scheduler_core.intake.files.json_reader import read_json_documents
from scheduler_core.intake.jobs.appwrapper import AppWrapperSpec
from scheduler_core.intake.jobs.job import GenericJob
from scheduler_core.intake.jobs.ownership import Owners
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.stripping import kept_annotations
from scheduler_core.intake.writing import documents
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.workloads import Workload

Raw = dict[str, Any]


def captured(lists: Iterable[tuple[str, bytes]]) -> list[Raw]:
    """Takes JSON, each with the name that its problems start with. Raises Refused."""
    collected = Collected(Remarks())
    for name, data in lists:
        for document in read_json_documents(data, Place(name)):
            collected.add(document)
    collected.controllers.clear()  # Or their pods would be made up, where the cluster's own may not be listed.
    cluster = gather(collected, Cluster())
    is_assumed = cluster.reading.configuration == "assumed"
    objects = [
        each
        for each in cluster.objects
        if not (isinstance(each, Workload) and _is_made(each, collected))
        and not (isinstance(each, Configuration) and is_assumed)
    ]
    owners = Owners([each for each in objects if isinstance(each, Workload)])
    jobs = (entry.item for entry in collected.entries.values() if isinstance(entry.item, GenericJob))
    return [
        *documents(replace(cluster, objects=tuple(objects))),
        *(_gates_flag(cluster) if is_assumed else ()),
        *(_job(each) for each in jobs if not each.finished and each.kind != "TrainJob" and not owners.claim(each)),
    ]


def _is_made(workload: Workload, collected: Collected) -> bool:
    """By reading, from a job. That of a TrainJob is kept, because its runtime is not."""
    is_listed = ("Workload", workload.key) in collected.entries
    return not is_listed and not any(each.kind == "TrainJob" for each in workload.metadata.owner_references)


def _gates_flag(cluster: Cluster) -> Iterator[Raw]:
    """With no Configuration to hold them, the gates stay on a Deployment of the manager."""
    if gates := ",".join(f"{name}={value}" for name, value in cluster.configuration.feature_gates.items()):
        container = {"name": "manager", "image": "kueue", "args": [f"--feature-gates={gates}"]}
        metadata = {"name": cluster.installation.deployment, "namespace": cluster.installation.namespace}
        spec = {"template": {"spec": {"containers": [container]}}}
        yield {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def _job(job: GenericJob) -> Raw:
    """One that names a queue and has no Workload. Why it has none may be the answer that the user is after."""
    spec: Any = job.spec
    if isinstance(spec, AppWrapperSpec):  # Its components are objects of any kind, so only their pods are kept.
        pods = [({"pod": role.template}, {"path": "template.pod", "replicas": role.pods}) for role in job.roles]
        spec = {"components": [{"template": template, "podSets": [pod_set]} for template, pod_set in pods]}
    body = {"apiVersion": job.api_version, "kind": job.kind, "metadata": job.metadata, "spec": spec}
    written: Raw = _without_annotations(msgspec.json.decode(msgspec.json.encode(body)))
    written["spec"] |= {"suspend": True} if job.suspended else {}
    return written | ({"status": {"active": 1}} if job.started else {})


def _without_annotations(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_without_annotations(each) for each in value]
    if not isinstance(value, dict):
        return value
    if key.lower().endswith("annotations"):
        return kept_annotations(value)
    return {name: _without_annotations(inner, name) for name, inner in value.items()}
