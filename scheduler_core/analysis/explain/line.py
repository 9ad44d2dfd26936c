"""What stands in front of a workload in its ClusterQueue."""

import math

from scheduler_core.analysis.explain.case import Scene
from scheduler_core.analysis.explain.obstacles import is_queued
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.text.document import Block, Section, Table, Text
from scheduler_core.text.links import queue_link
from scheduler_core.text.wording import counted, in_words, scarce_first

MOST_SHOWN = 6


def queued(scene: Scene, queue: str, least_priority: float = -math.inf) -> list[str]:
    """The workloads that could become the ClusterQueue's head."""
    sources = scene.situation.sources
    keys = [key for key, each in scene.playhead.workloads.items() if each.cluster_queue == queue and key in sources]
    return [key for key in keys if (sources[key].spec.priority or 0) >= least_priority and is_queued(scene, key)]


def ahead_of(scene: Scene, key: str) -> list[WorkloadState]:
    """Those that sort before it, first in line first."""
    own = scene.workload(key)
    rivals = map(scene.workload, queued(scene, scene.playhead.workloads[key].cluster_queue, own.priority))
    return sorted((each for each in rivals if _place(each) < _place(own)), key=_place)


def _place(workload: WorkloadState) -> tuple[int, int, str, str]:
    return -workload.priority, workload.queued_at, workload.uid, workload.key


def line_section(scene: Scene, key: str, ahead: list[WorkloadState], folded: bool) -> list[Section]:
    if not ahead:
        return []
    queue = scene.situation.kueue.model.queues[scene.playhead.workloads[key].cluster_queue]
    places = [*enumerate(ahead[:MOST_SHOWN], 1), (len(ahead) + 1, scene.workload(key))]
    rows = [[f"{place:,}. {scene.names(each.key)}", _size(each), f"{each.priority:,}"] for place, each in places]
    rule = (
        "only the first is ever tried, and while it cannot be admitted it blocks the rest"
        if queue.pending.strict
        else "one is tried in each cycle, and one that cannot be admitted steps aside"
    )
    order = "by the usage of each LocalQueue, which this list leaves out, then " if queue.shares_by_usage else ""
    blocks: list[Block] = [
        Text(
            f"{queue_link(queue.name)} is {queue.spec.queueing_strategy}: "
            f"{rule}. The order is {order}by priority, then by age.",
            quiet=True,
        ),
        Table(["Workload", "Asks", "Priority"], rows, marked=[len(rows) - 1]),
    ]
    return [Section(f"In front of it: {counted(len(ahead), 'workload')}", blocks, folded)]


def _size(workload: WorkloadState) -> str:
    totals = workload.demand.totals
    resource = min((name for each in totals for name, size in each.items() if size), key=scarce_first, default="")
    return in_words(resource, sum(each.get(resource, 0) for each in totals)) if resource else "nothing"
