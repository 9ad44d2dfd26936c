"""What no recorded answer covers, from Kueue's documentation and source."""

import pytest

from scheduler_core.objects.workloads import REPLACED_ON_EVICTION
from tests.kit.kueue import (
    GPU,
    admissions,
    cluster,
    cluster_queue,
    cohort,
    configuration,
    fair_sharing_loop,
    local_queue,
    queue,
    report,
    running,
    story,
    workload,
)

BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
HISTORY = configuration(admissionFairSharing={"usageHalfLifeTime": "100s", "usageSamplingInterval": "10s"})


def used(name, gpus, **spec):
    status = {"fairSharing": {"admissionFairSharingStatus": {"consumedResources": {GPU: gpus}}}}
    return local_queue("a", name, status=status, **spec)


def names(cluster):
    return [name for _, name in admissions(cluster)]


@pytest.mark.parametrize(
    ("weight", "scope", "first"),
    [(1, BY_USAGE, "light"), (10, BY_USAGE, "heavy"), (1, {}, "heavy")],
    ids=["less usage beats priority", "usage is divided by the weight", "only where the queue asks for it"],
)
def test_the_local_queue_that_has_used_least_goes_first(weight, scope, first):
    queues = [cluster_queue("a", 1, **scope), used("heavy", 8, fairSharing={"weight": weight}), used("light", 2)]
    jobs = [workload("a/heavy", 1, priority=9, queueName="heavy"), workload("a/light", 1, queueName="light")]

    assert names(cluster(HISTORY, queues, jobs)) == [first]


def test_the_entry_penalty_makes_local_queues_take_turns():
    jobs = [
        workload(f"a/{team}{n}", 1, age=age - n, queueName=team) for team, age in (("x", 90), ("y", 9)) for n in (1, 2)
    ]

    assert names(cluster(HISTORY, cluster_queue("a", 4, **BY_USAGE), used("x", 0), used("y", 0), jobs))[:2] == [
        "x1",
        "y1",
    ]


@pytest.mark.parametrize(("seconds", "first"), [(90, "busy"), (110, "idle")])
def test_old_usage_fades_by_half_lives_while_running_work_counts(seconds, first):
    """idle starts at 4 and halves. busy runs 4 GPUs from 0. They cross at one half-life."""
    queues = [cluster_queue("a", 4, **BY_USAGE), used("idle", 4), used("busy", 0)]
    jobs = [
        running("a/now", 4, queueName="busy"),
        *(workload(f"a/{name}", 4, queueName=name) for name in ("idle", "busy")),
    ]

    assert names(cluster(HISTORY, queues, jobs, runSeconds={"a/now": seconds})) == [first]


def test_victims_come_first_from_the_local_queue_that_has_used_most():
    queues = [cluster_queue("a", 2, within="LowerPriority", **BY_USAGE), used("heavy", 8), used("light", 0)]
    holders = [running("a/heavy", 1, priority=5, queueName="heavy"), running("a/light", 1, queueName="light")]
    result = report(cluster(HISTORY, queues, holders, workload("a/urgent", 1, priority=9, queueName="light")))

    assert result.cycles[0].entries[0].targets == {"a/heavy": "InClusterQueue"}


@pytest.mark.parametrize(("blocks", "second"), [(True, 32), (False, 0)])
def test_block_admission_holds_every_queue_until_unready_pods_are_gone(blocks, second):
    config = configuration(waitForPodsReady={"timeout": "30s", "blockAdmission": blocks})
    jobs = [workload("a/stuck", 1, priority=1), workload("b/other", 1)]
    result = cluster(config, queue("a", 1), queue("b", 1), jobs, neverReady=["a/stuck"], maxCycles=2)

    assert admissions(result)[:2] == [(0, "stuck"), (second, "other")]


def test_hold_and_drain_evicts_and_lifting_it_requeues():
    events = [
        {"at": 5, "apply": cluster_queue("a", 1, stopPolicy="HoldAndDrain")},
        {"at": 20, "apply": cluster_queue("a", 1)},
    ]
    happened = story(cluster(queue("a", 1), running("a/job", 1), events=events))

    assert happened[:2] == [(5, "job", "evicting", "ClusterQueueStopped"), (7, "job", "waiting")]
    assert happened[-1] == (20, "job", "running")


def test_a_held_local_queue_keeps_what_runs_and_admits_nothing_until_it_opens():
    queues = [cluster_queue("a", 2), local_queue("a", stopPolicy="Hold")]
    result = cluster(queues, running("a/old", 1), workload("a/new", 1), events=[{"at": 9, "apply": local_queue("a")}])

    assert admissions(result) == [(9, "new")]
    assert report(result).final.running == ["a/new", "a/old"]


def test_queues_under_a_cohort_cycle_admit_nothing_until_it_is_broken():
    cohorts = [cohort("x", parent="y"), cohort("y", parent="x")]
    result = cluster(cohorts, queue("a", 1, cohort="x"), workload("a/job", 1), events=[{"at": 7, "apply": cohort("y")}])

    assert admissions(result) == [(7, "job")]


def test_a_queue_that_is_being_deleted_admits_nothing():
    items = queue("a", 1)
    items[0]["metadata"]["deletionTimestamp"] = "2026-01-01T11:00:00Z"

    assert admissions(cluster(items, workload("a/job", 1))) == []


def test_reclaimable_pods_no_longer_hold_quota():
    half_done = running("a/old", 1, count=4)
    half_done["status"]["reclaimablePods"] = [{"name": "main", "count": 2}]

    assert names(cluster(queue("a", 4), half_done, workload("a/two", 2), workload("a/more", 1, age=1))) == ["two"]


@pytest.mark.parametrize(("is_pod", "next_in"), [(True, "second"), (False, "victim")])
def test_an_evicted_deployment_pod_goes_to_the_back_of_the_line(is_pod, next_in):
    victim = running("a/victim", 1)
    victim["metadata"]["annotations"] = {REPLACED_ON_EVICTION: "true"} if is_pod else {}
    jobs = [victim, workload("a/urgent", 1, priority=9), workload("a/second", 1)]

    assert names(cluster(queue("a", 1, within="LowerPriority"), jobs, runSeconds={"a/urgent": 5})) == [
        "urgent",
        next_in,
    ]


def test_a_new_configuration_takes_effect_when_it_lands():
    gentler = configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare"]})
    evictions = [
        each for each in story(fair_sharing_loop(events=[{"at": 10, "apply": gentler}])) if each[2] == "evicting"
    ]

    assert [each[0] for each in evictions] == [0, 3, 6, 9]


def test_checking_victims_again_after_fill_back_would_prevent_the_loop():
    result = report(fair_sharing_loop(remedies=["recheck-after-fill-back"]))

    assert (result.ending, result.final.waiting) == ("settled", ["research/pretrain"])
    assert any("Not Kueue's behaviour" in line for line in result.assumptions)


@pytest.mark.parametrize(("order", "winner"), [(0, "one"), (1, "two")])
def test_a_tie_goes_by_name_unless_another_order_is_asked_for(order, winner):
    queues = queue("a", 0, cohort="org") + queue("b", 0, cohort="org")

    assert names(cluster(cohort("org", 1), queues, workload("a/one", 1), workload("b/two", 1), tieOrder=order)) == [
        winner
    ]
