"""Which levers might meet a goal. Nothing here knows that one will: only a replay can say so."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import (
    STRATEGY_SETS,
    Proposal,
    Replace,
    SetField,
    SetGate,
    SetRetryLimit,
    SetStrategies,
)
from scheduler_core.analysis.experiments.fixes import levers
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.levers import (
    DRASTIC,
    LAST_RESORT,
    LOCAL,
    WIDE,
    Lever,
    Owner,
    Shortage,
    Site,
    set_on,
    switch,
)
from scheduler_core.analysis.experiments.fixes.patches import kubectl
from scheduler_core.analysis.experiments.trials import Outcome
from scheduler_core.analysis.facts import IllegalPreemptionFacts, LoopFacts
from scheduler_core.analysis.inventory import local_queue_of
from scheduler_core.analysis.quotas import nominal
from scheduler_core.cluster import Cluster
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.pods import Namespace
from scheduler_core.objects.queues import ClusterQueue, LocalQueue
from scheduler_core.objects.workloads import Workload

MOST_WORKLOADS = 4  # Of one finding, to derive changes from.
MOST_FLAVORS = 4
MOST_NEIGHBOURS = 3
RESTART = "It takes a restart of Kueue, and holds for every queue."
FAIR_GATES = ("FairSharingPreemptWithinNominal", "FairSharingPrioritizeNonBorrowing")
ORDER_GATES = ("PrioritizePreemptorWorkloads", "SchedulerTimestampPreemptionBuffer", "PrioritySortingWithinCohort")
# The next gentler value of each preemption policy, short of Never.
_NARROWER = {"Any": "LowerPriority", "LowerOrNewerEqualPriority": "LowerPriority"}
_RETRY_LIMIT = 3


def levers_for(cluster: Cluster, goal: Goal, before: Outcome) -> list[Lever]:
    """Gentlest first, and one of each family before any second, since a budget cuts off the end."""
    found = [lever for lever in _levers(cluster, goal, before) if lever.starts]
    unique = {repr(lever.proposals(lever.starts[0])): lever for lever in found}
    seen: Counter[str] = Counter()
    places = []
    for index, lever in enumerate(unique.values()):
        places.append(((lever.harm >= DRASTIC, seen[lever.family], lever.harm, index), lever))
        seen[lever.family] += 1
    return [lever for _, lever in sorted(places, key=lambda each: each[0])]


def _levers(cluster: Cluster, goal: Goal, before: Outcome) -> Iterator[Lever]:
    finding = goal.finding
    if finding is not None and goal.is_about_pods:
        from scheduler_core.analysis.placement.fixes import candidates  # Slow to import.

        yield from map(_as_lever, candidates(cluster, finding))
        return
    site = Site(cluster, before)
    workloads = site.workloads(goal.workloads)
    if goal.is_about_preemption:
        yield from _against_evictions(site, goal, workloads)
    elif finding is not None and finding.kind == "stale-requests":
        yield from _queueing(site.queues_of(workloads), "BestEffortFIFO")
    else:
        kind = finding.kind if finding else ""
        # Those behind a blocked head fit already, so only the head is worth helping.
        for workload in workloads[: 1 if kind == "head-of-line-blocking" else MOST_WORKLOADS]:
            if queue := site.queue_of(workload):
                yield from _for_waiting(site, workload, queue, kind)


def _for_waiting(site: Site, workload: Workload, queue: ClusterQueue, kind: str) -> Iterator[Lever]:
    if kind == "misconfiguration":  # It would wait in an empty cluster too, so its rivals do not matter.
        helpful = _room(site, workload, queue)
    else:
        helpful = _towards_admission(site, workload, queue, may_yield=kind == "head-of-line-blocking")
    obstacles = tuple(_obstacles(site, workload, queue))
    if not obstacles:
        yield from helpful
        return
    # As one family, a further change is listed only if clearing the obstacles is not enough.
    yield replace_fields(_as_lever(obstacles[-1]), family="obstacles", prerequisites=obstacles[:-1])
    for lever in helpful:
        yield replace_fields(lever, family="obstacles", harm=max(lever.harm, WIDE), prerequisites=obstacles)


def _as_lever(proposal: Proposal) -> Lever:
    return Lever(proposal.summary, proposal.harm, lambda _: proposal)


def _against_evictions(site: Site, goal: Goal, workloads: list[Workload]) -> Iterator[Lever]:
    facts = goal.finding.facts if goal.finding else None
    preemptors, victims = list[Workload](), list[Workload]()
    if isinstance(facts, LoopFacts):
        preemptors, victims = site.workloads(facts.preemptors), site.workloads(facts.victims)
    elif isinstance(facts, IllegalPreemptionFacts):
        preemptors, victims = site.workloads([facts.preemptor]), site.workloads([facts.victim])
    if facts and facts.cause == "PodsReadyTimeout":
        yield switch("retries", WIDE, SetRetryLimit(_RETRY_LIMIT), caveat=RESTART)
    if preemptors:
        yield from _configuration(site)
        yield from _preemption_policies(site, site.queues_of(preemptors))
        for workload in [*preemptors[:MOST_WORKLOADS], *victims[:MOST_WORKLOADS]]:
            yield from _standing(site, workload, is_victim=workload not in preemptors)
    for workload in (preemptors or workloads)[:MOST_WORKLOADS]:
        if site.is_patchable(workload):
            yield switch("deactivation", LAST_RESORT, set_on(workload, "active", False))


def _configuration(site: Site) -> Iterator[Lever]:
    fair = site.objects.configuration.fair_sharing
    for strategies in STRATEGY_SETS if fair else ():
        if fair and strategies != (fair.preemption_strategies or STRATEGY_SETS[-1]):
            yield switch("strategies", WIDE, SetStrategies(strategies), size=1, caveat=RESTART)
    for place, gate in enumerate((*ORDER_GATES, *(FAIR_GATES if fair else ()))):
        yield switch("gate", WIDE, SetGate(gate, not site.objects.gates[gate]), size=2 + place / 10, caveat=RESTART)


def _preemption_policies(site: Site, queues: list[ClusterQueue]) -> Iterator[Lever]:
    for queue in queues[:MOST_WORKLOADS]:
        for field, value in _policies(queue).items():
            caveat = f"ClusterQueue {queue.key} loses this way of preempting for all its workloads."
            if value in _NARROWER:
                yield switch("narrower preemption", WIDE, set_on(queue, field, _NARROWER[value]), size=2.5)
            if value != "Never":
                yield switch("no preemption", DRASTIC, set_on(queue, field, "Never"), size=1, caveat=caveat)
    neighbours = list({each.key: each for queue in queues for each in site.tree(queue)}.values())
    for group in (queues, neighbours):
        edits = [
            set_on(each, name, "Never") for each in group for name, old in _policies(each).items() if old != "Never"
        ]
        if edits:
            yield switch("no preemption", DRASTIC, *edits, size=len(edits), caveat="These queues never preempt again.")


def _policies(queue: ClusterQueue) -> dict[str, str]:
    preemption = queue.spec.preemption
    return {
        "borrowWithinCohort": preemption.borrow_within_cohort.policy,
        "withinClusterQueue": preemption.within_cluster_queue,
        "reclaimWithinCohort": preemption.reclaim_within_cohort,
    }


def _standing(site: Site, workload: Workload, is_victim: bool) -> Iterator[Lever]:
    """What makes one side of a contest win or lose for good, or makes room for both."""
    queue = site.queue_of(workload)
    if queue is None:
        return
    for up in (True, False):
        for owner in site.borrowers_on_path(queue) if site.is_fair else ():
            yield levers.weight(owner, up)
        if site.is_patchable(workload) and (up or not is_victim):
            yield levers.priority(workload, site.in_tree(queue), up)
    yield from _room(site, workload, queue)


def _towards_admission(site: Site, workload: Workload, queue: ClusterQueue, may_yield: bool) -> Iterator[Lever]:
    """`may_yield` says that it is enough for the workload to get out of the way."""
    yield from _queueing([queue, *site.tree(queue)], "BestEffortFIFO")
    yield from _queueing([queue], "StrictFIFO")
    yield from _room(site, workload, queue)
    if any(workload.key in loop.workloads for loop in site.before.loops):
        yield from _configuration(site)
    rights = _rights(site, queue)
    for place, edits in enumerate(rights):
        caveat = f"Every workload of ClusterQueue {queue.key} may then preempt in this way."
        yield switch("more preemption", WIDE, *edits, size=1 + place / 10, caveat=caveat)
    for owner in site.borrowers_on_path(queue) if site.is_fair else ():
        yield levers.weight(owner, up=True)
    if site.is_patchable(workload):
        rivals = site.in_tree(queue)
        for edits in [(), *rights[:2]]:
            yield levers.priority(workload, rivals, True, *edits)
        if may_yield:
            yield levers.priority(workload, rivals, False)
            yield switch("deactivation", LAST_RESORT, set_on(workload, "active", False))


def _obstacles(site: Site, workload: Workload, queue: ClusterQueue) -> Iterator[Proposal]:
    """Changes that clear what keeps it from even being considered."""
    local = site.objects.of(LocalQueue).get(local_queue_of(workload))
    stopped = [each for each in (local, queue) if each is not None and each.spec.stop_policy != "None"]
    edits = [SetField(each.kind, each.key, "stopPolicy", "None") for each in stopped]
    if not workload.spec.active and site.is_patchable(workload):
        edits.append(set_on(workload, "active", True))
    if edits:
        yield Proposal("", tuple(edits))
    name = workload.metadata.namespace
    namespace = site.objects.of(Namespace).get(name, Namespace(metadata=Metadata(name=name)))
    wanted = queue.spec.namespace_selector.match_labels if queue.spec.namespace_selector else {}
    missing = {key: value for key, value in wanted.items() if namespace.metadata.labels.get(key) != value}
    if missing and "kubernetes.io/metadata.name" not in missing:
        pairs = [f"{key}={value}" for key, value in missing.items()]
        labelled = replace(namespace, metadata=replace(namespace.metadata, labels=namespace.metadata.labels | missing))
        summary = f"Label namespace {name} with {', '.join(pairs)}, which ClusterQueue {queue.key} selects"
        command = kubectl("label", "namespace", name, "", "--overwrite", "--", *pairs)
        yield Proposal(summary, (Replace((labelled,)),), command)


def _queueing(queues: list[ClusterQueue], strategy: str) -> Iterator[Lever]:
    caveat = {
        "BestEffortFIFO": "Small workloads may then keep passing a large one.",
        "StrictFIFO": "A head that does not fit then holds up its whole queue.",
    }[strategy]
    for queue in [each for each in queues if each.spec.queueing_strategy != strategy][:MOST_NEIGHBOURS]:
        yield switch("queueing", LOCAL, set_on(queue, "queueingStrategy", strategy), caveat=caveat)


def _rights(site: Site, queue: ClusterQueue) -> list[tuple[SetField, ...]]:
    """The ways of preempting that the queue does not have yet, narrowest first."""
    policies, rights = _policies(queue), list[tuple[SetField, ...]]()
    if policies["withinClusterQueue"] == "Never":
        rights.append((set_on(queue, "withinClusterQueue", "LowerPriority"),))
    if not queue.spec.cohort_name:
        return rights
    wider = {"Never": ("LowerPriority", "Any"), "LowerPriority": ("Any",)}.get(policies["reclaimWithinCohort"], ())
    rights += [(set_on(queue, "reclaimWithinCohort", value),) for value in wider]
    if policies["borrowWithinCohort"] == "Never" and not site.is_fair:
        # Kueue rejects it without reclaiming.
        reclaim = [set_on(queue, "reclaimWithinCohort", "LowerPriority")] if "LowerPriority" in wider else []
        rights.append((*reclaim, set_on(queue, "borrowWithinCohort", "LowerPriority")))
    return rights


def _room(site: Site, workload: Workload, queue: ClusterQueue) -> Iterator[Lever]:
    for shortage in list(site.shortages(workload, queue))[:MOST_FLAVORS]:
        for owner in site.borrowers_on_path(queue):
            yield levers.higher_limit(owner, "borrowingLimit", shortage)
        neighbours = _idlest_first(site, queue, shortage)
        lenders = {
            (each.kind, each.key): levers.higher_limit(each, "lendingLimit", shortage)
            for neighbour in neighbours
            for each in site.borrowers_on_path(neighbour)
        }
        yield from [lever for lever in lenders.values() if lever.starts][:MOST_NEIGHBOURS]
        donors: list[Owner] = [*site.cohorts_above(queue), *neighbours[:MOST_NEIGHBOURS]]
        for donor in donors:
            yield levers.moved_quota(queue, donor, shortage)
        if shortage.slots:
            yield levers.more_quota(queue, shortage)


def _idlest_first(site: Site, queue: ClusterQueue, shortage: Shortage) -> list[ClusterQueue]:
    def busyness(other: ClusterQueue) -> float:
        return shortage.size({slot: site.usage.of(other.key, slot) - nominal(other, slot) for slot in shortage.slots})

    return sorted((each for each in site.tree(queue) if each is not queue), key=busyness)
