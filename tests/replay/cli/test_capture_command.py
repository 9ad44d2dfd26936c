"""`cyclescope capture` against a real kube-apiserver."""

import gzip
import json
import tarfile

import pytest
import yaml

from replay.cli import main
from replay.live import client
from replay.local.files import read_paths
from scheduler_core.intake.capturing import captured
from scheduler_core.objects.volumes import PersistentVolume, PersistentVolumeClaim
from tests.kit.clusters import crd, kueue_crds
from tests.kit.files import ITEMS, KUEUE, assumptions, config_map, notices, workload, workloads
from tests.kit.installed import LABELS, installed, suspended
from tests.kit.paths import ROOT
from tests.kit.reading import item
from tests.kit.servers import until
from tests.kit.stacks import free_port

on_a_cluster = pytest.mark.cluster

SHORT = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 1 more needed"
LOG = b"""\
{"level":"info","ts":"2026-12-25T05:30:00Z","msg":"Calling a webhook","token":"hunter2"}
{"level":"Level(-2)","ts":"2026-12-25T05:30:01Z","msg":"Obtained heads","schedulingCycle":1,"headCount":1}
"""


def condition(status, reason, message=""):
    fields = {"status": status, "reason": reason, "message": message, "lastTransitionTime": "2026-01-01T12:00:00Z"}
    return [{"type": "QuotaReserved", **fields}]


def event(name, kind, reason, message):
    subject = {"kind": kind, "namespace": "vision", "name": "waits"}
    fields = {"reason": reason, "message": message, "firstTimestamp": "2026-12-25T05:30:02Z"}
    return item("Event", name, "vision", "v1", {"annotations": {"a": "hunter2"}}, involvedObject=subject, **fields)


def queues(version="v1beta2"):
    """One queue of one CPU for two namespaces. A workload of speech holds it, and one of vision waits."""
    flavor, queue, local = json.loads(json.dumps(ITEMS).replace("v1beta2", version).replace('Quota": 8', 'Quota": 1'))
    del queue["spec"]["cohortName"]
    queue["spec"]["namespaceSelector"] = {"matchLabels": {"lab": "yes"}}
    grant = {"name": "main", "flavors": {"cpu": "plain"}, "resourceUsage": {"cpu": "1"}, "count": 1}
    admission = {"clusterQueue": "research", "podSetAssignments": [grant]}
    runs = workload(
        "runs", {"admission": admission, "conditions": condition("True", "QuotaReserved")}, namespace="speech"
    )
    waits = workload("waits", {"conditions": condition("False", "Pending", SHORT)}, namespace="vision")
    locals_ = [{**local, "metadata": {"name": "jobs", "namespace": each}} for each in ("vision", "speech")]
    return [flavor, queue, *locals_, *({**each, "apiVersion": f"{KUEUE}{version}"} for each in (runs, waits))]


@pytest.fixture(scope="module")
def lab(kube):
    """Kueue runs in `batch`, in the middle of a rollout. An older installation is left in `kueue-system`."""
    running = installed("batch", "--feature-gates=PartialAdmission=false", image="kueue:v0.17.2", mounts="settings")
    spec = {**running["spec"]["template"]["spec"], "nodeName": "n1"}
    names = ("batch", "kueue-system", "vision", "speech")
    kube.apply(
        *kueue_crds("v1beta2"),
        *(item("Namespace", each, api="v1", metadata={"labels": {"lab": "yes"}}) for each in names),
    )
    kube.apply(
        *queues(),
        item("Node", "n1", api="v1", status=kube.node_status),
        config_map("batch", "settings", fairSharing={}, integrations={"frameworks": ["batch/job", "pod"]}),
        installed("batch", image="kueue:v0.19.2", mounts="next"),
        item("Pod", "kueue-0", "batch", "v1", {"labels": LABELS}, spec=spec, status={"phase": "Running"}),
        installed("kueue-system", replicas=0),
        config_map(),
        item("ConfigMap", "app", "vision", "v1", data={"a": "hunter2"}),
        item("Secret", "app", "vision", "v1", stringData={"a": "hunter2"}),
        *yaml.safe_load_all((ROOT / "deploy/cluster-role.yaml").read_text()),
    )
    kube.logs["kueue-0", False] = kube.logs["kueue-0", True] = LOG
    return kube


@pytest.fixture
def added(lab):
    """Applies objects for one test."""
    objects = []

    def add(*items):
        lab.apply(*items)
        objects.extend(items)

    yield add
    lab.delete(*reversed(objects))


