"""Kueue's Configuration, gates, release and place, from each source that can show them."""

import pytest

from scheduler_core.intake.redaction.redactor import redact
from scheduler_core.intake.writing import documents, to_yaml
from scheduler_core.kueue.releases import followed
from scheduler_core.objects import to_document
from tests.kit.files import assumptions, config_map, manager, notices
from tests.kit.kueue import configuration
from tests.kit.logs import Log
from tests.kit.reading import item, read_files, refusal, scenario

FLAVOR = item("ResourceFlavor", "plain")
GATE = "PrioritySortingWithinCohort"
VALUES = {"controllerManager": {"featureGates": [{"name": GATE, "enabled": False}]}}


def logged(version="v0.19.2", **gates):
    log = Log().line("Initializing", gitVersion=version).line("Loaded feature gates", featureGates=gates)
    return bytes(log.create("a"))


def read_beside(source, *items):
    return read_files([FLAVOR, *items], source) if isinstance(source, bytes) else read_files([FLAVOR, *items, source])


def kueue_object(**config):
    return item("Kueue", "cluster", api="kueue.openshift.io/v1", spec={"config": config})


@pytest.mark.parametrize(
    "source",
    [
        manager(f"--feature-gates={GATE}=false"),
        manager("-feature-gates", f" {GATE} = F,"),
        manager("--feature-gates=PartialAdmission=false", f"--feature-gates={GATE}=0"),
        VALUES,
        {"kueue": VALUES},
        item(
            "HelmRelease", "k", api="helm.toolkit.fluxcd.io/v2", spec={"chartRef": {"name": "kueue"}, "values": VALUES}
        ),
        logged(**{GATE: False, "PartialAdmission": True}),
    ],
)
@pytest.mark.parametrize("beside", [[], [config_map(fairSharing={})]])
def test_gates_count_wherever_they_are_set(source, beside):
    cluster = read_beside(source, *beside)

    assert cluster.configuration.feature_gates == {GATE: False}
    assert (cluster.configuration.fair_sharing is not None) == bool(beside)
    assert "gate" not in notices(cluster)


def test_gates_in_both_the_flag_and_the_configuration_stop_kueue():
    cluster = read_files(
        [FLAVOR, manager(f"--feature-gates={GATE}=false"), config_map(featureGates={"MultiKueue": False})]
    )

    assert cluster.configuration.feature_gates == {GATE: False}
    assert "refuses to start with both" in notices(cluster)


def test_the_log_shows_the_gates_that_are_really_in_force():
    cluster = read_files([FLAVOR, config_map(featureGates={GATE: True})], logged(**{GATE: False}))

    assert cluster.configuration.feature_gates == {GATE: False}
    assert "only when it starts" in notices(cluster)


def test_a_fix_can_change_a_gate_that_the_flag_set():
    given = [FLAVOR, manager(f"--feature-gates={GATE}=false")]
    fix = to_document(read_files(given).configuration) | {"featureGates": {GATE: True}}

    assert read_files(given, fix).configuration.feature_gates == {GATE: True}


@pytest.mark.parametrize(
    ("source", "release", "shown_by"),
    [
        (manager(image="mirror.example:5000/kueue:v0.17.2@sha256:ab"), "v0.17.2", "image"),
        (manager(image="kueue:latest", labels={"helm.sh/chart": "kueue-0.16.3"}), "v0.16.3", "labels"),
        ({"controllerManager": {"manager": {"image": {"tag": "v0.15.1"}}}}, "v0.15.1", "values"),
        ({"apiVersion": "v2", "name": "kueue", "version": "0.14.2"}, "v0.14.2", "chart"),
        (logged("v0.18.1"), "v0.18.1", "log"),
        (
            item("ClusterServiceVersion", "kueue-operator.v1.3.1", api="operators.coreos.com/v1alpha1"),
            "v0.16.9",
            "operator",
        ),
    ],
)
def test_the_release_is_detected(source, release, shown_by):
    cluster = read_beside(source)

    assert (followed(cluster).version.name, followed(cluster).source) == (release, "detected")
    assert cluster.installation.release_from == shown_by


def test_a_tag_that_is_no_version_shows_nothing_and_a_scenario_overrides():
    assert followed(read_files([FLAVOR, manager(image="kueue:latest")])).source == "assumed"
    assert followed(read_files([FLAVOR, manager(), scenario(kueueVersion="v0.15.0")])).version.name == "v0.15.0"


def test_the_config_map_that_the_manager_mounts_is_used():
    mounted = config_map("batch", "settings", fairSharing={})
    cluster = read_files([FLAVOR, mounted, config_map("old"), manager(namespace="batch", mounts="settings")])

    assert cluster.configuration.fair_sharing is not None
    assert (cluster.installation.namespace, cluster.installation.config_map) == ("batch", "settings")
    assert "does not mount the ConfigMap old/kueue-manager-config" in assumptions(cluster)


def test_all_of_it_survives_being_written_out_and_no_other_flag_does():
    old = item("ResourceFlavor", "plain", api="kueue.x-k8s.io/v1beta1")
    running = manager(f"--feature-gates={GATE}=false", "--token=hunter2", namespace="acme", image="acme/kueue:v0.16.1")
    cluster = read_files([old, running, config_map("acme")])
    text = to_yaml(documents(cluster))
    again = read_files(text)

    assert cluster.installation.api_version == "kueue.x-k8s.io/v1beta1"
    assert (again.installation, again.configuration) == (cluster.installation, cluster.configuration)
    assert followed(again) == followed(cluster) == followed(redact(cluster))
    assert "hunter2" not in text
    assert "acme" not in to_yaml(documents(redact(cluster)))


def test_only_a_whole_configuration_without_frameworks_means_jobs_alone():
    assert read_files([FLAVOR, config_map()]).configuration.integrations.frameworks == ("batch/job",)
    assert read_files([FLAVOR, configuration()]).configuration.integrations.frameworks == ()


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: {"data": data}])
def test_a_configuration_may_be_copied_with_its_key(wrap):
    assert read_files(FLAVOR, wrap(config_map(fairSharing={})["data"])).configuration.fair_sharing is not None


def test_openshifts_object_is_the_whole_configuration():
    given = kueue_object(
        integrations={"frameworks": ["BatchJob", "PyTorchJob"]},
        preemption={"preemptionPolicy": "FairSharing"},
        workloadManagement={"labelPolicy": "None"},
        gangScheduling={"policy": "ByWorkload", "byWorkload": {"admission": "Sequential"}},
    )
    subscription = item(
        "Subscription",
        "k",
        api="operators.coreos.com/v1alpha1",
        spec={"name": "kueue-operator", "channel": "stable-v1.3"},
    )
    cluster = read_files([FLAVOR, given, subscription])
    config = cluster.configuration

    assert config.integrations.frameworks == ("batch/job", "kubeflow.org/pytorchjob")
    assert config.fair_sharing is not None
    assert config.manage_jobs_without_queue_name
    assert (config.wait_for_pods_ready.timeout, config.wait_for_pods_ready.block_admission) == ("5m", True)
    assert cluster.installation.namespace == "openshift-kueue-operator"
    assert "Did you mean FairSharing?" in refusal(kueue_object(preemption={"preemptionPolicy": "Fairsharing"}))
