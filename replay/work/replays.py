"""Creating a replay, which queues its run, and deleting one, which stops its jobs."""

from typing import TYPE_CHECKING, Any

import msgspec
from django.db import transaction

from replay.models import MAIN_JOB, NAME_LENGTH, Replay
from replay.storage import quotas
from replay.storage.blobs import put_packed
from replay.storage.packing import pack
from replay.work import jobs
from scheduler_core.cluster import Cluster

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def create(
    cluster: Cluster,
    name: str,
    owner: "User | None",
    parent: Replay | None = None,
    fork_cycle: int | None = None,
    details: dict[str, Any] | None = None,
) -> Replay:
    """Store a cluster and queue its run. Raises `quotas.OverQuota`."""
    replay = Replay(name=name, owner=owner, parent=parent, fork_cycle=fork_cycle, details=details or {})
    return create_packed(replay, {"cluster": pack(msgspec.json.encode(cluster))})


@transaction.atomic
def create_packed(replay: Replay, blobs: dict[str, bytes]) -> Replay:
    quotas.check_storage(replay.owner, sum(map(len, blobs.values())))
    replay.name = clean_name(replay.name) or "Replay"
    replay.save(force_insert=True)
    for name, packed in blobs.items():
        put_packed(replay, name, packed)
    jobs.submit(replay, MAIN_JOB)
    return replay


def clean_name(name: str) -> str:
    """One printable line that fits its column."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())[:NAME_LENGTH]


@transaction.atomic
def delete(replay: Replay) -> None:
    """Delete a replay, even a running one. Its forks hold their own data, and stay."""
    jobs.cancel_all(replay)
    Replay.objects.select_for_update().filter(id=replay.id).exists()  # Or a blob could be added meanwhile.
    replay.delete()
