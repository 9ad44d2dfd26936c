"""Findings about Volcano's agent scheduler: binds that queue on one node, a stuck pod, a missed deadline."""

from collections import Counter
from itertools import accumulate, pairwise

from scheduler_core.analysis.facts import DeadlineFacts, NodeFacts, SerialBindFacts
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.profiles import config_with
from scheduler_core.objects.quantity import spell
from scheduler_core.text.wording import counted, exact_duration, listed
from scheduler_core.trace.nodes import Placement

_FEWEST_CONFLICTS = 2
_MOST_NODES = 3
# The wait of the upstream test in which nine pods of ten were once seen.
USUAL_DEADLINE = 120


def serialized_binds(history: PodHistory) -> list[Finding]:
    conflicts = Counter(p.candidates[0].node for _, p in history.attempts() if p.failure == "conflict")
    crowded = [node for node, count in conflicts.most_common(_MOST_NODES) if count >= _FEWEST_CONFLICTS]
    return [_serialized(history, node) for node in crowded]


def _serialized(history: PodHistory, node: str) -> Finding:
    attempts = [(cycle, p) for cycle, p in history.attempts() if p.candidates and p.candidates[0].node == node]
    cycle, first = attempts[0]
    pods = list(dict.fromkeys(each.pod for _, each in attempts))
    binds = [each for _, each in attempts if each.node == node]
    conflicts = sum(each.failure == "conflict" for _, each in attempts)
    rounds = len({number for number, _ in attempts})
    before, after = history.ledger(cycle, first), history.ledger(attempts[-1][0])
    cause, reason = _why_so_few(first, before)
    unbound = [key for key in pods if history.lifecycles[key][-1].bound is None]
    outcome = f"{len(pods) - len(unbound)} of {len(pods)} are bound." if unbound else f"All {len(pods)} are bound."
    summary = (
        f"{counted(len(pods), 'pod')} queue on {node}: {reason}. A worker's snapshot of a node is good for one bind, "
        f"so they take {counted(rounds, 'round')}, {counted(len(attempts), 'attempt')} and "
        f"{counted(conflicts, 'conflict')}. {outcome}"
    )
    evidence = [
        f"The BindGeneration of {node} goes from {first.candidates[0].generation} to "
        f"{first.candidates[0].generation + len(binds)}. A result from an older generation conflicts, and its pod is "
        "retried at once, ahead of untried pods.",
        *_room(history.lifecycles[first.pod][-1], node, before, after),
        *_binpack(history),
    ]
    if not unbound and not history.cluster.scenario.bind_seconds and len(pods) > 2:
        summary += " Serial binding alone leaves none behind."
        evidence.append(_missing_ingredient(len(pods)))
    return Finding(
        "serialized-binds",
        next(number for number, each in attempts if each.failure == "conflict"),
        sorted(pods),
        summary,
        title=f"Binds to {node} happen one at a time",
        evidence=evidence,
        facts=SerialBindFacts(cause=cause, node=node, rounds=rounds, attempts=len(attempts), conflicts=conflicts),
    )


def _why_so_few(first: Placement, ledger: NodeLedger) -> tuple[str, str]:
    agent = ledger.setup.agent
    if len(first.candidates) > 1:
        return "workers", f"{agent.workers} workers compete for {counted(len(first.candidates), 'candidate')}"
    if not first.sharded_out:
        return "only-fit", "it is the only node that fits them, so no scoring takes place"
    which = "only node" if len(agent.shard_nodes) == 1 else "only node that fits"
    return "shard", f"it is the {which} in the NodeShard {agent.shard} ({agent.sharding} mode), so nothing is scored"


