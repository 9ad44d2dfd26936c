"""Small inputs for the tests of reading, and ways to read them."""

import gzip
import io
import json
import tarfile
import zipfile

import yaml

from scheduler_core.objects.workloads import Workload
from tests.kit.paths import SAMPLES
from tests.kit.reading import item

INTAKE_SAMPLES = SAMPLES / "intake"
KUEUE = "kueue.x-k8s.io/"

QUEUES = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: plain
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  cohortName: lab
  namespaceSelector: {}
  preemption:
    reclaimWithinCohort: Any
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: plain
      resources:
      - name: cpu
        nominalQuota: 8
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: jobs
spec:
  clusterQueue: research
"""
ITEMS = list(yaml.safe_load_all(QUEUES))
LIST = {"apiVersion": "v1", "items": ITEMS, "kind": "List"}  # In the order in which kubectl prints it.


def template(cpu="1", annotations=None, **spec):
    container = {"name": "task", "resources": {"requests": {"cpu": cpu}}}
    return {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [container], **spec}}


def manifest(api_version, kind, name, spec, queue="jobs", labels=None, **metadata):
    labels = {**({f"{KUEUE}queue-name": queue} if queue else {}), **(labels or {})}
    return item(kind, name, api=api_version, metadata={"labels": labels, **metadata}, spec=spec)


def job(name="train", spec=None, **metadata):
    return manifest("batch/v1", "Job", name, {"template": template(), **(spec or {})}, **metadata)


def workload(name="train", status=None, spec=None, **metadata):
    spec = {"queueName": "jobs", "podSets": [{"name": "main", "template": template()}], **(spec or {})}
    return {**manifest(f"{KUEUE}v1beta2", "Workload", name, spec, queue=None, **metadata), "status": status or {}}


def config_map(namespace="kueue-system", name="kueue-manager-config", **fields):
    """Kueue's ConfigMap, with a Configuration that has these fields."""
    text = yaml.safe_dump({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields})
    return item("ConfigMap", name, namespace, api="v1", data={"controller_manager_config.yaml": text})


def manager(*flags, image="kueue:v0.19.2", namespace="kueue-system", mounts="kueue-manager-config", **metadata):
    """The Deployment of Kueue's manager."""
    mount = {"name": "config", "mountPath": "/config.yaml"}
    container = {"name": "manager", "image": image, "args": ["--config=/config.yaml", *flags], "volumeMounts": [mount]}
    pods = {"spec": {"containers": [container], "volumes": [{"name": "config", "configMap": {"name": mounts}}]}}
    return item("Deployment", "kueue-controller-manager", namespace, "apps/v1", metadata, spec={"template": pods})


def dumped(uid="u1", version="1"):
    """The metadata that only a cluster gives."""
    return {"namespace": "default", "uid": uid, "resourceVersion": version, "creationTimestamp": "2026-01-01T12:00:00Z"}


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def by_key(cluster):
    return {(item.kind, item.key): item for item in cluster.objects}


def workloads(cluster):
    return {item.metadata.name: item for item in cluster.all(Workload)}


def notices(cluster):
    return "\n".join(f"{each.kind}: {each.summary}" for each in cluster.reading.notices)


def assumptions(cluster):
    return "\n".join(map(str, cluster.reading.assumptions))


def one_of_each_job():
    pods = {"template": template()}
    ray = {"headGroupSpec": pods, "workerGroupSpecs": [{"groupName": "gpu", "replicas": 2, "numOfHosts": 2, **pods}]}
    replicated = {"name": "Train", "replicas": 2, "template": {"spec": {"parallelism": 3, **pods}}}
    return [
        job("job", {"parallelism": 5, "completions": 3}, annotations={f"{KUEUE}job-min-parallelism": "2"}),
        manifest("apps/v1", "Deployment", "deployment", {"replicas": 2, **pods}),
        manifest("apps/v1", "StatefulSet", "statefulset", {"replicas": 3, **pods}),
        manifest("v1", "Pod", "pod", template()["spec"]),
        manifest("jobset.x-k8s.io/v1alpha2", "JobSet", "jobset", {"replicatedJobs": [replicated]}),
        manifest("ray.io/v1", "RayCluster", "raycluster", ray),
        manifest("ray.io/v1", "RayJob", "rayjob", {"rayClusterSpec": ray}),
        manifest(
            "kubeflow.org/v1",
            "PyTorchJob",
            "pytorchjob",
            {"pytorchReplicaSpecs": {"Worker": {"replicas": 4, **pods}, "Master": pods}},
        ),
        manifest(
            "kubeflow.org/v2beta1",
            "MPIJob",
            "mpijob",
            {"mpiReplicaSpecs": {"Worker": {"replicas": 2, **pods}, "Launcher": pods}},
        ),
    ]


def suite_dumps(each):
    """That many dumps from each of the generated suites."""
    by_suite = {}
    with gzip.open(INTAKE_SAMPLES / "suite-dumps.jsonl.gz") as lines:
        for case in map(json.loads, lines):
            by_suite.setdefault(case["suite"], []).append(case["dump"])
    return [dump for dumps in by_suite.values() for dump in dumps[:each]]
