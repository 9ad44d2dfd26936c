"""`stale-requests`: a requeued workload keeps a charge that is out of date, and may be admitted on it."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis.facts import OverAdmission, StaleRequestFacts
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.quotas import HeldQuota, Slot, by_slot, ceiling, nominal, totals
from scheduler_core.analysis.replayed import Decision, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.controller.edits import bears_on_charges
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.text.wording import amounts, in_words, listed
from scheduler_core.trace.frames import Entry

CAUSE = (
    "An update landed while the scheduler held the workload. On requeue Kueue takes the new object but, "
    "for {}, keeps the old total requests."
)


def find(replayed: Replayed) -> Iterator[Finding]:
    first: dict[str, Decision] = {}
    admitted: dict[str, Decision] = {}
    for decision in replayed.unusual:
        charged, current = _charges(decision.entry)
        if charged != current:
            first.setdefault(decision.entry.workload, decision)
            if decision.entry.outcome == "admitted":
                admitted.setdefault(decision.entry.workload, decision)
    excess = _over_admissions(replayed, admitted)
    for key, decision in first.items():
        yield _finding(replayed, decision, admitted.get(key), excess.get(key, []))


def _charges(entry: Entry) -> tuple[dict[str, int], dict[str, int]]:
    """The stale totals and the true ones, for the resources in which they differ."""
    if entry.memory is None or entry.memory.stale_requests is None or entry.memory.current_requests is None:
        return {}, {}
    stale, current = totals(entry.memory.stale_requests), totals(entry.memory.current_requests)
    names = sorted(name for name in stale | current if stale.get(name, 0) != current.get(name, 0))
    return {name: stale.get(name, 0) for name in names}, {name: current.get(name, 0) for name in names}


def _uncharged(entry: Entry) -> dict[Slot, int]:
    """What an admitted workload needs beyond its charge, on the flavors that it was given."""
    current = entry.memory.current_requests or () if entry.memory else ()
    grants = entry.pod_sets or ()
    needed = by_slot(replace(grant, requests=requests) for grant, requests in zip(grants, current, strict=False))
    return {slot: needed.get(slot, size) - size for slot, size in by_slot(grants).items()}


def _over_admissions(replayed: Replayed, admitted: dict[str, Decision]) -> dict[str, list[OverAdmission]]:
    excess: dict[str, list[OverAdmission]] = {}
    for index, playhead in replayed.playheads(each.frame for each in admitted.values()):
        usage, objects, cycle = HeldQuota(playhead), replayed.objects_at(index), replayed.frames[index].cycle
        for entry in cycle.entries if cycle else ():
            if entry.outcome == "admitted":
                usage.add(entry.cluster_queue, by_slot(entry.pod_sets or ()))
        for key, (frame, _, entry) in admitted.items():
            if frame == index or (frame < index and key in playhead.workloads and playhead.workloads[key].pod_sets):
                usage.add(entry.cluster_queue, _uncharged(entry))
        for key, (frame, _, entry) in admitted.items():
            if frame == index:
                slots = [slot for slot, size in _uncharged(entry).items() if size > 0]
                excess[key] = [over for slot in slots if (over := _over(objects, usage, entry.cluster_queue, slot))]
    return excess


def _over(objects: Inventory, usage: HeldQuota, name: str, slot: Slot) -> OverAdmission | None:
    """The queue's own ceiling if the true usage breaks it, or else that of its whole tree."""
    queue, tree = objects.of(ClusterQueue)[name], objects.tree_of(name)
    members = {key: each for key, each in objects.of(ClusterQueue).items() if objects.tree_of(key) == tree}
    cohorts = [each for key, each in objects.of(Cohort).items() if f"cohort {objects.ancestry(key)[-1]}" == tree]
    pooled = sum(nominal(each, slot) for each in members.values()) + sum(nominal(each, slot) for each in cohorts)
    ceilings = [(tree, usage.across(members, slot), pooled)]
    if (most := ceiling(queue, slot)) is not None:
        ceilings.insert(0, (f"ClusterQueue {name}", usage.of(name, slot), most))
    for scope, needed, most in ceilings:
        if needed > most:
            return OverAdmission(scope=scope, flavor=slot[0], resource=slot[1], needed=needed, quota=most)
    return None


def _missed_update(replayed: Replayed, first: Decision) -> str:
    """What landed during its last turn as a head before the charge went stale."""
    events, key = replayed.cluster.scenario.events, first.entry.workload
    for frame in reversed(replayed.frames[: first.frame]):
        if frame.cycle is not None and any(entry.workload == key for entry in frame.cycle.entries):
            updates = [each for index in frame.applied_inflight if (each := events[index].apply) is not None]
            own = [each for each in updates if bears_on_charges(each) or (each.kind, each.key) == ("Workload", key)]
            names = listed(f"{each.kind} {each.key}" for each in own)
            return names and f", because Kueue missed the update of {names} during cycle {frame.cycle.cycle}"
    return ""


def _finding(replayed: Replayed, first: Decision, admitted: Decision | None, excess: list[OverAdmission]) -> Finding:
    key = first.entry.workload
    charged, current = _charges((admitted or first).entry)
    summary = (
        f"From cycle {first.cycle}, {replayed.name(key)} is charged {amounts(charged)} but needs {amounts(current)}"
        f"{_missed_update(replayed, first)}."
    )
    overdrawn = [
        f"{over.scope} then needs {in_words(over.resource, over.needed)} in flavor {over.flavor}, "
        f"and its quota is {in_words(over.resource, over.quota)}"
        for over in excess
    ]
    if admitted is None:
        summary += " It is not admitted on that charge."
    else:
        summary += f" It is admitted on the old charge in cycle {admitted.cycle}"
        summary += f": {'; '.join(overdrawn)}." if overdrawn else "."
    return Finding(
        "stale-requests",
        first.cycle,
        [key],
        summary,
        title="Over-admission on a stale charge" if excess else f"{replayed.name(key)} keeps a stale charge",
        severity="critical" if excess else "warning" if admitted else "note",
        evidence=[
            CAUSE.format(
                "a workload that uses DRA"
                if replayed.objects.settings.requeue_charges_again
                else "every workload in this release"
            ),
            "The charge stays stale until something wakes the workload controller.",
        ],
        facts=StaleRequestFacts(
            cause="update-in-flight",
            charged=charged,
            current=current,
            admitted_in=admitted.cycle if admitted else None,
            over_admission=excess,
        ),
    )