def _room(life: PodLifecycle, node: str, before: NodeLedger, after: NodeLedger) -> list[str]:
    if node not in after.fleet.hosts or not life.shape.requests:
        return []
    early, late = before.fleet.hosts[node], after.fleet.hosts[node]
    resource, need = min(life.shape.requests.items(), key=lambda item: late.free(item[0]) / item[1])
    free_before, free_after = (spell(resource, host.free(resource)) for host in (early, late))
    free = f"{free_before} of {resource} is free before and {free_after} after"
    return [f"It is not capacity: {free}." if late.free(resource) >= need else f"The node also fills up: {free}."]


def _binpack(history: PodHistory) -> list[str]:
    config = config_with(history.cluster, "batch_scheduler")
    if config is None or config.data.batch_scheduler is None or "binpack" not in config.data.batch_scheduler.plugins:
        return []
    return [f"binpack is listed in {config.key}, which configures the batch scheduler. It has no say over these pods."]


def _missing_ingredient(pods: int) -> str:
    low, high = USUAL_DEADLINE / (pods - 1), USUAL_DEADLINE / (pods - 2)
    return (
        f"For {pods - 1} of {pods} to be seen, something must be assumed that a dump cannot hold: binds more than "
        f"{low:.3g} s and at most {high:.3g} s apart, against a {USUAL_DEADLINE} s deadline; hard mode with room for "
        f"only {pods - 1}; or the already-on-node race. Only the first and the last can happen in soft mode. "
        "Each is offered as a what-if."
    )


def stuck_binds(history: PodHistory) -> list[Finding]:
    findings = []
    for life in history.latest():
        struck = [(cycle, each) for cycle, each in life.attempts if each.failure == "already-on-node"]
        if struck and life.pending:
            node = struck[0][1].candidates[0].node
            others = [each for each in history.latest() if each.shape.scheduler == life.shape.scheduler]
            summary = (
                f"{sum(each.bound is not None for each in others)} of {len(others)} pods are bound. The injected race "
                f"put {life.name} on {node} in the scheduler's cache before the binder did, so its bind fails with "
                '"already on node". It has no other candidate, and retries for ever with no condition and no event. '
                "No deadline helps; a second candidate node does."
            )
            title, facts = "A pod is stuck in a bind that always fails", NodeFacts(cause="race", node=node)
            findings.append(Finding("stuck-bind", struck[0][0], [life.key], summary, title, "critical", facts=facts))
    return findings


def missed_deadline(history: PodHistory) -> list[Finding]:
    scenario = history.cluster.scenario
    limit = scenario.deadline_seconds
    lives = [life for life in history.latest() if life.attempts or life.pending]
    if limit is None or not lives:
        return []
    start = min(life.created.at for life in lives)
    waits = [life.bound.at - start if life.bound else float("inf") for life in lives]
    late = [life for life, wait in zip(lives, waits, strict=True) if wait > limit]
    if not late:
        return []
    fates = (
        f"{life.name} {f'is bound at {life.bound.at - start:g} s' if life.bound else 'is never bound'}" for life in late
    )
    summary = (
        f"{len(lives) - len(late)} of {len(lives)} pods are bound when the {limit:g} s wait ends: {listed(fates)}."
    )
    if scenario.deadline_for == "pod":
        # Each wait starts when the one before it has ended.
        in_order = all(end - begin <= limit for begin, end in pairwise(accumulate(waits, max, initial=0.0)))
        summary += (
            " The clock restarts for each pod, so this happens only if a late pod is waited for first. "
            "Waited for in the order of their creation, all are in time."
            if in_order
            else " Restarting the clock for each pod does not help."
        )
    cycle = late[0].bound.cycle if late[0].bound else history.last.cycle
    facts = DeadlineFacts(cause=scenario.deadline_for, bound=len(lives) - len(late), pods=len(lives))
    evidence = [
        "The last pod that is bound at all takes "
        f"{exact_duration(max((w for w in waits if w < float('inf')), default=0))}."
    ]
    keys, title = sorted(life.key for life in late), f"{len(lives) - len(late)} of {len(lives)} pods are bound in time"
    return [Finding("missed-deadline", cycle, keys, summary, title, "critical", evidence, facts)]
