"""Creating a replay, which queues its run."""

from typing import TYPE_CHECKING, Any

import msgspec
from django.db import transaction

from replay.models import MAIN_JOB, NAME_LENGTH, Replay
from replay.storage import disk, quotas
from replay.storage.blobs import put_packed
from replay.storage.packing import pack
from replay.work import jobs
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused

if TYPE_CHECKING:
    from django.contrib.auth.models import User

# A cluster of this size, as JSON, takes seconds to replay. It never gets a place that is kept for short jobs.
LONG_CLUSTER_BYTES = 8_000_000


def create(
    cluster: Cluster,
    name: str,
    owner: "User | None",
    parent: Replay | None = None,
    fork_cycle: int | None = None,
    details: dict[str, Any] | None = None,
) -> Replay:
    """Store a cluster and queue its run. Raises `Refused` and `quotas.OverQuota`."""
    if _has_nul(details):  # PostgreSQL cannot store one.
        raise Refused("A name or value in the request holds a NUL character (\\u0000). Remove it.")
    replay = Replay(name=name, owner=owner, parent=parent, fork_cycle=fork_cycle, details=details or {})
    encoded = msgspec.json.encode(cluster)
    return create_packed(replay, {"cluster": pack(encoded)}, len(encoded))


@transaction.atomic
def create_packed(replay: Replay, blobs: dict[str, bytes], cluster_bytes: int) -> Replay:
    size = sum(map(len, blobs.values()))
    quotas.check_storage(replay.owner, size)
    disk.check_room(size)
    replay.name = clean_name(replay.name) or "Replay"
    replay.save(force_insert=True)
    for name, packed in blobs.items():
        put_packed(replay, name, packed)
    jobs.submit(replay, MAIN_JOB, long=cluster_bytes > LONG_CLUSTER_BYTES)
    return replay


def clean_name(name: str) -> str:
    """One printable line that fits its column."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())[:NAME_LENGTH]


def _has_nul(value: object) -> bool:
    if isinstance(value, dict):
        return _has_nul(list(value.items()))
    return any(map(_has_nul, value)) if isinstance(value, list | tuple) else isinstance(value, str) and "\0" in value
