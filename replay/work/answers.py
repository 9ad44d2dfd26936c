"""The jobs that answer a question about a replay with a document and its data."""

from typing import Any

import msgspec

from replay.storage import store
from replay.work import jobs
from scheduler_core.analysis.experiments.upgrade.comparing import upgrade
from scheduler_core.analysis.experiments.upgrade.document import upgrade_document
from scheduler_core.kueue.versions import parse_version


class JobAnswer(msgspec.Struct):
    document: Any  # A Document. Once stored, `read_document` makes it one again.
    data: Any  # What the command prints with --json.


@jobs.kind("upgrade")
def compare_releases(job: jobs.Running) -> JobAnswer:
    found = upgrade(store.cluster(job.replay), parse_version(job.params["to"]), job.progress)
    return JobAnswer(upgrade_document(found), found)
