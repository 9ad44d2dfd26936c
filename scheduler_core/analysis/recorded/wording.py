"""The recorded past in sentences, for findings, assumptions and the terminal."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from scheduler_core.analysis.facts import NotReproducedFacts
from scheduler_core.analysis.recorded.reconstruct.past import Past
from scheduler_core.analysis.recorded.verify.causes import BLIND_START
from scheduler_core.analysis.recorded.verify.verdicts import Agreement, Difference
from scheduler_core.analysis.report import Finding, Report
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.text.outcomes import decision
from scheduler_core.text.wording import counted, duration, first_few, listed, times
from scheduler_core.trace.frames import Fold

SOURCES = {"log": "the controller log", "watch": "a watch stream", "events": "Events", "dump": "the dump"}
_MOST_NAMED = 5


def both_sides(difference: Difference) -> str:
    return (
        f"Cycle {difference.cycle}, {difference.workload}: in the record it {decision(difference.recorded)}, "
        f"and in the replay it {decision(difference.replayed)}."
    )


def agreement_in_words(agreement: Agreement) -> str:
    if not agreement.compared:
        return "No recorded admission or preemption could be compared with the engine's."
    words = f"{agreement.reproduced:,} of {counted(agreement.compared, 'decision')} reproduced"
    if agreement.raced:
        hinge = "hinges" if agreement.raced == 1 else "hinge"
        words += f", of which {agreement.raced:,} {hinge} on a race or tie that the record does not show"
    return f"{words}." + (f" {agreement.left_out:,} more could not be compared." if agreement.left_out else "")


def disagreements(agreement: Agreement) -> Iterator[Finding]:
    differences = [each for each in agreement.differences if each.verdict == "differs"]
    if differences:
        first, cycles = differences[0], list(dict.fromkeys(each.cycle for each in differences))
        where = f"cycle{'s' if len(cycles) > 1 else ''} {listed(map(str, cycles))}"
        yield Finding(
            "not-reproduced",
            first.cycle,
            list(dict.fromkeys(each.workload for each in differences)),
            f"Given the same state and heads, the engine decides otherwise in {where}. {first.cause}",
            title=f"{counted(len(differences), 'recorded decision')} not reproduced",
            evidence=first_few([both_sides(each) for each in differences]),
            facts=NotReproducedFacts(cause="not-reproduced", cycles=cycles),
            source="recorded",
        )


def limits_of(past: Past) -> Iterator[str]:
    """What the sources at hand cannot tell."""
    history = past.sources.history
    if not past.cluster.all(ClusterQueue):
        yield "Quotas, usage, shares, explanations and rewinding need a dump as well: a record tells no quotas."
    if not history.cycles:
        yield (
            "Only a controller log tells the scheduler's cycles. Here each admission and preemption has a cycle "
            "of its own, numbered in order, and heads that were turned down are not shown."
        )
    if not history.cycles and not history.watch.spans:
        yield "Events do not tell when a victim's quota was freed. It is taken to be the first sign of that."
    if past.sources.has_blind_start:
        yield BLIND_START
    restarts = [later for earlier, later in pairwise(history.cycles) if later.number <= earlier.number]
    if restarts:
        yield (
            f"Kueue's cycle numbers start again {times(len(restarts))}, first at {_clock(restarts[0].at)}, with a "
            "restart or a new leader. The timeline counts on, and each cycle also shows Kueue's own number."
        )
    gaps = [
        f"{last + 1:,} to {later.number - 1:,}"
        for earlier, later in pairwise(history.cycles)
        if later.number > (last := earlier.number + len(earlier.repeats)) + 2
    ]
    if gaps:
        yield f"The log lacks Kueue's cycles {listed(gaps)}. What happened in them may be missing."


def summary_lines(report: Report) -> list[str]:
    """For the terminal."""
    section = report.recorded
    if section is None:
        return []
    cycles = sum(each.through - each.cycle + 1 if isinstance(each, Fold) else 1 for each in section["cycles"])
    admissions = sum(entry.outcome == "admitted" for each in section["cycles"] for entry in each.entries)
    evictions = sorted(section["evictions"].items(), key=lambda pair: -pair[1])
    start, end = parse_time(section["start"]), parse_time(section["end"])
    lines = [
        f"Recorded, from {listed(SOURCES[name] for name in section['sources'])}: "
        f"{counted(cycles, 'cycle')} in {duration(end - start)} from {_clock(start)}, with "
        f"{counted(admissions, 'admission')} and {counted(sum(count for _, count in evictions), 'eviction')}."
    ]
    if evictions:
        lines.append(f"Evicted: {listed((f'{key} {times(count)}' for key, count in evictions), _MOST_NAMED)}.")
    if "agreement" in section:
        agreement = msgspec.convert(section["agreement"], Agreement)
        lines.append(f"Recorded against replayed: {agreement_in_words(agreement)}")
        raced = [each for each in agreement.differences if each.verdict == "race"]
        lines += first_few([f"Cycle {each.cycle}, {each.workload}: {each.cause}" for each in raced], _MOST_NAMED)
    return lines


def _clock(seconds: float) -> str:
    return format_time(seconds // 1)
