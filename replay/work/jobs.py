"""Jobs: functions that run on a worker on behalf of a replay or a recorded cluster, and whose results are stored.

A job's function takes a `Running` and returns something that encodes as JSON. It may be run more
than once, after a crash or a `gather`, so it must be deterministic.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from replay.models import FINAL, Blob, Job, RecordedCluster, Replay, Subject
from replay.storage import quotas
from replay.storage.blobs import blob, drop, put_packed
from replay.storage.outages import OUTAGES
from replay.storage.packing import pack
from replay.work import leases, wakeups
from replay.work.leases import Lease, LeaseLost
from scheduler_core.intake import Refused

Params = dict[str, Any]
Function = Callable[["Running"], object]
F = TypeVar("F", bound=Function)

# The modules that define kinds of job.
MODULES = ("replay.work.runner", "replay.work.searches", "replay.work.answers", "replay.work.checks")
_functions: dict[str, Function] = {}

log = logging.getLogger(__name__)


class Failure(Exception):
    """Ends a job as failed, with a sentence for the user."""


class _Waiting(BaseException):
    """Unwinds a job that has to wait for its children. No `except Exception` may stop it."""


@dataclass(frozen=True)
class Running:
    """What a job's function is given."""

    subject: Subject
    params: Params
    lease: Lease

    @property
    def replay(self) -> Replay:
        assert isinstance(self.subject, Replay)
        return self.subject

    @property
    def cluster(self) -> RecordedCluster:
        assert isinstance(self.subject, RecordedCluster)
        return self.subject

    def progress(self, text: str) -> None:
        if not self.lease.renew(progress=text.replace("\0", " ")):  # PostgreSQL stores no NUL.
            raise LeaseLost

    def gather(self, function: Function, each: Iterable[Params]) -> list[Any]:
        """Run jobs in parallel, and return their results in order, with None for one that failed.

        While they run, this job gives up its worker. It then starts again from the top.
        """
        wanted = [_job(self.subject, function, params, self.lease.job_id) for params in each]
        known = {job.key: job for job in Job.objects.filter(parent=self.lease.job_id)}
        if all(job.key in known and known[job.key].finished for job in wanted):
            return [msgspec.json.decode(result(known[job.key]) or b"null") for job in wanted]
        with self.lease.held():
            Job.objects.bulk_create(wanted, ignore_conflicts=True)
            self.lease.give_back("waiting")
            wakeups.wake_workers(len(wanted))
        raise _Waiting


def kind(name: str) -> Callable[[F], F]:
    """Make a function a kind of job.

    The name is stored, and is part of each job's key and so of its result's name. The function may be renamed or
    moved freely, but a new name needs a data migration.
    """

    def register(function: F) -> F:
        _functions[name] = function
        return function

    return register


def load_kinds() -> None:
    for module in MODULES:
        import_module(module)


@transaction.atomic
def submit(subject: Subject, function: Function | str, params: Params | None = None, long: bool = False) -> Job:
    """Queue a job, by its function or kind, unless the same one is under way or done. Raises `quotas.OverQuota`."""
    wanted = _job(subject, function, params or {})
    wanted.long = long
    same = Job.objects.filter(**subject.owns, key=wanted.key)
    stopped = ("failed", "cancelled")
    if not same.exclude(status__in=stopped).exists():
        if isinstance(subject, Replay):  # Nobody asks for the jobs of a cluster.
            quotas.check_runs(subject.owner)
        Job.objects.bulk_create([wanted], ignore_conflicts=True)
        Job.objects.filter(parent__in=same, status__in=stopped).delete()
        if not leases.move(same.filter(status__in=stopped), "queued", tries=0, progress=None, due=Now()):
            wakeups.wake_workers(1)
    return same.get()


def find(subject: Subject, function: Function, params: Params | None = None) -> Job | None:
    return Job.objects.filter(**subject.owns, key=_job(subject, function, params or {}).key).first()


def result(job: Job) -> bytes | None:
    """What a job returned, as JSON, once it is done."""
    subject = Replay(id=job.replay_id) if job.replay_id else RecordedCluster(id=job.cluster_id)
    return blob(subject, f"job/{job.key}") if job.status == "done" else None


@transaction.atomic
def forget(job: Job) -> None:
    """Delete a job that has ended, with its result."""
    Job.objects.filter(id=job.id).delete()
    drop(job.subject, Blob.objects.filter(**job.subject.owns, name=f"job/{job.key}"))


@transaction.atomic
def cancel(job: Job) -> None:
    leases.move(Job.objects.filter(id=job.id).exclude(status__in=FINAL), "cancelled")
    for child in job.children.exclude(status__in=FINAL):
        cancel(child)


def cancel_all(subject: Subject) -> None:
    leases.move(Job.objects.filter(**subject.owns).exclude(status__in=FINAL), "cancelled")


def execute(lease: Lease) -> None:
    """Run a claimed job in this process. Errors of the database are left to the caller, who may try again."""
    job = lease.row.select_related("replay__owner", "cluster").first()
    if job is None:
        return
    load_kinds()
    error = ""
    try:
        value = _functions[job.kind](Running(job.subject, job.params, lease))
        packed = pack(msgspec.json.encode(value))
        with lease.held():
            put_packed(job.subject, f"job/{job.key}", packed)
            leases.move(lease.row, "done")
    except (LeaseLost, _Waiting, Replay.DoesNotExist):
        pass
    except OUTAGES:
        raise
    except (Failure, Refused, quotas.OverQuota) as failure:
        error = str(failure)
    except MemoryError:
        error = f"It needed more than {settings.RUN_MEMORY_MB:,} MB of memory (CYCLESCOPE_RUN_MEMORY_MB)."
    except Exception as fault:
        log.exception("job raised", extra={"job": job.id, job.subject.NOUN: job.subject.id})
        error = f"Cyclescope hit a bug of its own ({type(fault).__name__}: {fault}). The worker's log has the details."
    # Out here the traceback is gone, and with it the memory that a failed run held.
    if error:
        lease.fail(error)


def drain() -> None:
    """Run every queued job in this process, without limits."""
    while lease := leases.claim():
        execute(lease)
        leases.resume_parents()


def _job(subject: Subject, function: Function | str, params: Params, parent_id: int | None = None) -> Job:
    name = function if isinstance(function, str) else {each: name for name, each in _functions.items()}[function]
    params = msgspec.to_builtins(params)
    key = hashlib.sha256(msgspec.json.encode([name, params, parent_id], order="sorted")).hexdigest()
    return Job(**subject.owns, kind=name, params=params, key=key, parent_id=parent_id)
