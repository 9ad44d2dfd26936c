"""What happens to a workload once it holds quota: it is edited, ends, grows, or loses a pod or a node."""

import pytest

from scheduler_core.clock.step import frames
from scheduler_core.objects.workloads import Workload
from tests.kit.explanations import ask, lead
from tests.kit.files import KUEUE, QUEUES, job, manifest, template
from tests.kit.kueue import GPU, admissions, cluster, configuration, queue, report, running, story, workload
from tests.kit.nodes import pod
from tests.kit.reading import item, read_files, refusal, scenario
from tests.kit.topology import fabric, in_one, on_nodes


def changes(source, key):
    """As (second, phase, reason)."""
    every = ((frame.at, each) for frame in frames(source) for each in frame.before + frame.after)
    return [(at, each.phase, each.reason) for at, each in every if each.workload == key and each.reason != "Initial"]


def edited(holder, **spec):
    return {key: value for key, value in holder.items() if key != "status"} | {"spec": holder["spec"] | spec}


# Edits.


def test_deactivating_a_holder_evicts_it_and_frees_its_quota():
    old = running("a/old", 4)
    source = cluster(queue("a", 4), old, workload("a/new", 4), events=[{"at": 5, "apply": edited(old, active=False)}])

    assert report(source).final.running == ["a/new"]
    assert changes(source, "a/old")[0] == (5, "evicting", "Deactivated")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"podSets": workload("a/old", 2)["spec"]["podSets"]}, "pod-sets"),
        ({"queueName": "other"}, "queue"),
        ({"maximumExecutionTimeSeconds": 9}, "execution-time"),
    ],
)
def test_an_edit_that_kueue_would_refuse_changes_nothing_and_is_a_finding(spec, cause):
    old = running("a/old", 4)
    source = cluster(queue("a", 4), old, workload("a/new", 2), events=[{"at": 5, "apply": edited(old, **spec)}])
    found = report(source)

    assert [(each.kind, each.facts.cause) for each in found.findings] == [("refused-edit", cause)]
    assert found.final.running == ["a/old"]


def test_an_edit_after_the_end_is_a_finding():
    old = running("a/old", 4)
    events = [{"at": 2, "finish": "a/old"}, {"at": 5, "apply": edited(old, priority=9)}]

    assert [each.facts.cause for each in report(cluster(queue("a", 4), old, events=events)).findings] == ["ended"]


def test_an_explanation_sees_the_priority_that_a_class_was_given_later():
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "usual"}
    items = queue("a", 1, within="LowerPriority"), running("a/old", 1), workload("a/new", 1, priorityClassRef=reference)
    raised = {"at": 5, "apply": item("WorkloadPriorityClass", "usual", value=9)}

    told = ask(cluster(*items, item("WorkloadPriorityClass", "usual", value=0), events=[raised]), "old", cycle=2)

    assert "was preempted in cycle 2 by new" in lead(told)
    assert not told.warnings


# Ends.

PREEMPTING = QUEUES.replace("reclaimWithinCohort: Any", "withinClusterQueue: LowerPriority")
URGENT = [item("WorkloadPriorityClass", "urgent", value=9), job("urgent", labels={f"{KUEUE}priority-class": "urgent"})]


def test_a_preempted_plain_pod_is_gone():
    source = read_files(PREEMPTING, [manifest("v1", "Pod", "plain", template("8")["spec"]), *URGENT])

    assert changes(source, "default/plain")[-1] == (12, "deleted", "PodDeleted")
    assert report(source).final.waiting == []


def test_a_job_fails_at_its_deadline_whose_clock_starts_again_with_each_admission():
    first = job("first", spec={"template": template("8"), "activeDeadlineSeconds": 100})
    source = read_files(PREEMPTING, [first, *URGENT, scenario(runSeconds={"urgent": 50})])
    *_, resumed, ended = changes(source, "default/first")

    assert ended == (resumed[0] + 100, "finished", "DeadlineExceeded")
    assert resumed[0] > 60


def test_the_pod_of_a_finished_workload_leaves_its_node():
    holder, its_pod = running("a/old", 1, on="other"), pod("old", nodeName="r1")
    holder["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": "old"}]
    its_pod["metadata"]["namespace"] = "a"
    its_pod["spec"]["containers"][0]["resources"]["requests"] = {GPU: 1}
    items = fabric(r1=1), item("ResourceFlavor", "other"), queue("b", 1), queue("a", {"other": 1})
    source = cluster(*items, holder, its_pod, workload("b/new", 1), events=[{"at": 5, "finish": "a/old"}])

    assert admissions(source) == [(6, "new")]
    assert not ask(source, "new").warnings


# Elastic jobs.


