"""What-ifs that take one click: the search's likeliest switches, unproven, and changes to what the replay supposes."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from scheduler_core import nodes
from scheduler_core.analysis.experiments.edits import STRATEGY_SETS, SetEvent, SetRemedy, SetStrategies
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.candidates import strategies, switches
from scheduler_core.analysis.experiments.fixes.proposals import Proposal, supposing
from scheduler_core.analysis.experiments.forking import display_name
from scheduler_core.analysis.facts import TieFacts, TimingFacts
from scheduler_core.analysis.inventory import Inventory, job_name
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.edits import bears_on_charges
from scheduler_core.kueue.settings import CHARGE_REMEDIES, REMEDIES
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload

MOST_FINDINGS = 6
MOST_ALIKE = 3  # Switches for one finding, or events.


def one_click(cluster: Cluster, findings: list[Finding]) -> list[Proposal]:
    base = Baseline(cluster)
    found = [each for finding in findings[:MOST_FINDINGS] for each in _for_finding(base, finding)]
    found += [*(each.proposal() for each in strategies(base)), *_retimed_events(cluster)]
    if cluster.configuration.fair_sharing is None and any(each.spec.cohort_name for each in cluster.all(ClusterQueue)):
        found.append(Proposal((SetStrategies(STRATEGY_SETS[-1]),), ("Turn fair sharing on",)))
    if nodes.wanted(cluster):
        from scheduler_core.analysis.experiments.fixes.pods import suppositions  # Slow to import.

        found += suppositions(cluster, findings)
    elif len(cluster.all(Node)) and len(cluster.all(ClusterQueue)):
        found.append(supposing("Place the pods too, to see whether admitted jobs fit on the nodes", placePods=True))
    return sorted({each.id: each for each in found}.values(), key=changes_the_engine)


def changes_the_engine(proposal: Proposal) -> bool:
    return any(isinstance(edit, SetRemedy) for edit in proposal.edits)


def _for_finding(base: Baseline, finding: Finding) -> Iterator[Proposal]:
    cluster, facts = base.cluster, finding.facts
    remedies = ("recheck-after-fill-back",) if facts.cause == "fill-back" else ()
    if finding.kind == "stale-requests":
        yield from _retimed_events(cluster)
        yield from (each for workload in base.known(finding.workloads) for each in _as_own_edit(cluster, workload))
    yield from (each.proposal() for each in islice(switches(base, finding), MOST_ALIKE))
    for name in CHARGE_REMEDIES if finding.kind == "stale-requests" else remedies:
        if name not in cluster.scenario.remedies:
            yield Proposal((SetRemedy(name),), (REMEDIES[name],))
    if isinstance(facts, TieFacts):
        yield supposing("Break the ties the other way", tieOrder=facts.tie_order)
    if isinstance(facts, TimingFacts):
        delays = {"evictionSeconds": facts.eviction_seconds, "requeueSeconds": facts.requeue_seconds}
        yield supposing("Use " + " and ".join(f"{name} {value}" for name, value in delays.items()), **delays)


def _retimed_events(cluster: Cluster) -> Iterator[Proposal]:
    """Updates in flight land between cycles instead, and those that could race do the opposite."""
    events = cluster.scenario.events
    racing = [index for index, event in enumerate(events) if event.inflight or bears_on_charges(event.apply)]
    for index in sorted(racing, key=lambda index: not events[index].inflight)[:MOST_ALIKE]:
        event = events[index]
        what = (
            f"the update of {display_name(event.apply)}"
            if event.apply
            else f"the end of {event.finish or event.delete}"
        )
        clause = f"Land {what} at {event.at} s {'between cycles' if event.inflight else 'in flight'}"
        yield Proposal((SetEvent(index, replace(event, inflight=not event.inflight), clause),), (clause,))


def _as_own_edit(cluster: Cluster, workload: Workload) -> Iterator[Proposal]:
    """The same new requests, written into the Workload instead of coming from a default."""
    events = cluster.scenario.events
    racing = [index for index, event in enumerate(events) if event.inflight and bears_on_charges(event.apply)]
    for index in racing[:MOST_ALIKE]:
        event = events[index]
        earlier = [other for other, each in enumerate(events) if (each.at, other) < (event.at, index)]
        before, after = (Inventory(cluster, landed).charger.adjust(workload) for landed in (earlier, [*earlier, index]))
        if before != after:
            clause = f"Make the update at {event.at} s an edit of {job_name(workload)} itself"
            yield Proposal((SetEvent(index, replace(event, apply=after), clause),), (clause,))
