"""`starvation`: a workload that is owed its turn, and does not get it.

Waiting is no finding in itself. It is one when later workloads that do not outrank it
keep passing it, or when it fits in its queue's own quota and cannot take that back.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from scheduler_core.analysis.facts import OvertakenFacts, QuotaLentFacts
from scheduler_core.analysis.quotas import HeldQuota, QuotaOwners, Slot, by_slot, nominal, short_slots
from scheduler_core.analysis.replayed import Decision, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, duration, in_flavors, in_words, listed, scarce_first

PASSED_BY = 10
LONG_WAIT = 600  # Seconds. A wait that never ends needs no minimum.


class Wait(NamedTuple):
    seconds: float
    workload: str
    queue: str
    first_refusal: int  # The index of its frame.
    admissions: slice  # Of the queue's admissions, those made meanwhile.
    has_ended: bool


def find(replayed: Replayed) -> Iterator[Finding]:
    yield from _overtaken(replayed)
    if replayed.is_complete and replayed.waiting:
        yield from _lent_out(replayed)


def _long_waits(replayed: Replayed) -> tuple[list[Wait], dict[str, list[str]]]:
    """The waits during which many others of the same queue were admitted, and each queue's admissions."""
    admissions: dict[str, list[str]] = {}
    refused: dict[str, tuple[int, str, int]] = {}
    waits: list[Wait] = []

    def close(key: str, now: float, has_ended: bool) -> None:
        index, queue, before = refused.pop(key)
        seconds, after = now - replayed.frames[index].at, len(admissions[queue])
        if after - before >= PASSED_BY and (seconds >= LONG_WAIT or not has_ended):
            waits.append(Wait(seconds, key, queue, index, slice(before, after), has_ended))

    for index, frame in enumerate(replayed.frames):
        for entry in frame.cycle.entries if frame.cycle is not None else ():
            if entry.outcome == "admitted":
                if entry.workload in refused:
                    close(entry.workload, frame.at, True)
                admissions.setdefault(entry.cluster_queue, []).append(entry.workload)
            elif entry.workload not in refused and entry.outcome != "rejected":
                queue = entry.cluster_queue
                refused[entry.workload] = index, queue, len(admissions.setdefault(queue, []))
    for key in [key for key in refused if key in replayed.waiting and _could_fit(replayed, key)]:
        close(key, replayed.frames[-1].at, False)
    return waits, admissions


def _could_fit(replayed: Replayed, key: str) -> bool:
    """Whether it lacks only quota that others hold. One that can never fit is a misconfiguration."""
    entry = replayed.last_decisions[key].entry
    return entry.outcome != "no-fit" or bool(short_slots(entry))


def _overtaken(replayed: Replayed) -> Iterator[Finding]:
    # A wait that has ended counts only if it was long.
    if not replayed.frames or (replayed.frames[-1].at - replayed.frames[0].at < LONG_WAIT and not replayed.waiting):
        return
    waits, admissions = _long_waits(replayed)
    if not waits:
        return
    places = {
        key: (-(workload.spec.priority or 0), workload.metadata.creation_timestamp or "")
        for key, workload in replayed.objects.of(Workload).items()
    }
    longest = {
        (wait.queue, places[wait.workload][0]): wait
        for wait in sorted(waits, key=lambda each: each[:2])
        if wait.workload in places
    }
    for wait in longest.values():
        place = places[wait.workload]
        passers = [key for key in admissions[wait.queue][wait.admissions] if places.get(key, place) >= place]
        if len(set(passers)) >= PASSED_BY:
            yield _overtaken_finding(replayed, wait, list(dict.fromkeys(passers)))


def _overtaken_finding(replayed: Replayed, wait: Wait, passers: list[str]) -> Finding:
    name, cycle = replayed.name(wait.workload), replayed.frames[wait.first_refusal].cycle
    messages = [entry.message for entry in cycle.entries if entry.workload == wait.workload] if cycle else []
    return Finding(
        "starvation",
        cycle.cycle if cycle else None,
        [wait.workload],
        f"{name} {'waits' if wait.has_ended else 'is still waiting after'} {duration(wait.seconds)} while "
        f"{counted(len(passers), 'workload')} from behind it in ClusterQueue {wait.queue} are admitted. "
        "They take quota as it frees up, so too little is ever free. StrictFIFO would hold it for the first in line.",
        title=f"{name} keeps being passed over",
        evidence=[
            f"Admitted meanwhile: {replayed.names(passers)}.",
            *(f"Kueue says: {each}" for each in messages if each),
        ],
        facts=OvertakenFacts(cause="overtaken", cluster_queue=wait.queue, seconds=wait.seconds, passed_by=len(passers)),
    )


