"""The pod sets of each kind of job, as `PodSets` of its integration in Kueue v0.19.2 makes them."""

import pytest

from tests.kit.files import KUEUE, QUEUES, assumptions, dumped, manifest, notices, template, workload, workloads
from tests.kit.reading import item, read_files, refusal

PODS = {"template": template()}
RAY = {
    "headGroupSpec": PODS,
    "workerGroupSpecs": [{"groupName": "a", **PODS}, {"groupName": "b", "replicas": 2, **PODS}],
}
TRAINER = "trainer.kubeflow.org/v1alpha1"


def made(*items):
    found = workloads(read_files(QUEUES, list(items)))
    return {name: [(each.name, each.count) for each in item.spec.pod_sets] for name, item in found.items()}


def requests(*items):
    [only] = workloads(read_files(QUEUES, list(items))).values()
    return [each.template.spec.containers[0].resources.requests for each in only.spec.pod_sets]


@pytest.mark.parametrize(
    ("kind", "field", "given", "order"),
    [
        ("TFJob", "tfReplicaSpecs", "Evaluator Worker PS Chief", "chief ps worker evaluator"),
        ("XGBoostJob", "xgbReplicaSpecs", "Worker Master", "master worker"),
        ("PaddleJob", "paddleReplicaSpecs", "Worker Master", "master worker"),
        ("JAXJob", "jaxReplicaSpecs", "Worker", "worker"),
    ],
)
def test_kubeflow_jobs_have_a_pod_set_for_each_replica_type(kind, field, given, order):
    job = manifest("kubeflow.org/v1", kind, "x", {field: dict.fromkeys(given.split(), PODS)})

    assert made(job) == {"x": [(name, 1) for name in order.split()]}


def test_a_ray_worker_group_with_no_replicas_has_none():
    service = manifest("ray.io/v1", "RayService", "x", {"rayClusterConfig": RAY})

    assert made(service) == {"x": [("head", 1), ("a", 0), ("b", 2)]}


def test_each_group_of_a_leader_worker_set_is_a_workload():
    def groups(**fields):
        spec = {"replicas": 2, "leaderWorkerTemplate": {"size": 4, "workerTemplate": template(), **fields}}
        return made(manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "x", spec))

    assert groups() == {"x-1": [("main", 4)], "x-2": [("main", 4)]}
    assert groups(leaderTemplate=template())["x-2"] == [("leader", 1), ("worker", 3)]


def test_a_cron_job_is_one_run_unless_its_runs_are_in_the_dump():
    run = {"metadata": {"labels": {f"{KUEUE}queue-name": "jobs"}}, "spec": {"parallelism": 3, **PODS}}
    cron = manifest("batch/v1", "CronJob", "x", {"jobTemplate": run}, queue=None)
    real = workload("job-x-29000000-1a2b3", **dumped(), ownerReferences=[{"kind": "Job", "name": "x-29000000"}])

    assert made(cron) == {"x": [("main", 3)]}
    assert list(made(cron, real)) == ["job-x-29000000-1a2b3"]


def test_spark_is_charged_its_core_request_and_memory_only():
    spec = {"driver": {"cores": 4, "memory": "512m"}, "executor": {"instances": 3, "coreRequest": "2", "memory": "1g"}}
    spark = manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "x", spec)

    assert made(spark) == {"x": [("driver", 1), ("executor", 3)]}
    assert requests(spark) == [{"memory": "512Mi"}, {"cpu": "2", "memory": "1Gi"}]
    assert "charges no cpu for the cores" in notices(read_files(QUEUES, spark))


def wrapper(*components):
    return manifest("workload.codeflare.dev/v1beta2", "AppWrapper", "x", {"components": list(components)})


def test_an_app_wrapper_has_the_declared_or_inferred_pod_sets_of_its_components():
    custom = {"kind": "Other", "spec": {"parts": [{}, PODS]}}
    given = wrapper(
        {"template": {"kind": "Service", "spec": {}}},
        {"template": {"kind": "Job", "spec": {"parallelism": 5, "completions": 4, **PODS}}},
        {"template": custom, "podSets": [{"path": "template.spec.parts[1].template", "replicas": 7}]},
        {"template": {"kind": "RayCluster", "spec": RAY}},
    )

    assert made(given) == {"x": [("x-0", 4), ("x-1", 7), ("x-2", 1), ("x-3", 1), ("x-4", 2)]}
    assert "no pod template at template.spec.pods" in refusal(
        wrapper({"template": custom, "podSets": [{"path": "template.spec.pods"}]})
    )


def runtime(policy, **steps):
    def replicated(name, step):
        pods = {"spec": {"containers": [{"name": "node", "resources": {"requests": {"cpu": "1"}}}]}}
        labels = {"trainer.kubeflow.org/trainjob-ancestor-step": step}
        return {"name": name, "template": {"metadata": {"labels": labels}, "spec": {"template": pods}}}

    jobs = [replicated(name, step) for name, step in steps.items()]
    spec = {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": jobs}}}
    return item("ClusterTrainingRuntime", "torch", api=TRAINER, spec=spec)


def train_job(name="torch", **trainer):
    return manifest(TRAINER, "TrainJob", "x", {"runtimeRef": {"name": name}, "trainer": trainer})


def test_a_train_job_changes_the_trainer_of_its_runtime():
    torch = runtime({"numNodes": 2}, fetch="dataset-initializer", node="trainer")
    mpi = runtime({"mpi": {"runLauncherAsNode": True}}, launcher="trainer", node="")
    bigger = train_job(numNodes=4, resourcesPerNode={"requests": {"cpu": "3"}})

    assert made(train_job(), torch) == {"x": [("fetch", 1), ("node", 2)]}
    assert made(bigger, torch) == {"x": [("fetch", 1), ("node", 4)]}
    assert requests(bigger, torch) == [{"cpu": "1"}, {"cpu": "3"}]
    assert made(bigger, mpi) == {"x": [("launcher", 1), ("node", 3)]}


def test_a_missing_runtime_is_assumed_only_in_an_excerpt_that_has_the_requests():
    sized = train_job("other", numNodes=4, resourcesPerNode={"requests": {"cpu": "3"}})

    assert made(sized) == {"x": [("node", 4)]}
    assert "lacks the ClusterTrainingRuntime other" in assumptions(read_files(QUEUES, sized))
    assert notices(read_files(QUEUES, train_job())).startswith("not-modelled: The replay leaves out TrainJob")
    assert made(sized, runtime({}, node="trainer")) == {}


def test_what_a_webhook_would_refuse_is_replayed_with_a_finding():
    cluster = read_files(QUEUES, manifest("ray.io/v1", "RayJob", "x", {"rayClusterSpec": RAY}))

    assert list(workloads(cluster)) == ["x"]
    assert "shutdownAfterJobFinishes is not true" in notices(cluster)
