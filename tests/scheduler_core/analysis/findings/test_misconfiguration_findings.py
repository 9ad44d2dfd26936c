import pytest

from tests.kit.findings import findings_of, kinds
from tests.kit.kueue import GPU, cluster, configuration, queue, quotas, report, workload, written
from tests.kit.reading import item
from tests.kit.topology import fabric

CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "budget"}]}}
IDLE_CHECK = item("AdmissionCheck", "budget", status={"conditions": [{"type": "Active", "status": "False"}]})
TAINTED = item("ResourceFlavor", "default", spec={"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]})
RING = [item("Cohort", "x", spec={"parentName": "y"}), item("Cohort", "y", spec={"parentName": "x"})]
CLAIM = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "absent"}]}


@pytest.mark.parametrize(
    ("objects", "workload", "cause", "words"),
    [
        (queue("a", 4), {"local_queue": "jbos"}, "missing-reference", "no LocalQueue jbos. Did you mean jobs?"),
        (queue("a", 4)[1:] + queue("b")[:1], {}, "missing-reference", "ClusterQueue a, which does not exist"),
        (queue("a", resourceGroups=quotas({"defaults": 4})), {}, "missing-reference", "Did you mean default?"),
        (queue("a", 4, **CHECKED), {}, "missing-reference", "AdmissionCheck budget does not exist"),
        ([*queue("a", 4, **CHECKED), IDLE_CHECK], {}, "inactive-queue", "inactive AdmissionCheck budget"),
        (queue("a", 4, stopPolicy="Hold"), {}, "stopped-queue", "stopPolicy: Hold"),
        (queue("a", 4, cohort="x") + RING, {}, "cohort-cycle", "x > y > x"),
        (queue("a", 1), {}, "never-fits", "needs 2 GPUs where flavor default can give at most 1 GPU"),
        ([*queue("a", 4), TAINTED], {}, "never-fits", "does not tolerate the taint spot of flavor default"),
        (queue("a", 4, namespaceSelector={"matchLabels": {"x": "y"}}), {}, "never-fits", "namespaceSelector rules out"),
        (queue("a", 4, namespaceSelector=None), {}, "never-fits", "no namespaceSelector admits no namespace"),
        (queue("a", 4), {"pod": {"overhead": {"nvidia.com/gpus": 1}}}, "never-fits", f"Did you mean {GPU}?"),
        (queue("a", 4), {"pod": CLAIM}, "refused-claim", "ResourceClaimTemplate absent, which is not in the input"),
    ],
)
def test_each_reason_to_wait_for_ever_gives_one_finding_that_names_the_workload(objects, workload, cause, words):
    [finding] = findings_of(objects, written("a/train", 2, **workload))

    assert (kinds([finding]), finding.workloads) == ([("misconfiguration", cause)], ["a/train"])
    assert words in finding.summary


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        (
            queue("a", resourceGroups=quotas(4, borrowingLimit=1)),
            "borrowingLimit of nvidia.com/gpu in flavor default needs",
        ),
        (queue("a", cohort="c", resourceGroups=quotas(4, lendingLimit=5)), "is 5, above the nominalQuota of 4"),
        (queue("a", resourceGroups=quotas(4) * 2), "covered more than once"),
        (
            queue("a", resourceGroups=[quotas(4)[0] | {"coveredResources": [GPU, "cpu"]}]),
            "must follow coveredResources",
        ),
        (queue("a", -1), "is negative"),
        (queue("a", 4, fairSharing={"weight": -1}), "must be 0 or above 1n"),
        (queue("a", 4, preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}), "other than Never"),
        (queue("a", 4, flavorFungibility={"preference": "BorrowingOverPreemption"}), "to be TryNextFlavor"),
        ([*queue("a"), item("Cohort", "c", spec={"resourceGroups": quotas(4, lendingLimit=1)})], "needs a parent"),
        (
            [*queue("a", 4), configuration(fairSharing={"preemptionStrategies": ["LessThanInitialShare"] * 2})],
            "in that order",
        ),
        ([*queue("a", 4), written("a/train", 1, pod_set={"minCount": 2})], "minCount of pod set main is 2"),
    ],
)
def test_an_object_that_kueue_would_reject_is_replayed_and_reported(objects, words):
    [finding] = findings_of(objects)

    assert kinds([finding]) == [("misconfiguration", "invalid")]
    assert words in finding.summary


def test_a_stopped_queue_with_nothing_waiting_is_no_finding():
    assert findings_of(queue("a", 4, stopPolicy="Hold")) == []


