"""A plan in words. It opens with how far to trust it."""

from collections.abc import Iterator

from scheduler_core.analysis.experiments.config_check.document import change_lines
from scheduler_core.analysis.forecast.plans import Plan
from scheduler_core.analysis.usage.document import hours_unit, in_hours, largest, period, wait
from scheduler_core.analysis.usage.figures import GroupUsage
from scheduler_core.text.document import Block, Caution, Document, Items, Section, Table, Text
from scheduler_core.text.wording import counted, duration, first_few, listed, printable

CLOSE, ROUGH = 0.15, 0.5  # How far the replay's mean wait may lie from the recorded one.
_NEGLIGIBLE_SECONDS = 3  # A replay's cycles and evictions take about this long.
_EFFECTS = {"gains": "gains", "pays": "pays", "same": "no change", "unclear": "unclear"}
_MOST_CHANGES = 20


def plan_document(plan: Plan) -> Document:
    resource, sides = plan.before.resource, (plan.recorded, plan.before, plan.after)
    names = largest(plan.recorded.queues | plan.before.queues | plan.after.queues, resource)
    rows = [(printable(name), plan.effects.get(name), [side.queues.get(name) for side in sides]) for name in names]
    rows.append(("All", plan.effect, [side.total for side in sides]))
    heads = ["ClusterQueue", "Recorded", "Before", "After"]
    waits = [
        [name, *(wait(each, each.wait_mean) if each else "-" for each in groups), _EFFECTS.get(effect or "", "")]
        for name, effect, groups in rows
    ]
    held = [[name, *(in_hours(resource, each.held) if each else "-" for each in groups)] for name, _, groups in rows]
    evicted = [[name, *(f"{each.evictions:,}" if each else "-" for each in groups)] for name, _, groups in rows]
    changes = [line for change in plan.changes for line in change_lines(change, [])]
    source = "Estimated" if plan.before.source == "estimated" else "Simulated"
    return Document(
        f"{_trust(plan.recorded.total, plan.before.total)} {_outcome(plan)}",
        list(map(Caution, first_few(plan.warnings, 5))),
        sections=[
            Section("The change", [Items(first_few(changes, _MOST_CHANGES))], folded=len(changes) > 6),
            Section("Mean wait: who gains and who pays", [Table([*heads, "Effect"], waits), *_notes(plan)], id="waits"),
            Section(f"{hours_unit(resource)} held", [Table(heads, held)], id="held"),
            Section("Evictions", [Table(heads, evicted)], folded=True),
            Section("What is assumed", [Items(plan.assumptions)], folded=True),
        ],
        title="Plan",
        subtitle=f"{source}, with the arrivals recorded from {period(plan.recorded)}",
    )


def _distance(recorded: GroupUsage, before: GroupUsage) -> float:
    apart = abs(before.wait_mean - recorded.wait_mean)
    return 0 if apart <= _NEGLIGIBLE_SECONDS else apart / max(recorded.wait_mean, 1)


def _trust(recorded: GroupUsage, before: GroupUsage) -> str:
    distance = _distance(recorded, before)
    said = (
        f"Without the change, the replay's mean wait is {duration(before.wait_mean)}, "
        f"where {duration(recorded.wait_mean)} was recorded"
    )
    if distance <= CLOSE:
        return f"{said}, so it is close to the real cluster."
    if distance <= ROUGH:
        return f"{said}. That is {distance:.0%} off, so trust the direction of a change more than its size."
    return f"{said}. That is far off, so the figures below may not hold for the real cluster."


def _outcome(plan: Plan) -> str:
    before, after = plan.before.total.wait_mean, plan.after.total.wait_mean
    said = {
        "gains": f"With the change it falls to {duration(after)} ({after / (before or 1) - 1:.0%}).",
        "pays": f"With the change it rises to {duration(after)}.",
        "same": f"With the change it stays at about {duration(after)}.",
        "unclear": f"With the change it is {duration(after)}, but the draws of the run times disagree.",
    }[plan.effect]

    def moved(name: str) -> float:
        return -abs(plan.after.queues[name].wait_mean - plan.before.queues[name].wait_mean)

    for effect, words in (("gains", "Shorter"), ("pays", "Longer")):
        names = sorted((name for name, each in plan.effects.items() if each == effect), key=moved)
        if names and len(plan.effects) > 1:
            said += f" {words} waits: {listed(map(printable, names))}."
    return said


def _notes(plan: Plan) -> Iterator[Block]:
    yield Text("Before and after are replays of the recorded arrivals. Compare them with each other.", quiet=True)
    if plan.seeds > 1:
        ends = (dict.fromkeys(map(duration, (min(side), max(side)))) for side in zip(*plan.wait_means, strict=True))
        befores, afters = map(" to ".join, ends)
        yield Text(
            f"They are means over {counted(plan.seeds, 'draw')} of the unknown run times, which gave {befores} before "
            f"and {afters} after. An effect is unclear where the draws disagree.",
            quiet=True,
        )
    off = [
        printable(name)
        for name, recorded in plan.recorded.queues.items()
        if name in plan.before.queues and _distance(recorded, plan.before.queues[name]) > ROUGH
    ]
    if off and len(plan.recorded.queues) > 1:
        yield Text(f"The replay is far from the record for {listed(off, 6)}. Trust those rows least.")
    real, replayed = plan.recorded.total.evictions, plan.before.total.evictions
    if replayed > 2 * real + 10 or real > 2 * replayed + 10:
        yield Text(
            f"Without the change the replay has {counted(replayed, 'eviction')}, and the record {real:,}. "
            "A preemption loop, or a record with gaps, can do that. Do not plan by the evictions."
        )
