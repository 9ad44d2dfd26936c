"""The data folder of each release, left by a service that was killed at work. See `make_fixtures`."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from tests.kit.runs import FIXTURES
from tests.kit.servers import FINAL, Up, until


@pytest.fixture(scope="module", params=sorted(path.name for path in FIXTURES.iterdir()))
def upgraded(request, tmp_path_factory):
    data = tmp_path_factory.mktemp("upgraded")
    with tarfile.open(FIXTURES / request.param / "jobs.tar.xz") as archive:
        for member in archive:
            (data / member.name).write_bytes(archive.extractfile(member).read())
    with Up(data) as server:
        server.notes = json.loads((data / "notes.json").read_text())
        yield server


def ended(server, route):
    until(lambda: server.http.get(route).raise_for_status().json()["status"] in (*FINAL, "none"))
    return server.http.get(route).json()


def assert_holds(answer, stored):
    """A later release may add fields to an answer, but keeps the ones that were there."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(answer[name], value)
    elif isinstance(stored, list):
        for pair in zip(answer, stored, strict=True):
            assert_holds(*pair)
    else:
        assert answer == stored


def test_finished_searches_and_shrinks_give_the_answers_that_they_gave(upgraded):
    for route, stored in upgraded.notes["finished"].items():
        answer = upgraded.http.get(route).raise_for_status().json()

        assert answer["status"] == "done", route
        assert_holds(answer["result"], stored["result"])


def test_the_page_knows_of_a_finished_search_and_of_its_fork(upgraded):
    fork = upgraded.notes["fork"]
    state = upgraded.http.get(f"/r/{fork['parent']}/whatif/state").raise_for_status().json()

    assert state["findings"][0]["searched"]
    assert f"/r/{fork['id']}" in [each["url"] for each in state["forks"]]
    assert "Lower the weight" in upgraded.http.get(f"/r/{fork['id']}/compare").raise_for_status().text


def test_a_stored_fix_can_still_be_tried(upgraded):
    parent = upgraded.notes["fork"]["parent"]
    fork = upgraded.http.post(f"/r/{parent}/whatif/forks?finding=0", json={"fix": 0}).raise_for_status().json()["id"]

    assert upgraded.wait(fork)["status"] == "done"
    assert "preemption-loop" not in [finding["kind"] for finding in upgraded.report(fork)["findings"]]


def test_queued_and_half_run_replays_finish(upgraded):
    for replay_id in upgraded.notes["unfinishedReplays"].values():
        state = upgraded.wait(replay_id)
        assert state["status"] == "done", state

        sent = [summary["cycle"] for message in upgraded.messages(replay_id) for summary in message.get("cycles", [])]
        assert sent == [cycle["cycle"] for cycle in upgraded.report(replay_id)["cycles"]] != []
        upgraded.http.get(f"/r/{replay_id}/panels/summary").raise_for_status()
        upgraded.http.get(f"/r/{replay_id}/panels/cycles/{sent[-1]}").raise_for_status()


def test_a_half_run_search_and_a_queued_shrink_finish(upgraded):
    search, shrink = (ended(upgraded, route) for route in upgraded.notes["unfinishedSearches"])

    assert (search["status"], shrink["status"]) == ("done", "done"), (search, shrink)
    assert search["result"]["fixes"]
    assert "kind: ClusterQueue" in shrink["result"]["dump"]


def test_no_job_fails_and_no_result_loses_its_job(upgraded):
    with closing(sqlite3.connect(upgraded.data / "cyclescope.sqlite3")) as database:

        def rows(query):
            return set(database.execute(query))

        until(lambda: rows("SELECT status FROM replay_job") <= {(status,) for status in FINAL})

        assert rows("SELECT status, error FROM replay_job") == {("done", "")}
        jobs = rows("SELECT replay_id, 'job/' || key FROM replay_job")
        assert rows("SELECT replay_id, name FROM replay_blob WHERE name LIKE 'job/%'") <= jobs
