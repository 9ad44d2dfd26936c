"""Our own words for a cause."""

from collections.abc import Iterable

from scheduler_core import causes
from scheduler_core.causes import Cause, OutOfBounds, OverCapacity, QueueFault, Worded, parts_of
from scheduler_core.text.wording import devices_first, in_words, listed

# Each follows the workload's name. A report's `facts.topic` is a place in this table, so new rows go last.
_CLAUSES: dict[type[Worded], str] = {
    causes.OverCapacity: "",  # See `_too_big`.
    causes.NotCovered: "asks for {0.resource}, for which the queue has no quota",
    causes.UntoleratedTaint: "does not tolerate the taint {0.key} of flavor {0.flavor}",
    causes.AffinityMismatch: "has a node selector or affinity that rules out flavor {0.flavor}",
    causes.LevelMissing: "asks for a topology level that flavor {0.flavor} does not have",
    causes.TopologyUnsupported: "asks for topology, which flavor {0.flavor} does not have",
    causes.TopologyRequired: "asks for no topology, which flavor {0.flavor} requires",
    causes.TooFewFit: "needs {0.wanted} {0.unit}s together where Topology {0.topology} fits only {0.found}",
    causes.NoneFit: "has {0.unit}s that fit nowhere in Topology {0.topology}",
    causes.AboveLimitRange: "asks for more {resources} than the LimitRange allows",
    causes.BelowLimitRange: "asks for less {resources} than the LimitRange allows",
    causes.OverOwnLimit: "requests more {resources} than its own limit",
    causes.UnmappedDeviceClass: (
        "claims DeviceClass {0.device_class}, which is not in the configuration's deviceClassMappings"
    ),
    causes.MissingClaimTemplate: "names ResourceClaimTemplate {0.template}, which is not in the input",
    causes.AllDevicesClaim: "claims devices with allocationMode: All (in {0.template}), which Kueue cannot count",
    causes.FirstAvailableClaim: "claims devices with firstAvailable (in {0.template}), which Kueue cannot count",
    causes.AdminAccessClaim: "claims devices with adminAccess (in {0.template}), which Kueue does not support",
    causes.TooFewDevices: "has a device selector (in {0.template}) that matches {0.found} of the {0.wanted} needed",
    causes.DirectClaim: "names a ResourceClaim directly, and Kueue counts only templates",
    causes.DraDisabled: "claims devices while the KueueDRAIntegration gate is off",
    causes.MissingDeviceClass: "claims DeviceClass {0.device_class} (in {0.template}), which is not in the input",
    causes.FractionalDevices: "asks for {0.quantity} of a device, which is no whole number",
    causes.SlicesDoNotFit: "has groups of pods that do not fit together in Topology {0.topology}",
    causes.NotNominated: "was nominated for another flavor than {0.flavor} earlier in the cycle, and may not change",
    causes.NamespaceMismatch: "is in a namespace that the queue's namespaceSelector rules out",
    causes.MissingFlavor: "cannot use flavor {0.flavor}, which does not exist",
    causes.TopologyNotReady: "cannot use flavor {0.flavor}, whose Topology does not exist",
    causes.MissingQueue: "waits for {0.kind} {0.name}, which does not exist",
    causes.InactiveQueue: "waits in {0.kind} {0.name}, which is inactive",
    causes.NoDomains: "has no node to go to",
    causes.NoLongerFits: "lost the free quota to another workload of the same cycle",
    causes.QuotaShort: "",  # See `_short`.
    causes.NotTheSliceFlavor: "can grow only in flavor {0.original}, where it runs already",
}
_PLACES = {kind: place for place, kind in enumerate(_CLAUSES)}
_TOPICS = _PLACES[causes.DraDisabled] + 1  # The rows after these share the empty topic.
_DEACTIVATIONS = {
    "RequeuingLimitExceeded": "its pods were not ready in time too often",
    "AdmissionCheck": "an admission check rejected it",
    "MaximumExecutionTimeExceeded": "it ran past its maximum execution time",
}
_QUEUE_FAULTS = {
    "stopped": "is stopped (stopPolicy: {0.name})",
    "terminating": "is terminating",
    "missing-flavor": "references missing ResourceFlavor {0.name}",
    "missing-check": "references missing AdmissionCheck {0.name}",
    "inactive-check": "references inactive AdmissionCheck {0.name}",
    "multikueue-checks": "may have only one MultiKueue check, for all its flavors",
    "multikueue-and-provisioning": "has both a MultiKueue and a ProvisioningRequest check",
    "missing-topology": "references missing Topology {0.name} through flavor {0.flavor}",
    "cohort-cycle": "is in cohort {0.name}, whose parents form a cycle",
}


def clause(cause: Cause | None, *, lasting: bool = False) -> str:
    """What follows the workload's name: `does not tolerate the taint gpu of flavor h100`.

    With `lasting`, a passing lack of quota is told only if there is nothing else to tell.
    """
    if cause is None:
        return "is turned down with no reason given"
    known = [each for each in cause.parts() if _CLAUSES.get(type(each))]
    known.sort(key=lambda each: (_PLACES[type(each)], each.message()))
    reasons = [*_too_big(parts_of(cause, OverCapacity)), *map(_single, known)]
    if not (lasting and reasons):
        reasons = _short(cause) + reasons
    return listed(dict.fromkeys(reasons)) if reasons else f"is turned down with: {cause.message()}"


def topic(cause: Cause | None) -> str:
    """Tells sorts of cause apart, so that a long list of one does not hide another."""
    places = [_PLACES.get(type(each), _TOPICS) for each in parts_of(cause, Worded)]
    return str(min((each for each in places if each < _TOPICS), default=""))


def deactivation(reason: str) -> str:
    """What follows the name of an inactive workload. `reason` is Kueue's, if it was Kueue's doing."""
    why = _DEACTIVATIONS.get(reason)
    return f"was deactivated because {why}" if why else "is deactivated (spec.active: false)"


def inactivity(faults: Iterable[QueueFault]) -> str:
    """What follows the name of a ClusterQueue that admits nothing."""
    return ", ".join(_QUEUE_FAULTS[each.reason].format(each) for each in faults)


def _single(part: Worded) -> str:
    return _CLAUSES[type(part)].format(part, resources=listed(part.resources) if isinstance(part, OutOfBounds) else "")


def _too_big(found: list[OverCapacity]) -> list[str]:
    """The one resource that rules out the most flavors, against the roomiest of them."""
    short: dict[str, list[tuple[int, str, int]]] = {}
    for each in found:
        short.setdefault(each.resource, []).append((each.capacity, each.flavor, each.earlier + each.requested))
    if not short:
        return []
    resource = max(devices_first(short), key=lambda name: len(short[name]))
    most, flavor, needed = max(short[resource])
    best = f", the best of {len(short[resource])}," if len(short[resource]) > 1 else ""
    return [
        f"needs {in_words(resource, needed)} where flavor {flavor}{best} can give at most {in_words(resource, most)}"
    ]


def _short(cause: Cause) -> list[str]:
    return [
        f"is {in_words(each.resource, each.missing)} short in flavor {each.flavor}"
        for each in parts_of(cause, causes.QuotaShort)
    ]
