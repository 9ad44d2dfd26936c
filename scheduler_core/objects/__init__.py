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


def to_document(item: Resource) -> dict[str, Any]:
    """The object as a manifest that can be read again."""
    document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(item))
    return {"apiVersion": item.API_VERSION, **document}
