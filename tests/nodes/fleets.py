"""Small inputs for the node layer, read as a user's files are."""

import io
import json
from functools import cache
from importlib.resources import files

from scheduler_core import clock
from scheduler_core.analysis.placement import PodFindings
from scheduler_core.intake import Source, read, read_json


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


def document(api_version, kind, name, namespace=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def config_map(name, **data):
    return document("v1", "ConfigMap", name, "kube-system", data=data)


def deployment(program, *args):
    container = {"name": "main", "image": f"example.com/{program}:1", "args": list(args)}
    return document(
        "apps/v1", "Deployment", program, "kube-system", spec={"template": {"spec": {"containers": [container]}}}
    )


def cluster_of(*items, **scenario):
    flat = [each for item in items for each in (item if isinstance(item, list) else [item])]
    flat += [{"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": scenario}] if scenario else []
    return read_json(json.dumps({"apiVersion": "v1", "kind": "List", "items": flat}).encode(), "dump.json")


def pasted(text):
    return read([Source("pasted", io.BytesIO(text.encode()))])


@cache
def example(name):
    return pasted((files("dashboard.viewer.examples") / f"{name}.yaml").read_text())


def played(cluster):
    history = PodFindings(cluster)
    for frame in clock.frames(cluster):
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
    return [finding for finding in history.findings() if kind in (None, finding.kind, finding.facts.get("cause"))]


def finding(history, kind):
    (found,) = findings(history, kind)
    return found
