"""Facts that no source states, and that follow from those that they do."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.facts import (
    GUESSED,
    RECLAIMED,
    Fact,
    evictions_of,
    from_dump,
    held_before,
)
from scheduler_core.intake.logs.grants import granted
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import Grant, Sighting, Span


@dataclass(slots=True)
class _FirstSighting:
    """How a workload is first met, and what is known of it from then on."""

    at: float
    held: bool
    was_over: bool = False
    cluster_queue: str = ""
    changes: list[Sighting] = field(default_factory=list)


def before_first_sight(
    facts: list[Fact],
    in_cycles: dict[str, tuple[float, bool]],
    dumped: dict[str, Workload],
    log: Span | None,
    begin: float,
) -> Iterator[Fact]:
    """That a workload was there when the log began, and that it held quota, if it is first met so."""
    created = {seen.workload: at for at, _, seen in reversed(facts) if seen.state == "created"}
    for key, met in _acquaintances(facts, in_cycles).items():
        if key not in created and not met.was_over and log is not None and met.at <= log.last:
            at = created[key] = min(met.at, log.first - 1)
            yield Fact(at, "inferred", Sighting(at=at, workload=key, state="created"))
        if met.held:
            earliest, known = min(created.get(key, begin - 1), met.at), _first_admission(dumped.get(key), met.changes)
            at = earliest if known is None else max(earliest, min(known, met.at - 1e-3))
            seen = Sighting(at=at, workload=key, state="admitted", cluster_queue=met.cluster_queue)
            yield Fact(at, "inferred", replace(seen, reason=GUESSED) if known is None else seen)


def reclaimed(dumped: dict[str, Workload], at: float) -> Iterator[Fact]:
    """Pods that have finished give their quota back. Only the dump tells of it, and not when."""
    for key, workload in dumped.items():
        admission, done = workload.status.admission, workload.status.reclaimable_pods
        if admission and done:
            left = {pod_set.name: pod_set.count for pod_set in workload.spec.pod_sets}
            left |= {pods.name: max(left.get(pods.name, 0) - pods.count, 0) for pods in done}
            grants = tuple(_shrunk(each, left.get(each.name, 0)) for each in granted(admission.pod_set_assignments))
            yield Fact(at, "dump", Sighting(at=at, workload=key, state="admitted", reason=RECLAIMED, pod_sets=grants))


def _acquaintances(facts: list[Fact], in_cycles: dict[str, tuple[float, bool]]) -> dict[str, _FirstSighting]:
    known = {key: _FirstSighting(at, held) for key, (at, held) in in_cycles.items()}
    for at, _, seen in facts:
        if seen.state == "created":
            continue
        met = known.get(seen.workload)
        if met is None or at < met.at:
            was_over = seen.state in ("finished", "deleted") and seen.was in ("", "finished")
            met = known[seen.workload] = _FirstSighting(at, held_before(seen), was_over)
        met.cluster_queue = met.cluster_queue or seen.cluster_queue
        if seen.was:
            met.changes.append(seen)
    return known


def _first_admission(workload: Workload | None, changes: list[Sighting]) -> float | None:
    """Worked back from the total time that it ran before evictions, if all of those are on record."""
    ran = workload.status.accumulated_past_execution_time_seconds if workload else None
    freed = [seen.at for seen in changes if seen.state == "pending"]
    if workload is None or ran is None or not freed or len(freed) != evictions_of(workload):
        return None
    admitted = [seen.at for seen in changes if seen.state == "admitted" and freed[0] < seen.at < freed[-1]]
    if len(admitted) != len(freed) - 1:
        return None
    # The time that it ran was counted when the release was written, which can be a second before it was logged.
    written = [seen.at for seen in from_dump(workload) if seen.state == "pending"]
    freed = [next((exact for exact in written if 0 <= at - exact < 2), at) for at in freed]
    return float(sum(map(math.floor, freed)) - sum(map(math.floor, admitted)) - ran)


def _shrunk(grant: Grant, count: int) -> Grant:
    if count >= grant.count:
        return grant
    uses = tuple(replace(use, amount=use.amount // grant.count * count) for use in grant.uses)
    return replace(grant, count=count, uses=uses)
