"""Whom `blockAdmission` waits for."""

from scheduler_core.analysis.explain.names import Names
from scheduler_core.causes import AdmissionBlocked
from scheduler_core.trace.frames import Entry


def blocked_by(names: Names, heads: list[Entry]) -> str:
    """What holds back every admission after a cycle with these heads. Nothing if none of them was held back."""
    if not any(isinstance(each.cause, AdmissionBlocked) for each in heads):
        return ""
    earlier = next((each.memory.unready for each in heads if each.memory is not None), ())
    admitted = sorted((each for each in heads if each.outcome == "admitted"), key=lambda each: each.order or 0)
    unready = earlier or [each.workload for each in admitted]
    whose = names.listed(unready, 2) if len(unready) < 4 else f"{names(unready[0])} and others"
    return f"blockAdmission holds back every admission until the pods of {whose or 'all admitted workloads'} are ready"
