"""Pods that fit no node as things stand, and for which kube-scheduler would evict others."""

from dataclasses import dataclass, field

from scheduler_core.analysis.facts import PodPreemptionFacts
from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle, grouped
from scheduler_core.analysis.placement.words import needs, pods_of
from scheduler_core.analysis.report import Finding
from scheduler_core.nodes.kube.preemption import DryRun, NodeEviction
from scheduler_core.text.wording import counted, first_few, listed, verb

NOT_REPLAYED = "The replay does not carry that out, and knows no PodDisruptionBudgets, which can change the choice."
_MOST_WORK = 400_000  # Nodes and pods looked at.


@dataclass
class Preemptions:
    """What the scheduler would do for the pods that are unschedulable at one moment. All go by the pod's key."""

    evictions: dict[str, NodeEviction] = field(default_factory=dict)
    nodes: dict[str, list[str]] = field(default_factory=dict)  # Where it could make room, the likeliest first.
    why_not: dict[str, str] = field(default_factory=dict)  # For a pod that outranks others, and still gets no room.


def preemptions(history: PodHistory, cycle: int | None = None) -> Preemptions:
    """When the cycle ends, or when the replay does."""
    found, lowest = Preemptions(), history.lowest_priority()
    stuck = [life for life in history.unschedulable(cycle) if life.shape.priority > lowest]
    if not stuck:
        return found
    ledger = history.ledger(cycle)
    run = DryRun(ledger)
    for lives in sorted(grouped(stuck, lambda life: life.pod.shape), key=lambda lives: -lives[0].shape.priority):
        shape, keys = ledger.shape_by_id[lives[0].pod.shape], [life.key for life in lives]
        profile = ledger.setup.profiles.get(shape.scheduler)
        if profile is None:
            continue
        if shape.spec.preemption_policy == "Never":
            why_not = "Its preemptionPolicy is Never, so it evicts no pod of lower priority."
        elif not profile.preempts:
            why_not = "Its scheduler's profile turns DefaultPreemption off, so it evicts no pod of lower priority."
        elif run.work > _MOST_WORK:
            why_not = "Whether evicting pods of lower priority would make room was not worked out: too many pods wait."
        else:
            why_not = "Evicting pods of lower priority would not make room for it."
            options = run.options(shape)
            nodes = [each.node for each in options]
            found.evictions |= zip(keys, run.place(shape, keys, options), strict=False)
            found.nodes |= dict.fromkeys(keys, nodes)
        found.why_not |= {key: why_not for key in keys if key not in found.evictions}
    return found


def what_it_evicts(eviction: NodeEviction) -> str:
    if not eviction.victims:
        return f"would take the room that other evictions leave on {eviction.node}"
    return f"would evict {listed(eviction.victims)} from {eviction.node}"


def preempting_pods(history: PodHistory, found: Preemptions) -> list[Finding]:
    findings = []
    for lives in grouped((history.lifecycles[key][-1] for key in found.evictions), lambda life: life.pod.shape):
        findings.append(_finding(lives, [found.evictions[life.key] for life in lives], found.nodes[lives[0].key]))
    return findings


def _finding(lives: list[PodLifecycle], evictions: list[NodeEviction], nodes: list[str]) -> Finding:
    keys, victims = [life.key for life in lives], [key for each in evictions for key in each.victims]
    summary = (
        f"{pods_of(lives)} {verb(keys, 'fits', 'fit')} no node as things stand, and kube-scheduler would preempt for "
        f"{verb(keys, 'it', 'them')}. {verb(keys, 'It', 'Each')} needs {needs(lives[0])}, at priority "
        f"{lives[0].shape.priority:,}. Evicting pods of lower priority can make room on {listed(nodes, 5)}. "
        f"{NOT_REPLAYED}"
    )
    return Finding(
        "pod-preemption",
        lives[0].attempts[-1][0],
        sorted(keys),
        summary,
        title=f"{counted(len(lives), 'pod')} would preempt others",
        evidence=first_few(
            [f"{life.name} {what_it_evicts(each)}." for life, each in zip(lives, evictions, strict=True)]
        ),
        facts=PodPreemptionFacts(cause="no-room", nodes=nodes, evicted=victims),
    )
