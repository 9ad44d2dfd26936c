"""A made-up week of a shared GPU cluster, from a seed: eight teams, 256 GPUs, and more work than fits."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from dashboard.viewer.examples.played import Manifest, files_of, watch_stream
from scheduler_core.objects.times import format_time, parse_time

START = parse_time("2026-03-02T00:00:00Z")  # A Monday.
HOUR, DAY = 3600, 86_400
GPU = "nvidia.com/gpu"
_API = "kueue.x-k8s.io/v1beta2"
_PRIORITIES = {"best-effort": 0, "normal": 100, "urgent": 1000}
_TASKS = ("train", "finetune", "eval", "sweep", "distill")


class _Habits(NamedTuple):
    cohort: str
    gpus: int  # Its nominal quota.
    jobs_a_day: float
    sizes: tuple[int, ...]
    median_hours: float


_TEAMS = {
    "pretrain": _Habits("research", 64, 2.5, (16, 32, 32, 64), 11),
    "alignment": _Habits("research", 40, 14, (4, 8, 8, 16), 3.5),
    "robotics": _Habits("research", 24, 17, (2, 4, 8, 8), 4.5),
    "speech": _Habits("research", 32, 8, (2, 4, 8), 4),
    "ads": _Habits("product", 24, 21, (4, 4, 8, 16), 4),
    "ranking": _Habits("product", 32, 18, (2, 4, 8, 16), 4),
    "search": _Habits("product", 32, 11, (2, 4, 8), 4),
    "sandbox": _Habits("company", 8, 26, (1, 1, 2, 4), 3),
}


def files(seed: int = 1, days: float = 6.75) -> dict[str, bytes]:
    """The dump at the end, and the watch stream of its Workloads."""
    objects = list(queues())
    return files_of(objects, watch_stream(objects, list(jobs(seed, days)), START, days * DAY))


def queues() -> Iterator[Manifest]:
    yield {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    yield _manifest("ResourceFlavor", "h100", {})
    yield _manifest("Cohort", "company", {})
    yield from (_manifest("Cohort", name, {"parentName": "company"}) for name in ("research", "product"))
    for name, team in _TEAMS.items():
        flavor = {"name": "h100", "resources": [{"name": GPU, "nominalQuota": team.gpus}]}
        spec = {
            "cohortName": team.cohort,
            "namespaceSelector": {},
            "preemption": {"reclaimWithinCohort": "LowerPriority", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": [GPU], "flavors": [flavor]}],
        }
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        yield _manifest("ClusterQueue", name, spec)
        yield _manifest("LocalQueue", "gpu", {"clusterQueue": name}, namespace=name)


def jobs(seed: int, days: float) -> Iterator[tuple[Manifest, int]]:
    """Each Workload, with how long it runs. Most come in the afternoon."""
    chance, number = Random(seed), 0
    for name, team in _TEAMS.items():
        at = 0.0
        while (at := at + chance.expovariate(2 * team.jobs_a_day / DAY)) < days * DAY:
            if chance.random() > (1 - 0.7 * math.cos((at - 3 * HOUR) / DAY * math.tau)) / 2:
                continue
            number, gpus = number + 1, chance.choice(team.sizes)
            priority = "best-effort" if name == "sandbox" else chance.choices(list(_PRIORITIES), (3, 6, 1))[0]
            container = {"name": "main", "resources": {"requests": {GPU: min(gpus, 8)}}}
            pod_set = {"name": "main", "count": math.ceil(gpus / 8), "template": {"spec": {"containers": [container]}}}
            spec = {"queueName": "gpu", "priority": _PRIORITIES[priority], "podSets": [pod_set]}
            metadata = {"namespace": name, "uid": f"uid-{number}", "creationTimestamp": format_time(START + at // 1)}
            workload = _manifest("Workload", f"{chance.choice(_TASKS)}-{number}", spec, **metadata)
            yield workload, math.ceil(chance.lognormvariate(math.log(team.median_hours * HOUR), 1))


def _manifest(kind: str, name: str, spec: dict[str, Any], **metadata: str) -> Manifest:
    return {"apiVersion": _API, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
