import gzip
import json

import pytest

from dashboard.viewer.examples import EXAMPLES
from replay.cli import main
from scheduler_core.analysis.experiments.edits import SetField, SetQuota
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.proof import Prover
from scheduler_core.analysis.experiments.fixes.search import FixSearch
from scheduler_core.analysis.experiments.fixes.suggest import NothingToFix, search_to_admit, suggest
from scheduler_core.analysis.findings import same_problem
from scheduler_core.intake.writing import documents
from tests.kit.kueue import (
    GPU,
    cluster,
    cluster_queue,
    cohort,
    configuration,
    dump,
    fair_sharing_loop,
    local_queue,
    queue,
    report,
    running,
    workload,
)
from tests.kit.patches import patched
from tests.kit.paths import SAMPLES
from tests.kit.reading import read_dump

LOOPS = [
    json.loads(line) for line in gzip.decompress((SAMPLES / "whatif/looping-dumps.jsonl.gz").read_bytes()).splitlines()
]


def identity(document):
    metadata = {} if document["kind"] == "Configuration" else document.get("metadata", {})
    return document["kind"], metadata.get("namespace"), metadata.get("name")


def replaced(items, changed):
    return read_dump({"kind": "List", "items": list({identity(each): each for each in [*items, *changed]}.values())})


def loops(source):
    return [finding for finding in report(source).findings if finding.kind == "preemption-loop"]


def fixes(source, kind):
    return next(each for each in suggest(source, report(source)).findings if each.kind == kind).fixes


def admitting(source, name):
    return [fix.summary for fix in search_to_admit(source, name).run().fixes]


@pytest.mark.parametrize("document", LOOPS, ids=range(len(LOOPS)))
def test_both_the_documents_and_the_command_of_every_fix_end_a_loop(document):
    found = fixes(read_dump(document), "preemption-loop")

    assert len(found) >= 3
    for fix in found:
        by_documents, by_command = replaced(document["items"], fix.documents), patched(document["items"], fix.command)
        assert loops(by_documents) == [], fix.summary
        assert report(by_command).cycles == report(by_documents).cycles, fix.command
        assert "Scenario" not in [each["kind"] for each in fix.documents]


def test_the_fair_sharing_loop_gets_gentle_fixes_smallest_first():
    found = {fix.summary: fix for fix in fixes(fair_sharing_loop(), "preemption-loop")}

    assert list(found) == [
        "Lower the weight of ClusterQueue research from 1 to 0.8.",
        "Lower the priority of research/pretrain from 1000 to 0.",
        "Set preemptionStrategies to [LessThanOrEqualToFinalShare].",
        "Turn on the feature gate PrioritizePreemptorWorkloads.",
        "Change reclaimWithinCohort of ClusterQueue research from Any to LowerPriority.",
        "Move a nominalQuota of 1 GPU (default) from Cohort org to ClusterQueue product.",
        "Raise the nominalQuota of ClusterQueue product by 1 GPU (default).",
    ]
    assert found["Turn on the feature gate PrioritizePreemptorWorkloads."].side_effects[:2] == [
        "research/pretrain gets to run.",
        "product/ranker is evicted, and left waiting.",
    ]


def test_giving_up_a_workload_comes_after_everything_else():
    source = cluster(
        configuration(waitForPodsReady={"timeout": "10s", "requeuingStrategy": {"backoffMaxSeconds": 60}}),
        queue("team", 4),
        workload("team/stuck", 4),
        neverReady=["team/stuck"],
    )

    assert [fix.summary.split(",")[0] for fix in fixes(source, "preemption-loop")] == [
        "Set backoffLimitCount to 3",
        "Deactivate team/stuck.",
    ]