def test_a_fault_that_an_event_mends_is_no_finding():
    mend = {"at": 30, "apply": item("ResourceFlavor", "b200")}

    assert findings_of(queue("a", resourceGroups=quotas({"b200": 4})), written("a/train", 2), events=[mend]) == []


def test_a_workload_that_can_never_fit_is_found_even_if_it_was_never_a_head():
    jobs = written("a/running", 3), written("a/head", 4), written("a/giant", 9)

    [finding] = findings_of(queue("a", 4, queueingStrategy="StrictFIFO"), *jobs)

    assert (finding.workloads, finding.cycle) == (["a/giant"], None)


def test_a_misspelt_cohort_leaves_the_real_one_empty():
    [finding] = findings_of(
        item("Cohort", "research", spec={"resourceGroups": quotas(4)}), queue("a", cohort="reserch")
    )

    assert "Is reserch a misspelling of research?" in finding.summary


def test_what_reading_noticed_becomes_a_finding():
    [finding] = findings_of(queue("a", 4), written("a/train", 1), runSeconds={"a/trian": 5})

    assert "Did you mean a/train?" in finding.summary


def racked(*node_labels):
    status = {"allocatable": {GPU: 8, "pods": 9}, "conditions": [{"type": "Ready", "status": "True"}]}
    nodes = [
        item("Node", f"n{n}", api="v1", metadata={"labels": {"pool": "gpu", **labels}}, status=status)
        for n, labels in enumerate(node_labels)
    ]
    return findings_of(
        item("Topology", "site", spec={"levels": [{"nodeLabel": "a.io/block"}, {"nodeLabel": "a.io/rack"}]}),
        item("ResourceFlavor", "default", spec={"topologyName": "site", "nodeLabels": {"pool": "gpu"}}),
        queue("a", 4),
        nodes,
        written("a/train", 1, pod_set={"topologyRequest": {"required": "a.io/rack"}}),
    )


def test_the_missing_topology_label_is_named_although_kueue_names_another():
    [finding] = racked({"a.io/rack": "1"})

    assert (finding.severity, finding.workloads) == ("warning", ["a/train"])
    assert finding.summary.startswith("The label a.io/block, the top level of Topology site, is missing on")


def test_some_unlabelled_nodes_are_a_note_and_no_nodes_at_all_a_warning():
    whole = {"a.io/block": "1", "a.io/rack": "1"}

    assert racked(whole) == []
    assert [(each.severity, each.workloads) for each in racked(whole, {})] == [("note", [])]
    assert ["kubectl get nodes" in each.summary for each in racked()] == [True]


def test_a_big_cluster_gets_a_short_list_that_still_names_every_workload():
    parts = [part for n in range(30) for part in (queue(f"q{n}", 1), written(f"q{n}/giant", 2))]

    found = findings_of(*parts)

    assert len(found) == 5
    assert len({key for finding in found for key in finding.workloads}) == 30


def test_a_workload_is_called_by_the_name_of_its_job():
    owned = {"ownerReferences": [{"kind": "Job", "name": "train"}]}

    [finding] = findings_of(queue("a", 1), written("a/job-train-1a2b3", 2, metadata=owned))

    assert (finding.title, finding.workloads) == ("a/train can never run", ["a/job-train-1a2b3"])


def test_workloads_without_any_queue_are_a_partial_dump_and_nothing_else():
    findings = report(cluster(workload("a/one", 1), workload("b/two", 1))).findings

    assert [finding.title for finding in findings] == ["The dump is partial"]


@pytest.mark.parametrize(
    ("quota", "severity", "outcome"),
    [
        (8, None, ""),
        (16, "warning", "Kueue admits by quota alone, so it can admit jobs whose pods then wait for nodes."),
        (64, "note", "Kueue admits by quota alone, so it can admit jobs whose pods then wait for nodes."),
    ],
)
def test_quota_is_compared_with_the_ready_nodes(quota, severity, outcome):
    up, down = fabric(up=8, down=8)[-2:]
    down["status"] = down["status"] | {"conditions": [{"type": "Ready", "status": "Unknown"}]}

    found = [each for each in findings_of(queue("a", quota), up, down) if each.facts.cause == "quota-exceeds-nodes"]

    summary = (
        f"The queues have a quota of {quota} GPUs in flavor default, and its ready nodes in the input hold 8. "
        f"1 node with 8 GPUs is down or cordoned: down. {outcome}"
    )
    assert [(each.severity, each.summary) for each in found] == ([(severity, summary)] if severity else [])
