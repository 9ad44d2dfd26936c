"""The past that a Workload's own conditions tell, in a dump or in a watch stream."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.intake.logs import notes
from scheduler_core.intake.logs.grants import granted
from scheduler_core.objects.meta import Condition, condition_is
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.history import Sighting

SKEW_SECONDS = 2  # How much later than a condition's time its write can be.


def told_by(workload: Workload) -> Iterator[Sighting]:
    """Its creation and the latest change of each condition, in the order in which those follow each other."""
    conditions = {each.type: each for each in workload.status.conditions if each.last_transition_time}
    base = Sighting(at=0, workload=workload.key, state="created", local_queue=workload.spec.queue_name)
    if workload.metadata.creation_timestamp:
        yield replace(base, at=parse_time(workload.metadata.creation_timestamp))

    def when(kind: str, status: str) -> float | None:
        condition = conditions.get(kind)
        matches = condition is not None and condition.status == status
        return parse_time(condition.last_transition_time or "") if condition and matches else None

    admission = workload.status.admission
    if admission and (at := when("QuotaReserved", "True")):
        base = replace(base, cluster_queue=admission.cluster_queue)
        yield replace(base, at=at, state="reserved", pod_sets=granted(admission.pod_set_assignments))
        if at := when("Admitted", "True"):
            yield replace(base, at=at, state="admitted")
    if at := when("Evicted", "True"):
        yield _evicted(replace(base, at=at), conditions["Evicted"])
    if at := when("QuotaReserved", "False"):
        waiting = conditions["QuotaReserved"]
        held = when("Evicted", "True") and (
            "Admitted" in conditions or "Deactivated" not in conditions["Evicted"].reason
        )
        was = "admitted" if held else ""
        message = waiting.message[: notes.MAX_MESSAGE]
        yield replace(base, at=at, state="pending", was=was, reason=notes.word(waiting.reason), message=message)
    if at := when("Finished", "True"):
        yield replace(base, at=at, state="finished")


def _evicted(base: Sighting, condition: Condition) -> Sighting:
    if condition.reason == "Preempted":
        uid, cause, _ = notes.preempted(condition.message)
        return replace(base, state="evicted", reason="Preempted", cause=cause, by=uid)
    reason = notes.eviction_reason(f"EvictedDueTo{condition.reason}")
    return replace(base, state="evicted", reason=reason, message=condition.message[: notes.MAX_MESSAGE])


def missed_eviction(workload: Workload, before: list[Sighting], now: list[Sighting]) -> Iterator[Sighting]:
    """If it holds quota in both versions, since different times, it lost that while nobody was watching."""
    earlier, later = (next((seen for seen in told if seen.state == "reserved"), None) for told in (before, now))
    if earlier is not None and later is not None and later.at > earlier.at:
        requeued = condition_is(workload.status.conditions, "Requeued", "True")
        at = parse_time(requeued.last_transition_time) if requeued and requeued.last_transition_time else 0
        is_dated = earlier.at < at <= later.at
        # Within moments, it is only Kueue's late write of the admission, which overwrites an eviction.
        if is_dated or later.at - earlier.at > SKEW_SECONDS:
            yield Sighting(at=at if is_dated else later.at, workload=later.workload, state="pending", was="admitted")
