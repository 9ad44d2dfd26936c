"""`cyclescope record` and `window` against a real kube-apiserver and etcd."""

import json
import signal
import subprocess
import time

import psutil
import pytest
import yaml

from replay.cli import main
from replay.local.files import read_paths
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue
from tests.kit.clusters import KubeCluster, kueue_crds
from tests.kit.files import config_map, workload
from tests.kit.histories import GPU, NOON
from tests.kit.installed import installed, suspended
from tests.kit.paths import ROOT
from tests.kit.reading import item
from tests.kit.recorders import LiveWindow, RecorderProcess
from tests.kit.servers import CYCLESCOPE, environment, until
from tests.kit.stacks import limit_file_size

pytestmark = pytest.mark.cluster

PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Its own, since these tests kill it."""
    with KubeCluster(tmp_path_factory.mktemp("lab")) as kube:
        kube.apply(*kueue_crds("v1beta2"), *yaml.safe_load_all((ROOT / "deploy/cluster-role.yaml").read_text()))
        kube.bind("reader", "cyclescope-reader")
        yield kube


@pytest.fixture
def recorder(lab, tmp_path):
    with RecorderProcess(tmp_path / "data", lab.kubeconfig("reader")) as running:
        yield running


def usage_of(path, capsys):
    capsys.readouterr()
    assert main(["usage", str(path), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def counts(queue):
    return queue["workloads"], queue["admissions"], queue["evictions"]


def test_each_event_counts_once_while_the_recorder_and_the_api_server_are_killed(lab, recorder, tmp_path, capsys):
    kueue = LiveWindow(lab, spec=PREEMPTS, once=4)
    kueue.start(first := kueue.next(), "once/train", gpus=4)
    recorder.stop(signal.SIGKILL)

    # The API server keeps these until the recorder is back.
    kueue.create(preempted := kueue.next(), "once/urgent", gpus=4, priority=9).preempt(
        preempted, "once/train", "once/urgent"
    )
    kueue.admit(urgent := kueue.next(), "once/urgent").delete(kueue.next(), "once/train")
    recorder.start()
    kueue.quota(edited := kueue.next(), "once", 8).start(again := kueue.next(), "once/train", gpus=2)
    recorder.catch_up()

    lab.restart_server()
    kueue.create(at := kueue.next(), "once/top", gpus=4, priority=99).preempt(at, "once/train", "once/top")
    kueue.admit(top := kueue.next(), "once/top")
    recorder.catch_up()
    recorder.stop(signal.SIGKILL)
    kueue.finish(end := kueue.next(), "once/urgent").finish(end, "once/top")
    for key in list(kueue.jobs):
        kueue.delete(end, key)
    recorder.start()
    assert recorder.stop() == 0

    recorder.window(window := tmp_path / "window.json.gz")
    usage = usage_of(window, capsys)
    used = usage["queues"]["once"]
    # Both jobs named train were deleted unseen, before they had finished.
    assert "Nothing tells the time of 2 deletions" in " ".join(usage["limits"])
    assert counts(used) == (4, 4, 2)
    lost = 4 * (preempted - first) + 2 * (at - again)
    # The changes of one second are spread over it.
    assert used["lost"][GPU] == pytest.approx(lost, abs=6)
    assert used["held"][GPU] == pytest.approx(lost + 4 * (end - urgent) + 4 * (end - top), abs=12)
    history = read_paths([window]).history
    assert sorted(each.key for each in history.watched if "train" in each.key) == ["once/train", "once/train~1"]
    quotas = [
        (each.at - NOON, each.item)
        for each in history.revisions
        if each.item.key == "once" and isinstance(each.item, ClusterQueue)
    ]
    assert [str(each.spec.resource_groups[0].flavors[0].resources[0].nominal_quota) for _, each in quotas] == ["4", "8"]
    assert quotas[1][0] == pytest.approx(edited, abs=3)
    # Only while the API server was away can anything have been missed.
    assert [again < gap.first - NOON < top for gap in history.gaps if gap.hides_workloads] == [True]


def test_what_the_api_server_has_forgotten_is_a_gap_and_a_new_token_is_taken_up(lab, recorder, tmp_path, capsys):
    kueue = LiveWindow(lab, gap=4)
    kueue.start(kueue.next(), "gap/deleted").start(before := kueue.next(), "gap/stays")
    recorder.catch_up()
    recorder.stop(signal.SIGKILL)
    kueue.start(missed := kueue.next(), "gap/unseen").delete(missed, "gap/unseen").delete(missed, "gap/deleted")
    kueue.start(missed, "gap/new")
    tokens = lab.folder / "tokens.csv"
    tokens.write_text(tokens.read_text().replace("\nreader,", "\nrenewed,"))
    lab.restart_server()
    try:
        recorder.start(wait=False)
        until(lambda: "does not accept the recorder's credentials" in recorder.log())
        lab.kubeconfig("reader", credentials={"token": "renewed"})
        recorder.catch_up()
    finally:
        tokens.write_text(tokens.read_text().replace("\nrenewed,", "\nreader,"))
        lab.restart_server()

    warned = recorder.window(window := tmp_path / "window.json")
    usage = usage_of(window, capsys)
    assert counts(usage["queues"]["gap"]) == (3, 3, 0)
    assert "The recorder saw nothing" in warned
    assert "The recorder saw nothing" in " ".join(usage["limits"])
    cluster = read_paths([window])
    [gap] = [each for each in cluster.history.gaps if each.hides_workloads]
    assert before < gap.first - NOON <= missed + 0.5 < gap.last - NOON
    assert {each.key for each in cluster.objects if each.kind == "Workload"} >= {"gap/stays", "gap/new"}
    assert "gap/deleted" not in {each.key for each in cluster.objects}


def test_a_window_ends_as_a_capture_does_and_no_secret_or_heartbeat_is_stored(lab, recorder, tmp_path):
    def node(beat, ready="True"):
        condition = {"type": "Ready", "status": ready, "lastHeartbeatTime": f"2026-01-01T12:00:0{beat}Z"}
        return item("Node", "n1", api="v1", status={"conditions": [condition], "allocatable": {"cpu": "8"}})

    secret = {"name": "main", "image": "task", "command": ["hunter2"], "env": [{"name": "A", "value": "hunter2"}]}
    waiting = workload("waits", namespace="vision")
    waiting["spec"]["podSets"][0]["template"]["spec"]["containers"][0] |= secret
    lab.apply(*(item("Namespace", name, api="v1") for name in ("vision", "kueue-system")))
    lab.apply(
        node(0),
        waiting,
        suspended("unqueued"),
        installed("kueue-system", "--feature-gates=PartialAdmission=false", image="kueue:v0.17.2"),
        config_map(fairSharing={}),
        item("Pod", "web", "vision", "v1", {"annotations": {"a": "hunter2"}}, spec={"containers": [secret]}),
        item("ConfigMap", "app", "vision", "v1", data={"a": "hunter2"}),
        item("Secret", "app", "vision", "v1", stringData={"a": "hunter2"}),
    )

    def window():
        recorder.catch_up()
        recorder.window(tmp_path / "window.json")
        return read_paths([tmp_path / "window.json"])

    until(lambda: (found := window()).configuration.fair_sharing and found.installation.release == "v0.17.2")
    stored = recorder.row()["changes"]
    lab.apply(node(1), node(2), item("ConfigMap", "app", "vision", "v1", data={"a": "hunter2!"}))
    recorder.catch_up()
    assert recorder.row()["changes"] == stored
    lab.apply(
        node(3, ready="False"),
        installed("kueue-system", "--feature-gates=PartialAdmission=false", image="kueue:v0.18.0"),
    )
    until(lambda: window().installation.release == "v0.18.0")

    recorded = window()
    assert main(["capture", "--kubeconfig", str(lab.kubeconfig()), "-o", str(tmp_path / "capture.tar.gz")]) == 0
    captured = read_paths([tmp_path / "capture.tar.gz"])
    specs = [
        {(each.kind, each.key): getattr(each, "spec", None) for each in one.objects} for one in (recorded, captured)
    ]
    assert specs[0] == specs[1]
    assert (recorded.configuration, recorded.installation) == (captured.configuration, captured.installation)
    assert [each.text for each in recorded.reading.notices] == [each.text for each in captured.reading.notices]
    assert not recorded.all(Node)[0].is_up
    assert "Another release of Kueue took over" in " ".join(each.text for each in recorded.reading.assumptions)
    assert recorder.stop() == 0
    assert b"vision" in recorder.everything_stored()
    assert b"hunter2" not in recorder.everything_stored()


def test_a_second_recorder_and_a_full_disk_damage_nothing(lab, recorder, tmp_path, capsys):
    command = [*CYCLESCOPE, "record", "--data", recorder.data, "--kubeconfig", lab.kubeconfig()]
    second = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert (second.returncode, second.stderr) == (
        2,
        "Another recorder is recording reader into this store. Stop that one first.\n",
    )

    kueue, process = LiveWindow(lab, full=4), [psutil.Process(recorder.process.pid)]
    limit_file_size(process, 1 << 20)
    kueue.start(kueue.next(), "full/first")
    until(lambda: "The disk is full" in recorder.log())
    assert "full" in recorder.row()["problems"]
    kueue.start(kueue.next(), "full/second").delete(kueue.next(), "full/first")
    limit_file_size(process, -1)
    recorder.catch_up()

    assert "Warning" not in recorder.window(window := tmp_path / "window.json")
    assert counts(usage_of(window, capsys)["queues"]["full"]) == (2, 2, 0)
    assert recorder.log().count("The disk is full") == recorder.log().count("Everything is being recorded") == 1


def test_missing_rights_are_named(lab, tmp_path):
    command = [*CYCLESCOPE, "record", "--data", tmp_path / "data", "--kubeconfig", lab.kubeconfig("nobody")]
    refused = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    assert "needs the right to list and watch each ClusterQueue" in refused.stderr

    rules = [{"apiGroups": ["kueue.x-k8s.io"], "resources": ["*"], "verbs": ["list", "watch"]}]
    lab.apply(item("ClusterRole", "only-kueue", api="rbac.authorization.k8s.io/v1", rules=rules))
    lab.bind("viewer", "only-kueue")
    with RecorderProcess(tmp_path / "data", lab.kubeconfig("viewer")) as recorder:
        until(lambda: "The recorder may not list and watch" in recorder.log())
        recorder.window(tmp_path / "window.json")
    left_out = {each.kind: each.reason for each in read_paths([tmp_path / "window.json"]).reading.left_out}
    assert (left_out["Node"], "Workload" in left_out) == ("forbidden", False)


def test_the_manifests_are_valid_and_their_account_may_record_and_not_write(lab, tmp_path):
    for each in yaml.safe_load_all((ROOT / "deploy/recorder.yaml").read_text()):
        path = lab.path(each).rpartition("/")[0]
        answer = lab.http.post(path, json=each, params={"fieldValidation": "Strict"})
        assert (answer.status_code, answer.headers.get("Warning")) == (201, None), answer.text
    token = lab.http.post("/api/v1/namespaces/cyclescope/serviceaccounts/recorder/token", json={}).json()["status"][
        "token"
    ]

    with RecorderProcess(tmp_path / "data", lab.kubeconfig("account", credentials={"token": token})) as recorder:
        assert recorder.row()["problems"] == "{}"
    headers = {"Authorization": f"Bearer {token}"}
    assert lab.http.get("/api/v1/secrets", headers=headers).status_code == 403
    assert lab.http.delete("/apis/kueue.x-k8s.io/v1beta2/clusterqueues", headers=headers).status_code == 403


def test_kueue_may_be_installed_later_and_serve_only_its_older_api(tmp_path, capsys):
    with KubeCluster(tmp_path) as kube, RecorderProcess(tmp_path / "data", kube.kubeconfig()) as recorder:
        until(lambda: "does not serve Kueue's Workloads yet" in recorder.log())
        psutil.Process(recorder.process.pid).suspend()
        kube.apply(*kueue_crds("v1beta1"))
        kueue = LiveWindow(kube, "v1beta1", late=4)
        kueue.start(kueue.next(), "late/brief").delete(kueue.next(), "late/brief").start(kueue.next(), "late/stays")
        psutil.Process(recorder.process.pid).resume()
        until(lambda: "Everything is being recorded" in recorder.log())
        recorder.catch_up(time.time() + 1)
        assert "Warning" not in recorder.window(window := tmp_path / "window.json")

    assert counts(usage_of(window, capsys)["queues"]["late"]) == (2, 2, 0)
    assert read_paths([window]).installation.api_version == "kueue.x-k8s.io/v1beta1"
