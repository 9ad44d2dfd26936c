"""Deleting a replay, so that its data is gone and its room is free, even on a full disk.

One small transaction hides the replay and stops its jobs. Its data then goes in steps that each need little
room. If that is interrupted, the sweeper finishes it.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.db import OperationalError, transaction

from replay.models import Batch, Blob, Replay
from replay.storage import disk
from replay.storage.outages import OUTAGES
from replay.work import jobs

# Deleting a row rewrites about this much, besides a little for each page that it frees.
ROW_BYTES = 8192

log = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()  # Two deletes would share the room that is kept for one.


def delete(replay: Replay) -> None:
    """Delete a replay, even a running one. Its forks hold their own data, and stay."""
    with _one_at_a_time:
        _using_reserve(partial(_hide, replay))
        try:
            purge(patience=1)
            disk.rewrite()
        except OUTAGES as error:
            log.warning("left a deleted replay to the sweeper", extra={"replay": replay.id, "error": str(error)})


def purge(patience: float = 0) -> None:
    """Remove what is left of deleted replays, and give free room back."""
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
def _hide(replay: Replay) -> None:
    jobs.cancel_all(replay)
    Replay.objects.filter(id=replay.id).update(deleted=True, name="", details={}, error="", link_key="")
    Replay.objects.filter(parent=replay).update(parent=None)


def _purge(patience: float) -> None:
    hidden = Replay.with_deleted.filter(deleted=True)
    with disk.deleting():
        for replay_id in list(hidden.values_list("id", flat=True)):
            for model in (Batch, Blob):
                rows = model._default_manager.filter(replay_id=replay_id)
                while some := list(rows.values_list("id", flat=True)[: min(disk.step_size() // ROW_BYTES, 900)]):
                    disk.empty_log(patience)
                    rows.filter(id__in=some).delete()
            with transaction.atomic():
                hidden.filter(id=replay_id).select_for_update().exists()  # Or a job could be added meanwhile.
                hidden.filter(id=replay_id).delete()
    disk.shrink()
    disk.empty_log(patience)