def test_a_change_that_starts_a_loop_is_no_cure():
    calm = [each for each in documents(fair_sharing_loop()) if identity(each)[::2] != ("ClusterQueue", "research")]
    source = replaced(
        calm, [cluster_queue("research", 0, cohort="org", within="LowerPriority"), workload("product/small", 2)]
    )
    base = Baseline(source)
    room = SetQuota("ClusterQueue", "product", "default", GPU, "nominalQuota", 1)
    reclaim = SetField("ClusterQueue", "research", "reclaimWithinCohort", "Any")
    after = base.trial(base.change(base.setting(reclaim)))

    assert base.before.loops == [] and after.loops != []
    assert not Goal(workload="research/sweep").is_met(base.before, after)
    assert Goal(workload="research/sweep").is_met(base.before, base.trial(base.change(base.setting(room))))


def test_a_loop_that_is_only_put_off_past_the_last_cycle_is_not_cured():
    undo = {"at": 50, "apply": cluster_queue("research", 0, cohort="org", reclaim="Any", within="LowerPriority")}
    blocked = queue("busy", 0, queueingStrategy="StrictFIFO"), workload("busy/head", 1)  # It keeps cycles coming.

    def cure(**scenario):
        base = Baseline(fair_sharing_loop(*blocked, maxCycles=20, **scenario))
        lighter = base.setting(SetField("ClusterQueue", "research", "weight", "0.5"))
        return Prover(base, Goal(base.before.loops[0]), 10**6).verdict(lighter)

    assert cure() == "yes"
    assert cure(events=[undo]) == "no"


def test_a_replay_that_is_cut_short_shows_no_cure():
    waiting = {"timeout": "10s", "requeuingStrategy": {"backoffMaxSeconds": 5, "backoffLimitCount": 10**9}}
    items = (
        configuration(waitForPodsReady=waiting),
        queue("a", 1),
        workload("a/stuck", 1),
        queue("b", 0),
        workload("b/job", 1),
    )
    base = Baseline(cluster(*items, neverReady=["a/stuck"], cycleCap=20))
    room = base.setting(SetQuota("ClusterQueue", "b", "default", GPU, "nominalQuota", 1))

    assert Prover(base, Goal(workload="b/job"), 10**6).verdict(room) == "not shown"


def test_a_change_that_kueue_would_reject_is_no_cure():
    base = Baseline(cluster(queue("team", 1), workload("team/big", 2)))

    def cure(*more):
        larger = base.setting(SetQuota("ClusterQueue", "team", "default", GPU, "nominalQuota", 2), *more)
        return Prover(base, Goal(workload="team/big"), 10**6).verdict(larger)

    assert cure() == "yes"
    assert cure(SetField("ClusterQueue", "team", "borrowWithinCohort", "LowerPriority")) == "no"


def test_a_blocked_queue_is_first_offered_best_effort():
    source = cluster(
        queue("team", 8, queueingStrategy="StrictFIFO"),
        running("team/old", 6),
        workload("team/big", 4, age=50),
        workload("team/small", 2, age=40),
    )
    first, *others = fixes(source, "head-of-line-blocking")

    assert (
        first.command
        == """kubectl patch clusterqueue/team --type=merge -p '{"spec":{"queueingStrategy":"BestEffortFIFO"}}'"""
    )
    assert first.side_effects[:2] == ["team/small gets to run.", "team/big is left waiting."]
    assert "Raise the nominalQuota of ClusterQueue team by 2 GPUs (default)." in [each.summary for each in others]


def test_a_pending_job_gets_the_least_that_admits_it():
    source = cluster(
        cohort("org", 50), queue("team", 4, cohort="org", limits={"borrowingLimit": 2}), workload("team/big", 13)
    )

    assert admitting(source, "big") == [
        "Raise the borrowingLimit of ClusterQueue team by 7 GPUs (default).",
        "Move a nominalQuota of 7 GPUs (default) from Cohort org to ClusterQueue team.",
        "Raise the nominalQuota of ClusterQueue team by 7 GPUs (default).",
    ]


def test_a_pending_job_may_need_its_neighbour_to_lend_more():
    source = cluster(
        queue("team", 1, cohort="org"),
        queue("idle", 9, cohort="org", limits={"lendingLimit": 1}),
        workload("team/big", 5),
    )

    assert admitting(source, "big")[0] == "Raise the lendingLimit of ClusterQueue idle by 3 GPUs (default)."


