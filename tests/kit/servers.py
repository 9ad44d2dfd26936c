"""Real Cyclescope processes for tests and benchmarks, and a client for them."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
from websockets.sync.client import connect

from replay import native

CYCLESCOPE = [sys.executable, "-m", "replay.cli"]
FINAL = ("done", "failed", "cancelled")


def until(condition, seconds=120, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def environment(**variables):
    """Ours, without whatever would point a test at somebody's real service, or slow every start."""
    ours = ("CYCLESCOPE_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "PYTHONDONTWRITEBYTECODE")
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(ours) or name == native.SWITCH
    }
    return inherited | {name: str(value) for name, value in variables.items()}


class Site:
    """A client of one web server."""

    def __init__(self, url, headers=None):
        self.url = url
        self.headers = headers or {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def upload(self, *files, wait=True, **form):
        """Upload paths or (name, bytes) pairs, and return the replay's id."""
        pairs = [file if isinstance(file, tuple) else (Path(file).name, Path(file).read_bytes()) for file in files]
        response = self.http.post("/api/replays", files=[("files", pair) for pair in pairs], data=form)
        assert response.status_code == 202, response.text
        replay_id = response.json()["id"]
        if wait:
            state = self.wait(replay_id)
            assert state["status"] == "done", state
        return replay_id

    def state(self, replay_id):
        return self.http.get(f"/api/replays/{replay_id}").raise_for_status().json()

    def wait(self, replay_id, seconds=120):
        def final_state():
            state = self.state(replay_id)
            return state["status"] in FINAL and state

        return until(final_state, seconds, "the replay to end")

    def report(self, replay_id):
        return self.http.get(f"/api/replays/{replay_id}/report").raise_for_status().json()

    def socket(self, replay_id, query="after=0", headers=None, **options):
        url = f"{self.url.replace('http', 'ws', 1)}/ws/replays/{replay_id}?{query}"
        return connect(url, additional_headers=self.headers | (headers or {}), proxy=None, open_timeout=60, **options)

    def messages(self, replay_id, after=0):
        with self.socket(replay_id, f"after={after}") as socket:
            return [json.loads(message) for message in socket]


class Up(Site):
    """One `cyclescope up`, in a process group of its own."""

    def __init__(self, data, command=CYCLESCOPE, options=(), **variables):
        self.data, self._command, self._variables = Path(data), command, variables
        self._options = options
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*self._command, "up", "--port", "0", "--data", str(self.data), *self._options],
            stdout=subprocess.PIPE,
            text=True,
            env=environment(**self._variables),
            start_new_session=True,
        )
        with self.process.stdout:
            printed = re.search(r"http://\S+", self.process.stdout.readline())
        assert printed, "`cyclescope up` printed no URL"
        super().__init__(printed.group())

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
