"""Named data of a replay or a recorded cluster, compressed."""

from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Length

from replay.models import Blob, Subject
from replay.storage import disk
from replay.storage.packing import pack, unpack


def blob(subject: Subject, name: str) -> bytes | None:
    packed = Blob.objects.filter(**subject.owns, name=name).values_list("data", flat=True).first()
    return None if packed is None else unpack(packed)


def put_blob(subject: Subject, name: str, data: bytes) -> None:
    put_packed(subject, name, pack(data))


@transaction.atomic
def put_packed(subject: Subject, name: str, packed: bytes) -> None:
    """For callers that compress before they take the database's write lock."""
    # Updating first locks the subject against a second writer, and tells if it was deleted.
    if not subject.row.update(size=F("size") + len(packed)):
        return
    disk.check_room(len(packed))
    old = Blob.objects.filter(**subject.owns, name=name)
    if replaced := old.values_list(Length("data"), flat=True).first():
        subject.row.update(size=F("size") - replaced)
        old.update(data=packed)
    else:
        Blob.objects.create(**subject.owns, name=name, data=packed)


def drop(subject: Subject, rows: QuerySet[Any], field: str = "data") -> None:
    """Delete some of the subject's rows, and take their data off its size. In a transaction."""
    if size := rows.aggregate(size=Sum(Length(field)))["size"]:
        subject.row.update(size=F("size") - size)
        rows.delete()
