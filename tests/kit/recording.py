"""A history that is written straight into a store, as the recorder would write it."""

import json

from replay.recorder.claiming import new_cluster
from replay.recorder.journal import Journal
from replay.recorder.writer import Writer
from replay.storage import live, window
from replay.storage.history import WatchCursor
from replay.work import jobs
from replay.work.checks import latest_failure, queue_due_checks
from scheduler_core.intake.capturing import captured
from scheduler_core.intake.changes import last_written, recorded_form
from scheduler_core.objects.times import parse_time
from tests.kit.logs import sample
from tests.kit.reading import read_files


def store(lines, first, last, name="lab", owner=None, every=60, gaps=()):
    """Records lines with `at`, `type` and `object`, as if they were stored at such intervals. Needs a database."""
    cluster = new_cluster(None, f"https://{name}.invalid", name, owner)
    cluster.row.update(since=first)
    cluster.refresh_from_db()
    journal, writer, stored_at = Journal(cluster), Writer(cluster, []), first
    for line in lines:
        at, item = line["at"] if isinstance(line["at"], float) else parse_time(line["at"]), line["object"]
        if at > stored_at + every:
            writer.store(journal.take(stored_at))
            stored_at = at
        metadata = item.get("metadata", {})
        key = "/".join(filter(None, (metadata.get("namespace"), metadata.get("name"))))
        if item["kind"] in ("Configuration", "Installation"):
            key, manifest = "", json.dumps(item).encode()
        else:
            manifest = None if line["type"] == "DELETED" else recorded_form(item)
        journal.put(at, item["kind"], key, metadata.get("uid", ""), manifest)
    journal.cursors["Workload"] = WatchCursor("1", last, True)
    for gap in gaps:
        journal.add_gap(*gap)
    writer.store(journal.take(last), is_last=True)
    cluster.refresh_from_db()
    return cluster


def store_window(played, **options):
    """A `Window`, from its own `from` to its `to`."""
    first, last = (parse_time(played.header[end]) for end in ("from", "to"))
    return store(sorted(played.lines, key=lambda line: line["at"]), first, last, **options)


def store_real_loop(**options):
    """The watch stream of a real Kueue that preempts in a loop, with the queues of its dump."""
    dump, watch = (sample("fair-sharing-loop", name) for name in ("after.json", "watch.json"))
    lines, at = [json.loads(line) for line in watch.splitlines()], 0.0
    for line in lines:
        at = line["at"] = max(at, last_written(line["object"]))
    first = lines[0]["at"] - 1
    others = [each for each in captured([("the dump", dump)]) if each["kind"] not in ("Workload", "Job")]
    return store(
        [*({"at": first, "type": "ADDED", "object": each} for each in others), *lines], first, at + 5, **options
    )


def read_window(cluster, first=None, last=None):
    return read_files(b"".join(window.lines(cluster, window.stretch(cluster, first, last))))


def checked(cluster):
    """Runs the check that is due, as the sweeper and a worker would."""
    queue_due_checks()
    jobs.drain()
    assert latest_failure(cluster) == ""
    cluster.refresh_from_db()
    return live.latest_check(cluster)
