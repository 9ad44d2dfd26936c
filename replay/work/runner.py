"""The main job of a replay: run it, and store its frames and its report.

A replay is a function of its input, so an interrupted run resumes by running again. The tape passes
over the frames that are already stored. If another release stored them and they differ, the run starts again.
"""

from collections.abc import Callable
from io import BytesIO
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from replay.models import MAIN_JOB, Batch, Replay
from replay.storage import quotas, store, tape
from replay.storage.archive import IMPORTED_FRAMES
from replay.storage.blobs import put_packed
from replay.storage.indexes import INDEXES
from replay.storage.packing import pack
from replay.work import jobs, leases, wakeups
from replay.work.jobs import Running
from scheduler_core.analysis import run as runs
from scheduler_core.analysis.experiments.upgrade.later import with_later_releases
from scheduler_core.analysis.report import Report
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Frame, Options

T = TypeVar("T")


@jobs.kind(MAIN_JOB)
def run(job: Running) -> None:
    try:
        _run(job)
    except tape.Diverged:
        with job.lease.held():
            tape.erase(job.replay)
            wakeups.wake_viewers(job.replay.id)
        _run(job)


def _run(job: Running) -> None:
    cluster = store.cluster(job.replay)
    if job.replay.blobs.filter(name=IMPORTED_FRAMES).exists():
        _restore(job, cluster)
        return
    replayed, indexes = _record(job, cluster, lambda watch: runs.run(cluster, Options(detail=True), watch))
    cycles = msgspec.Raw(msgspec.json.encode(replayed.report.cycles))  # They are most of a report, and do not change.
    _publish(job, _encoded(replayed.report, cycles), indexes)
    _publish(job, _encoded(with_later_releases(cluster, runs.probed(replayed)), cycles), {})


def _encoded(report: Report, cycles: msgspec.Raw) -> bytes:
    return msgspec.json.encode(replace(report, cycles=cycles))


def _restore(job: Running, cluster: Cluster) -> None:
    """Store an imported replay's own frames in place of a run's."""
    lines, report = store.blob(job.replay, IMPORTED_FRAMES), store.report_json(job.replay)
    assert lines and report

    def play(watch: runs.Watcher) -> None:
        for frame in map(msgspec.json.Decoder(Frame).decode, BytesIO(lines)):
            watch(frame)

    _publish(job, report, _record(job, cluster, play)[1])
    # Together, or a crash between the two would have the cluster run afresh.
    with job.lease.held():
        put_packed(job.replay, IMPORTED_FRAMES, pack(b""))
        leases.move(job.lease.row, "done")


def _record(job: Running, cluster: Cluster, play: Callable[[runs.Watcher], T]) -> tuple[T, dict[str, bytes]]:
    """Store the frames as `play` makes them. Returns its result, and the indexes built from the frames."""

    def save(batch: Batch, count: int, checksum: int) -> None:
        with job.lease.held(tries=1):
            quotas.check_storage(job.replay.owner, tape.batch_size(batch))
            tape.append(batch, count, checksum)
            wakeups.wake_viewers(job.replay.id)

    builders = {name: builder(cluster) for name, builder in INDEXES.items()}
    recording = tape.Tape(job.replay, save)

    def watch(frame: Frame) -> None:
        recording.add(frame)
        for builder in builders.values():
            builder.see(frame)

    result = play(watch)
    recording.flush()
    return result, {name: builder.encode() for name, builder in builders.items()}


def _publish(job: Running, report: bytes, indexes: dict[str, bytes]) -> None:
    summary = _without_cycles(report)
    packed = {name: pack(data) for name, data in {"report": report, "summary": summary, **indexes}.items()}
    with job.lease.held():
        for name, data in packed.items():
            put_packed(job.replay, name, data)
        Replay.objects.filter(id=job.replay.id).update(has_report=True)
        wakeups.wake_viewers(job.replay.id)


def _without_cycles(report: bytes) -> bytes:
    fields = msgspec.json.decode(report, type=dict[str, msgspec.Raw])
    if "recorded" in fields and (recorded := bytes(fields["recorded"])) != b"null":
        fields["recorded"] = msgspec.Raw(_without_cycles(recorded))
    return msgspec.json.encode({name: raw for name, raw in fields.items() if name not in ("cycles", "placements")})
