"""The routes and pages of a recorded cluster, and who may use them."""

import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from dashboard.api import schemas
from replay.models import RecordedCluster, Replay
from replay.storage import live
from replay.work import jobs
from scheduler_core.intake import limits
from tests.dashboard.test_access_control import routes, statuses
from tests.dashboard.test_published_schemas import check_response
from tests.kit.histories import Window, when
from tests.kit.paths import ROOT
from tests.kit.recording import checked, store_real_loop, store_window

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def cluster(people):
    played = Window(lab=4, spec={"preemption": {"withinClusterQueue": "LowerPriority"}}).start(10, "lab/train", gpus=4)
    played.create(90, "lab/urgent", gpus=4, priority=9).preempt(100, "lab/train", "lab/urgent").admit(103, "lab/urgent")
    played.delete(200, "lab/train").start(300, "lab/too-big", gpus=5)
    return store_window(played, name="Private cluster", owner=people.owner.user)


def cluster_routes():
    found = [route for route in routes() if "cluster_id>" in route]
    assert len(found) > 10
    return found


def share(people, cluster, **change):
    return people.owner.patch(f"/api/clusters/{cluster.id}/sharing", change, "application/json").json()


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").content.decode())
    return [each for family in families for each in family.samples if each.name.startswith("cyclescope_cluster_")]


def test_to_a_colleague_a_private_cluster_does_not_exist(people, cluster):
    for route in cluster_routes():
        assert set(statuses(people.colleague, route, cluster).values()) == {(404, False)}, route
    for listing in ("/", "/api/clusters", "/metrics"):
        assert b"Private cluster" in people.owner.get(listing).content
        assert b"Private cluster" not in people.colleague.get(listing).content


def test_the_team_may_open_stretches_of_its_own_and_a_link_only_reads(people, cluster):
    link, route = share(people, cluster, team=True, link=True)["link"], f"/api/clusters/{cluster.id}"

    made = people.colleague.post(f"{route}/replays", {}, "application/json").json()
    assert Replay.objects.get(id=made["id"]).owner == people.colleague.user
    for method, tail in (("PATCH", ""), ("DELETE", ""), ("GET", "/sharing")):
        assert people.colleague.generic(method, route + tail).status_code == 403
    assert b"Open this stretch" not in people.stranger.get(link).content
    for each in cluster_routes():
        answers = statuses(people.stranger, each, cluster)
        assert answers.pop("GET")[1] is False, each
        assert set(answers.values()) <= {(403, False), (405, False)}, each
    assert people.stranger.get(route).status_code == 200
    assert people.stranger.get(made["url"]).status_code == 401
    share(people, cluster, link=False)
    assert people.stranger.get(route).status_code == 401


def test_a_stretch_is_one_replay_that_outlasts_the_history(people, cluster):
    asked = {"from": when(50), "to": when(250)}
    first, second = (people.owner.post(f"/c/{cluster.id}/open", asked)["Location"] for _ in range(2))
    assert people.owner.delete(f"/api/clusters/{cluster.id}").status_code == 204
    jobs.drain()

    assert first == second
    assert Replay.objects.get().name == "Private cluster, 2026-01-01 12:00:50 to 12:04:10 UTC"
    report = people.owner.get(f"/api/replays/{first[3:]}/report").json()
    assert report["recorded"]["evictions"] == {"lab/train": 1}
    assert not RecordedCluster.with_deleted.exists()


