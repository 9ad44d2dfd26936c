"""`illegal-preemption`: a victim that no longer meets the fair-sharing rule after fill-back."""

from collections.abc import Iterator

from scheduler_core.analysis.facts import IllegalPreemptionFacts
from scheduler_core.analysis.replayed import Decision, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import counted, share, verb
from scheduler_core.trace.frames import Unjustified


def find(replayed: Replayed) -> Iterator[Finding]:
    cases: dict[tuple[str, str], list[tuple[Decision, Unjustified]]] = {}
    for decision in replayed.unusual:
        if decision.entry.outcome == "preempting":
            for case in decision.entry.unjustified or ():
                pair = decision.entry.workload, case.victim
                cases.setdefault(pair, []).append((decision, case))
    for (preemptor, victim), seen in cases.items():
        yield _finding(replayed, preemptor, victim, seen)


def how_it_happened(replayed: Replayed, decision: Decision, case: Unjustified) -> str:
    spared = decision.entry.spared or []
    return (
        f"Kueue counted {replayed.names(spared) or 'other victims'} as gone, which put the preemptor's share at "
        f"{share(case.compared_share)} against the victim's {share(case.victim_share)}. It then spared "
        f"{verb(spared, 'that workload', 'them')}, so the preemptor's share is really {share(case.preemptor_share)}."
    )


def _finding(replayed: Replayed, preemptor: str, victim: str, seen: list[tuple[Decision, Unjustified]]) -> Finding:
    decision, case = seen[0]
    spared = decision.entry.spared or []
    evidence = [
        f"The preemptor's side, with it admitted: share {share(case.compared_share)} when the victim was chosen, "
        f"and {share(case.preemptor_share)} after fill-back.",
        f"The victim's side: share {share(case.victim_share)} with the victim, "
        f"and {share(case.victim_share_after)} without it.",
        *(_whose(replayed, key, decision.entry.cluster_queue) for key in spared[:10]),
        "Kueue does not check its victims again after it puts back those that it does not need.",
    ]
    if len(seen) > 1:
        evidence.append(f"The same choice is made in at least {counted(len(seen), 'cycle')}.")
    return Finding(
        "illegal-preemption",
        decision.cycle,
        list(dict.fromkeys([preemptor, victim, *spared])),
        f"{replayed.name(preemptor)} evicted {replayed.name(victim)} against the fair-sharing rule. "
        + how_it_happened(replayed, decision, case),
        title=f"{replayed.name(victim)} was preempted unfairly",
        evidence=evidence,
        facts=IllegalPreemptionFacts(
            cause="fill-back",
            preemptor=preemptor,
            victim=victim,
            spared=spared,
            preemptor_share=case.preemptor_share,
            compared_share=case.compared_share,
            victim_share=case.victim_share,
            victim_share_after=case.victim_share_after,
        ),
    )


def _whose(replayed: Replayed, spared: str, preemptor_queue: str) -> str:
    workload = replayed.workload(spared)
    queue = replayed.objects.queue_of(workload) if workload else ""
    place = "the preemptor's own ClusterQueue" if queue == preemptor_queue else f"ClusterQueue {queue or 'unknown'}"
    return f"Spared: {replayed.name(spared)}, of {place}."
