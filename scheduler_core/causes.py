"""Why a workload was not admitted, as typed records.

The engine records a cause, and `message` renders Kueue's status text from it, word for word. Our own
sentence is in `text/causes.py`. Real statuses are read into the same records by `intake/logs/statuses.py`,
which works from the same `TEXT`s. To add a cause, write its record here and list it in `Cause`.

Frames store a cause as an array: the name of its class, and then its fields. So a class is never renamed,
and a new field goes last and has a default. Amounts are millicores for cpu and whole units otherwise.
"""

from typing import ClassVar, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from scheduler_core.objects.quantity import spell

AMOUNTS = ("missing", "earlier", "requested", "capacity")  # The fields that are amounts of a record's `resource`.


class Worded(Struct, tag=True, array_like=True, frozen=True, cache_hash=True, gc=False):
    """A record with a text in Kueue's words."""

    TEXT: ClassVar[str] = ""

    def message(self) -> str:
        return self.TEXT.format_map(asdict(self))

    def parts(self) -> "tuple[Worded, ...]":
        """The single causes that it is made of."""
        return (self,)


T = TypeVar("T", bound=Worded)


class UnknownCause(Worded, frozen=True):
    """A real status, or the part of one, that has not been read into a record."""

    TEXT = "{text}"
    text: str


# Why a flavor is out: Kueue's `flavorassigner.findFlavorForPodSets` and `fitsResourceQuota`.


class QuotaShort(Worded, frozen=True):
    TEXT = "insufficient unused quota for {resource} in flavor {flavor}, {missing} more needed"
    resource: str
    flavor: str
    missing: int

    def message(self) -> str:
        return self.TEXT.format(resource=self.resource, flavor=self.flavor, missing=spell(self.resource, self.missing))


class OverCapacity(Worded, frozen=True):
    """More than the queue could have even with everything borrowed."""

    TEXT = (
        "insufficient quota for {resource} in flavor {flavor}, previously considered podsets requests ({earlier}) + "
        "current podset request ({requested}) > maximum capacity ({capacity})"
    )
    resource: str
    flavor: str
    earlier: int
    requested: int
    capacity: int

    def message(self) -> str:
        spelt = {name: spell(self.resource, getattr(self, name)) for name in ("earlier", "requested", "capacity")}
        return self.TEXT.format(resource=self.resource, flavor=self.flavor, **spelt)


class NotCovered(Worded, frozen=True):
    TEXT = "resource {resource} unavailable in ClusterQueue"
    resource: str


class NotNominated(Worded, frozen=True):
    TEXT = "skipping flavor {flavor} as it is not found in the nomination mapping for resource {resource}"
    flavor: str
    resource: str


class NotTheSliceFlavor(Worded, frozen=True):
    TEXT = "could not assign {flavor} flavor since the original workload is assigned: {original}"
    flavor: str
    original: str


class MissingFlavor(Worded, frozen=True):
    TEXT = "flavor {flavor} not found"
    flavor: str


class UntoleratedTaint(Worded, frozen=True):
    TEXT = "untolerated taint {{{key} {value} {effect} <nil>}} in flavor {flavor}"
    key: str
    value: str
    effect: str
    flavor: str


class AffinityMismatch(Worded, frozen=True):
    TEXT = "flavor {flavor} doesn't match node affinity"
    flavor: str


class TopologyRequired(Worded, frozen=True):
    TEXT = 'Flavor "{flavor}" supports only TopologyAwareScheduling'
    flavor: str


class TopologyUnsupported(Worded, frozen=True):
    TEXT = 'Flavor "{flavor}" does not support TopologyAwareScheduling'
    flavor: str


class TopologyNotReady(Worded, frozen=True):
    TEXT = 'Flavor "{flavor}" information missing in TAS cache'
    flavor: str


class LevelMissing(Worded, frozen=True):
    TEXT = 'Flavor "{flavor}" does not contain the requested level'
    flavor: str


# Why a pod set got no domains: Kueue's `TASFlavorSnapshot.findTopologyAssignment`.


