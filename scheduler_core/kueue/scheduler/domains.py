"""Where flavor assignment meets topology: which pod sets need domains, and what finding none means."""

from msgspec.structs import replace

from scheduler_core.causes import NoTopologyFlavor
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.charging import pod_amounts
from scheduler_core.kueue.messages import NO_STATUS, status_of
from scheduler_core.kueue.queueing.heads import FIT, NO_FIT, PREEMPT, Assignment
from scheduler_core.kueue.scheduler.plans import PodSetPlan, per_pod
from scheduler_core.kueue.topology import Request, TopologyPlacement, TopologyUsage
from scheduler_core.kueue.topology.records import in_order
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.trace.evidence import Attempt, TopologyTrial
from scheduler_core.trace.frames import Domain, PodSetGrant


def place(model: Model, queue: Queue, members: list[PodSetPlan], assignment: Assignment, note: Attempt | None) -> None:
    """Find domains for an assignment that has its flavors. Failing that, lower its mode. Follows `assignFlavors`."""
    requests = _requests(model, queue, members, assignment)
    if assignment.mode == NO_FIT or not requests:
        return
    assignment.requests = requests
    without_room: set[str] = set()
    if assignment.mode == FIT:
        now = model.topologies.place(requests)
        if note is not None:
            note.topology.append(TopologyTrial("now", now))
        if now.failure is None:
            _accept(model, assignment, now)
            return
        assignment.mode, without_room = PREEMPT, {now.failure.pod_set}
        assignment.complain(now.failure.pod_set, [status_of(now.failure.cause)])
    emptied = model.topologies.place(requests, True)
    if note is not None:
        note.topology.append(TopologyTrial("empty", emptied))
    if emptied.failure is not None:
        assignment.mode = NO_FIT
        return
    # The quota may be free and the nodes not, so every resource of these pod sets counts as short.
    names = {request.pod_set.name for request in requests} if model.settings.topology_search_for_all else without_room
    short = set(assignment.short)
    for grant in assignment.grants:
        if grant.name in names:
            short.update([model.slot(flavor, resource) for resource, flavor in grant.flavors.items()])
    assignment.short = sorted(short)


def place_after_preemption(model: Model, assignment: Assignment, note: Attempt | None) -> None:
    """Choose the domains that a preemptor keeps from later entries. With no victims, as if nothing ran.

    Follows `updateAssignmentForTAS`.
    """
    requests, victims = assignment.requests or [], assignment.victims
    if victims is None:
        _accept(model, assignment, model.topologies.place(requests, True))
        return
    for holding in victims.holdings:
        model.take_away(holding, True)
    placement = model.topologies.place(requests)
    for holding in victims.holdings:
        model.put_back(holding, True)
    if note is not None:
        note.topology.append(TopologyTrial("after-preemption", placement))
    _accept(model, assignment, placement)


def held_by(model: Model, workload: WorkloadState) -> list[TopologyUsage]:
    """The room on nodes that a workload's reservation takes. Follows `Info.TASUsage`."""
    held: list[TopologyUsage] = []
    for grant in workload.grants or ():
        if grant.topology is not None and model.settings.topology_aware:
            specs = [each.template.spec for each in workload.adjusted.spec.pod_sets if each.name == grant.name]
            by_spec = len(specs) > 0 and model.settings.node_use_counts_once
            amounts = pod_amounts(specs[0]) if by_spec else per_pod(grant.requests, grant.count)
            flavors = sorted({flavor for flavor in grant.flavors.values() if model.is_topology_flavor(flavor)})
            held += [TopologyUsage(flavor, grant.topology, amounts) for flavor in flavors]
    return held


def without_node(model: Model, workload: WorkloadState, host: str) -> tuple[PodSetGrant, ...] | None:
    """Its grants with the pods of a failed node placed elsewhere. None if there is no room for them.

    Follows `FindTopologyAssignmentsForFlavor` and `mergeTopologyAssignments`.
    """
    pod_sets = {each.name: each for each in workload.adjusted.spec.pod_sets}
    requests: list[Request] = []
    kept: dict[str, list[Domain]] = {}
    for grant in workload.grants or ():
        lost = sum([each.count for each in grant.topology or () if each.values[-1:] == (host,)])
        flavors = sorted({flavor for flavor in grant.flavors.values() if model.topologies.is_ready(flavor)})
        if lost and flavors and grant.name in pod_sets:
            pod_set = pod_sets[grant.name]
            kept[grant.name] = [each for each in grant.topology or () if each.values[-1:] != (host,)]
            asked = Request(pod_set, lost, flavors[0], pod_amounts(pod_set.template.spec))
            request = model.topologies.replacement(asked, kept[grant.name])
            if request is None:
                return None
            requests.append(request)
    placement = model.topologies.place(requests)
    if placement.failure is not None or not requests:
        return None
    grants: list[PodSetGrant] = []
    for grant in workload.grants or ():
        counts: dict[tuple[str, ...], int] = {}
        for domain in [*kept.get(grant.name, []), *placement.domains.get(grant.name, ())]:
            counts[domain.values] = counts.get(domain.values, 0) + domain.count
        merged = in_order([Domain(values, count) for values, count in counts.items()])
        grants.append(replace(grant, topology=merged) if grant.name in kept else grant)
    return tuple(grants)


def _requests(model: Model, queue: Queue, members: list[PodSetPlan], assignment: Assignment) -> list[Request]:
    """Follows `WorkloadsTopologyRequests`."""
    by_index: dict[int, Request] = {}
    for member, grant in zip(members, assignment.grants, strict=True):
        if not member.wants_topology or grant.count == 0:
            continue
        flavors = sorted({flavor for flavor in grant.flavors.values() if model.topologies.is_ready(flavor)})
        if len(flavors) == 1:
            if flavors[0] not in queue.delays_topology:
                by_index[member.index] = Request(member.pod_set, grant.count, flavors[0], member.pod_requests)
            continue
        if flavors:
            error = f"more than one TAS flavor assigned: {', '.join(flavors)}"
        elif any([model.topologies.is_ready(flavor) for flavor in queue.spec.flavor_names]):
            error = "no TAS flavor assigned"
        else:
            error = "workload requires Topology, but there is no TAS cache information"
        assignment.mode = NO_FIT
        if assignment.status is NO_STATUS:
            assignment.status = status_of(NoTopologyFlavor(grant.name, error))
    return [by_index[index] for index in sorted(by_index)]


def _accept(model: Model, assignment: Assignment, placement: TopologyPlacement) -> None:
    """`Assignment.UpdateForTASResult`."""
    assignment.grants = tuple(
        [
            PodSetGrant(grant.name, grant.count, grant.flavors, grant.requests, placement.domains.get(grant.name))
            for grant in assignment.grants
        ]
    )
    usage = placement.usage if model.settings.node_use_counts_once else _use_for_each_resource(model, assignment)
    assignment.domains = usage or None


def _use_for_each_resource(model: Model, assignment: Assignment) -> list[TopologyUsage]:
    """`ComputeTASNetUsage` in older releases: a pod set's whole charge, once for each resource that has a flavor."""
    usage: list[TopologyUsage] = []
    for grant in assignment.grants:
        if grant.topology is not None:
            flavors = {name: flavor for name, flavor in grant.flavors.items() if model.topologies.is_ready(flavor)}
            amounts = per_pod({name: grant.requests.get(name, 0) for name in flavors}, grant.count)
            usage += [TopologyUsage(flavor, grant.topology, amounts) for flavor in flavors.values()]
    return usage
