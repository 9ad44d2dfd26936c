"""A Workload with other pod sets."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from scheduler_core.objects.workloads import PodSet, Workload


def with_pod_sets(workload: Workload, edit: Callable[[PodSet], PodSet]) -> Workload:
    return replace(workload, spec=replace(workload.spec, pod_sets=tuple(map(edit, workload.spec.pod_sets))))


def with_pod(pod_set: PodSet, **fields: Any) -> PodSet:
    return replace(pod_set, template=replace(pod_set.template, spec=replace(pod_set.template.spec, **fields)))
