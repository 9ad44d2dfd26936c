"""Rebuilding the cluster as it was at an earlier moment, with what came after as its Scenario.

Workloads go back to where they stood. Later arrivals, finishes and deletions become events
and run times, but admissions and preemptions do not: those are for the engine to decide
again. Queues, quotas and nodes go back too if they were watched, and otherwise stay as the dump has them.
"""

import math
import re
from statistics import median

from msgspec.structs import replace

from scheduler_core.analysis.recorded.moments import TIMES, time_named
from scheduler_core.analysis.recorded.reconstruct.cutoff import Cutoff, Moment, divide_at
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn, Walk
from scheduler_core.analysis.recorded.reconstruct.restoring import before_stop, stopped_at
from scheduler_core.analysis.recorded.reconstruct.staging import edits_after, restore, staging_of
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption

MOMENTS = f"`start`, the number of a recorded cycle, {TIMES}"


class CannotRewind(ValueError):
    """`str()` is the whole message."""


def forward(cluster: Cluster) -> Cluster:
    return replace(cluster, history=None)


def rewind(cluster: Cluster, to: str, what_follows: bool = True) -> Cluster:
    """The cluster at one of the MOMENTS. Without `what_follows`, nothing arrives or leaves afterwards."""
    past = _past_of(cluster)
    moment = _find_moment(past, to)
    divide, start = divide_at(past, moment), math.ceil(moment.at)
    restored = restore(past, divide, moment, what_follows)
    unwatched = [item for item in cluster.all(ClusterQueue) if not past.revisions.follows(item)]
    stops = {item.key: at for item in unwatched if (at := stopped_at(item)) and at > moment.at}
    edits = [(stops[each.key], each) for each in unwatched if each.key in stops]
    queues = [
        Event(at=max(math.ceil(at - start), 1), apply=item)
        for at, item in (*edits, *edits_after(past, moment.at, restored.workloads))
    ]
    scenario = replace(
        _what_followed(divide, restored.workloads, start, queues) if what_follows else ScenarioSpec(),
        start=format_time(start),
        eviction_seconds=max(round(median(divide.stops or [0])), ScenarioSpec().eviction_seconds),
    )
    when = format_time(math.floor(moment.at)) + (f", just before cycle {moment.cycle}" if moment.cycle else "")
    sequel = "Workloads then arrive and leave as recorded" if what_follows else "No workload then arrives or leaves"
    opening = f"The cluster is rewound to {when}. {sequel}, and every decision is simulated."
    assumed = [Assumption("rewound", opening), *(Assumption("unrecovered", text) for text in restored.unrecovered)]
    others = (
        before_stop(item) if isinstance(item, ClusterQueue) and item.key in stops else item for item in restored.others
    )
    return replace(
        cluster,
        history=None,
        objects=(*others, *(workload for key, workload in restored.workloads.items() if key in divide.then)),
        scenario=_with_settings_of(cluster.scenario, scenario, max(round(start_of(cluster) - start), 0)),
        reading=replace(cluster.reading, assumptions=(*assumed, *cluster.reading.assumptions)),
    )


def reach(cluster: Cluster) -> tuple[float, float]:
    """The first and the last time that it can be rewound to."""
    return _past_of(cluster).sources.reach


def _past_of(cluster: Cluster) -> Past:
    if not cluster.all(ClusterQueue):
        raise CannotRewind("Rewinding needs a dump with the ClusterQueues in it: a log tells no quotas.")
    past = staging_of(cluster).past
    if not past.sources.facts and not past.sources.history.cycles:
        raise CannotRewind("There is no past to rewind to: no workload in the input has a creation time.")
    return past


def _find_moment(past: Past, to: str) -> Moment:
    sources, text = past.sources, to.strip()
    if text == "start":
        return Moment(sources.begin)
    if re.fullmatch(r"[0-9]{1,18}", text):
        return _before_cycle(past, int(text))
    first, end = sources.reach
    try:
        at = time_named(text, end)
    except ValueError:
        raise CannotRewind(f"{to!r} is no moment to rewind to. Give {MOMENTS}.") from None
    if not first <= at <= end:
        raise CannotRewind(
            f"Nothing is known of the moment {text}: the input tells of "
            f"{format_time(math.floor(first))} to {format_time(math.floor(end))}."
        )
    return Moment(at)


def _before_cycle(past: Past, number: int) -> Moment:
    walk, numbers = Walk(past), list[int]()
    for step in walk:
        if isinstance(step, Turn):
            if step.number == number:
                return Moment(step.at, number)
            numbers = [*numbers[:1], step.number]
        walk.take(step)
        walk.lifecycles.take_changes()
    there = f"The record runs from cycle {numbers[0]} to {numbers[-1]}." if numbers else "Give a time instead."
    raise CannotRewind(f"No cycle {number} is recorded. {there}")


def _what_followed(divide: Cutoff, known: dict[str, Workload], start: int, events: list[Event]) -> ScenarioSpec:
    def after(at: float) -> int:
        return max(math.ceil(at - start), 1)

    arrivals = [
        Event(at=after(life.created), apply=known[key]) for key, life in divide.arrivals.items() if key in known
    ]
    events = arrivals + events
    run_seconds = {}
    for key, life in divide.departures.items():
        if key not in known:
            continue
        if life.phase == "finished" and life.reserved_at and not life.eviction:
            # Its work takes as long whenever a replay lets it start.
            run_seconds[key] = max(round(life.since - max(life.reserved_at, start)), 1)
        elif life.phase == "finished":
            events.append(Event(at=after(life.since), finish=key))
        else:
            events.append(Event(at=after(life.since), delete=key))
    return ScenarioSpec(run_seconds=run_seconds, events=tuple(sorted(events, key=lambda event: event.at)))


def _with_settings_of(given: ScenarioSpec, rewound: ScenarioSpec, earlier: int) -> ScenarioSpec:
    """A Scenario in the input keeps its say, and its events their times. The start is now `earlier` seconds earlier."""
    events = (replace(event, at=event.at + earlier) for event in given.events)
    is_default = given.eviction_seconds == ScenarioSpec().eviction_seconds
    return replace(
        given,
        start=rewound.start,
        eviction_seconds=rewound.eviction_seconds if is_default else given.eviction_seconds,
        submit_at={key: at + earlier for key, at in given.submit_at.items()},
        run_seconds=rewound.run_seconds | given.run_seconds,
        events=tuple(sorted((*rewound.events, *events), key=lambda event: event.at)),
    )
