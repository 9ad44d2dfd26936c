"""Who may work on a job.

    queued -> running -> done | failed | cancelled
       ^---------'-> waiting (for its children) -> queued

A worker claims a queued job with a conditional update that raises the job's epoch, and renews the
lease while it works. The sweeper queues a job again when its lease runs out. Every write of a
running job is conditional on the epoch, so a worker that stalled and woke up again, or a task that
was delivered twice, changes nothing.

Transactions lock a job's row before its subject's row, and never the other way round.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Exists, Expression, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Now

from replay.models import FINAL, MAIN_JOB, Job, Replay
from replay.work import wakeups

MAX_TRIES = 4

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was cancelled, deleted or handed to another worker."""


@dataclass(frozen=True)
class Lease:
    job_id: int
    epoch: int

    @property
    def row(self) -> QuerySet[Job]:
        """The job, for as long as it is ours."""
        return Job.objects.filter(id=self.job_id, epoch=self.epoch, status="running")

    def renew(self, **fields: Any) -> bool:
        return bool(self.row.update(due=from_now(settings.LEASE_SECONDS), **fields))

    @contextmanager
    def held(self, **fields: Any) -> Iterator[None]:
        """A transaction that happens only if the job is still ours."""
        with transaction.atomic():
            if not self.renew(**fields):
                raise LeaseLost
            yield

    def fail(self, error: str) -> None:
        move(self.row, "failed", error)

    def give_back(self, status: str = "queued") -> None:
        """Stop through no fault of the job's."""
        move(self.row, status, tries=F("tries") - 1, due=Now())


def ready() -> QuerySet[Job]:
    return Job.objects.filter(status="queued", due__lte=Now())


def claim(excluding: Iterable[Q] = ()) -> Lease | None:
    """Take the most urgent job: short ones first, and among them the replays, which somebody is watching."""
    jobs = ready().filter(*(~kind for kind in excluding))
    side_job = Case(When(kind=MAIN_JOB, then=0), default=1)
    while best := jobs.order_by("long", side_job, "id").values_list("id", "epoch").first():
        job_id, epoch = best
        unclaimed = ready().filter(id=job_id, epoch=epoch)
        if move(unclaimed, "running", epoch=epoch + 1, tries=F("tries") + 1, due=from_now(settings.LEASE_SECONDS)):
            return Lease(job_id, epoch + 1)
    return None


def retry(jobs: QuerySet[Job], cause: str) -> None:
    """Queue interrupted jobs again after a pause, or fail those that have had their tries."""
    for job_id, tries in list(jobs.values_list("id", "tries")):
        job = jobs.filter(id=job_id)
        if tries >= MAX_TRIES:
            move(job, "failed", f"Gave up after {tries} tries: {cause}.")
        else:
            log.warning("job interrupted", extra={"job": job_id, "cause": cause})
            move(job, "queued", due=from_now(2**tries - 2))


def recover() -> None:
    """Take jobs away from workers that have stopped renewing their leases."""
    retry(Job.objects.filter(status="running", due__lt=Now()), "its worker stopped answering")


def resume_parents() -> None:
    """Queue the waiting jobs whose children have all ended."""
    busy = Job.objects.filter(~Q(status__in=FINAL), parent=OuterRef("id"))
    parents = Job.objects.filter(~Exists(busy), status="waiting")
    if parents.exists():
        move(parents, "queued", due=Now())


@transaction.atomic
def move(jobs: QuerySet[Job], status: str, error: str = "", **fields: Any) -> bool:
    """Change the status of jobs, and that of their replays with it. False if there were none."""
    moved = list(jobs.select_for_update().order_by("id").values_list("id", "replay_id", "cluster_id", "kind"))
    error = error.replace("\0", " ")  # PostgreSQL stores no NUL.
    Job.objects.filter(id__in=[job_id for job_id, *_ in moved]).update(status=status, error=error, **fields)
    for job_id, replay_id, cluster_id, kind in moved:
        subject = {"replay": replay_id} if replay_id else {"cluster": cluster_id}
        log.info("job %s", status, extra={"job": job_id, **subject, "kind": kind, "error": error})
        if kind == MAIN_JOB:
            Replay.objects.filter(id=replay_id).update(status=status, error=error)
            wakeups.wake_viewers(replay_id)
    if status == "queued":
        wakeups.wake_workers(len(moved))
    return bool(moved)


def from_now(seconds: float) -> Expression:
    return Now() + timedelta(seconds=seconds)