def _lent_out(replayed: Replayed) -> Iterator[Finding]:
    usage, queues = HeldQuota(replayed.end), replayed.objects.of(ClusterQueue)
    owners = QuotaOwners(replayed.objects, usage)
    owed: dict[tuple[str, str], list[Decision]] = {}  # By the owner of the quota: a ClusterQueue, or a cohort.
    for _, decision in sorted(replayed.last_decisions.items()):
        entry, queue = decision.entry, queues.get(decision.entry.cluster_queue)
        if queue is None or entry.outcome != "no-candidates" or not short_slots(entry):
            continue
        needs = by_slot(entry.pod_sets or ())
        owner = owners.nearest(queue, needs) if needs and queue.spec.cohort_name else None
        if owner is not None:
            owed.setdefault(("", owner) if owner else (queue.key, ""), []).append(decision)
    for (_, cohort), decisions in owed.items():
        if borrowers := _borrowers(replayed, usage, decisions[0], owners.members.get(cohort, ())):
            yield _lent_finding(replayed, queues[decisions[0].entry.cluster_queue], cohort, decisions, borrowers)


def _short_slot(decision: Decision) -> Slot:
    """The flavor and resource that decided."""
    needs = by_slot(decision.entry.pod_sets or ())
    short = short_slots(decision.entry)
    return min([slot for slot in short if slot in needs] or needs, key=lambda slot: scarce_first(slot[1]))


def _borrowers(replayed: Replayed, usage: HeldQuota, decision: Decision, inside: Container[str]) -> list[str]:
    """The queues that borrow what it is short of, those with the most first."""
    objects, slot = replayed.objects, _short_slot(decision)
    tree = objects.tree_of(decision.entry.cluster_queue)
    loans = [
        (borrowed, name)
        for name, queue in objects.of(ClusterQueue).items()
        if objects.tree_of(name) == tree and name not in inside
        if (borrowed := usage.of(name, slot) - nominal(queue, slot)) > 0
    ]
    loans.sort(key=lambda loan: (-loan[0], loan[1]))
    return [f"{name} ({in_words(slot[1], borrowed)})" for borrowed, name in loans]


def _lent_finding(
    replayed: Replayed, queue: ClusterQueue, cohort: str, decisions: list[Decision], borrowers: list[str]
) -> Finding:
    keys, policy = [each.entry.workload for each in decisions], queue.spec.preemption.reclaim_within_cohort
    slot = _short_slot(decisions[0])
    needs = in_flavors({slot: by_slot(decisions[0].entry.pod_sets or ())[slot]})
    others = f" The same holds back {replayed.names(keys[1:])}." if keys[1:] else ""
    obstacle = {
        "Never": "reclaimWithinCohort: Never forbids taking it back",
        "LowerPriority": "too little of it is held at a lower priority (reclaimWithinCohort: LowerPriority)",
    }.get(policy, "no legal set of victims frees enough of it")
    owner = f"its cohort {cohort}" if cohort else f"ClusterQueue {queue.key}"
    if cohort and policy == "Any" and replayed.objects.settings.fair_sharing:
        obstacle = (
            "fair sharing takes it back only from a side with a higher share, which counts every flavor that "
            f"{cohort} borrows"
        )
    return Finding(
        "starvation",
        decisions[0].cycle,
        keys,
        f"{replayed.name(keys[0])} waits for {needs}, although {owner} has that much nominal quota that it does not "
        f"use. Other queues have borrowed it, and {obstacle}.{others}",
        title=f"{f'Cohort {cohort}' if cohort else queue.key} cannot reclaim its own quota",
        evidence=[f"The borrowers: {listed(borrowers, 5)}."],
        facts=QuotaLentFacts(cause="quota-lent", cluster_queue=queue.key, reclaim_within_cohort=policy, cohort=cohort),
    )
