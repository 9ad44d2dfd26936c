"""`refused-edit`: an event of the Scenario that Kueue would not allow, and that so changes nothing."""

from collections.abc import Iterator

from scheduler_core.analysis.facts import Facts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import duration, times
from scheduler_core.trace.frames import Refusal

_WHY: dict[Refusal, str] = {
    "pod-sets": "Kueue refuses new pod sets for a Workload that holds quota. To queue it afresh, delete it first.",
    "queue": "Kueue refuses a new queueName for a Workload that holds quota. Deactivate it first.",
    "priority-class": (
        "While a Workload holds quota, Kueue lets only one WorkloadPriorityClass take the place of another."
    ),
    "execution-time": "Kueue refuses a new maximumExecutionTimeSeconds for an admitted Workload.",
    "ended": "It has finished by then. To run it again, delete it first, or give the new one another name.",
}


def find(replayed: Replayed) -> Iterator[Finding]:
    if replayed.is_recorded:
        return
    events, refused = replayed.cluster.scenario.events, dict[tuple[str, Refusal], list[int]]()
    for position, frame in enumerate(replayed.frames):
        for index, why in frame.refused:
            if (item := events[index].apply) is not None:
                refused.setdefault((item.key, why), []).append(position)
    for (key, why), positions in refused.items():
        name, at = replayed.name(key), duration(replayed.frames[positions[0]].at)
        again = f" That happens {times(len(positions))}." if len(positions) > 1 else ""
        yield Finding(
            "refused-edit",
            replayed.cycle_at(positions[0]),
            [key],
            f"The edit of {name} at {at} changes nothing. {_WHY[why]}{again}",
            title=f"An edit of {name} has no effect",
            facts=Facts(cause=why),
        )
