"""What a record holds, and how well the engine agrees with it, as sections of a document."""

from typing import Any

import msgspec

from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.recorded.verify.verdicts import Agreement, Difference
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.text.document import Block, Items, Section, Text
from scheduler_core.text.links import link
from scheduler_core.text.wording import counted, first_few, listed

MOST_CYCLES = 20
VERDICTS = {"race": ("Hinges on a race or tie", "warn"), "differs": ("Not reproduced", "bad")}
_SOURCES = {"log": "the controller log", "watch": "a watch stream", "events": "Events", "dump": "the dump"}


def sources_in_words(sources: list[str]) -> str:
    return listed(_SOURCES[name] for name in sources)


def agreement_in_words(agreement: Agreement) -> str:
    if not agreement.compared:
        return "No recorded admission or preemption could be compared with the engine's."
    words = f"{agreement.reproduced:,} of {counted(agreement.compared, 'decision')} reproduced"
    if agreement.raced:
        hinge = "hinges" if agreement.raced == 1 else "hinge"
        words += f", of which {agreement.raced:,} {hinge} on a race or tie that the record does not show"
    return f"{words}." + (f" {agreement.left_out:,} more could not be compared." if agreement.left_out else "")


def record_sections(recorded: dict[str, Any], timeline: Timeline) -> list[Section]:
    """For the report's `recorded`, with or without its cycles."""
    admissions = sum(each.outcome == "admitted" for lane in timeline.lanes.values() for each in lane.tries)
    evictions = sum(recorded["evictions"].values())
    held = (
        f"Recorded in {sources_in_words(recorded['sources'])}, from {format_time(parse_time(recorded['start']) // 1)}: "
        f"{counted(admissions, 'admission')} and {counted(evictions, 'eviction')}."
    )
    if recorded.get("agreement") is None:
        return [Section("The record", [Text(held)], id="record")]
    blocks = _agreement(msgspec.convert(recorded["agreement"], Agreement), timeline)
    return [Section("Recorded against replayed", [Text(held), *blocks], id="against")]


def _agreement(agreement: Agreement, timeline: Timeline) -> list[Block]:
    words = agreement_in_words(agreement)
    if agreement.shares_compared:
        words += (
            f" Of the DRS values that Kueue logged in those cycles, {agreement.shares_equal:,} of "
            f"{agreement.shares_compared:,} equal the engine's."
        )
    by_cycle: dict[int, list[Difference]] = {}
    for difference in sorted(agreement.differences, key=lambda each: each.verdict == "race"):
        by_cycle.setdefault(difference.cycle, []).append(difference)
    lines = [
        f"{link('inspect', number, f'Cycle {number:,}')}, {listed(timeline.name_of(each.workload) for each in own)} "
        f"({VERDICTS[own[0].verdict][0].lower()}): {own[0].cause}"
        for number, own in by_cycle.items()
    ]
    method = "The engine decides each admission and preemption again, from the state and the heads that Kueue had."
    return [Text(words), *([Items(first_few(lines, MOST_CYCLES))] if lines else []), Text(method, quiet=True)]
