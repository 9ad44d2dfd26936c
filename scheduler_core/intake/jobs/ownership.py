"""Which jobs already have their Workload in the input, so that none is counted twice."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.intake.jobs.job import PREFIX, GenericJob
from scheduler_core.intake.schema.decoding import is_dumped
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, Workload

Owner = tuple[str, str, str]  # Kind in lower case, namespace and name.

_NAMED_BY_KUEUE = re.compile(r"([a-z]+)-(.+)-[0-9a-f]{5}")
_NAMED_BY_DEPLOYMENT = re.compile(r"(.+)-[b-df-hj-np-tv-z2-9]{6,10}-[b-df-hj-np-tv-z2-9]{5}")
_NAMED_BY_CRON_JOB = re.compile(r"(.+)-[0-9]{8,}")
_GENERATED_LENGTH = 5


class Owners:
    def __init__(self, workloads: Iterable[Workload]) -> None:
        self._by_key: dict[str, Workload] = {}
        self._owned: dict[Owner, list[Workload]] = defaultdict(list)
        self._generated: dict[Owner, list[Workload]] = defaultdict(list)  # By the owner's generateName.
        for workload in workloads:
            self._by_key[workload.key] = workload
            for kind, namespace, name in _owners(workload):
                self._owned[kind, namespace, name].append(workload)
                # A fix's Workload has the generateName itself as its owner's name.
                stem = name if name.endswith("-") else name[:-_GENERATED_LENGTH]
                self._generated[kind, namespace, stem].append(workload)

    def workloads_of(self, kind: str, namespace: str, name: str) -> list[Workload]:
        return self._owned.get((kind.lower(), namespace, name), [])

    def claim(self, job: GenericJob) -> list[Workload]:
        """The job's Workloads that are there. One with a generated name answers for one manifest only."""
        meta = job.metadata
        prebuilt = (meta.labels | meta.annotations).get(f"{PREFIX}prebuilt-workload-name")
        if named := self._by_key.get(f"{meta.namespace}/{prebuilt}") or (
            job.kind == "Pod" and self._by_key.get(job.key)
        ):
            return [named]
        if meta.name:
            return self.workloads_of(job.kind, meta.namespace, meta.name)
        waiting = self._generated.get((job.kind.lower(), meta.namespace, meta.generate_name))
        return [waiting.pop(0)] if waiting else []


def _owners(workload: Workload) -> set[Owner]:
    meta = workload.metadata
    named = {(owner.kind.lower(), owner.name) for owner in meta.owner_references}
    if not named and (match := _NAMED_BY_KUEUE.fullmatch(meta.name)):
        named.add((match[1], match[2]))
    named |= {
        ("cronjob", run[1]) for kind, name in named if kind == "job" and (run := _NAMED_BY_CRON_JOB.fullmatch(name))
    }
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
