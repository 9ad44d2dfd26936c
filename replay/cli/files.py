"""Reading the files, folders and standard input that a command was given."""

import sys
from collections.abc import Iterator
from pathlib import Path

from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused, Source, read


def read_paths(paths: list[str]) -> Cluster:
    return read(sources(paths))


def sources(paths: list[str]) -> Iterator[Source]:
    for given in paths:
        if given == "-":
            yield Source("standard input", sys.stdin.buffer)
            continue
        root = Path(given)
        for path in sorted(each for each in root.rglob("*") if each.is_file()) if root.is_dir() else [root]:
            try:
                stream = path.open("rb")
            except OSError as error:
                raise Refused(f"{path}: {error.strerror}") from None
            with stream:
                yield Source(str(path), stream)
