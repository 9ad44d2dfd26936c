"""Making a job's Workloads, as Kueue's job controllers would."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scheduler_core.intake import limits
from scheduler_core.intake.jobs.job import PREFIX, GenericJob, pod_sets, whole_number
from scheduler_core.intake.jobs.ownership import replaced_on_eviction
from scheduler_core.intake.jobs.rules import QueueingRules
from scheduler_core.intake.jobs.runtimes import TrainingRuntimes
from scheduler_core.intake.problems import Place, Remarks, too_much
from scheduler_core.intake.schema.stripping import stripped
from scheduler_core.objects import Object
from scheduler_core.objects.meta import Metadata, OwnerReference
from scheduler_core.objects.pods import Node
from scheduler_core.objects.workloads import PriorityClassRef, Workload, WorkloadSpec

_PASSED_ON = tuple(PREFIX + name for name in ("admission-gated-by", "elastic-job", "priority-boost"))


class WorkloadFactory:
    """Knows which Workload names are taken, and which job each belongs to."""

    def __init__(
        self, objects: Sequence[Object], rules: QueueingRules, runtimes: TrainingRuntimes, remarks: Remarks
    ) -> None:
        self.has_nodes = any(isinstance(item, Node) for item in objects)
        self.rules = rules
        self.runtimes = runtimes
        self.remarks = remarks
        self._taken = {item.key for item in objects if isinstance(item, Workload)}
        self._serials: dict[str, int] = {}
        self._owned: dict[tuple[str, str], set[str]] = defaultdict(set)  # Workloads' names, by kind and key of job.
        self._made = 0

    def workloads(
        self, job: GenericJob, queue: str, place: Place, priority_class: PriorityClassRef | None = None
    ) -> list[Workload]:
        """One, or one for each replica of a Deployment or LeaderWorkerSet. `priority_class` replaces the job's."""
        meta = job.metadata
        place = place.about(job.subject)
        sets = pod_sets(job, place, self.remarks)
        if not sets or not job.copies:
            return []
        try:
            deadline = whole_number(job.labels, "max-exec-time-seconds")
        except ValueError as error:
            self.remarks.problem(place, str(error))
            return []
        self._made += job.copies
        if self._made > limits.MAX_MANIFEST_WORKLOADS:
            raise too_much(place, "the number of workloads that manifests expand to", limits.MAX_MANIFEST_WORKLOADS)
        spec = WorkloadSpec(
            queue_name=queue,
            pod_sets=sets,
            priority_class_ref=priority_class or self.rules.class_of(job),
            maximum_execution_time_seconds=deadline,
        )
        owner = OwnerReference(
            api_version=job.api_version,
            kind=job.kind,
            name=meta.name or meta.generate_name,
            uid=meta.uid,
            controller=True,
        )
        metadata = Metadata(
            namespace=meta.namespace,
            creation_timestamp=meta.creation_timestamp,
            annotations={key: meta.annotations[key] for key in _PASSED_ON if key in meta.annotations} | job.marks,
            owner_references=(owner,),
        )
        model = self.rules.classes.with_priority(stripped(Workload(metadata=metadata, spec=spec)), place.subject)
        model = replaced_on_eviction(model) if job.is_pod_by_pod else model
        return [replace(model, metadata=replace(model.metadata, name=each)) for each in self._names(job)]

    def remember_owners(self, objects: Iterable[Object]) -> None:
        """From now on, a job that one of these Workloads came from replaces it, as `kubectl apply` would."""
        for item in objects:
            if isinstance(item, Workload):
                self._taken.add(item.key)
                for owner in item.metadata.owner_references:
                    self._owned[owner.kind, f"{item.metadata.namespace}/{owner.name}"].add(item.metadata.name)

    def _names(self, job: GenericJob) -> list[str]:
        copies, meta = job.copies, job.metadata
        if job.name_suffix:
            meta = replace(meta, name=f"{meta.name or meta.generate_name.rstrip('-')}-{job.name_suffix}")
        names = sorted(self._owned.get((job.kind, job.key), ()))[:copies]
        if len(names) == copies:
            return names
        stem = meta.name if names else self.free_name(meta)
        if copies == 1:
            return [stem]
        numbered = (f"{stem}-{n:0{len(str(copies))}}" for n in range(len(names) + 1, copies + 1))
        return [*names, *(self.free_name(replace(meta, name=each)) for each in numbered)]

    def free_name(self, meta: Metadata) -> str:
        """The manifest's name, numbered if it is generated or already a Workload's."""
        name, stem = meta.name, f"{meta.name}-" if meta.name else meta.generate_name
        counter = f"{meta.namespace}/{stem}"
        while not name or f"{meta.namespace}/{name}" in self._taken:
            self._serials[counter] = self._serials.get(counter, 1 if meta.name else 0) + 1
            name = f"{stem}{self._serials[counter]}"
        self._taken.add(f"{meta.namespace}/{name}")
        return name
