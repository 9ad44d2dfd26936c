"""Requests that PostgreSQL could refuse where SQLite does not: those that race with a delete, and those with a NUL."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.kit.paths import EXAMPLES
from tests.kit.runs import FIXTURES
from tests.kit.servers import until

pytestmark = pytest.mark.chaos

LOOP = EXAMPLES / "fair-sharing-loop.yaml"
RECORDING = FIXTURES / "0.1.0/recorded-loop.cyclescope"
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}"


def applying(text):
    return {"json": {"edits": [{"type": "ApplyYaml", "text": text}]}}


WRITES = {
    "fork": (LOOP, "POST", "/r/{}/whatif/forks", applying(NAMESPACE % "new")),
    "fix search": (LOOP, "POST", "/r/{}/whatif/fixes?finding=0", {}),
    "stop a search": (LOOP, "DELETE", "/r/{}/whatif/fixes?finding=0", {}),
    "shrink": (LOOP, "POST", "/r/{}/whatif/shrink?finding=0", {}),
    "rewind": (RECORDING, "POST", "/r/{}/recorded/rewind", {"json": {"to": "start"}}),
    "rename": (LOOP, "PATCH", "/api/replays/{}", {"json": {"name": "new"}}),
    "share": (LOOP, "PATCH", "/api/replays/{}/sharing", {"json": {"team": True, "link": True}}),
    "cancel": (LOOP, "POST", "/api/replays/{}/cancel", {}),
    "delete": (LOOP, "DELETE", "/api/replays/{}", {}),
}


@pytest.fixture(scope="module")
def sites(team):
    return team.sign_up("racer")


@pytest.mark.parametrize("write", WRITES)
def test_a_write_that_races_with_a_delete_succeeds_or_finds_nothing(team, sites, write):
    source, method, route, body = WRITES[write]
    writer, deleter = sites
    with ThreadPoolExecutor(1) as pool:
        for delay in (-0.005, 0.005, 0.02):
            replay_id = writer.upload(source)
            written = pool.submit(after, -delay, writer.http.request, method, route.format(replay_id), **body)
            deleted = after(delay, deleter.http.delete, f"/api/replays/{replay_id}")

            assert written.result().status_code in (200, 202, 204, 404), written.result().text
            assert deleted.status_code in ((204, 404) if write == "delete" else (204,)), deleted.text
            until(lambda replay_id=replay_id: not rows_of(team, replay_id), 20, "its rows to go")
            if fork := written.result().status_code == 202 and written.result().json().get("id"):
                assert writer.wait(fork)["status"] == "done"
                assert writer.state(fork)["parent"] is None


def after(seconds, function, *arguments, **options):
    time.sleep(max(0, seconds))
    return function(*arguments, **options)


def rows_of(team, replay_id):
    with psycopg.connect(team.variables["DATABASE_URL"]) as database:
        return database.execute("SELECT count(*) FROM replay_replay WHERE id = %s", [replay_id]).fetchone()[0]


def test_a_nul_is_refused_or_dropped_on_every_route_that_stores_text(sites):
    site, nul = sites[0], "a\0b"
    replay_id = site.upload(LOOP, name=nul)

    def status(route, **body):
        return site.http.post(f"/r/{replay_id}/{route}", **body).status_code

    assert site.state(replay_id)["name"] == "a b"
    assert site.http.patch(f"/api/replays/{replay_id}", json={"name": nul}).json()["name"] == "a b"
    assert status("whatif/forks", **applying(NAMESPACE % json.dumps(nul))) == 400
    assert status("whatif/forks", json={"edits": [{"type": "Finish", "workload": nul}]}) == 400
    assert status("whatif/fixes", params={"workload": nul}) == 400
    assert status("recorded/rewind", json={"to": nul}) == 400
