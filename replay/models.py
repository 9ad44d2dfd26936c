"""What the database holds. It is the only truth: brokers and channel layers carry nothing but wake-ups."""

import secrets
from typing import Any, ClassVar, Literal, Self, TypeVar

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from replay import problems

FINAL = ("done", "failed", "cancelled")
NAME_LENGTH = 200
# The kind of the job that runs the replay itself. Every other job is a side job.
MAIN_JOB = "replay"


def new_id() -> str:
    """100 random bits, in letters and digits that survive being read aloud."""
    return "".join(secrets.choice("0123456789abcdefghjkmnpqrstvwxyz") for _ in range(20))


S = TypeVar("S", bound="Subject")


class _NotDeleted(models.Manager[S]):
    def get_queryset(self) -> models.QuerySet[S]:
        return super().get_queryset().filter(deleted=False)


class Subject(models.Model):
    """A replay or a recorded cluster. Each has jobs, blobs, viewers, and an owner who may share and delete it."""

    NOUN: ClassVar[str]  # Also the field by which a job or a blob refers to it.

    id = models.CharField(primary_key=True, max_length=20, default=new_id)
    name = models.CharField(max_length=NAME_LENGTH)
    # None where there is no login.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="%(class)ss")
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    shared_with_team = models.BooleanField(default=False)
    link_key = models.CharField(max_length=64, default="")  # Empty while there is no link.

    size = models.BigIntegerField(default=0)  # Bytes stored.
    deleted = models.BooleanField(default=False)  # Its rows are being removed. See `replay.work.deleting`.

    objects: ClassVar[_NotDeleted[Self]] = _NotDeleted()
    with_deleted: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
        ordering = ("-created",)

    def get_absolute_url(self) -> str:
        return f"/{self.NOUN[0]}/{self.id}"

    @property
    def row(self) -> models.QuerySet[Self]:
        """Empty once it is deleted."""
        return type(self).objects.filter(id=self.id)

    @property
    def owns(self) -> dict[str, Any]:
        """The fields that make a job or a blob this one's."""
        return {self.NOUN: self}


class Replay(Subject):
    NOUN = "replay"

    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    fork_cycle = models.BigIntegerField(null=True)
    details = models.JSONField(default=dict)

    # These two follow the main job, in the same transaction.
    status = models.CharField(max_length=10, default="queued")
    error = models.TextField(default="")
    has_report = models.BooleanField(default=False)

    cycles = models.BigIntegerField(default=0)  # The number of the last stored cycle.
    frames = models.BigIntegerField(default=0)
    checksum = models.BigIntegerField(default=0)  # CRC-32 of the stored frames.
    restarts = models.IntegerField(default=0)  # How often the stored frames were discarded.

    @property
    def finished(self) -> bool:
        return self.status in FINAL


class RecordedCluster(Subject):
    """A cluster that `cyclescope record` watches, or once did. `replay.storage.history` has the format.

    Its times, and those of its history, are seconds since 1970 on the cluster's clock.
    """

    NOUN = "cluster"

    identity = models.TextField(null=True, unique=True)  # The UID of kube-system, or else the address.
    address = models.TextField()  # Of its API server.
    format = models.IntegerField()

    since = models.FloatField()
    until = models.FloatField(null=True)  # None until every kind has been listed once.
    changes = models.BigIntegerField(default=0)  # How many were ever stored.
    cursors = models.JSONField(default=dict)  # By kind: where its watch resumes.
    gaps = models.JSONField(default=list)
    upgrades = models.JSONField(default=list)  # When another release of Kueue took over.
    problems = models.JSONField(default=dict)  # By kind: why it is not being recorded now.
    checked = models.FloatField(null=True)  # What `until` was when the latest check was queued.
    checks = models.IntegerField(default=0)  # How many have been completed.

    # The recorder's lease, which works as a job's does.
    epoch = models.IntegerField(default=0)
    due = models.DateTimeField(db_default=Now())

    @property
    def status(self) -> Literal["stopped", "stalled", "starting", "recording"]:
        if self.due <= timezone.now():
            return "stopped"
        of_workloads = {self.problems.get(kind) for kind in (problems.API, problems.STORE, "Workload")}
        if of_workloads - {None, problems.STARTING}:
            return "stalled"
        return "starting" if self.until is None or problems.STARTING in of_workloads else "recording"


class Checkpoint(models.Model):
    """All objects of a recorded cluster at one moment."""

    cluster = models.ForeignKey(RecordedCluster, models.CASCADE, related_name="checkpoints")
    position = models.BigIntegerField()  # How many changes come before it.
    at = models.FloatField()  # None of those is later.
    data = models.BinaryField()

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["cluster", "position"], name="one_checkpoint_a_place")]


class Segment(models.Model):
    """Consecutive changes of a recorded cluster."""

    cluster = models.ForeignKey(RecordedCluster, models.CASCADE, related_name="segments")
    position = models.BigIntegerField()  # How many changes come before it.
    end = models.BigIntegerField()  # The position of the next.
    first = models.FloatField()  # The time of its earliest change.
    last = models.FloatField()
    data = models.BinaryField()

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["cluster", "end"], name="one_segment_a_place")]
        indexes: ClassVar = [
            models.Index(fields=["cluster", "last", "first", "position", "end"], name="segment_by_time")
        ]


class RecordedWorkload(models.Model):
    """One Workload of a recorded cluster. The fields before `story` repeat what is searched for."""

    cluster = models.ForeignKey(RecordedCluster, models.CASCADE, related_name="workloads")
    uid = models.TextField()
    key = models.TextField()
    job = models.TextField()
    queue = models.TextField()  # The ClusterQueue that last admitted it.
    admitted = models.FloatField(null=True)
    last = models.FloatField()  # The time of its latest change.
    is_gone = models.BooleanField()
    story = models.BinaryField()

    class Meta:
        constraints: ClassVar = [models.UniqueConstraint(fields=["cluster", "uid"], name="one_workload_a_uid")]
        indexes: ClassVar = [models.Index(fields=["cluster", "queue", "admitted"], name="workload_by_admission")]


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
    """Named, compressed data of a replay or a recorded cluster: an input, a report, an index, a job's result."""

    replay = models.ForeignKey(Replay, models.CASCADE, null=True, related_name="blobs")
    cluster = models.ForeignKey(RecordedCluster, models.CASCADE, null=True, related_name="blobs")
    name = models.CharField(max_length=200)
    data = models.BinaryField()

    class Meta:
        constraints: ClassVar = [
            models.UniqueConstraint(fields=["replay", "name"], name="one_blob_a_name"),
            models.UniqueConstraint(fields=["cluster", "name"], name="one_cluster_blob_a_name"),
        ]


class Job(models.Model):
    """Work for a Celery worker. `replay.work.leases` explains its life."""

    replay = models.ForeignKey(Replay, models.CASCADE, null=True, related_name="jobs")
    cluster = models.ForeignKey(RecordedCluster, models.CASCADE, null=True, related_name="jobs")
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
        constraints: ClassVar = [
            models.UniqueConstraint(fields=["replay", "key"], name="one_job_a_key"),
            models.UniqueConstraint(fields=["cluster", "key"], name="one_cluster_job_a_key"),
        ]

    @property
    def subject(self) -> Subject:
        subject = self.replay or self.cluster
        assert subject
        return subject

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
