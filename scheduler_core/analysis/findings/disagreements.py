"""`not-reproduced`: a status in the dump says one thing, and the replay of that same state another."""

from collections.abc import Iterator

from scheduler_core.analysis.dumped import why_pending
from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.findings.absences import DIFFERS, is_refusal
from scheduler_core.analysis.replayed import Decision, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import Cause
from scheduler_core.intake.logs.statuses import pending_cause
from scheduler_core.kueue.rerun import Situation
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.causes import clause, inactivity
from scheduler_core.text.wording import first_few, listed
from scheduler_core.trace.playhead import Playhead

_FREEING = ("evicting", "finished", "deleted")
_WHY = "The status may be out of date, or the input may lack something that Kueue saw."


def find(replayed: Replayed, refuted: dict[str, Cause]) -> Iterator[Finding]:
    """`refuted` are the replay's refusals of workloads that, by their status, got further."""
    if replayed.is_recorded:
        return
    ours = {key: f"it {clause(cause)}" for key, cause in refuted.items()}
    passed = _let_through(replayed)
    for key, decision in passed.items():
        does = "is admitted" if decision.entry.outcome == "admitted" else "preempts others"
        ours[key] = f"it {does} in cycle {decision.cycle}, with no quota freed"
    said = [
        f"In the dump, {replayed.name(key)} {why_pending(workload)}. In the replay, {ours[key]}."
        for key in sorted(ours)
        if (workload := replayed.workload(key))
    ]
    if said:
        cycle = min((each.cycle for each in passed.values()), default=None)
        yield _finding(f"the status of {replayed.names(sorted(ours))}", said, cycle, sorted(ours), [])
    yield from _queues(replayed)


def _let_through(replayed: Replayed) -> dict[str, Decision]:
    """Those that Kueue turned down, and that the replay lets through before anything has changed in their favour."""
    refused = {each.key for each in replayed.cluster.all(Workload) if is_refusal(pending_cause(each))}
    found: dict[str, Decision] = {}
    stirred: set[str] = set()  # The cohort trees in which quota is on its way back, or has changed hands.
    for index, frame in enumerate(replayed.frames if refused else ()):
        if frame.applied or frame.applied_inflight:
            break
        tree_of = replayed.objects.tree_of
        stirred |= {tree_of(each.cluster_queue) for each in frame.before if each.phase in _FREEING}
        for entry in frame.cycle.entries if frame.cycle else ():
            goes_ahead = entry.outcome in ("admitted", "preempting")
            if frame.cycle and goes_ahead and entry.workload in refused and tree_of(entry.cluster_queue) not in stirred:
                found[entry.workload] = Decision(index, frame.cycle.cycle, entry)
        # An admission can make another's preemption legal, so it counts too.
        stirred |= {tree_of(each.cluster_queue) for each in frame.after if each.phase != "waiting"}
    return found


def _queues(replayed: Replayed) -> Iterator[Finding]:
    stated = {each.key: each.status.conditions for each in replayed.cluster.all(ClusterQueue) if each.status.conditions}
    if not stated:
        return
    said: dict[str, str] = {}
    for queue in Situation(replayed.cluster, Playhead()).kueue.model.ordered:
        conditions = stated.get(queue.name, ())
        faults = [each for each in queue.faults if not each.reason.startswith("missing-")]
        if faults and condition_is(conditions, "Active", "True"):
            said[queue.name] = f"is Active. In the replay it admits nothing, because it {inactivity(faults)}."
        elif not queue.faults and (inactive := condition_is(conditions, "Active", "False")):
            why = f" ({inactive.reason})" if inactive.reason else ""
            said[queue.name] = f"is not Active{why}, so it admits nothing. The replay finds nothing wrong with it."
    if said:
        lines = [f"In the dump, ClusterQueue {name} {text}" for name, text in said.items()]
        objects = [f"ClusterQueue/{name}" for name in said]
        yield _finding(f"the status of ClusterQueue {listed(said)}", lines, None, [], objects)


def _finding(subject: str, said: list[str], cycle: int | None, keys: list[str], objects: list[str]) -> Finding:
    return Finding(
        "not-reproduced",
        cycle,
        keys,
        f"{said[0]} {_WHY}",
        title=f"The replay disagrees with {subject}",
        severity="note",
        evidence=first_few(said[1:]),
        facts=ObjectFacts(cause=DIFFERS, objects=objects),
        source="input",
    )
