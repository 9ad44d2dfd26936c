"""`undercharged`: by the dump's own ResourceClaims, a workload has more devices than its quota was charged for."""

from collections import Counter
from collections.abc import Iterator

from scheduler_core.analysis.facts import UnderchargeFacts
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.devices import ResourceClaim
from scheduler_core.objects.owners import OwnedPods
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import amounts, listed

_WHY = (
    "Kueue charges a workload by its claim templates when it queues it, and never looks at what is allocated. "
    "So a template that was replaced, or an update that Kueue missed, lets it use devices outside any quota."
)


def find(replayed: Replayed) -> Iterator[Finding]:
    cluster = replayed.input
    claims = [each for each in cluster.all(ResourceClaim) if each.status.allocation is not None]
    if not claims:
        return
    # Devices that are charged by counters or capacity are not counted one by one.
    mappings = [each for each in cluster.configuration.resources.device_class_mappings if not each.sources]
    resources = {name: mapping.name for mapping in mappings for name in mapping.device_class_names}
    holders = [each for each in cluster.all(Workload) if each.status.admission and not is_finished(each)]
    owned: dict[str, list[ResourceClaim]] = {}
    owners = _Owners(holders, cluster.all(Pod))
    for claim in claims:
        if key := owners.of(claim):
            owned.setdefault(key, []).append(claim)
    for workload in holders:
        allocated = Counter(
            resources[name] for claim in owned.get(workload.key, ()) for name in _classes(claim) if name in resources
        )
        charged = _charge(workload)
        if over := {name: count for name, count in sorted(allocated.items()) if count > charged.get(name, 0)}:
            yield _finding(workload, owned[workload.key], {name: charged.get(name, 0) for name in over}, over)


class _Owners:
    def __init__(self, workloads: list[Workload], pods: list[Pod]) -> None:
        owned = OwnedPods(pods)
        self._known = {pod.key for pod in pods}
        self._by_pod = {pod: workload.key for workload in workloads for pod in owned.of(workload)}
        self._by_job = {
            f"{each.metadata.namespace}/{owner.name}": each.key
            for each in workloads
            for owner in each.metadata.owner_references
        }

    def of(self, claim: ResourceClaim) -> str | None:
        """The one workload whose pods it is reserved for."""
        names = [each.name for each in claim.status.reserved_for if each.resource == "pods"]
        names = names or [each.name for each in claim.metadata.owner_references if each.kind == "Pod"]
        keys = {self._of_pod(f"{claim.metadata.namespace}/{name}") for name in names}
        return keys.pop() if len(keys) == 1 else None

    def _of_pod(self, key: str) -> str | None:
        """Without the Pod, its name has to do: its job's, then perhaps an index, then five random characters."""
        if key in self._known:
            return self._by_pod.get(key)
        stem = key[:-6] if key[-6:-5] == "-" else key
        job, _, index = stem.rpartition("-")
        return self._by_job.get(key) or self._by_job.get(stem) or (self._by_job.get(job) if index.isdigit() else None)


def _classes(claim: ResourceClaim) -> list[str]:
    """The DeviceClass of each device that it was given for its own use."""
    asked = {each.name: each.exactly for each in claim.spec.devices.requests if each.exactly}
    results = claim.status.allocation.devices.results if claim.status.allocation else ()
    given = [asked[each.request] for each in results if each.request in asked]
    return [each.device_class_name for each in given if not each.admin_access]


def _charge(workload: Workload) -> dict[str, int]:
    given = workload.status.admission.pod_set_assignments if workload.status.admission else ()
    return totals({name: amount(name, size) for name, size in each.resource_usage.items()} for each in given)


def _finding(
    workload: Workload, claims: list[ResourceClaim], charged: dict[str, int], allocated: dict[str, int]
) -> Finding:
    name = job_name(workload)
    return Finding(
        "undercharged",
        None,
        [workload.key],
        f"In the dump, {name} is charged {amounts(charged)}, but its ResourceClaims hold {amounts(allocated)}. "
        "Kueue counts the difference as free quota, and may admit workloads for devices that are taken.",
        title=f"{name} holds more devices than it is charged",
        evidence=[f"Its claims: {listed(sorted(each.metadata.name for each in claims))}.", _WHY],
        facts=UnderchargeFacts(cause="allocated-claims", charged=charged, allocated=allocated),
        source="input",
    )