def test_a_stretch_with_too_many_changes_is_refused_before_it_is_written(people, cluster, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OBJECTS", 5)

    answer = people.owner.post(f"/api/clusters/{cluster.id}/replays", {}, "application/json")

    assert (answer.status_code, answer.json()["error"][-21:]) == (413, "Choose a shorter one.")


def test_a_decision_that_was_not_reproduced_leads_to_its_cycle(people, cluster):
    checked(cluster)
    page = people.owner.get(f"/c/{cluster.id}").content.decode()
    assert re.findall("reproduced .*? that", page) == ["reproduced 2 of 3 admissions and 1 of 1 preemption that"]
    form = dict(re.findall(r'name="(\w+)" value="([^"]*)"', page.partition('id="misses"')[2]))

    waiting = people.owner.post(f"/c/{cluster.id}/open", form, follow=True)
    jobs.drain()
    arrived = people.owner.get(waiting.redirect_chain[-1][0])["Location"]

    assert waiting["Refresh"] == "1"
    replay = Replay.objects.get()
    [difference] = people.owner.get(f"/api/replays/{replay.id}/report").json()["recorded"]["agreement"]["differences"]
    assert arrived == f"/r/{replay.id}/cycles/{difference['cycle']}?selected=workload:lab/too-big&tab=why"


def test_each_step_of_a_story_leads_to_its_own_cycle_even_within_one_second(people):
    played = Window(lab=4, spec={"preemption": {"withinClusterQueue": "LowerPriority"}}).start(1, "lab/victim", gpus=4)
    played.RELEASE_SECONDS = 0
    for name in ("lab/first", "lab/second"):
        played.create(50, name, gpus=4, priority=9).preempt(50, "lab/victim", name).admit(50, name)
        played.finish(50, name).admit(50, "lab/victim")
    played.create(60, "lab/last", gpus=4, priority=9).preempt(60, "lab/victim", "lab/last").admit(61, "lab/last")
    cluster = store_window(played, owner=people.owner.user)
    page, cycles = people.owner.get(f"/c/{cluster.id}/workloads/victim-1").content.decode(), []

    for form in re.findall("<form.*?</form>", page.partition("<main")[2], re.DOTALL):
        moment = people.owner.post(f"/c/{cluster.id}/open", dict(re.findall(r'name="(\w+)" value="([^"]*)"', form)))
        jobs.drain()
        cycles += re.findall(r"cycles/(\d+)", people.owner.get(moment["Location"])["Location"])

    # "Why is it waiting?" comes first, and leads to the last cycle.
    assert cycles == ["9", "1", "2", "4", "5", "7", "8"]


def test_names_and_messages_stay_text(people):
    played = Window(lab=4).create(1, "lab/a").create(1, "lab/ab").write(2, "lab/a", QuotaReserved="", message=MARKUP)
    cluster = store_window(played, name=MARKUP, owner=people.owner.user)
    checked(cluster)

    for address in (
        "/",
        f"/c/{cluster.id}",
        f"/c/{cluster.id}/workloads/a-1",
        f"/c/{cluster.id}/workloads?name={MARKUP}",
    ):
        page = people.owner.get(address).content.decode()
        assert ("&lt;img" in page, "<img src=x" in page) == (True, False), address
    assert {each.labels["cluster"] for each in metrics(people.owner)} == {MARKUP}
    assert [each.job for each in live.search(cluster, "A", 5)][:1] == ["lab/a"]
    assert live.search(cluster, "%", 5) == []


@pytest.mark.parametrize(
    ("address", "status"),
    [("strip?from=noon", 400), ("strip?from=2030-01-01", 400), ("workloads", 400), ("workloads?name=a%00", 200)],
)
def test_bad_questions_get_their_cause(people, cluster, address, status):
    assert people.owner.get(f"/api/clusters/{cluster.id}/{address}").status_code == status


def test_the_metrics_have_the_loop_and_all_that_the_example_alerts_read(people):
    cluster = store_real_loop(owner=people.owner.user)
    checked(cluster)

    found = metrics(people.owner)

    loops = {each.labels["source"]: each.value for each in found if each.labels.get("kind") == "preemption-loop"}
    assert loops == {"recorded": 1, "simulated": 0}
    assert {each.labels["url"] for each in found} == {f"http://testserver/c/{cluster.id}"}
    for rule in yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"][0]["rules"]:
        assert "{{ $labels.url }}" in rule["annotations"]["dashboard"]
        for name, labels in re.findall(r"(cyclescope_\w+)(\{.*?\})?", rule["expr"]):
            wanted = dict(re.findall(r'(\w+)="(.*?)"', labels)).items()
            assert any(each.name == name and wanted <= each.labels.items() for each in found), rule["alert"]
    manual = (ROOT / "docs/recorder.md").read_text()
    assert {each.name for each in found if f"`{each.name.removeprefix('cyclescope_cluster_')}`" not in manual} == set()


def test_every_operation_answers_as_described(people, cluster):
    spec = schemas.openapi()
    checked(cluster)
    paths = {path: item for path, item in spec["paths"].items() if path.startswith("/api/clusters")}
    operations = [(path, method) for path, item in paths.items() for method in item if method != "parameters"]

    for path, method in sorted(operations, key=lambda operation: operation[1] == "delete"):
        body = {"name": "New"} if paths[path][method]["operationId"] == "renameCluster" else {}
        response = people.owner.generic(
            method, f"{path.format(id=cluster.id)}?name=train", json.dumps(body), "application/json"
        )
        assert response.status_code < 300, (method, path)
        check_response(spec, path, method, response)
