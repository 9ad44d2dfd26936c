"""`cyclescope check`: a folder of configuration, applied to a dump."""

import json

import pytest
import yaml

import cyclescope
from replay.cli import main
from tests.kit.files import config_map, manager
from tests.kit.kueue import (
    FAIR,
    cluster_queue,
    cohort,
    configuration,
    dump,
    flavor,
    kueue,
    local_queue,
    queue,
    running,
    workload,
)
from tests.kit.reading import flattened, item

LENDER = queue("research", 4, cohort="company")
BORROWER = queue("product", 4, cohort="company")
SETUP = [flavor("default"), cohort("company"), *LENDER, *BORROWER]
JOBS = [running("product/ranker", 8), workload("research/pretrain", 4)]


@pytest.fixture
def check(tmp_path, capsys):
    def run(live, *wanted, flags=("--json",), **scenario):
        (tmp_path / "dump.json").write_text(json.dumps(dump(*live, **scenario)))
        (folder := tmp_path / "config").mkdir(exist_ok=True)
        (folder / "README.md").write_text("# Our queues\n")
        (folder / "queues.yaml").write_text(yaml.safe_dump_all(flattened(wanted)))
        status = main(["check", str(tmp_path / "dump.json"), "--config", str(folder), *flags])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "--json" in flags and printed.out else printed.out + printed.err

    return run


def titles(result):
    return [each["title"] for each in result["newFindings"]]


def test_an_unchanged_folder_passes_in_a_cluster_that_loops(check):
    policies = {"cohort": "org", "reclaim": "Any", "within": "LowerPriority"}
    setup = [
        FAIR,
        flavor("default"),
        cohort("org", 10),
        queue("research", 0, **policies),
        queue("product", 0, **policies),
    ]
    jobs = [
        running("research/sweep", 3),
        running("product/ranker", 6, priority=9),
        workload("research/big", 5, priority=9),
    ]
    status, result = check([setup, jobs], setup)
    assert (status, result["changes"], result["newFindings"], result["evicted"], result["deleted"]) == (
        0,
        [],
        [],
        [],
        [],
    )
    status, result = check([setup, jobs], setup, queue("sandbox", 1))
    assert (status, result["newFindings"], result["evicted"]) == (0, [], [])
    assert [each["object"] for each in result["changes"]] == ["ClusterQueue/sandbox", "LocalQueue/sandbox/jobs"]


def test_another_spelling_of_the_same_value_is_no_change(check):
    spelt = [flavor("default"), cohort("company", weight="1000m"), queue("research", "4", cohort="company"), BORROWER]
    assert check([SETUP, JOBS], spelt)[1]["changes"] == []


def test_a_wider_policy_names_its_victim_and_the_field(check):
    wider = queue("research", 4, cohort="company", reclaim="Any")
    status, result = check([SETUP, JOBS], flavor("default"), cohort("company"), wider, BORROWER)
    assert (status, result["evicted"], result["admitted"]) == (1, ["product/ranker"], ["research/pretrain"])
    assert result["changes"][0]["fields"] == ["spec.preemption.reclaimWithinCohort: Never to Any"]
    assert result["workloads"]["product/ranker"]["note"] == "is preempted by research/pretrain"


def test_draining_a_queue_evicts(check):
    drained = cluster_queue("product", 4, cohort="company", stopPolicy="HoldAndDrain")
    assert check([SETUP, JOBS], LENDER[0], drained)[1]["evicted"] == ["product/ranker"]


def test_a_misspelt_cohort_fails_even_where_nobody_waits(check):
    status, result = check(SETUP, LENDER, queue("product", 4, cohort="compnay"))
    assert (status, titles(result)) == (1, ["Cohort compnay may be a misspelling of company"])


@pytest.mark.parametrize("name", ["company-2", "company-b", "companion", "finance"])
def test_a_new_cohort_with_a_name_of_its_own_passes(check, name):
    assert check(SETUP, LENDER, queue("product", 4, cohort=name))[0] == 0


def test_deleting_a_queue_fails_only_if_workloads_use_it(check):
    status, result = check([SETUP, JOBS], BORROWER)
    assert (status, result["deleted"]) == (1, ["ClusterQueue/research", "LocalQueue/research/jobs"])
    assert (result["stranded"], result["users"]["ClusterQueue/research"]) == (["research/pretrain"],) * 2
    status, result = check([SETUP, running("product/ranker", 2)], BORROWER)
    assert (status, len(result["deleted"]), result["users"]) == (0, 2, {})


