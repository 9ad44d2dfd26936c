"""Rare turns in a workload's life, where Kueue's source does something that one would not guess."""

import pytest

from tests.kit.kueue import (
    GPU,
    admissions,
    cluster,
    cluster_queue,
    cohort,
    configuration,
    kueue,
    local_queue,
    queue,
    report,
    running,
    stamp,
    story,
    workload,
)

CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "capacity"}]}}
ACTIVE = {"type": "Active", "status": "True", "lastTransitionTime": stamp(-900)}
CHECK = kueue("AdmissionCheck", "capacity", {"controllerName": "example.com/check"}, status={"conditions": [ACTIVE]})


def pods_ready(timeout, **strategy):
    return configuration(waitForPodsReady={"timeout": f"{timeout}s", "requeuingStrategy": strategy})


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def tries(cluster, key):
    """The seconds at which the workload was a head."""
    cycles = report(cluster, full=True).cycles
    return [cycle.at for cycle in cycles for entry in cycle.entries if entry.workload == key]


def test_a_workload_that_ran_out_of_time_is_deactivated_again_when_someone_reactivates_it():
    job = workload("a/job", 1, maximumExecutionTimeSeconds=5)
    replayed = cluster(queue("a", 1), job, workload("a/huge", 9), events=[{"at": 20, "apply": job}])

    assert admissions(replayed) == [(1, "job")]
    assert tries(replayed, "a/huge")[-1] == 21
    assert report(replayed, full=True).cycles[-1].inadmissible == ["a/huge"]


def test_a_workload_that_kueue_deactivated_is_not_woken_by_an_edit_that_changes_nothing():
    edit = {"at": 20, "apply": workload("a/job", 1, maximumExecutionTimeSeconds=5, active=False)}
    jobs = [workload("a/job", 1, maximumExecutionTimeSeconds=5), workload("a/huge", 9)]

    assert tries(cluster(queue("a", 1), jobs, events=[edit]), "a/huge") == [0, 7, 9]


def test_a_workload_whose_time_was_used_up_while_it_stopped_is_evicted_as_soon_as_it_is_admitted():
    job = workload("a/job", 1, maximumExecutionTimeSeconds=4)
    replayed = cluster(pods_ready(3, backoffBaseSeconds=5), queue("a", 1), job, neverReady=["a/job"])

    assert admissions(replayed) == [(0, "job"), (8, "job")]
    assert (8, "job", "evicting", "MaximumExecutionTimeExceeded") in story(replayed)


def test_a_workload_made_anew_gets_the_check_answers_that_are_left():
    events = [{"at": 10, "delete": "a/job"}, {"at": 20, "apply": workload("a/job", 1)}]
    scenario = {"events": events, "checkAnswers": {"a/job": ["Retry"]}, "checkSeconds": 1}

    replayed = cluster(CHECK, queue("a", 1, **CHECKED), workload("a/job", 1), **scenario)

    assert admissions(replayed) == [(0, "job"), (3, "job"), (20, "job")]


def test_removing_a_check_from_the_queue_admits_those_that_wait_for_it():
    scenario = {"events": [{"at": 5, "apply": cluster_queue("a", 1)}], "checkAnswers": {"a/job": ["Rejected"]}}

    replayed = cluster(CHECK, queue("a", 1, **CHECKED), workload("a/job", 1), checkSeconds=60, **scenario)

    assert story(replayed) == [(0, "job", "reserved"), (5, "job", "running")]


def test_a_reservation_counts_only_for_the_pods_that_an_edit_in_flight_left():
    edit = {"at": 0, "inflight": True, "apply": workload("a/first", 2, count=1, age=90)}
    jobs = [workload("a/first", 2, count=2, age=90), workload("a/second", 2)]

    assert admissions(cluster(queue("a", 4), jobs, events=[edit])) == [(0, "first"), (1, "second")]


def test_a_head_that_is_deleted_in_flight_still_evicts_its_victims():
    jobs = [running("a/low", 1), workload("a/high", 1, priority=9)]
    deletion = {"at": 0, "inflight": True, "delete": "a/high"}

    replayed = cluster(queue("a", 1, within="LowerPriority"), jobs, events=[deletion])

    assert admissions(replayed) == [(2, "low")]


def test_a_head_that_is_deactivated_in_flight_is_judged_as_it_was_and_then_frees_its_quota():
    edit = {"at": 0, "inflight": True, "apply": workload("a/first", 2, age=90, active=False)}
    jobs = [workload("a/first", 1, age=90), workload("a/second", 1)]

    assert admissions(cluster(queue("a", 1), jobs, events=[edit])) == [(0, "first"), (1, "second")]


def test_reopening_a_local_queue_cuts_a_backoff_short():
    events = [{"at": 10, "apply": local_queue("a", stopPolicy="Hold")}, {"at": 12, "apply": local_queue("a")}]
    items = [pods_ready(3, backoffBaseSeconds=100), *queue("a", 1), workload("a/job", 1)]

    assert admissions(cluster(items, events=events, neverReady=["a/job"], maxCycles=2)) == [(0, "job"), (12, "job")]


def test_after_a_failed_check_a_dra_workload_that_does_not_fit_is_never_tried_again():
    """Its `Requeued` condition stays false, and only a new message brings it back to the queue."""
    mapping = configuration(resources={"deviceClassMappings": [{"name": GPU, "deviceClassNames": ["gpu"]}]})
    devices = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "DeviceClass",
        "metadata": {"name": "gpu"},
        "spec": {"extendedResourceName": GPU},
    }
    rival = {"at": 2, "apply": workload("a/rival", 1, priority=9)}
    scenario = {"checkAnswers": {"a/job": ["Retry"]}, "checkSeconds": 1, "runSeconds": {"a/rival": 9}}
    strict = queue("a", 1, queueingStrategy="StrictFIFO", **CHECKED)

    replayed = cluster(mapping, devices, CHECK, strict, workload("a/job", 1), events=[rival], **scenario)

    assert tries(replayed, "a/job") == [0, 4, 5]
    assert report(replayed).final.waiting == ["a/job"]


@pytest.mark.parametrize(
    ("edit", "seconds"),
    [
        (cohort("empty", 1, parent="org"), [0, 11]),
        (cohort("empty", parent="org"), [0]),
        (namespace("other", tier="gold"), [0, 11]),
        (namespace("other", tier="silver"), [0]),
    ],
    ids=["a cohort with no queues", "a cohort as it was", "a namespace that now matches", "one that still does not"],
)
def test_edits_elsewhere_that_bring_back_inadmissible_workloads(edit, seconds):
    golden = queue("a", 1, cohort="org", namespaceSelector={"matchLabels": {"tier": "gold"}})
    others = [cohort("empty", parent="org"), namespace("a", tier="gold"), namespace("other")]

    replayed = cluster(golden, others, workload("a/huge", 9), events=[{"at": 10, "apply": edit}])

    assert tries(replayed, "a/huge") == seconds
