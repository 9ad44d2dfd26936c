"""Each user's limits. Where there is no login there is no owner, and no limit."""

from datetime import timedelta
from math import ceil
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from replay.models import FINAL, Job, Upload

if TYPE_CHECKING:
    from django.contrib.auth.models import User

HOUR = timedelta(hours=1)
MB = 1_000_000


class OverQuota(Exception):
    """Its text is the whole refusal."""


@transaction.atomic
def count_upload(owner: "User | None") -> None:
    """Count an attempt to upload. Refused files count too: reading them is the cost."""
    if owner is None:
        return
    _take_turns(owner)
    recent = Upload.objects.filter(owner=owner, at__gt=timezone.now() - HOUR).order_by("at")
    if recent.count() >= settings.UPLOADS_PER_HOUR:
        minutes = ceil((recent[0].at + HOUR - timezone.now()).total_seconds() / 60)
        raise OverQuota(
            f"You have used up your uploads: the limit is {settings.UPLOADS_PER_HOUR} an hour. "
            f"Try again in {minutes} min."
        )
    check_runs(owner)
    check_storage(owner, 0)
    Upload.objects.create(owner=owner)


def check_runs(owner: "User | None") -> None:
    """Call it in the transaction that queues the job."""
    if owner is None:
        return
    _take_turns(owner)
    unfinished = Job.objects.filter(replay__owner=owner, parent=None).exclude(status__in=FINAL)
    if unfinished.count() >= settings.CONCURRENT_RUNS:
        raise OverQuota(
            f"{owner} has reached the limit of {settings.CONCURRENT_RUNS} replays and searches at a time. "
            "Wait for one to end, or cancel one."
        )


def check_storage(owner: "User | None", more: int) -> None:
    if owner is not None and storage_used(owner) + more > settings.STORAGE_MB * MB:
        raise OverQuota(f"Your replays would take more than your {settings.STORAGE_MB:,} MB. Delete some first.")


def storage_used(owner: "User") -> int:
    return owner.replays.aggregate(size=Sum("size"))["size"] or 0


def _take_turns(owner: "User") -> None:
    """Keep two requests of one user from both taking the last place."""
    type(owner).objects.select_for_update(no_key=True).filter(pk=owner.pk).exists()
