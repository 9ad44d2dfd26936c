"""`tie`, `timing-dependent` and `release-dependent`: outcomes in doubt, found by replaying with small changes.

The extra replays have a budget that is counted in cycles, so that the findings depend
on the input alone. A cycle counts once for each of its heads, and so does each workload,
event, node and pod that a replay works with.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core import nodes
from scheduler_core.analysis.facts import ReleaseFacts, TieFacts, TimingFacts
from scheduler_core.analysis.findings import loops
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, Report, loop_victims
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.gates import default_gates
from scheduler_core.kueue.releases import followed, release_of
from scheduler_core.kueue.versions import ASSUMED, FIRST_WITH_V1BETA2, LATEST_PATCHES, RELEASES, Release
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.selectors import has_labels
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Frame

BUDGET = 5_000  # For each extra replay.
TOTAL_BUDGET = 8 * BUDGET  # Enough for every tie order and delay. Other releases get what those leave.
TIE_ORDERS = (0, 1, 2, 3)
DELAYS = ((0, 0), (2, 1), (1, 5), (10, 1))  # evictionSeconds and requeueSeconds.


@dataclass(frozen=True)
class ProbeOutcome:
    replayed: Replayed
    looping: frozenset[str]
    running: frozenset[str]
    preempted: frozenset[str]

    @property
    def is_conclusive(self) -> bool:
        """Any change alters where a replay stands when it is cut short."""
        return self.replayed.is_complete or bool(self.looping)


class Prober:
    """Replays one cluster under changed Scenarios."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.size = _size(cluster)
        self.left = TOTAL_BUDGET
        self.untried: list[Assumption] = []

    def note(self, kind: str, what: str, variants: "list[Variant]", wanted: int) -> None:
        if len(variants) < wanted:
            share = f"Only {len(variants)} of {wanted}" if variants else "No"
            self.untried.append(Assumption(kind, f"{share} other {what} could be replayed to their end and compared."))

    def replay(self, scenario: ScenarioSpec) -> ProbeOutcome | None:
        """How a replay under this Scenario ends, or None if it runs out of budget."""
        changed, seen = replace(self.cluster, scenario=scenario), list[Frame]()
        floor = max(0, self.left - BUDGET)
        self.left -= self.size
        if self.left < floor:
            return None
        for frame in frames(changed):
            seen.append(frame)
            self.left -= len(frame.cycle.entries) if frame.cycle else 0
            if self.left < floor:
                return None
        replayed = Replayed(changed, seen)
        return ProbeOutcome(
            replayed,
            frozenset(loop_victims(loops.find(replayed))),
            frozenset(replayed.ending.final.running if replayed.ending else []),
            frozenset(each.change.workload for each in replayed.evictions if each.change.by),
        )


def _size(cluster: Cluster) -> int:
    """The objects that can move or be moved. Idle queues, empty namespaces and finished work cost next to nothing."""
    size = len(cluster.scenario.events) + sum(not is_finished(each) for each in cluster.all(Workload))
    pools = [each.spec.node_labels for each in cluster.all(ResourceFlavor) if each.spec.topology_name]
    if nodes.wanted(cluster):
        pools = [{}]
    hosts = {node.key for node in cluster.all(Node) if any(has_labels(pool, node.metadata.labels) for pool in pools)}
    pods = [pod for pod in cluster.all(Pod) if not nodes.is_over(pod)] if hosts else []
    return size + len(hosts) + sum(pod.spec.node_name in hosts or not pod.spec.node_name for pod in pods)


def _unprobed(cluster: Cluster, report: Report) -> list[Assumption]:
    """What to tell the user, if the replay is too big to probe."""
    if _size(cluster) + sum(len(cycle.entries) for cycle in report.cycles) <= BUDGET:
        return []
    others = "releases, tie orders" if _other_releases(cluster) else "tie orders"
    text = f"This replay is too big to repeat with other {others} and delays, so its dependence on them is unknown."
    return [Assumption("not-probed", text)]


