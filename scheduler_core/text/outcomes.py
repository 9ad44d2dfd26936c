"""What became of a head, a workload, a pod or a whole replay, in words."""

from collections.abc import Callable
from typing import NamedTuple

from scheduler_core.text.document import Tone
from scheduler_core.text.wording import amounts, counted, listed
from scheduler_core.trace.frames import Entry


class Term(NamedTuple):
    label: str  # For a badge or a table's cell.
    tone: Tone
    clause: str  # Follows the name of the workload or pod.


# From the most eventful down.
OUTCOMES = {
    "preempting": Term("Preempting", "bad", "preempts others"),
    "admitted": Term("Admitted", "good", "is admitted"),
    "deferred": Term("Deferred", "warn", "fits once another workload's victims are gone"),
    "skipped": Term("Skipped", "warn", "has to wait for another workload"),
    "no-candidates": Term("No victims", "", "does not fit, and cannot preempt enough to make room"),
    "no-fit": Term("No fit", "", "does not fit in any flavor"),
    "rejected": Term("Rejected", "", "is rejected before any flavor is tried"),
}

# The trace's phases, then those that only a timeline or a comparison has.
PHASES = {
    "waiting": Term("Waiting", "warn", "is waiting"),
    "reserved": Term("Awaiting checks", "warn", "holds quota, and waits for its admission checks"),
    "running": Term("Running", "good", "is running"),
    "evicting": Term("Being evicted", "bad", "is being evicted"),
    "finished": Term("Finished", "good", "has finished"),
    "deleted": Term("Deleted", "", "is deleted"),
    "repeating": Term("Changing too often to show", "", "goes on repeating the same steps"),
    "looping": Term("Looping", "bad", "is evicted over and over"),
    "absent": Term("Absent", "", "does not exist"),
}

# By `Placement.failure`.
POD_OUTCOMES = {
    "": Term("Running", "good", "is bound to a node"),
    "unschedulable": Term("Unschedulable", "bad", "fits on no node"),
    "error": Term("SchedulerError", "bad", "fails with a SchedulerError"),
    "conflict": Term("Bind conflict", "warn", "loses its node to another pod"),
    "already-on-node": Term("Bind failed", "bad", "fails to bind"),
}

_WHY_WAITING = {
    "Submitted": "is submitted",
    "Requeued": "is back in its queue",
    "Replaced": "comes back as a new pod",
    "Edited": "is edited",
    "Backoff": "waits out a backoff",
    "Deactivated": "is deactivated",
    "Inadmissible": "is set aside as inadmissible",
}
_WHY_HOLDING = {
    "Edited": "is edited, and keeps its quota",
    "Resized": "is scaled down, and gives back the quota of those pods",
    "PodFailed": "has a pod that is no longer ready",
    "NodeNotReady": "has pods on a node that is not ready",
    "NodeReplaced": "gets another node for the pods of a failed one",
}
_WHY_ENDED = {
    "DeadlineExceeded": "fails at its activeDeadlineSeconds",
    "SliceReplaced": "gives way to the next slice of its elastic job",
    "PodDeleted": "is gone, since Kueue stops a plain Pod by deleting it",
}
_WHY_EVICTED = {
    "NodeFailures": "a node failed that Kueue could not replace",
    "PodsReadyTimeout": "its pods were not ready in time",
    "AdmissionCheck": "an admission check did not pass",
    "Deactivated": "it was deactivated",
    "ClusterQueueStopped": "its ClusterQueue was stopped",
    "LocalQueueStopped": "its LocalQueue was stopped",
    "MaximumExecutionTimeExceeded": "it ran past its maximum execution time",
}
_WHY_PREEMPTED = {
    "InClusterQueue": "by priority, within the queue",
    "InCohortReclamation": "to reclaim lent quota",
    "InCohortFairSharing": "for fair sharing",
    "InCohortReclaimWhileBorrowing": "by priority, while borrowing",
}
_ENDINGS = {
    "settled": "settles after {}",
    "repeats": "never settles: {} prove that it repeats for ever",
    "stuck": "is stuck after {}: the same workloads are tried in vain over and over",
    "max-cycles": "stops after {}, as its Scenario asks",
    "cap": "hits its cap after {}, with more to come",
    "recorded": "covers {}",
}


def decision(entry: Entry | None, name: Callable[[str], str] = str, evicts: bool = True) -> str:
    """What a cycle does with a workload, to follow its name: `is admitted with 8 GPUs on h100`.

    A preemptor names its victims in every cycle until they are gone. `evicts` is false after the first.
    """
    if entry is None:
        return "is not tried"
    grants, requests = entry.pod_sets or (), dict[str, int]()
    for grant in grants:
        for resource, size in grant.requests.items():
            requests[resource] = requests.get(resource, 0) + size
    needs = amounts(requests) if requests else ""  # A log may not tell.
    if entry.outcome == "preempting":
        victims = listed(map(name, sorted(entry.targets or ())), 5) or "others"
        return f"preempts {victims}{needs and f', for {needs}'}" if evicts else f"waits for {victims} to stop"
    if entry.outcome != "admitted":
        return OUTCOMES[entry.outcome].clause + (needs and f" (it is charged {needs})")
    flavors = listed(dict.fromkeys(flavor for each in grants for flavor in each.flavors.values()))
    domains = listed(dict.fromkeys(one.values[-1] for each in grants for one in each.topology or () if one.values))
    return f"is admitted{needs and f' with {needs}'}{flavors and f' on {flavors}'}{domains and f', in {domains}'}"


def eviction(reason: str, preemptor: str = "") -> str:
    """`preempted by ranker`, or `evicted because it was deactivated`."""
    if preemptor:
        return f"preempted by {preemptor}"
    if reason in ("Preempted", ""):
        return reason.lower() or "evicted"
    return f"evicted because {_WHY_EVICTED[reason]}" if reason in _WHY_EVICTED else f"evicted ({reason})"


def phase_change(phase: str, reason: str = "", preemptor: str = "") -> str:
    """What happens to a workload as it enters a phase, to follow its name."""
    if phase == "evicting":
        return f"is {eviction(reason, preemptor)}"
    why = _WHY_WAITING if phase == "waiting" else _WHY_ENDED if phase in ("finished", "deleted") else _WHY_HOLDING
    return why.get(reason, PHASES[phase].clause)


def why_preempted(reason: str) -> str:
    """For one of Kueue's reasons for a preemption."""
    return _WHY_PREEMPTED.get(reason, reason)


def ending(reason: str, cycles: int, span: str = "") -> str:
    """How a replay ends, to follow its name. `stuck` is the reason for a repeat that decides nothing."""
    return _ENDINGS[reason].format(counted(cycles, "cycle") + (span and f" ({span})"))
