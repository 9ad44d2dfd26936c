"""The store of a recorded cluster: its windows, its retention and its size."""

import json
import random

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from replay.models import Blob, Checkpoint, RecordedCluster, RecordedWorkload, Segment
from replay.recorder import writer as writing
from replay.recorder.claiming import new_cluster
from replay.recorder.journal import Journal
from replay.recorder.writer import Writer
from replay.storage import history, live, window
from replay.storage.outages import DiskFull
from replay.storage.retention import DAY, expire
from replay.work.deleting import delete
from replay.work.leases import LeaseLost
from scheduler_core.analysis.usage.figures import recorded_usage
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.intake import Refused
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.workloads import Workload
from tests.kit.histories import GPU, NOON, Window, when
from tests.kit.recording import read_window, store_window

pytestmark = pytest.mark.django_db


def usage(cluster, first=None, last=None):
    record = UsageRecord(cluster)
    return recorded_usage(record, record.window(first, last))


def days_of_work(days):
    """Each day one job is preempted by another. Both are deleted, and their names are used again."""
    played = Window(until=days * DAY, lab=4).start(1, "lab/stays", gpus=0)
    for day in range(0, days * DAY, DAY):
        played.start(day + 100, "lab/train", gpus=4).create(day + 200, "lab/urgent", gpus=4, priority=9)
        played.preempt(day + 300, "lab/train", "lab/urgent").admit(day + 400, "lab/urgent")
        played.delete(day + 500, "lab/train").delete(day + 600, "lab/urgent").quota(day + 700, "lab", 5 + day // DAY)
    return played


def measured(cluster):
    tables = (model.objects.filter(cluster=cluster) for model in (Segment, Checkpoint, Blob))
    return sum(rows.aggregate(size=Sum(Length("data")))["size"] for rows in tables) + live.size_of(cluster.workloads)


@pytest.mark.parametrize(("first", "last"), [(0, 4 * DAY), (DAY + 150, DAY + 450), (DAY + 301, 3 * DAY + 50)])
def test_a_window_tells_of_its_stretch_what_the_whole_stream_does(first, last):
    played = days_of_work(4)
    cluster = store_window(played)

    cut, whole = usage(read_window(cluster, when(first), when(last))), usage(played.read(), when(first), when(last))

    assert cluster.checkpoints.count() > 2
    assert cut.total.admissions
    for field in ("workloads", "admissions", "evictions"):
        assert getattr(cut.total, field) == getattr(whole.total, field)
    assert cut.total.held[GPU] == pytest.approx(whole.total.held[GPU], abs=8)


def test_any_moment_has_the_objects_of_that_moment_however_the_changes_were_dated_and_stored(monkeypatch):
    monkeypatch.setattr(writing, "LEAST_CHAPTER_BYTES", 2000)
    monkeypatch.setattr(writing, "SEGMENT_PIECES", 3)
    chance, cluster = random.Random(1), new_cluster(None, "address", "lab", None)
    clocks, told = {"Node": 1.0, "Pod": 1.0}, []
    for _ in range(5):  # A recorder that is killed and started again.
        cluster.refresh_from_db()
        journal, writer = Journal(cluster), Writer(cluster, [])
        for _ in range(200):
            kind, key = chance.choice(list(clocks)), chance.choice("abcde")
            clocks[kind] += chance.choice((1, 1, 1, 50))
            manifest = chance.choice((None, b'{"n":%d}' % len(told)))
            journal.put(clocks[kind], kind, key, key, manifest)
            told.append((clocks[kind], (kind, key), manifest))
            if chance.random() < 0.2:
                writer.store(journal.take(0))
        writer.store(journal.take(0))

    cluster.refresh_from_db()
    assert cluster.checkpoints.count() > 1
    for at in chance.sample(range(int(cluster.until)), 40):
        expected = {name: manifest for time, name, manifest in told if time <= at}
        found = {
            (each.kind, each.key): bytes(each.body)
            for kind in history.objects_at(cluster, at).values()
            for each in kind.values()
        }
        assert found == {name: manifest for name, manifest in expected.items() if manifest}


def test_retention_drops_whole_days_and_what_is_left_opens(settings):
    settings.HISTORY_DAYS = 2
    cluster = store_window(days_of_work(6))
    before = usage(read_window(cluster, when(4 * DAY)))

    expire(cluster)

    cluster.refresh_from_db()
    assert 3 * DAY <= cluster.since - NOON <= 4 * DAY
    assert usage(read_window(cluster, when(4 * DAY))) == before
    assert [each.key for each in read_window(cluster).all(Workload)] == ["lab/stays"]
    assert len(live.search(cluster, "train", 10)) in (2, 3)
    assert live.search(cluster, "stays", 10)[0].admissions == 1
    assert live.samples(cluster, cluster.since, cluster.since + 1)[0].running >= 1
    assert cluster.size == measured(cluster)
    with pytest.raises(Refused, match="Nothing is recorded of that stretch"):
        window.stretch(cluster, when(0), when(DAY))


def test_retention_by_size_keeps_the_latest_chapter(settings):
    cluster = store_window(days_of_work(4))
    expire(cluster)
    assert cluster.since == NOON

    settings.HISTORY_MB = 0.000001
    expire(cluster)

    assert cluster.checkpoints.count() == 1
    assert [each.key for each in read_window(cluster).all(ClusterQueue)] == ["lab"]


def test_a_window_that_loses_its_beginning_while_it_is_read_is_refused(settings):
    cluster = store_window(days_of_work(4))
    lines = window.lines(cluster, window.stretch(cluster, None, None))
    next(lines), next(lines)
    settings.HISTORY_DAYS = 1
    expire(RecordedCluster.objects.get())

    with pytest.raises(Refused, match="deleted while it was being read"):
        list(lines)


def test_a_write_that_failed_is_made_again_once(monkeypatch):
    played = Window(lab=4).start(1, "lab/a").create(2, "lab/b").preempt(3, "lab/a", "lab/b")
    put_stories, store, tries = live.put_stories, Writer.store, []

    def fail_at_first(*arguments):
        put_stories(*arguments)
        tries.append(1)
        if len(tries) % 2:
            raise DiskFull

    def store_twice(*arguments, **options):
        with pytest.raises(DiskFull):
            store(*arguments, **options)
        store(*arguments, **options)

    monkeypatch.setattr(live, "put_stories", fail_at_first)
    monkeypatch.setattr(Writer, "store", store_twice)
    cluster = store_window(played)

    assert (cluster.changes, cluster.size) == (len(played.lines), measured(cluster))
    assert [(each.admissions, each.evictions) for each in live.search(cluster, "lab/a", 5)] == [(1, 1)]
    assert sum(each.evictions for each in live.samples(cluster, NOON, NOON + 1000)) == 1


def test_a_recorder_that_was_replaced_stores_nothing():
    cluster = store_window(Window(lab=4))
    journal, writer = Journal(cluster), Writer(cluster, [])
    cluster.row.update(epoch=cluster.epoch + 1)
    journal.put(NOON + 2000, "Node", "a", "a", b"{}")

    with pytest.raises(LeaseLost):
        writer.store(journal.take(None))
    assert RecordedCluster.objects.get().changes == cluster.changes


def test_a_gap_in_one_kind_is_not_told_as_one_in_the_workloads():
    gaps = [(NOON + 10, NOON + 20, "Workload"), (NOON + 15, NOON + 900, "Node")]
    cluster = store_window(Window(lab=4).start(1, "lab/a"), gaps=gaps)

    early, late = (usage(read_window(cluster, when(first))).limits for first in (0, 100))

    assert f"The recorder saw nothing from {when(10)} to {when(20)}." in " ".join(early)
    assert [each.partition(" from ")[0] for each in late] == ["The recorder could not follow the objects of kind Node"]


def test_only_the_latest_of_the_workloads_that_finished_before_a_stretch_are_in_it(monkeypatch):
    monkeypatch.setattr(window, "MOST_FINISHED", 2)
    played = Window(lab=4).start(1, "lab/runs")
    for number in range(1, 5):
        played.start(10 * number, f"lab/done-{number}").finish(10 * number + 5, f"lab/done-{number}")
    cluster = store_window(played.delete(200, "lab/done-1"))

    assert {each.metadata.name for each in read_window(cluster, when(100)).history.watched} == {
        "runs",
        "done-3",
        "done-4",
    }


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [("yesterday", None, "is no time"), ("1m", "5m", "ends before it begins"), ("2030-01-01", None, "runs from")],
)
def test_a_stretch_that_cannot_be_is_refused_with_its_cause(first, last, cause):
    with pytest.raises(Refused, match=cause):
        window.stretch(store_window(Window(lab=4)), first, last)


def test_a_later_format_is_refused():
    cluster = store_window(Window(lab=4))
    cluster.format += 1

    for read in (read_window, live.now, Journal):
        with pytest.raises(Refused, match="A later release"):
            read(cluster)


def test_deleting_a_cluster_leaves_no_row_and_spares_others():
    kept, gone = (store_window(days_of_work(2), name=name) for name in ("kept", "gone"))

    delete(gone)

    for model in (Segment, Checkpoint, RecordedWorkload, Blob):
        assert set(model.objects.values_list("cluster_id", flat=True)) == {kept.id}
    assert json.loads(next(window.lines(kept, window.stretch(kept, None, None))))["kind"] == "History"
    assert list(RecordedCluster.with_deleted.all()) == [kept]
