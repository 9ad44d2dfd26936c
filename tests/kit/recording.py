"""A history that is written straight into a store, as the recorder would write it."""

import json

from replay.recorder.claiming import new_cluster
from replay.recorder.journal import Journal
from replay.recorder.writer import Writer
from replay.storage.history import WatchCursor
from scheduler_core.intake.changes import recorded_form
from scheduler_core.objects.times import parse_time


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
