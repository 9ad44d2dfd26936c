"""Checking a folder of configuration against a dump."""

from functools import cached_property

from replay.local.files import PathName, read_paths
from replay.local.replay import cycle_watcher
from replay.local.result import RecordResult
from scheduler_core.analysis.experiments.config_check.document import impact_document
from scheduler_core.analysis.experiments.config_check.impact import Impact, impact_of
from scheduler_core.intake import Refused
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.document import Document
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import listed


class CheckResult(RecordResult[Impact]):
    """What a folder of configuration would do to a cluster."""

    @property
    def verdict(self) -> str:
        """`passes`, `fails`, or `not-shown` if the replay found no harm and cannot rule it out."""
        return self._found.verdict

    @cached_property
    def document(self) -> Document:
        return impact_document(self._found)


def check(*paths: PathName, config: PathName, kueue: str | None = None, progress: Progress = silent) -> CheckResult:
    """Apply a whole configuration to a dump, and say who would be evicted or stranded, and what else goes wrong.

    Args:
        config: A folder of manifests and Helm values, as kept in Git, or one file that holds them all.
        kueue: Follow this release of Kueue, such as "v0.17.8" or "main", without and with the change.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: An input cannot be used. The message names the file, the place and the cause.
    """
    folder, dump = read_paths([config]), read_paths(paths, kueue, progress)
    if not dump.all(ClusterQueue):
        raise Refused(f"{listed(map(str, paths))}: a check needs a dump of the cluster, with its ClusterQueues.")
    return CheckResult(impact_of(dump, folder, cycle_watcher(progress)))
