"""A change that is tried on a replay's cluster, for a plan or a check. It is stripped like any upload."""

import hashlib
from typing import IO

import msgspec
from django.db import transaction

from replay.models import Replay
from replay.storage import quotas
from replay.storage.blobs import put_packed
from replay.storage.packing import pack, unpack
from replay.uploads.create import read_files
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused


def upload(replay: Replay, files: list[tuple[str, IO[bytes]]]) -> str:
    """Its id. Raises `Refused` or `quotas.OverQuota`."""
    blobs = read_files(files, redact=False).blobs
    if "report" in blobs:
        raise Refused(f"{files[0][0]}: an exported replay is no change. Give manifests or Helm values.")
    return _keep(replay, unpack(blobs["cluster"]))


def keep(replay: Replay, change: Cluster) -> str:
    return _keep(replay, msgspec.json.encode(change))


def _keep(replay: Replay, encoded: bytes) -> str:
    change_id, packed = hashlib.sha256(encoded).hexdigest()[:20], pack(encoded)
    with transaction.atomic():
        quotas.check_storage(replay.owner, len(packed))
        put_packed(replay, f"change/{change_id}", packed)
    return change_id
