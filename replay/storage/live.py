"""What is stored of a recorded cluster besides its changes: how it stands, its samples, its stories and its check."""

from collections.abc import Iterable
from itertools import chain, islice

import msgspec
from django.db.models import Case, F, Q, QuerySet, Sum, When
from django.db.models.functions import Length

from replay.models import Blob, RecordedCluster, RecordedWorkload
from replay.storage import disk
from replay.storage.blobs import blob, put_blob
from replay.storage.history import check_format
from replay.storage.packing import pack, unpack
from scheduler_core.analysis.live.checking import ClusterCheck
from scheduler_core.analysis.live.stories import Story
from scheduler_core.analysis.live.strip import Sample
from scheduler_core.analysis.live.tally import ClusterNow

HOUR = 3600
ROW_BYTES = 400  # Of a `RecordedWorkload` besides its story, with its indexes.

_PER_QUERY = 500
_MOST_ADMITTED = 1000

_decode_samples = msgspec.json.Decoder(list[Sample]).decode
_decode_story = msgspec.json.Decoder(Story).decode


def now(cluster: RecordedCluster) -> ClusterNow:
    check_format(cluster)
    return msgspec.json.decode(blob(cluster, "now") or b"{}", type=ClusterNow)


def put_now(cluster: RecordedCluster, state: ClusterNow) -> None:
    put_blob(cluster, "now", msgspec.json.encode(state))


def latest_check(cluster: RecordedCluster) -> ClusterCheck | None:
    check_format(cluster)
    stored = blob(cluster, "check")
    return msgspec.json.decode(stored, type=ClusterCheck) if stored else None


def put_check(cluster: RecordedCluster, check: ClusterCheck) -> None:
    put_blob(cluster, "check", msgspec.json.encode(check))
    cluster.row.update(checks=F("checks") + 1)


def samples(cluster: RecordedCluster, first: float, last: float) -> list[Sample]:
    """Those of a stretch, after the last one before it."""
    check_format(cluster)
    before = hours_before(cluster, first).order_by("-name").values_list("data", flat=True)[:1]
    within = cluster.blobs.filter(name__range=(_hour(first), _hour(last))).order_by("name")
    rows = chain(before, within.values_list("data", flat=True))
    found = [each for row in rows for each in _decode_samples(unpack(row)) if each.at <= last]
    return found[max(0, sum(each.at < first for each in found) - 1) :]


def put_samples(cluster: RecordedCluster, of_one_hour: list[Sample]) -> None:
    put_blob(cluster, _hour(of_one_hour[0].at), msgspec.json.encode(of_one_hour))


def hours_before(cluster: RecordedCluster, at: float) -> QuerySet[Blob]:
    return cluster.blobs.filter(name__gte=_hour(0), name__lt=_hour(at))


def _hour(at: float) -> str:
    return f"samples/{int(at // HOUR):09d}"


def stories(cluster: RecordedCluster, uids: Iterable[str]) -> dict[str, Story]:
    """Of those that are known."""
    check_format(cluster)
    found, remaining = dict[str, Story](), iter(uids)
    while some := list(islice(remaining, _PER_QUERY)):
        found |= {each.uid: each for each in _read(cluster.workloads.filter(uid__in=some))}
    return found


def put_stories(cluster: RecordedCluster, told: list[Story], at: float) -> None:
    """In a transaction."""
    for start in range(0, len(told), _PER_QUERY):
        rows = [_row(cluster, each, at) for each in told[start : start + _PER_QUERY]]
        size = sum(len(row.story) + ROW_BYTES for row in rows)
        disk.check_room(size)
        replaced = size_of(cluster.workloads.filter(uid__in=[row.uid for row in rows]))
        cluster.row.update(size=F("size") + size - replaced)
        changing = ["job", "queue", "admitted", "last", "is_gone", "story"]
        RecordedWorkload.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["cluster", "uid"], update_fields=changing
        )


def size_of(rows: QuerySet[RecordedWorkload]) -> int:
    return rows.aggregate(size=Sum(Length("story") + ROW_BYTES))["size"] or 0


def _row(cluster: RecordedCluster, story: Story, at: float) -> RecordedWorkload:
    fields = {"key": story.workload, "job": story.job, "queue": story.queue, "admitted": story.admitted}
    packed = pack(msgspec.json.encode(story))
    return RecordedWorkload(cluster=cluster, uid=story.uid, last=at, is_gone=story.is_gone, story=packed, **fields)


def search(cluster: RecordedCluster, name: str, most: int) -> list[Story]:
    """By a part of a job's or a Workload's name. Whole names come first, and then the latest."""
    check_format(cluster)
    is_whole = Q(job__iexact=name) | Q(job__iendswith=f"/{name}") | Q(key__iexact=name) | Q(key__iendswith=f"/{name}")
    rows = cluster.workloads.filter(Q(job__icontains=name) | Q(key__icontains=name) | Q(uid=name))
    return _read(rows.order_by(Case(When(is_whole, then=0), default=1), "-last", "-id")[:most])


def admitted_since(cluster: RecordedCluster, queue: str, since: float) -> list[Story]:
    return _read(cluster.workloads.filter(queue=queue, admitted__gt=since).order_by("-admitted")[:_MOST_ADMITTED])


def _read(rows: QuerySet[RecordedWorkload]) -> list[Story]:
    return [_decode_story(unpack(each)) for each in rows.values_list("story", flat=True)]
