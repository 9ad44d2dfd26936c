"""Deciding which jobs, pods and written Workloads are submitted, and in what order.

What a person wrote is submitted in the order of the files. A job that a cluster printed
counts only if its Workload is missing and Kueue would still make one.
"""

from collections import defaultdict

from msgspec.structs import replace

from scheduler_core.cluster import Correction
from scheduler_core.intake import limits
from scheduler_core.intake.collected import Collected, Placed
from scheduler_core.intake.commands import GET_WORKLOADS
from scheduler_core.intake.documents import dig
from scheduler_core.intake.jobs import replicas
from scheduler_core.intake.jobs.frameworks import FRAMEWORKS
from scheduler_core.intake.jobs.ineffective_labels import check_labels
from scheduler_core.intake.jobs.job import (
    PREFIX,
    QUEUE_NAME,
    GenericJob,
    group_name,
    job_of_pods,
    pods_of,
    whole_number,
)
from scheduler_core.intake.jobs.ownership import Owners, deployment_of, deployment_of_pod, replaced_on_eviction
from scheduler_core.intake.jobs.rules import Treatment
from scheduler_core.intake.jobs.workloads import WorkloadFactory
from scheduler_core.intake.problems import PARTIAL, Place, too_much
from scheduler_core.intake.schema.decoding import is_dumped
from scheduler_core.objects import Object
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload, annotated

SECONDS_APART = 10
_PARENT_KINDS = FRAMEWORKS.keys() - {"Pod"}
_SERVICES = ("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet", "RayService")


