"""What the input lacks, where a status shows that the cluster has it.

A workload's status tells how far it got: into its queue, past the namespace selector, up to the quota. If
the replay turns it down sooner for want of an object, the dump is partial and the cluster is not at fault.
"""

from collections.abc import Iterable, Iterator

from scheduler_core import causes
from scheduler_core.analysis.dumped import why_pending
from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.inventory import local_queue_of
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import Cause, Worded, parts_of
from scheduler_core.intake.commands import GET_CONFIGURATION
from scheduler_core.intake.logs.statuses import pending_cause, resolved
from scheduler_core.objects.meta import STAND_IN, Resource, condition_is
from scheduler_core.objects.pods import Namespace, Node
from scheduler_core.objects.queues import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    Topology,
)
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import first_few, listed, verb

LEFT_OUT, DIFFERS = "left-out", "status-differs"
CONFIGURATION_APPLIED = "configuration-applied"  # A kind of assumption.

# How far a workload has come when it meets a cause.
_NO_QUEUE, _CLAIMS, _NAMESPACE, _REQUESTS, _FLAVORS, _QUOTA = range(6)
NO_NODES = causes.NoDomains, causes.TooFewFit, causes.NoneFit, causes.SlicesDoNotFit
_NO_ROOM = causes.QuotaShort, causes.TooFewFit, causes.NoneFit, causes.SlicesDoNotFit
_IN_CYCLE = causes.AwaitsVictims, causes.NoLongerFits, causes.VictimsOverlap, causes.FitsAfterOthersPreempt
_OF_CLAIMS = causes.ClaimError, causes.UnmappedDeviceClass, causes.DirectClaim, causes.DraDisabled


def needs_of(replayed: Replayed, queue: ClusterQueue) -> Iterator[tuple[type[Resource], str]]:
    """The objects without which a ClusterQueue is inactive."""
    objects = replayed.objects
    for group in queue.spec.resource_groups:
        for quotas in group.flavors:
            yield ResourceFlavor, quotas.name
            flavor = objects.of(ResourceFlavor).get(quotas.name)
            if flavor is not None and flavor.spec.topology_name and objects.settings.topology_aware:
                yield Topology, flavor.spec.topology_name
    for rule in queue.spec.admission_checks_strategy.admission_checks:
        yield AdmissionCheck, rule.name


class Absences:
    """Is told of each refusal before it becomes a misconfiguration, and sets aside those that a status refutes."""

    def __init__(self, replayed: Replayed) -> None:
        self._replayed = replayed
        is_applied = any(each.kind == CONFIGURATION_APPLIED for each in replayed.cluster.reading.assumptions)
        self._applies = replayed.last_edit < 0 and not is_applied  # After an edit, the statuses are of another cluster.
        self._lacking: dict[str, set[str]] = {}  # `Kind/key`, with the workloads that wait for want of it.
        self.refuted: dict[str, Cause] = {}  # The replay's refusals that a status contradicts, with nothing absent.
        self.excused: set[str] = set()
        if self._applies:
            for key, workload in replayed.waiting.items():
                if workload.status.conditions and (standing := replayed.end.workloads.get(key)):
                    self.excuses(key, resolved(standing.cause))

    def excuses(self, key: str, cause: Cause | None) -> bool:
        """Whether the replay has this cause to turn a waiting workload down only because the input is partial."""
        workload = self._replayed.waiting.get(key)
        if not self._applies or cause is None or workload is None or not _got_past(workload, cause):
            return False
        missing = [name for part in parts_of(cause, Worded) for name in self._missing(workload, part)]
        for name in missing:
            self.add(name, [key])
        # Kueue looks at the nodes after the quota, so a status that lacks quota says nothing about them.
        if not missing and not any(isinstance(part, NO_NODES) for part in cause.parts()):
            self.refuted[key] = cause
        return bool(missing)

    def covers(self, name: str, stuck: list[str], needers: Iterable[ClusterQueue | LocalQueue] = ()) -> bool:
        """Whether a missing object exists, by the status of a workload or of a queue that needs it."""
        is_needed = any(condition_is(each.status.conditions, "Active", "True") for each in needers)
        if name not in self._lacking and not (self._applies and is_needed):
            return False
        self.add(name, stuck)
        return True

    def add(self, name: str, stuck: list[str]) -> None:
        self._lacking.setdefault(name, set()).update(stuck)
        self.excused.update(stuck)

    def _missing(self, workload: Workload, part: Worded) -> list[str]:
        objects, namespace = self._replayed.objects, workload.metadata.namespace
        queue = objects.of(ClusterQueue).get(objects.queue_of(workload))
        unconfigured = ["Configuration"] if self._replayed.cluster.reading.configuration == "assumed" else []
        match part:
            case causes.MissingQueue():
                return [f"{part.kind}/{local_queue_of(workload) if part.kind == 'LocalQueue' else part.name}"]
            case causes.MissingClaimTemplate():
                return [f"ResourceClaimTemplate/{namespace}/{part.template}"]
            case causes.MissingDeviceClass():
                return [f"DeviceClass/{part.device_class}"]
            case causes.UnmappedDeviceClass() | causes.NotCovered() | causes.DraDisabled():
                return unconfigured
            case _ if queue is None or condition_is(queue.status.conditions, "Active", "False"):
                return []
            case causes.InactiveQueue(kind="ClusterQueue"):
                needs = needs_of(self._replayed, queue)
                return [f"{kind.__name__}/{name}" for kind, name in needs if name not in objects.of(kind)]
            case causes.NamespaceMismatch() if queue.spec.namespace_selector is not None:
                return [] if namespace in objects.of(Namespace) else [f"Namespace/{namespace}"]
            case causes.TopologyUnsupported() if _stands_in(objects.of(ResourceFlavor).get(part.flavor)):
                return [f"ResourceFlavor/{part.flavor}"]
            case causes.NoDomains() if not objects.of(Node):
                return ["Node"]
            case causes.OverCapacity() if self._is_alone_in_cohort(queue):
                return [f"Cohort/{queue.spec.cohort_name}"]
        return []

    def _is_alone_in_cohort(self, queue: ClusterQueue) -> bool:
        objects, cohort = self._replayed.objects, queue.spec.cohort_name
        members = sum(each.spec.cohort_name == cohort for each in objects.of(ClusterQueue).values())
        return bool(cohort) and members == 1 and cohort not in objects.of(Cohort)

    def findings(self) -> Iterator[Finding]:
        by_kind: dict[str, list[str]] = {}
        for name in sorted(self._lacking):
            by_kind.setdefault(name.partition("/")[0], []).append(name)
        for kind, names in by_kind.items():
            yield self._finding(kind, names, sorted({key for name in names for key in self._lacking[name]}))

    def _finding(self, kind: str, names: list[str], keys: list[str]) -> Finding:
        replayed = self._replayed
        what = {"Node": "the Nodes", "Configuration": "Kueue's Configuration", "Cohort": "the rest of cohort {}"}.get(
            kind, f"{kind} {{}}"
        ).format(listed(name.partition("/")[2] for name in names))
        told = {key: why_pending(replayed.waiting[key]) for key in keys if replayed.waiting[key].status.conditions}
        said = [f"In the dump, {replayed.name(key)} {why}." for key, why in told.items()]
        summary = f"The statuses show that the cluster has {what}, which the input lacks"
        summary += f", so the replay cannot tell what becomes of {replayed.names(keys)}." if keys else "."
        return Finding(
            "not-reproduced",
            None,
            keys,
            " ".join([*said[:1], summary, f"Add the output of: {_command([kind])}"]),
            title=f"The input lacks {what}",
            severity="warning" if keys else "note",
            evidence=first_few(said[1:]),
            facts=ObjectFacts(cause=LEFT_OUT, objects=names),
            source="input",
        )


