"""`tie` and `timing-dependent`: outcomes that hang on chance, found by replaying with small changes.

Each extra replay has a budget that is counted in cycles, so that the findings depend
on the input alone. A cycle counts once for each of its heads, and so does each object
that a replay has to load.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.facts import TieFacts, TimingFacts
from scheduler_core.analysis.findings import loops
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, Report, loop_victims
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.text.wording import counted
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Cycle, Frame

BUDGET = 5_000  # For each extra replay.
TIE_ORDERS = (0, 1, 2, 3)
DELAYS = ((0, 0), (2, 1), (1, 5), (10, 1))  # evictionSeconds and requeueSeconds.


@dataclass(frozen=True)
class Outcome:
    replayed: Replayed
    looping: frozenset[str]
    running: frozenset[str]
    preempted: frozenset[str]


def unprobed(cluster: Cluster, report: Report) -> list[Assumption]:
    """What to tell the user, if the replay is too big to probe."""
    if _fits_budget(cluster, report):
        return []
    return [
        Assumption(
            "not-probed",
            "This replay is too big to repeat with other tie orders and delays, so its dependence on them is unknown.",
        )
    ]


def probe(cluster: Cluster, report: Report) -> list[Finding]:
    cycles = [cycle for cycle in report.cycles if isinstance(cycle, Cycle)]
    tied = [cycle for cycle in cycles if any(entry.tie for entry in cycle.entries)]
    # If every head is admitted at once, nothing ever waits for a delay to end.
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
    return cost <= BUDGET and cost + sum(len(each.entries) for each in report.cycles) <= BUDGET


def _replay(cluster: Cluster, scenario: ScenarioSpec) -> Outcome | None:
    """How a replay under this Scenario ends, or None if it runs out of its part of the budget."""
    changed, seen, left = replace(cluster, scenario=scenario), list[Frame](), BUDGET - _size(cluster)
    for frame in frames(changed):
        seen.append(frame)
        left -= len(frame.cycle.entries) if frame.cycle else 0
        if left < 0:
            return None
    replayed = Replayed(changed, seen)
    return Outcome(
        replayed,
        frozenset(loop_victims(loops.find(replayed))),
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
    changes = [("end up running", usual.running, other.running)]
    if with_victims:
        changes.insert(0, ("be preempted", usual.preempted, other.preempted))
    clauses, keys = [], set[str]()
    for what, before, after in changes:
        gained, lost = names(sorted(after - before)), names(sorted(before - after))
        keys |= before ^ after
        if gained:
            clauses.append(f"{gained} would {what} {f'instead of {lost}' if lost else 'as well'}")
        elif lost:
            clauses.append(f"{lost} would not {what}")
    return clauses, keys


class Variant(NamedTuple):
    setting: str  # What to write in the Scenario.
    outcome: Outcome
    clauses: list[str]
    workloads: set[str]

    @property
    def scenario(self) -> ScenarioSpec:
        return self.outcome.replayed.cluster.scenario


def _worst(variants: list[Variant]) -> Variant | None:
    differing = [each for each in variants if each.clauses]
    loops_first = [each for each in differing if each.outcome.looping][:1]
    return max(loops_first or differing, key=lambda each: len(each.outcome.preempted), default=None)


def _evidence(variants: list[Variant]) -> list[str]:
    return [f"With {each.setting}: {'; '.join(each.clauses) or 'the same outcome'}." for each in variants]


def _tie(cluster: Cluster, usual: Outcome) -> Finding | None:
    variants = []
    for order in [each for each in TIE_ORDERS if each != cluster.scenario.tie_order]:
        if other := _replay(cluster, replace(cluster.scenario, tie_order=order)):
            differences = _differences(usual, other, with_victims=True)
            variants.append(Variant(f"tieOrder: {order}", other, *differences))
    worst = _worst(variants)
    if worst is None:
        return None
    cycle = _first_difference(usual, worst.outcome)
    return Finding(
        "tie",
        cycle,
        sorted({key for each in variants for key in each.workloads}),
        f"In cycle {cycle} Kueue has equally good choices, and picks by map order, which is random. This replay "
        f"picks by name. With another pick, {'; '.join(worst.clauses)}.{_picks_again(usual, worst.outcome)}",
        title="Chance decides the outcome",
        severity="warning" if worst.outcome.looping else "note",
        evidence=_evidence(variants),
        facts=TieFacts(cause="map-order", tie_order=worst.scenario.tie_order),
    )


def _picks_again(usual: Outcome, other: Outcome) -> str:
    """A sentence to append, if the tie between victims is still there while the first of them stops."""
    cycles = [frame.cycle for frame in usual.replayed.frames if frame.cycle is not None]
    tied = [{each.workload for each in cycle.entries if each.tie and each.targets} for cycle in cycles]
    if usual.preempted <= other.preempted or not any(now & then for now, then in pairwise(tied)):
        return ""
    return " Kueue picks anew in each cycle until its victim is gone, so it can also evict both."


def _timing(cluster: Cluster, usual: Outcome) -> Finding | None:
    scenario = cluster.scenario
    if not usual.replayed.is_complete and not usual.looping:
        return None  # Any delay changes where a replay stands when it is cut short.
    variants = []
    for eviction, requeue in DELAYS:
        if (eviction, requeue) == (scenario.eviction_seconds, scenario.requeue_seconds):
            continue
        other = _replay(cluster, replace(scenario, eviction_seconds=eviction, requeue_seconds=requeue, max_cycles=None))
        if other is not None and (other.replayed.is_complete or other.looping):
            setting = f"evictionSeconds: {eviction}, requeueSeconds: {requeue}"
            variants.append(Variant(setting, other, *_differences(usual, other, with_victims=False)))
    worst = _worst(variants)
    if worst is None:
        return None
    eviction, requeue = worst.scenario.eviction_seconds, worst.scenario.requeue_seconds
    return Finding(
        "timing-dependent",
        _first_difference(usual, worst.outcome),
        sorted({key for each in variants for key in each.workloads}),
        f"In this replay {_delays(scenario.eviction_seconds, scenario.requeue_seconds)}. "
        f"If instead {_delays(eviction, requeue)}, {'; '.join(worst.clauses)}.",
        title="With other delays this cluster loops" if worst.outcome.looping else "The outcome depends on timing",
        severity="warning" if worst.outcome.looping else "note",
        evidence=_evidence(variants),
        facts=TimingFacts(
            cause="delays", eviction_seconds=eviction, requeue_seconds=requeue, loops=bool(worst.outcome.looping)
        ),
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
