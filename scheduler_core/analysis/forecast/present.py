"""The cluster as the record leaves it, made ready to be replayed onward with estimated run times."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.analysis import recorded
from scheduler_core.analysis.experiments.trials import with_scenario
from scheduler_core.analysis.forecast.run_times import RunTimes
from scheduler_core.analysis.inventory import first_workloads, has_record
from scheduler_core.analysis.usage.record import UsageRecord
from scheduler_core.clock.agenda import start_of
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Frame


def present(record: UsageRecord) -> Cluster:
    """The dump, or the cluster at the end of a record that goes on after it."""
    cluster, sources = record.cluster, record.past.sources
    if cluster.history is None or sources.end <= (sources.dumped_at or 0) + 1:
        return recorded.forward(cluster)
    return recorded.rewind(cluster, format_time(math.floor(sources.reach[1])), what_follows=False)


def untimed(cluster: Cluster) -> list[Workload]:
    """The workloads that would run for ever, since the Scenario neither times nor ends them."""
    scenario = cluster.scenario
    timed = scenario.run_seconds.keys() | {event.finish or event.delete for event in scenario.events}
    workloads = first_workloads(cluster).items() if scenario.other_run_seconds is None else ()
    return [each for key, each in workloads if key not in timed and not is_finished(each)]


def with_estimates(cluster: Cluster, times: RunTimes, seed: int) -> Cluster:
    return with_scenario(cluster, estimated_run_seconds=times.draws(untimed(cluster), seed))


def can_look_ahead(cluster: Cluster) -> bool:
    """Whether it has quotas and a past, and is not itself an estimate."""
    return has_record(cluster) and bool(cluster.all(ClusterQueue)) and not cluster.scenario.estimated_run_seconds


def can_carry_on(cluster: Cluster) -> bool:
    """Whether some workloads would run for ever, and the record supports an estimate of their run times."""
    return can_look_ahead(cluster) and bool(untimed(cluster)) and RunTimes(UsageRecord(cluster)).is_supported


def carried_on(given: Cluster, rewound: Cluster | None = None) -> Cluster:
    """One draw, as an ordinary input: from the present, or from a past that `given` was rewound to. Raises Refused."""
    if not given.all(ClusterQueue):
        raise Refused("Estimated run times need a dump of the cluster, with its ClusterQueues.")
    record = UsageRecord(given)
    times = RunTimes(record)
    if not times.is_supported:
        raise Refused(f"Run times cannot be estimated. {times.basis()[0]} A Scenario's runSeconds can give them.")
    cluster = with_estimates(rewound or present(record), times, 0)
    said = [*times.basis(), "This is one draw of many that are as likely, and no job arrives but those in the input."]
    assumed = (*cluster.reading.assumptions, *(Assumption("estimated", text) for text in said))
    return replace(cluster, reading=replace(cluster.reading, assumptions=assumed))


def frames_until(cluster: Cluster, last: float) -> Iterator[Frame]:
    """Up to that time. A loop is folded all the way there, and does not end the replay early."""
    start = start_of(cluster)
    events = (*cluster.scenario.events, Event(at=max(math.floor(last - start), 0) + 1))
    for frame in frames(with_scenario(cluster, events=events, start=format_time(start), place_pods=False)):
        if start + frame.at > last:
            return
        yield frame
