"""Finding a cluster's history in the database, and becoming its one recorder."""

import fcntl
import math
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.db.models.functions import Now

from replay.models import RecordedCluster
from replay.storage import history
from replay.work.leases import from_now
from replay.work.replays import clean_name
from scheduler_core.intake import Refused
from scheduler_core.text.wording import printable

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def known_cluster(identity: str | None, address: str) -> RecordedCluster | None:
    """A cluster that is made anew at an old address has a new identity, and so a history of its own."""
    clusters = RecordedCluster.objects
    if identity is None:
        return clusters.filter(address=address).first()
    return clusters.filter(identity=identity).first() or clusters.filter(identity=address).first()


def new_cluster(identity: str | None, address: str, name: str, owner: "User | None") -> RecordedCluster:
    cluster = RecordedCluster(identity=identity or address, address=address, format=history.FORMAT, since=0)
    cluster.name, cluster.owner = clean_name(name) or "Cluster", owner
    try:
        with transaction.atomic():
            cluster.save(force_insert=True)
            history.put_checkpoint(cluster, 0, 0, history.packed([]))
    except IntegrityError:  # Another recorder was quicker.
        return RecordedCluster.objects.get(identity=cluster.identity)
    return cluster


def claim(cluster: RecordedCluster, now: float, cleanup: ExitStack) -> None:
    """Take its lease, and read it afresh. Raises Refused."""
    history.check_format(cluster)
    taken = Refused(printable(f"Another recorder is recording {cluster.name} into this store. Stop that one first."))
    free = cluster.row.filter(due__lte=Now())
    if connection.vendor == "sqlite":
        try:
            lock = cleanup.enter_context((settings.DATA_DIR / f"recorder-{cluster.id}.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise taken from None
        free = cluster.row  # We hold the lock, so whoever held the lease is gone.
    dues, began = cluster.row.values_list("due", flat=True), time.monotonic()
    due = dues.first()
    while not free.update(epoch=F("epoch") + 1, due=from_now(settings.LEASE_SECONDS)):
        # The holder was killed, and its lease will run out, unless it is renewed.
        if due is None or (dues.first() != due and not free.exists()):
            raise taken
        time.sleep(0.2)
    # A history begins with the first lists that are completed.
    cluster.row.filter(until=None).update(since=math.floor(now + time.monotonic() - began), cursors={})
    cluster.refresh_from_db()