@pytest.fixture
def capture(lab, tmp_path):
    def run(user, *options, namespace=None, status=0):
        archive = tmp_path / f"{user}.tar.gz"
        config = lab.kubeconfig(user, namespace=namespace)
        assert main(["capture", "--kubeconfig", str(config), "-o", str(archive), "--force", *options]) == status
        return str(archive)

    return run


def granted(lab, user, role, namespace=None):
    """RBAC follows a new binding a moment later."""
    lab.bind(user, role, namespace)
    path = f"/apis/{KUEUE}v1beta2/{f'namespaces/{namespace}/' if namespace else ''}workloads"
    until(lambda: lab.http.get(path, headers={"Authorization": f"Bearer {user}"}).is_success, what="the binding")


def printed(capsys, *command):
    capsys.readouterr()
    assert main(list(command)) == 0
    return capsys.readouterr().out


@on_a_cluster
def test_the_shipped_roles_capture_everything_and_no_secret(lab, added, capture, capsys, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 1)
    added(event("a", "Workload", "Pending", SHORT), event("b", "Pod", "Failed", "hunter2"))
    lab.bind("reader", "cyclescope-log-reader", "batch")
    granted(lab, "reader", "cyclescope-reader")

    archive = capture("reader", "--since", "1h30m")

    assert capsys.readouterr().err == ""
    with tarfile.open(archive) as members, gzip.open(archive) as unpacked:
        assert members.getnames() == ["dump.yaml", "events.yaml", "kueue-0-previous.log", "kueue-0.log"]
        assert b"hunter2" not in unpacked.read()
    assert lab.log_queries[-1]["sinceSeconds"] == ["5400"]
    cluster = read_paths([archive])
    assert (workloads(cluster).keys(), notices(cluster)) == ({"runs", "waits"}, "")
    assert len(cluster.history.events.sightings) == 1


@on_a_cluster
def test_the_settings_are_those_of_the_manager_that_runs(capture):
    cluster = read_paths([capture("admin")])

    configuration, installation = cluster.configuration, cluster.installation
    assert (installation.namespace, installation.config_map, installation.release) == ("batch", "settings", "v0.17.2")
    assert configuration.integrations.frameworks == ("batch/job", "pod")
    assert (configuration.feature_gates, configuration.fair_sharing is not None) == ({"PartialAdmission": False}, True)
    assert read_paths([capture("admin", "--kueue-namespace", "kueue-system")]).configuration.fair_sharing is None


@on_a_cluster
def test_a_job_that_got_no_workload_is_captured(added, capture):
    added(suspended("typo", labels={f"{KUEUE}priority-class": "hihg"}))

    archive = capture("admin")

    assert "Job vision/typo" in notices(read_paths([archive]))
    with gzip.open(archive) as unpacked:
        assert b"hunter2" not in unpacked.read()


