"""Named data of a replay, compressed."""

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Length

from replay.models import Blob, Replay
from replay.storage import disk
from replay.storage.packing import pack, unpack


def blob(replay: Replay, name: str) -> bytes | None:
    packed = Blob.objects.filter(replay=replay, name=name).values_list("data", flat=True).first()
    return None if packed is None else unpack(packed)


def put_blob(replay: Replay, name: str, data: bytes) -> None:
    put_packed(replay, name, pack(data))


@transaction.atomic
def put_packed(replay: Replay, name: str, packed: bytes) -> None:
    """For callers that compress before they take the database's write lock."""
    row = Replay.objects.filter(id=replay.id)
    # Updating first locks the replay against a second writer, and tells if it was deleted.
    if not row.update(size=F("size") + len(packed)):
        return
    disk.check_room(len(packed))
    old = Blob.objects.filter(replay=replay, name=name)
    if replaced := old.values_list(Length("data"), flat=True).first():
        row.update(size=F("size") - replaced)
        old.update(data=packed)
    else:
        Blob.objects.create(replay=replay, name=name, data=packed)
