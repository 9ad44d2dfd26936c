"""The side jobs that find a fix and shrink a dump.

A job is about one finding or one pending workload. A finding is named by its id, because
its place in the list moves when the probes add theirs.
"""

import msgspec

from replay.storage import store
from replay.work import jobs
from scheduler_core.analysis.experiments.edits import CannotEdit
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.search import FamilyResult, FixSearch, Found
from scheduler_core.analysis.experiments.fixes.suggest import NothingToFix, search_to_admit
from scheduler_core.analysis.experiments.shrink.attachment import Attachment, attachment_for
from scheduler_core.analysis.experiments.shrink.kept import CannotShrink
from scheduler_core.analysis.report import Finding

# Each task is a process that first replays the unchanged cluster, so it needs enough to do.
CYCLES_FOR_A_TASK = 20_000
FEWEST_TASKS, MOST_TASKS = 2, 8


def about(finding: Finding) -> jobs.Params:
    return {"finding": finding.id}


@jobs.kind("fix-search")
def find_fixes(job: jobs.Running) -> Found:
    try:
        search = _search(job)
    except NothingToFix as reason:
        return Found([], str(reason))

    def gather(families: list[str]) -> list[FamilyResult]:
        tasks = min(max(FEWEST_TASKS, search.effort(families) // CYCLES_FOR_A_TASK), MOST_TASKS, len(families))
        results = job.gather(
            try_families, [job.params | {"families": families[first::tasks]} for first in range(tasks)]
        )
        if all(result is None for result in results):
            raise jobs.Failure("None of the search's replays could be finished. The worker's log has the details.")
        return [each for result in results for each in msgspec.convert(result or [], list[FamilyResult])]

    return search.run(gather)


@jobs.kind("fix-search-batch")
def try_families(job: jobs.Running) -> list[FamilyResult]:
    return list(map(_search(job).attempt, job.params["families"]))


@jobs.kind("shrink")
def shrink_dump(job: jobs.Running) -> Attachment:
    try:
        return attachment_for(
            store.cluster(job.replay),
            _finding(job) if "finding" in job.params else job.params["workload"],
            redacted=job.params["redact"],
            progress=job.progress,
        )
    except CannotShrink as reason:
        raise jobs.Failure(str(reason)) from None


def _search(job: jobs.Running) -> FixSearch:
    cluster = store.cluster(job.replay)
    if "finding" in job.params:
        return FixSearch(Baseline(cluster), Goal(_finding(job)))
    try:
        return search_to_admit(cluster, job.params["workload"])
    except CannotEdit as reason:
        raise jobs.Failure(str(reason)) from None


def _finding(job: jobs.Running) -> Finding:
    for finding in store.findings(job.replay):
        if finding.id == job.params["finding"]:
            return finding
    raise jobs.Failure("The replay no longer has that finding.")