@on_a_cluster
def test_volumes_are_captured_with_their_node_affinity_and_no_secret(added, capture):
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["north"]}]}]
    secret, size, modes = {"a": "hunter2"}, {"storage": "1Gi"}, ["ReadWriteOnce"]
    disk = {"capacity": size, "accessModes": modes, "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    disk["csi"] = {"driver": "disks", "volumeHandle": "hunter2", "volumeAttributes": secret}
    claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": "disk"}
    metadata = {"annotations": secret}
    added(
        item("StorageClass", "fast", api="storage.k8s.io/v1", provisioner="disks", parameters=secret),
        item("PersistentVolume", "disk", api="v1", metadata=metadata, spec=disk),
        item("PersistentVolumeClaim", "data", "vision", "v1", metadata, spec=claim),
    )

    archive = capture("admin")

    cluster = read_paths([archive])
    [volume], [bound] = cluster.all(PersistentVolume), cluster.all(PersistentVolumeClaim)
    assert volume.spec.node_affinity.required.node_selector_terms[0].match_expressions[0].values == ("north",)
    assert (bound.key, bound.spec.volume_name, cluster.reading.read["StorageClass"]) == ("vision/data", "disk", 1)
    with gzip.open(archive) as unpacked:
        assert b"hunter2" not in unpacked.read()


@pytest.mark.parametrize(("kind", "api"), [("DaemonSet", "apps/v1"), ("PersistentVolume", "v1")])
def test_an_item_that_takes_its_kind_from_the_apis_list_is_captured(kind, api):
    items = [{"metadata": {"name": "one", "uid": "1"}, "spec": {}}]

    kept = captured([(kind, json.dumps({"apiVersion": api, "kind": f"{kind}List", "items": items}).encode())])

    assert [(each["kind"], each["metadata"]["name"]) for each in kept] == [(kind, "one")]


def test_a_capture_makes_up_no_pods_for_a_deployment():
    template = {"spec": {"containers": [{"name": "main"}]}}
    web = item("Deployment", "web", "vision", "apps/v1", {"uid": "1"}, spec={"replicas": 2, "template": template})

    kept = captured([("lists", json.dumps([item("Node", "n1", api="v1"), web]).encode())])

    assert "Node" in {each["kind"] for each in kept}
    assert "Pod" not in {each["kind"] for each in kept}


@on_a_cluster
@pytest.mark.parametrize(("options", "namespace"), [([], "vision"), (["-n", "vision", "-n", "speech"], None)])
def test_a_user_of_one_namespace_is_told_what_the_status_says(lab, capture, capsys, options, namespace):
    granted(lab, "tenant", "cyclescope-reader", "vision")

    archive = capture("tenant", *options, namespace=namespace)

    assert "Workloads and Events outside namespace vision" in capsys.readouterr().err
    report = json.loads(printed(capsys, "replay", archive, "--json"))
    assert report["final"]["waiting"] == ["vision/waits"]
    assert [each["kind"] for each in report["findings"]] == ["not-modelled"]
    for answer in (printed(capsys, "replay", archive), printed(capsys, "explain", "waits", archive)):
        assert "plain" in answer
        assert "exist" not in answer


@on_a_cluster
def test_namespaces_that_may_not_be_listed_bar_no_workload(lab, added, capture, capsys):
    rule = {"apiGroups": [KUEUE.rstrip("/")], "resources": ["*"], "verbs": ["list"]}
    added(item("ClusterRole", "queues", api="rbac.authorization.k8s.io/v1", rules=[rule]))
    granted(lab, "viewer", "queues")

    report = json.loads(printed(capsys, "replay", capture("viewer"), "--json"))

    assert [each["outcome"] for each in report["cycles"][0]["entries"]] == ["no-candidates"]
    assert report["findings"] == []
    assert any("was not allowed to read" in each and "Namespaces" in each for each in report["assumptions"])


@on_a_cluster
def test_a_broken_object_costs_only_its_kind(added, capture, capsys):
    added(crd("argoproj.io", "Workflow", ["v1alpha1"], True))
    added(item("Workflow", "w", "vision", "argoproj.io/v1alpha1", spec={"templates": 3}))

    cluster = read_paths([capture("admin")])

    assert "could not read Workflows: Workflow: Workflow vision/w: spec.templates" in capsys.readouterr().err
    assert "could not read Workflows" in assumptions(cluster)
    assert (cluster.reading.read["Pod"], len(workloads(cluster))) == (1, 2)


@on_a_cluster
@pytest.mark.parametrize(
    ("user", "cause"),
    [("nobody", "Name your namespace with --namespace"), ("stranger", "did not accept your credentials")],
)
def test_a_user_who_may_read_nothing_is_told_why(capture, capsys, tmp_path, user, cause):
    capture(user, status=2)

    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@on_a_cluster
def test_an_older_api_is_read_also_while_the_newer_cannot_be_converted_to(lab, capture):
    expected = workloads(read_paths([capture("admin")]))
    old = kueue_crds("v1beta1", "v1beta2")
    lab.delete(*old)
    hook = {"clientConfig": {"url": f"https://127.0.0.1:{free_port()}"}, "conversionReviewVersions": ["v1"]}
    lab.apply(
        *({**each, "spec": {**each["spec"], "conversion": {"strategy": "Webhook", "webhook": hook}}} for each in old)
    )
    try:
        lab.apply(*queues("v1beta1"))

        cluster = read_paths([capture("admin")])
    finally:
        lab.delete(*old)
        lab.apply(*kueue_crds("v1beta2"))
        lab.apply(*queues())

    assert cluster.reading.left_out == ()
    assert {name: each.spec for name, each in workloads(cluster).items()} == {n: e.spec for n, e in expected.items()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "There is no kubeconfig at"),
        ("users: [{token: hunter2", "this is not a valid kubeconfig"),
        ("- hunter2", "this is not a valid kubeconfig"),
        ("contexts: []", "no current context"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: a}}],"
            f" clusters: [{{name: a, cluster: {{server: 'https://127.0.0.1:{free_port()}'}}}}]}}",
            "could not be reached",
        ),
    ],
    ids=["none", "not YAML", "a list", "no context", "no server"],
)
def test_a_cluster_out_of_reach_leaves_no_file(tmp_path, capsys, text, cause):
    if text:
        (tmp_path / "config").write_text(text)

    assert main(["capture", "--kubeconfig", str(tmp_path / "config"), "-o", str(tmp_path / "out")]) == 2

    said = capsys.readouterr().err
    assert cause in said
    assert "hunter2" not in said
    assert not (tmp_path / "out").exists()
