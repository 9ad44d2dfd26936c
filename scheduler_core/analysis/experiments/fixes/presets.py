"""What-ifs that take one click. They follow from the cluster's settings and from what its replay found."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core import nodes
from scheduler_core.analysis.experiments.edits import (
    STRATEGY_SETS,
    Edit,
    Proposal,
    SetEvent,
    SetField,
    SetGate,
    SetRemedy,
    SetScenario,
    SetStrategies,
)
from scheduler_core.analysis.experiments.forking import display_name
from scheduler_core.analysis.facts import BlockingFacts, LoopFacts, TieFacts, TimingFacts
from scheduler_core.analysis.inventory import Inventory, job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.edits import bears_on_charges
from scheduler_core.kueue.settings import REMEDIES
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload

MOST_FINDINGS = 6
MOST_EVENTS = 3
_PREEMPTORS_FIRST = "PrioritizePreemptorWorkloads"
_FILL_BACK_REMEDY = "recheck-after-fill-back"
_CHARGE_REMEDIES = ("keep-inflight-update", "keep-charge-if-generation-unchanged", "recharge-on-requeue")


def presets(cluster: Cluster, findings: list[Finding]) -> list[Proposal]:
    found = [each for finding in findings[:MOST_FINDINGS] for each in _for_finding(cluster, finding)]
    found += [*_strategies(cluster), *_retimed_events(cluster)]
    if nodes.wanted(cluster):
        from scheduler_core.analysis.placement import whatifs  # Slow to import, and most replays do without.

        found += whatifs.presets(cluster)
    unique = {each.summary: each for each in found}
    return sorted(unique.values(), key=changes_the_engine)


def changes_the_engine(proposal: Proposal) -> bool:
    return any(isinstance(edit, SetRemedy) for edit in proposal.edits)


def _preset(summary: str, edit: Edit) -> Proposal:
    return Proposal(summary, (edit,))


def _for_finding(cluster: Cluster, finding: Finding) -> Iterator[Proposal]:
    objects, facts = Inventory(cluster), finding.facts
    if isinstance(facts, LoopFacts) and facts.preemptors:
        yield from _strategies(cluster)
        on = not objects.gates[_PREEMPTORS_FIRST]
        yield _preset(f"Turn {'on' if on else 'off'} {_PREEMPTORS_FIRST}", SetGate(_PREEMPTORS_FIRST, on))
    if facts.cause == "fill-back":
        yield from _remedies(cluster, _FILL_BACK_REMEDY)
    if finding.kind == "stale-requests":
        yield from _retimed_events(cluster)
        for key in finding.workloads:
            if workload := objects.of(Workload).get(key):
                yield from _best_effort(objects, objects.queue_of(workload))
                yield from _as_own_edit(cluster, workload)
        yield from _remedies(cluster, *_CHARGE_REMEDIES)
    if isinstance(facts, BlockingFacts):
        yield from _best_effort(objects, facts.cluster_queue)
    if isinstance(facts, TieFacts):
        yield _preset("Break the ties the other way", SetScenario({"tieOrder": facts.tie_order}))
    if isinstance(facts, TimingFacts):
        delays = {"evictionSeconds": facts.eviction_seconds, "requeueSeconds": facts.requeue_seconds}
        yield _preset("Use " + " and ".join(f"{name} {value}" for name, value in delays.items()), SetScenario(delays))


def _strategies(cluster: Cluster) -> Iterator[Proposal]:
    fair = cluster.configuration.fair_sharing
    if fair is None:
        if any(queue.spec.cohort_name for queue in cluster.all(ClusterQueue)):
            yield _preset("Turn fair sharing on", SetStrategies(STRATEGY_SETS[-1]))
        return
    for strategies in STRATEGY_SETS:
        if strategies != (fair.preemption_strategies or STRATEGY_SETS[-1]):
            which = f"only the strategy {strategies[0]}" if len(strategies) == 1 else "both preemption strategies"
            yield _preset(f"Use {which}", SetStrategies(strategies))


def _remedies(cluster: Cluster, *names: str) -> Iterator[Proposal]:
    return (_preset(REMEDIES[name], SetRemedy(name)) for name in names if name not in cluster.scenario.remedies)


def _best_effort(objects: Inventory, name: str) -> Iterator[Proposal]:
    queue = objects.of(ClusterQueue).get(name)
    if queue is not None and queue.spec.queueing_strategy == "StrictFIFO":
        edit = SetField("ClusterQueue", name, "queueingStrategy", "BestEffortFIFO")
        yield _preset(f"Make ClusterQueue {name} BestEffortFIFO", edit)


def _retimed_events(cluster: Cluster) -> Iterator[Proposal]:
    """Updates in flight land between cycles instead, and those that could race do the opposite."""
    events = cluster.scenario.events
    racing = [index for index, event in enumerate(events) if event.inflight or bears_on_charges(event.apply)]
    for index in sorted(racing, key=lambda index: not events[index].inflight)[:MOST_EVENTS]:
        event = events[index]
        what = (
            f"the update of {display_name(event.apply)}"
            if event.apply
            else f"the end of {event.finish or event.delete}"
        )
        summary = f"Land {what} at {event.at} s {'between cycles' if event.inflight else 'in flight'}"
        yield _preset(summary, SetEvent(index, replace(event, inflight=not event.inflight), summary))


def _as_own_edit(cluster: Cluster, workload: Workload) -> Iterator[Proposal]:
    """The same new requests, written into the Workload instead of coming from a default."""
    events = cluster.scenario.events
    racing = [index for index, event in enumerate(events) if event.inflight and bears_on_charges(event.apply)]
    for index in racing[:MOST_EVENTS]:
        event = events[index]
        earlier = [other for other, each in enumerate(events) if (each.at, other) < (event.at, index)]
        before, after = (Inventory(cluster, landed).charger.adjust(workload) for landed in (earlier, [*earlier, index]))
        if before != after:
            summary = f"Make the update at {event.at} s an edit of {job_name(workload)} itself"
            yield _preset(summary, SetEvent(index, replace(event, apply=after), summary))
