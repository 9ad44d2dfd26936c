"""`tie` and `timing-dependent`: outcomes that hang on chance, found by replaying with small changes.

The extra replays share a budget that is counted in cycles, so that the findings depend
on the input alone. A cycle counts once for each of its heads, and so does each object
that a replay has to load.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_core import clock
from scheduler_core.analysis.findings import loops
from scheduler_core.analysis.findings.replayed import Replayed
from scheduler_core.analysis.findings.wording import counted
from scheduler_core.cluster import Cluster
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.report import Finding, Report
from scheduler_core.trace import Cycle, Frame

BUDGET = 40_000
REPLAYS = 8  # The most that a probe makes, the unchanged one included.
TIE_ORDERS = (1, 2, 3)
DELAYS = ((0, 0), (2, 1), (1, 5), (10, 1))  # evictionSeconds and requeueSeconds.


@dataclass(frozen=True)
class Outcome:
    replayed: Replayed
    looping: frozenset[str]
    running: frozenset[str]
    preempted: frozenset[str]


def unprobed(cluster: Cluster, report: Report) -> list[str]:
    """What to tell the user, if the replay is too big to probe."""
    if _fits_budget(cluster, report):
        return []
    return ["This replay is too big to repeat with other tie orders and delays, so its dependence on them is unknown."]


def probe(cluster: Cluster, report: Report) -> list[Finding]:
    cycles = [cycle for cycle in report.cycles if isinstance(cycle, Cycle)]
    tied = [cycle for cycle in cycles if any(entry.tie for entry in cycle.entries)]
    # With one admission for each workload and no victim, no delay ever ran while something waited for it.
    has_waits = any(entry.outcome != "admitted" for cycle in cycles for entry in cycle.entries)
    if not (tied or has_waits) or not _fits_budget(cluster, report):
        return []
    usual = _replay(cluster, cluster.scenario)
    if usual is None:
        return []
    found = [_tie(cluster, usual) if tied else None, _timing(cluster, usual)]
    return [finding for finding in found if finding is not None]


def _size(cluster: Cluster) -> int:
    return len(cluster.objects) + len(cluster.scenario.events)


def _fits_budget(cluster: Cluster, report: Report) -> bool:
    cost = _size(cluster)
    return cost <= BUDGET // REPLAYS and cost + sum(len(each.entries) for each in report.cycles) <= BUDGET // REPLAYS


def _replay(cluster: Cluster, scenario: ScenarioSpec) -> Outcome | None:
    """How a replay under this Scenario ends, or None if it runs out of its part of the budget."""
    changed, frames, left = replace(cluster, scenario=scenario), list[Frame](), BUDGET // REPLAYS - _size(cluster)
    for frame in clock.frames(changed):
        frames.append(frame)
        left -= len(frame.cycle.entries) if frame.cycle else 0
        if left < 0:
            return None
    replayed = Replayed(changed, frames)
    return Outcome(
        replayed,
        frozenset(key for loop in loops.find(replayed) for key in loop.facts["victims"]),
        frozenset(replayed.ending.final.running if replayed.ending else []),
        frozenset(each.change.workload for each in replayed.evictions if each.change.by),
    )


def _differences(usual: Outcome, other: Outcome, *, with_victims: bool) -> tuple[list[str], set[str]]:
    """What the other replay does differently, as clauses, and the workloads in them."""
    names = usual.replayed.names
    if usual.looping and other.looping:
        return [], set()  # Who runs at the end is only a matter of where each loop was stopped.
    if other.looping:
        return [f"the cluster falls into a loop that keeps evicting {names(sorted(other.looping))}"], set(other.looping)
    if usual.looping:
        return [f"the loop that keeps evicting {names(sorted(usual.looping))} does not happen"], set(usual.looping)
    changes = {
        "would end up running": other.running - usual.running,
        "would not end up running": usual.running - other.running,
    }
    if with_victims:
        changes |= {
            "would be preempted": other.preempted - usual.preempted,
            "would be spared": usual.preempted - other.preempted,
        }
    clauses = [f"{names(sorted(keys))} {change}" for change, keys in changes.items() if keys]
    return clauses, {key for keys in changes.values() for key in keys}


def _tie(cluster: Cluster, usual: Outcome) -> Finding | None:
    for order in [each for each in (0, *TIE_ORDERS) if each != cluster.scenario.tie_order][: len(TIE_ORDERS)]:
        other = _replay(cluster, replace(cluster.scenario, tie_order=order))
        clauses, keys = _differences(usual, other, with_victims=True) if other else ([], set())
        if other and clauses:
            cycle = _first_difference(usual, other)
            return Finding(
                "tie",
                cycle,
                sorted(keys),
                f"In cycle {cycle} Kueue has equally good choices, and picks by map order, which is random. "
                f"This replay picks by name. With another pick, {'; '.join(clauses)}.",
                title="Chance decides the outcome",
                severity="warning" if other.looping else "note",
                evidence=[f"Set tieOrder: {order} in the Scenario to replay the other outcome."],
                facts={"cause": "map-order", "tieOrder": order},
            )
    return None


def _timing(cluster: Cluster, usual: Outcome) -> Finding | None:
    scenario = cluster.scenario
    if not usual.replayed.is_complete and not usual.looping:
        return None  # Any delay changes where a replay stands when it is cut short.
    results = []
    for eviction, requeue in DELAYS:
        if (eviction, requeue) != (scenario.eviction_seconds, scenario.requeue_seconds):
            other = _replay(
                cluster, replace(scenario, eviction_seconds=eviction, requeue_seconds=requeue, max_cycles=None)
            )
            if other is not None and (other.replayed.is_complete or other.looping):
                results.append((eviction, requeue, other, *_differences(usual, other, with_victims=False)))
    differing = [result for result in results if result[3]]
    if not differing:
        return None
    eviction, requeue, other, clauses, keys = max(differing, key=lambda result: bool(result[2].looping))
    return Finding(
        "timing-dependent",
        _first_difference(usual, other),
        sorted(keys),
        f"The outcome depends on timing. Here {_delays(scenario.eviction_seconds, scenario.requeue_seconds)}. "
        f"If {_delays(eviction, requeue)}, {'; '.join(clauses)}.",
        title="With other delays this cluster loops" if other.looping else "The outcome depends on timing",
        severity="warning" if other.looping else "note",
        evidence=[
            f"evictionSeconds: {each[0]}, requeueSeconds: {each[1]}: {'; '.join(each[3]) or 'the same outcome'}."
            for each in results
        ],
        facts={"cause": "delays", "evictionSeconds": eviction, "requeueSeconds": requeue, "loops": bool(other.looping)},
    )


def _delays(eviction: int, requeue: int) -> str:
    stop = f"in {counted(eviction, 'second')}" if eviction else "at once"
    retry = f"after {counted(requeue, 'second')}" if requeue else "at once"
    return f"victims stop {stop} and parked workloads are retried {retry}"


def _first_difference(usual: Outcome, other: Outcome) -> int | None:
    """The first cycle of the usual replay whose admissions or victims are not the other's next."""
    ours, theirs = _moves(usual), _moves(other)
    for index, (cycle, moves) in enumerate(ours):
        if index >= len(theirs) or theirs[index][1] != moves:
            return cycle
    return ours[-1][0] if ours else None


def _moves(outcome: Outcome) -> list[tuple[int, list[tuple[str, list[str]]]]]:
    """Each cycle that admits or preempts anew: who, and with which victims."""
    moves: list[tuple[int, list[tuple[str, list[str]]]]] = []
    for frame in outcome.replayed.frames:
        if frame.cycle is not None:
            deciding = [entry for entry in frame.cycle.entries if entry.outcome in ("admitted", "preempting")]
            made = [(entry.workload, sorted(entry.targets or ())) for entry in deciding]
            if made and (not moves or moves[-1][1] != made):
                moves.append((frame.cycle.cycle, made))
    return moves
