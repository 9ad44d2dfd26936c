"""Writing the files that a command makes. None is overwritten without `--force`, and none is left half written."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from scheduler_core.intake import Refused


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")


def refuse_to_overwrite(path: Path | None, force: bool) -> None:
    """For the start of a command, so that the user does not wait for a result that cannot be written."""
    if path and not force and os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise.)
        raise Refused(f"{path} exists already. Name another file, or add --force to overwrite it.")


@contextmanager
def new_file(path: Path, force: bool, private: bool = False) -> Iterator[BinaryIO]:
    """Only its owner can read a private file. If the block fails, an earlier file at that path is unchanged."""
    refuse_to_overwrite(path, force)
    try:
        if path.exists() and not path.is_file():  # A device or a pipe, such as /dev/stdout.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}") if force else target
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                yield stream
            draft.replace(target)
        except BaseException:
            draft.unlink()
            raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Refused(f"{path}: {error.strerror or error}.") from None
