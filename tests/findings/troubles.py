"""Small clusters of one flavor and one resource, and the findings of their replays."""

import json

from scheduler_core.analysis.run import replay
from scheduler_core.intake import read_json

API = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"


def item(kind, name, namespace=None, api=API, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def groups(gpus, flavor="h100", **limits):
    quota = {"name": GPU, "nominalQuota": gpus, **limits}
    return [{"coveredResources": [GPU], "flavors": [{"name": flavor, "resources": [quota]}]}]


def queue(name, gpus=0, *, cohort=None, **spec):
    """A ClusterQueue, and a LocalQueue `jobs` in a namespace of the same name."""
    spec = {"namespaceSelector": {}, "resourceGroups": groups(gpus), "cohortName": cohort or "", **spec}
    return [item("ClusterQueue", name, spec=spec), item("LocalQueue", "jobs", name, spec={"clusterQueue": name})]


def job(key, gpus, *, priority=0, local_queue="jobs", pod=None, pod_set=None, **fields):
    """A Workload with no creation time: they are submitted in the order given, 10 seconds apart."""
    namespace, name = key.split("/")
    spec = {"containers": [{"name": "main", "resources": {"requests": {GPU: gpus}}}], **(pod or {})}
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": spec}, **(pod_set or {})}]
    return item(
        "Workload",
        name,
        namespace,
        spec={"queueName": local_queue, "priority": priority, "podSets": pod_sets},
        **fields,
    )


def configuration(**fields):
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields}


def cluster_of(*parts, **scenario):
    items = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    if not any(each["kind"] == "ResourceFlavor" for each in items):
        items.append(item("ResourceFlavor", "h100"))
    if scenario:
        items.append({"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": scenario})
    return read_json(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode(), "test")


def findings_of(*parts, probes=False, **scenario):
    return replay(cluster_of(*parts, **scenario), probes=probes).findings


def kinds(findings):
    return [(finding.kind, finding.facts["cause"]) for finding in findings]


def fill_back_loop(**settings):
    """Evicting sweep would make ranker fair game for pretrain, but sweep is put back."""
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    return [
        configuration(**{"fairSharing": {}, **settings}),
        item("Cohort", "all", spec={"resourceGroups": groups(10)}),
        *queue("research", cohort="all", preemption=preemption),
        *queue("product", cohort="all", preemption=preemption),
        job("research/sweep", 3),
        job("product/ranker", 6, priority=1000),
        job("research/pretrain", 5, priority=1000),
    ]
