"""Withholds the verdict on a workload or pod that something not modelled can bear on."""

from msgspec.structs import replace

from scheduler_core.analysis.dumped import stated
from scheduler_core.analysis.explain.explanation import Explanation
from scheduler_core.analysis.not_known import NOT_KNOWN, not_known
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.objects.meta import condition_is
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import Workload


def unless_not_known(replayed: Replayed, explanation: Explanation) -> Explanation:
    """What the replay did stays below the headline, as the evidence does. A record needs no such care."""
    key = explanation.workload
    if explanation.is_recorded or not any(each.kind == "not-modelled" for each in replayed.findings):
        return explanation
    doubt = not_known(replayed.objects, replayed.findings).get(key)
    if doubt is None:
        return explanation
    status = _status(replayed, key)
    quoted = f" In the dump it {status}." if status else ""
    return replace(
        explanation,
        state=NOT_KNOWN,
        tone="warn",
        lead=f"What becomes of {explanation.name} is not known. {doubt.reason}{quoted}",
        notes=[doubt.gap.summary, f"In the replay, which does without that: {explanation.lead}", *explanation.notes],
    )


def _status(replayed: Replayed, key: str) -> str:
    for item in replayed.input.objects:
        if isinstance(item, Workload) and item.key == key:
            return stated(item)
        if isinstance(item, Pod) and item.key == key and item.status.phase:
            refused = condition_is(item.status.conditions, "PodScheduled", "False")
            return f"is {item.status.phase}" + (f": “{refused.message}”" if refused and refused.message else "")
    return ""
