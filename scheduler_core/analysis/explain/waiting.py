"""The answer for a workload that is left waiting.

One that was no head has no decision to repeat. So the scheduler is asked what it would do with
it now, as the only head. If it would get in, then its place in line is what holds it up.
"""

from scheduler_core.analysis.explain import line, quota, verdicts
from scheduler_core.analysis.explain.case import Case, Scene
from scheduler_core.analysis.explain.explanation import PENDING, Answer
from scheduler_core.analysis.explain.obstacles import obstacle
from scheduler_core.analysis.quotas import by_slot
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.text.document import Section
from scheduler_core.text.links import cycle_link
from scheduler_core.text.wording import counted, in_flavors, sentence
from scheduler_core.trace.frames import Entry

_GOES_AHEAD = ("admitted", "preempting")

# Remedies take whole replays, so whoever shows the answer fills this in as they are proven.
REMEDIES = Section("What would admit it", [], id="remedies")


def as_head_that_waits(case: Case, message: str) -> Answer:
    verdict = verdicts.verdict(case)
    notes, evidence = verdict.notes + _blocking(case), verdicts.evidence(case)
    sections = [REMEDIES, *evidence]
    if case.entry.outcome == "preempting":
        return Answer(("Preempting", "bad"), verdict.clause, notes, sections, message)
    return Answer(PENDING, f"is pending: it {verdict.clause}", notes, sections, message)


def waiting(
    scene: Scene,
    key: str,
    heads: list[Entry],
    blocked: str,
    was_tried: bool,
    last_try: int | None,
    sees_every_head: bool,
) -> Answer | None:
    """None if the input lacks its objects. `last_try` is its latest cycle as a head, where that is known."""
    standing = scene.playhead.workloads[key]
    if key not in scene.situation.sources or not scene.situation.objects:
        return None
    if found := obstacle(scene, key):
        return Answer((found.state, "bad"), found.clause, [], [REMEDIES], standing.message)
    case = scene.alone(key, standing.cluster_queue)
    if case is None:
        return None
    ahead = line.ahead_of(scene, key)
    if ahead and case.queue.pending.strict:
        return _behind_strict_head(case, ahead)
    if case.entry.outcome in _GOES_AHEAD:
        return _awaiting_its_turn(case, ahead, heads, blocked)
    verdict, evidence = verdicts.verdict(case), verdicts.evidence(case)
    if last_try is not None:
        tried = f"It was last tried in {cycle_link(last_try)}"
    elif not sees_every_head:
        tried = "The record does not show when it was last tried"
    else:
        tried = "It is not tried in this cycle" if was_tried else "It has not been the head of its queue yet"
    # With nothing tried, this is the only place that says what stood in front.
    sections = [REMEDIES, *evidence, *line.line_section(scene, key, ahead, was_tried)]
    order = [line.by_usage(scene, each.key, key) for each in ahead[:1]]
    notes = [
        *verdict.notes,
        *filter(None, order),
        f"{tried}. These numbers are what the scheduler would find if it tried it now.",
    ]
    return Answer(PENDING, f"is pending: it {verdict.clause}", notes, sections, case.entry.message)


def _blocking(case: Case) -> list[str]:
    if not case.queue.pending.strict or case.entry.outcome not in ("no-fit", "no-candidates"):
        return []
    behind = [key for key in line.queued(case.scene, case.queue.name) if key != case.entry.workload]
    blocks = f", and blocks {case.names.listed(behind)}" if behind else ""
    return [f"Its queue is StrictFIFO, so it stays the head in every cycle{blocks}."]


def _behind_strict_head(case: Case, ahead: list[WorkloadState]) -> Answer:
    front = case.scene.alone(ahead[0].key, case.queue.name)
    assert front is not None
    name, is_stuck = case.names(ahead[0].key), front.entry.outcome not in _GOES_AHEAD
    notes = [sentence(f"{name} {verdicts.clause(front)}")] if is_stuck else []
    notes += filter(None, [line.by_usage(case.scene, ahead[0].key, case.entry.workload)])
    sections = [REMEDIES, *_in_line(case, ahead)]
    clause = (
        f"waits behind {name}{', which cannot be admitted,' if is_stuck else ''} in the StrictFIFO {case.queue_title}"
    )
    if case.entry.outcome in _GOES_AHEAD:
        clause += f", although it {_would(case)}"
    else:
        notes.append(f"It would not get in as the head either: it {verdicts.clause(case)}.")
    return Answer(("Blocked", "warn") if is_stuck else PENDING, clause, notes, sections)


def _awaiting_its_turn(case: Case, ahead: list[WorkloadState], heads: list[Entry], blocked: str) -> Answer:
    head = next((each.workload for each in heads if each.cluster_queue == case.queue.name), "")
    if blocked:
        why, notes = blocked, []
    elif head:
        why = f"{case.queue_title} tries one workload a cycle, and this turn went to {case.names(head)}"
        notes = [f"It has {counted(len(ahead), 'workload')} in front of it."] if ahead else []
        notes[:0] = filter(None, [line.by_usage(case.scene, head, case.entry.workload)])
    else:
        why = f"Kueue is not trying any workload of {case.queue_title}"
        notes = [
            "A workload that failed, or whose equal failed, is set aside as inadmissible. Kueue tries it again "
            "only after quota is freed in its cohort, or a queue there is edited."
        ]
    sections = [REMEDIES, *_in_line(case, ahead)]
    return Answer(PENDING, f"{_would(case)}, but {why}", notes, sections)


def _in_line(case: Case, ahead: list[WorkloadState]) -> list[Section]:
    return [
        *line.line_section(case.scene, case.entry.workload, ahead, False),
        *quota.flavors_section(case, "Flavors, if it were the head"),
    ]


def _would(case: Case) -> str:
    if case.entry.outcome == "admitted":
        return f"would fit now ({in_flavors(by_slot(case.entry.pod_sets or ()))})"
    return f"could preempt {case.names.listed(case.entry.targets or ())}"
