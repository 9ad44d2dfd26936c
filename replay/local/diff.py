"""Comparing the replays of two inputs."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path

from msgspec.structs import replace

from replay.local.files import PathName, read_paths, read_text
from replay.local.replay import run_with_progress
from replay.local.result import RecordResult
from scheduler_core.analysis.experiments.compare.comparison import Comparison, compare
from scheduler_core.analysis.experiments.compare.document import comparison_document
from scheduler_core.analysis.experiments.config_check.applying import apply_folder
from scheduler_core.analysis.experiments.edits import ApplyYaml, CannotEdit
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.kueue.releases import with_given_version
from scheduler_core.text.document import Document, Items
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import listed, printable


class DiffResult(RecordResult[Comparison]):
    """How replay B differs from replay A."""

    def __init__(self, comparison: Comparison, a: str, b: str) -> None:
        super().__init__(comparison)
        self._inputs = Items([f"A: {printable(a)}", f"B: {printable(b)}"])

    @cached_property
    def document(self) -> Document:
        document = comparison_document(self._found)
        return replace(document, blocks=[*document.blocks, self._inputs])


def diff(
    a: PathName | Sequence[PathName],
    b: PathName | Sequence[PathName],
    *,
    apply: bool = False,
    kueue: str | None = None,
    progress: Progress = silent,
) -> DiffResult:
    """Replay two inputs, and say how they differ. Each is a file, a folder, or a list of them.

    Args:
        apply: `b` holds only changed objects, to be applied to `a`. Nothing is deleted: `check` does that.
        kueue: Follow this release of Kueue, such as "v0.17.8" or "main", in both.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: An input cannot be used. The message names the file, the place and the cause.
    """
    paths_a, paths_b = _paths(a), _paths(b)
    first = _read(paths_a, kueue, progress)
    second = _applied(first, paths_b) if apply else _read(paths_b, kueue, progress)
    if kueue is not None:
        second = with_given_version(second, kueue)  # An applied Scenario may name another.
    comparison = compare(run_with_progress(first, progress), run_with_progress(second, progress))
    return DiffResult(comparison, listed(paths_a), f"A, with {listed(paths_b)} applied" if apply else listed(paths_b))


def _paths(given: PathName | Sequence[PathName]) -> list[str]:
    return [fspath(given)] if isinstance(given, str | PathLike) else [fspath(each) for each in given]


def _read(paths: list[str], kueue: str | None, progress: Progress) -> Cluster:
    cluster = read_paths(paths, kueue, progress)
    if cluster.history is not None:
        from scheduler_core.analysis import recorded  # Slow to import.

        if not recorded.has_dump(cluster):
            raise Refused(f"{listed(paths)}: a log alone cannot be replayed. Give a folder that holds a dump too.")
    return replace(cluster, history=None)


def _applied(cluster: Cluster, paths: list[str]) -> Cluster:
    for path in paths:
        if Path(path).expanduser().is_dir():
            cluster = apply_folder(cluster, read_paths([path]), is_whole=False).after
            continue
        text = read_text(path)
        try:
            cluster = fork(cluster, (ApplyYaml(text),)).cluster
        except (CannotEdit, Refused) as error:
            raise Refused(f"{path}: {error}") from None
    return cluster
