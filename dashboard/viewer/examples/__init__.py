"""The built-in examples. Each is a file beside this one, or is generated, and is read as an upload would be."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from dashboard.viewer.examples import busy_week
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Source, read


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    title: str
    system: str
    story: str
    origin: str
    made: Callable[[], dict[str, bytes]] | None = None  # Its files, by name, if they are generated.

    def cluster(self) -> Cluster:
        if self.made is not None:
            return read(Source(name, BytesIO(data)) for name, data in self.made().items())
        (path,) = Path(__file__).parent.glob(f"{self.name}.*")
        with path.open("rb") as stream:
            return read([Source(path.name, stream)])


_CAPTURED = "Captured from Kueue v0.19.2 on a test cluster with invented names."
_TRIMMED = f"{_CAPTURED} An unrelated queue is left out."

EXAMPLES = {
    example.name: example
    for example in (
        Example(
            "fair-sharing-loop",
            "An endless preemption loop",
            "Kueue",
            "pretrain evicts ranker, ranker is admitted again, and so on for ever.",
            "A small case of kubernetes-sigs/kueue issue 14543.",
        ),
        Example(
            "busy-week",
            "A busy week",
            "Kueue · usage",
            "Eight teams share 256 GPUs. See who got what, when a job will start, and what more GPUs would buy.",
            "The jobs are made up from a seed, and the record is of the engine's own decisions.",
            busy_week.files,
        ),
        Example(
            "flavors-and-misconfig",
            "Fifteen jobs that wait",
            "Kueue",
            "Taints, typos, held queues and a blocked StrictFIFO head: each has its own reason.",
            _CAPTURED,
        ),
        Example(
            "fair-sharing-tree",
            "64 GPUs in a cohort tree",
            "Kueue",
            "New jobs arrive in a full cluster, and weighted fair sharing decides who makes room.",
            _TRIMMED,
        ),
        Example(
            "dra-stale-requests",
            "A stale device charge",
            "Kueue · DRA",
            "An update lands in mid-cycle, and a queue of 8 GPUs admits work that needs 12.",
            "After a report against Kueue that was made from reading its code.",
        ),
        Example(
            "recorded-loop",
            "The morning after",
            "Kueue · log",
            "A controller log and a dump of the aftermath: 54 evictions in 26 seconds.",
            _CAPTURED,
        ),
        Example(
            "zero-weight-loop",
            "A loop that an upgrade ends",
            "Kueue · v0.13.4",
            "Two teams of weight 0 evict each other for ever. The next patch of Kueue fixed that.",
            "After kubernetes-sigs/kueue pull request 6925. Names and sizes are invented.",
        ),
        Example(
            "topology",
            "Quota is free, racks are not",
            "Kueue · topology",
            "Jobs that need a whole rack wait or preempt, although their queue has room.",
            _TRIMMED,
        ),
        Example(
            "volcano-serial-binds",
            "Ten pods queue for one node",
            "Volcano",
            "Two workers race for a shard of one node, and the binder takes one pod at a time.",
            "After volcano-sh/volcano pull request 5425. Names and node sizes are assumed.",
        ),
        Example(
            "argo-preferred-affinity",
            "The wrong pool grows",
            "Argo · autoscaler",
            "A workflow ranks eight node pools, and the autoscaler never reads the weights.",
            "After an Argo Workflows issue of November 2024. Node sizes are assumed.",
        ),
    )
}