class NoTopologyFlavor(Worded, frozen=True):
    TEXT = "failed to assign flavors to pod set {pod_set}: {text}"
    pod_set: str
    text: str


class BadTopologyRequest(Worded, frozen=True):
    TEXT = "{text}"
    text: str


class NoDomains(Worded, frozen=True):
    TEXT = "no topology domains at level: {level}"
    level: str


class TooFewFit(Worded, frozen=True):
    TEXT = 'topology "{topology}" allows to fit only {found} out of {wanted} {unit}(s)'
    topology: str
    found: int
    wanted: int
    unit: str  # pod or slice.


class NoneFit(Worded, frozen=True):
    TEXT = 'topology "{topology}" doesn\'t allow to fit any of {wanted} {unit}(s)'
    topology: str
    wanted: int
    unit: str


class SlicesDoNotFit(Worded, frozen=True):
    topology: str
    layers: tuple[tuple[int, int, str], ...]  # The slices that fit, those wanted, and their level.

    def message(self) -> str:
        layers = [f"{found}/{wanted} slice(s) fit on level {level}" for found, wanted, level in self.layers]
        return "; ".join([f'topology "{self.topology}" doesn\'t allow to fit', *layers])


class NodesExcluded(Worded, frozen=True):
    """Too little room, with the nodes that could take no pod at all."""

    cause: TooFewFit | NoneFit | SlicesDoNotFit
    nodes: int
    excluded: tuple[tuple[str, str, int], ...]  # Why, the taint or resource if it is one, and how many.

    def message(self) -> str:
        counts = [f'{why} "{what}": {count}' if what else f"{why}: {count}" for why, what, count in self.excluded]
        return f"{self.cause.message()}. Total nodes: {self.nodes}; excluded: {', '.join(sorted(counts))}"

    def parts(self) -> tuple[Worded, ...]:
        return (self.cause,)


# What became of a head in its cycle: Kueue's `Scheduler.nominate` and `processEntry`.


class Unassigned(Worded, frozen=True):
    """For each pod set that does not simply fit, why each flavor that was tried does not take it."""

    pod_sets: "tuple[tuple[str, tuple[Cause, ...]], ...]"

    def message(self) -> str:
        return unassigned_message([(name, [each.message() for each in causes]) for name, causes in self.pod_sets])

    def parts(self) -> tuple[Worded, ...]:
        return tuple(part for _, causes in self.pod_sets for each in causes for part in each.parts())


def unassigned_message(pod_sets: list[tuple[str, list[str]]]) -> str:
    return "; ".join([f"couldn't assign flavors to pod set {name}: {', '.join(sorted(why))}" for name, why in pod_sets])


class AwaitsVictims(Worded, frozen=True):
    TEXT = "{cause}. Pending the preemption of {victims} workload(s)"
    cause: "Cause | None"
    victims: int

    def message(self) -> str:
        return self.TEXT.format(cause=self.cause.message() if self.cause else "", victims=self.victims)

    def parts(self) -> tuple[Worded, ...]:
        return self.cause.parts() if self.cause else ()


class NamespaceMismatch(Worded, frozen=True):
    TEXT = "workload namespace doesn't match ClusterQueue selector"


class NoLongerFits(Worded, frozen=True):
    TEXT = "Workload no longer fits after processing another workload"


class VictimsOverlap(Worded, frozen=True):
    TEXT = "Workload has overlapping preemption targets with another workload"


class FitsAfterOthersPreempt(Worded, frozen=True):
    TEXT = VictimsOverlap.TEXT + ", but will fit after these preemptions complete"


class AdmissionBlocked(Worded, frozen=True):
    TEXT = "waiting for all admitted workloads to be in PodsReady condition"


# Errors in a workload's fields, in the form that Kubernetes' validation prints them.


