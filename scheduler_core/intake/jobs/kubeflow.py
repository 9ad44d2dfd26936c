"""The jobs of Kubeflow's training and MPI operators, which have a pod set for each replica type."""

from typing import ClassVar

from msgspec import field

from scheduler_core.intake.jobs.spec import KindSpec, Role
from scheduler_core.objects.meta import Count, Deadline, Metadata, Part
from scheduler_core.objects.pods import PodTemplate

_REPLICA_INDEX = "training.kubeflow.org/replica-index"


class Replicas(Part, kw_only=True, frozen=True):
    template: PodTemplate
    replicas: Count = 1


class SchedulingPolicy(Part, kw_only=True, frozen=True):
    priority_class: str = ""


class RunPolicy(Part, kw_only=True, frozen=True):
    scheduling_policy: SchedulingPolicy = SchedulingPolicy()
    active_deadline_seconds: Deadline = None


class KubeflowSpec(KindSpec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("master", "worker")

    by_type: dict[str, Replicas]
    run_policy: RunPolicy = RunPolicy()

    def roles(self, metadata: Metadata) -> list[Role]:
        given = {name.lower(): replicas for name, replicas in self.by_type.items()}
        if unknown := sorted(given.keys() - set(self.ORDER)):
            raise ValueError(f"{unknown[0]} is not a replica type of this kind. It has {', '.join(self.ORDER)}.")
        return [
            Role(name, given[name].template, given[name].replicas, _REPLICA_INDEX)
            for name in self.ORDER
            if name in given
        ]

    def priority_class(self) -> str:
        return self.run_policy.scheduling_policy.priority_class

    def deadline(self) -> int | None:
        return self.run_policy.active_deadline_seconds


class PyTorchSpec(KubeflowSpec, kw_only=True, frozen=True):
    by_type: dict[str, Replicas] = field(name="pytorchReplicaSpecs")


class MpiSpec(KubeflowSpec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("launcher", "worker")

    by_type: dict[str, Replicas] = field(name="mpiReplicaSpecs")


class TensorFlowSpec(KubeflowSpec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("chief", "master", "ps", "worker", "evaluator")

    by_type: dict[str, Replicas] = field(name="tfReplicaSpecs")


class XgBoostSpec(KubeflowSpec, kw_only=True, frozen=True):
    by_type: dict[str, Replicas] = field(name="xgbReplicaSpecs")


class PaddleSpec(KubeflowSpec, kw_only=True, frozen=True):
    by_type: dict[str, Replicas] = field(name="paddleReplicaSpecs")


class JaxSpec(KubeflowSpec, kw_only=True, frozen=True):
    ORDER: ClassVar[tuple[str, ...]] = ("worker",)

    by_type: dict[str, Replicas] = field(name="jaxReplicaSpecs")
