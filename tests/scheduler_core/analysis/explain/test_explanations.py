import gzip
import json
import random

import pytest
from msgspec.structs import replace

from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.run import run
from scheduler_core.text.links import plain
from tests.kit.explanations import ask, lead, notes, section, ways
from tests.kit.kueue import (
    admissions,
    cluster,
    cohort,
    fair_sharing_loop,
    flavor,
    local_queue,
    queue,
    running,
    workload,
)
from tests.kit.paths import SAMPLES
from tests.kit.reading import read_dump


def test_a_preemptor_is_shown_each_step_of_its_search():
    explanation = ask(fair_sharing_loop(), "pretrain", 1)

    assert lead(explanation) == (
        "pretrain needs 5 GPUs in flavor default, with only 1 available, so it preempts ranker (6 GPUs): "
        "under fair sharing research would have a share of 500 once it is admitted, while product has 600."
    )
    assert [line.partition(":")[0] for line in section(explanation, "Search for victims")[2:]] == [
        "Trying the strategy LessThanOrEqualToFinalShare.",
        "Takes sweep (3 GPUs, priority 0)",
        "Passes over ranker",
        "Trying the strategy LessThanInitialShare.",
        "Takes ranker (6 GPUs, priority 1,000)",
        "Fill-back returns sweep",
    ]


def test_a_victim_learns_who_took_it_and_that_fill_back_made_it_unfair():
    explanation = ask(fair_sharing_loop(), "ranker", 1)

    assert lead(explanation).startswith("ranker was preempted in cycle 1 by pretrain, which needs 5 GPUs")
    assert "raised the preemptor's share from 500 to 800, against 600" in notes(explanation)


def test_a_victim_learns_why_it_went_and_not_its_neighbour():
    holders = [running("a/young", 2, age=100), running("a/old", 2, age=400)]

    explanation = ask(
        cluster(queue("a", 4, within="LowerPriority"), holders, workload("a/urgent", 2, priority=9)), "young", 1
    )

    assert notes(explanation).endswith("it came first; next in its queue is old, which was admitted 5 min earlier.")
    assert section(explanation, "The preemptor's search")[-1] == "The search ended before it came to old."


def test_a_spared_workload_learns_that_it_was_nearly_taken():
    assert "pretrain chose it as a victim, and fill-back returned it" in notes(ask(fair_sharing_loop(), "sweep", 1))


def test_a_skipped_head_is_shown_the_shares_that_were_compared():
    explanation = ask(fair_sharing_loop(evictionSeconds=0, requeueSeconds=0), "pretrain", 2)

    assert "ranker went first (with a share of 600 against 800) and left 1" in lead(explanation)
    assert section(explanation, "Order in the cycle")[-2:] == ["ranker | product | 600", "pretrain | research | 800"]


def test_a_folded_cycle_is_explained_like_the_one_that_it_repeats():
    replay = run(fair_sharing_loop(evictionSeconds=0, requeueSeconds=0, maxCycles=100_000))

    assert replay.timeline.folds
    assert lead(ask(replay, "pretrain", 90_001)) == lead(ask(replay, "pretrain", 1))
    assert lead(ask(replay, "ranker", 90_001)).startswith("ranker was preempted in cycle 90,001 by pretrain")


def test_a_borrowing_limit_is_named_and_its_raise_is_proven():
    source = cluster(
        queue("small", 2, cohort="org", limits={"borrowingLimit": 2}),
        queue("big", 20, cohort="org"),
        running("small/old", 3),
        workload("small/new", 2),
    )
    explanation = ask(source, "new")

    assert section(explanation, "Flavors tried")[1:] == [
        "GPUs | 2 | 1 | 2 | 3 | 1",
        "The limit is the borrowingLimit of ClusterQueue small: it may use its own 2 GPUs and 2 borrowed, and uses 3.",
    ]
    assert "Raise the borrowingLimit of ClusterQueue small by 1 GPU (default)." in ways(source, "new")


