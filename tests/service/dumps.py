"""Small inputs whose runs are as long as a test needs."""

import json
from pathlib import Path

from scheduler_core import intake

KUEUE = "kueue.x-k8s.io/v1beta2"
FIXTURES = Path(__file__).with_name("fixtures")


def busy(workloads=6, queues=2, **scenario):
    """A JSON dump of queues that each run one workload at a time."""
    items = [{"apiVersion": KUEUE, "kind": "ResourceFlavor", "metadata": {"name": "default"}}]
    for number in range(queues):
        items += _queue(f"queue-{number}")
    items += [_workload(f"job-{number}", f"queue-{number % queues}") for number in range(workloads)]
    spec = {"runSeconds": {f"research/job-{number}": 1 for number in range(workloads)}, **scenario}
    items.append({"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": spec})
    return "busy.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode()


def stuck(cycles, **requeuing):
    """A workload whose pods never become ready, so that the replay repeats and folds."""
    name, data = busy(1, 1, runSeconds={}, neverReady=["research/job-0"], maxCycles=cycles)
    dump = json.loads(data)
    waiting = {"timeout": "10s", "requeuingStrategy": {"backoffBaseSeconds": 5, "backoffMaxSeconds": 5, **requeuing}}
    dump["items"].append({"apiVersion": f"config.{KUEUE}", "kind": "Configuration", "waitForPodsReady": waiting})
    return name, json.dumps(dump).encode()


def restless(cycles):
    """A tiny dump with a long run: its requeues are counted, so no state comes twice."""
    return stuck(cycles, backoffLimitCount=10**9)


def endless():
    """A run that outlasts any test."""
    return restless(10**7)


def cluster_of(file):
    name, data = file
    return intake.read_json(data, name)


def _queue(name):
    flavor = {"name": "default", "resources": [{"name": "cpu", "nominalQuota": "1"}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}]}
    local = {"metadata": {"name": name, "namespace": "research"}, "spec": {"clusterQueue": name}}
    return [
        {"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec},
        {"apiVersion": KUEUE, "kind": "LocalQueue", **local},
    ]


def _workload(name, queue):
    container = {"name": "main", "resources": {"requests": {"cpu": "1"}}}
    pod_set = {"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}
    return {
        "apiVersion": KUEUE,
        "kind": "Workload",
        "metadata": {"name": name, "namespace": "research", "uid": name, "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"queueName": queue, "podSets": [pod_set]},
    }
