"""The two built-in examples of the node layer, with their what-ifs."""

from collections import Counter
from functools import cache

import msgspec
import pytest
from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import Replace, SetScenario
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.fixes.search import FixSearch
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.placement.explaining import explain_pod
from scheduler_core.analysis.placement.history import history_of
from scheduler_core.analysis.placement.summary import pod_sections
from scheduler_core.analysis.run import replay, run
from scheduler_core.intake import read_object
from scheduler_core.intake.redaction.redactor import redact
from scheduler_core.text.links import plain
from tests.kit.nodes import attempts, deployment, example, finding, findings, node, play, played, pods, scale_ups

ARGO, VOLCANO = "argo-preferred-affinity", "volcano-serial-binds"
FIVE = ["pool-var", "pool-var-b2-120", "pool-var-c2-120", "pool-var-c2-60", "pool-var-r2-120"]


@cache
def presets_of(name):
    return one_click(example(name), replay(example(name)).findings)


def what_if(name, *phrases, **fields):
    edits = [next(each for each in presets_of(name) if phrase in each.summary).edits for phrase in phrases]
    return played(fork(example(name), (*(edit for each in edits for edit in each), SetScenario(fields))).cluster)


def options(history):
    return [option.group for option in history.scans[0][1].options if not option.skipped]


def unplaced(history):
    return [life.name for life in history.latest() if life.bound is None]


def test_the_workflow_makes_98_pods_in_three_waves():
    assert Counter((life.created.at, life.kin) for life in what_if(ARGO).latest()) == {
        (0, "sleep-large"): 46,
        (0, "sleep-small"): 11,
        (0, "sleep-timer"): 1,
        (490, "sleep-large"): 19,
        (490, "sleep-small"): 11,
        (490, "sleep-timer"): 1,
        (980, "sleep-large"): 9,
    }


def test_the_scheduler_honours_the_affinity_as_one_score_among_several():
    history = what_if(ARGO)
    small = [life for life in history.latest() if life.kin == "sleep-small"][:11]

    assert Counter(life.node.removeprefix("pool-").removesuffix("-node-1") for life in small) == {
        "var-b2-15": 1,
        "var-b2-30": 3,
        "fix-r2-120": 3,
        "var-r2-120": 3,
        "fix": 1,
    }
    assert (
        "pool-var-b2-30-node-1 scores 625 and pool-var-b2-15-node-1 scores 619"
        in explain_pod(history, small[0].key).notes[-1]
    )


def test_no_large_pod_fits_and_the_cpu_count_rises_as_small_pods_land():
    history = what_if(ARGO)
    told = explain_pod(history, history.find("large-1")[0], cycle=1)

    assert told.sections[0].blocks[0].text == "0/9 nodes are available: 1 Insufficient cpu, 9 Insufficient memory."
    assert told.notes[-1].endswith("0/9 nodes are available: 4 Insufficient cpu, 9 Insufficient memory.")


def test_the_autoscaler_draws_among_five_options_and_never_reads_the_weights():
    history = what_if(ARGO)
    scan = history.scans[0][1]

    assert [(o.pods_per_node, o.nodes, round(o.waste, 3)) for o in scan.options if not o.skipped] == [
        (3, 16, 0.611),
        (2, 23, 1.005),
        (2, 23, 1.005),
        (1, 46, 1.005),
        (1, 46, 1.034),
    ]
    assert list(scan.drawn_from) == FIVE
    assert "pool-var-r2-120 (weight 69), which loses 4 in 5 draws" in finding(history, "preference-ignored").summary
    assert scale_ups(what_if(ARGO, "least-waste")) == [(10, "pool-var", 16)]


def test_the_spaces_leave_the_large_pods_pending_next_to_empty_nodes():
    history = what_if(ARGO)

    assert Counter(life.failure for life in history.latest() if life.pending) == {"error": 74}
    assert len(history.scans) == 1
    assert finding(history, "misconfiguration").facts.values == [" pool-var-b2-15", " pool-var"]


def test_without_the_spaces_the_workflow_finishes_and_each_scale_up_is_drawn_anew():
    history = what_if(ARGO, "Remove the spaces from the label values.")

    assert (unplaced(history), list(history.workflows_ended)) == ([], ["dev/pool-preference"])
    assert len({group for _, group, _ in scale_ups(history)}) > 1


@pytest.mark.parametrize("change", ["Reverse the order", "Move the affinity", "any of 5 groups"])
def test_other_weights_or_a_required_list_leave_the_draw_as_it_is(change):
    assert list(what_if(ARGO, change).scans[0][1].drawn_from) == FIVE


def test_the_priority_expander_grows_the_wanted_pool_and_falls_back_at_its_maximum():
    assert scale_ups(what_if(ARGO, "priority expander"))[0] == (10, "pool-var-r2-120", 46)
    assert scale_ups(what_if(ARGO, "priority expander", maxNodes={"pool-var-r2-120": 11}))[:2] == [
        (10, "pool-var-r2-120", 10),
        (20, "pool-var", 12),
    ]


def test_required_affinity_leaves_one_option():
    history = what_if(ARGO, "required affinity for pool-var-r2-120.")

    assert (options(history), scale_ups(history)[0]) == (["pool-var-r2-120"], (10, "pool-var-r2-120", 46))


