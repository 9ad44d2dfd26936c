"""`preemption-loop`: evictions that come round again and again.

Evictions are grouped by victim and evictor. Such a series is a loop if the engine proved
that it lies in a repeating stretch. Without a proof (a log, a replay cut short, a cluster
that never stands still) it is one if it recurs while nothing else happens in its cohort
tree, or recurs often and needs no arrivals to keep it going. Series that share a
workload are one loop.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from scheduler_core.analysis.facts import LoopFacts
from scheduler_core.analysis.findings.illegal import how_it_happened
from scheduler_core.analysis.quotas import totals
from scheduler_core.analysis.replayed import Eviction, Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import amounts, duration, first_few, times, verb
from scheduler_core.trace.frames import Repeat

UNDISTURBED_ROUNDS = 4  # Make a loop, even if it then ends.
UNFINISHED_ROUNDS = 2  # Make one if they are undisturbed, and still go on when the replay is cut short.
BUSY_ROUNDS = 6  # Make one amid other traffic, if they sustain themselves.

_OTHER_CAUSES = {
    "PodsReadyTimeout": "Its pods never become ready, and no backoffLimitCount stops the retries.",
    "AdmissionCheck": "An admission check keeps answering Retry.",
}


@dataclass(frozen=True)
class RepeatedEviction:
    victim: str
    preemptor: str  # Empty for an eviction that is no preemption.
    evictions: list[Eviction]
    proof: Repeat | None


def find(replayed: Replayed) -> Iterator[Finding]:
    for loop in _connected(list(_looping_series(replayed))):
        yield _finding(replayed, loop)


def _looping_series(replayed: Replayed) -> Iterator[RepeatedEviction]:
    by_pair: dict[tuple[str, str], list[Eviction]] = {}
    for eviction in replayed.evictions:
        pair = eviction.change.workload, eviction.change.by
        by_pair.setdefault(pair, []).append(eviction)
    proven, frequent = _proven_frames(replayed), list[RepeatedEviction]()
    for (victim, preemptor), evictions in by_pair.items():
        if proven and (proofs := [proven[each.frame] for each in evictions if each.frame in proven]):
            yield RepeatedEviction(victim, preemptor, evictions, proofs[-1])
        elif not preemptor or len(evictions) == 1:
            continue
        elif run := _undisturbed_run(replayed, evictions):
            yield RepeatedEviction(victim, preemptor, run, None)
        elif len(evictions) >= BUSY_ROUNDS:
            frequent.append(RepeatedEviction(victim, preemptor, evictions, None))
    yield from _self_sustaining(replayed, frequent)


def _self_sustaining(replayed: Replayed, frequent: list[RepeatedEviction]) -> list[RepeatedEviction]:
    """The series whose preemptor gains nothing, or loses its gain to another of them. Arrivals drive the rest."""
    futile = {(series.victim, series.preemptor) for series in frequent if _is_futile(replayed, series)}
    while True:
        victims = {series.victim for series in frequent}
        kept = [each for each in frequent if each.preemptor in victims or (each.victim, each.preemptor) in futile]
        if len(kept) == len(frequent):
            return kept
        frequent = kept


def _is_futile(replayed: Replayed, series: RepeatedEviction) -> bool:
    """Whether the preemptor is never admitted from its first eviction of the victim to its last."""
    return len(series.evictions) > 1 and not any(
        entry.workload == series.preemptor and entry.outcome == "admitted"
        for index in range(series.evictions[0].frame, series.evictions[-1].frame)
        if (cycle := replayed.frames[index].cycle) is not None
        for entry in cycle.entries
    )


def _proven_frames(replayed: Replayed) -> dict[int, Repeat]:
    """The frames in the first period of each repeating stretch."""
    repeats = [frame.repeat for frame in replayed.frames if frame.repeat is not None]
    if not repeats:
        return {}
    cycles = [(frame.cycle.cycle, index) for index, frame in enumerate(replayed.frames) if frame.cycle is not None]

    def frame_of(cycle: int) -> int:
        place = bisect_left(cycles, (cycle, 0))
        return cycles[place][1] if place < len(cycles) else len(replayed.frames)

    # What precedes a cycle in its own frame may belong to the lead-in, so the period starts a frame later.
    return {
        index + 1: each for each in repeats for index in range(frame_of(each.cycle), frame_of(each.cycle + each.period))
    }


def _undisturbed_run(replayed: Replayed, evictions: list[Eviction]) -> list[Eviction]:
    tree = replayed.objects.tree_of(evictions[0].change.cluster_queue)
    runs = [[evictions[0]]]
    for earlier, later in pairwise(evictions):
        if _is_disturbed(replayed, tree, range(earlier.frame + 1, later.frame + 1)):
            runs.append([])
        runs[-1].append(later)
    last = runs[-1]
    is_cut_short = replayed.ending is not None and replayed.ending.reason in ("max-cycles", "cap")
    if is_cut_short and len(last) >= UNFINISHED_ROUNDS:
        is_due_again = len(replayed.frames) - last[-1].frame <= last[-1].frame - last[-2].frame + 1
        if is_due_again:
            return last
    longest = max(runs, key=len)
    return longest if len(longest) >= UNDISTURBED_ROUNDS else []


def _is_disturbed(replayed: Replayed, tree: str, indexes: range) -> bool:
    """Whether a workload of the tree came or went, or any other object changed."""
    for index in indexes:
        frame = replayed.frames[index]
        for change in frame.before + frame.after:
            comes_or_goes = change.reason == "Submitted" or change.phase == "finished"
            if comes_or_goes and replayed.objects.tree_of(change.cluster_queue) == tree:
                return True
        if replayed.edits_in(frame):
            return True
    return False


def _connected(every: list[RepeatedEviction]) -> list[list[RepeatedEviction]]:
    loops: list[tuple[set[str], list[RepeatedEviction]]] = []
    for series in every:
        members, joined = {series.victim, series.preemptor} - {""}, [series]
        for loop in [each for each in loops if each[0] & members]:
            loops.remove(loop)
            members, joined = members | loop[0], loop[1] + joined
        loops.append((members, joined))
    return [sorted(loop, key=lambda series: series.evictions[0].frame) for _, loop in loops]


def _finding(replayed: Replayed, loop: list[RepeatedEviction]) -> Finding:
    victims = list(dict.fromkeys(series.victim for series in loop))
    preemptors = list(dict.fromkeys(series.preemptor for series in loop if series.preemptor))
    proof = next((series.proof for series in loop if series.proof), None)
    period, seconds = _period(replayed, loop, proof)
    cause, why = _cause(replayed, loop, victims, preemptors)
    held, longest, lost = _losses(replayed, loop)
    goes_on = proof is not None and _lasts_to_the_end(replayed, proof)
    count = sum(len(series.evictions) for series in loop)

    if cause == "mutual":
        who = f"{replayed.names(victims)} evict one another"
    elif preemptors:
        who = f"{replayed.names(preemptors)} {verb(preemptors, 'evicts', 'evict')} {replayed.names(victims)}"
    else:
        who = f"{replayed.names(victims)} is evicted"
    extent = "for ever" if goes_on else "over and over" if proof else f"{times(count)} in all"
    summary = f"{who} {_every(period)} ({duration(seconds)}), {extent}. {why}"
    if held:
        summary += f" All work on {amounts(held)} is lost: no run lasts more than {duration(longest)}."
    return Finding(
        "preemption-loop",
        replayed.cycle_at(loop[0].evictions[0].frame),
        list(dict.fromkeys(preemptors + victims)),
        summary,
        title=f"{replayed.names(victims)} {verb(victims, 'is', 'are')} evicted over and over",
        severity="critical",
        evidence=[*first_few([_describe(replayed, series) for series in loop]), _certainty(replayed, proof, goes_on)],
        facts=LoopFacts(
            cause=cause,
            victims=victims,
            preemptors=preemptors,
            cluster_queues=sorted(_queues(replayed, preemptors + victims)),
            period=period,
            seconds=seconds,
            proven=proof is not None,
            endless=goes_on,
            evictions=count,
            work_lost=lost,
        ),
    )


def _every(period: int) -> str:
    return "every cycle" if period == 1 else f"every {period:,} cycles"


def _queues(replayed: Replayed, keys: list[str]) -> set[str]:
    return {replayed.objects.queue_of(workload) for key in keys if (workload := replayed.workload(key))} - {""}


def _lasts_to_the_end(replayed: Replayed, proof: Repeat) -> bool:
    last = next(frame.repeat for frame in reversed(replayed.frames) if frame.repeat is not None)
    return proof is last and replayed.ending is not None and replayed.ending.reason == "repeats"


def _period(replayed: Replayed, loop: list[RepeatedEviction], proof: Repeat | None) -> tuple[int, float]:
    """The usual gap in the slowest series. The whole state may take several such rounds to come back."""
    gaps = []
    for series in loop:
        moments = [(replayed.cycle_at(each.frame) or 0, replayed.frames[each.frame].at) for each in series.evictions]
        if len(moments) > 1:
            steps = sorted((after[0] - before[0], after[1] - before[1]) for before, after in pairwise(moments))
            gaps.append(steps[(len(steps) - 1) // 2])
    if proof is not None:
        return min(max(gaps, default=(proof.period, proof.seconds)), (proof.period, proof.seconds))
    return max(gaps)


def _cause(
    replayed: Replayed, loop: list[RepeatedEviction], victims: list[str], preemptors: list[str]
) -> tuple[str, str]:
    if not preemptors:
        reason = loop[0].evictions[-1].change.reason
        return reason, _OTHER_CAUSES.get(reason, f"The reason is {reason}.")
    if len(victims) > 1 and set(preemptors) <= set(victims):
        return "mutual", "Each one's admission makes it a legal victim for the next."
    overtaking = _overtaking(replayed, loop)
    pairs = {(series.victim, series.preemptor) for series in loop}
    for decision in replayed.unusual:
        for case in decision.entry.unjustified or ():
            if (case.victim, decision.entry.workload) in pairs:
                return "fill-back", f"{how_it_happened(replayed, decision, case)} {overtaking}".strip()
    if overtaking:
        return "readmitted-first", overtaking
    return "repeated", "The victim gets quota again, and is chosen again."


def _overtaking(replayed: Replayed, loop: list[RepeatedEviction]) -> str:
    """A sentence, if a victim keeps being admitted again and its preemptor never is."""
    for series in loop:
        if series.preemptor and _is_futile(replayed, series):
            victim, preemptor = replayed.name(series.victim), replayed.name(series.preemptor)
            return f"The freed quota goes back to {victim} before {preemptor} can take it."
    return ""


def _losses(replayed: Replayed, loop: list[RepeatedEviction]) -> tuple[dict[str, int], float, dict[str, float]]:
    """What the victims hold when they run, their longest run, and the amount-seconds thrown away."""
    held: dict[str, dict[str, int]] = {}
    longest, lost = 0.0, dict[str, float]()
    for series in loop:
        for earlier, later in pairwise(series.evictions):
            for frame in reversed(replayed.frames[earlier.frame : later.frame + 1]):
                changes = frame.before + frame.after
                grants = next(
                    (each.pod_sets for each in changes if each.workload == later.change.workload and each.pod_sets),
                    None,
                )
                if grants:
                    ran = replayed.frames[later.frame].at - frame.at
                    held[series.victim], longest = totals(grant.requests for grant in grants), max(longest, ran)
                    for resource, size in held[series.victim].items():
                        lost[resource] = lost.get(resource, 0) + size * ran
                    break
    return totals(held.values()), longest, lost


def _describe(replayed: Replayed, series: RepeatedEviction) -> str:
    cycles = [str(replayed.cycle_at(each.frame)) for each in series.evictions[:5]]
    more = ", ..." if series.proof or len(series.evictions) > len(cycles) else "."
    how = f"by {replayed.name(series.preemptor)}" if series.preemptor else f"({series.evictions[-1].change.reason})"
    return f"{replayed.name(series.victim)} is evicted {how} in cycles {', '.join(cycles)}{more}"


def _certainty(replayed: Replayed, proof: Repeat | None, goes_on: bool) -> str:
    if proof is None:
        return (
            f"This is a pattern in the {'record' if replayed.is_recorded else 'replay'}, with no proof that it lasts."
        )
    until = "and nothing is due that would change it" if goes_on else "until something else happens or the replay stops"
    return f"From cycle {proof.cycle} the whole state comes back {_every(proof.period)}, {until}."


def goes_on_from(replayed: Replayed, loop: LoopFacts, cycle: int) -> bool:
    """Whether it still comes round from this cycle on. One last eviction is no round."""
    proven = _proven_frames(replayed)
    later = [
        each
        for each in replayed.evictions
        if each.change.workload in loop.victims and (replayed.cycle_at(each.frame) or 0) >= cycle
    ]
    most = max(Counter(each.change.workload for each in later).values(), default=0)
    return loop.endless or most >= UNFINISHED_ROUNDS or any(each.frame in proven for each in later)
