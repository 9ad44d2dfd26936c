"""Turns decided heads into the trace's entries."""

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.trace.frames import WEIGHTLESS, Entry, HeadMemory, PodSetGrant


def entry_for(head: Head, model: Model, unready: tuple[str, ...]) -> Entry:
    """`unready` are the workloads for which `blockAdmission` held the cycle back."""
    key, queue, outcome = head.workload.key, head.queue.name, head.outcome
    memory, status = _memory(head, model, unready), head.status
    if outcome == "no-fit" or outcome == "rejected":
        return Entry(
            key,
            queue,
            outcome,
            None,
            None,
            None,
            None,
            None,
            status.message,
            memory,
            None,
            False,
            status.cause,
            head.panics,
        )
    assignment = head.assignment
    victims, grants = assignment.victims, assignment.grants
    if outcome != "admitted" and assignment.domains is not None:
        grants = tuple([PodSetGrant(each.name, each.count, each.flavors, each.requests) for each in grants])
    if outcome != "preempting" or victims is None:
        return Entry(
            key,
            queue,
            outcome,
            head.order,
            assignment.borrowing,
            grants,
            None,
            None,
            status.message,
            memory,
            None,
            head.tie,
            status.cause,
            head.panics,
        )
    targets = {holding.workload.key: victims.reasons[index] for index, holding in enumerate(victims.holdings)}
    spared = sorted([holding.workload.key for holding in victims.spared])
    unjustified = tuple(victims.unjustified) if victims.unjustified else None
    return Entry(
        key,
        queue,
        outcome,
        head.order,
        assignment.borrowing,
        grants,
        targets,
        spared,
        status.message,
        memory,
        unjustified,
        head.tie or victims.tie,
        status.cause,
        head.panics,
    )


def _memory(head: Head, model: Model, unready: tuple[str, ...]) -> HeadMemory | None:
    workload, queue, was_blocked = head.workload, head.queue, len(unready) > 0
    true_demand = workload.true_demand
    is_preemptor = head.is_preemptor and model.settings.preemptors_first
    by_chance = head.came_by_chance or workload.demand.is_tied
    is_usual = not (is_preemptor or was_blocked or queue.shares_by_usage or by_chance or workload.lost_defaults)
    if head.resume is None and true_demand is None and is_usual:
        return None
    usage: dict[str, float] | None = None
    if queue.shares_by_usage:
        usage = {key: min(model.local_usage.get(key, 0.0), WEIGHTLESS) for key in queue.local_queues}
    return HeadMemory(
        None if head.resume is None else tuple(head.resume),
        None if true_demand is None else workload.demand.totals,
        None if true_demand is None else true_demand.totals,
        is_preemptor,
        was_blocked,
        usage,
        workload.lost_defaults,
        by_chance,
        unready,
    )