def test_a_status_does_not_vouch_for_what_the_folder_deletes(check):
    message = "couldn't assign flavors to pod set main: "
    message += "insufficient unused quota for nvidia.com/gpu in flavor default, 4 more needed"
    tried = workload("research/pretrain", 4)
    tried["status"] = {
        "conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": message}]
    }
    _, result = check([SETUP, JOBS[0], tried], BORROWER, LENDER[0])
    assert (titles(result), result["stranded"]) == (["LocalQueue research/jobs does not exist"], ["research/pretrain"])


def test_a_flavor_that_a_queue_still_uses_outlives_its_deletion(check):
    status, result = check([SETUP, workload("research/small", 1)], flavor("other"))
    assert (status, result["users"], result["stranded"]) == (1, {"ResourceFlavor/default": ["research/small"]}, [])


def test_kinds_that_the_folder_lacks_and_built_in_objects_are_not_deleted(check):
    namespaces = [item("Namespace", name, api="v1") for name in ("research", "product", "default", "kube-system")]
    status, result = check([SETUP, JOBS, namespaces], LENDER, BORROWER, namespaces[:2], workload("research/example", 1))
    assert (status, result["changes"]) == (0, [])
    assert result["notes"] == ["Only the folder's configuration is applied. That leaves out 1 Workload."]


def test_a_smaller_quota_strands_what_can_no_longer_fit(check):
    alone = [
        queue("research", 8),
        running("research/old", 8),
        workload("research/big", 6),
        workload("research/small", 2),
    ]
    status, result = check(alone, queue("research", 4))
    assert (status, result["stranded"], result["evicted"]) == (1, ["research/big"], [])


def test_an_edit_that_the_api_server_refuses_fails(check):
    status, result = check(SETUP, LENDER[1], local_queue("product", cluster_queue="research"))
    assert (status, titles(result)) == (1, ["LocalQueue product/jobs cannot be edited like this"])


def test_helm_values_change_the_configuration_and_the_release(check):
    live = [SETUP, JOBS, config_map(), manager(image="kueue:v0.17.2")]
    text = yaml.safe_dump({**FAIR, "integrations": {"frameworks": ["batch/job"]}})
    values = {"controllerManager": {"manager": {"image": {"tag": "v0.18.0"}}}}
    _, result = check(live, values | {"managerConfig": {"controllerManagerConfigYaml": text}})
    changed = {each["object"]: each["fields"][0].partition(":")[0] for each in result["changes"]}
    assert changed == {"Configuration": "fairSharing", "Kueue": "release"}


def test_gates_on_the_managers_flag_stay_when_the_folder_has_only_the_configuration(check):
    live = [SETUP, manager("--feature-gates=PartialAdmission=false")]
    assert check(live, configuration())[1]["changes"] == []


def test_a_change_that_the_replay_cannot_settle_exits_with_3(check):
    jobs = [workload(f"research/job-{number}", 9) for number in range(9)]
    unknown = kueue("AdmissionCheck", "spread", {"controllerName": "kueue.x-k8s.io/multikueue"})
    elsewhere = cluster_queue("research", 9, admissionChecksStrategy={"admissionChecks": [{"name": "spread"}]})
    live = [flavor("default"), unknown, elsewhere, LENDER[1], jobs]
    status, result = check(live, elsewhere, cluster_queue("new", 1))
    assert (status, result["verdict"], bool(result["doubts"])) == (3, "not-shown", True)
    assert check(live, elsewhere)[0] == 0


def test_the_comment_for_a_pull_request_is_what_python_gives(check, tmp_path):
    status, printed = check([SETUP, JOBS], BORROWER, flags=["--markdown"])
    result = cyclescope.check(tmp_path / "dump.json", config=tmp_path / "config")
    assert (status, printed, result.verdict) == (1, result.markdown(), "fails")
    assert result.headline.startswith("This change would delete ClusterQueue research and LocalQueue research/jobs")


def test_a_broken_manifest_or_a_dump_without_queues_is_refused(check):
    status, said = check(SETUP, cluster_queue("research", "lots"))
    assert (status, "queues.yaml" in said, "nominalQuota" in said) == (2, True, True)
    status, said = check(JOBS, SETUP)
    assert (status, "a check needs a dump of the cluster" in said) == (2, True)
