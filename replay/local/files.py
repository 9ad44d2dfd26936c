"""Reading the files, folders and standard input that a command was given."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from replay.storage import archive
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused, Source, read
from scheduler_core.intake.files.encoding import as_text
from scheduler_core.kueue.releases import with_given_version
from scheduler_core.kueue.versions import UnreadableVersion, parse_version
from scheduler_core.text.progress import Progress, silent

PathName = str | os.PathLike[str]


def read_paths(given: Iterable[PathName], kueue: str | None = None, progress: Progress = silent) -> Cluster:
    """`kueue` overrides the release that they name or show."""
    paths = [_at_home(os.fspath(path)) for path in given]
    if not paths:
        raise Refused("Give at least one file or folder.")
    try:
        version = None if kueue is None else parse_version(kueue).name
    except UnreadableVersion as error:
        raise Refused(str(error)) from None
    progress("Reading")
    if exported := _exported(paths):
        return exported if version is None else with_given_version(exported, version)
    return read((source for path in paths for source in _sources(path)), version, progress)


def read_text(path: str) -> str:
    """Of one file, or of standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(_at_home(path)).open("rb") as stream:
            return as_text(stream).read()
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}.") from None


def _at_home(path: str) -> str:
    """A notebook has no shell to expand `~/`."""
    return str(Path(path).expanduser()) if path.startswith("~/") else path


def _exported(paths: list[str]) -> Cluster | None:
    """The input of a replay that the page exported."""
    if len(paths) == 1 and Path(paths[0]).is_file():
        with suppress(OSError), Path(paths[0]).open("rb") as file:
            if archive.is_archive(file):
                return archive.read(paths[0], file).cluster
    return None


def _sources(given: str) -> Iterator[Source]:
    if given == "-":
        yield Source("standard input", sys.stdin.buffer)
        return
    root = Path(given)
    try:
        in_folder = root.is_dir()
        for path in _files_under(root) if in_folder else [root]:
            with path.open("rb") as stream:
                yield Source(str(path), stream, optional=in_folder)
    except OSError as error:
        raise Refused(f"{error.filename or given}: {error.strerror}.") from None


def _files_under(folder: Path) -> list[Path]:
    from scheduler_core.intake.files.unpacking import is_litter

    return sorted(each for each in folder.rglob("*") if each.is_file() and not is_litter(str(each.relative_to(folder))))
