"""Name each job by its kind. Release 0.1.0 named it by the path of its function.

A search now names its finding by id, where that release used a digest of the finding's words.
"""

import hashlib
import zlib

import msgspec
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F
from django.db.models.functions import Length

from scheduler_core.analysis.report import Finding, with_unique_ids

KINDS = {
    "replay.runner.run": "replay",
    "replay.whatif.searches.find_fixes": "fix-search",
    "replay.whatif.searches.run_errands": "fix-search-batch",
    "replay.whatif.searches.shrink_dump": "shrink",
}


def rename_jobs(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    replays, jobs, blobs = (apps.get_model("replay", name).objects for name in ("Replay", "Job", "Blob"))

    # Children name the changes that they try in the terms of their own release. So a search that is not done
    # loses them, and starts again.
    children = jobs.filter(parent__isnull=False).exclude(parent__status="done")
    for replay_id, key in list(children.values_list("replay_id", "key")):
        result = blobs.filter(replay_id=replay_id, name=f"job/{key}")
        replays.filter(id=replay_id).update(size=F("size") - sum(result.values_list(Length("data"), flat=True)))
        result.delete()
    children.delete()
    jobs.filter(status="waiting").update(status="queued")

    for job in list(jobs.all()):
        kind = KINDS.get(job.kind, job.kind)
        if "finding" in job.params:
            summary = blobs.filter(replay_id=job.replay_id, name="summary").values_list("data", flat=True).first()
            job.params["finding"] = _finding_id(summary, job.params["finding"])
        key = hashlib.sha256(msgspec.json.encode([kind, job.params, job.parent_id], order="sorted")).hexdigest()
        blobs.filter(replay_id=job.replay_id, name=f"job/{job.key}").update(name=f"job/{key}")
        jobs.filter(id=job.id).update(kind=kind, key=key, params=job.params)


def _finding_id(summary: bytes | None, digest: str) -> str:
    stored = msgspec.json.decode(zlib.decompress(summary))["findings"] if summary else []
    for finding in with_unique_ids(msgspec.convert(stored, list[Finding])):
        if hashlib.sha256(msgspec.json.encode([finding.kind, finding.summary])).hexdigest()[:16] == digest:
            return finding.id
    return digest


class Migration(migrations.Migration):
    dependencies = [("replay", "0001_initial")]

    operations = [
        migrations.RenameField("job", "function", "kind"),
        migrations.AddField("replay", "restarts", models.IntegerField(default=0)),
        # Last, because PostgreSQL alters no table whose rows were changed in the same transaction.
        migrations.RunPython(rename_jobs),
    ]
