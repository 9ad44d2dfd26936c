"""The slices of an elastic job that a Scenario scales."""

from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_core.objects import Object
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.workloads import ELASTIC, REPLACEMENT_FOR, Workload, annotated


def with_slices(events: tuple[Event, ...], objects: Iterable[Object]) -> tuple[Event, ...]:
    """A job that is applied with more pods gets a new Workload beside its last one. Follows `EnsureWorkloadSlices`."""
    marked = ((index, item) for index, each in enumerate(events) if (item := each.apply) and item.metadata.annotations)
    elastic = [(index, item) for index, item in marked if _is_of_elastic_job(item)]
    if not elastic:
        return events
    latest = {item.key: item for item in objects if isinstance(item, Workload)}
    taken, changed = set(latest), list(events)
    for index, given in sorted(elastic, key=lambda each: events[each[0]].at):
        assert isinstance(given, Workload)
        before, item = latest.get(given.key), given
        if before is not None:
            name, previous = before.metadata.name, before.metadata.annotations.get(REPLACEMENT_FOR)
            if _has_grown(before, given):
                numbered = (f"{given.metadata.name}-{number}" for number in range(2, len(taken) + 3))
                name = next(each for each in numbered if f"{given.metadata.namespace}/{each}" not in taken)
                previous = before.key
            item = replace(given, metadata=replace(given.metadata, name=name))
            item = annotated(item, {REPLACEMENT_FOR: previous} if previous else {})
        latest[given.key] = item
        taken.add(item.key)
        changed[index] = replace(events[index], apply=item)
    return tuple(changed)


def _is_of_elastic_job(item: Object) -> bool:
    """Whether reading made it from a job's manifest."""
    if not isinstance(item, Workload):
        return False
    meta = item.metadata
    is_made = bool(meta.owner_references) and not meta.uid and REPLACEMENT_FOR not in meta.annotations
    return is_made and meta.annotations.get(ELASTIC) == "true"


def _has_grown(before: Workload, after: Workload) -> bool:
    counts = {each.name: each.count for each in before.spec.pod_sets}
    return any(each.count > counts.get(each.name, each.count) for each in after.spec.pod_sets)
