import re

import pytest

from scheduler_core.clock.step import frames
from scheduler_core.intake import read_edits
from scheduler_core.intake.writing import to_yaml
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, TopologyRequest
from tests.kit.files import (
    KUEUE,
    QUEUES,
    assumptions,
    dumped,
    job,
    manifest,
    notices,
    one_of_each_job,
    template,
    workload,
    workloads,
)
from tests.kit.paths import ROOT
from tests.kit.reading import read_files, refusal, scenario

CLASSES = [
    {"apiVersion": f"{KUEUE}v1beta2", "kind": "WorkloadPriorityClass", "metadata": {"name": "urgent"}, "value": 900},
    {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "firm"}, "value": 50},
    {"kind": "PriorityClass", "metadata": {"name": "usual"}, "value": 5, "globalDefault": True},
]


def pod_sets(item):
    return [(each.name, each.count) for each in item.spec.pod_sets]


def owned_by(kind, name):
    return {"ownerReferences": [{"kind": kind, "name": name, "uid": "owner"}]}


def test_each_kind_gets_the_pod_sets_that_kueue_gives_it():
    made = workloads(read_files(QUEUES, one_of_each_job()))

    assert {name: pod_sets(item) for name, item in made.items()} == {
        "job": [("main", 3)],
        "deployment-1": [("main", 1)],
        "deployment-2": [("main", 1)],
        "statefulset": [("main", 3)],
        "pod": [("main", 1)],
        "jobset": [("train", 6)],
        "raycluster": [("head", 1), ("gpu", 4)],
        "rayjob": [("head", 1), ("gpu", 4), ("submitter", 1)],
        "pytorchjob": [("master", 1), ("worker", 4)],
        "mpijob": [("launcher", 1), ("worker", 2)],
    }
    assert made["job"].spec.pod_sets[0].min_count == 2
    assert [name for name in made if REPLACED_ON_EVICTION in made[name].metadata.annotations] == [
        "deployment-1",
        "deployment-2",
    ]


def test_manifests_are_submitted_in_order_ten_seconds_apart():
    generated = job("", generateName="run-")
    deployment = manifest("apps/v1", "Deployment", "web", {"replicas": 2, "template": template()})

    cluster = read_files(QUEUES, [job("z"), generated, generated], deployment, workload("a"))

    entries = [(frame.at, entry.workload) for frame in frames(cluster) if frame.cycle for entry in frame.cycle.entries]
    names = ["z", "run-1", "run-2", "web-1", "web-2", "a"]
    assert entries == [(at, f"default/{name}") for at, name in zip([0, 10, 20, 30, 31, 40], names, strict=True)]


def test_two_kinds_may_share_a_name():
    pod = manifest("v1", "Pod", "train", template()["spec"])

    assert list(workloads(read_files(QUEUES, job("train"), pod))) == ["train", "train-2"]


def test_ray_s_own_containers_are_charged_to_the_head():
    cluster = {"headGroupSpec": {"template": template("100m")}, "enableInTreeAutoscaling": True}
    spec = {"rayClusterSpec": cluster | {"gcsFaultToleranceOptions": {}}, "submissionMode": "SidecarMode"}

    [head] = workloads(read_files(QUEUES, manifest("ray.io/v1", "RayJob", "ray", spec)))["ray"].spec.pod_sets

    assert [each.resources.requests["cpu"] for each in head.template.spec.containers] == ["200m", "500m", "500m"]


@pytest.mark.parametrize(
    ("labels", "of_pods", "priority"),
    [({f"{KUEUE}priority-class": "urgent"}, "firm", 900), ({}, "firm", 50), ({}, "", 5)],
)
def test_priority_comes_from_the_label_then_the_pods_then_the_default(labels, of_pods, priority):
    given = job(spec={"template": template(priorityClassName=of_pods)}, labels=labels)

    assert workloads(read_files(QUEUES, given, CLASSES))["train"].spec.priority == priority


