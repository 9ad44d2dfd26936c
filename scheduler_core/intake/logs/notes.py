"""The facts inside the sentences that Kueue writes to Events and conditions."""

import re
from typing import NamedTuple

from scheduler_core.intake.schema.messages import stripped_message

MAX_MESSAGE = 1024  # Kubernetes' own limit for an Event.

_CAUSES = {
    "prioritization in the ClusterQueue": "InClusterQueue",
    "reclamation within the cohort while borrowing": "InCohortReclaimWhileBorrowing",
    "reclamation within the cohort": "InCohortReclamation",
    "Fair Sharing within the cohort": "InCohortFairSharing",
    "fair sharing within the cohort": "InCohortFairSharing",
}
_PREEMPTED = re.compile(
    rf"\(UID: ([\w-]+)[^)]*\)(?: due to ({'|'.join(_CAUSES)}))?(?:; preemptor path: /([^;\s]+))?", re.ASCII
)
_VICTIM = re.compile(r"Preempted workload (\S+/\S+) \(UID: [^)]*\) in ClusterQueue ([^;\s]+)")
_PRIORITIES = re.compile(r"preemptor effective priority: (-?\d{1,10}) .*preemptee effective priority: (-?\d{1,10}) ")
_AWAITED = re.compile(r"Pending the preemption of (\d{1,9}) workload")
_QUEUE = re.compile(r"(?:reserved in|Admitted by) ClusterQueue ([^,\s]+)")
_WORKLOAD = re.compile(r"Workload:? '?([\w.-]+/[\w.-]+)")
_EVICTION = re.compile(r"EvictedDueTo([A-Za-z]{1,60}?)(?:DueTo([A-Za-z]{1,60}))?")
_WORD = re.compile(r"[A-Za-z]{1,64}")
_NOT_WAITING = ("AdmissionCheckRejected", "SecondPassFailed", "MaximumExecutionTimeExceeded", "DeprecatedPathUsage")


class Preempted(NamedTuple):
    preemptor_uid: str
    cause: str
    path: tuple[str, ...]


class Preempting(NamedTuple):
    victim: str
    cluster_queue: str
    priorities: tuple[int, int] | None  # The preemptor's and the victim's.


def kept(note: str) -> str:
    return stripped_message(note[:MAX_MESSAGE])


def preempted(note: str) -> Preempted:
    """What a victim is told."""
    match = _PREEMPTED.search(note)
    if match is None:
        return Preempted("", "", ())
    return Preempted(match[1], _CAUSES.get(match[2], ""), tuple(match[3].split("/")) if match[3] else ())


def preempting(note: str) -> Preempting | None:
    """What a preemptor is told."""
    match = _VICTIM.match(note)
    if match is None:
        return None
    priorities = _PRIORITIES.search(note[:MAX_MESSAGE])
    return Preempting(match[1], match[2], (int(priorities[1]), int(priorities[2])) if priorities else None)


def awaited(message: str) -> int | None:
    """How many victims a pending workload waits for."""
    match = _AWAITED.search(message)
    return int(match[1]) if match else None


def is_deferred(message: str) -> bool:
    return "will fit after these preemptions complete" in message


def says_why_pending(reason: str, severity: str) -> bool:
    """Whether an Event on a Workload is the scheduler's. A feature gate gives `Pending` many other names."""
    return reason == "Pending" or (severity == "Warning" and reason not in _NOT_WAITING)


def cluster_queue(note: str) -> str:
    match = _QUEUE.search(note)
    return match[1] if match else ""


def workload(note: str) -> str:
    """The Workload that an Event on a job speaks of."""
    match = _WORKLOAD.search(note)
    return match[1] if match else ""


def eviction_reason(reason: str) -> str:
    """`PodsReadyTimeout` for `EvictedDueToPodsReadyTimeout`, and nothing for an Event that is no eviction."""
    match = _EVICTION.fullmatch(reason)
    if match is None:
        return ""
    if match[1].startswith("InactiveWorkload"):  # The name in v0.9.
        return "Deactivated"
    return match[2] if match[2] == "MaximumExecutionTimeExceeded" else match[1]


def word(text: str) -> str:
    """The text if it can be one of Kueue's reasons."""
    return text if _WORD.fullmatch(text) else ""
