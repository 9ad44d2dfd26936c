"""A workload's whole story across the replay, from the timeline's index."""

from msgspec.structs import replace

from scheduler_core.analysis.explain.names import Names
from scheduler_core.analysis.indexes.cycles import cycle_from, fold_of
from scheduler_core.analysis.indexes.index import ALWAYS, HeadTurns, Lane, PhaseChange, Timeline
from scheduler_core.text.document import Items, Section
from scheduler_core.text.links import cycle_link
from scheduler_core.text.outcomes import OUTCOMES, PHASES, phase_change
from scheduler_core.text.wording import counted, duration, times

FIRST_SHOWN, LAST_SHOWN = 8, 6


def story(timeline: Timeline, key: str) -> Section:
    lane, names = timeline.lanes[key], Names(timeline)
    victims: dict[int, list[str]] = {}
    for strike in lane.strikes:
        victims.setdefault(strike.cycle, []).append(strike.victim)
    events: list[tuple[tuple[int, int], PhaseChange | HeadTurns | list[str]]] = [
        *(((step.cycle if step.at != ALWAYS else -1, 0), step) for step in lane.steps + lane.mishaps),
        *(((tries.first, 1), tries) for tries in lane.tries if tries.outcome not in ("admitted", "preempting")),
        *(((cycle, 1), keys) for cycle, keys in victims.items()),
    ]
    events.sort(key=lambda event: event[0])
    skipped = len(events) - FIRST_SHOWN - LAST_SHOWN
    if skipped > 1:
        del events[FIRST_SHOWN:-LAST_SHOWN]
    lines = []
    for (cycle, _), event in events:
        if isinstance(event, PhaseChange):
            lines.append(_step(timeline, names, lane, event))
        elif isinstance(event, HeadTurns):
            lines.append(_tries(timeline, lane, event))
        else:
            lines.append(f"{_when(timeline, cycle)}: it preempts {names.listed(event)}.")
    if skipped > 1:
        lines.insert(FIRST_SHOWN, f"{skipped:,} more events.")
    return Section("Its story", [Items([*lines, _ending(timeline, lane)], ordered=True)])


def steps_until(timeline: Timeline, lane: Lane, cycle: int) -> list[PhaseChange]:
    """Its steps up to a cycle. Where the index only says `repeating`, the latest period is spelled out."""
    steps: list[PhaseChange] = []
    remaining = iter(lane.steps)
    for step in remaining:
        if step.cycle > cycle:
            break
        fold = fold_of(timeline, step.cycle) if step.phase == "repeating" else None
        if fold is None:
            steps.append(step)
            continue
        next(remaining, None)  # The index resumes with a copy of the phase before.
        seconds = fold.seconds / fold.period
        period = [each for each in steps if fold.cycle - fold.period <= each.cycle < fold.cycle and each.at != ALWAYS]
        shifts = [(min(cycle, fold.through) - each.cycle) // fold.period * fold.period for each in period]
        shifted = [
            replace(each, cycle=each.cycle + by, at=each.at + by * seconds)
            for each, by in zip(period, shifts, strict=True)
        ]
        steps += sorted(shifted, key=lambda each: each.cycle)
    return steps


def admissions(steps: list[PhaseChange]) -> list[PhaseChange]:
    """The steps at which it came to hold quota, a reservation from before the replay included."""
    before = ["waiting", *(step.phase for step in steps)]
    return [
        step
        for step, was in zip(steps, before, strict=False)
        if was == "waiting" and step.phase in ("reserved", "running")
    ]


def _when(timeline: Timeline, cycle: int) -> str:
    return cycle_link(cycle_from(timeline, cycle), "Cycle")


def _step(timeline: Timeline, names: Names, lane: Lane, step: PhaseChange) -> str:
    if step.at == ALWAYS:
        return f"At the start: it {PHASES[step.phase].clause}."
    is_admission = step.phase in ("reserved", "running") and step in admissions(lane.steps)
    when = _when(timeline, step.cycle) if is_admission or step.by else f"At {duration(step.at)}"
    if is_admission and step.phase == "running":
        return f"{when}: it {OUTCOMES['admitted'].clause}."
    reason = step.reason or ("Submitted" if step is lane.steps[0] else "Requeued" if step.phase == "waiting" else "")
    return f"{when}: it {phase_change(step.phase, reason, step.by and names(step.by))}."


def _tries(timeline: Timeline, lane: Lane, tries: HeadTurns) -> str:
    last = tries.last
    for fold in timeline.folds:
        # The index leaves out the turns in a fold that it does not spell out.
        is_in_period = fold.cycle - fold.period <= last < fold.cycle
        if is_in_period and not any(last < other.first <= fold.through for other in lane.tries):
            last = fold.through
    what = OUTCOMES[tries.outcome].clause
    if last == tries.first:
        return f"{_when(timeline, tries.first)}: it {what}."
    often = times(tries.count) if last == tries.last else "again and again"
    return f"{_when(timeline, tries.first)}: it {what}. That happens {often}, until {cycle_link(last)}."


def _ending(timeline: Timeline, lane: Lane) -> str:
    facts = [f"evicted {times(lane.evictions)}" if lane.evictions else "never evicted"]
    if lane.victims:
        facts.append(f"caused {counted(lane.victims, 'eviction')}")
    if not (lane.tries or timeline.recorded) and all(step.phase == "waiting" for step in lane.steps):
        facts.append("never tried")
    reason = timeline.ending.reason if timeline.ending else ""
    end = {
        "settled": " Then the replay ends, since nothing else is due.",
        "repeats": " The replay ends because the cluster repeats itself for ever.",
    }
    return f"{'In all' if reason else 'So far'}: {', '.join(facts)}.{end.get(reason, '')}"
