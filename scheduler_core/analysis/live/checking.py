"""The check of a live cluster: the findings of its latest stretch, and how far the engine decides as Kueue did."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler_core.analysis.findings import ranked
from scheduler_core.analysis.findings.ranking import shortened
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.live.overtaking import AdmittedSince, overtaken
from scheduler_core.analysis.recorded.caveats import sides_of
from scheduler_core.analysis.recorded.verify.comparison import actors
from scheduler_core.analysis.recorded.verify.verdicts import Agreement
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, FollowedRelease
from scheduler_core.analysis.run import recall
from scheduler_core.cluster import Cluster
from scheduler_core.objects.times import parse_time
from scheduler_core.trace.frames import Frame

# A decision this near the end of a stretch may not be written whole. The next check counts it.
SETTLING_SECONDS = 3
MOST_MISSES = 50


class Score(Struct):
    compared: int = 0
    reproduced: int = 0


class Miss(Struct):
    """A decision that the engine did not reproduce."""

    at: float
    uid: str
    job: str
    recorded: str  # Clauses that follow the job's name.
    replayed: str
    cause: str
    first: float  # The stretch that was checked.
    last: float


class SelfCheck(Struct, rename="camel"):
    """All checks so far, added up. No decision is counted twice."""

    until: float = 0
    seconds: float = 0  # That were covered. Those in which no worker ran may be missing.
    admissions: Score = msgspec.field(default_factory=Score)
    preemptions: Score = msgspec.field(default_factory=Score)
    left_out: int = 0  # Decisions that could not be compared.
    misses: list[Miss] = []  # The latest first.


class ClusterCheck(Struct, rename="camel"):
    first: float
    last: float
    findings: list[Finding]
    uids: dict[str, tuple[str, str]]  # For the first workloads of each finding: the UID and the job's name.
    began: dict[str, float]  # By id, for the recorded findings that have a cycle.
    kueue: FollowedRelease | None
    agreement: SelfCheck


def check(cluster: Cluster, first: float, last: float, before: SelfCheck, admitted: AdmittedSince) -> ClusterCheck:
    """`cluster` is the window from `first` to `last`."""
    replayed = recall(cluster, admissions_from=before.until - 1)
    found = [each for each in replayed.findings if each.kind != "not-reproduced"]
    if replayed.forward is not None:
        told = {key for each in found if each.facts.cause == "overtaken" for key in each.workloads}
        more = [each for each in overtaken(replayed.forward, last, admitted) if each.workloads[0] not in told]
        found += shortened(ranked(more))
    assert cluster.history
    names = {each.key: (each.metadata.uid, job_name(each)) for each in cluster.history.watched}
    uids = {key: names[key] for each in found for key in each.workloads[:3] if key in names}
    agreement, found = _added_up(before, replayed, names, first, last), ranked(found)
    times = {cycle: at for at, cycle, _ in _cycles(replayed)}
    began = {each.id: times[each.cycle] for each in found if each.source == "recorded" and each.cycle in times}
    return ClusterCheck(first, last, found, uids, began, replayed.report.kueue, agreement)


def _added_up(
    before: SelfCheck, replayed: Replayed, names: dict[str, tuple[str, str]], first: float, last: float
) -> SelfCheck:
    begin, end = max(before.until, first), last - SETTLING_SECONDS
    section = (replayed.report.recorded or {}).get("agreement")
    if section is None or end <= begin:
        return before
    agreement = msgspec.convert(section, Agreement)
    compared, unknown = set(agreement.cycles), set(agreement.unknown)
    differences = {(each.cycle, each.workload): each for each in agreement.differences if each.verdict == "differs"}
    total = replace(before, admissions=replace(before.admissions), preemptions=replace(before.preemptions))
    misses = []
    for at, cycle, key, is_admission in _decisions(replayed, begin, end):
        if cycle not in compared or key in unknown:
            total.left_out += 1
            continue
        score, difference = total.admissions if is_admission else total.preemptions, differences.get((cycle, key))
        score.compared += 1
        score.reproduced += difference is None
        if difference is not None:
            sides = sides_of(difference, replayed.name)
            misses.append(Miss(at, *names.get(key, ("", key)), *sides, difference.cause, first, last))
    kept = [*reversed(misses), *before.misses][:MOST_MISSES]
    return replace(total, until=end, seconds=before.seconds + end - begin, misses=kept)


def _decisions(replayed: Replayed, begin: float, end: float) -> Iterator[tuple[float, int, str, bool]]:
    """The time, the cycle and the head of each admission and preemption, and whether it is an admission."""
    for at, cycle, frame in _cycles(replayed):
        if begin <= at < end:
            preemptors = {change.by for change in frame.after}
            yield from ((at, cycle, key, key not in preemptors) for key in sorted(actors(frame)))


def _cycles(replayed: Replayed) -> Iterator[tuple[float, int, Frame]]:
    """The time and the number of each, with its frame."""
    start = parse_time(replayed.frames[0].start or "")
    return ((round(start + each.at, 6), each.cycle.cycle, each) for each in replayed.frames if each.cycle)
