"""Small builders for clusters, and readers for what a replay decided. Quota is in GPUs unless said otherwise."""

import json
from datetime import UTC, datetime, timedelta

from scheduler_core.analysis.run import replay
from scheduler_core.clock import frames
from scheduler_core.intake import read_json
from scheduler_core.trace import Options

API = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"
START = datetime(2026, 1, 1, 12, tzinfo=UTC)


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def kueue(kind, name, spec, namespace=None, **more):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec, **more}


def flavor(name, **spec):
    return kueue("ResourceFlavor", name, spec)


def quotas(gpu, **limits):
    """`gpu` is an amount of the flavor `default`, or amounts by flavor."""
    by_flavor = gpu if isinstance(gpu, dict) else {"default": gpu}
    flavors = [
        {"name": name, "resources": [{"name": GPU, "nominalQuota": size, **limits}]} for name, size in by_flavor.items()
    ]
    return [{"coveredResources": [GPU], "flavors": flavors}]


def cohort(name, gpu=None, parent="", weight=1):
    spec = {"parentName": parent, "fairSharing": {"weight": weight}}
    return kueue("Cohort", name, spec | ({} if gpu is None else {"resourceGroups": quotas(gpu)}))


def local_queue(namespace, name="jobs", cluster_queue=None, status=None, **spec):
    spec = {"clusterQueue": cluster_queue or namespace, **spec}
    return kueue("LocalQueue", name, spec, namespace, status=status or {})


def cluster_queue(name, gpu, cohort="", reclaim="Never", within="Never", weight=1, limits=None, **spec):
    spec = {
        "cohortName": cohort,
        "namespaceSelector": {},
        "resourceGroups": quotas(gpu, **(limits or {})),
        "preemption": {"reclaimWithinCohort": reclaim, "withinClusterQueue": within},
        "fairSharing": {"weight": weight},
        **spec,
    }
    return kueue("ClusterQueue", name, spec)


def queue(name, gpu, **settings):
    """A ClusterQueue, with a LocalQueue `jobs` in the namespace of the same name."""
    return [cluster_queue(name, gpu, **settings), local_queue(name)]


def workload(key, gpu, priority=0, age=60, count=1, min_count=None, pod=None, **spec):
    """`gpu` is for each pod. It was created `age` seconds before the start."""
    namespace, name = key.split("/")
    pod = {"containers": [{"name": "main", "resources": {"requests": {GPU: gpu}}}], **(pod or {})}
    pod_set = {"name": "main", "count": count, "minCount": min_count, "template": {"spec": pod}}
    item = kueue("Workload", name, {"queueName": "jobs", "priority": priority, "podSets": [pod_set], **spec}, namespace)
    item["metadata"] |= {"uid": f"uid-{namespace}-{name}", "creationTimestamp": stamp(-age), "generation": 1}
    return item


def running(key, gpu, age=600, on="default", count=1, **settings):
    """A workload that has held quota in its namespace's queue since it was created."""
    item = workload(key, gpu, age=age, count=count, **settings)
    given = {"name": "main", "count": count, "flavors": {GPU: on}, "resourceUsage": {GPU: gpu * count}}
    item["status"] = {
        "admission": {"clusterQueue": key.split("/")[0], "podSetAssignments": [given]},
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": stamp(-age)}
            for kind in ("QuotaReserved", "Admitted")
        ],
    }
    return item


def configuration(**fields):
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields}


FAIR = configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]})


def dump(*items, **scenario):
    """A List of the items, with the flavor `default` and a Scenario. Lists among the items are flattened."""
    flat = [each for item in items for each in (item if isinstance(item, list) else [item])]
    if not any(item["kind"] == "Configuration" for item in flat):
        flat.append(configuration())
    if not any((item["kind"], item.get("metadata")) == ("ResourceFlavor", {"name": "default"}) for item in flat):
        flat.append(flavor("default"))
    flat.append({"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": {"start": stamp(0), **scenario}})
    return {"apiVersion": "v1", "kind": "List", "items": flat}


def read(document):
    return read_json(json.dumps(document).encode(), "test.json")


def cluster(*items, **scenario):
    return read(dump(*items, **scenario))


def report(cluster, full=False):
    return replay(cluster, Options(full=full))


def story(cluster):
    """What happened, as (second, name, phase), with the reason too for an eviction."""
    return [
        (
            frame.at,
            change.workload.split("/")[1],
            change.phase,
            *([change.reason] if change.phase == "evicting" else []),
        )
        for frame in frames(cluster)
        for change in frame.before + frame.after
        if change.reason != "Initial"
    ]


def admissions(cluster):
    """The workloads that were given quota, in order, as (second, name)."""
    entries = [(cycle, entry) for cycle in report(cluster).cycles for entry in cycle.entries]
    return [(cycle.at, entry.workload.split("/")[1]) for cycle, entry in entries if entry.outcome == "admitted"]


def fair_sharing_loop(*more, **scenario):
    """research takes its own sweep as a victim to lower its share, evicts ranker, and puts sweep back."""
    policies = {"cohort": "org", "reclaim": "Any", "within": "LowerPriority"}
    return cluster(
        FAIR,
        cohort("org", 10),
        queue("research", 0, **policies),
        queue("product", 0, **policies),
        running("research/sweep", 3),
        running("product/ranker", 6, priority=1000),
        workload("research/pretrain", 5, priority=1000),
        *more,
        **scenario,
    )
