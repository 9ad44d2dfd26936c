"""A job's priority class and its value, as ExtractPriority in Kueue's jobframework finds them."""

from msgspec.structs import replace

from scheduler_core.intake.jobs.job import PREFIX, GenericJob
from scheduler_core.intake.problems import Remarks
from scheduler_core.intake.schema.decoding import KUEUE_GROUP
from scheduler_core.intake.schema.spelling import did_you_mean, near
from scheduler_core.objects.pods import BUILT_IN_PRIORITIES, PriorityClass
from scheduler_core.objects.queues import WorkloadPriorityClass
from scheduler_core.objects.workloads import PriorityClassRef, Workload

_GROUPS = {"WorkloadPriorityClass": KUEUE_GROUP, "PriorityClass": "scheduling.k8s.io"}


class PriorityClasses:
    def __init__(self, remarks: Remarks) -> None:
        self.are_given = False  # Whether the input has any class. An excerpt may leave them all out.
        self._remarks = remarks
        self._values: dict[str, dict[str, int]] = {
            "WorkloadPriorityClass": {},
            "PriorityClass": {**BUILT_IN_PRIORITIES},
        }
        self._defaults: list[tuple[int, str]] = []

    def learn(self, item: WorkloadPriorityClass | PriorityClass) -> None:
        self.are_given = True
        self._values[item.kind][item.key] = item.value
        if isinstance(item, PriorityClass) and item.global_default:
            self._defaults.append((item.value, item.key))

    def class_of(self, job: GenericJob, has_defaulting: bool) -> PriorityClassRef | None:
        name = job.labels.get(f"{PREFIX}priority-class")
        if name or (has_defaulting and "default" in self._values["WorkloadPriorityClass"]):
            return PriorityClassRef(kind="WorkloadPriorityClass", name=name or "default")
        of_pods = [role.template.spec.priority_class_name for role in job.roles]
        name = next(filter(None, [job.spec.priority_class(), *of_pods, min(self._defaults, default=(0, ""))[1]]), None)
        return PriorityClassRef(kind="PriorityClass", name=name) if name else None

    def has(self, wanted: PriorityClassRef) -> bool:
        return wanted.name in self._values[wanted.kind]

    def meant_by(self, missing: PriorityClassRef) -> PriorityClassRef | None:
        """The class of that name and the other kind, or else one that is spelt much like it."""
        for kind, values in self._values.items():
            if missing.name in values:
                return PriorityClassRef(kind=kind, name=missing.name)
        name = near(missing.name, self._values[missing.kind])
        return replace(missing, name=name) if name else None

    def with_priority(self, workload: Workload, subject: str) -> Workload:
        """With the value of its priority class filled in."""
        spec = workload.spec
        if spec.priority is not None or spec.priority_class_ref is None:
            return workload
        name, kind = spec.priority_class_ref.name, spec.priority_class_ref.kind
        if kind not in self._values:
            kind = "PriorityClass" if name in self._values["PriorityClass"] else "WorkloadPriorityClass"
        value = self._values[kind].get(name)
        if value is None:
            # A pod from a cluster carries its class's value.
            known = [each.template.spec.priority for each in spec.pod_sets if kind == "PriorityClass"]
            value = next((each for each in known if each is not None), None)
        if value is None and self.are_given:
            sentence = f"The {kind} {name}, which {{}} asks for, is not in the input. The replay uses priority 0."
            hint = did_you_mean(name, self._values[kind])
            self._remarks.notice("misconfiguration", "missing-priority-class", sentence + hint, subject)
        elif value is None:
            sentence = (
                "The input has no priority class at all, so those that jobs name were taken to be left out, and to "
                "have priority 0: {}. Add them with: kubectl get workloadpriorityclasses,priorityclasses -o yaml"
            )
            self._remarks.assume("no-priority-classes", sentence, f"{kind} {name}")
        reference = PriorityClassRef(group=_GROUPS[kind], kind=kind, name=name)
        return replace(workload, spec=replace(spec, priority=value or 0, priority_class_ref=reference))
