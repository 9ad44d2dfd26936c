"""Ending a mistake that reading found, such as a queue name in an annotation. Reading also noted what was meant."""

from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import identity
from scheduler_core.cluster import Cluster, Correction
from scheduler_core.objects import Object
from scheduler_core.objects.workloads import Workload


def corrections_of(cluster: Cluster, topic: str) -> list[Correction]:
    return [each for notice in cluster.reading.notices if notice.topic == topic for each in notice.corrections]


def corrected(cluster: Cluster, objects: Iterable[Object]) -> Cluster:
    """With each correction whose Workloads are among these objects, as reading them with the input would give."""
    notices = cluster.reading.notices
    given = set(map(_queued, objects)) if any(each.corrections for each in notices) else set()
    made = [each for notice in notices for each in notice.corrections if given.issuperset(map(_queued, each.objects))]
    if not made:
        return cluster
    removed = {("Workload", key) for each in made for key in each.removed}
    items = {identity(item): item for item in (*cluster.objects, *(item for each in made for item in each.objects))}
    submit_at = {key: at for key, at in cluster.scenario.submit_at.items() if ("Workload", key) not in removed}
    submit_at |= {key: at for each in made for key, at in each.submit_at.items()}
    left = [each for each in notices if not each.corrections or any(one not in made for one in each.corrections)]
    return replace(
        cluster,
        objects=tuple(item for name, item in items.items() if name not in removed),
        scenario=replace(cluster.scenario, submit_at=submit_at),
        reading=replace(cluster.reading, notices=tuple(left)),
    )


def _queued(item: Object) -> tuple[str, ...]:
    return (*identity(item), item.spec.queue_name if isinstance(item, Workload) else "")
