"""Telling workers and viewers that there are new rows.

A wake-up carries no data, and may be lost or doubled: the sweeper wakes workers again, and viewers
also poll. So a broker that is down fails nothing.
"""

import logging
from functools import partial

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction

from replay.work.celery import TAKE_JOBS, app

# A worker that is woken goes on until no job is left, so more wake-ups than workers' places add nothing.
MOST_WAKEUPS = 32

log = logging.getLogger(__name__)


def wake_workers(count: int) -> None:
    if count:
        transaction.on_commit(partial(send_tasks, min(count, MOST_WAKEUPS)))


def wake_viewers(subject_id: str) -> None:
    transaction.on_commit(partial(_tell_group, subject_id))


def group(subject_id: str) -> str:
    return f"subject.{subject_id}"


def send_tasks(count: int) -> None:
    try:
        for _ in range(count):
            app.send_task(TAKE_JOBS, retry=False, ignore_result=True)
    except Exception as error:  # Each transport has errors of its own.
        log.warning("could not reach the broker", extra={"error": str(error)})


def _tell_group(subject_id: str) -> None:
    if layer := get_channel_layer():
        try:
            async_to_sync(layer.group_send)(group(subject_id), {"type": "changed"})
        except Exception as error:
            log.debug("could not reach the channel layer", extra={"error": str(error)})