class FieldErrors(Worded, frozen=True):
    heading: str  # One of the two below, or nothing for a device claim.
    errors: "tuple[Cause, ...]"

    INVALID: ClassVar[str] = "resources validation failed: "
    OUT_OF_RANGE: ClassVar[str] = "resources didn't satisfy LimitRange constraints: "

    def message(self) -> str:
        distinct = list(dict.fromkeys(each.message() for each in self.errors))
        return self.heading + (distinct[0] if len(distinct) == 1 else f"[{', '.join(distinct)}]")

    def parts(self) -> tuple[Worded, ...]:
        return self.errors


class OutOfBounds(Worded, frozen=True):
    path: str
    resources: tuple[str, ...]

    def message(self) -> str:
        return self.TEXT.format(path=self.path, resources='","'.join(self.resources))


class OverOwnLimit(OutOfBounds, frozen=True):
    TEXT = '{path}: Invalid value: ["{resources}"]: requests must not exceed its limits'


class AboveLimitRange(OutOfBounds, frozen=True):
    TEXT = '{path}: Invalid value: ["{resources}"]: requests must not be above the limitRange max'


class BelowLimitRange(OutOfBounds, frozen=True):
    TEXT = '{path}: Invalid value: ["{resources}"]: requests must not be below the limitRange min'


# Why the workload controller refuses a device claim: Kueue's `pkg/dra`.


class DraDisabled(Worded, frozen=True):
    TEXT = "Workload uses DRA resources but the KueueDRAIntegration feature gate is not enabled"


class DirectClaim(Worded, frozen=True):
    TEXT = "KueueDRAIntegration feature does not support use of resource claims"


class FractionalDevices(Worded, frozen=True):
    TEXT = '{path}: Invalid value: "{quantity}": extended resource quantity must be an integer'
    path: str
    quantity: str


class UnmappedDeviceClass(Worded, frozen=True):
    TEXT = '{path}: Not found: "DeviceClass {device_class} is not mapped in DRA configuration for podset {pod_set}"'
    path: str
    device_class: str
    pod_set: str


class ClaimError(Worded, frozen=True):
    path: str
    template: str


class MissingClaimTemplate(ClaimError, frozen=True):
    TEXT = (
        "{path}: Internal error: failed to get claim spec for ResourceClaimTemplate {template} in podset {pod_set}: "
        'ResourceClaimTemplate.resource.k8s.io "{template}" not found'
    )
    pod_set: str


class MissingDeviceClass(ClaimError, frozen=True):
    TEXT = (
        "{path}: Internal error: ResourceClaimTemplate {template}: failed to get DeviceClass {device_class}: "
        'DeviceClass.resource.k8s.io "{device_class}" not found'
    )
    device_class: str


class TooFewDevices(ClaimError, frozen=True):
    TEXT = (
        "{path}: Internal error: ResourceClaimTemplate {template}: insufficient matching devices for CEL selector "
        "in DeviceClass {device_class}: {found} device(s) match in the cluster but {wanted} requested"
    )
    device_class: str
    found: int
    wanted: int


class SelectorFailed(ClaimError, frozen=True):
    TEXT = (
        "{path}: Invalid value: null: ResourceClaimTemplate {template}: "
        "CEL evaluation failed for DeviceClass {device_class}: {text}"
    )
    device_class: str
    text: str


class FirstAvailableClaim(ClaimError, frozen=True):
    TEXT = (
        "{path}: Invalid value: null: ResourceClaimTemplate {template}: "
        "FirstAvailable device selection is not supported"
    )


class EmptyClaim(ClaimError, frozen=True):
    TEXT = "{path}: Invalid value: null: ResourceClaimTemplate {template}: Exactly must be set if FirstAvailable is nil"


class AdminAccessClaim(ClaimError, frozen=True):
    TEXT = "{path}: Invalid value: null: ResourceClaimTemplate {template}: AdminAccess is not supported"


class AllDevicesClaim(ClaimError, frozen=True):
    TEXT = "{path}: Invalid value: \"All\": ResourceClaimTemplate {template}: AllocationMode 'All' is not supported"


