"""Small inputs for the node layer, read as a user's files are."""

from functools import cache

from scheduler_core.analysis.placement import PodFindings
from scheduler_core.clock.step import frames
from tests.kit.kueue import configuration
from tests.kit.paths import EXAMPLES
from tests.kit.reading import cluster_of, item, read_files


def node(name, cpu=4, memory="16Gi", labels=None, spec=None, version="", **more):
    size = {"cpu": cpu, "memory": memory, "pods": 110, **more}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": spec or {},
        "status": {"allocatable": size, "capacity": size, "nodeInfo": {"kubeletVersion": version}},
    }


def pod(name, cpu=1, labels=None, owner=None, **spec):
    owners = [{"kind": owner.partition("/")[0], "name": owner.partition("/")[2]}] if owner else []
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "dev", "uid": name, "labels": labels or {}, "ownerReferences": owners},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}], **spec},
    }


def pods(count, cpu=1, **spec):
    return [pod(f"p{index:02}", cpu, **spec) for index in range(count)]


def config_map(name, **data):
    return item("ConfigMap", name, "kube-system", api="v1", data=data)


def deployment(program, *args):
    container = {"name": "main", "image": f"example.com/{program}:1", "args": list(args)}
    return item(
        "Deployment", program, "kube-system", api="apps/v1", spec={"template": {"spec": {"containers": [container]}}}
    )


@cache
def example(name):
    return read_files((EXAMPLES / f"{name}.yaml").read_text())


def played(cluster):
    history = PodFindings(cluster)
    for frame in frames(cluster):
        history.see(frame)
    assert frame.ending.reason == "settled"
    return history


def play(*items, **scenario):
    return played(cluster_of(*items, **scenario))


def attempts(history):
    return [(each.at, each.pod.partition("/")[2], each.node or each.failure) for _, each in history.attempts()]


def scale_ups(history):
    return [(moment.at, scan.chosen, scan.added) for moment, scan in history.scans]


def findings(history, kind=None):
    return [finding for finding in history.findings() if kind in (None, finding.kind, finding.facts.cause)]


def finding(history, kind):
    (found,) = findings(history, kind)
    return found


def gang(count, cpu, timeout="30m", flavor=None, status=None, **pod_set):
    """Eight cores of quota on two nodes of four, a third node outside the flavor, and one workload."""
    quota = {
        "coveredResources": ["cpu"],
        "flavors": [{"name": "fast", "resources": [{"name": "cpu", "nominalQuota": 8}]}],
    }
    waiting = {"timeout": timeout, "requeuingStrategy": {"backoffLimitCount": 1}}
    spec = {
        "queueName": "q",
        "podSets": [{"name": "w", "count": count, "template": {"spec": pod("", cpu)["spec"]}, **pod_set}],
    }
    workload = item("Workload", "train", "dev", spec=spec, status=status)
    workload["metadata"] |= {"uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
    workload["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "train"}]
    return [
        configuration(waitForPodsReady=waiting),
        item("ResourceFlavor", "fast", spec={"nodeLabels": {"tier": "fast"}, **(flavor or {})}),
        item("ClusterQueue", "team", spec={"namespaceSelector": {}, "resourceGroups": [quota]}),
        item("LocalQueue", "q", "dev", spec={"clusterQueue": "team"}),
        workload,
        *(ready(node(name, labels={"tier": "fast"})) for name in "ab"),
        ready(node("slow", 64)),
    ]


def ready(node):
    node["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return node
