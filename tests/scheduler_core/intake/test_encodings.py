"""Every way in reads every encoding, and gives the same replay."""

import gzip
import io
import json
import sys

import pytest

from replay.cli import main
from scheduler_core.intake.writing import to_yaml
from tests.kit.files import ITEMS, QUEUES, by_key, job, workload
from tests.kit.paths import SAMPLES
from tests.kit.reading import listed, read_files

pytestmark = pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)


def test_a_file_gives_the_same_objects(encoding):
    saved = f"# Café “lab”\n{QUEUES}".replace("  ", "\xa0 ").replace("kind: ", "kind:\xa0").replace("\n", "\r\n")

    assert by_key(read_files(saved.encode(encoding))) == by_key(read_files(QUEUES))


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_log_gives_the_same_history(encoding, newline):
    log = gzip.decompress((SAMPLES / "recorded/topology/kueue.log.gz").read_bytes())
    saved = log.decode().replace("\n", newline).replace('"level"', '\x1b[36m"level"\x1b[0m')

    assert read_files(saved.encode(encoding)).history == read_files(log).history


def test_a_batch_gives_the_same_reports(encoding, monkeypatch, capsys):
    line = json.dumps(listed(ITEMS, job(annotations={"by": "Zoë"})), ensure_ascii=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{line}\r\n{line}\r\n".encode(encoding))))

    assert main(["replay", "--batch"]) == 0

    reports = map(json.loads, capsys.readouterr().out.splitlines())
    assert [each["final"]["running"] for each in reports] == [["default/train"]] * 2


def test_a_change_is_applied(encoding, tmp_path, capsys):
    (tmp_path / "a").write_text(f"{QUEUES}---\n{to_yaml([job()])}")
    (tmp_path / "b").write_text("# Café\n" + QUEUES.replace("Quota: 8", "Quota: 0"), encoding)

    assert main(["diff", str(tmp_path / "a"), str(tmp_path / "b"), "--apply", "--json"]) == 0

    assert json.loads(capsys.readouterr().out)["divergence"]["cycle"] == 1


def test_a_stray_byte_changes_only_itself(encoding):
    item = workload(status={"conditions": [{"type": "QuotaReserved", "status": "False", "message": "Zoë"}]})
    text = json.dumps(listed(ITEMS, item | {"note": "STRAY"}), ensure_ascii=False)

    damaged = read_files(text.encode(encoding).replace(b"STRAY", b"\xff"))

    assert by_key(damaged) == by_key(read_files(text.encode(encoding)))