def test_the_limit_of_a_cohort_higher_up_is_named():
    capped = cohort("lab", 4, parent="org")
    capped["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = 1

    explanation = ask(cluster(cohort("org", 50), capped, queue("a", 0, cohort="lab"), workload("a/big", 8)), "big")

    assert lead(explanation).endswith("ClusterQueue a can never give it more than 5.")
    assert section(explanation, "Flavors tried")[-1].startswith("The limit is the borrowingLimit of cohort lab")


def test_idle_quota_is_traced_to_a_lending_limit():
    source = cluster(
        queue("owner", 8, cohort="org", limits={"lendingLimit": 2}),
        queue("guest", 0, cohort="org"),
        workload("guest/job", 4),
    )
    explanation = ask(source, "job")

    assert section(explanation, "Flavors tried")[-1].endswith("The lendingLimit of owner keeps another 6 idle.")
    assert "Raise the lendingLimit of ClusterQueue owner by 2 GPUs (default)." in ways(source, "job")


def lent_out(reclaim="Never", gpu=4, **scenario):
    return cluster(
        queue("owner", gpu, cohort="org", reclaim=reclaim),
        queue("guest", 0, cohort="org"),
        running("guest/one", 2),
        running("guest/two", 2),
        workload("owner/job", 3),
        **scenario,
    )


def test_an_owner_that_cannot_reclaim_is_told_the_policy():
    explanation = ask(lent_out(), "job")

    assert lead(explanation).endswith("since ClusterQueue owner has reclaimWithinCohort: Never.")
    assert "uses 0 of its nominal 4 GPUs, so others have borrowed what it needs" in notes(explanation)


def test_each_way_that_is_offered_does_admit_it_in_a_whole_replay():
    assert ways(lent_out(), "job")[:3] == [
        "Wait until guest/one and guest/two finish.",
        "Change reclaimWithinCohort of ClusterQueue owner from Never to Any.",
        "Raise the nominalQuota of ClusterQueue owner by 3 GPUs (default).",
    ]
    for changed in (lent_out(runSeconds={"guest/one": 5, "guest/two": 5}), lent_out(gpu=7), lent_out(reclaim="Any")):
        assert "job" in [name for _, name in admissions(changed)]
    assert admissions(lent_out(gpu=6)) == admissions(lent_out(runSeconds={"guest/one": 5})) == []


def test_a_change_that_would_not_help_is_not_offered_alone():
    source = cluster(queue("a", 4), running("a/old", 4, priority=9), workload("a/new", 2, priority=1))

    assert ways(source, "new") == [
        "Wait until a/old finishes.",
        "Raise the nominalQuota of ClusterQueue a by 2 GPUs (default).",
        "Change withinClusterQueue of ClusterQueue a from Never to LowerPriority and raise the priority of "
        "a/new from 1 to 10.",
    ]


def test_a_workload_that_is_not_the_head_yet_sees_what_stands_in_front():
    explanation = ask(
        cluster(queue("a", 8), workload("a/urgent", 1, priority=9), workload("a/old", 2, age=90), workload("a/new", 1)),
        "new",
        1,
    )

    assert lead(explanation).endswith("tries one workload a cycle, and this turn went to urgent.")
    assert section(explanation, "In front of it")[1:] == ["1. old | 2 GPUs | 0", "2. new | 1 GPU | 0"]


def test_a_workload_from_a_barred_namespace_is_not_blamed_for_blocking_a_strict_queue():
    selector = {"matchLabels": {"kubernetes.io/metadata.name": "a"}}
    strict = queue("a", 4, queueingStrategy="StrictFIFO", namespaceSelector=selector)
    stranger = [local_queue("b", cluster_queue="a"), workload("b/stranger", 1, age=300)]

    explanation = ask(cluster(strict, stranger, workload("a/huge", 8, age=200), workload("a/small", 1)), "small")

    assert lead(explanation).startswith("small waits behind huge, which cannot be admitted")


def test_a_running_workload_is_told_why_it_got_its_flavor():
    explanation = ask(
        cluster(flavor("spot"), queue("a", {"default": 2, "spot": 8}), running("a/old", 1), workload("a/new", 2)), "new"
    )

    assert notes(explanation) == "It gets flavor spot because it needs 2 GPUs in flavor default, with only 1 available."


def test_the_story_runs_from_submission_to_the_end():
    arrival = {"at": 5, "apply": workload("a/urgent", 4, priority=9)}
    replay = run(
        cluster(
            queue("a", 4, within="LowerPriority"), workload("a/job", 4), events=[arrival], runSeconds={"a/urgent": 10}
        )
    )

    assert [line.partition(": ")[2] for line in section(ask(replay, "job"), "Its story")] == [
        "it is waiting.",
        "it is admitted.",
        "it is preempted by urgent.",
        "it is back in its queue.",
        "it does not fit, and cannot preempt enough to make room.",
        "it is admitted.",
        "evicted once. Then the replay ends, since nothing else is due.",
    ]
    assert lead(ask(replay, "urgent", 1)) == "urgent does not exist yet: it is submitted at 5 s."


def test_a_replay_with_no_cycles_still_has_answers():
    source = cluster(queue("a", 4, stopPolicy="Hold"), workload("a/job", 1))

    assert "it is stopped" in lead(ask(source, "job"))
    assert ways(source, "job") == ["Change stopPolicy of ClusterQueue a from Hold to None."]


def test_a_stored_decision_that_the_engine_no_longer_makes_is_kept_and_flagged():
    replay = run(cluster(queue("a", 4), workload("a/job", 4)))
    replay.cluster = cluster(queue("a", 2), workload("a/job", 4))

    explanation = ask(replay, "job", 1)

    assert lead(explanation) == "job was a head in cycle 1, with the outcome: admitted with 4 GPUs in flavor default."
    assert "does not give what the stored trace has" in plain(explanation.warnings[0])


def test_a_replay_without_its_objects_says_that_it_has_no_evidence():
    replay = run(cluster(queue("a", 4), workload("a/job", 4)))
    replay.cluster = replace(replay.cluster, objects=())

    assert "no evidence" in ask(replay, "job", 1).warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_deciding_again_agrees_with_the_trace_on_generated_clusters(seed):
    chance = random.Random(seed)
    for line in chance.sample(gzip.decompress((SAMPLES / "kueue-answers.jsonl.gz").read_bytes()).splitlines(), 12):
        replay = run(read_dump(json.loads(line)["dump"]))
        heads = [
            (entry.workload, frame.cycle.cycle)
            for frame in replay.frames
            if frame.cycle
            for entry in frame.cycle.entries
        ]
        others = [(key, None) for key in replay.timeline.lanes]
        for key, cycle in chance.sample(heads, min(len(heads), 6)) + others[-4:]:
            assert explain(replay, key, cycle).warnings == [], (key, cycle)
