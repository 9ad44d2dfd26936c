"""CPU time to place each pod of one job, with every node scored.

    python benchmarks/placement.py [--pods 2000] [--nodes 1000 5000]

The nodes are of three sizes, in ten zones, and each starts with ten pods of mixed sizes.
The time covers all that the node layer does for the job: queueing, filtering, scoring,
binding and the trace. Loading the nodes and their own pods is shown apart.
"""

import argparse
import random
import time

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.layer import NodeLayer
from scheduler_core.nodes.state.shapes import HOSTNAME, ZONE
from scheduler_core.objects.meta import LabelSelector, Metadata
from scheduler_core.objects.pods import (
    Affinity,
    Container,
    Node,
    NodeStatus,
    Pod,
    PodAffinity,
    PodAffinityTerm,
    PodSpec,
    PreferredPodTerm,
    Resources,
    SpreadConstraint,
)
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.trace.frames import Options

SIBLINGS = LabelSelector(match_labels={"job": "train"})
APART = PreferredPodTerm(weight=50, pod_affinity_term=PodAffinityTerm(topology_key=HOSTNAME, label_selector=SIBLINGS))
JOBS = {
    "plain": {},
    "spread over zones": {
        "topology_spread_constraints": (SpreadConstraint(topology_key=ZONE, label_selector=SIBLINGS),)
    },
    "anti-affinity by host": {"affinity": Affinity(pod_anti_affinity=PodAffinity(preferred=(APART,)))},
}
UNLIKE_PODS = 50


def pod(name, millicores, labels=None, **spec):
    container = Container(resources=Resources(requests={"cpu": f"{millicores}m", "memory": "1Gi"}))
    return Pod(
        metadata=Metadata(name=name, namespace="dev", labels=labels or {}),
        spec=PodSpec(containers=(container,), **spec),
    )


def fleet(size):
    chance, objects = random.Random(0), []
    for number in range(size):
        name, cores = f"node-{number}", chance.choice([32, 64, 96])
        metadata = Metadata(name=name, labels={HOSTNAME: name, ZONE: f"zone-{number % 10}"})
        objects.append(
            Node(metadata=metadata, status=NodeStatus(allocatable={"cpu": cores, "memory": f"{cores * 4}Gi"}))
        )
        objects += [pod(f"{name}-{each}", chance.randrange(100, 2000, 100), node_name=name) for each in range(10)]
    return Cluster(objects=tuple(objects))


def measure(cluster, pods):
    """Seconds to load the cluster, and milliseconds for each pod."""
    # The layer must know the pods beforehand, as in a replay, to tell which labels their selectors read.
    cluster = Cluster(objects=cluster.objects, scenario=ScenarioSpec(events=tuple(Event(apply=each) for each in pods)))
    began = time.process_time()
    layer = NodeLayer(cluster, 0, Options())
    loaded = time.process_time()
    for each in pods:
        layer.apply(each, 0)
    placements = layer.step(0).placements
    spent = time.process_time() - loaded
    assert sum(placement.node is not None for placement in placements) == len(pods)
    return loaded - began, spent / len(pods) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pods", type=int, default=2000)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 5000])
    args = parser.parse_args()
    jobs = {
        name: [pod(f"train-{n}", 1000, {"job": "train"}, **spec) for n in range(args.pods)]
        for name, spec in JOBS.items()
    }
    jobs["no two alike"] = [pod(f"odd-{number}", 1000 + number) for number in range(UNLIKE_PODS)]
    print(f"{'nodes':>6}  {'pods':<22}{'ms a pod':>9}{'loading, s':>12}")
    for size in args.nodes:
        cluster = fleet(size)
        for name, pods in jobs.items():
            loading, each = measure(cluster, pods)
            print(f"{size:>6}  {name:<22}{each:>9.3f}{loading:>12.2f}", flush=True)


if __name__ == "__main__":
    main()
