import pytest

from scheduler_core.intake import Refused, read_object
from scheduler_core.objects import to_document
from tests.kit.files import KUEUE, QUEUES, by_key, notices, template
from tests.kit.reading import read_files

CONFIG = "config.kueue.x-k8s.io/"


def upgraded(version, kind, **fields):
    document = to_document(read_object({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, **fields}))
    return {key: value for key, value in document.items() if key not in ("apiVersion", "kind", "metadata")}


def test_a_v1beta1_queue_has_its_fields_renamed():
    fungibility = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
    spec = {"cohort": "lab", "admissionChecks": ["budget"], "flavorFungibility": fungibility}

    assert upgraded(f"{KUEUE}v1beta1", "ClusterQueue", spec=spec)["spec"] == {
        "cohortName": "lab",
        "flavorFungibility": {"whenCanPreempt": "MayStopSearch"},
        "admissionChecksStrategy": {"admissionChecks": [{"name": "budget"}]},
    }


def test_a_v1alpha1_cohort_keeps_its_parent():
    assert upgraded(f"{KUEUE}v1alpha1", "Cohort", spec={"parent": "org"}) == {"spec": {"parentName": "org"}}


def test_min_and_max_become_nominal_quota_and_borrowing_limit():
    resources = [
        {"name": "cpu", "flavors": [{"name": "plain", "quota": {"min": 9, "max": 12}}]},
        {"name": "memory", "flavors": [{"name": "plain", "quota": {"min": "36Gi"}}]},
    ]

    [group] = upgraded(f"{KUEUE}v1alpha1", "ClusterQueue", spec={"resources": resources})["spec"]["resourceGroups"]

    quotas = [{"name": "cpu", "nominalQuota": 9, "borrowingLimit": "3"}, {"name": "memory", "nominalQuota": "36Gi"}]
    assert group == {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "plain", "resources": quotas}]}


def test_a_v1beta1_workload_keeps_its_class_and_topology():
    source = {"priorityClassName": "high", "priorityClassSource": f"{KUEUE}workloadpriorityclass", "priority": 7}
    assignment = {"levels": ["rack"], "domains": [{"values": ["r1"], "count": 2}]}
    status = {
        "admission": {"clusterQueue": "q", "podSetAssignments": [{"topologyAssignment": assignment}]},
        "accumulatedPastExexcutionTimeSeconds": 30,
    }

    new = upgraded(f"{KUEUE}v1beta1", "Workload", spec={"podSets": [{"template": template()}], **source}, status=status)

    assert new["spec"]["priorityClassRef"] == {"group": KUEUE[:-1], "kind": "WorkloadPriorityClass", "name": "high"}
    assert new["status"]["accumulatedPastExecutionTimeSeconds"] == 30
    assert new["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["slices"] == [
        {"domainCount": 1, "valuesPerLevel": [{"universal": "r1"}], "podCounts": {"universal": 2}}
    ]


def test_a_v1beta1_claim_template_keeps_its_devices():
    old = {"spec": {"devices": {"requests": [{"name": "gpu", "deviceClassName": "big", "count": 2}]}}}

    new = upgraded("resource.k8s.io/v1beta1", "ResourceClaimTemplate", spec=old)["spec"]["spec"]

    assert new["devices"]["requests"] == [{"name": "gpu", "exactly": {"deviceClassName": "big", "count": 2}}]


@pytest.mark.parametrize(
    ("version", "given", "meant"),
    [
        ("v1beta1", {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}, {}),
        ("v1beta1", {"fairSharing": {"enable": True}}, {"fairSharing": {}}),
        ("v1beta2", {"fairSharing": {}}, {"fairSharing": {}}),
        ("v1beta2", {"fairSharing": {"enable": False}}, {}),
        ("v1beta1", {"waitForPodsReady": {"timeout": "1m"}}, {}),
        (
            "v1beta1",
            {"waitForPodsReady": {"enable": True}},
            {"waitForPodsReady": {"timeout": "5m", "blockAdmission": True}},
        ),
    ],
)
def test_the_configuration_gets_its_own_version_s_defaults(version, given, meant):
    assert upgraded(CONFIG + version, "Configuration", **given) == meant


def test_a_misspelt_switch_does_not_quietly_leave_fair_sharing_off():
    with pytest.raises(Refused, match=r"fairSharing\.enabled is not a field\. Did you mean enable\?"):
        upgraded(f"{CONFIG}v1beta1", "Configuration", fairSharing={"enabled": True})


def test_a_version_from_the_future_is_read_and_said_to_be_unknown():
    assert "not-modelled: Version v2 " in notices(read_files(QUEUES.replace("v1beta2", "v2")))


def test_a_kind_of_the_same_name_in_another_project_is_ignored():
    foreign = {"apiVersion": "serving.knative.dev/v1", "kind": "Configuration", "metadata": {"name": "web"}}

    assert read_files(QUEUES, foreign).reading.ignored == {"Configuration": 1}


@pytest.mark.parametrize(("version", "is_told"), [("v1beta2", True), ("v1beta1", False)])
def test_an_old_field_under_the_new_version_is_dropped_with_a_finding(version, is_told):
    cluster = read_files(QUEUES.replace("cohortName", "cohort").replace("v1beta2", version))

    assert by_key(cluster)["ClusterQueue", "research"].spec.cohort_name == ("" if is_told else "lab")
    assert ("spec.cohort of ClusterQueue research is not a field of v1beta2" in notices(cluster)) is is_told
