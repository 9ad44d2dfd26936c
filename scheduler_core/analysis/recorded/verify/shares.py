"""Kueue's logged DRS values beside those that the engine compared in the same cycle."""

from collections.abc import Iterable, Iterator

from scheduler_core.analysis.recorded.reconstruct.deciding import Decider
from scheduler_core.analysis.recorded.reconstruct.staging import staging_of
from scheduler_core.analysis.recorded.verify.verdicts import ShareCheck
from scheduler_core.cluster import Cluster
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.frames import Cycle, Share
from scheduler_core.trace.history import LoggedShare
from scheduler_core.trace.playhead import Playhead

_Subject = tuple[str, str, str]


def shares_at(cluster: Cluster, playhead: Playhead, cycle: Cycle) -> list[ShareCheck]:
    """For any recorded cycle, from the playhead at its start. With no dump, the engine's side is empty."""
    if cluster.history is None or not cluster.history.shares:
        return []
    staging, recorder = staging_of(cluster), Recorder()
    turn = staging.past.logged_turn(cycle.cycle)
    if turn is None or turn.logged is None or not turn.logged.shares:
        return []
    Decider(staging.stage).decide(playhead, cycle.entries, recorder=recorder)
    return check_shares((staging.past.sources.history.shares[index] for index in turn.logged.shares), recorder)


def check_shares(logged: Iterable[LoggedShare], recorder: Recorder) -> list[ShareCheck]:
    """One row for each thing that Kueue measured. The engine skips what cannot change the outcome."""
    theirs: dict[_Subject, dict[float | None, None]] = {}
    for share in logged:
        theirs.setdefault((share.role, share.node, share.workload), {})[_rounded(share.value)] = None
    ours: dict[_Subject, dict[float | None, None]] = {}
    for subject, value in _replayed(recorder):
        ours.setdefault(subject, {})[None if value == "inf" else _rounded(value)] = None
    return [ShareCheck(*subject, list(values), list(ours.get(subject, ()))) for subject, values in theirs.items()]


def _replayed(recorder: Recorder) -> Iterator[tuple[_Subject, Share]]:
    for note in recorder.heads.values():
        for contest in note.rounds:
            cohort = contest.cohort.removeprefix("cohort/")
            yield from (
                (("order", cohort, each.workload), each.share) for each in contest.contenders if each.share is not None
            )
        searches = [attempt.search for attempt in note.attempts]
        searches += [each.search for attempt in note.attempts for trial in attempt.flavors for each in trial.resources]
        for step in (step for search in searches if search for step in search.steps):
            for role, workload, value in (
                ("preemptor", "", step.preemptor_share),
                ("target", "", step.share_before),
                ("without", step.workload, step.share_after),
            ):
                if value is not None:
                    yield (role, step.cluster_queue, workload), value


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)