def probe(cluster: Cluster, report: Report) -> tuple[list[Finding], list[Assumption]]:
    """The findings, and what the budget left untried."""
    if too_big := _unprobed(cluster, report):
        return [], too_big
    prober, releases = Prober(cluster), _other_releases(cluster)
    entries = [entry for cycle in report.cycles for entry in cycle.entries]
    is_tied = any(entry.tie or (entry.memory is not None and entry.memory.by_chance) for entry in entries)
    # If every head is admitted at once, nothing ever waits for a delay to end.
    has_waits = any(entry.outcome != "admitted" for entry in entries)
    usual = prober.replay(cluster.scenario) if is_tied or has_waits or (releases and entries) else None
    if usual is None:
        return [], []
    found = [_tie(prober, usual) if is_tied else None, _timing(prober, usual) if is_tied or has_waits else None]
    if releases:
        variants = _under_releases(prober, usual, releases) if usual.is_conclusive else []
        found.append(_release(usual, variants))
        prober.note("releases-not-probed", "releases", variants, len(releases))
    return [finding for finding in found if finding is not None], prober.untried


def _differences(usual: ProbeOutcome, other: ProbeOutcome, *, with_victims: bool) -> tuple[list[str], set[str]]:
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
    outcome: ProbeOutcome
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
    alike: dict[str, list[str]] = {}
    for each in variants:
        alike.setdefault("; ".join(each.clauses) or "the same outcome", []).append(each.setting)
    return [f"With {' or '.join(settings)}: {outcome}." for outcome, settings in alike.items()]


def _tie(prober: Prober, usual: ProbeOutcome) -> Finding | None:
    scenario, variants = prober.cluster.scenario, []
    orders = [each for each in TIE_ORDERS if each != scenario.tie_order]
    for order in orders:
        if other := prober.replay(replace(scenario, tie_order=order)):
            differences = _differences(usual, other, with_victims=True)
            variants.append(Variant(f"tieOrder: {order}", other, *differences))
    prober.note("ties-not-probed", "tie orders", variants, len(orders))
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


def _picks_again(usual: ProbeOutcome, other: ProbeOutcome) -> str:
    """A sentence to append, if the tie between victims is still there while the first of them stops."""
    cycles = [frame.cycle for frame in usual.replayed.frames if frame.cycle is not None]
    tied = [{each.workload for each in cycle.entries if each.tie and each.targets} for cycle in cycles]
    if usual.preempted <= other.preempted or not any(now & then for now, then in pairwise(tied)):
        return ""
    return " Kueue picks anew in each cycle until its victim is gone, so it can also evict both."


def _timing(prober: Prober, usual: ProbeOutcome) -> Finding | None:
    scenario = prober.cluster.scenario
    usual_delays = _delays_of(usual)
    variants = []
    delays = [each for each in DELAYS if each != usual_delays]
    for eviction, requeue in delays if usual.is_conclusive else ():
        other = prober.replay(replace(scenario, eviction_seconds=eviction, requeue_seconds=requeue, max_cycles=None))
        if other is not None and other.is_conclusive:
            setting = f"evictionSeconds: {eviction}, requeueSeconds: {requeue}"
            variants.append(Variant(setting, other, *_differences(usual, other, with_victims=False)))
    prober.note("delays-not-probed", "delays", variants, len(delays))
    worst = _worst(variants)
    if worst is None:
        return None
    eviction, requeue = _delays_of(worst.outcome)
    return Finding(
        "timing-dependent",
        _first_difference(usual, worst.outcome),
        sorted({key for each in variants for key in each.workloads}),
        f"In this replay {_delays(*usual_delays)}. "
        f"If instead {_delays(eviction, requeue)}, {'; '.join(worst.clauses)}.",
        title="With other delays this cluster loops" if worst.outcome.looping else "The outcome depends on timing",
        severity="warning" if worst.outcome.looping else "note",
        evidence=_evidence(variants),
        facts=TimingFacts(
            cause="delays", eviction_seconds=eviction, requeue_seconds=requeue, loops=bool(worst.outcome.looping)
        ),
    )