def test_preemption_is_offered_with_whom_it_evicts():
    source = cluster(queue("team", 4), running("team/old", 4), workload("team/urgent", 4, priority=9))
    waiting, first, *_ = search_to_admit(source, "urgent").run().fixes

    assert waiting.summary == "Wait until team/old finishes."
    assert first.summary == "Change withinClusterQueue of ClusterQueue team from Never to LowerPriority."
    assert first.side_effects[0] == "team/old is evicted, and left waiting."


def test_all_that_stands_in_a_jobs_way_is_cleared_at_once():
    def held(gpu):
        picky = cluster_queue("team", 4, namespaceSelector={"matchLabels": {"tier": "gold"}})
        return cluster(picky, local_queue("team", stopPolicy="Hold"), workload("team/job", gpu))

    release = "Change stopPolicy of LocalQueue team/jobs from Hold to None"
    label = "label namespace team with tier=gold, which ClusterQueue team selects"
    assert admitting(held(4), "job") == [f"{release} and {label}."]
    assert admitting(held(5), "job") == [
        f"{release}, {label} and raise the nominalQuota of ClusterQueue team by 1 GPU (default)."
    ]


def test_there_is_nothing_to_fix_for_a_job_that_gets_to_run():
    with pytest.raises(NothingToFix, match="team/job is admitted in cycle 1, with no change at all"):
        search_to_admit(cluster(queue("team", 4), workload("team/job", 1)), "job")


def test_a_large_cluster_gets_the_same_fixes_for_little_more():
    crowd = [queue("crowd", 300), *(running(f"crowd/w{n}", 1) for n in range(250))]
    small, large = (Baseline(fair_sharing_loop(*more)) for more in ([], crowd))
    found = [FixSearch(base, Goal(base.before.loops[0])).run() for base in (small, large)]

    assert [fix.summary for fix in found[1].fixes] == [fix.summary for fix in found[0].fixes]
    assert found[1].cost < 25 * large.before.cost


def test_a_small_budget_is_kept_to_and_owned_up_to():
    base = Baseline(fair_sharing_loop())
    generous, frugal = (FixSearch(base, Goal(base.before.loops[0]), budget).run() for budget in (10**6, 100))

    assert frugal.cost < generous.cost / 3
    assert "could not be tried" in frugal.note and "could not" not in generous.note


def test_the_result_does_not_depend_on_how_the_work_is_shared_out():
    source = fair_sharing_loop()

    def search():
        return FixSearch(Baseline(source), Goal(loops(source)[0]))

    assert search().run(lambda families: [search().attempt(each) for each in reversed(families)]) == search().run()


def test_a_recorded_loop_is_cured_where_it_began():
    found = fixes(EXAMPLES["recorded-loop"].cluster(), "preemption-loop")

    assert "Set preemptionStrategies to [LessThanOrEqualToFinalShare]." in [fix.summary for fix in found]


def test_a_finding_about_pods_is_cured_by_its_documents():
    source = EXAMPLES["volcano-serial-binds"].cluster()
    finding = suggest(source, report(source)).findings[0]
    after = report(replaced(documents(source), finding.fixes[0].documents))

    assert finding.kind == "serialized-binds"
    assert not any(same_problem(finding, each) for each in after.findings)


def test_a_finding_without_a_fix_is_said_to_have_none(tmp_path, capsys):
    floor = {"limits": [{"type": "Container", "min": {GPU: 2}}]}
    limits = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "floor", "namespace": "team"},
        "spec": floor,
    }
    items = limits, queue("team", 4), workload("team/job", 1)
    (tmp_path / "dump.json").write_text(json.dumps(dump(*items)))

    assert main(["replay", "--suggest", "--json", str(tmp_path / "dump.json")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["findings"][0]["fixes"] == []
    assert printed["assumptions"][-1].startswith('No fix was found for "team/job can never run". Tried ')
