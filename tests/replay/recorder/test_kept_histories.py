"""A history in each format of the store must open in this release. `make_fixtures` makes them."""

import gzip
import json
import subprocess

import pytest

from replay.cli import main
from replay.storage.history import FORMAT
from tests.kit.paths import SAMPLES
from tests.kit.servers import CYCLESCOPE, Up, environment


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_kept_history_and_its_window_open_whole(number, tmp_path, capsys):
    kept = SAMPLES / "histories" / f"format-{number}"
    (tmp_path / "cyclescope.sqlite3").write_bytes(gzip.decompress(kept.with_suffix(".sqlite3.gz").read_bytes()))

    command = [*CYCLESCOPE, "window", "--data", tmp_path, "-o", tmp_path / "window.json"]
    subprocess.run(command, env=environment(), check=True)
    with Up(tmp_path) as server:
        [cluster] = server.http.get("/api/clusters").json()["clusters"]
        now, strip, found = (
            server.http.get(f"/api/clusters/{cluster['id']}/{route}").raise_for_status().json()
            for route in ("now", "strip", "workloads?name=ranker")
        )
        story = server.http.get(f"{cluster['url']}/workloads/{found['workloads'][0]['uid']}").text

    usages = []
    for window in (tmp_path / "window.json", kept.with_suffix(".json.gz")):
        assert main(["usage", str(window), "--json"]) == 0
        usages.append(json.loads(capsys.readouterr().out))
    assert usages[0] == usages[1]
    assert sum(strip["evictions"]) == usages[0]["total"]["evictions"] > 20
    assert now["check"]["findings"][0]["kind"] == "preemption-loop"
    assert "It was preempted by" in story


def test_a_folder_without_a_history_is_named_and_not_made(tmp_path):
    command = [*CYCLESCOPE, "window", "--data", tmp_path / "absent", "-o", tmp_path / "window.json"]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True)

    assert (ended.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"Nothing is stored in {tmp_path / 'absent'}" in ended.stderr


def test_up_does_not_run_on_without_the_recorder_that_was_asked_for(tmp_path):
    command = [*CYCLESCOPE, "up", "--port=0", "--data", tmp_path, "--record", "--kubeconfig", tmp_path / "absent"]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)

    assert (ended.returncode, ended.stdout) == (2, "")
    assert "There is no kubeconfig at" in ended.stderr