def note_stand_ins(replayed: Replayed) -> None:
    made = [
        each
        for kind in (ResourceFlavor, AdmissionCheck, LocalQueue)
        for each in replayed.objects.of(kind).values()
        if _stands_in(each)
    ]
    if not made:
        return
    names = [f"{each.kind} {each.key}" for each in made]
    text = (
        f"The input lacks {listed(names)}, and the statuses show that {verb(names, 'it exists', 'they exist')}. "
        f"The replay uses {verb(names, 'a stand-in', 'stand-ins')}, with no settings but those that a status names. "
        f"Add the output of: {_command(list(dict.fromkeys(each.kind for each in made)))}"
    )
    replayed.assumptions["stand-ins"] = text


def _stands_in(item: Resource | None) -> bool:
    return item is not None and STAND_IN in item.metadata.annotations


def _command(kinds: list[str]) -> str:
    if kinds == ["Configuration"]:
        return GET_CONFIGURATION
    odd = {"Cohort": "cohorts,clusterqueues", "Topology": "topologies", "DeviceClass": "deviceclasses"}
    return f"kubectl get {','.join(odd.get(kind, f'{kind.lower()}s') for kind in kinds)} -A -o yaml"


def _got_past(workload: Workload, refusal: Cause) -> bool:
    stage = _stage(refusal)
    if isinstance(refusal, causes.Unassigned):
        stage = _FLAVORS  # The caller has found that it does not fit even alone.
    return stage is not None and stage < _reached(workload)


def _reached(workload: Workload) -> int:
    stated = pending_cause(workload)
    stage = None if stated is None else _stage(stated)
    if stage is not None:
        return stage
    if condition_is(workload.status.conditions, "Evicted", "True"):
        return _QUOTA
    # Only the scheduler writes a charge, so a workload that has one has been a head.
    return _NAMESPACE if workload.status.resource_requests else _NO_QUEUE


def _stage(cause: Cause) -> int | None:
    """None for a cause that does not tell."""
    parts = cause.parts()
    if isinstance(cause, (*_IN_CYCLE, causes.AdmissionBlocked)) or any(isinstance(each, _NO_ROOM) for each in parts):
        return _QUOTA
    if isinstance(cause, causes.Unassigned | causes.NoTopologyFlavor):
        return _FLAVORS
    if isinstance(cause, causes.MissingQueue | causes.InactiveQueue):
        return _NO_QUEUE
    if isinstance(cause, causes.NamespaceMismatch):
        return _NAMESPACE
    if any(isinstance(each, causes.OutOfBounds) for each in parts):
        return _REQUESTS
    return _CLAIMS if any(isinstance(each, _OF_CLAIMS) for each in parts) else None


def is_refusal(cause: Cause | None) -> bool:
    """Whether a status says that the scheduler or the controller turned the workload down, as things stood."""
    return (
        cause is not None and not isinstance(cause, (*_IN_CYCLE, causes.AdmissionBlocked)) and _stage(cause) is not None
    )
