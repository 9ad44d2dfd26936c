"""A job that Kueue would not queue is not queued here, and the finding says why."""

import msgspec
import pytest

from scheduler_core.analysis.experiments.edits import Replace
from scheduler_core.analysis.experiments.fixes.suggest import suggest
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.run import replay
from scheduler_core.objects import Object, to_document
from scheduler_core.objects.queues import ClusterQueue
from tests.kit.files import KUEUE, QUEUES, assumptions, config_map, job, manager, manifest, notices, template, workloads
from tests.kit.kueue import configuration
from tests.kit.reading import item, read_files, scenario

NAME = {f"{KUEUE}queue-name": "jobs"}
LABELLED_PODS = {"template": template() | {"metadata": {"labels": NAME}}}
URGENT = item("WorkloadPriorityClass", "urgent", value=900)
ANNOTATED = job(queue=None, annotations=NAME)
TORCH = manifest(
    "kubeflow.org/v1", "PyTorchJob", "train", {"pytorchReplicaSpecs": {"Master": {"template": template()}}}
)
OPT_IN = configuration(managedJobsNamespaceSelector={"matchLabels": {"batch": "on"}})
NAMESPACE = item("Namespace", "default", api="v1")


def frameworks(*names):
    return configuration(integrations={"frameworks": list(names)})


MISTAKES = {
    "reads it only as a label": [ANNOTATED],
    "is on the pod template": [job(queue=None, spec=LABELLED_PODS), frameworks("batch/job")],
    "its Jobs do not get it": [manifest("batch/v1", "CronJob", "train", {"jobTemplate": {"spec": job()["spec"]}})],
    "lacks kubeflow.org/pytorchjob": [TORCH, config_map()],
    "lacks deployment": [
        manifest("apps/v1", "Deployment", "train", {"template": template()}),
        frameworks("batch/job", "pod"),
    ],
    "lacks pod": [manifest("v1", "Pod", "train", template()["spec"]), frameworks("batch/job", "deployment")],
    "Did you mean urgent?": [job(labels={f"{KUEUE}priority-class": "urgnet"}), URGENT],
    "urgent is a WorkloadPriorityClass": [job(spec={"template": template(priorityClassName="urgent")}), URGENT],
    "does not match managedJobsNamespaceSelector": [job(), OPT_IN, NAMESPACE],
}


@pytest.mark.parametrize("told", MISTAKES)
def test_the_job_gets_no_workload_until_it_is_corrected(told):
    given = [*MISTAKES[told], job("next", namespace="other")]
    cluster = read_files(QUEUES, given)
    [notice] = cluster.reading.notices
    [correction] = notice.corrections
    corrected = read_files(QUEUES, given, [to_document(each) for each in correction.objects])

    assert told in notice.summary
    assert "train" not in workloads(cluster)
    assert workloads(corrected)["train"].spec.queue_name == "jobs"
    assert corrected.scenario.submit_at == cluster.scenario.submit_at | correction.submit_at
    assert not notices(corrected)


@pytest.mark.parametrize(
    ("queues", "more", "is_queued"),
    [
        (QUEUES, manager(image="kueue:v0.14.8"), True),
        (QUEUES, scenario(kueueVersion="v0.14.0"), True),
        (QUEUES.replace("v1beta2", "v1beta1"), [], True),
        (QUEUES.replace("v1beta2", "v1beta1"), manager(image="kueue:v0.15.0"), False),
    ],
)
def test_the_queue_annotation_works_before_v0_15(queues, more, is_queued):
    assert bool(workloads(read_files(queues, ANNOTATED, more))) == is_queued


def test_with_the_pod_integration_a_label_on_the_template_queues_each_pod():
    given = [job(queue=None, spec={"parallelism": 2, **LABELLED_PODS}), frameworks("batch/job", "pod")]
    cluster = read_files(QUEUES, given)

    assert {name: each.spec.pod_sets[0].count for name, each in workloads(cluster).items()} == {
        "train-pod-1": 1,
        "train-pod-2": 1,
    }
    assert cluster.reading.notices[0].corrections[0].removed == ("default/train-pod-1", "default/train-pod-2")
    assert not workloads(read_files(QUEUES, job(queue=None, spec={"suspend": True, **LABELLED_PODS}), given[1]))


def test_a_deployment_may_name_its_queue_on_its_pods():
    cluster = read_files(QUEUES, manifest("apps/v1", "Deployment", "web", LABELLED_PODS, None), frameworks("pod"))

    assert (list(workloads(cluster)), notices(cluster)) == (["web"], "")


def test_the_default_queue_takes_a_job_whose_queue_name_is_misplaced():
    cluster = read_files(QUEUES.replace("name: jobs", "name: default"), ANNOTATED)

    assert workloads(cluster)["train"].spec.queue_name == "default"
    assert "goes to the LocalQueue named default" in notices(cluster)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ([job(labels={f"{KUEUE}priority-class": "urgent"})], "no priority class at all"),
        ([TORCH, configuration(fairSharing={})], "no integrations.frameworks"),
        ([job(), OPT_IN], "lacks the Namespace default"),
    ],
)
def test_what_an_excerpt_leaves_out_is_assumed(given, told):
    cluster = read_files(QUEUES, given)

    assert (list(workloads(cluster)), notices(cluster)) == (["train"], "")
    assert told in assumptions(cluster)


def test_kueue_leaves_its_own_namespace_alone_unless_it_is_older_than_v0_15():
    given = job(namespace="batch")

    assert not workloads(read_files(QUEUES, given, manager(namespace="batch")))
    assert workloads(read_files(QUEUES, given, manager(namespace="batch", image="kueue:v0.14.8")))


@pytest.mark.parametrize(
    "queues", [QUEUES.replace("cohortName", "cohort"), QUEUES.replace("v1beta2", "v1beta1")], ids=["old", "new"]
)
def test_a_field_of_another_version_is_dropped(queues):
    cluster = read_files(queues)
    [[meant]] = [correction.objects for correction in cluster.reading.notices[0].corrections]

    assert (cluster.all(ClusterQueue)[0].spec.cohort_name, meant.spec.cohort_name) == ("", "lab")


@pytest.mark.parametrize("told", MISTAKES)
def test_the_correction_is_a_fix_that_holds_as_a_file_and_as_a_fork(told):
    cluster = read_files(QUEUES, MISTAKES[told])
    [fix] = suggest(cluster, replay(cluster)).findings[0].fixes
    objects = msgspec.convert([each for each in fix.documents if each["kind"] != "Scenario"], tuple[Object, ...])

    assert "is admitted" in fix.result
    for fixed in (read_files(QUEUES, MISTAKES[told], fix.documents), fork(cluster, (Replace(objects),)).cluster):
        assert (len(replay(fixed).final.running), replay(fixed).findings) == (1, [])
