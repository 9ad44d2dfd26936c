"""A deleted replay leaves nothing in the data folder, and makes room on a disk that is full."""

import gzip
import json
import os
import random
import subprocess
from contextlib import suppress

import pytest

from replay.models import Batch, Blob, Job, Replay
from replay.work import deleting, sweeper
from tests.kit.reading import read_files
from tests.kit.runs import FIXTURES, busy
from tests.kit.servers import Up, until
from tests.kit.stacks import Local, family, limit_file_size

NEARLY_EMPTY_BYTES = 480_000  # Each table and index takes a page, even with no rows.


def bulky(seed, names=8000):
    """A quick replay that stores about 50 bytes for each name."""
    name, data = busy()
    dump, numbers = json.loads(data), random.Random(seed)
    for _ in range(names):
        metadata = {"name": numbers.randbytes(30).hex(), "labels": {"team": numbers.randbytes(10).hex()}}
        dump["items"].append({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    return name, json.dumps(dump).encode()


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.glob("cyclescope.sqlite3*"))


def listed(server):
    return [replay["id"] for replay in server.http.get("/api/replays").json()["replays"]]


def test_a_deleted_replay_is_gone_from_the_files_of_a_running_service(tmp_path):
    old = gzip.decompress((FIXTURES / "0.1.0" / "cyclescope.sqlite3.gz").read_bytes())
    (tmp_path / "cyclescope.sqlite3").write_bytes(old)
    with Up(tmp_path) as server:
        earlier = listed(server)
        doomed, kept = server.upload(bulky(1), name="Project Nightingale"), server.upload(busy())
        server.http.patch(f"/api/replays/{doomed}", json={"name": "Project Nightingale, renamed"})
        report, before = server.report(kept), (tmp_path / "cyclescope.sqlite3").stat().st_size
        assert b"Nightingale" in everything_in(tmp_path)

        for replay_id in (doomed, *earlier):
            assert server.http.delete(f"/api/replays/{replay_id}").status_code == 204

        left = everything_in(tmp_path)
        assert b"Nightingale" not in left
        assert b"recorded-loop" not in left
        assert len(left) < min(before, NEARLY_EMPTY_BYTES)
        assert server.report(kept) == report


def test_the_sweeper_finishes_a_delete_that_was_interrupted(stored, client, monkeypatch):
    replay = stored(read_files(busy()[1]))
    with monkeypatch.context() as interrupted:
        interrupted.setattr(deleting, "purge", lambda patience: None)
        client.delete(f"/api/replays/{replay.id}")

    assert client.get(f"/api/replays/{replay.id}").status_code == 404
    assert Blob.objects.exists()
    sweeper.sweep()
    assert not any(rows.exists() for rows in (Replay.with_deleted, Batch.objects, Blob.objects, Job.objects))


def fill_with_replays(server):
    for seed in range(60):
        answer = server.http.post("/api/replays", files={"files": bulky(seed)})
        if answer.status_code != 202:
            break
    assert (answer.status_code, seed > 1) == (507, True)
    assert "Delete some replays" in answer.json()["error"]


def assert_makes_room(server):
    for replay_id in listed(server):
        assert server.http.delete(f"/api/replays/{replay_id}").status_code == 204
    assert listed(server) == []
    until(lambda: len(everything_in(server.data)) < NEARLY_EMPTY_BYTES, 20, "the files to shrink")
    server.upload(bulky(0))


@pytest.mark.chaos
@pytest.mark.slow
def test_deleting_works_at_a_limit_on_the_size_of_files(tmp_path):
    with Local(tmp_path) as server:
        limit_file_size(family(server.process.pid), 8_000_000)
        fill_with_replays(server)
        assert_makes_room(server)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.chaos
@pytest.mark.slow
@pytest.mark.parametrize("then", ["nothing", "something else takes the rest", "that, and a restart"])
def test_deleting_works_on_a_disk_that_replays_have_filled(small_disk, then):
    with Local(small_disk / "data") as server:
        fill_with_replays(server)
        if then != "nothing":
            with suppress(OSError), (small_disk / "other").open("wb", buffering=0) as other:
                while other.write(os.urandom(4096)):
                    pass
        if then == "that, and a restart":
            server.crash_everything()
        assert_makes_room(server)