def test_ten_pods_bind_to_one_node_in_ten_rounds():
    history = what_if(VOLCANO)
    found = finding(history, None)

    assert [msgspec.to_builtins(found.facts)[key] for key in ("cause", "rounds", "attempts", "conflicts")] == [
        "shard",
        10,
        19,
        9,
    ]
    assert "goes from 0 to 10" in found.evidence[0]
    assert "3900m of cpu is free before and 3600m after" in found.evidence[1]
    assert [(pod, result) for _, pod, result in attempts(history)[:4]] == [
        ("batch-pod-0", "ci-worker"),
        ("batch-pod-1", "conflict"),
        ("batch-pod-1", "ci-worker"),
        ("batch-pod-2", "conflict"),
    ]
    assert "one candidate, ci-worker, because of the shard" in plain(
        explain_pod(history, "batch-test/batch-pod-3").lead
    )
    [section] = pod_sections(history_of(run(example(VOLCANO))))

    assert section.blocks[0].text == (
        "Of the 10 pods tried, 10 got a node (1 node in all), the last at 36 ms. "
        "That took 19 attempts, of which 9 ended as Bind conflict."
    )


@pytest.mark.parametrize("change", ["mode to hard", "Remove binpack", "one worker", "scores pack"])
def test_the_conflicts_outlast(change):
    history = what_if(VOLCANO, change)

    assert (history.failures()["conflict"], unplaced(history)) == (9, [])


@pytest.mark.parametrize("change", ["all 4 worker nodes", "mode to none"])
def test_with_more_nodes_each_pod_has_three_candidates_and_the_conflicts_end(change):
    history = what_if(VOLCANO, change)

    assert {len(attempt.candidates) for _, attempt in history.attempts()} == {3}
    assert len({life.node for life in history.latest()}) >= 4
    assert findings(history) == []


@pytest.mark.parametrize(("gap", "bound"), [(13.3, 10), (13.4, 9), (15, 9), (15.1, 8)])
def test_the_reported_account_gives_nine_of_ten_only_for_a_narrow_range_of_delays(gap, bound):
    missed = findings(what_if(VOLCANO, bindSeconds=gap, deadlineSeconds=120), "missed-deadline")

    assert [each.facts.bound for each in missed] == [bound] * (bound < 10)


def test_a_wait_for_each_pod_fails_only_in_one_order_and_a_longer_one_for_the_batch_passes():
    assert "only if a late pod is waited for first" in finding(what_if(VOLCANO, "each pod"), "missed-deadline").summary
    assert findings(what_if(VOLCANO, "whole batch"), "missed-deadline") == []


def test_hard_mode_with_too_little_room_refuses_the_tenth_pod_and_soft_mode_overflows():
    assert finding(what_if(VOLCANO, "only 280m"), "unschedulable-pods").facts.message == (
        "0/5 nodes are unavailable: 1 Insufficient cpu, 4 node isn't in scheduler node shard."
    )
    squeezed = what_if(VOLCANO, "only 280m").cluster
    (soft,) = (each for each in one_click(squeezed, []) if "mode to soft" in each.summary)
    assert unplaced(played(fork(squeezed, soft.edits).cluster)) == []


def test_the_race_sticks_one_pod_unless_it_has_a_second_candidate():
    assert finding(what_if(VOLCANO, "race"), "stuck-bind").workloads == ["batch-test/batch-pod-9"]
    assert unplaced(what_if(VOLCANO, racePod="batch-test/batch-pod-0")) == ["batch-pod-0"]
    assert unplaced(what_if(VOLCANO, "race", "all 4 worker nodes")) == []


@pytest.mark.parametrize(("name", "kind"), [(ARGO, "preference-ignored"), (VOLCANO, "serialized-binds")])
def test_both_fixes_cure_after_being_written_out_and_read_again(name, kind):
    cluster = example(name)
    found = finding(played(cluster), kind)
    base, goal = Baseline(cluster), Goal(found)
    proven = FixSearch(base, goal).run().fixes

    assert len(proven) == 2
    assert not goal.is_met(base.before, base.before)
    for fix in proven:
        assert goal.is_met(base.before, base.trial(Replace(tuple(map(read_object, fix.documents)))))


@pytest.mark.parametrize("name", [ARGO, VOLCANO])
def test_the_order_of_objects_does_not_matter(name):
    cluster = example(name)

    assert replay(replace(cluster, objects=cluster.objects[::-1])) == replay(cluster)


@pytest.mark.parametrize("name", [ARGO, VOLCANO])
def test_redaction_changes_no_decision(name):
    def decisions(history):
        return [(each.at, each.failure, each.feasible, each.tied) for _, each in history.attempts()]

    original, redacted = played(example(name)), played(redact(example(name)))

    assert decisions(redacted) == decisions(original)
    assert [each.kind for each in findings(redacted)] == [each.kind for each in findings(original)]


def test_a_pod_that_the_race_strikes_on_a_retry_still_turns_to_another_candidate():
    four_workers = deployment("agent-scheduler", "--scheduler-worker-count=4")
    burst = pods(3, schedulerName="agent-scheduler")
    history = play(node("a"), node("b"), burst, four_workers, racePod="dev/p02")

    assert [result for _, pod, result in attempts(history) if pod == "p02"] == ["conflict", "already-on-node", "b"]
