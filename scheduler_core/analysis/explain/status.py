"""Puts what the dump states about a workload before what the replay makes of it."""

from scheduler_core.analysis.dumped import hold_on, why_pending
from scheduler_core.analysis.explain.explanation import PENDING, Answer, State
from scheduler_core.analysis.findings.absences import DIFFERS, LEFT_OUT
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.intake.logs.statuses import pending_message
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import sentence


def with_status(replayed: Replayed, key: str, answer: Answer, *, is_at_end: bool) -> Answer:
    """A question about one cycle keeps its answer, with the status in a note."""
    workload = next((each for each in replayed.input.all(Workload) if each.key == key), None)
    if workload is None or (replayed.timeline.recorded and not is_at_end):
        return answer
    naming = {each.facts.cause: each for each in reversed(replayed.findings) if key in each.workloads}
    hold = hold_on(workload)
    if hold is not None and hold.cause.startswith("check"):
        stated, more = hold.clause, "Only the check's controller knows why: read its status.admissionChecks."
    elif LEFT_OUT in naming:
        stated, more = _pending(workload), "The replay cannot judge it, since the input lacks objects that it needs."
    elif DIFFERS in naming:
        stated, more = _pending(workload), "The replay disagrees with that status, which may be out of date."
    else:
        return answer
    if LEFT_OUT in naming:
        # The replay's own answer would blame the missing objects.
        unknown = stated if workload.status.conditions else "has no status yet"
        return Answer(
            PENDING,
            f"{unknown}, according to the dump",
            [more, naming[LEFT_OUT].summary],
            [],
            pending_message(workload),
        )
    if is_at_end and not replayed.timeline.recorded:
        notes = [more, sentence(f"in the replay it {answer.clause}"), *answer.notes]
        state: State = ("Waiting in the dump", "warn") if answer.state[1] == "good" else answer.state
        return Answer(state, f"{stated}, according to the dump", notes, answer.sections, answer.message)
    answer.notes.insert(0, f"In the dump it {stated}. {more}")
    return answer


def _pending(workload: Workload) -> str:
    return f"is pending: it {why_pending(workload)}"
