import copy
import gzip
import json
import shlex

import pytest
import yaml

from dashboard.viewer.examples import EXAMPLES
from replay.cli import main
from scheduler_core.analysis.experiments.edits import Proposal, SetField, SetQuota
from scheduler_core.analysis.experiments.fixes.bench import Bench
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.levers import switch
from scheduler_core.analysis.experiments.fixes.patches import commands_for
from scheduler_core.analysis.experiments.fixes.pulling import Pull
from scheduler_core.analysis.experiments.fixes.search import Search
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


def patched(items, command):
    """What the API server would make of these lines, for the few forms that fixes use."""
    items = copy.deepcopy(items)
    snippet = "\n".join(line[4:] for line in command.splitlines() if line.startswith("#   "))
    merge(next(each for each in items if each["kind"] == "Configuration"), yaml.safe_load(snippet) or {})
    for words in map(shlex.split, command.splitlines()):
        if words[:2] != ["kubectl", "patch"]:
            continue
        resource, name = words[2].split("/")
        kind = {"workloads.kueue.x-k8s.io": "workload"}.get(resource, resource)
        namespace = next((word.partition("=")[2] for word in words if word.startswith("--namespace=")), None)
        (item,) = [each for each in items if (each["kind"].lower(), *identity(each)[1:]) == (kind, namespace, name)]
        if "--type=merge" in words:
            merge(item, json.loads(words[-1]))
            continue
        for step in json.loads(words[-1]):
            *parents, leaf = step["path"].split("/")[1:]
            holder = item
            for part in parents:
                holder = holder[int(part) if isinstance(holder, list) else part]
            assert step["op"] == "add" or holder[leaf] == step["value"]
            holder[leaf] = step["value"]
    return read_dump({"kind": "List", "items": items})


def merge(target, patch):
    for key, value in patch.items():
        if isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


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
    bench = Bench(source)
    room = SetQuota("ClusterQueue", "product", "default", GPU, "nominalQuota", 1)
    reclaim = SetField("ClusterQueue", "research", "reclaimWithinCohort", "Any")
    after = bench.outcome([reclaim.applied_to(bench.objects[reclaim.target])])

    assert bench.before.loops == [] and after.loops != []
    assert not Goal(workload="research/sweep").is_met(bench.before, after)
    assert Goal(workload="research/sweep").is_met(
        bench.before, bench.outcome([room.applied_to(bench.objects[room.target])])
    )


def test_a_loop_that_is_only_put_off_past_the_last_cycle_is_not_cured():
    undo = {"at": 50, "apply": cluster_queue("research", 0, cohort="org", reclaim="Any", within="LowerPriority")}
    blocked = queue("busy", 0, queueingStrategy="StrictFIFO"), workload("busy/head", 1)  # It keeps cycles coming.

    def cure(**scenario):
        bench = Bench(fair_sharing_loop(*blocked, maxCycles=20, **scenario))
        lever = switch("weight", 0, SetField("ClusterQueue", "research", "weight", "0.5"))
        return Pull(bench, Goal(bench.before.loops[0]), lever, 10**6).explore()

    assert cure() is not None
    assert cure(events=[undo]) is None


def test_a_change_that_kueue_would_reject_is_no_cure():
    bench = Bench(cluster(queue("team", 1), workload("team/big", 2)))

    def cure(*more):
        lever = switch("quota", 0, SetQuota("ClusterQueue", "team", "default", GPU, "nominalQuota", 2), *more)
        return Pull(bench, Goal(workload="team/big"), lever, 10**6).explore()

    assert cure() is not None
    assert cure(SetField("ClusterQueue", "team", "borrowWithinCohort", "LowerPriority")) is None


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
    first = search_to_admit(source, "urgent").run().fixes[0]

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
    small, large = (Bench(fair_sharing_loop(*more)) for more in ([], crowd))
    found = [Search(bench, Goal(bench.before.loops[0])).run() for bench in (small, large)]

    assert [fix.summary for fix in found[1].fixes] == [fix.summary for fix in found[0].fixes]
    assert found[1].cost < 25 * large.before.cost


def test_a_small_budget_is_kept_to_and_owned_up_to():
    bench = Bench(fair_sharing_loop())
    generous, frugal = (Search(bench, Goal(bench.before.loops[0]), budget).run() for budget in (10**6, 100))

    assert frugal.cost < generous.cost / 3
    assert "could not be tried" in frugal.note and "could not" not in generous.note


def test_the_result_does_not_depend_on_how_the_work_is_shared_out():
    source = fair_sharing_loop()

    def search():
        return Search(Bench(source), Goal(loops(source)[0]))

    assert (
        search().run(lambda errands: search().attempt(errands[1::2]) + search().attempt(errands[::2])) == search().run()
    )


def test_a_recorded_loop_is_cured_where_it_began():
    found = fixes(EXAMPLES["recorded-loop"].cluster(), "preemption-loop")

    assert "Set preemptionStrategies to [LessThanOrEqualToFinalShare]." in [fix.summary for fix in found]


def test_a_finding_about_pods_is_cured_by_its_documents():
    source = EXAMPLES["volcano-serial-binds"].cluster()
    finding = suggest(source, report(source)).findings[0]
    after = report(replaced(documents(source), finding.fixes[0].documents))

    assert finding.kind == "serialized-binds"
    assert not any(same_problem(finding, each) for each in after.findings)


def test_a_name_stays_one_word_of_the_command():
    name = "--all; echo `x` 'q'"
    bench = Bench(cluster(cluster_queue(name, 1)))
    command = commands_for([Proposal("", (SetField("ClusterQueue", name, "weight", 2),))], bench.objects)

    assert shlex.split(command)[:4] == ["kubectl", "patch", f"clusterqueue/{name}", "--type=merge"]


def test_a_finding_without_a_fix_is_said_to_have_none(tmp_path, capsys):
    picky = {"nodeSelector": {"pool": "gpu"}}
    flavor = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "default"}}
    items = flavor | {"spec": {"nodeLabels": {"pool": "cpu"}}}, queue("team", 4), workload("team/job", 1, pod=picky)
    (tmp_path / "dump.json").write_text(json.dumps(dump(*items)))

    assert main(["replay", "--suggest", "--json", str(tmp_path / "dump.json")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["findings"][0]["fixes"] == []
    assert printed["assumptions"][-1].startswith('No fix was found for "team/job can never run". Tried ')
