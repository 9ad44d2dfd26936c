"""What each team used and waited."""

from functools import cached_property

from replay.local.files import PathName, read_paths
from replay.local.result import RecordResult
from scheduler_core.analysis.usage.document import GROUPINGS, usage_csv, usage_document
from scheduler_core.analysis.usage.figures import Grouping, Usage, recorded_usage
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.intake import Refused
from scheduler_core.text.document import Document
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import listed


class UsageResult(RecordResult[Usage]):
    """What was really used and waited in a window of time."""

    def __init__(self, found: Usage, by: Grouping) -> None:
        super().__init__(found)
        self._by = by

    @cached_property
    def document(self) -> Document:
        return usage_document(self._found, self._by)

    def csv(self) -> str:
        """A row for each group, as `--csv` prints it."""
        return usage_csv(self._found, self._by)


def usage(
    *paths: PathName,
    start: str | None = None,
    end: str | None = None,
    by: Grouping = "queue",
    progress: Progress = silent,
) -> UsageResult:
    """Add up what the input records: waits, held quota, loans and preemptions.

    Args:
        paths: A dump with finished Workloads, a watch stream, a log, or any of them together.
        start: Where the window begins: an RFC 3339 time, a date, or a span such as "2d" before the record's end.
        end: Where it ends, in the same forms.
        by: The rows of the tables and the CSV: "queue", "local-queue", "cohort" or "priority". `data` has them all.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: The input cannot be used. The message names the file, the place and the cause.
    """
    if by not in GROUPINGS:
        raise Refused(f"Usage cannot be grouped by {by!r}. It can by {listed(GROUPINGS)}.")
    record = UsageRecord(read_paths(paths, None, progress))
    progress("Adding up")
    return UsageResult(recorded_usage(record, record.window(start, end)), by)
