"""Which jobs already have their Workload in the input, so that none is counted twice."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.intake.jobs.job import PREFIX, Job
from scheduler_core.intake.schema.decoding import is_dumped
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, Workload

Owner = tuple[str, str, str]  # Kind in lower case, namespace and name.

_NAMED_BY_KUEUE = re.compile(r"([a-z]+)-(.+)-[0-9a-f]{5}")
_NAMED_BY_DEPLOYMENT = re.compile(r"(.+)-[b-df-hj-np-tv-z2-9]{6,10}-[b-df-hj-np-tv-z2-9]{5}")
_GENERATED_LENGTH = 5


class Owners:
    def __init__(self, workloads: Iterable[Workload]) -> None:
        self._keys: set[str] = set()
        self._owned: dict[Owner, list[Workload]] = defaultdict(list)
        self._generated: dict[Owner, list[Workload]] = defaultdict(list)  # By the owner's generateName.
        for workload in workloads:
            self._keys.add(workload.key)
            for kind, namespace, name in _owners(workload):
                self._owned[kind, namespace, name].append(workload)
                self._generated[kind, namespace, name[:-_GENERATED_LENGTH]].append(workload)

    def workloads_of(self, kind: str, namespace: str, name: str) -> list[Workload]:
        return self._owned.get((kind.lower(), namespace, name), [])

    def claim(self, job: Job) -> bool:
        """Whether the job's Workload is there. One with a generated name answers for one manifest only."""
        meta = job.metadata
        prebuilt = (meta.labels | meta.annotations).get(f"{PREFIX}prebuilt-workload-name")
        if f"{meta.namespace}/{prebuilt}" in self._keys or (job.kind == "Pod" and job.key in self._keys):
            return True
        if meta.name:
            return bool(self.workloads_of(job.kind, meta.namespace, meta.name))
        waiting = self._generated.get((job.kind.lower(), meta.namespace, meta.generate_name))
        return bool(waiting and waiting.pop())


def _owners(workload: Workload) -> set[Owner]:
    meta = workload.metadata
    named = {(owner.kind.lower(), owner.name) for owner in meta.owner_references}
    if not named and (match := _NAMED_BY_KUEUE.fullmatch(meta.name)):
        named.add((match[1], match[2]))
    if deployment := deployment_of(workload):
        named.add(("deployment", deployment))
    return {(kind, meta.namespace, name) for kind, name in named}


def deployment_of(workload: Workload) -> str | None:
    """A dump seldom holds the Pod and ReplicaSet in between, but the pod's name shows them."""
    owners = workload.metadata.owner_references
    match = len(owners) == 1 and owners[0].kind == "Pod" and _NAMED_BY_DEPLOYMENT.fullmatch(owners[0].name)
    return match[1] if match else None


def deployment_of_pod(pod: Pod) -> str | None:
    owner = next((each for each in pod.metadata.owner_references if each.kind == "ReplicaSet"), None)
    return owner.name.rpartition("-")[0] if owner and is_dumped(pod.metadata) else None


def replaced_on_eviction(workload: Workload) -> Workload:
    annotations = workload.metadata.annotations | {REPLACED_ON_EVICTION: "true"}
    return replace(workload, metadata=replace(workload.metadata, annotations=annotations))
