"""The changes of a recorded cluster, in format 1.

They are appended in `Segment`s, each with one `StoredChange` a line, compressed. Now and then a `Checkpoint` holds the
latest change of every object that exists, in the same form. A checkpoint and the changes up to the next one are a
chapter, and retention drops whole chapters. What readers must allow for:

- The changes of one object are in order of time. Those of different objects need not be, since each kind has a watch
  of its own, and one that catches up dates its changes back.
- Small segments are merged while others read, so a reader goes by `position` and never by row.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO
from operator import attrgetter

import msgspec
from django.db.models import F, Max, Min, QuerySet

from replay.models import RecordedCluster, Segment
from replay.storage import disk
from replay.storage.blobs import drop
from replay.storage.packing import pack_pieces, unpack
from scheduler_core.intake import Refused
from scheduler_core.text.wording import printable
from scheduler_core.trace.history import Gap

FORMAT = 1
DELETED = msgspec.Raw(b"null")

_SEGMENTS_PER_QUERY = 16


class StoredChange(msgspec.Struct, array_like=True, gc=False):
    at: float
    kind: str  # As it was listed. What tells how Kueue is set up has the kind of its manifest, and no key.
    key: str
    uid: str
    body: msgspec.Raw  # The stripped manifest, or `DELETED`.
    latest: float = 0  # Of a deletion that nothing dates: it happened between `at` and this time.


class WatchCursor(msgspec.Struct, array_like=True):
    version: str  # The resourceVersion to watch from. Empty if the kind has to be listed.
    heard: float  # No change before this was missed, but for those in a gap.
    was_listed: bool = False


# By kind and key.
Objects = dict[str, dict[str, StoredChange]]

_decode = msgspec.json.Decoder(StoredChange).decode


def check_format(cluster: RecordedCluster) -> None:
    if cluster.format > FORMAT:
        raise Refused(printable(f"A later release of Cyclescope wrote the history of {cluster.name}. Upgrade."))


def packed(changes: list[StoredChange]) -> bytes:
    encode = msgspec.json.Encoder().encode_lines
    return pack_pieces(encode(changes[start : start + 500]) for start in range(0, len(changes), 500))


def put_segment(cluster: RecordedCluster, position: int, changes: list[StoredChange]) -> None:
    """In place of any from that position on. In a transaction."""
    data, times, end = packed(changes), [change.at for change in changes], position + len(changes)
    disk.check_room(len(data))
    drop(cluster, cluster.segments.filter(end__gt=position))
    cluster.segments.create(position=position, end=end, first=min(times), last=max(times), data=data)
    cluster.row.update(changes=end, size=F("size") + len(data))


def put_checkpoint(cluster: RecordedCluster, position: int, at: float, data: bytes) -> None:
    """In a transaction."""
    if not cluster.checkpoints.filter(position=position).exists():
        disk.check_room(len(data))
        cluster.checkpoints.create(position=position, at=at, data=data)
        cluster.row.update(size=F("size") + len(data))


def objects_at(cluster: RecordedCluster, at: float) -> Objects:
    """The latest change, up to that time, of each object that then existed."""
    check_format(cluster)
    opening = cluster.checkpoints.filter(at__lte=at).order_by("position").values_list("position", "data").last()
    if opening is None:
        raise _expired()
    position, objects = opening[0], Objects()
    for change in map(_decode, BytesIO(unpack(opening[1]))):
        apply(objects, change)
    end = cluster.segments.filter(end__gt=position, first__lte=at).aggregate(end=Max("end"))["end"]
    for change in _changes(cluster, position, end or 0):
        if change.at <= at:
            apply(objects, change)
    return objects


def apply(objects: Objects, change: StoredChange) -> None:
    if change.body == DELETED:
        objects.get(change.kind, {}).pop(change.key, None)
    else:
        objects.setdefault(change.kind, {})[change.key] = change


def changes_between(cluster: RecordedCluster, first: float, last: float) -> Iterator[StoredChange]:
    """After `first` and up to `last`, in the order in which they were stored."""
    changes = _changes(cluster, *_positions(cluster, first, last))
    yield from (change for change in changes if first < change.at <= last)
    if not cluster.row.filter(since__lte=first).exists():
        raise _expired()


def count_between(cluster: RecordedCluster, first: float, last: float) -> int:
    """About how many changes a stretch has. It is never too few."""
    position, end = _positions(cluster, first, last)
    return end - position


def start_of_latest(cluster: RecordedCluster, count: int) -> float:
    """A time after which there are no more than about that many changes."""
    older = cluster.segments.filter(end__lte=cluster.changes - count).order_by("end")
    return older.values_list("last", flat=True).last() or cluster.since


def _positions(cluster: RecordedCluster, first: float, last: float) -> tuple[int, int]:
    touched = cluster.segments.filter(last__gt=first, first__lte=last)
    found = touched.aggregate(position=Min("position"), end=Max("end"))
    return found["position"] or 0, found["end"] or 0


def _changes(cluster: RecordedCluster, position: int, last: int) -> Iterator[StoredChange]:
    segments: QuerySet[Segment] = cluster.segments.order_by("end")
    while position < last:
        rows = list(segments.filter(end__gt=position).values_list("position", "end", "data")[:_SEGMENTS_PER_QUERY])
        if not rows or rows[0][0] > position:
            raise _expired()
        for start, end, data in rows:
            if position < last:
                yield from map(_decode, unpack(data).splitlines()[position - start : last - start])
            position = end


def _expired() -> Refused:
    return Refused("That part of the history was deleted while it was being read. Try again.")


def cursors(cluster: RecordedCluster) -> dict[str, WatchCursor]:
    return msgspec.convert(cluster.cursors, dict[str, WatchCursor])


def gaps(cluster: RecordedCluster, first: float, last: float) -> list[Gap]:
    """Those in a stretch, cut to it. A kind whose watch has fallen behind has one that is still open."""
    behind = (
        Gap(each.heard, last, (kind,))
        for kind, each in cursors(cluster).items()
        if each.was_listed and each.heard + 1 < last and kind != "Event"
    )
    every = (*msgspec.convert(cluster.gaps, list[Gap]), *behind)
    cut = (Gap(max(gap.first, first), min(gap.last, last), gap.kinds) for gap in every)
    return joined(gap for gap in cut if gap.first < gap.last)


def workload_gaps(cluster: RecordedCluster, first: float, last: float) -> list[Gap]:
    return [gap for gap in gaps(cluster, first, last) if gap.hides_workloads]


def joined(some: Iterable[Gap]) -> list[Gap]:
    """Those that overlap become one. A gap in the Workloads matters most, so others do not widen it."""
    groups: dict[bool, list[Gap]] = {True: [], False: []}
    for gap in sorted(some, key=attrgetter("first")):
        group = groups[gap.hides_workloads]
        if group and gap.first <= group[-1].last:
            kinds = tuple(sorted({*group[-1].kinds, *gap.kinds}))
            group[-1] = Gap(group[-1].first, max(group[-1].last, gap.last), kinds)
        else:
            group.append(gap)
    return sorted([*groups[True], *groups[False]], key=attrgetter("first"))
