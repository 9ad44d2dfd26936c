"""The errors of a database that is down, full or read-only. They are no bug of ours, and a later try may work."""

from django.db import InterfaceError, InternalError, OperationalError

# PostgreSQL's errors for a disk quota, a file size limit and a read-only standby arrive as InternalError.
OUTAGES = (OperationalError, InterfaceError, InternalError)


class DiskFull(OperationalError):
    def __init__(self) -> None:
        super().__init__("the disk is full")
