"""Small inputs whose runs are as long as a test needs."""

import json

from tests.kit.kueue import cluster_queue, configuration, local_queue, with_flavor, workload
from tests.kit.paths import ROOT
from tests.kit.reading import listed

FIXTURES = ROOT / "tests" / "replay" / "fixtures"


def busy(workloads=6, queues=2, **scenario):
    """A JSON dump of queues that each run one workload at a time."""
    names = [f"queue-{number}" for number in range(queues)]
    items = [part for name in names for part in (cluster_queue(name, 1), local_queue("research", name, name))]
    items += [workload(f"research/job-{n}", 1, queueName=names[n % queues]) for n in range(workloads)]
    spec = {"runSeconds": {f"research/job-{number}": 1 for number in range(workloads)}, **scenario}
    return "busy.json", json.dumps(listed(with_flavor(items), **spec)).encode()


def stuck(cycles, **requeuing):
    """A workload whose pods never become ready, so that the replay repeats and folds."""
    name, data = busy(1, 1, runSeconds={}, neverReady=["research/job-0"], maxCycles=cycles)
    dump = json.loads(data)
    waiting = {"timeout": "10s", "requeuingStrategy": {"backoffBaseSeconds": 5, "backoffMaxSeconds": 5, **requeuing}}
    dump["items"].append(configuration(waitForPodsReady=waiting))
    return name, json.dumps(dump).encode()


def restless(cycles):
    """A tiny dump with a long run: its requeues are counted, so no state comes twice."""
    return stuck(cycles, backoffLimitCount=10**9)


def endless():
    """A run that outlasts any test."""
    return restless(10**7)
