"""The side jobs that find a fix and shrink a dump.

A job is about one finding or one pending workload. A finding is named by a digest, because
its place in the list moves when the probes add theirs.
"""

import hashlib

import msgspec

from replay import jobs, store
from scheduler_core.analysis.whatif.attachment import Attachment, attachment_for, sizes
from scheduler_core.analysis.whatif.edits import CannotEdit
from scheduler_core.analysis.whatif.goals import Goal
from scheduler_core.analysis.whatif.search import Attempt, Bench, Found, Search
from scheduler_core.analysis.whatif.shrinking import CannotShrink
from scheduler_core.analysis.whatif.suggest import NothingToFix, search_to_admit
from scheduler_core.report import Finding

MOST_TASKS = 6  # Each starts by replaying the unchanged cluster, so more would mostly repeat that.


def about(finding: Finding) -> jobs.Params:
    return {"finding": hashlib.sha256(msgspec.json.encode([finding.kind, finding.summary])).hexdigest()[:16]}


def find_fixes(job: jobs.Running) -> Found:
    def gather(levers: list[int]) -> list[Attempt]:
        tasks = min(MOST_TASKS, len(levers))
        results = job.gather(try_levers, [job.params | {"levers": levers[first::tasks]} for first in range(tasks)])
        if all(result is None for result in results):
            raise jobs.Failure("None of the search's replays could be finished. The worker's log has the details.")
        return [attempt for result in results for attempt in msgspec.convert(result or [], list[Attempt])]

    try:
        return _search(job).run(gather)
    except NothingToFix as reason:
        return Found([], str(reason))


def try_levers(job: jobs.Running) -> list[Attempt]:
    return _search(job).attempt(job.params["levers"])


def shrink_dump(job: jobs.Running) -> Attachment:
    try:
        return attachment_for(
            store.cluster(job.replay),
            _finding(job),
            redacted=job.params["redact"],
            progress=lambda smaller: job.progress(f"Down to {sizes(smaller)}"),
        )
    except CannotShrink as reason:
        raise jobs.Failure(str(reason)) from None


def _search(job: jobs.Running) -> Search:
    cluster = store.cluster(job.replay)
    if "finding" in job.params:
        return Search(Bench(cluster), Goal(_finding(job)))
    try:
        return search_to_admit(cluster, job.params["workload"])
    except CannotEdit as reason:
        raise jobs.Failure(str(reason)) from None


def _finding(job: jobs.Running) -> Finding:
    for finding in store.findings(job.replay):
        if about(finding)["finding"] == job.params["finding"]:
            return finding
    raise jobs.Failure("The replay no longer has that finding.")
