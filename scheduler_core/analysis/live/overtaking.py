"""Starvation that only a record shows: a workload that waits now, while those behind it keep being admitted.

A replay forward from now cannot find it, since no new workloads arrive there.
"""

from collections.abc import Callable, Iterator

from scheduler_core.analysis.facts import OvertakenFacts
from scheduler_core.analysis.findings.starvation import LONG_WAIT, PASSED_BY
from scheduler_core.analysis.live.stories import Story
from scheduler_core.analysis.live.tally import waiting_since
from scheduler_core.analysis.quotas import short_slots
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, duration, listed

# The workloads that a ClusterQueue last admitted after a time. It may give only the latest of them.
AdmittedSince = Callable[[str, float], list[Story]]


def overtaken(forward: Replayed, now: float, admitted: AdmittedSince) -> Iterator[Finding]:
    """For each ClusterQueue and priority, the workload that has waited longest for quota that others hold."""
    longest: dict[tuple[str, int], tuple[float, str]] = {}
    for key, decision in forward.last_decisions.items():
        workload = forward.waiting[key]
        if now - (since := waiting_since(workload)) >= LONG_WAIT and short_slots(decision.entry):
            line = decision.entry.cluster_queue, workload.spec.priority or 0
            longest[line] = min(longest.get(line, (since, key)), (since, key))
    for (queue, _), (since, key) in sorted(longest.items()):
        short = set(short_slots(forward.last_decisions[key].entry))
        passers = [
            each.job
            for each in admitted(queue, since)
            if _is_behind(each, forward.waiting[key]) and not short.isdisjoint(slot for slot, _ in each.held)
        ]
        if len(passers) >= PASSED_BY:
            name = forward.name(key)
            yield Finding(
                "starvation",
                None,
                [key],
                f"{name} has waited {duration(now - since)}, while at least {counted(len(passers), 'workload')} "
                f"from behind it in ClusterQueue {queue} were given quota of the sort that it lacks.",
                title=f"{name} keeps being passed over",
                evidence=[f"Admitted meanwhile: {listed(passers)}."],
                facts=OvertakenFacts(
                    cause="overtaken", cluster_queue=queue, seconds=round(now - since), passed_by=len(passers)
                ),
                source="recorded",
            )


def _is_behind(story: Story, workload: Workload) -> bool:
    created = parse_time(workload.metadata.creation_timestamp) if workload.metadata.creation_timestamp else 0
    return (-story.priority, story.created) > (-(workload.spec.priority or 0), created)
