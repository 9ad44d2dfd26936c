"""Real captures, and a way to write a small log by hand."""

import gzip
import json
import re
from functools import cache

from scheduler_core.analysis.recorded import Recording
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.trace.frames import Options
from tests.kit.kueue import kueue
from tests.kit.paths import SAMPLES
from tests.kit.reading import listed, read_files

CAPTURES = SAMPLES / "recorded"
NOON = parse_time("2026-01-01T12:00:00Z")
RANKER, PRETRAIN = "product/job-ranker-a58d3", "research/job-pretrain-fb40e"


@cache
def sample(capture, name):
    return gzip.decompress(next((CAPTURES / capture).glob(f"{name}.*")).read_bytes())


def at_default_verbosity(log):
    return b"".join(line for line in log.splitlines(True) if not re.search(rb"(?i)level\(-[3-9]\)", line[:60]))


@cache
def capture(name, *files):
    return read_files(*(sample(name, file) for file in files))


class Played:
    def __init__(self, cluster, **options):
        recording = Recording(cluster)
        self.frames = list(recording.frames(Options(**options)))
        self.section = recording.section()
        self.findings = recording.findings()
        self.assumptions = " ".join(map(str, recording.assumptions()))
        self.final = recording.final
        self.evictions = self.section["evictions"]
        self.agreement = self.section.get("agreement")
        self.cycles = {frame.cycle.cycle: frame.cycle for frame in self.frames if frame.cycle}

    @property
    def decisions(self):
        return [
            (frame.cycle.cycle, change.workload, change.phase, change.by, change.message)
            for frame in self.frames
            for change in frame.after
        ]

    def story(self, workload):
        changes = (change for frame in self.frames for change in frame.before + frame.after)
        return [(change.phase, change.reason) for change in changes if change.workload == workload]


def play(*files, **options):
    return Played(read_files(*files), **options)


class Log:
    """Lines as Kueue writes them at verbosity 2, for the namespace `team` and the cohort `all`."""

    def __init__(self, at=0.0, cycle=0):
        self.lines, self.at, self.number = [], at, cycle

    def __bytes__(self):
        return "".join(self.lines).encode()

    def line(self, message, after=0.002, **fields):
        self.at += after
        self.lines.append(
            json.dumps({"level": "info", "ts": format_time(NOON + self.at), "msg": message} | fields) + "\n"
        )
        return self

    def wait(self, seconds):
        self.at += seconds
        return self

    def status(self, name, status, was=None, message="Workload update event"):
        change = {"prevStatus": was} if was else {}
        return self.line(message, workload=_reference(name), queue="main", status=status, **change)

    def create(self, name):
        return self.status(name, "pending", message="Workload create event")

    def event(self, name, reason, note, kind="Normal"):
        return self.line(
            "Event occurred", object=_reference(name), kind="Workload", type=kind, reason=reason, note=note
        )

    def head(self, name, queue="main", heads=1):
        self.number += 1
        return self.line("Obtained heads", schedulingCycle=self.number, headCount=heads).attempt(name, queue)

    def attempt(self, name, queue="main"):
        self._head = {"schedulingCycle": self.number, "workload": _reference(name), "clusterQueue": {"name": queue}}
        cohorts = {"parentCohort": {"name": "all"}, "rootCohort": {"name": "all"}}
        return self.line("Attempting to schedule workload", **self._head, **cohorts)

    def requeue(self, reason):
        return self.line("Workload re-queued", **self._head | {"clusterQueue": {"name": ""}}, requeueReason=reason)

    def admit(self, name, flavor="a"):
        return self.head(name).assume(name, flavor)

    def assume(self, name, flavor="a"):
        self.line("Workload assumed in the cache", **self._head)
        given = [{"name": "main", "count": 1, "flavors": {"gpu": flavor}, "resourceUsage": {"gpu": "1"}}]
        self.line("Workload successfully admitted and assigned flavors", **self._head, assignments=given)
        return self.status(name, "admitted", "pending")

    def preempt(self, name, victim):
        self.head(name)
        cause = "due to prioritization in the ClusterQueue; preemptor path: /all/main; preemptee path: /all/main"
        self.event(victim, "Preempted", f"Preempted to accommodate a workload (UID: {name}, JobUID: x) {cause}")
        self.event(name, "PreemptedWorkload", f"Preempted workload team/{victim} (UID: {victim}) in ClusterQueue main")
        return self.requeue("PendingPreemption")


def _reference(name):
    return {"name": name, "namespace": "team"}


def dump(gpus, flavors=("a",), **priorities):
    """The queue `main`, and a waiting workload of 1 GPU for each name."""

    def dumped(kind, name, spec, namespace=None):
        return kueue(kind, name, spec, namespace, metadata={"uid": name, "creationTimestamp": "2026-01-01T11:00:00Z"})

    quotas = [{"name": name, "resources": [{"name": "gpu", "nominalQuota": gpus}]} for name in flavors]
    queue = {
        "cohortName": "all",
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [{"coveredResources": ["gpu"], "flavors": quotas}],
    }
    pods = [{"name": "main", "template": {"spec": {"containers": [{"resources": {"requests": {"gpu": 1}}}]}}}]
    items = [
        *(dumped("ResourceFlavor", name, {}) for name in flavors),
        dumped("ClusterQueue", "main", queue),
        dumped("LocalQueue", "main", {"clusterQueue": "main"}, namespace="team"),
        *(
            dumped("Workload", name, {"queueName": "main", "priority": priority, "podSets": pods}, namespace="team")
            for name, priority in priorities.items()
        ),
    ]
    return json.dumps(listed(items)).encode()
