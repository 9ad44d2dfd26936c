"""Dropping the oldest chapters of a recorded cluster's history."""

from django.conf import settings
from django.db import transaction
from django.db.models import F

from replay.models import RecordedCluster
from replay.storage import live
from replay.storage.blobs import drop
from replay.storage.quotas import MB

DAY = 86_400


def expire(cluster: RecordedCluster) -> None:
    """While they are past the age or the size that is kept. The latest chapter always stays."""
    while _drop_oldest(cluster):
        pass


@transaction.atomic
def _drop_oldest(cluster: RecordedCluster) -> bool:
    stored = cluster.row.select_for_update().first()
    following = cluster.checkpoints.order_by("position").values_list("position", "at")[1:2].first()
    if stored is None or stored.until is None or following is None:
        return False
    position, at = following
    if at > stored.until - settings.HISTORY_DAYS * DAY and stored.size <= settings.HISTORY_MB * MB:
        return False
    drop(cluster, cluster.checkpoints.filter(position__lt=position))
    drop(cluster, cluster.segments.filter(end__lte=position))
    drop(cluster, live.hours_before(cluster, at))
    gone = cluster.workloads.filter(is_gone=True, last__lte=at)
    cluster.since = max(at, stored.since)
    cluster.row.update(since=cluster.since, size=F("size") - live.size_of(gone))
    gone.delete()
    return True
