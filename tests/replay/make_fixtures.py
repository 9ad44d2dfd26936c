"""Save what a release stores, for later ones to open: python -m tests.replay.make_fixtures

Run it once for each release. The fixtures of a release that is out must never be made again, so only those
that are missing are made. To add one for an earlier release, give the folder in which it is checked out.
"""

import gzip
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import psutil

from replay.cli.service import open_store
from tests.kit.paths import ROOT, SAMPLES
from tests.kit.runs import FIXTURES, busy, restless, stuck
from tests.kit.servers import CYCLESCOPE, FINAL, until
from tests.kit.stacks import Local, family, kill

# One for each kind of frame: Kueue's cycles, pods on nodes, and recorded cycles.
EXAMPLES = ("fair-sharing-loop", "argo-preferred-affinity", "recorded-loop")
SEARCHES = ("fixes?finding=0", "shrink?finding=0", "shrink?finding=0&redact=1")


def main(checkout=ROOT):
    command = ["env", "-C", str(checkout), f"PYTHONPATH={checkout}", sys.executable, "-P", *CYCLESCOPE[1:]]
    folder = FIXTURES / subprocess.check_output([*command, "--version"], text=True).split()[-1]
    folder.mkdir(parents=True, exist_ok=True)
    for name, save in (("cyclescope.sqlite3.gz", save_replays), ("jobs.tar.xz", save_jobs)):
        if not (folder / name).exists():
            with tempfile.TemporaryDirectory() as data, Local(data, command) as server:
                save(server, folder / name)
    save_history()


def save_history():
    """A recorded cluster and its window, once for each format of the store."""
    with tempfile.TemporaryDirectory() as data:
        open_store(data)
        from replay.storage.history import FORMAT
        from tests.kit.recording import checked, store_real_loop

        target = SAMPLES / "histories" / f"format-{FORMAT}.sqlite3.gz"
        if not target.exists():
            checked(store_real_loop(every=5))
            target.write_bytes(gzip.compress(compacted(Path(data, "cyclescope.sqlite3")).read_bytes(), mtime=0))
            subprocess.run([*CYCLESCOPE, "window", "-o", target.with_name(f"format-{FORMAT}.json.gz")], check=True)


def save_replays(server, target):
    """A database of finished replays, and the export of each."""
    replays = {name: example(server, name) for name in EXAMPLES}
    replays["folded"] = server.upload(stuck(cycles=50), name="folded")
    for name, replay_id in replays.items():
        exported = server.http.get(f"/api/replays/{replay_id}/export").raise_for_status()
        (target.parent / f"{name}.cyclescope").write_bytes(exported.content)
    target.write_bytes(gzip.compress(compacted(server.data / "cyclescope.sqlite3").read_bytes(), mtime=0))


def save_jobs(server, target):
    """The data folder of a service that was killed at work, and what its finished searches had answered."""
    finished = {}
    loop, pods, waiting = example(server, EXAMPLES[0]), example(server, EXAMPLES[1]), server.upload(busy(runSeconds={}))
    routes = [f"/r/{loop}/whatif/{search}" for search in SEARCHES]
    routes += [f"/r/{pods}/whatif/fixes?finding=0", f"/r/{waiting}/whatif/fixes?workload=research/job-2"]
    for route in routes:
        server.http.post(route).raise_for_status()
        until(lambda route=route: server.http.get(route).json()["status"] in FINAL)
        finished[route] = server.http.get(route).json()
    fork = server.http.post(f"/r/{loop}/whatif/forks?finding=0", json={"fix": 0}).raise_for_status().json()["id"]
    server.wait(fork)
    exported = server.http.get(f"/api/replays/{loop}/export").content

    second = example(server, EXAMPLES[0])
    half_run = server.upload(restless(cycles=6000), wait=False, name="half run")
    until(lambda: server.state(half_run)["cycles"])
    search, shrink = (f"/r/{second}/whatif/{search}" for search in SEARCHES[:2])
    server.http.post(search).raise_for_status()
    while not (server.http.get(search).json()["progress"] or "").startswith("1 of"):
        assert server.http.get(search).json()["status"] == "running", "the search was too quick: try again"
    psutil.Process(server.process.pid).suspend()  # Or it would start the worker again.
    kill([process for pid in server.pids("worker") for process in family(pid)])
    assert server.state(half_run)["status"] == "running", "the run was too quick: try again"

    server.http.post(shrink).raise_for_status()
    queued = server.upload(busy(), wait=False, name="queued")
    imported = server.upload(("loop.cyclescope", exported), wait=False, name="queued import")
    os.killpg(server.process.pid, signal.SIGKILL)

    notes = {
        "finished": finished,
        "fork": {"id": fork, "parent": loop},
        "unfinishedSearches": [search, shrink],
        "unfinishedReplays": {"half run": half_run, "queued": queued, "queued import": imported},
    }
    (server.data / "notes.json").write_text(json.dumps(notes))
    with tarfile.open(target, "w:xz") as archive:
        archive.add(server.data / "notes.json", "notes.json", filter=anonymous)
        for name in ("cyclescope.sqlite3", "broker.sqlite3"):
            archive.add(compacted(server.data / name), name, filter=anonymous)


def example(server, name):
    replay_id = server.http.post(f"/examples/{name}").headers["Location"][3:]
    server.wait(replay_id)
    server.http.patch(f"/api/replays/{replay_id}", json={"name": name}).raise_for_status()
    return replay_id


def compacted(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("VACUUM INTO ?", [f"{path}.compact"])
    return Path(f"{path}.compact")


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    main(*sys.argv[1:])