class UnknownAllocationMode(ClaimError, frozen=True):
    TEXT = '{path}: Invalid value: "{mode}": ResourceClaimTemplate {template}: unsupported allocation mode: {mode}'
    mode: str


# What keeps a workload from being a head: Kueue's `WorkloadReconciler.Reconcile`.


class Deactivated(Worded, frozen=True):
    TEXT = "The workload is deactivated"


class DeactivatedFor(Worded, frozen=True):
    TEXT = Deactivated.TEXT + " due to {reason}"
    reason: str


class Gated(Worded, frozen=True):
    TEXT = "Admission is gated by: {text}"
    text: str


class OnHold(Worded, frozen=True):
    TEXT = "{text}"
    text: str = "The workload is on hold"


class AwaitsReplacementPods(Worded, frozen=True):
    TEXT = "The workload waits for replacement pods"


class NotRequeued(Worded, frozen=True):
    TEXT = "Its Requeued condition is still false, with the reason {reason}"
    reason: str


class MissingQueue(Worded, frozen=True):
    TEXT = "{kind} {name} doesn't exist"
    kind: str  # LocalQueue or ClusterQueue.
    name: str


class InactiveQueue(Worded, frozen=True):
    TEXT = "{kind} {name} is inactive"
    kind: str
    name: str


Cause = (
    UnknownCause
    | QuotaShort
    | OverCapacity
    | NotCovered
    | NotNominated
    | NotTheSliceFlavor
    | MissingFlavor
    | UntoleratedTaint
    | AffinityMismatch
    | TopologyRequired
    | TopologyUnsupported
    | TopologyNotReady
    | LevelMissing
    | NoTopologyFlavor
    | BadTopologyRequest
    | NoDomains
    | TooFewFit
    | NoneFit
    | SlicesDoNotFit
    | NodesExcluded
    | Unassigned
    | AwaitsVictims
    | NamespaceMismatch
    | NoLongerFits
    | VictimsOverlap
    | FitsAfterOthersPreempt
    | AdmissionBlocked
    | FieldErrors
    | OverOwnLimit
    | AboveLimitRange
    | BelowLimitRange
    | DraDisabled
    | DirectClaim
    | FractionalDevices
    | UnmappedDeviceClass
    | MissingClaimTemplate
    | MissingDeviceClass
    | TooFewDevices
    | SelectorFailed
    | FirstAvailableClaim
    | EmptyClaim
    | AdminAccessClaim
    | AllDevicesClaim
    | UnknownAllocationMode
    | Deactivated
    | DeactivatedFor
    | Gated
    | OnHold
    | AwaitsReplacementPods
    | NotRequeued
    | MissingQueue
    | InactiveQueue
)


def parts_of(cause: Cause | None, kind: type[T]) -> list[T]:
    return [] if cause is None else [each for each in cause.parts() if isinstance(each, kind)]


def lacks_nodes(cause: Cause | None) -> bool:
    """Whether the topology has too little room for a pod set."""
    return cause is not None and any(isinstance(each, TooFewFit | NoneFit | SlicesDoNotFit) for each in cause.parts())


def is_retried(cause: Cause | None) -> bool:
    """Whether a refused claim is an internal error to Kueue, which keeps trying those."""
    if isinstance(cause, UnknownCause):
        return "Internal error" in cause.text
    retried = MissingClaimTemplate, MissingDeviceClass, TooFewDevices
    return cause is not None and any(isinstance(each, retried) for each in cause.parts())


class QueueFault(Struct, frozen=True, gc=False):
    """One reason why a ClusterQueue admits nothing: Kueue's `clusterQueue.inactiveReason`."""

    reason: Literal[
        "stopped",
        "terminating",
        "missing-flavor",
        "missing-check",
        "inactive-check",
        "multikueue-checks",
        "multikueue-and-provisioning",
        "missing-topology",
        "cohort-cycle",
    ]
    name: str = ""  # Of the object that the reason speaks of, or the stop policy.
    flavor: str = ""  # The one that names a missing Topology.
