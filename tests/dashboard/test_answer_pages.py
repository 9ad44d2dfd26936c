from urllib.parse import urlencode

import pytest

import cyclescope
from dashboard.viewer.examples import EXAMPLES
from replay.local.files import read_paths
from replay.models import Replay
from replay.storage import store
from replay.work import jobs
from tests.kit.weeks import save_week


@pytest.fixture
def old(stored):
    return stored(EXAMPLES["zero-weight-loop"].cluster())


def test_an_upgrade_is_a_job_with_a_route_and_a_page(client, old):
    route, page = f"/api/replays/{old.id}/upgrade?to=0.14", f"/r/{old.id}/upgrade?to=v0.14.8"

    assert client.get(route).json() == {"status": "none"}
    assert "data-route" in client.get(page).text
    assert client.post(route).status_code == 202
    jobs.drain()
    result = client.get(route).json()["result"]
    assert (result["from"], result["to"], result["firstDifference"]["cycle"]) == ("v0.13.4", "v0.14.8", 4)
    assert "Caused by #6925." in client.get(page).text


def test_a_version_that_cannot_be_read_is_refused_with_the_known_ones(client, old):
    response = client.post(f"/api/replays/{old.id}/upgrade?to=latest")

    assert response.status_code == 400
    assert "v0.13.0 to v0.13.10" in response.json()["error"]


def test_a_stored_replay_and_its_forks_keep_their_release_until_a_fix_upgrades_it(client, old):
    def release_of_fork(body):
        made = client.post(f"/r/{old.id}/whatif/forks?finding=0", body, "application/json").json()
        jobs.drain()
        return client.get(f"/api/replays/{made['id']}/report").json()["kueue"], Replay.objects.get(id=made["id"])

    client.post(f"/r/{old.id}/whatif/fixes?finding=0")
    jobs.drain()
    fixes = client.get(f"/r/{old.id}/whatif/fixes?finding=0").json()["result"]["fixes"]
    upgrade, other = (next(each for each in fixes if ("Upgrade" in each["summary"]) == it) for it in (True, False))

    assert store.findings(old)[0].later_releases.fixed_in == "v0.13.5"
    assert release_of_fork({"fix": other["id"]})[0] == {"version": "v0.13.4", "source": "detected"}
    release, upgraded = release_of_fork({"fix": upgrade["id"]})
    assert (release, store.findings(upgraded)) == ({"version": "v0.13.5", "source": "given"}, [])


@pytest.fixture
def week(stored, tmp_path):
    *files, change = save_week(tmp_path, days=2)
    return stored(read_paths(files)), files, change


def answered(client, replay, question, **query):
    route = f"/api/replays/{replay.id}/{question}?{urlencode(query)}"
    assert client.post(route).status_code == 202
    jobs.drain()
    return client.get(route).json()


def test_usage_is_the_same_by_route_csv_and_function(client, week):
    replay, files, _ = week
    query = {"from": "2026-03-03", "by": "cohort"}
    wanted = cyclescope.usage(*files, start="2026-03-03", by="cohort")

    assert client.get(f"/api/replays/{replay.id}/usage.csv", query).status_code == 409
    assert answered(client, replay, "usage", **query)["result"] == wanted.data
    assert client.get(f"/api/replays/{replay.id}/usage.csv", query).text == wanted.csv()
    assert "lies outside the record" in answered(client, replay, "usage", to="2020-01-01")["error"]
    assert "is no time" in client.post(f"/api/replays/{replay.id}/usage?from=soon").json()["error"]


def test_a_plan_and_a_check_are_the_same_by_route_and_function(client, week):
    replay, files, change = week
    changes = f"/api/replays/{replay.id}/changes"
    with change.open("rb") as file:
        uploaded = client.post(changes, {"files": file}).json()
    typed = client.post(changes, {"quota": "pretrain/h100", "more": "32"}).json()
    wanted = cyclescope.plan(*files, apply=change).data

    assert answered(client, replay, "plan", **uploaded)["result"] == wanted
    assert answered(client, replay, "plan", **typed)["result"]["after"] == wanted["after"]
    assert answered(client, replay, "check", **uploaded)["result"] == cyclescope.check(*files, config=change).data
    assert "This change would delete" in client.get(f"/r/{replay.id}/check", uploaded).text
    assert client.post(f"/api/replays/{replay.id}/plan").status_code == 400
    assert client.post(f"/api/replays/{replay.id}/plan?change={'0' * 20}").status_code == 404
    assert client.post(changes, {"quota": "pretrain/h100", "more": "many"}).status_code == 400


def test_a_change_is_stored_without_its_secrets(client, week):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {key: hunter2}\n---\n"
    made = client.post(f"/api/replays/{week[0].id}/changes", {"text": secret + week[2].read_text()}).json()
    kept = store.blob(week[0], f"change/{made['change']}")

    assert b"pretrain" in kept
    assert b"hunter2" not in kept


def test_start_times_are_the_same_by_route_and_in_explain(client, week):
    replay, files, _ = week
    key, start = min(answered(client, replay, "starts")["result"]["workloads"].items())
    explained = cyclescope.explain(key, *files)

    assert set(start["startsIn"]) == {"p10", "p50", "p90"}
    assert explained.data["startsIn"] == start["startsIn"]
    assert start["words"] in explained.markdown()
