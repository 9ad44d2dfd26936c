"""Annotations and messages are free text, so only those that scheduling reads or writes are kept.

Everything else that could be secret (env values, commands, ConfigMap data) has no
field in the structs, and is gone once an object is decoded.
"""

from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler_core.intake.schema.messages import stripped_message
from scheduler_core.nodes.argo.expressions import step_path
from scheduler_core.objects.meta import STAND_IN, Resource
from scheduler_core.objects.pods import CREATED_AFTER, PodTemplate
from scheduler_core.objects.workloads import ACTIVE_DEADLINE, REPLACED_ON_EVICTION, Workload

T = TypeVar("T", bound=Resource | PodTemplate)

_ARGO_STEP = "workflows.argoproj.io/node-name"  # It spells out the values that a step loops over.
_OF_KUEUE = """
    admission-gated-by elastic-job is-group-workload job-min-parallelism job-owner-gvk job-owner-name
    max-exec-time-seconds priority-class
    pod-group-fast-admission pod-group-name pod-group-serving pod-group-total-count pod-suspending-parent
    podset-group-name podset-preferred-topology podset-required-topology podset-slice-required-topology
    podset-slice-required-topology-constraints podset-slice-size podset-unconstrained-topology
    prebuilt-workload-name priority-boost queue-name role-hash workload workload-allowed-resource-flavors
    workload-slice-name workload-slice-replacement-for
"""
KEPT_ANNOTATIONS = frozenset(
    [
        *(f"kueue.x-k8s.io/{name}" for name in _OF_KUEUE.split()),
        ACTIVE_DEADLINE,
        CREATED_AFTER,
        REPLACED_ON_EVICTION,
        STAND_IN,
        "cluster.x-k8s.io/owner-name",
        "kubernetes.io/config.source",
        "ray.io/ft-enabled",
        "scheduling.k8s.io/group-name",
        _ARGO_STEP,
    ]
)


def kept_annotations(given: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in given.items() if key in KEPT_ANNOTATIONS}
    if isinstance(kept.get(_ARGO_STEP), str):
        kept[_ARGO_STEP] = step_path(kept[_ARGO_STEP])
    return kept


def stripped(item: T) -> T:
    """For an object that was decoded directly. `checking` strips every other one as it goes."""
    if item.metadata.annotations:
        item = replace(item, metadata=replace(item.metadata, annotations=kept_annotations(item.metadata.annotations)))
    status: Any = getattr(item, "status", None)
    given = getattr(status, "conditions", ())
    if given and any(each.message != stripped_message(each.message) for each in given):
        conditions = tuple(replace(each, message=stripped_message(each.message)) for each in status.conditions)
        item = replace(item, status=replace(status, conditions=conditions))
    if isinstance(item, Workload):
        for pod_set in item.spec.pod_sets:
            if pod_set.template.metadata.annotations:
                pod_sets = tuple(replace(each, template=stripped(each.template)) for each in item.spec.pod_sets)
                return replace(item, spec=replace(item.spec, pod_sets=pod_sets))
    return item
