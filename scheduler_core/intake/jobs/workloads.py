"""Making a job's Workloads, as Kueue's webhooks and job controllers would."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.intake import limits
from scheduler_core.intake.jobs.job import PREFIX, QUEUE_NAME, Job, pod_sets, whole_number
from scheduler_core.intake.jobs.ownership import replaced_on_eviction
from scheduler_core.intake.problems import Place, Remarks, too_much
from scheduler_core.intake.schema.decoding import KUEUE_GROUP
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.intake.schema.stripping import stripped
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import LabelSelector, Metadata, OwnerReference, Requirement
from scheduler_core.objects.pods import Namespace, PriorityClass
from scheduler_core.objects.queues import LocalQueue, WorkloadPriorityClass
from scheduler_core.objects.selectors import selects
from scheduler_core.objects.workloads import PriorityClassRef, Workload, WorkloadSpec

_NAME_LABEL = "kubernetes.io/metadata.name"
_USER_NAMESPACES = LabelSelector(
    match_expressions=(Requirement(key=_NAME_LABEL, operator="NotIn", values=("kube-system", "kueue-system")),)
)
_BUILT_IN_CLASSES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_GROUPS = {"WorkloadPriorityClass": KUEUE_GROUP, "PriorityClass": "scheduling.k8s.io"}
_PASSED_ON = tuple(PREFIX + name for name in ("admission-gated-by", "elastic-job", "priority-boost"))


class Workshop:
    """Knows the objects that a job refers to, and which Workload names are taken."""

    def __init__(self, objects: Iterable[Object], remarks: Remarks) -> None:
        self.remarks = remarks
        self.taken: set[str] = set()
        self.configuration = Configuration()
        self._classes: dict[str, dict[str, int]] = {"WorkloadPriorityClass": {}, "PriorityClass": {**_BUILT_IN_CLASSES}}
        self._default_classes: list[tuple[int, str]] = []
        self._default_queues: set[str] = set()
        self._namespaces: dict[str, dict[str, str]] = {}
        self._serials: dict[str, int] = {}
        self._owned: dict[tuple[str, str], set[str]] = defaultdict(set)  # Workloads' names, by kind and key of job.
        self._made = 0
        for item in objects:
            self.learn(item)

    def learn(self, item: Object) -> None:
        if isinstance(item, Workload):
            self.taken.add(item.key)
        elif isinstance(item, Configuration):
            self.configuration = item
        elif isinstance(item, WorkloadPriorityClass | PriorityClass):
            self._classes[item.kind][item.key] = item.value
            if isinstance(item, PriorityClass) and item.global_default:
                self._default_classes.append((item.value, item.key))
        elif isinstance(item, LocalQueue) and item.metadata.name == "default":
            self._default_queues.add(item.metadata.namespace)
        elif isinstance(item, Namespace):
            self._namespaces[item.key] = item.metadata.labels

    def queue_of(self, job: Job) -> str | None:
        """Its LocalQueue: empty if Kueue holds the job without one, and None if Kueue leaves it alone."""
        meta, subject = job.metadata, job.subject
        if queue := meta.labels.get(QUEUE_NAME):
            return queue
        if queue := meta.annotations.get(QUEUE_NAME):
            sentence = (
                f"{QUEUE_NAME} is an annotation on {{}}. Kueue v0.19 reads it only as a label, and would let the job "
                "run outside any queue. The replay honours the annotation, as older releases did."
            )
            self.remarks.assume("queue-annotation", sentence, subject)
            return queue
        if queue := next(filter(None, (role.template.metadata.labels.get(QUEUE_NAME) for role in job.roles)), None):
            if job.kind != "Deployment":
                sentence = (
                    f"{QUEUE_NAME} is on the pod template of {{}}, so Kueue would not queue the job as a whole. "
                    "The replay does. Move the label to the job's own metadata."
                )
                self.remarks.notice("misconfiguration", "queue-on-template", sentence, subject)
            return queue
        labels = self._namespaces.get(meta.namespace, {}) | {_NAME_LABEL: meta.namespace}
        if not selects(self.configuration.managed_jobs_namespace_selector or _USER_NAMESPACES, labels):
            return None
        if meta.namespace in self._default_queues:
            self.remarks.assume(
                "default-queue", "With no queue name, {} went to the LocalQueue named default.", subject
            )
            return "default"
        return "" if self.configuration.manage_jobs_without_queue_name else None

    def workloads(self, job: Job, queue: str, place: Place) -> list[Workload]:
        """One, or one for each pod of a Deployment."""
        meta = job.metadata
        place = place.about(job.subject)
        sets = pod_sets(job, place, self.remarks)
        if not sets or (job.kind in ("Deployment", "StatefulSet") and not sets[0].count):
            return []
        labels = job.roles[0].template.metadata.labels | meta.labels if job.kind == "Deployment" else meta.labels
        try:
            deadline = whole_number(labels, "max-exec-time-seconds")
        except ValueError as error:
            self.remarks.problem(place, str(error))
            return []
        copies = sets[0].count if job.kind == "Deployment" else 1
        self._made += copies
        if self._made > limits.MAX_MANIFEST_WORKLOADS:
            raise too_much(place, "the number of workloads that manifests expand to", limits.MAX_MANIFEST_WORKLOADS)
        spec = WorkloadSpec(
            queue_name=queue,
            pod_sets=(replace(sets[0], count=1),) if job.kind == "Deployment" else sets,
            priority_class_ref=self._class_of(job, labels),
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
            annotations={key: meta.annotations[key] for key in _PASSED_ON if key in meta.annotations},
            owner_references=(owner,),
        )
        model = self.with_priority(stripped(Workload(metadata=metadata, spec=spec)), place.subject)
        model = replaced_on_eviction(model) if job.kind == "Deployment" else model
        return [replace(model, metadata=replace(model.metadata, name=each)) for each in self._names(job, copies)]

    def remember_owners(self, objects: Iterable[Object]) -> None:
        """From now on, a job that one of these Workloads came from replaces it, as `kubectl apply` would."""
        for item in objects:
            for owner in item.metadata.owner_references if isinstance(item, Workload) else ():
                self._owned[owner.kind, f"{item.metadata.namespace}/{owner.name}"].add(item.metadata.name)

    def _names(self, job: Job, copies: int) -> list[str]:
        names = sorted(self._owned.get((job.kind, job.key), ()))[:copies]
        if len(names) == copies:
            return names
        stem = job.metadata.name if names else self.free_name(job.metadata)
        if copies == 1:
            return [stem]
        numbered = (f"{stem}-{n:0{len(str(copies))}}" for n in range(len(names) + 1, copies + 1))
        return [*names, *(self.free_name(replace(job.metadata, name=each)) for each in numbered)]

    def free_name(self, meta: Metadata) -> str:
        """The manifest's name, numbered if it is generated or already a Workload's."""
        name, stem = meta.name, f"{meta.name}-" if meta.name else meta.generate_name
        counter = f"{meta.namespace}/{stem}"
        while not name or f"{meta.namespace}/{name}" in self.taken:
            self._serials[counter] = self._serials.get(counter, 1 if meta.name else 0) + 1
            name = f"{stem}{self._serials[counter]}"
        self.taken.add(f"{meta.namespace}/{name}")
        return name

    def missing_class(self, job: Job) -> str | None:
        """The kind and name of the job's priority class, if that is not there."""
        wanted = self._class_of(job, job.metadata.labels)
        return f"{wanted.kind} {wanted.name}" if wanted and wanted.name not in self._classes[wanted.kind] else None

    def _class_of(self, job: Job, labels: dict[str, str]) -> PriorityClassRef | None:
        name = labels.get(f"{PREFIX}priority-class")
        defaulting = self.configuration.feature_gates.get("WorkloadPriorityClassDefaulting")
        if name or (defaulting and "default" in self._classes["WorkloadPriorityClass"]):
            return PriorityClassRef(kind="WorkloadPriorityClass", name=name or "default")
        of_pods = [role.template.spec.priority_class_name for role in job.roles]
        name = next(filter(None, [job.priority_class, *of_pods, min(self._default_classes, default=(0, ""))[1]]), None)
        return PriorityClassRef(kind="PriorityClass", name=name) if name else None

    def with_priority(self, workload: Workload, subject: str) -> Workload:
        """With the value of its priority class filled in."""
        spec = workload.spec
        if spec.priority is not None or spec.priority_class_ref is None:
            return workload
        name, kind = spec.priority_class_ref.name, spec.priority_class_ref.kind
        if kind not in self._classes:
            kind = "PriorityClass" if name in self._classes["PriorityClass"] else "WorkloadPriorityClass"
        value = self._classes[kind].get(name)
        if value is None:
            # A pod from a cluster carries its class's value.
            known = [each.template.spec.priority for each in spec.pod_sets if kind == "PriorityClass"]
            value = next((each for each in known if each is not None), None)
        if value is None:
            sentence = (
                f"The {kind} {name}, which {{}} asks for, is not in the input. Without it Kueue makes no Workload; "
                f"the replay uses priority 0.{did_you_mean(name, self._classes[kind])}"
            )
            self.remarks.notice("misconfiguration", "missing-priority-class", sentence, subject)
        reference = PriorityClassRef(group=_GROUPS[kind], kind=kind, name=name)
        return replace(workload, spec=replace(spec, priority=value or 0, priority_class_ref=reference))
