"""What the database holds. It is the only truth: brokers and channel layers carry nothing but wake-ups."""

import secrets
from typing import ClassVar

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

FINAL = ("done", "failed", "cancelled")
NAME_LENGTH = 200
# The kind of the job that runs the replay itself. Every other job is a side job.
MAIN_JOB = "replay"


def new_id() -> str:
    """100 random bits, in letters and digits that survive being read aloud."""
    return "".join(secrets.choice("0123456789abcdefghjkmnpqrstvwxyz") for _ in range(20))


class _NotDeleted(models.Manager["Replay"]):
    def get_queryset(self) -> models.QuerySet["Replay"]:
        return super().get_queryset().filter(deleted=False)


class Replay(models.Model):
    id = models.CharField(primary_key=True, max_length=20, default=new_id)
    name = models.CharField(max_length=NAME_LENGTH)
    # None where there is no login.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="replays")
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    fork_cycle = models.BigIntegerField(null=True)
    details = models.JSONField(default=dict)

    shared_with_team = models.BooleanField(default=False)
    link_key = models.CharField(max_length=64, default="")  # Empty while there is no link.

    # These two follow the main job, in the same transaction.
    status = models.CharField(max_length=10, default="queued")
    error = models.TextField(default="")

    has_report = models.BooleanField(default=False)
    cycles = models.BigIntegerField(default=0)  # The number of the last stored cycle.
    frames = models.BigIntegerField(default=0)
    checksum = models.BigIntegerField(default=0)  # CRC-32 of the stored frames.
    restarts = models.IntegerField(default=0)  # How often the stored frames were discarded.
    size = models.BigIntegerField(default=0)  # Bytes stored, for the owner's quota.

    deleted = models.BooleanField(default=False)  # Its rows are being removed. See `replay.work.deleting`.

    objects = _NotDeleted()
    with_deleted = models.Manager()

    class Meta:
        ordering = ("-created",)

    def get_absolute_url(self) -> str:
        return f"/r/{self.id}"

    @property
    def finished(self) -> bool:
        return self.status in FINAL


class Batch(models.Model):
    """Consecutive frames of a replay. The binary fields hold compressed JSON."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="batches")
    position = models.BigIntegerField()  # How many frames come before it.
    last_cycle = models.BigIntegerField()  # The last cycle in it or before it.
    summaries = models.BinaryField()
    frames = models.BinaryField()  # One a line.
    playhead = models.BinaryField(null=True)  # The state before it, if it is a checkpoint.

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["replay", "position"], name="one_batch_a_position")]
        indexes: ClassVar = [models.Index(fields=["replay", "last_cycle"], name="batch_by_cycle")]


class Blob(models.Model):
    """Named, compressed data of a replay: its cluster, its report, an index."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="blobs")
    name = models.CharField(max_length=200)
    data = models.BinaryField()

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["replay", "name"], name="one_blob_a_name")]


class Job(models.Model):
    """Work for a Celery worker. `replay.work.leases` explains its life."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="jobs")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    kind = models.CharField(max_length=200)  # See `replay.work.jobs.kind`.
    params = models.JSONField(default=dict)
    key = models.CharField(max_length=64)  # A digest of the kind, the params and the parent.

    status = models.CharField(max_length=10, default="queued", db_index=True)
    error = models.TextField(default="")
    progress = models.JSONField(null=True)

    epoch = models.IntegerField(default=0)
    tries = models.IntegerField(default=0)  # Since it last stored a frame.
    long = models.BooleanField(default=False)
    # Queued: when it may start. Running: when its lease ends. Always on the database's clock.
    due = models.DateTimeField(db_default=Now())

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["replay", "key"], name="one_job_a_key")]

    @property
    def finished(self) -> bool:
        return self.status in FINAL


class Upload(models.Model):
    """One attempt to upload, kept for an hour to limit the rate."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    at = models.DateTimeField(auto_now_add=True, db_index=True)


class Token(models.Model):
    """An API token. Only its digest is kept."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
