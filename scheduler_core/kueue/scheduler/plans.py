"""What can be known about a demand in a queue before any usage is looked at.

A plan lists, in Kueue's order, the scans that flavor assignment makes and the flavors that
each may try, with taints, selectors and topology already judged. It holds until the objects change.
"""

from functools import lru_cache

from scheduler_core.causes import AffinityMismatch, Cause, MissingFlavor, NotTheSliceFlavor, UntoleratedTaint
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.cache.quota import SlotAmounts
from scheduler_core.kueue.charging.demand import Demand
from scheduler_core.kueue.messages import status_of
from scheduler_core.kueue.queueing.heads import Assignment
from scheduler_core.kueue.topology import asks_for_topology
from scheduler_core.objects.pods import NodeSelectorTerm, PodSpec
from scheduler_core.objects.queues import ResourceGroup
from scheduler_core.objects.selectors import term_matches, untolerated
from scheduler_core.objects.workloads import PodSet
from scheduler_core.trace.frames import PodSetGrant


class Option:
    """One flavor of one scan."""

    def __init__(self, index: int, flavor: str, slots: list[int], mismatch: Cause | None) -> None:
        self.index = index
        self.flavor = flavor
        self.slots = slots  # One for each of the scan's resources.
        self.mismatch = None if mismatch is None else status_of(mismatch)  # Why it is out whatever the quota.


class FlavorScan:
    """The choice of one flavor for all the requested resources of one resource group."""

    def __init__(self, resources: list[str], amounts: list[int], options: list[Option], is_covered: bool) -> None:
        self.resources = resources
        self.amounts = amounts
        self.options = options
        self.is_covered = is_covered


class Pick:
    """What one pod set is given by one combination of options."""

    def __init__(self, grant: PodSetGrant, usage: SlotAmounts, need: SlotAmounts) -> None:
        self.grant = grant
        self.alone = (grant,)
        self.flavors: dict[str, str] = grant.flavors
        self.usage = usage
        self.need = need  # What preemption makes room for: Kueue leaves out zeros there, and now `pods` too.


class PodSetPlan:
    def __init__(
        self, index: int, pod_set: PodSet, count: int, asked: dict[str, int], pod_requests: dict[str, int]
    ) -> None:
        self.index = index
        self.pod_set = pod_set
        self.name: str = pod_set.name
        self.count = count
        self.asked = asked
        self.requests = asked  # With `pods`, where the queue counts them.
        self.pod_requests = pod_requests
        self.group: str | None = pod_set.topology_request.pod_set_group_name if pod_set.topology_request else None
        self.wants_topology = False
        self.before: PodSetGrant | None = None  # What the slice that it replaces holds for it.
        self._picks: dict[int, Pick] = {}

    def pick(self, model: Model, scans: list[FlavorScan], chosen: list[Option]) -> Pick:
        """`chosen` has an option for each scan, or none at all if one of them failed."""
        combination = 0 if chosen else -1
        for index in range(len(chosen)):
            combination = combination * len(scans[index].options) + chosen[index].index
        pick = self._picks.get(combination)
        if pick is None:
            pick = self._picks[combination] = self._new_pick(model, scans, chosen)
        return pick

    def _new_pick(self, model: Model, scans: list[FlavorScan], chosen: list[Option]) -> Pick:
        """Follows `resolvePodSetFlavors` and `TotalRequestsFor`."""
        flavors: dict[str, str] = {}
        usage, need = SlotAmounts(), SlotAmounts()
        needed = self.asked if model.settings.search_ignores_pods else self.requests
        held: dict[str, int] = {}
        if self.before is not None:
            held = self.before.requests if model.settings.slice_reserves_growth else {}
            if model.settings.slice_preempts_for_growth:
                growth = self.count - self.before.count
                needed = {name: size * growth for name, size in per_pod(needed, self.count).items()}
        for scan, option in zip(scans, chosen, strict=False):
            # A group's leader may ask for nothing, and still has to be placed with its workers.
            follows_group = not self.requests and self.group is not None and model.is_topology_flavor(option.flavor)
            for resource, slot in zip(scan.resources, option.slots, strict=True):
                if resource in self.requests or follows_group:
                    flavors[resource] = option.flavor
                    usage.add(slot, self.requests.get(resource, 0) - held.get(resource, 0))
                    if needed.get(resource, 0):
                        need.add(slot, needed[resource])
        flavors = dict(sorted(flavors.items()))
        totals = dict(sorted(self.requests.items()))
        return Pick(PodSetGrant(self.name, self.count, flavors, totals), usage, need)


class GroupPlan:
    """Pod sets that must get the same flavors. Most are alone in theirs."""

    def __init__(self, members: list[PodSetPlan], scans: list[FlavorScan]) -> None:
        self.members = members
        self.scans = scans


class Probe:
    """A question to the quota tree whose answer was that there is room, at this borrowing height."""

    def __init__(self, slot: int, wanted: int, borrowing: int) -> None:
        self.slot = slot
        self.wanted = wanted
        self.borrowing = borrowing


class Plan:
    def __init__(self, demand: Demand, groups: list[GroupPlan]) -> None:
        self.demand = demand
        self.groups = groups
        # The last assignment that found room wherever it looked. It holds while the probes' answers do.
        self.easy: Assignment | None = None
        self.probes: list[Probe] = []
        self.wants_topology = any([member.wants_topology for group in groups for member in group.members])