def _other_releases(cluster: Cluster) -> list[Release]:
    """If the release is only assumed: the last and the first patch of each line that could have this input."""
    if followed(cluster).source != "assumed" or not cluster.all(ClusterQueue):
        return []
    is_v1beta2 = cluster.installation.api_version.endswith("v1beta2")
    gates = cluster.configuration.feature_gates.keys()
    return [
        release
        for release in dict.fromkeys([*LATEST_PATCHES[::-1], *[each for each in RELEASES[::-1] if each.patch == 0]])
        if release != ASSUMED
        and (release >= FIRST_WITH_V1BETA2 or not is_v1beta2)
        and gates <= default_gates(release).keys()
    ]


def _under_releases(prober: Prober, usual: ProbeOutcome, releases: list[Release]) -> list[Variant]:
    variants = []
    for release in releases:
        other = prober.replay(replace(prober.cluster.scenario, kueue_version=release.name, max_cycles=None))
        if other is not None and other.is_conclusive:
            variants.append(Variant(release.name, other, *_differences(usual, other, with_victims=False)))
    return sorted(variants, key=lambda each: release_of(each.scenario), reverse=True)


def _release(usual: ProbeOutcome, variants: list[Variant]) -> Finding | None:
    worst = _worst(variants)
    if worst is None:
        return None
    differing = [each.setting for each in variants if each.clauses]
    rest = [name for name in differing if name != worst.setting]
    return Finding(
        "release-dependent",
        _first_difference(usual, worst.outcome),
        sorted({key for each in variants for key in each.workloads}),
        f"The input does not show its release of Kueue, so the replay follows {ASSUMED.name}. "
        f"On {worst.setting}, {'; '.join(worst.clauses)}."
        + (f" The outcome also differs on {listed(rest)}." if rest else "")
        + " Add Kueue's Deployment to the input, or name the release with --kueue or the Scenario's kueueVersion.",
        title="The outcome depends on Kueue's release",
        severity="warning" if worst.outcome.looping else "note",
        evidence=_evidence(variants),
        facts=ReleaseFacts(cause="assumed-release", releases=differing),
    )


def _delays_of(outcome: ProbeOutcome) -> tuple[int, int]:
    return outcome.replayed.cluster.scenario.eviction_seconds, outcome.replayed.objects.settings.requeue_seconds


def _delays(eviction: int, requeue: int) -> str:
    stop = f"in {counted(eviction, 'second')}" if eviction else "at once"
    retry = f"after {counted(requeue, 'second')}" if requeue else "at once"
    return f"victims stop {stop} and parked workloads are retried {retry}"


def _first_difference(usual: ProbeOutcome, other: ProbeOutcome) -> int | None:
    """The first cycle of the usual replay whose admissions or victims are not the other's next."""
    ours, theirs = _moves(usual), _moves(other)
    for index, (cycle, moves) in enumerate(ours):
        if index >= len(theirs) or theirs[index][1] != moves:
            return cycle
    return ours[-1][0] if ours else None


def _moves(outcome: ProbeOutcome) -> list[tuple[int, list[tuple[str, list[str]]]]]:
    """Each cycle that admits or preempts anew: who, and with which victims."""
    moves: list[tuple[int, list[tuple[str, list[str]]]]] = []
    for frame in outcome.replayed.frames:
        if frame.cycle is not None:
            deciding = [entry for entry in frame.cycle.entries if entry.outcome in ("admitted", "preempting")]
            made = [(entry.workload, sorted(entry.targets or ())) for entry in deciding]
            if made and (not moves or moves[-1][1] != made):
                moves.append((frame.cycle.cycle, made))
    return moves
