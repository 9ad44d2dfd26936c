"""Why the fair-sharing preemptions of one cycle were fair: the shares that were compared."""

from scheduler_core.analysis.explain import victims
from scheduler_core.analysis.explain.case import scene_at
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.text.document import Block, Caution, Items, Section, Text
from scheduler_core.text.wording import first_few
from scheduler_core.trace.frames import Frame

MOST_PREEMPTORS = 5
_FAIR = "InCohortFairSharing"


def fair_preemptors(frame: Frame) -> list[str]:
    evicting = {change.by for change in frame.after}
    entries = frame.cycle.entries if frame.cycle else []
    return [each.workload for each in entries if each.workload in evicting and _FAIR in (each.targets or {}).values()]


def fairness_section(replayed: Replayed, cycle: int) -> list[Section]:
    """The shares before and after the cycle do not show it, since the test counts the preemptor as admitted."""
    playhead, frame = replayed.moment(cycle)
    scene, lines, warnings = scene_at(replayed, playhead), list[str](), list[str]()
    for key in fair_preemptors(frame)[:MOST_PREEMPTORS]:
        case = scene.decide(key, frame.cycle.entries if frame.cycle else [])
        if case is None or (search := case.attempt.search) is None:
            continue
        steps = (victims.decisive_step(search, each) for each in case.entry.targets or ())
        lines += [
            f"{case.names(key)} may take {case.names(step.workload)}: {victims.why_victim(case, step)}."
            for step in steps
            if step is not None and step.rule == _FAIR
        ]
        warnings += victims.fill_back_warnings(case)
    blocks: list[Block] = [
        Items(first_few(lines)),
        *map(Caution, warnings),
        Text("These shares count the preemptor as admitted, and its earlier victims as gone.", quiet=True),
    ]
    return [Section("The shares that allowed the preemption", blocks, id="fairness")] if lines else []
