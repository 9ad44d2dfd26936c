"""Keeping SQLite's files small, and leaving room to delete.

SQLite needs room even to delete, because every change goes to its write-ahead log first. So we stop storing
before the disk is full, and hold a reserve file that can be given up if something else fills it.

With PostgreSQL, or a database in memory, there are no such files and nothing here does anything.
"""

import os
import resource
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.db import connection, transaction

from replay.models import Replay
from replay.storage.outages import DiskFull

RESERVE_BYTES = 4 << 20
SMALLEST_STEP, LARGEST_STEP = 64 << 10, 32 << 20

_REPLAY_ROW_BYTES = 2048  # With its indexes, and ample.
_INCREMENTAL = 2  # A value of `auto_vacuum`.


def check_room(size: int) -> None:
    """Raise `DiskFull` unless this many bytes fit twice, in the log and in the database, and leave room to delete."""
    if (database := _database()) and _room(database) - 2 * size < _kept_free(database):
        raise DiskFull


def keep_reserve() -> None:
    if (database := _database()) and not _size(_reserve(database)) and _room(database) >= _kept_free(database):
        try:
            # Random, so that a file system that compresses still sets the room aside.
            _reserve(database).write_bytes(os.urandom(_reserve_size(database)))
        except OSError:
            release_reserve()


def release_reserve() -> bool:
    """False if there was none."""
    if database := _database():
        with suppress(FileNotFoundError):
            _reserve(database).unlink()
            return True
    return False


def step_size() -> int:
    """How many bytes one transaction may delete or move."""
    database = _database()
    if database is None:
        return LARGEST_STEP
    # Without the reserve, the disk may be full in a way that we cannot see, such as by a quota.
    free = _room(database) - _reserve_size(database) if _size(_reserve(database)) else 0
    return max(SMALLEST_STEP, min(free // 8, LARGEST_STEP))


@contextmanager
def deleting() -> Iterator[None]:
    """Do not overwrite deleted pages, which takes as much room again. `shrink` cuts them off the file."""
    if _shrinks():
        with _setting("secure_delete", "FAST"):
            yield
    else:
        yield


def rewrite() -> None:
    """Write the database afresh, as far as there is room and time.

    When SQLite moves a row to another page, it may leave a copy in the unused part of the old one, which no delete
    reaches. And a database that is new, or from release 0.1.0, cannot shrink until it has been rewritten once.
    """
    database = _database()
    if database is None:
        return
    used = _pages("page_count") - _pages("freelist_count")
    free = _room(database) - _size(_reserve(database))
    if used + SMALLEST_STEP < free and (used < LARGEST_STEP or not _shrinks()):
        _run("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
    elif Replay.objects.count() * _REPLAY_ROW_BYTES < free:
        table = Replay._meta.db_table  # It is small, and holds the names.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMP TABLE copy AS SELECT * FROM {table}")
            cursor.execute(f"DELETE FROM {table}")
            cursor.execute(f"INSERT INTO {table} SELECT * FROM copy")
            cursor.execute("DROP TABLE copy")
    empty_log()


def shrink() -> None:
    """Give the free pages back to the disk."""
    while _shrinks() and _pages("freelist_count"):
        _run(f"PRAGMA incremental_vacuum({step_size() // _pragma('page_size')})")
        empty_log()


def empty_log(patience: float = 1) -> None:
    """Move the write-ahead log into the database, if readers allow that within some seconds."""
    database = _database()
    if database is None or not _size(Path(f"{database}-wal")):
        return
    # A move that runs out of room would keep the last of it, and free nothing.
    if _pages("page_count") <= _size(database) or _room(database) > _size(_reserve(database)):
        with _setting("busy_timeout", round(patience * 1000)):
            _pragma("wal_checkpoint(TRUNCATE)")


def _database() -> Path | None:
    name = connection.settings_dict["NAME"]
    return name if isinstance(name, Path) else None


def _shrinks() -> bool:
    return _database() is not None and _pragma("auto_vacuum") == _INCREMENTAL


def _room(database: Path) -> int:
    """The bytes that would be free, with the reserve, once the log is moved into the database."""
    free = shutil.disk_usage(database.parent).free
    largest_file = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    if largest_file != resource.RLIM_INFINITY:
        free = min(free, largest_file - _size(database) - _size(_reserve(database)))
    return free + _size(_reserve(database)) - max(0, _pages("page_count") - _size(database))


def _reserve(database: Path) -> Path:
    return database.with_name("cyclescope.reserve")


def _reserve_size(database: Path) -> int:
    return min(RESERVE_BYTES, shutil.disk_usage(database.parent).total // 8)


def _kept_free(database: Path) -> int:
    return _reserve_size(database) * 3 // 2


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _pages(count: str) -> int:
    """In bytes."""
    return _pragma(count) * _pragma("page_size")


def _pragma(text: str) -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute(f"PRAGMA {text}").fetchone()[0])


def _run(script: str) -> None:
    # `execute` would stop an incremental vacuum after its first page.
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.executescript(script)


@contextmanager
def _setting(name: str, value: object) -> Iterator[None]:
    before = _pragma(name)
    _pragma(f"{name}={value}")
    try:
        yield
    finally:
        _pragma(f"{name}={before}")
