import pytest
from django.contrib.auth.models import User
from django.test import Client

from dashboard.viewer.examples import EXAMPLES
from replay.models import Job, Replay
from replay.storage import store
from replay.work import jobs
from scheduler_core.analysis.experiments.fixes.suggest import suggest
from tests.kit.kueue import cluster, fair_sharing_loop, queue, report, workload

WEIGHT = {"type": "SetField", "kind": "ClusterQueue", "key": "research", "field": "weight", "value": "0.5"}


@pytest.fixture
def loop(stored):
    return stored(fair_sharing_loop(maxCycles=60))


def post(client, replay, path, body=None):
    return client.post(f"/r/{replay.id}/whatif/{path}", body or {}, "application/json")


def forked(client, replay, body, query=""):
    response = post(client, replay, f"forks{query}", body)
    assert response.status_code == 202, response.json()
    jobs.drain()
    return Replay.objects.get(id=response.json()["id"])


def comparison(client, replay):
    return client.get(f"/r/{replay.id}/compare?format=json").json()


def searched(client, replay, path):
    assert post(client, replay, path).status_code == 202
    jobs.drain()
    return client.get(f"/r/{replay.id}/whatif/{path}").json()


def test_a_fork_from_a_folded_cycle_parts_from_its_parent_there(client, loop):
    child = forked(client, loop, {"edits": [WEIGHT], "cycle": 40})

    assert any(frame.fold and frame.fold.cycle < 40 < frame.fold.through for frame in store.frames(loop))
    assert (child.parent, child.fork_cycle) == (loop, 40)
    assert child.name == "What if: Lower the weight of ClusterQueue research from 1 to 0.5"
    assert comparison(client, child)["divergence"]["cycle"] == 40


def test_a_fork_of_a_fork_opens_with_its_parents_values_and_overrules_them(client, loop):
    child = forked(client, loop, {"edits": [WEIGHT], "cycle": 15})
    assert 'value="0.5"' in client.get(f"/r/{child.id}/whatif/queue?of=ClusterQueue/research").text
    assert "0.5" in client.get(f"/r/{child.id}/whatif/yaml?of=ClusterQueue research").json()["text"]
    assert [each["cycle"] for each in client.get(f"/r/{loop.id}/whatif/state").json()["forks"]] == [15]

    grandchild = forked(client, child, {"edits": [WEIGHT | {"value": "3"}], "cycle": 5})

    assert grandchild.name == "What if: Raise the weight of ClusterQueue research from 0.5 to 3"
    assert [each.apply.spec.fair_sharing.weight for each in store.cluster(grandchild).scenario.events] == ["3", "3"]


def test_the_run_time_of_the_others_can_be_changed_again(client, stored):
    replay = stored(cluster(queue("a", 1), workload("a/one", 1), workload("a/two", 1)))
    for seconds in (100, 20):
        replay = forked(client, replay, {"edits": [{"type": "SetScenario", "fields": {"otherRunSeconds": seconds}}]})
        assert list(store.frames(replay))[-1].at == pytest.approx(2 * seconds, abs=3)


def test_the_search_is_shared_among_tasks_and_finds_what_the_command_does(client, loop):
    found = searched(client, loop, "fixes?finding=0")["result"]["fixes"]
    source = store.cluster(loop)

    assert [each["summary"] for each in found] == [
        each.summary for each in suggest(source, report(source)).findings[0].fixes
    ]
    assert Job.objects.filter(parent__isnull=False, status="done").count() >= 2


def test_each_fix_can_be_forked_and_shows_its_cure(client, loop):
    found = searched(client, loop, "fixes?finding=0")["result"]["fixes"]

    assert len(found) > 3
    for place in range(len(found)):
        child = forked(client, loop, {"fix": place}, "?finding=0")
        assert comparison(client, child)["headline"].startswith("The loop is gone")


def test_a_search_can_be_stopped_and_started_again(client, loop):
    post(client, loop, "fixes?finding=0")

    assert client.delete(f"/r/{loop.id}/whatif/fixes?finding=0").json()["status"] == "cancelled"
    assert searched(client, loop, "fixes?finding=0")["status"] == "done"