def elastic(pods):
    return job("train", annotations={f"{KUEUE}elastic-job": "true"}, spec={"parallelism": pods})


def test_a_job_that_a_scenario_scales_up_is_charged_only_its_growth_and_evicts_nobody():
    grown = scenario(events=[{"at": 30, "apply": elastic(6)}])
    found = report(source := read_files(PREEMPTING, [elastic(4), job("other", spec={"parallelism": 2}), grown]))

    assert (found.final.running, found.final.finished) == (["default/other", "default/train-2"], ["default/train"])
    assert "evicting" not in [each[2] for each in story(source)]


def test_a_job_that_scales_down_gives_back_quota_in_place():
    shrunk = scenario(events=[{"at": 30, "apply": elastic(2)}])
    source = read_files(QUEUES, [elastic(8), job("other", spec={"parallelism": 6}), shrunk])

    assert admissions(source) == [(0, "train"), (31, "other")]
    assert [each.key for each in source.all(Workload)] == ["default/train", "default/other"]


# Readiness.


def waits_for_pods(**settings):
    return configuration(waitForPodsReady={"timeout": "60s", **settings})


@pytest.mark.parametrize(("seconds", "evicted"), [(59, []), (61, [60])])
@pytest.mark.parametrize("field", ["otherReadySeconds", "readySeconds"])
def test_pods_that_take_longer_than_the_timeout_are_evicted(seconds, evicted, field):
    ready = {field: {"job": seconds} if field == "readySeconds" else seconds}
    source = cluster(waits_for_pods(), queue("a", 1), workload("a/job", 1), maxCycles=2, **ready)

    assert [at for at, phase, _ in changes(source, "a/job") if phase == "evicting"] == evicted


def test_block_admission_holds_the_next_workload_until_the_pods_are_ready():
    items = waits_for_pods(blockAdmission=True), queue("a", 2), workload("a/first", 1, age=99), workload("a/next", 1)

    assert admissions(cluster(*items, otherReadySeconds=20)) == [(0, "first"), (20, "next")]


@pytest.mark.parametrize(("lasting", "evicted"), [(9, []), (None, [15])])
def test_a_failed_pod_has_the_recovery_timeout_and_not_that_of_the_start(lasting, evicted):
    failure = {"at": 5, "failPod": "job", "seconds": lasting}
    items = waits_for_pods(recoveryTimeout="10s"), queue("a", 1), running("a/job", 1)

    told = changes(cluster(*items, events=[failure]), "a/job")

    assert [at for at, phase, _ in told if phase == "evicting"] == evicted


# Failed nodes.


def gang_on_r1(**nodes):
    return fabric(r1=2, **nodes), queue("a", 9), on_nodes(in_one("rack", running("a/gang", 1, count=2)), "r1")


def test_a_failed_node_is_replaced_and_its_new_node_is_taken():
    late = {"at": 400, "apply": workload("a/late", 2)}
    source = cluster(*gang_on_r1(r2=2), events=[{"at": 10, "failNode": "r1"}, late])

    assert changes(source, "a/gang")[-1] == (311, "running", "NodeReplaced")
    assert report(source).final.waiting == ["a/late"]


def test_a_workload_is_evicted_if_no_node_can_replace_the_failed_one():
    source = cluster(*gang_on_r1(r2=1), events=[{"at": 10, "failNode": "r1"}])

    assert (311, "evicting", "NodeFailures") in changes(source, "a/gang")


def test_a_node_that_is_back_in_time_changes_nothing():
    source = cluster(*gang_on_r1(r2=2), events=[{"at": 10, "failNode": "r1", "seconds": 100}])

    assert changes(source, "a/gang") == [(10, "running", "NodeNotReady")]


def test_a_node_that_the_input_lacks_cannot_fail():
    assert "the input has no Node 'r11'. Did you mean r1?" in refusal(
        fabric(r1=1), scenario(events=[{"failNode": "r11"}])
    )


# Admission fair sharing.


def test_the_usage_of_a_held_local_queue_is_not_sampled():
    sharing = configuration(admissionFairSharing={"usageHalfLifeTime": "60s", "usageSamplingInterval": "10s"})
    team = queue("a", 3, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    paused = item("LocalQueue", "paused", "a", spec={"clusterQueue": "a"})
    held = paused | {"spec": {"clusterQueue": "a", "stopPolicy": "Hold"}}
    holders = running("a/steady", 1), running("a/idle", 1, queueName="paused")
    newcomers = workload("a/of-steady", 1, age=9), workload("a/of-paused", 1, age=5, queueName="paused")
    events = [{"at": 300, "apply": each} for each in (paused, *newcomers)]

    assert admissions(cluster(sharing, team, held, *holders, events=events)) == [(300, "of-paused")]
