"""A marker is planted in every string of every kind that is read, and looked for in all that is stored or written."""

import gzip
import io
import json

import msgspec
import pytest
import yaml
from django.apps import apps

from replay.cli import main
from replay.storage.packing import unpack
from replay.work import jobs
from scheduler_core.cluster import Cluster
from scheduler_core.intake.logs.controller import useful_lines
from scheduler_core.intake.logs.events import stripped_event
from scheduler_core.intake.redaction.redactor import Redaction
from scheduler_core.intake.writing import documents
from scheduler_core.objects.scenario import ScenarioSpec
from tests.kit.logs import Log
from tests.kit.markers import ANY_NAME, NAME, SECRET, Planter
from tests.kit.paths import EXAMPLES
from tests.kit.reading import item, read_files, scenario

LOOP = (EXAMPLES / "fair-sharing-loop.yaml").read_text().replace("pretrain", NAME)
REASONS = ["Pending", "Preempted", "EvictedDueToAdmissionCheck", "AdmissionCheckRejected", "FinishedWorkload"]


def leaks(text, secrets_only=False):
    found = [] if secrets_only else [*ANY_NAME.finditer(text)]
    starts = [each.start() for each in found] + [text.find(SECRET)] * (SECRET in text)
    return [text[max(start - 80, 0) : start + 20] for start in starts[:3]]


def events(planter):
    for reason in REASONS:
        subject = {"kind": "Workload", "namespace": planter.name(), "name": planter.name(), "fieldPath": SECRET}
        told = {"reason": reason, "type": "Warning", "message": planter.message(), "series": {"unread": SECRET}}
        yield {"kind": "Event", "involvedObject": subject, "eventTime": "2026-01-01T12:00:00Z", **told}


def log(planter):
    name = planter.name()
    lines = Log().create(name).head(name, planter.name()).requeue("NoFit")
    lines.line("Workload evaluated for admission", schedulingCycle=1, workload=f"team/{name}", reason=planter.message())
    for reason in REASONS:
        lines.event(name, reason, planter.message(), "Warning")
        for kind in ("Workload", "RayJob"):
            subject = {"kind": kind, "name": name, "namespace": "team", "uid": planter.name()}
            lines.line(planter.message(), logger="events", object=subject, reason=reason, type="Warning")
    return bytes(lines.admit(name, planter.name()).line("Workload create event", workload="a/b", unread=SECRET))


def planted(seed):
    """Files by name. The loop gives `shrink` a finding to keep."""
    planter = Planter(seed)
    items = list(planter.documents())
    workload = next(each for each in items if each["kind"] == "Workload")
    future = planter.struct(ScenarioSpec) | {"kueueVersion": None, "behaviours": None, "remedies": None}
    future |= {"maxCycles": 20, "events": [{"at": 5, "apply": each} for each in items if each["kind"] == "Pod"]}
    other = {"apiVersion": f"{NAME}.io/v1", "kind": f"{NAME}Job", "metadata": workload["metadata"], "spec": SECRET}
    return {
        f"{NAME}.json": json.dumps([*items, other, scenario(**future)]).encode(),
        "watch.json": json.dumps({"type": "MODIFIED", "object": workload}).encode(),
        "events.json": json.dumps(list(events(planter))).encode(),
        "kueue.log": log(planter),
    }


def on_disk(files, folder):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [str(folder / name) for name in files]


@pytest.mark.parametrize("seed", range(4))
def test_reading_keeps_no_secret_and_redaction_no_name(seed):
    cluster = read_files(*planted(seed).values())
    stored = msgspec.json.encode(cluster).decode()

    assert len(ANY_NAME.findall(stored)) > 2000
    assert leaks(stored, secrets_only=True) == []
    assert leaks(msgspec.json.encode(Redaction(cluster).cluster).decode()) == []


@pytest.mark.parametrize("seed", range(8))
def test_redaction_reaches_every_field_that_a_cluster_has_beside_its_objects(seed):
    fields = Planter(seed).struct(Cluster)
    fields["scenario"]["events"][0]["apply"] = None
    fields["reading"]["notices"][0]["corrections"][0]["objects"] = [item("LocalQueue", NAME, NAME)]
    for revision in fields["history"]["revisions"]:
        revision["item"] = item("LocalQueue", NAME, NAME)
    cluster = msgspec.convert(fields | {"objects": []}, Cluster)

    assert leaks(msgspec.json.encode(Redaction(cluster).cluster).decode()) == []


def database():
    rows = (row for model in apps.get_models() for row in model.objects.values_list())
    cells = (cell for row in rows for cell in row)
    return "\n".join(str(unpack(bytes(cell)) if isinstance(cell, bytes | memoryview) else cell) for cell in cells)


@pytest.mark.parametrize("redact", [False, True], ids=["plain", "redacted"])
def test_the_database_the_report_and_the_export(redact, client, db, tmp_path):
    files = [(tmp_path / name).open("rb") for name in on_disk(planted(0), tmp_path)]

    answer = client.post("/api/replays", {"files": files, "redact": int(redact)})
    jobs.drain()

    for file in files:
        file.close()
    url = f"/api/replays/{answer.json()['id']}"
    assert client.get(url).json()["status"] == "done"
    report, export = client.get(f"{url}/report"), client.get(f"{url}/export")
    for text in (database(), b"".join(report).decode(), gzip.decompress(b"".join(export)).decode()):
        assert leaks(text, secrets_only=not redact) == []
        assert redact or NAME in text


def test_the_parts_of_a_capture():
    planter = Planter(0)
    parts = [
        documents(read_files(json.dumps(list(planter.documents())))),
        [*map(stripped_event, events(planter))],
        [*useful_lines(io.BytesIO(log(planter)))],
    ]

    for part in map(str, parts):
        assert NAME in part
        assert leaks(part, secrets_only=True) == []


def test_a_redacted_file(tmp_path, capsys):
    assert main(["redact", *on_disk(planted(0), tmp_path)]) == 0

    written = capsys.readouterr().out
    assert written.count("\nkind: ") > 30
    assert leaks(written) == []


@pytest.mark.parametrize("redact", [False, True], ids=["plain", "redacted"])
def test_a_shrunk_file_and_its_summary(redact, tmp_path, capsys):
    planter, items = Planter(0), list(yaml.safe_load_all(LOOP))
    items = [each for document in items for each in document.get("items", [document])]
    for each in (each for each in items if each["kind"] == "Workload"):
        each["metadata"] |= {"labels": {planter.name(): planter.name()}, "annotations": {"a": SECRET}}
        note = {"type": planter.name(), "status": "True", "reason": planter.name(), "message": planter.message()}
        each.setdefault("status", {}).setdefault("conditions", []).append(note)

    assert main(["shrink", *on_disk({"a.json": json.dumps(items).encode()}, tmp_path), *["--redact"] * redact]) == 0

    written = "".join(capsys.readouterr())
    assert leaks(written, secrets_only=not redact) == []
    assert redact or NAME in written