def make_plan(
    model: Model, queue: Queue, demand: Demand, counts: list[int] | None, old_slice: tuple[PodSetGrant, ...] = ()
) -> Plan:
    """With `counts`, for that many pods of each pod set in place of all.

    With `old_slice`, for what an elastic job grows by, in the flavors that it has. Follows `findFlavorForPodSets`.
    """
    covering: dict[str, ResourceGroup] = {}
    for group in reversed(queue.spec.resource_groups):
        covering.update(dict.fromkeys(group.covered_resources, group))
    together: dict[str, list[PodSetPlan]] = {}
    for index, total in enumerate(demand.charge.pod_sets):
        count, asked = total.count, total.requests
        if counts is not None and count not in (0, counts[index]):
            asked = {resource: size // count * counts[index] for resource, size in asked.items()}
            count = counts[index]
        member = PodSetPlan(index, demand.pod_sets[index], count, asked, total.pod_requests)
        if index < len(old_slice):
            member.before = old_slice[index]
        if "pods" in covering:
            member.requests = {**asked, "pods": count}
        if not model.settings.placed_by_pod_spec:
            whole = member.requests if counts is None else total.requests
            member.pod_requests = per_pod(whole, total.count)
        member.wants_topology = model.settings.topology_aware and (
            queue.topology_only or asks_for_topology(member.pod_set)
        )
        together.setdefault(str(index) if member.group is None else member.group, []).append(member)
    return Plan(demand, [GroupPlan(members, _scans(model, queue, members, covering)) for members in together.values()])


def per_pod(totals: dict[str, int], count: int) -> dict[str, int]:
    """`PodSetResources.SinglePodRequests`: what one pod is charged, which older releases take for its use of a node."""
    return {name: total // max(1, count) for name, total in totals.items()}


def _scans(
    model: Model, queue: Queue, members: list[PodSetPlan], covering: dict[str, ResourceGroup]
) -> list[FlavorScan]:
    totals: dict[str, int] = {}
    for member in members:
        for resource, size in member.requests.items():
            held = 0 if member.before is None else member.before.requests.get(resource, 0)
            totals[resource] = totals.get(resource, 0) + size - held
    in_order = sorted(totals, key=_fnv)
    scans: list[FlavorScan] = []
    for resource in in_order:
        group = covering.get(resource)
        if group is None:
            if (totals[resource] or not model.settings.zero_needs_no_quota) and not model.settings.ignore_undeclared:
                scans.append(FlavorScan([resource], [totals[resource]], [], False))
        elif not any([resource in scan.resources for scan in scans]):
            resources = [each for each in in_order if covering.get(each) is group]
            options = [
                Option(
                    index,
                    each.name,
                    [model.slot(each.name, name) for name in resources],
                    _mismatch(model, queue, members, each.name, group),
                )
                for index, each in enumerate(group.flavors)
            ]
            scans.append(FlavorScan(resources, [totals[each] for each in resources], options, True))
    return scans


@lru_cache(maxsize=1024)
def _fnv(resource: str) -> int:
    """Kueue keeps requests sorted by this hash of their names, which decides the one that fails first.

    Follows `hashResourceName`.
    """
    value = 0xCBF29CE484222325
    for byte in resource.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def _mismatch(model: Model, queue: Queue, members: list[PodSetPlan], name: str, group: ResourceGroup) -> Cause | None:
    """Follows `checkFlavorForPodSets`."""
    flavor = model.flavors.get(name)
    if flavor is None:
        return MissingFlavor(name)
    keyed_by = [name] if model.settings.selector_by_flavor_keys else [each.name for each in group.flavors]
    keys = {key for each in keyed_by if each in model.flavors for key in model.flavors[each].spec.node_labels}
    for member in members:
        pod = member.pod_set.template.spec
        if model.settings.topology_aware:
            refusal = model.topologies.mismatch(member.pod_set, flavor, queue.topology_only, group.covered_resources)
            if refusal is not None:
                return refusal
        taint = untolerated(flavor.spec.node_taints, pod.tolerations + flavor.spec.tolerations)
        if taint is not None:
            return UntoleratedTaint(taint.key, taint.value, taint.effect, name)
        if not _suits(pod, flavor.spec.node_labels, keys):
            return AffinityMismatch(name)
        originals: dict[str, str] = {} if member.before is None else member.before.flavors
        for resource, original in originals.items():
            if resource in group.covered_resources and original != name:
                return NotTheSliceFlavor(name, original)
    return None


def _suits(pod: PodSpec, labels: dict[str, str], keys: set[str]) -> bool:
    """Kueue's `flavorSelector`: only what the pod says about these label keys counts."""
    if any([key in keys and labels.get(key) != value for key, value in pod.node_selector.items()]):
        return False
    affinity = pod.affinity.node_affinity if pod.affinity else None
    if affinity is None or affinity.required is None or not affinity.required.node_selector_terms:
        return True
    for term in affinity.required.node_selector_terms:
        relevant = tuple([each for each in term.match_expressions if each.key in keys])
        if not relevant or term_matches(NodeSelectorTerm(match_expressions=relevant), "", labels):
            return True
    return False
