"""Deciding which jobs, pods and written Workloads are submitted, and in what order.

What a person wrote is submitted in the order of the files. A job that a cluster printed
counts only if its Workload is missing and Kueue would still make one.
"""

from collections import defaultdict

from msgspec.structs import replace

from scheduler_core.intake.commands import GET_WORKLOADS
from scheduler_core.intake.documents import dig
from scheduler_core.intake.inventory import Entry, Inventory
from scheduler_core.intake.jobs.ineffective_labels import check_marks
from scheduler_core.intake.jobs.job import PREFIX, QUEUE_NAME, Job, group_name, job_of_pods, whole_number
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.jobs.ownership import Owners, deployment_of, deployment_of_pod, replaced_on_eviction
from scheduler_core.intake.jobs.workloads import Workshop
from scheduler_core.intake.problems import PARTIAL, Place
from scheduler_core.intake.schema.decoding import group_of, is_dumped
from scheduler_core.objects import Object
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload

SECONDS_APART = 10
_PARENT_KINDS = frozenset(kind for _, kind in JOB_KINDS) | {
    "AppWrapper",
    "LeaderWorkerSet",
    "RayService",
    "TFJob",
    "TrainJob",
}
_AS_PODS = ("Pod", "Deployment", "StatefulSet")  # Any of their integrations brings that of pods with it.


