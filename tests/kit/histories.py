"""A recorded window, written line by line."""

import json
from copy import deepcopy

from scheduler_core.objects.times import format_time
from tests.kit.logs import NOON
from tests.kit.reading import read_files

API = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"


def when(seconds):
    return format_time(NOON + seconds)


def cluster_queue(name, gpus, **spec):
    flavor = {"name": "a", "resources": [{"name": GPU, "nominalQuota": gpus}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": [flavor]}], **spec}
    return {"apiVersion": API, "kind": "ClusterQueue", "metadata": {"name": name, "uid": f"cq-{name}"}, "spec": spec}


class Window:
    """Each queue has a namespace of its name, with the LocalQueue `main`. Times are seconds after noon."""

    RELEASE_SECONDS = 2  # From an eviction until the quota is free.

    def __init__(self, until=1000, gaps=(), spec=None, **gpus):
        self.header = {"from": when(0), "to": when(until), "gaps": [{"from": when(a), "to": when(b)} for a, b in gaps]}
        self.lines, self.jobs, self.spec = [], {}, spec or {}
        self.see(0, {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": "a", "uid": "flavor"}})
        for name, count in gpus.items():
            self.quota(0, name, count)
            metadata = {"name": "main", "namespace": name, "uid": f"lq-{name}"}
            self.see(0, {"apiVersion": API, "kind": "LocalQueue", "metadata": metadata, "spec": {"clusterQueue": name}})

    def see(self, at, item, change="MODIFIED"):
        item = deepcopy(item)
        item["metadata"]["resourceVersion"] = str(len(self.lines) + 1)
        self.lines.append({"at": when(at), "type": change, "object": item})
        return self

    def quota(self, at, queue, gpus, change="MODIFIED"):
        return self.see(at, cluster_queue(queue, gpus, **self.spec), change)

    def create(self, at, key, gpus=1, priority=0):
        namespace, name = key.split("/")
        pod = {"containers": [{"name": "main", "resources": {"requests": {GPU: gpus}}}]}
        self.jobs[key] = {
            "apiVersion": API,
            "kind": "Workload",
            "metadata": {"name": name, "namespace": namespace, "uid": f"{name}-{at}", "creationTimestamp": when(at)},
            "spec": {"queueName": "main", "priority": priority, "podSets": [{"template": {"spec": pod}}]},
            "status": {"conditions": []},
        }
        return self.see(at, self.jobs[key], "ADDED")

    def write(self, at, key, seen=True, message="", **conditions):
        status = self.jobs[key]["status"]
        status["conditions"] = [each for each in status["conditions"] if each["type"] not in conditions]
        for kind, reason in conditions.items():
            state = {"status": str(bool(reason)), "reason": reason or "Pending", "message": message}
            status["conditions"].append({"type": kind, "lastTransitionTime": when(at), **state})
        return self.see(at, self.jobs[key]) if seen else self

    def admit(self, at, key, **options):
        job = self.jobs[key]
        requests = job["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["resources"]["requests"]
        given = {"name": "main", "count": 1, "flavors": {GPU: "a"}, "resourceUsage": requests}
        job["status"]["admission"] = {"clusterQueue": job["metadata"]["namespace"], "podSetAssignments": [given]}
        return self.write(at, key, QuotaReserved="QuotaReserved", Admitted="Admitted", Evicted="", **options)

    def start(self, at, key, **options):
        return self.create(at, key, **options).admit(at, key)

    def preempt(self, at, key, by, cause="", **options):
        uid = self.jobs[by]["metadata"]["uid"]
        is_own = key.split("/")[0] == by.split("/")[0]
        cause = cause or ("prioritization in the ClusterQueue" if is_own else "reclamation within the cohort")
        message = f"Preempted to accommodate a workload (UID: {uid}, JobUID: x) due to {cause}"
        self.write(at, key, Evicted="Preempted", message=message, **options)
        del self.jobs[key]["status"]["admission"]
        return self.write(
            at + self.RELEASE_SECONDS, key, QuotaReserved="", Admitted="", Requeued="Preempted", **options
        )

    def finish(self, at, key):
        return self.write(at, key, Finished="Succeeded")

    def delete(self, at, key):
        return self.see(at, self.jobs.pop(key), "DELETED")

    def __bytes__(self):
        header = {"apiVersion": "cyclescope/v1", "kind": "History", "spec": self.header}
        return "".join(json.dumps(line) + "\n" for line in (header, *self.lines)).encode()

    def read(self, *others):
        return read_files(bytes(self), *others)
