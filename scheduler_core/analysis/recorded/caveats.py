"""Where a record cannot be trusted: decisions that the engine does not reproduce, and what the sources cannot tell."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from scheduler_core.analysis.facts import NotReproducedFacts
from scheduler_core.analysis.recorded.reconstruct.past import Past
from scheduler_core.analysis.recorded.verify.causes import BLIND_START
from scheduler_core.analysis.recorded.verify.verdicts import Agreement, Difference
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import format_time
from scheduler_core.text.outcomes import decision, why_preempted
from scheduler_core.text.wording import counted, duration, first_few, listed, times
from scheduler_core.trace.history import Gap, History


def sides_of(difference: Difference, name: Callable[[str], str] = str) -> tuple[str, str]:
    """What the record and the replay do with the workload. With the same victims, it is the reasons that differ."""
    entries = difference.recorded, difference.replayed
    recorded, replayed = (decision(each, name) for each in entries)
    ours, theirs = (each.targets or {} if each else {} for each in entries)
    victim = next((key for key in ours if ours.keys() == theirs.keys() and ours[key] not in ("", theirs[key])), None)
    if victim is None:
        return recorded, replayed
    return f"{recorded} ({why_preempted(ours[victim])})", f"{replayed} ({why_preempted(theirs[victim])})"


def both_sides(difference: Difference) -> str:
    recorded, replayed = sides_of(difference)
    where = f"Cycle {difference.cycle}, {difference.workload}"
    return f"{where}: in the record it {recorded}, and in the replay it {replayed}."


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
    yield from gaps_of(history.gaps)
    yield from undated_deletions(history)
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


def gaps_of(every: Iterable[Gap], first: float = 0, last: float = math.inf) -> Iterator[str]:
    """Sentences, if the recorder was blind at some time between those two."""
    gaps = [gap for gap in every if gap.first <= last and first <= gap.last]
    if blind := [gap for gap in gaps if gap.hides_workloads]:
        yield (
            f"The recorder saw nothing {_stretches(blind)}. "
            "Any workloads that came and went then are missing, and so are evictions that left no trace."
        )
    if partial := [gap for gap in gaps if not gap.hides_workloads]:
        kinds = sorted({kind for gap in partial for kind in gap.kinds})
        yield (
            f"The recorder could not follow the objects of kind {listed(kinds, 5)} {_stretches(partial)}. "
            "Their changes in that time may be missing, or have the wrong time."
        )


def undated_deletions(history: History, first: float = 0, last: float = math.inf) -> Iterator[str]:
    if spans := [each for each in history.undated_deletions if each.first <= last and first <= each.last]:
        longest = duration(math.ceil(max(each.last - each.first for each in spans)))
        yield (
            f"Nothing tells the time of {counted(len(spans), 'deletion')} while the recorder was away. The earliest "
            f"possible time is taken, so a wait or a run may be up to {longest} too short."
        )


def _stretches(gaps: list[Gap]) -> str:
    return listed(f"from {_clock(gap.first)} to {_clock(math.ceil(gap.last))}" for gap in gaps)


def _clock(seconds: float) -> str:
    return format_time(seconds // 1)
