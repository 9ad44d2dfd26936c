"""Small builders for clusters, and readers for what a replay decided. Quota is in GPUs unless said otherwise."""

from datetime import UTC, datetime, timedelta

from scheduler_core.analysis.run import replay
from scheduler_core.clock.step import frames
from scheduler_core.trace.frames import Options
from tests.kit.reading import flattened, item, listed, read_dump

API = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"
START = datetime(2026, 1, 1, 12, tzinfo=UTC)


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def kueue(kind, name, spec, namespace=None, **more):
    return item(kind, name, namespace, spec=spec, **more)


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


def cluster_queue(name, gpu=0, cohort="", reclaim="Never", within="Never", weight=1, limits=None, **spec):
    spec = {
        "cohortName": cohort,
        "namespaceSelector": {},
        "resourceGroups": quotas(gpu, **(limits or {})),
        "preemption": {"reclaimWithinCohort": reclaim, "withinClusterQueue": within},
        "fairSharing": {"weight": weight},
        **spec,
    }
    return kueue("ClusterQueue", name, spec)


def queue(name, gpu=0, **settings):
    """A ClusterQueue, with a LocalQueue `jobs` in the namespace of the same name."""
    return [cluster_queue(name, gpu, **settings), local_queue(name)]


def workload(key, gpu, priority=0, age=60, count=1, min_count=None, pod=None, **spec):
    """`gpu` is for each pod. It was created `age` seconds before the start."""
    namespace, name = key.split("/")
    pod = {"containers": [{"name": "main", "resources": {"requests": {GPU: gpu}}}], **(pod or {})}
    pod_set = {"name": "main", "count": count, "minCount": min_count, "template": {"spec": pod}}
    spec = {"queueName": "jobs", "priority": priority, "podSets": [pod_set], **spec}
    metadata = {"uid": f"uid-{namespace}-{name}", "creationTimestamp": stamp(-age), "generation": 1}
    return kueue("Workload", name, spec, namespace, metadata=metadata)


def written(key, gpu, priority=0, local_queue="jobs", pod=None, pod_set=None, metadata=None, **fields):
    """A Workload as a person writes one. These are submitted in the order given, 10 seconds apart."""
    namespace, name = key.split("/")
    spec = workload(key, gpu, priority, pod=pod, queueName=local_queue)["spec"]
    spec["podSets"][0] |= pod_set or {}
    return kueue("Workload", name, spec, namespace, metadata=metadata, **fields)


def running(key, gpu, age=600, on="default", count=1, **settings):
    """A workload that has held quota in its namespace's queue since it was created."""
    holder = workload(key, gpu, age=age, count=count, **settings)
    given = {"name": "main", "count": count, "flavors": {GPU: on}, "resourceUsage": {GPU: gpu * count}}
    holder["status"] = {
        "admission": {"clusterQueue": key.split("/")[0], "podSetAssignments": [given]},
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": stamp(-age)}
            for kind in ("QuotaReserved", "Admitted")
        ],
    }
    return holder


def configuration(**fields):
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields}


FAIR = configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]})


def with_flavor(*items):
    """The items, and the flavor `default` unless they have it."""
    flat = flattened(items)
    given = any((each["kind"], each.get("metadata")) == ("ResourceFlavor", {"name": "default"}) for each in flat)
    return flat if given else [*flat, flavor("default")]


def dump(*items, **scenario):
    """A List of the items as a cluster would give it: with a Configuration, the flavor `default` and a start."""
    configured = any(each["kind"] == "Configuration" for each in flattened(items))
    return listed(with_flavor(*items, [] if configured else configuration()), **{"start": stamp(0), **scenario})


def cluster(*items, **scenario):
    return read_dump(dump(*items, **scenario))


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


def overtaken():
    """With admission fair sharing, the young job of a light LocalQueue goes before the old one of a heavy one."""
    past = {"fairSharing": {"admissionFairSharingStatus": {"consumedResources": {GPU: 6}, "lastUpdate": stamp(0)}}}
    return [
        configuration(admissionFairSharing={"usageHalfLifeTime": "1h", "usageSamplingInterval": "5m"}),
        cluster_queue("a", 2, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        local_queue("a", status=past),
        local_queue("a", "light"),
        workload("a/old", 1, age=600),
        workload("a/young", 1, age=60, queueName="light"),
        workload("a/next", 1, age=30, queueName="light"),
    ]