class Submission:
    """Sorts the collected entries into `objects` and `submit_at`."""

    def __init__(self, collected: Collected, factory: WorkloadFactory, is_initial: bool = True) -> None:
        """`is_initial` is false for what a Scenario applies later."""
        self.objects: list[Object] = []
        self.submit_at: dict[str, int] = {}
        self.defaulted: list[str] = []  # The kind of each job that is replayed although it names no queue.
        self._collected = collected
        self._factory = factory
        self._remarks = collected.remarks
        self._is_initial = is_initial
        self._turns = 0
        self._taken_early: set[str] = set()
        self._marks: dict[str, dict[str, str]] = {}  # From jobs, for the Workloads that the input has of them.
        self._queued_groups: set[tuple[str, str]] = set()
        self.meant: list[Workload] = []  # Those that mistakes kept Kueue from making.
        entries = list(collected.entries.values())
        workloads = [entry.item for entry in entries if isinstance(entry.item, Workload)]
        has_jobs = collected.unmodelled or any(isinstance(entry.item, GenericJob | Pod) for entry in entries)
        self._owners = Owners(workloads if has_jobs else ())
        self._has_dumped_workloads = any(is_dumped(each.metadata) for each in workloads)
        self._has_queues = any(isinstance(entry.item, ClusterQueue) for entry in entries)
        self._groups: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        self._deployments_with_pods: set[tuple[str, str | None]] = set()
        for item, _ in entries:
            if isinstance(item, Pod):
                self._groups[item.metadata.namespace, group_name(item)].append(item)
                self._deployments_with_pods.add((item.metadata.namespace, deployment_of_pod(item)))
        self._has_nodes = factory.has_nodes or collected.has_node_groups()
        for entry in entries:
            self._take(entry)
        # Where a cluster's pods are in the input, they say more than their controllers do.
        if not self._has_queues and not self._groups:
            for job in collected.controllers:
                self._remarks.ignored[job.kind] -= self._place(job)
            self._remarks.ignored = +self._remarks.ignored
        self._report_unmodelled()
        if self._marks:
            self.objects = [
                annotated(each, self._marks.get(each.key, {})) if isinstance(each, Workload) else each
                for each in self.objects
            ]

    def _take(self, entry: Placed) -> None:
        item, place = entry
        if isinstance(item, Workload):
            self._take_workload(item)
        elif isinstance(item, GenericJob):
            if not self._take_job(item, place):
                self._leave_alone(item)
            elif item.unqueued:
                self.defaulted.append(item.kind)
        elif not (isinstance(item, Pod) and self._take_pod(item, place)):
            if not item.metadata.name and item.metadata.generate_name:
                item = replace(item, metadata=replace(item.metadata, name=self._factory.free_name(item.metadata)))
            self.objects.append(item)

    def _take_workload(self, workload: Workload) -> None:
        meta = workload.metadata
        if workload.key in self._taken_early:
            return
        if not meta.name:
            workload = replace(workload, metadata=replace(meta, name=self._factory.free_name(meta)))
        workload = self._factory.rules.classes.with_priority(workload, f"Workload {workload.key}")
        if deployment_of(workload):
            workload = replaced_on_eviction(workload)
        if _is_written(workload):
            self._submit([workload])
        else:
            self.objects.append(workload)

    def _submit(self, workloads: list[Workload]) -> None:
        self.objects += workloads
        self.submit_at |= {each.key: self._turns * SECONDS_APART for each in workloads}
        self._turns += bool(workloads)

    def _take_job(self, job: GenericJob, place: Place) -> bool:
        """Whether Kueue manages it."""
        meta = job.metadata
        dumped = is_dumped(meta)
        if owned := self._owners.claim(job):
            self._marks |= {each.key: job.marks for each in owned if job.marks}
            self._take_in_turn(owned)
            return True
        if any(owner.kind in _PARENT_KINDS for owner in meta.owner_references):
            return True
        if dumped and (job.finished or meta.deletion_timestamp):
            return True
        if job.kind == "Deployment" and (meta.namespace, meta.name) in self._deployments_with_pods:
            return True
        if not dumped:
            check_labels(job, self._remarks)
        job = self._factory.runtimes.with_pods(job)
        treatment = self._factory.rules.treatment(job)
        if treatment == Treatment():
            return False
        if not self._factory.runtimes.can_queue(job):
            return True
        made = self._rebuild(job, treatment.queue, place) if dumped else self._workloads(job, treatment, place)
        self._report(job, treatment, made, place)
        if not dumped:
            self._submit(made)
            # It keeps its turn, so that correcting it moves no other job.
            self._turns += bool(treatment.mistakes and not made)
        if job.is_pod_group and made and not meta.owner_references:
            sentence = "An evicted pod is deleted. The replay supposes that those of {} would then be created again."
            self._remarks.assume("owned-pod", sentence, f"the pod group {job.key}")
        return True

    def _take_in_turn(self, owned: list[Workload]) -> None:
        """Written Workloads that stand for a job, as those of a fix do, are submitted when the job would be."""
        later = [each for each in owned if each.metadata.name and _is_written(each) and each.key not in self.submit_at]
        self._taken_early.update(each.key for each in later)
        self._submit([self._factory.rules.classes.with_priority(each, f"Workload {each.key}") for each in later])

    def _workloads(self, job: GenericJob, treatment: Treatment, place: Place) -> list[Workload]:
        """For a job that a person wrote."""
        for sentence in job.spec.warnings(job.metadata):
            self._remarks.notice(
                "misconfiguration", "job-spec", sentence, job.subject, title="A job's spec has a fault"
            )
        if job.kind == "CronJob":
            runs = "one Job, submitted once" if job.copies else "no Job, as it is suspended"
            self._remarks.assume("cron-job", f"{{}} was read as {runs}.", job.subject)
        if treatment.as_pods:
            parts = pods_of(job)
            return [each for part in parts for each in self._factory.workloads(part, part.labels[QUEUE_NAME], place)]
        return [] if treatment.queue is None else self._factory.workloads(job, treatment.queue, place)

    def _report(self, job: GenericJob, treatment: Treatment, made: list[Workload], place: Place) -> None:
        """The job's mistakes, each with the one correction that ends them all."""
        mistakes = treatment.mistakes
        for each in mistakes:
            self._remarks.notice("misconfiguration", each.topic, each.sentence, job.subject, title=each.title)
        if not (mistakes and treatment.meant and self._is_initial and all(each.remedy for each in mistakes)):
            return
        if made and not treatment.as_pods:
            meant = [replace(each, spec=replace(each.spec, queue_name=treatment.meant)) for each in made]
        else:
            priority_class = next(filter(None, (each.priority_class for each in mistakes)), None)
            meant = self._factory.workloads(job, treatment.meant, place, priority_class)
        self.meant += meant
        correction = Correction(
            summary=" ".join(each.remedy for each in mistakes),
            objects=(*(item for each in mistakes for item in each.objects), *meant),
            submit_at={} if is_dumped(job.metadata) else {each.key: self._turns * SECONDS_APART for each in meant},
            removed=tuple(each.key for each in made if treatment.as_pods),
        )
        for each in mistakes if meant else ():
            self._remarks.correct(each.sentence, job.subject, correction)

    def _rebuild(self, job: GenericJob, queue: str | None, place: Place) -> list[Workload]:
        """For a job from a cluster, whose Workload is not in the input."""
        subject = job.subject
        if queue is None:
            return []
        if job.started and self._has_dumped_workloads:
            sentence = "Left out, as running with no Workload and so outside any quota: {}."
            self._remarks.assume("outside-quota", sentence, subject)
            return []
        # That the cluster made no Workload shows that the class is missing there too.
        wanted = self._factory.rules.class_of(job)
        if self._has_dumped_workloads and wanted and not self._factory.rules.classes.has(wanted):
            sentence = f"Kueue makes no Workload for {{}}, because the {wanted.kind} {wanted.name} does not exist."
            self._remarks.notice("misconfiguration", "missing-priority-class", sentence, subject)
            return []
        workloads = self._factory.workloads(job, queue, place)
        if any(owner.kind == "ReplicaSet" for owner in job.metadata.owner_references):
            workloads = [replaced_on_eviction(each) for each in workloads]
        self.objects += workloads
        if workloads and self._has_dumped_workloads:
            self._remarks.assume(
                "workload-made", "Kueue had made no Workload for {} yet. The replay makes it.", subject
            )
        elif workloads:
            sentence = (
                "The input has {} from a cluster, but no Workloads, and only those say what holds quota. Every job "
                f"was queued afresh, so the replay may differ from the cluster. Add the output of: {GET_WORKLOADS}"
            )
            self._remarks.notice(
                "misconfiguration", "missing-workloads", sentence, subject, [each.key for each in workloads], PARTIAL
            )
        return workloads

    def _take_pod(self, pod: Pod, place: Place) -> bool:
        """Whether a Workload stands in for it. A pod from a cluster is also kept, as it may be on a node."""
        meta = pod.metadata
        dumped = is_dumped(meta)
        if QUEUE_NAME not in meta.labels and (dumped or pod.spec.node_name or meta.owner_references):
            return False
        name = group_name(pod)
        pods = self._groups[meta.namespace, name] if name else [pod]
        if pod is not pods[0]:
            return not dumped and (meta.namespace, name) in self._queued_groups
        if dumped and self._owners.workloads_of("Pod", meta.namespace, meta.name):
            return False
        size = self._group_size(pods, place.about(f"Pod {pod.key}")) if name else 1
        managed = not size or self._take_job(job_of_pods(pods, name or meta.name, size), place)
        if managed:
            self._queued_groups.add((meta.namespace, name))
        return managed and not dumped

    def _group_size(self, pods: list[Pod], place: Place) -> int:
        """0 for a group that Kueue would make no Workload of."""
        meta = pods[0].metadata
        try:
            size = whole_number(meta.annotations, "pod-group-total-count")
        except ValueError as error:
            self._remarks.problem(place, str(error))
            return 0
        if size is None:
            self._remarks.problem(place, f"a pod of a group needs the annotation {PREFIX}pod-group-total-count.")
            return 0
        if len(pods) < size and meta.annotations.get(f"{PREFIX}pod-group-fast-admission") != "true":
            if not self._owners.claim(job_of_pods(pods, group_name(pods[0]), size)):
                sentence = "Fewer pods were given than the total count of the pod group {}, so Kueue makes no Workload."
                name = f"{meta.namespace}/{group_name(pods[0])} ({len(pods)} of {size})"
                self._remarks.notice("misconfiguration", "pod-group-size", sentence, name)
            return 0
        return size

    def _leave_alone(self, job: GenericJob) -> None:
        if job.unqueued and not self._place(job):
            self._collected.offer_to_nodes(job.unqueued)
        if self._has_queues:
            sentence = f"With no {QUEUE_NAME} label, {{}} would run outside Kueue, and so is in no queue here."
            # Services run beside the queues as a matter of course. A batch job there has lost its label.
            if job.kind in _SERVICES:
                self._remarks.assume("unmanaged-job", sentence, job.subject)
            else:
                self._remarks.notice(
                    "misconfiguration", "no-queue-name", sentence, job.subject, title="A job names no queue"
                )

    def _place(self, job: GenericJob) -> bool:
        """Whether its pods join the objects, for the node layer. A scheduler's own Deployment is a setting instead."""
        if job.kind not in replicas.KINDS or not self._has_nodes:
            return False
        from scheduler_core.intake.kinds.node_layer import claims  # Slow to import.

        if job.unqueued and claims(job.unqueued.body):
            return False
        if len(self.objects) + replicas.pod_count(job) > limits.MAX_OBJECTS:
            raise too_much(job.subject, "the number of pods", limits.MAX_OBJECTS)
        self.objects += replicas.replicas(job, job.metadata.name or self._factory.free_name(job.metadata))
        self.defaulted.append(job.kind)
        sentence = "The pods of {} were made from the template, with numbers for names, and none is made again."
        self._remarks.assume("replicas", sentence, job.subject)
        return True

    def _report_unmodelled(self) -> None:
        for document in self._collected.unmodelled:
            meta = document.body["metadata"]
            namespace, name = str(dig(meta, "namespace") or "default"), str(dig(meta, "name"))
            self._remarks.ignored[document.kind] += 1
            if not dig(meta, "ownerReferences") and not self._owners.workloads_of(document.kind, namespace, name):
                sentence = (
                    "{} names a queue, but is not modelled, so the replay leaves it out. Its Workload would do: "
                    f"{GET_WORKLOADS}"
                )
                queue = f"{namespace}/{dig(meta, 'labels', QUEUE_NAME)}"
                self._remarks.leave_out("job-kind", sentence, document.place.subject, queue)


def _is_written(workload: Workload) -> bool:
    return not (is_dumped(workload.metadata) or workload.status.admission)
