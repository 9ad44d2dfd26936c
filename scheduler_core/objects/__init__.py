"""Kubernetes objects, cut down to what scheduling needs."""

from typing import Any

import msgspec

from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.devices import DeviceObject
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.nodes import NodeLayerObject
from scheduler_core.objects.pods import LimitRange, Namespace, Node, Pod, PriorityClass, RuntimeClass
from scheduler_core.objects.queues import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    Topology,
    WorkloadPriorityClass,
)
from scheduler_core.objects.workloads import Workload

Object = (
    Configuration
    | ResourceFlavor
    | Topology
    | Cohort
    | ClusterQueue
    | LocalQueue
    | AdmissionCheck
    | WorkloadPriorityClass
    | Workload
    | Namespace
    | Node
    | Pod
    | LimitRange
    | RuntimeClass
    | PriorityClass
    | DeviceObject
    | NodeLayerObject
)

# The encoder leaves defaults out, but the API wants these in each item of such a list.
_REQUIRED: dict[str, dict[str, Any]] = {
    "podSets": {"name": "main", "count": 1},
    "podSetAssignments": {"name": "main"},
    "topologySpreadConstraints": {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"},
}


def to_document(item: Resource) -> dict[str, Any]:
    """The object as a manifest that can be read again."""
    document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(item))
    if isinstance(item, PriorityClass | WorkloadPriorityClass):
        document.setdefault("value", 0)
    for group in document.get("spec", {}).get("resourceGroups", ()):
        for quota in (each for flavor in group.get("flavors", ()) for each in flavor.get("resources", ())):
            quota.setdefault("nominalQuota", 0)
    _add_required(document)
    return {"apiVersion": item.API_VERSION, **document}


def _add_required(mapping: dict[str, Any]) -> None:
    for key, value in mapping.items():
        if isinstance(value, dict):
            _add_required(value)
        elif isinstance(value, list) and key not in ("withItems", "parameters"):  # Argo's free-form data.
            for index, each in enumerate(value):
                if isinstance(each, dict):
                    _add_required(each)
                    value[index] = _REQUIRED.get(key, {}) | each
