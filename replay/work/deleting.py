"""Deleting a replay or a recorded cluster, so that its data is gone and its room is free, even on a full disk.

One small transaction hides it and stops its jobs. Its data then goes in steps that each need little
room. If that is interrupted, the sweeper finishes it.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.db import OperationalError, transaction
from django.db.models import Model

from replay.models import Batch, Blob, Checkpoint, RecordedCluster, RecordedWorkload, Replay, Segment, Subject
from replay.storage import disk
from replay.storage.outages import OUTAGES
from replay.work import jobs

# Deleting a row rewrites about this much, besides a little for each page that it frees.
ROW_BYTES = 8192

# The tables that hold the data of each.
_PARTS: dict[type[Subject], tuple[type[Model], ...]] = {
    Replay: (Batch, Blob),
    RecordedCluster: (Segment, Checkpoint, RecordedWorkload, Blob),
}

log = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()  # Two deletes would share the room that is kept for one.


def delete(subject: Subject) -> None:
    """Even a running one. Forks, and replays of a cluster's stretches, hold their own data and stay."""
    with _one_at_a_time:
        _using_reserve(partial(_hide, subject))
        try:
            purge(patience=1)
            disk.rewrite()
        except OUTAGES as error:
            log.warning("left deleted data to the sweeper", extra={subject.NOUN: subject.id, "error": str(error)})


def purge(patience: float = 0) -> None:
    """Remove what is left of deleted replays and clusters, and give free room back."""
    _using_reserve(partial(_purge, patience))
    disk.keep_reserve()


def _using_reserve(action: Callable[[], None]) -> None:
    try:
        action()
    except OperationalError:
        if not disk.release_reserve():
            raise
        action()


@transaction.atomic
def _hide(subject: Subject) -> None:
    jobs.cancel_all(subject)
    hidden = {"deleted": True, "name": "", "link_key": ""}
    if isinstance(subject, Replay):
        subject.row.update(**hidden, details={}, error="")
        Replay.objects.filter(parent=subject).update(parent=None)
    else:
        subject.row.update(**hidden, identity=None, address="")


def _purge(patience: float) -> None:
    with disk.deleting():
        for model, parts in _PARTS.items():
            hidden = model.with_deleted.filter(deleted=True)
            for subject in list(hidden):
                for part in parts:
                    rows = part._default_manager.filter(**subject.owns)
                    while some := list(rows.values_list("pk", flat=True)[: min(disk.step_size() // ROW_BYTES, 900)]):
                        disk.empty_log(patience)
                        rows.filter(pk__in=some).delete()
                with transaction.atomic():
                    hidden.filter(id=subject.id).select_for_update().exists()  # Or a job could be added meanwhile.
                    hidden.filter(id=subject.id).delete()
    disk.shrink()
    disk.empty_log(patience)
