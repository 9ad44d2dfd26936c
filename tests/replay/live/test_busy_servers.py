"""The client and a watcher against a stand-in, for what a real API server cannot be made to do."""

import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from types import SimpleNamespace

import pytest

from replay.live.client import PODS, ApiServer
from replay.recorder import watcher
from replay.recorder.journal import Journal
from tests.kit.histories import Window
from tests.kit.recorders import kubeconfig_for
from tests.kit.recording import store_window


@pytest.fixture
def stand_in(tmp_path):
    """It gives the answers in turn, and then the last again and again."""
    told = SimpleNamespace(answers=[(200, {})], times=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers = told.answers[min(len(told.times), len(told.answers) - 1)]
            told.times.append(time.monotonic())
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        told.client = ApiServer(kubeconfig_for(server.server_port, tmp_path / "config"))
        yield told
        server.shutdown()


def test_a_429_is_asked_again_no_sooner_than_it_says(stand_in):
    stand_in.answers = [(429, {"Retry-After": "1"}), (200, {})]

    assert stand_in.client.groups() == {"": ["v1"]}
    assert [later - earlier >= 1 for earlier, later in pairwise(stand_in.times)] == [True]


def test_a_watcher_that_is_refused_pauses_longer_each_time(stand_in, db):
    stand_in.answers, pauses = [(500, {})], []
    journal = Journal(store_window(Window(lab=1)))
    host = SimpleNamespace(server=stand_in.client, journal=journal, complain=lambda error: "failed")
    refused = watcher.KindWatcher(host, "Pod", [PODS], 0)
    refused.stopped = SimpleNamespace(wait=pauses.append, is_set=lambda: len(pauses) == 10)

    refused.run()

    assert pauses[:7] == sorted(pauses[:7])
    assert watcher.LONGEST_PAUSE / 2 <= pauses[-1] <= watcher.LONGEST_PAUSE
    assert (len(stand_in.times), journal.problems["Pod"]) == (10, "failed")


@pytest.mark.parametrize("skew", [-600, 0, 600])
def test_the_time_is_the_clusters(stand_in, skew):
    stand_in.answers = [(200, {"Date": formatdate(time.time() + skew, usegmt=True)})]

    stand_in.client.groups()

    assert round((stand_in.client.now() - time.time()) / 60) == skew / 60
