"""From a Workload's pod templates to the quota that it is charged.

Kueue first adjusts a copy of the workload (overhead, LimitRange defaults, limits for
missing requests), and later totals that copy. The two steps are separate here too,
because the objects that they read can change in between.

Most workloads of a big cluster share a few shapes, so each answer is worked out once
for a shape and shared: never change a returned dict. A search replays much the same
cluster many times, so chargers with the same settings and objects share their answers too.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from scheduler_core.causes import Cause, UnknownCause
from scheduler_core.kueue.charging.devices import DeviceCharge, Devices, RefusedClaim
from scheduler_core.kueue.charging.limits import Limits
from scheduler_core.kueue.charging.requests import as_quota, exact, pod_amounts, pod_requests, rounded, summed
from scheduler_core.kueue.settings import Settings
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.devices import DeviceClass, ResourceClaimTemplate, ResourceSlice
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import LimitRange, RuntimeClass
from scheduler_core.objects.quantity import MAX_AMOUNT
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.trace.frames import PodSetGrant

_ENCODER = msgspec.msgpack.Encoder()
_MOST_ENCODINGS = 2_000
_MOST_SHARED_SHAPES = 20_000


@dataclass(frozen=True)
class PodSetCharge:
    name: str
    count: int  # Without the reclaimable pods.
    requests: dict[str, int]  # The quota for all `count` pods.
    pod_requests: dict[str, int]  # What one pod takes on a node.
    is_tied: bool = False  # Kueue's map order decides `requests`.


@dataclass(frozen=True)
class Charge:
    pod_sets: tuple[PodSetCharge, ...]
    refusal: Cause | None = None  # Why the workload controller refuses the DRA claims.
    invalid: Cause | None = None  # Why the scheduler rejects the requests.
    gaps: tuple[str, ...] = ()  # What is not modelled about this charge.


class _Shape:
    """The answers for one list of pod sets in one namespace."""

    def __init__(self, needs_dra: bool) -> None:
        self.needs_dra = needs_dra
        self.is_adjusted = False
        self.adjusted: tuple[PodSet, ...] | None = None  # Stays None if adjusting changes nothing.
        self.charge: Charge | None = None


@lru_cache(maxsize=4)
def _shapes_in(context: bytes) -> dict[tuple[str, bytes], _Shape]:
    return {}


class Charger:
    def __init__(self, configuration: Configuration, settings: Settings) -> None:
        self._config = configuration.resources
        self._settings = settings
        self._devices = Devices(self._config.device_class_mappings, settings)
        self._limit_ranges: dict[str, dict[str, LimitRange]] = {}
        self._runtime_classes: dict[str, RuntimeClass] = {}
        self._context = repr((self._config, settings)).encode()  # All that an answer depends on, but the shape.
        self._shapes: dict[tuple[str, bytes], _Shape] | None = None
        self._namespaces: set[str] = set()  # Those with objects that bear on a charge.
        self._encodings: dict[int, tuple[bytes, object]] = {}  # By the id of pod sets, which this keeps alive.
        self._last_workload: Workload | None = None
        self._last_shape = _Shape(False)

    def apply(self, item: Resource) -> None:
        """Take note of a new or changed object. Kinds that do not bear on a charge are ignored."""
        if isinstance(item, LimitRange):
            self._limit_ranges.setdefault(item.metadata.namespace, {})[item.metadata.name] = item
        elif isinstance(item, RuntimeClass):
            self._runtime_classes[item.metadata.name] = item
        elif isinstance(item, DeviceClass):
            self._devices.classes[item.metadata.name] = item
        elif isinstance(item, ResourceClaimTemplate):
            self._devices.templates[item.key] = item
        elif isinstance(item, ResourceSlice):
            self._devices.slices[item.key] = item
        else:
            return
        self._namespaces.add(item.metadata.namespace)
        self._context = hashlib.sha256(self._context + _ENCODER.encode(item)).digest()
        self._shapes = None
        self._last_workload = None

    def adjust(self, workload: Workload) -> Workload:
        """Kueue's `AdjustResources`. The same object comes back if nothing changes."""
        shape = self._shape(workload)
        if not shape.is_adjusted:
            limits = self._limits(workload.metadata.namespace)
            adjusted = tuple(self._adjust(pod_set, limits) for pod_set in workload.spec.pod_sets)
            shape.adjusted = None if adjusted == workload.spec.pod_sets else adjusted
            shape.is_adjusted = True
        if shape.adjusted is None:
            return workload
        return replace(workload, spec=replace(workload.spec, pod_sets=shape.adjusted))

    def needs_dra(self, workload: Workload) -> bool:
        """Whether the workload reaches its queue only through the controller's DRA step.

        Follows `NeedsDRAReconcile`.
        """
        return self._shape(workload).needs_dra

    def charge(self, workload: Workload) -> Charge:
        """What an adjusted workload asks of its queue. With a refusal, the devices are left out."""
        shape = self._shape(workload)
        if workload.status.reclaimable_pods:
            charge = self._charge(workload, shape.needs_dra)
        elif shape.charge is None:
            charge = shape.charge = self._charge(workload, shape.needs_dra)
        else:
            charge = shape.charge
        return _with_recorded_refusal(charge, workload) if charge.gaps else charge

    def charge_without_dra(self, workload: Workload) -> Charge:
        """The charge on the paths by which Kueue queues a workload without its DRA step."""
        return self._charge(workload, False) if self.needs_dra(workload) else self.charge(workload)

    def held(self, workload: Workload) -> tuple[PodSetCharge, ...]:
        """What the admission in an adjusted workload's status holds, less its reclaimable pods.

        Follows `totalRequestsFromAdmission`.
        """
        admission = workload.status.admission
        if admission is None:
            return ()
        pod_sets = {pod_set.name: pod_set for pod_set in workload.spec.pod_sets}
        held: list[PodSetCharge] = []
        for assignment in admission.pod_set_assignments:
            pod_set = pod_sets.get(assignment.name, PodSet(count=0))
            count = pod_set.count if assignment.count is None else assignment.count
            usage = rounded(exact(assignment.resource_usage))
            remaining = self._count(workload, pod_set)
            if 0 <= remaining < count:
                usage = {name: total // count * remaining for name, total in usage.items()}
                count = remaining
            held.append(PodSetCharge(assignment.name, count, usage, pod_amounts(pod_set.template.spec)))
        return tuple(held)

    def within_counts(self, workload: Workload, grants: tuple[PodSetGrant, ...]) -> tuple[PodSetGrant, ...]:
        """Kueue counts a reservation only for as many pods as the workload still has.

        Follows `totalRequestsFromAdmission`.
        """
        counts = {pod_set.name: self._count(workload, pod_set) for pod_set in workload.spec.pod_sets}
        return tuple([_for_at_most(counts.get(grant.name, 0), grant) for grant in grants])

    def _shape(self, workload: Workload) -> _Shape:
        if workload is not self._last_workload:
            namespace, pod_sets = workload.metadata.namespace, workload.spec.pod_sets
            key = (namespace if namespace in self._namespaces else "", self._encoded(pod_sets))
            if self._shapes is None:
                self._shapes = _shapes_in(self._context)
                if len(self._shapes) > _MOST_SHARED_SHAPES:
                    self._shapes.clear()
            shape = self._shapes.get(key)
            if shape is None:
                shape = self._shapes[key] = _Shape(self._devices.are_used_by(pod_sets))
            self._last_workload, self._last_shape = workload, shape
        return self._last_shape

    def _encoded(self, pod_sets: tuple[PodSet, ...]) -> bytes:
        known = self._encodings.get(id(pod_sets))
        if known is None:
            if len(self._encodings) > _MOST_ENCODINGS:
                self._encodings.clear()
            known = self._encodings[id(pod_sets)] = (_ENCODER.encode(pod_sets), pod_sets)
        return known[0]

    def _limits(self, namespace: str) -> Limits:
        ranges = self._limit_ranges.get(namespace, {})
        return Limits([ranges[name] for name in sorted(ranges)])

    def _adjust(self, pod_set: PodSet, limits: Limits) -> PodSet:
        """Follows `handlePodOverhead`."""
        pod = limits.fill(pod_set.template.spec)
        runtime = self._runtime_classes.get(pod.runtime_class_name or "")
        if runtime is not None and runtime.overhead is not None and not pod.overhead:
            pod = replace(pod, overhead=runtime.overhead.pod_fixed)
        return replace(pod_set, template=replace(pod_set.template, spec=pod))

    def _count(self, workload: Workload, pod_set: PodSet) -> int:
        """Follows `podSetsCountsAfterReclaim`."""
        done = sum(each.count for each in workload.status.reclaimable_pods if each.name == pod_set.name)
        return max(pod_set.count - done, 0) if done and self._settings.reclaimable_pods else pod_set.count

    def _charge(self, workload: Workload, with_devices: bool) -> Charge:
        namespace, pod_sets = workload.metadata.namespace, workload.spec.pod_sets
        devices = [DeviceCharge() for _ in pod_sets]
        refusal: Cause | None = None
        if with_devices:
            try:
                devices = self._devices.charge(namespace, pod_sets)
            except RefusedClaim as refused:
                refusal = refused.cause
        return Charge(
            tuple(self._total(workload, pod_set, devices[index]) for index, pod_set in enumerate(pod_sets)),
            refusal,
            self._limits(namespace).rejection(pod_sets),
            tuple(sorted({gap for each in devices for gap in each.gaps})),
        )

    def _total(self, workload: Workload, pod_set: PodSet, devices: DeviceCharge) -> PodSetCharge:
        """Follows `totalRequestsFromPodSets`."""
        count, requests = self._count(workload, pod_set), pod_requests(pod_set.template.spec)
        counted, is_tied = as_quota(requests, self._config, self._settings)
        quota = {name: size for name, size in counted.items() if name not in devices.replaced}
        one_pod = rounded(summed(quota, devices.added))
        totals = {name: min(max(size, 0) * count, MAX_AMOUNT) for name, size in one_pod.items()}
        return PodSetCharge(pod_set.name, count, totals, rounded(requests), is_tied)


def _for_at_most(count: int, grant: PodSetGrant) -> PodSetGrant:
    if not 0 <= count < grant.count:
        return grant
    requests = {name: total // grant.count * count for name, total in grant.requests.items()}
    return replace(grant, count=count, requests=requests)


def _with_recorded_refusal(charge: Charge, workload: Workload) -> Charge:
    """Where a claim cannot be judged here, a refusal that Kueue wrote in the status stands."""
    for condition in workload.status.conditions:
        if (
            condition.type == "QuotaReserved"
            and condition.status == "False"
            and ".resourceClaims[" in condition.message
        ):
            return Charge(charge.pod_sets, UnknownCause(condition.message), charge.invalid, charge.gaps)
    return charge
