"""A recorder as a process, and a history that is played into a real API server."""

import json
import signal
import sqlite3
import subprocess
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

from tests.kit.histories import NOON, Window
from tests.kit.servers import CYCLESCOPE, environment, until


class RecorderProcess:
    """`cyclescope record` on a store in SQLite."""

    def __init__(self, data, kubeconfig, **variables):
        self.data, self._kubeconfig, self._variables = Path(data), kubeconfig, variables
        self._log = self.data.with_suffix(".log")

    def start(self, wait=True):
        began, command = time.time(), [*CYCLESCOPE, "record", "--data", self.data, "--kubeconfig", self._kubeconfig]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, env=environment(**self._variables), stderr=log)
        if wait:
            self.catch_up(began)
        return self

    def row(self):
        """The cluster's, or nothing yet."""
        address = f"file:{self.data / 'cyclescope.sqlite3'}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory = sqlite3.Row
            return dict(database.execute("SELECT * FROM replay_recordedcluster").fetchone() or {})
        return {}

    def catch_up(self, to=None):
        """Waits until all that has happened so far is stored."""
        to = to or time.time() + 0.3

        def has_heard():
            assert self.process.poll() is None, self.log()
            row = self.row()
            heard = json.loads(row.get("cursors", "{}")).get("Workload", ["", row.get("until")])[1]
            return min(row.get("until") or 0, heard or 0) > to and "starting" not in row["problems"]

        until(has_heard, what="the recorder")

    def everything_stored(self):
        """The folder's files, and each row's data unpacked."""
        with closing(sqlite3.connect(self.data / "cyclescope.sqlite3")) as database:
            rows = [*database.execute("SELECT story FROM replay_recordedworkload")]
            for table in ("segment", "checkpoint", "blob"):
                rows += database.execute(f"SELECT data FROM replay_{table}")
        files = [each.read_bytes() for each in (self._log, *self.data.iterdir())]
        return b"".join([*files, *(zlib.decompress(data) for (data,) in rows)])

    def log(self):
        return self._log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    def window(self, path, *options):
        command = [*CYCLESCOPE, "window", "--data", self.data, "-o", path, "--force", *options]
        return subprocess.run(command, env=environment(), check=True, capture_output=True, text=True).stderr

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)


class LiveWindow(Window):
    """Writes to a real cluster, as Kueue would."""

    RELEASE_SECONDS = 0

    def __init__(self, kube, version="v1beta2", spec=None, **gpus):
        self.kube, self._api = kube, f"kueue.x-k8s.io/{version}"
        kube.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in gpus))
        super().__init__(spec=spec, **gpus)

    def next(self):
        """The time for the next change, which has a second to itself."""
        time.sleep(1 - time.time() % 1)
        return time.time() // 1 - NOON

    def see(self, at, item, change="MODIFIED"):
        item["apiVersion"] = self._api
        if change == "DELETED":
            self.kube.delete(item)
        else:
            self.kube.apply(item)
            item["metadata"]["uid"] = self.kube.http.get(self.kube.path(item)).json()["metadata"]["uid"]
        return self


def kubeconfig_for(port, path):
    """Of a stand-in for an API server, on loopback."""
    config = {
        "clusters": [{"name": "own", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "users": [{"name": "own", "user": {"token": "none"}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "current-context": "own",
    }
    path.write_text(json.dumps(config))
    return path
