"""The job that checks a recorded cluster, which the sweeper queues at intervals."""

import math
import tempfile
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q

from replay.models import FINAL, Job, RecordedCluster
from replay.storage import history, live, window
from replay.work import jobs, wakeups
from scheduler_core import intake
from scheduler_core.analysis.live.checking import SelfCheck, check
from scheduler_core.trace.history import Span

LOOK_BACK_SECONDS = 900
# After a time with no worker, a check goes back as far as this for the decisions that it has not compared.
LONGEST_LOOK_BACK_SECONDS = 3600
MOST_CHANGES = 50_000
_LEAD_SECONDS = 60  # Before the first decision to compare, so that the stretch does not begin in the middle of it.


def queue_due_checks() -> None:
    is_due = Q(checked=None) | Q(until__gte=F("checked") + settings.CHECK_SECONDS)
    for cluster in RecordedCluster.objects.filter(is_due, until__isnull=False, format__lte=history.FORMAT):
        earlier = list(cluster.jobs.all())
        if all(job.status in FINAL for job in earlier) and any(each.name for each in live.now(cluster).queues):
            _queue(cluster, earlier)


@transaction.atomic
def _queue(cluster: RecordedCluster, earlier: list[Job]) -> None:
    # Of several sweepers, one gets this far.
    if cluster.row.filter(checked=cluster.checked).update(checked=cluster.until):
        for job in earlier:
            jobs.forget(job)
        jobs.submit(cluster, check_cluster, long=True)


def latest_failure(cluster: RecordedCluster) -> str:
    return cluster.jobs.filter(status="failed").values_list("error", flat=True).first() or ""


@jobs.kind("cluster-check")
def check_cluster(job: jobs.Running) -> None:
    cluster, earlier = job.cluster, live.latest_check(job.cluster)
    before = earlier.agreement if earlier else SelfCheck()
    span = _stretch(cluster, before.until)
    with tempfile.TemporaryFile() as file:
        file.writelines(window.lines(cluster, span))
        file.seek(0)
        recorded = intake.read([intake.Source(cluster.name, file)])
    found = check(recorded, span.first, span.last, before, partial(live.admitted_since, cluster))
    with job.lease.held():
        live.put_check(cluster, found)
        wakeups.wake_viewers(cluster.id)


def _stretch(cluster: RecordedCluster, compared_until: float) -> Span:
    last = max(math.floor(cluster.until or 0), cluster.since)
    first = max(min(last - LOOK_BACK_SECONDS, compared_until - _LEAD_SECONDS), last - LONGEST_LOOK_BACK_SECONDS)
    first = min(max(first, math.ceil(history.start_of_latest(cluster, MOST_CHANGES))), last)
    return Span(max(first, cluster.since), last)
