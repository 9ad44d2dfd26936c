"""The manual's command lines run. Those that need a cluster or a server have tests of their own."""

import gzip
import re
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

from replay.cli import main
from tests.kit.nodes import node, pod
from tests.kit.paths import EXAMPLES, ROOT, SAMPLES
from tests.kit.reading import item
from tests.kit.weeks import save_week

COMMAND = re.compile(
    r"(?m)^(?:cyclescope|\./run) ((?:replay|explain|usage|plan|diff|upgrade|check|shrink|redact) [^#>\n]*)"
)
LINES = [
    (page.name, line.strip())
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    for line in COMMAND.findall(block)
]
LOOP = EXAMPLES / "fair-sharing-loop.yaml"
RECORDED = SAMPLES / "recorded" / "fair-sharing-loop"
IN_THE_SAMPLE = {"2026-01-01T03:00:00Z": "2026-12-25T05:31:00Z", "10m": "10s"}  # Its record lasts 44 seconds.


def save(name, *documents):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(yaml.safe_dump_all(documents))


def lay_out_files(page):
    """Under the names that the manual gives them."""
    for name in ("dump.yaml", "before.yaml", "after.yaml"):
        shutil.copy(LOOP, name)
    shutil.copy(EXAMPLES / "argo-preferred-affinity.yaml", "workflow.yaml")
    for name in ("change.yaml", "kueue/check.yaml"):
        save(name, item("AdmissionCheck", "new", spec={"controllerName": "example.com/new"}))
    metadata = {"labels": {"kueue.x-k8s.io/queue-name": "none"}}
    template = {"spec": pod("", 1)["spec"]}
    job = item("Job", "my-job", "dev", api="batch/v1", metadata=metadata, spec={"template": template})
    save("mine.yaml", *([node("a"), pod("my-pod", 1)] if page == "nodes.md" else [job]))
    with tarfile.open("dump.tar.gz", "w:gz") as archive:
        archive.add("mine.yaml")
        if page != "nodes.md":
            archive.add("dump.yaml")
    if page == "usage.md":
        save_week(".", days=2)
    if page == "logs.md":
        for name, sample in {"dump.yaml": "after.json", "kueue.log": "kueue.log", "events.yaml": "events.json"}.items():
            Path(name).write_bytes(gzip.decompress((RECORDED / f"{sample}.gz").read_bytes()))


def test_the_manual_has_a_line_for_each_command():
    assert {line.split()[0] for _, line in LINES} == {
        "replay",
        "explain",
        "usage",
        "plan",
        "diff",
        "upgrade",
        "check",
        "shrink",
        "redact",
    }


@pytest.mark.parametrize(("page", "line"), LINES)
def test_a_documented_command_succeeds(page, line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lay_out_files(page)

    status = main([IN_THE_SAMPLE.get(word, word) for word in shlex.split(line)])

    assert status == 0, "".join(capsys.readouterr())
