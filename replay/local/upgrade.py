"""Comparing a cluster's release of Kueue with another."""

from functools import cached_property

from replay.local.files import PathName, read_paths
from replay.local.result import RecordResult
from scheduler_core.analysis.experiments.upgrade import comparing
from scheduler_core.analysis.experiments.upgrade.document import upgrade_document
from scheduler_core.intake import Refused
from scheduler_core.kueue.versions import UnreadableVersion, parse_version
from scheduler_core.text.document import Document
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import listed


class UpgradeResult(RecordResult[comparing.Upgrade]):
    """What another release of Kueue changes, and why."""

    @cached_property
    def document(self) -> Document:
        return upgrade_document(self._found)


def upgrade(*paths: PathName, to: str, kueue: str | None = None, progress: Progress = silent) -> UpgradeResult:
    """Replay a cluster on its own release of Kueue and on another, and name the behaviour behind each difference.

    Args:
        to: The other release, such as "v0.19.2" or "main". It may be an earlier one.
        kueue: The cluster's own release, whatever the input says.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: The input cannot be used. The message names the file, the place and the cause.
    """
    try:
        version = parse_version(to)
    except UnreadableVersion as error:
        raise Refused(str(error)) from None
    cluster = read_paths(paths, kueue, progress)
    if cluster.history is not None:
        from scheduler_core.analysis import recorded  # Slow to import.

        if not recorded.has_dump(cluster):
            raise Refused(f"{listed(map(str, paths))}: a log alone cannot be replayed. Give a dump too.")
    return UpgradeResult(comparing.upgrade(cluster, version, progress))
