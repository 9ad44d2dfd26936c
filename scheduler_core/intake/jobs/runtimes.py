"""Giving a TrainJob the pods of its runtime, which is an object of its own."""

from msgspec.structs import replace

from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.jobs.job import QUEUE_NAME, GenericJob
from scheduler_core.intake.jobs.trainer import TrainingRuntimeSpec, TrainJobSpec, runtime_key, usual_runtime
from scheduler_core.intake.problems import Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import place_of
from scheduler_core.objects.pods import Resources

_GET_RUNTIMES = "kubectl get clustertrainingruntimes,trainingruntimes -A -o yaml"


class TrainingRuntimes:
    """A runtime is decoded only once a job needs it, so one that no job uses is never a reason to refuse."""

    def __init__(self, documents: dict[tuple[str, str], RawDocument], remarks: Remarks) -> None:
        self._documents = documents
        self._remarks = remarks
        self._specs: dict[tuple[str, str], TrainingRuntimeSpec | None] = {}

    def with_pods(self, job: GenericJob) -> GenericJob:
        spec = job.spec
        if not isinstance(spec, TrainJobSpec):
            return job
        key = _key(job, spec)
        if key not in self._specs and (document := self._documents.get(key)):
            given = document.body.get("spec") or {}
            self._specs[key] = check(given, TrainingRuntimeSpec, place_of(document), self._remarks, "spec")
        return replace(job, roles=spec.roles_in(self._specs.get(key) or usual_runtime()))

    def can_queue(self, job: GenericJob) -> bool:
        """False for a TrainJob whose runtime is missing and cannot be assumed. The remarks then say why."""
        spec = job.spec
        if not isinstance(spec, TrainJobSpec) or _key(job, spec) in self._documents:
            return True
        runtime = " ".join(_key(job, spec))
        if self._documents:
            sentence = f"Kueue makes no Workload for {{}}, because the {runtime} is not among the input's runtimes."
            self._remarks.notice("misconfiguration", "missing-runtime", sentence, job.subject)
            return False
        if spec.trainer.resources_per_node == Resources():
            sentence = (
                f"The replay leaves out {{}}, whose requests are in the {runtime}, which the input lacks. "
                f"Add it with: {_GET_RUNTIMES}"
            )
            queue = job.labels.get(QUEUE_NAME, "default")
            self._remarks.leave_out("missing-runtime", sentence, job.subject, f"{job.metadata.namespace}/{queue}")
            return False
        sentence = (
            f"The input lacks the {runtime}, so {{}} was taken to have one pod set, of its numNodes and "
            f"resourcesPerNode. Add the runtime with: {_GET_RUNTIMES}"
        )
        self._remarks.assume("no-runtime", sentence, job.subject)
        return True


def _key(job: GenericJob, spec: TrainJobSpec) -> tuple[str, str]:
    return runtime_key(spec.runtime_ref.kind, job.metadata.namespace, spec.runtime_ref.name)