def test_a_search_for_an_unknown_job_fails_with_the_cause(client, loop):
    assert searched(client, loop, "fixes?workload=research/pretrian")["error"] == (
        "There is no workload named 'research/pretrian'. Did you mean research/pretrain?"
    )


def test_pasted_secrets_are_not_stored(client, loop):
    text = """
    kind: Job
    apiVersion: batch/v1
    metadata: {name: probe, namespace: research, labels: {kueue.x-k8s.io/queue-name: jobs}}
    spec:
      template:
        spec:
          containers: [{name: main, env: [{name: TOKEN, value: hunter2}], resources: {limits: {nvidia.com/gpu: 1}}}]
    """
    child = forked(client, loop, {"edits": [{"type": "ApplyYaml", "text": text}]})

    assert "research/probe" in [item.key for event in store.cluster(child).scenario.events if (item := event.apply)]
    assert b"hunter2" not in store.blob(child, "cluster") + repr(child.details).encode()


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({}, 400, "Nothing is changed yet"),
        ({"edits": [WEIGHT | {"value": "heavy"}]}, 400, "must be a quantity"),
        ({"edits": [WEIGHT], "cycle": 61}, 404, "no cycle 61"),
        ({"edits": [{"type": "Replace", "objects": []}]}, 400, "edits[0].type cannot be 'Replace'"),
        ({"edits": [{"type": "ApplyYaml", "text": "kind: ClusterQueue\nspec: [}"}]}, 400, "line 2"),
        ({"edits": [{"type": "ApplyYaml", "text": "#" * 600_000}]}, 413, "longer than"),
        ({"preset": "Make it work"}, 404, "no such what-if"),
        ({"fix": 0}, 404, "No search has found such a fix"),
        ({"edits": [{"type": "SetScenario", "fields": {"evictionSeconds": -1}}]}, 400, "evictionSeconds"),
        ({"edits": [{"type": "SetTime", "field": "runSeconds", "key": "ranker", "value": 1.5}]}, 400, "runSeconds"),
    ],
    ids=range(10),
)
def test_a_fork_that_cannot_be_made_is_refused(client, loop, body, status, message):
    response = post(client, loop, "forks?finding=0", body)

    assert (response.status_code, Replay.objects.count()) == (status, 1)
    assert message in response.json()["error"]


def test_a_recording_is_not_forked_or_compared(client, stored, loop):
    recording = stored(EXAMPLES["recorded-loop"].cluster())

    assert "Rewind it" in post(client, recording, "forks", {"edits": [WEIGHT]}).json()["error"]
    assert "Rewind it" in client.get(f"/r/{loop.id}/compare/{recording.id}").json()["error"]


def test_a_link_to_a_fork_shows_nothing_of_its_parent(settings, stored):
    settings.ACCOUNTS = True
    owner = User.objects.create_user("owner")
    parent, theirs, holder = stored(fair_sharing_loop(), owner, "the parent"), Client(), Client()
    theirs.force_login(owner)
    child = forked(theirs, parent, {"edits": [WEIGHT]})
    Replay.objects.filter(id=child.id).update(link_key="k" * 20)

    assert holder.get(f"/r/{child.id}/whatif/state?key={'k' * 20}").json()["parent"] is None
    assert holder.get(f"/r/{child.id}/compare").status_code == 401
    assert post(holder, child, "fixes?workload=research/pretrain").status_code == 403
    assert theirs.get(f"/r/{child.id}/whatif/state").json()["parent"]["name"] == "the parent"


def test_names_stay_text_in_the_form_and_the_comparison(client, stored):
    name = "<img src=x>"
    a, b = (stored(cluster(queue(name, gpu, cohort="org"), workload(f"{name}/{name}", 2)), name=name) for gpu in (1, 2))

    for path in (f"compare/{a.id}", "whatif/form", f"whatif/queue?of=ClusterQueue/{name}"):
        page = client.get(f"/r/{b.id}/{path}").content.decode()
        assert "&lt;img src=x&gt;" in page and name not in page
