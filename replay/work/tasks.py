"""What a Celery worker does: claim jobs, and watch over a child process for each.

The child does the work, so a replay that exhausts its memory, hangs or crashes takes nothing else
down. The worker's thread renews the lease, which therefore does not depend on how long a cycle
takes, and kills the child when the job is cancelled or out of time.

Some of a worker's places are kept for short jobs. A job that runs long needs one of the others. If
none is free while short jobs wait, it steps back and resumes when there is one.

If a job does bring a whole worker down, its neighbours lose a try as well. So a worker runs only one
job that has been interrupted twice, and the culprit uses up its last tries without them.
"""

import logging
import multiprocessing
import threading
import time
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from celery import signals
from django.conf import settings
from django.db import Error, connection
from django.db.models import Q

from replay.work import child, leases
from replay.work.celery import TAKE_JOBS, app
from replay.work.leases import Lease

SUSPECT_AFTER_TRIES = 2

log = logging.getLogger(__name__)

# Forking this process, which has threads and connections, would not be safe.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["replay.work.preload"])
_long_places = threading.Semaphore(max(1, settings.WORKER_PLACES - 2))
_suspects_places = threading.Semaphore(1)
_stopping = threading.Event()


@app.task(name=TAKE_JOBS)
def take_jobs() -> None:
    try:
        while not _stopping.is_set() and JobAttempt().take_one():
            leases.resume_parents()
    except Error as error:
        log.warning("could not reach the database", extra={"error": str(error)})
    finally:
        connection.close()


class WorkerSlot:
    """One of the few places that a worker has for some kind of job, if we hold it."""

    def __init__(self, places: threading.Semaphore) -> None:
        self._places = places
        self._held = False

    def take(self) -> bool:
        self._held = self._held or self._places.acquire(blocking=False)
        return self._held

    def free(self) -> None:
        if self._held:
            self._held = False
            self._places.release()


class JobAttempt:
    """One turn of one job on this worker."""

    def __init__(self) -> None:
        self._long_place = WorkerSlot(_long_places)
        self._suspects_place = WorkerSlot(_suspects_places)

    def take_one(self) -> bool:
        try:
            lease = self.claim()
            if lease:
                self._run(lease)
            return lease is not None
        finally:
            self.free_places()

    def claim(self) -> Lease | None:
        kinds = {self._long_place: Q(long=True), self._suspects_place: Q(tries__gte=SUSPECT_AFTER_TRIES)}
        lease = leases.claim(excluding=[kind for place, kind in kinds.items() if not place.take()])
        if lease and (job := lease.row.first()):
            if not job.long:
                self._long_place.free()
            if job.tries <= SUSPECT_AFTER_TRIES:  # This try is already counted.
                self._suspects_place.free()
        return lease

    def free_places(self) -> None:
        self._long_place.free()
        self._suspects_place.free()

    def _run(self, lease: Lease) -> None:
        complaints, sender = _processes.Pipe(duplex=False)
        process = _processes.Process(target=child.main, args=(lease, sender))
        with complaints:
            with sender:
                process.start()
            try:
                self._watch(lease, process)
            finally:
                process.kill()
                process.join()
            # This does nothing if the job has ended or was given back.
            leases.retry(lease.row, _cause(process, complaints))

    def _watch(self, lease: Lease, process: BaseProcess) -> None:
        """Return when the process has ended, or must."""
        started = time.monotonic()
        while True:
            process.join(timeout=min(1, settings.LEASE_SECONDS / 5))
            if not process.is_alive():
                return
            try:
                if not self._may_go_on(lease, time.monotonic() - started):
                    return
            except Error:
                # The database may be back before the lease ends.
                connection.close()
                if _stopping.is_set():
                    return

    def _may_go_on(self, lease: Lease, seconds: float) -> bool:
        long = seconds > settings.LONG_JOB_SECONDS
        if seconds > settings.RUN_SECONDS:
            lease.fail(f"It ran for more than {settings.RUN_SECONDS:,} seconds (CYCLESCOPE_RUN_SECONDS).")
        elif _stopping.is_set():
            lease.give_back()
        elif long and not self._long_place.take() and leases.ready().filter(long=False).exists():
            lease.renew(long=True)
            lease.give_back()
        return lease.renew()


def _cause(process: BaseProcess, complaints: Connection) -> str:
    try:
        return complaints.recv_bytes().decode()
    except EOFError:
        code = process.exitcode or 0
        return f"its process was killed by signal {-code}" if code < 0 else f"its process ended with status {code}"


@signals.worker_init.connect
def _warm_up(**_: Any) -> None:
    """Load the engine now, and not while the first job's lease is running out."""
    first = _processes.Process()
    first.start()
    first.join()


@signals.worker_shutting_down.connect
def _hand_jobs_back(**_: Any) -> None:
    _stopping.set()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: Any) -> None:
    """Celery leaves logging alone if this signal has a receiver."""
