"""What would admit a workload: only what a whole replay proves."""

import json

import pytest

from replay.cli import main
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.fixes.search import BUDGET, QUICK_BUDGET
from scheduler_core.analysis.experiments.fixes.suggest import Remedies, suggest
from tests.kit.explanations import ways
from tests.kit.files import ITEMS, job
from tests.kit.kueue import (
    GPU,
    cluster,
    cluster_queue,
    dump,
    fair_sharing_loop,
    flavor,
    queue,
    report,
    running,
    workload,
)
from tests.kit.nodes import node
from tests.kit.reading import read_dump


def remedies(source, name, budget=QUICK_BUDGET):
    return Remedies(source, name, budget).every()


def with_one_more_file(document, documents):
    return read_dump({"kind": "List", "items": [*document["items"], *documents]})


def busy():
    holders = [running(f"a/old-{number}", 2) for number in range(3)]
    return dump(queue("a", 6), holders, workload("a/rival", 2, priority=9), workload("a/job", 2))


def test_it_waits_for_as_many_as_it_takes_with_others_ahead():
    found = remedies(read_dump(busy()), "job")

    assert found.fixes[0].summary == "Wait until a/old-0 and a/old-1 finish."
    assert found.fixes[0].ahead == ["a/rival"]
    assert found.fixes[0].result.endswith("a/rival is ahead of it and takes quota first.")
    assert "when a/old-0 finishes, a/rival takes the quota first." in found.note
    assert "Raise the nominalQuota of ClusterQueue a by 4 GPUs (default)." in [fix.summary for fix in found.fixes]


def test_if_all_the_quota_is_too_little_those_ahead_must_be_gone_too():
    source = cluster(queue("a", 2), running("a/old", 2), workload("a/rival", 2, priority=9), workload("a/job", 2))

    assert (
        ways(source, "job")[0] == "Wait until a/old finishes, and a/rival, which would take the quota first, is gone."
    )


def test_the_documents_for_a_jobs_manifest_keep_its_turn():
    document = {"kind": "List", "items": [*ITEMS, job("train", queue="nosuch"), job("other")]}
    (fix,) = remedies(read_dump(document), "train").fixes
    after = with_one_more_file(document, fix.documents)

    assert after.scenario.submit_at == read_dump(document).scenario.submit_at
    assert "default/train" in report(after).final.running


def test_a_workload_that_an_event_submits_can_be_changed_too():
    arrival = {"at": 5, "apply": workload("a/job", 1, pod={"nodeSelector": {"pool": "gpu"}})}
    document = dump(flavor("default", nodeLabels={"pool": "cpu"}), queue("a", 4), events=[arrival])
    (fix,) = remedies(read_dump(document), "job").fixes

    assert fix.summary == "Submit a/job without its node selector and affinity."
    assert report(with_one_more_file(document, fix.documents)).final.running == ["a/job"]


def test_a_change_to_the_job_is_paired_with_the_quota_that_it_then_needs():
    tainted = flavor("default", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])

    assert ways(cluster(tainted, queue("a", 1), workload("a/job", 2)), "job") == [
        "Submit a/job with a toleration for the taint spot of flavor default "
        "and raise the nominalQuota of ClusterQueue a by 1 GPU (default)."
    ]


def test_a_missing_queue_is_created():
    assert ways(cluster(cluster_queue("a", 4), workload("a/job", 1)), "job") == [
        "Create the LocalQueue a/jobs, for ClusterQueue a."
    ]


@pytest.mark.parametrize(
    ("ready", "opening"), [("True", "Raise the nominalQuota"), ("False", "Buy hardware with 2 GPUs")]
)
def test_quota_beyond_the_ready_nodes_is_buying_hardware_and_comes_last(ready, opening):
    def gpus(name, ready):
        return node(name) | {"status": {"allocatable": {GPU: 4}, "conditions": [{"type": "Ready", "status": ready}]}}

    items = gpus("one", "True"), gpus("two", ready), queue("a", 4), running("a/old", 4), workload("a/job", 2)
    summaries = ways(cluster(*items), "job")

    assert summaries[-1 if ready == "False" else 1].startswith(opening)


def test_the_quick_search_the_long_one_and_one_click_give_the_same_advice():
    source = fair_sharing_loop()
    cures = suggest(source, report(source)).findings[0].fixes
    in_both = {each.id: each.summary for each in one_click(source, report(source).findings)}.items() & {
        (fix.id, fix.summary) for fix in cures
    }

    assert remedies(read_dump(busy()), "job").fixes == remedies(read_dump(busy()), "job", BUDGET).fixes
    assert sorted(summary for _, summary in in_both) == [
        "Set preemptionStrategies to [LessThanOrEqualToFinalShare].",
        "Turn on the feature gate PrioritizePreemptorWorkloads.",
    ]


def test_a_gate_that_the_release_lacks_is_never_offered():
    source = fair_sharing_loop(kueueVersion="v0.14")
    findings = suggest(source, report(source)).findings
    offered = [*(fix for each in findings for fix in each.fixes), *one_click(source, findings)]

    assert findings[0].kind == "preemption-loop"
    assert offered and not any("PrioritizePreemptorWorkloads" in each.summary for each in offered)


def test_a_replay_too_long_for_the_quick_search_says_so():
    found = remedies(read_dump(busy()), "job", budget=8)

    assert (found.fixes, found.note) == ([], "This replay is too long to try changes at once. A longer search can.")


def test_explain_gives_the_remedies_as_data(tmp_path, capsys):
    document = {"kind": "List", "items": [each for each in busy()["items"] if each["kind"] != "Scenario"]}
    (tmp_path / "dump.json").write_text(json.dumps(document))

    assert main(["explain", "job", str(tmp_path / "dump.json"), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["needs"], answer["startsIn"]) == ({GPU: 2}, None)
    assert [each["spec"] for each in answer["remedies"][0]["documents"]] == [
        {"events": [{"finish": "a/old-0"}, {"finish": "a/old-1"}]}
    ]
