"""What stands in front of a workload in its ClusterQueue."""

import math
from itertools import islice

from scheduler_core.analysis.explain.case import Scene
from scheduler_core.analysis.explain.obstacles import is_queued
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.text.document import Block, Section, Table, Text
from scheduler_core.text.links import queue_link
from scheduler_core.text.wording import counted, in_words, scarce_first, usage_figure

MOST_SHOWN = 6


def queued(scene: Scene, queue: str, least_priority: float = -math.inf) -> list[str]:
    """The workloads that could become the ClusterQueue's head."""
    sources = scene.situation.sources
    keys = [key for key, each in scene.playhead.workloads.items() if each.cluster_queue == queue and key in sources]
    return [key for key in keys if (sources[key].spec.priority or 0) >= least_priority and is_queued(scene, key)]


def ahead_of(scene: Scene, key: str) -> list[WorkloadState]:
    """Those that sort before it, first in line first."""
    own, queue = scene.workload(key), scene.playhead.workloads[key].cluster_queue
    is_by_usage = _shares_by_usage(scene, key)

    def place(workload: WorkloadState) -> tuple[float, tuple[int, int, str, str]]:
        return _usage(scene, workload) if is_by_usage else 0, _place(workload)

    rivals = map(scene.workload, queued(scene, queue, -math.inf if is_by_usage else own.priority))
    return sorted((each for each in rivals if place(each) < place(own)), key=place)


def _place(workload: WorkloadState) -> tuple[int, int, str, str]:
    return -workload.priority, workload.queued_at, workload.uid, workload.key


def _shares_by_usage(scene: Scene, key: str) -> bool:
    queue = scene.situation.kueue.model.queues.get(scene.playhead.workloads[key].cluster_queue)
    return queue is not None and queue.shares_by_usage


def _usage(scene: Scene, workload: WorkloadState) -> float:
    return scene.situation.kueue.model.local_usage.get(workload.local_queue, 0.0)


def by_usage(scene: Scene, first: str, second: str) -> str:
    """A sentence, if admission fair sharing is what puts one before the other."""
    one, other = scene.workload(first), scene.workload(second)
    if not _shares_by_usage(scene, first) or _usage(scene, one) >= _usage(scene, other):
        return ""
    return (
        f"Admission fair sharing puts {scene.names(first)} before {scene.names(second)}, whatever their priority and "
        f"age: LocalQueue {one.local_queue} has a recent usage of {usage_figure(_usage(scene, one))}, and "
        f"{other.local_queue} of {usage_figure(_usage(scene, other))}."
    )


def overtaking(scene: Scene, key: str) -> list[str]:
    """For a head: why it goes before a workload that is older or has a higher priority."""
    if not _shares_by_usage(scene, key):
        return []
    own = scene.workload(key)
    rivals = sorted(map(scene.workload, queued(scene, scene.playhead.workloads[key].cluster_queue)), key=_place)
    reasons = (by_usage(scene, key, each.key) for each in rivals if _place(each) < _place(own))
    return list(islice(filter(None, reasons), 1))


def line_section(scene: Scene, key: str, ahead: list[WorkloadState], folded: bool) -> list[Section]:
    if not ahead:
        return []
    queue = scene.situation.kueue.model.queues[scene.playhead.workloads[key].cluster_queue]
    places = [*enumerate(ahead[:MOST_SHOWN], 1), (len(ahead) + 1, scene.workload(key))]
    rows = [[f"{place:,}. {scene.names(each.key)}", _size(each), f"{each.priority:,}"] for place, each in places]
    heads = ["Workload", "Asks", "Priority"]
    if queue.shares_by_usage:
        heads.append("LocalQueue's usage")
        rows = [[*row, usage_figure(_usage(scene, each))] for row, (_, each) in zip(rows, places, strict=True)]
    rule = (
        "only the first is ever tried, and while it cannot be admitted it blocks the rest"
        if queue.pending.strict
        else "one is tried in each cycle, and one that cannot be admitted steps aside"
    )
    order = "by the recent usage of each LocalQueue, the least first, then " if queue.shares_by_usage else ""
    blocks: list[Block] = [
        Text(
            f"{queue_link(queue.name)} is {queue.spec.queueing_strategy}: "
            f"{rule}. The order is {order}by priority, then by age.",
            quiet=True,
        ),
        Table(heads, rows, marked=[len(rows) - 1]),
    ]
    return [Section(f"In front of it: {counted(len(ahead), 'workload')}", blocks, folded)]


def _size(workload: WorkloadState) -> str:
    totals = workload.demand.totals
    resource = min((name for each in totals for name, size in each.items() if size), key=scarce_first, default="")
    return in_words(resource, sum(each.get(resource, 0) for each in totals)) if resource else "nothing"
