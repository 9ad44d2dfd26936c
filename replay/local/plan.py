"""Planning a change against the recorded arrivals."""

from functools import cached_property

from replay.local.files import PathName, read_paths
from replay.local.result import RecordResult
from scheduler_core.analysis.forecast import plans
from scheduler_core.analysis.forecast.plan_document import plan_document
from scheduler_core.text.document import Document
from scheduler_core.text.progress import Progress, silent


class PlanResult(RecordResult[plans.Plan]):
    """Who would have gained and who would have paid, had the change been made at the start of the record."""

    @cached_property
    def document(self) -> Document:
        return plan_document(self._found)


def plan(
    *paths: PathName,
    apply: PathName,
    start: str | None = None,
    end: str | None = None,
    kueue: str | None = None,
    progress: Progress = silent,
) -> PlanResult:
    """Replay the recorded arrivals without and with a change.

    Args:
        paths: A dump, with whatever records its past.
        apply: A file or folder of changed or new objects, or of Helm values. Nothing is deleted.
        start: As for `usage`.
        end: As for `usage`.
        kueue: Follow this release of Kueue, such as "v0.17.8" or "main", without and with the change.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: An input cannot be used. The message names the file, the place and the cause.
    """
    change = read_paths([apply])
    return PlanResult(plans.plan(read_paths(paths, kueue, progress), change, start, end, progress))