class Submission:
    """Sorts an inventory's entries into `objects` and `submit_at`."""

    def __init__(self, inventory: Inventory, workshop: Workshop) -> None:
        self.objects: list[Object] = []
        self.submit_at: dict[str, int] = {}
        self.defaulted: list[str] = []  # The kind of each job that Kueue takes although it names no queue.
        self._inventory = inventory
        self._workshop = workshop
        self._remarks = inventory.remarks
        self._turns = 0
        entries = list(inventory.entries.values())
        workloads = [entry.item for entry in entries if isinstance(entry.item, Workload)]
        has_jobs = inventory.unmodelled or any(isinstance(entry.item, Job | Pod) for entry in entries)
        self._owners = Owners(workloads if has_jobs else ())
        self._has_dumped_workloads = any(is_dumped(each.metadata) for each in workloads)
        self._has_queues = any(isinstance(entry.item, ClusterQueue) for entry in entries)
        self._groups: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        self._deployments_with_pods: set[tuple[str, str | None]] = set()
        for item, _ in entries:
            if isinstance(item, Pod):
                self._groups[item.metadata.namespace, group_name(item)].append(item)
                self._deployments_with_pods.add((item.metadata.namespace, deployment_of_pod(item)))
        for entry in entries:
            self._take(entry)
        self._report_unmodelled()

    def _take(self, entry: Entry) -> None:
        item, place = entry
        if isinstance(item, Workload):
            self._take_workload(item)
        elif isinstance(item, Job):
            if not self._take_job(item, place):
                self._leave_alone(item)
            elif item.unqueued:
                self.defaulted.append(item.kind)
        elif not (isinstance(item, Pod) and self._take_pod(item, place)):
            if not item.metadata.name and item.metadata.generate_name:
                item = replace(item, metadata=replace(item.metadata, name=self._workshop.free_name(item.metadata)))
            self.objects.append(item)

    def _take_workload(self, workload: Workload) -> None:
        meta = workload.metadata
        if not meta.name:
            workload = replace(workload, metadata=replace(meta, name=self._workshop.free_name(meta)))
        workload = self._workshop.with_priority(workload, f"Workload {workload.key}")
        if deployment_of(workload):
            workload = replaced_on_eviction(workload)
        if is_dumped(meta) or workload.status.admission:
            self.objects.append(workload)
        else:
            self._submit([workload])

    def _submit(self, workloads: list[Workload]) -> None:
        self.objects += workloads
        self.submit_at |= {each.key: self._turns * SECONDS_APART for each in workloads}
        self._turns += bool(workloads)

    def _take_job(self, job: Job, place: Place) -> bool:
        """Whether Kueue manages it."""
        meta = job.metadata
        dumped = is_dumped(meta)
        if self._owners.claim(job) or any(owner.kind in _PARENT_KINDS for owner in meta.owner_references):
            return True
        if dumped and (job.finished or meta.deletion_timestamp):
            return True
        if job.kind == "Deployment" and (meta.namespace, meta.name) in self._deployments_with_pods:
            return True
        if not dumped:
            check_marks(job, self._remarks)
        queue = self._workshop.queue_of(job)
        if queue is None:
            return False
        if dumped:
            self._rebuild(job, queue, place)
        else:
            self._check_integration(job)
            self._submit(self._workshop.workloads(job, queue, place))
        if job.kind == "Pod" and not meta.owner_references:
            sentence = "An evicted pod is deleted. The replay supposes that {} would then be created again."
            self._remarks.assume("owned-pod", sentence, f"Pod {job.key}")
        return True

    def _rebuild(self, job: Job, queue: str, place: Place) -> None:
        """For a job from a cluster, whose Workload is not in the input."""
        subject = job.subject
        if job.started and self._has_dumped_workloads:
            self._remarks.assume(
                "outside-quota", "Left out, as running with no Workload and so outside any quota: {}.", subject
            )
            return
        if self._has_dumped_workloads and (missing := self._workshop.missing_class(job)):
            sentence = f"Kueue makes no Workload for {{}}, because the {missing} does not exist."
            self._remarks.notice("misconfiguration", "missing-priority-class", sentence, subject)
            return
        workloads = self._workshop.workloads(job, queue, place)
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

    def _take_pod(self, pod: Pod, place: Place) -> bool:
        """Whether a Workload stands in for it. A pod from a cluster is also kept, as it may be on a node."""
        meta = pod.metadata
        dumped = is_dumped(meta)
        if QUEUE_NAME not in meta.labels and (dumped or pod.spec.node_name or meta.owner_references):
            return False
        name = group_name(pod)
        pods = self._groups[meta.namespace, name] if name else [pod]
        if pod is not pods[0]:
            return not dumped and self._workshop.queue_of(job_of_pods([pod], meta.name, 1)) is not None
        if dumped and self._owners.workloads_of("Pod", meta.namespace, meta.name):
            return False
        size = self._group_size(pods, place.about(f"Pod {pod.key}")) if name else 1
        managed = not size or self._take_job(job_of_pods(pods, name or meta.name, size), place)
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

    def _check_integration(self, job: Job) -> None:
        enabled, group = self._workshop.configuration.integrations.frameworks, group_of(job.api_version)
        needed = job.kind.lower() if job.kind in _AS_PODS else f"{group}/{job.kind.lower()}"
        is_covered = job.kind in _AS_PODS and any(kind.lower() in enabled for kind in _AS_PODS)
        if enabled and needed not in enabled and not is_covered and (group or job.kind in _AS_PODS):
            sentence = (
                f"The Configuration's integrations.frameworks lacks {needed}, so Kueue would let {{}} run outside any "
                "queue. The replay queues it."
            )
            self._remarks.notice("misconfiguration", "framework-off", sentence, job.subject)

    def _leave_alone(self, job: Job) -> None:
        self._inventory.offer_to_nodes(job.unqueued)
        if self._has_queues:
            sentence = f"With no {QUEUE_NAME} label, {{}} would run outside Kueue, and so is in no queue here."
            # Services run beside the queues as a matter of course. A batch job there has lost its label.
            if job.kind in _AS_PODS:
                self._remarks.assume("unmanaged-job", sentence, job.subject)
            else:
                self._remarks.notice(
                    "misconfiguration", "no-queue-name", sentence, job.subject, title="A job names no queue"
                )

    def _report_unmodelled(self) -> None:
        for document in self._inventory.unmodelled:
            meta = document.body["metadata"]
            namespace, name = str(dig(meta, "namespace") or "default"), str(dig(meta, "name"))
            self._remarks.ignored[document.kind] += 1
            if not dig(meta, "ownerReferences") and not self._owners.workloads_of(document.kind, namespace, name):
                sentence = (
                    "{} names a queue, but is not modelled, so the replay leaves it out. Its Workload would do: "
                    f"{GET_WORKLOADS}"
                )
                self._remarks.notice("not-modelled", "job-kind", sentence, document.place.subject)
