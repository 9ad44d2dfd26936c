"""The process in which one job runs."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection

from django.conf import settings
from django.db import Error, connection

from replay.processes import limit_memory
from replay.work import jobs
from replay.work.leases import Lease


def main(lease: Lease, complaints: Connection) -> None:
    # Ctrl-C reaches the whole process group. The worker decides what becomes of the job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_worker, daemon=True).start()
    try:
        connection.ensure_connection()
        limit_memory(settings.RUN_MEMORY_MB)
        jobs.execute(lease)
        connection.close()
    except Error as error:
        complaints.send_bytes(f"the database could not store it ({str(error).strip()[:300]})".encode())


def _end_with_worker() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        os._exit(1)
