"""`not-modelled`: what the input uses and the engine does not follow, with the workloads that it affects."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from scheduler_core.analysis.facts import Facts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.cache.model import MULTIKUEUE, PROVISIONING
from scheduler_core.kueue.charging import pod_amounts
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.gates import can_set_gate, default_gates
from scheduler_core.kueue.releases import UNFOLLOWED, release_of
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, ResourceFlavor
from scheduler_core.objects.workloads import REPLACEMENT_FOR, PodSet, Workload

# Gates that can change a decision, and that the engine holds at their default.
FIXED_GATES = {
    "FastQuotaReleaseInPodIntegration": "Quota is released after the Scenario's evictionSeconds either way.",
    "HierarchicalCohorts": "Cohort objects are followed either way.",
    "SchedulerLibraryIntegration": "Nodes are filtered by Kueue's own rules.",
    "TASBalancedPlacement": "Pods are packed into domains, and not spread evenly.",
    "TASRespectNodeAffinityPreferred": "Preferred node affinity does not sway the choice of domains.",
    "UnadmittedWorkloadsExplicitStatus": "Its extra status writes do not wake the workload controller here.",
    "UnadmittedWorkloadsObservability": "Its extra status writes do not wake the workload controller here.",
    "VectorizedResourceRequests": "A pod set's resources are tried in the order that they have with the gate on.",
}


def find(replayed: Replayed) -> Iterator[Finding]:
    for check in (_gates, _release_differences, _queue_features, _workload_features, _failed_nodes, _charges):
        yield from check(replayed)


def _gap(replayed: Replayed, cause: str, title: str, summary: str, workloads: Iterable[Workload]) -> Finding:
    keys = sorted({workload.key for workload in workloads if not is_finished(workload)})
    severity = "warning" if keys else "note"
    return Finding("not-modelled", None, keys, summary, title, severity, facts=Facts(cause=cause), source="input")


def _gates(replayed: Replayed) -> Iterator[Finding]:
    release = release_of(replayed.cluster.scenario)
    for gate, is_on in sorted(replayed.objects.configuration.feature_gates.items()):
        if gate in FIXED_GATES and can_set_gate(release, gate) and is_on != default_gates(release)[gate]:
            summary = (
                f"The feature gate {gate} is {'on' if is_on else 'off'}, which is not modelled. {FIXED_GATES[gate]}"
            )
            every = replayed.objects.versions(Workload)
            affected = _in_queues(replayed, _topology_queues(replayed)) if gate.startswith("TAS") else every
            yield _gap(replayed, "gate", f"Feature gate {gate} is not modelled", summary, affected)


def _release_differences(replayed: Replayed) -> Iterator[Finding]:
    """Behaviours that the engine always has, and that the release lacks."""
    release = release_of(replayed.cluster.scenario).name
    for behaviour in UNFOLLOWED:
        users = _USERS.get(behaviour.name)
        if users is None or getattr(replayed.objects.settings, behaviour.name):
            continue
        if affected := [each for each in users(replayed) if not is_finished(each)]:
            summary = (
                f"The replay has a behaviour that Kueue {release} lacks{' with these gates' if behaviour.gates else ''}"
                f" (#{behaviour.pr}). {behaviour.summary}"
            )
            gap = _gap(replayed, "release", f"A difference of Kueue {release} is not modelled", summary, affected)
            yield replace(gap, topic=behaviour.name)


def _with_pod_set(replayed: Replayed, test: Callable[[PodSet], object]) -> list[Workload]:
    return [each for alike in replayed.objects.by_shape if any(map(test, alike[0].spec.pod_sets)) for each in alike]


def _end_in_flight(replayed: Replayed) -> list[Workload]:
    events = [event for event in replayed.cluster.scenario.events if event.inflight]
    keys = {event.finish for event in events}
    keys |= {event.apply.key for event in events if isinstance(event.apply, Workload) and not event.apply.spec.active}
    return [each for each in replayed.objects.versions(Workload) if each.key in keys]


def _share_by_usage(replayed: Replayed) -> list[Workload]:
    queues = {key for key, queue in replayed.objects.of(ClusterQueue).items() if queue.spec.admission_scope}
    return _in_queues(replayed, queues) if replayed.objects.settings.admission_fair_sharing else []


def _are_multiplied(replayed: Replayed) -> list[Workload]:
    inputs = {rule.input for rule in replayed.objects.configuration.resources.transformations if rule.multiply_by}
    return _with_pod_set(replayed, lambda each: inputs & pod_amounts(each.template.spec).keys()) if inputs else []


def _placed_with(replayed: Replayed, test: Callable[[PodSet], object]) -> list[Workload]:
    queues = _topology_queues(replayed) if replayed.objects.settings.topology_aware else set()
    return [each for each in _with_pod_set(replayed, test) if replayed.objects.queue_of(each) in queues]


def _has_required_affinity(pod_set: PodSet) -> bool:
    affinity = pod_set.template.spec.affinity
    return bool(affinity and affinity.node_affinity and affinity.node_affinity.required)


def _has_layers(pod_set: PodSet) -> bool:
    return bool(pod_set.topology_request and pod_set.topology_request.podset_slice_required_topology_constraints)


def _mix_topology_flavors(replayed: Replayed) -> list[Workload]:
    entries = [entry for frame in replayed.frames if frame.cycle for entry in frame.cycle.entries]
    keys = {
        entry.workload
        for entry in entries
        if any(grant.topology and len(set(grant.flavors.values())) > 1 for grant in entry.pod_sets or ())
    }
    return [each for each in replayed.objects.versions(Workload) if each.key in keys]


# By row of `UNFOLLOWED`: the workloads that it bears on.
_USERS: dict[str, Callable[[Replayed], list[Workload]]] = {
    "negative_requests_are_zero": lambda replayed: _with_pod_set(
        replayed, lambda each: any(size < 0 for size in pod_amounts(each.template.spec).values())
    ),
    "pod_level_defaults": lambda replayed: _with_pod_set(replayed, lambda each: each.template.spec.resources),
    "ended_head_is_dropped": _end_in_flight,
    "usage_penalty_by_workload": _share_by_usage,
    "transformations_multiply": _are_multiplied,
    "topology_follows_affinity": lambda replayed: _placed_with(replayed, _has_required_affinity),
    "topology_beside_other_flavors": _mix_topology_flavors,
    "topology_layers": lambda replayed: _placed_with(replayed, _has_layers),
}


def _in_queues(replayed: Replayed, names: set[str]) -> list[Workload]:
    return [each for each in replayed.objects.versions(Workload) if replayed.objects.queue_of(each) in names]


def _topology_queues(replayed: Replayed) -> set[str]:
    flavors = {key for key, flavor in replayed.objects.of(ResourceFlavor).items() if flavor.spec.topology_name}
    return replayed.objects.queues_with(flavors)


def _checked_by(replayed: Replayed, controller: str) -> set[str]:
    checks = {
        key for key, check in replayed.objects.of(AdmissionCheck).items() if check.spec.controller_name == controller
    }
    return {
        key
        for key, queue in replayed.objects.of(ClusterQueue).items()
        if any(rule.name in checks for rule in queue.spec.admission_checks_strategy.admission_checks)
    }


def _queue_features(replayed: Replayed) -> Iterator[Finding]:
    if queues := _checked_by(replayed, MULTIKUEUE):
        summary = "MultiKueue's worker clusters are not replayed: its check is treated as any other admission check."
        yield _gap(replayed, "multikueue", "MultiKueue is not modelled", summary, _in_queues(replayed, queues))
    if queues := _checked_by(replayed, PROVISIONING) & _topology_queues(replayed):
        summary = "With a ProvisioningRequest, Kueue assigns topology in a second pass, which is not replayed."
        yield _gap(replayed, "second-pass", "Delayed topology is not modelled", summary, _in_queues(replayed, queues))
    queues = {key for key, each in replayed.objects.of(ClusterQueue).items() if each.spec.concurrent_admission_policy}
    if queues and replayed.objects.settings.concurrent_admission:
        summary = "Each workload is admitted to one flavor, with no variants, and never moves to a better one."
        title = "Concurrent admission is not modelled"
        yield _gap(replayed, "concurrent-admission", title, summary, _in_queues(replayed, queues))


def _workload_features(replayed: Replayed) -> Iterator[Finding]:
    settings, every = replayed.objects.settings, replayed.objects.versions(Workload)
    if settings.slices_keep_nodes and settings.elastic_jobs:
        placed = _in_queues(replayed, _topology_queues(replayed))
        if slices := [each for each in placed if REPLACEMENT_FOR in each.metadata.annotations]:
            summary = (
                "With ElasticJobsViaWorkloadSlicesWithTAS, a slice keeps its nodes. Here all its pods get new ones."
            )
            yield _gap(replayed, "elastic", "The topology of elastic jobs is not modelled", summary, slices)
    honours_gates = settings.concurrent_admission or settings.orchestrated_preemption
    if honours_gates and (gated := [each for each in every if each.spec.preemption_gates]):
        summary = "A workload with preemption gates preempts as if they were open."
        yield _gap(replayed, "preemption-gates", "Preemption gates are not modelled", summary, gated)


def _failed_nodes(replayed: Replayed) -> Iterator[Finding]:
    objects = replayed.objects
    if not objects.settings.node_replacement or objects.versions(Node):
        return
    if affected := [each for each in objects.versions(Workload) if each.status.unhealthy_nodes]:
        summary = "Kueue replaces a failed node, or evicts. The input has no Nodes, so here the failed one is kept."
        yield _gap(
            replayed, "node-replacement", "A failed node cannot be replaced without the Nodes", summary, affected
        )


def _charges(replayed: Replayed) -> Iterator[Finding]:
    gaps: dict[str, list[Workload]] = {}
    objects = replayed.objects
    for workloads in objects.by_shape:
        if objects.charger.needs_dra(workloads[0]):
            for workload in workloads:
                for gap in () if is_finished(workload) else objects.charge(workload).gaps:
                    gaps.setdefault(gap, []).append(workload)
    for gap, workloads in gaps.items():
        summary = f"A device claim is not fully modelled: {gap}. It is accepted, unless its status shows a refusal."
        yield _gap(replayed, "devices", "A device claim is not fully modelled", summary, workloads)
