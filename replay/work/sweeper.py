"""Finding work that was dropped or is due, and data that has expired. Any number of sweepers may run."""

import logging
import time
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.utils import timezone

from replay.models import FINAL, Replay, Upload
from replay.storage import quotas
from replay.work import checks, deleting, leases, wakeups

SWEEP_SECONDS = 2
TIDY_SECONDS = 600

log = logging.getLogger(__name__)


def sweep() -> None:
    leases.recover()
    leases.resume_parents()
    checks.queue_due_checks()
    wakeups.wake_workers(min(leases.ready().count(), settings.WORKER_PLACES))
    deleting.purge()


def tidy() -> None:
    now = timezone.now()
    Upload.objects.filter(at__lt=now - quotas.HOUR).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    if settings.RETENTION_DAYS:
        for replay in Replay.objects.filter(status__in=FINAL, created__lt=now - timedelta(settings.RETENTION_DAYS)):
            log.info("replay expired", extra={"replay": replay.id})
            deleting.delete(replay)


def sweep_for_ever() -> None:
    tidy_at = 0.0
    while True:
        try:
            sweep()
            if time.monotonic() >= tidy_at:
                tidy()
                tidy_at = time.monotonic() + TIDY_SECONDS
        except Error as error:
            log.warning("could not reach the database", extra={"error": str(error)})
            connection.close()
        time.sleep(SWEEP_SECONDS)