def test_a_job_with_no_queue_name_goes_to_the_default_queue_if_there_is_one():
    with_default = read_files(job(queue=None), QUEUES.replace("name: jobs", "name: default"))
    without = read_files(QUEUES, job(queue=None, labels={f"{KUEUE}queuename": "jobs"}))

    assert workloads(with_default)["train"].spec.queue_name == "default"
    assert not workloads(without)
    assert without.reading.ignored == {"Job": 1}
    assert f"Did you mean {KUEUE}queue-name?" in notices(without)


def test_topology_annotations_become_the_request():
    wanted = {"required-topology": "block", "slice-required-topology": "rack", "slice-size": "2", "group-name": "g"}
    given = job(spec={"template": template(annotations={f"{KUEUE}podset-{k}": v for k, v in wanted.items()})})

    assert workloads(read_files(QUEUES, given))["train"].spec.pod_sets[0].topology_request == TopologyRequest(
        required="block",
        pod_set_slice_required_topology="rack",
        pod_set_slice_size=2,
        pod_set_group_name="g",
        pod_index_label="batch.kubernetes.io/job-completion-index",
    )


def group_pod(name, cpu):
    marks = {"labels": {f"{KUEUE}pod-group-name": "gang"}, "annotations": {f"{KUEUE}pod-group-total-count": "3"}}
    return manifest("v1", "Pod", name, template(cpu)["spec"], **marks)


def test_a_pod_group_is_one_workload_with_a_pod_set_for_each_shape():
    cluster = read_files(QUEUES, [group_pod("a", "1"), group_pod("b", "2"), group_pod("c", "1")])

    assert sorted(count for _, count in pod_sets(workloads(cluster)["gang"])) == [1, 2]
    assert len(workloads(cluster)) == 1
    assert not cluster.all(Pod)


def test_an_incomplete_pod_group_makes_no_workload():
    cluster = read_files(QUEUES, group_pod("a", "1"))

    assert not workloads(cluster)
    assert "default/gang (1 of 3)" in notices(cluster)


def test_a_pod_s_limits_are_its_requests():
    pod = manifest("v1", "Pod", "pod", {"containers": [{"name": "task", "resources": {"limits": {"cpu": 3}}}]})

    [pod_set] = workloads(read_files(QUEUES, pod))["pod"].spec.pod_sets

    assert pod_set.template.spec.containers[0].resources.requests == {"cpu": 3}


def test_a_job_whose_workload_is_there_is_counted_once():
    named = workload("job-train-1a2b3", **dumped("u1"), **owned_by("Job", "train"))
    generated = workload("job-run-x7k2p-4c5d6", **dumped("u2"), **owned_by("Job", "run-x7k2p"))
    again = job("", generateName="run-")

    made = workloads(read_files(QUEUES, [job("train"), again, again, named, generated]))

    assert sorted(made) == ["job-run-x7k2p-4c5d6", "job-train-1a2b3", "run-1"]


def test_a_dumped_deployment_is_counted_by_its_pods_workloads():
    deployment = manifest("apps/v1", "Deployment", "web", {"template": template()}, **dumped("u1"))
    of_pod = workload("pod-web-5d9f7c6b8d-x7k2p-1a2b3", **dumped("u2"), **owned_by("Pod", "web-5d9f7c6b8d-x7k2p"))

    [only] = workloads(read_files(QUEUES, deployment, of_pod)).values()

    assert REPLACED_ON_EVICTION in only.metadata.annotations


def test_a_dumped_job_with_no_workload_counts_only_if_kueue_would_make_one():
    jobs = [
        job("new", {"suspend": True}, **dumped("u1")),
        job("outside", {"suspend": False}, **dumped("u2")),
        job("child", {"suspend": True}, **dumped("u3"), **owned_by("JobSet", "parent")),
        job("classless", {"suspend": True}, labels={f"{KUEUE}priority-class": "gone"}, **dumped("u4")),
        job("done", **dumped("u5")) | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}},
    ]

    cluster = read_files(QUEUES, jobs, workload("other", **dumped("u6")))

    assert sorted(workloads(cluster)) == ["new", "other"]
    assert "outside any quota: Job default/outside" in assumptions(cluster)
    assert "Job default/classless, because the WorkloadPriorityClass gone" in notices(cluster)


def test_dumped_jobs_with_no_workloads_at_all_are_queued_afresh_with_a_warning():
    cluster = read_files(QUEUES, job("running", {"suspend": False}, **dumped()))

    assert list(workloads(cluster)) == ["running"]
    assert "but no Workloads" in notices(cluster)


def test_another_kind_with_a_queue_name_is_listed_as_not_modelled():
    spark = manifest("flink.apache.org/v1beta1", "FlinkDeployment", "pi", {})

    assert notices(read_files(QUEUES, spark)).startswith("not-modelled: FlinkDeployment pi names a queue")
    assert not notices(read_files(QUEUES, spark, workload(**dumped(), **owned_by("FlinkDeployment", "pi"))))


def test_a_scenario_may_name_a_workload_by_its_job():
    deployment = manifest("apps/v1", "Deployment", "web", {"replicas": 2, "template": template()})
    plan = scenario(
        runSeconds={"default/web": 5, "default/web-2": 6, "default/trian": 7},
        submitAt={"train": 99},
        events=[{"at": 1, "apply": job("late")}, {"at": 2, "finish": "late"}],
    )

    cluster = read_files(QUEUES, [deployment, job(), plan])

    assert cluster.scenario.run_seconds == {"default/web-1": 5, "default/web-2": 6, "default/trian": 7}
    assert cluster.scenario.submit_at["default/train"] == 99
    assert [cluster.scenario.events[0].apply.key, cluster.scenario.events[1].finish] == ["default/late"] * 2
    assert "Did you mean default/train?" in notices(cluster)


def test_a_scenario_that_applies_a_job_again_edits_its_workload():
    plan = scenario(events=[{"at": 5, "apply": job(spec={"parallelism": 4})}])

    [event] = read_files(QUEUES, job(), plan).scenario.events

    assert (event.apply.key, pod_sets(event.apply)) == ("default/train", [("main", 4)])


def test_a_pod_with_no_queue_stays_a_pod_whoever_owns_it():
    pod = manifest("v1", "Pod", "step", template()["spec"], queue=None, **owned_by("Job", "flow"))

    assert [each.key for each in read_files(pod).all(Pod)] == ["default/step"]


def test_the_scenario_in_the_manual_can_be_read():
    manual = (ROOT / "docs" / "inputs.md").read_text()

    cluster = read_files(re.search(r"```yaml.*?```", manual, re.DOTALL)[0])

    assert (cluster.scenario.run_seconds, len(cluster.scenario.events)) == ({"team/train": 600}, 2)


def test_an_edit_uses_the_cluster_s_classes_and_takes_a_free_name():
    cluster = read_files(QUEUES, CLASSES, job())

    [made] = read_edits(to_yaml([job(labels={f"{KUEUE}priority-class": "urgent"})]), cluster).objects

    assert (made.key, made.spec.priority) == ("default/train-2", 900)


def test_a_bad_count_in_an_annotation_is_refused():
    message = refusal(QUEUES, job(annotations={f"{KUEUE}job-min-parallelism": "few"}))

    assert message.endswith(
        f"Job default/train: {KUEUE}job-min-parallelism is 'few', but must be a whole number above 0."
    )


def with_pod_metadata(**metadata):
    return job(spec={"template": template() | {"metadata": metadata}})


@pytest.mark.parametrize(
    ("written", "told"),
    [
        (job(annotations={f"{KUEUE}priority-class": "high"}), "as an annotation of the job. Make it a label"),
        (with_pod_metadata(labels={f"{KUEUE}priority-class": "high"}), "as a label of the pod template"),
        (job(labels={f"{KUEUE}job-min-parallelism": "1"}), "Make it an annotation of the job"),
        (job(annotations={f"{KUEUE}podset-required-topology": "rack"}), "Make it an annotation of the pod template"),
        (job(queue=None), "misconfiguration: With no kueue.x-k8s.io/queue-name label, Job default/train"),
        (
            manifest("spark.example/v1", "Spark", "etl", {"driver": {"labels": {f"{KUEUE}queue-name": "jobs"}}}, None),
            "not-modelled: Spark etl names a queue for its pods",
        ),
    ],
)
def test_a_mark_that_kueue_would_not_see_is_a_finding(written, told):
    assert told in notices(read_files(QUEUES, written))
