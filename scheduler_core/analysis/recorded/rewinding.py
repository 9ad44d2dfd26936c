"""Rebuilding the cluster as it was at an earlier moment, with what came after as its Scenario.

Workloads go back to where they stood. Later arrivals, finishes and deletions become events
and run times, but admissions and preemptions do not: those are for the engine to decide
again. Queues, quotas and nodes have no history, so they stay as the dump has them.
"""

import math
import re
from collections import defaultdict
from copy import copy
from dataclasses import dataclass, field
from statistics import median

from msgspec.structs import replace

from scheduler_core.analysis.findings.wording import counted, listed
from scheduler_core.analysis.recorded.lives import GONE, HOLDS, Life
from scheduler_core.analysis.recorded.past import Past, Turn, Walk
from scheduler_core.analysis.recorded.restoring import Restorer
from scheduler_core.analysis.recorded.sources import Fact, evictions_of
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.workloads import Workload
from scheduler_core.times import format_time, parse_duration, parse_time

MOMENTS = "`start`, the number of a recorded cycle, a time such as 2026-01-01T03:00:00Z, or a span such as 10m"


class CannotRewind(ValueError):
    """`str()` is the whole message."""


@dataclass(frozen=True)
class Moment:
    """Just before a cycle, or else a time."""

    at: float
    cycle: int | None = None

    def is_reached_by(self, step: Fact | Turn) -> bool:
        if self.cycle is None:
            return step.at >= self.at
        return isinstance(step, Turn) and step.number >= self.cycle


@dataclass
class Divide:
    """The past, cut in two at one moment."""

    then: dict[str, Life] = field(default_factory=dict)  # Those that were there.
    arrivals: dict[str, Life] = field(default_factory=dict)  # As each arrived.
    departures: dict[str, Life] = field(default_factory=dict)  # As each finished, or was deleted or deactivated.
    active: set[str] = field(default_factory=set)  # Those that held quota or were heads afterwards.
    stops: list[float] = field(default_factory=list)  # How long each victim kept its quota, at any time.
    evictions: dict[str, int] = field(default_factory=dict)


def has_dump(cluster: Cluster) -> bool:
    """Whether there is more than a history: something that the engine can replay."""
    return cluster.history is None or any(item.kind != "Configuration" for item in cluster.objects)


def forward(cluster: Cluster) -> Cluster:
    return replace(cluster, history=None)


def rewind(cluster: Cluster, to: str, what_follows: bool = True) -> Cluster:
    """The cluster at one of the MOMENTS. Without `what_follows`, nothing arrives or leaves afterwards."""
    if not cluster.all(ClusterQueue):
        raise CannotRewind("Rewinding needs a dump with the ClusterQueues in it: a log tells no quotas.")
    past = Past(cluster)
    moment = find_moment(past, to)
    divide, restorer, start = divide_at(past, moment), Restorer(past), math.ceil(moment.at)
    lives = divide.then | (divide.arrivals if what_follows else {})
    restored = {key: restorer.restored(life, moment.at, key in divide.active) for key, life in sorted(lives.items())}
    known = {key: workload for key, workload in restored.items() if workload is not None}
    scenario = replace(
        _what_followed(divide, known, start) if what_follows else ScenarioSpec(),
        start=format_time(start),
        eviction_seconds=max(round(median(divide.stops or [0])), ScenarioSpec().eviction_seconds),
    )
    when = format_time(math.floor(moment.at)) + (f", just before cycle {moment.cycle}" if moment.cycle else "")
    sequel = "Workloads then arrive and leave as recorded" if what_follows else "No workload then arrives or leaves"
    assumptions = (
        f"The cluster is rewound to {when}. {sequel}, and every decision is simulated.",
        *unrecovered(past, divide, set(lives) - set(known), set(known)),
    )
    return Cluster(
        objects=(*_without_workloads(cluster), *(known[key] for key in known if key in divide.then)),
        scenario=_with_settings_of(cluster.scenario, scenario),
        reading=replace(cluster.reading, assumptions=(*assumptions, *cluster.reading.assumptions)),
    )


def staged(past: Past) -> tuple[Cluster, list[str]]:
    """Every workload of the record, as it stood at the start or on arrival, and what could not be recovered."""
    cluster, moment = past.cluster, Moment(past.sources.begin)
    if not has_dump(cluster):
        return cluster, []
    divide, restorer = divide_at(past, moment), Restorer(past)
    lives = divide.arrivals | divide.then
    restored = {key: restorer.restored(life, moment.at, key in divide.active) for key, life in sorted(lives.items())}
    known = {key: workload for key, workload in restored.items() if workload is not None}
    stage = Cluster(
        objects=(*_without_workloads(cluster), *known.values()),
        scenario=ScenarioSpec(start=format_time(moment.at)),
        reading=cluster.reading,
    )
    return stage, unrecovered(past, divide, set(lives) - set(known), set(known))


def find_moment(past: Past, to: str) -> Moment:
    sources, text = past.sources, to.strip()
    if not sources.facts and not sources.history.cycles:
        raise CannotRewind("There is no past to rewind to: no workload in the input has a creation time.")
    if text == "start":
        return Moment(sources.begin)
    if re.fullmatch(r"[0-9]{1,18}", text):
        return _before_cycle(past, int(text))
    end = max(sources.end, sources.dumped_at or 0) + 1
    try:
        at = parse_time(text) if ":" in text else end - parse_duration(text.removeprefix("-"))
    except ValueError:
        raise CannotRewind(f"{to!r} is no moment to rewind to. Give {MOMENTS}.") from None
    first = min([sources.begin, *(fact.at for fact in sources.facts[:1])])
    if not first <= at <= end:
        raise CannotRewind(
            f"Nothing is known of the moment {text}: the input tells of "
            f"{format_time(math.floor(first))} to {format_time(math.floor(end))}."
        )
    return Moment(at)


def _before_cycle(past: Past, number: int) -> Moment:
    walk, numbers = Walk(past), []
    for step in walk:
        if isinstance(step, Turn):
            if step.number == number:
                return Moment(step.at, number)
            numbers = [*numbers[:1], step.number]
        walk.take(step)
        walk.lives.take_changes()
    there = f"The record runs from cycle {numbers[0]} to {numbers[-1]}." if numbers else "Give a time instead."
    raise CannotRewind(f"No cycle {number} is recorded. {there}")


def divide_at(past: Past, moment: Moment) -> Divide:
    walk, divide, is_after = Walk(past), Divide(), False
    lives = walk.lives
    for step in walk:
        if not is_after and moment.is_reached_by(step):
            divide.then, is_after = _present(lives.all), True
            lives.take_changes()
        if is_after and isinstance(step, Turn):
            divide.active.update(head.workload for head in step.heads)
        walk.take(step)
        for change in lives.take_changes():
            key, life = change.workload, lives.all[change.workload]
            if change.reason == "Requeued" and life.eviction == "Preempted":
                divide.stops.append(step.at - life.evicted_at)
            if not is_after:
                continue
            if change.reason == "Submitted" and key not in divide.then:
                divide.arrivals.setdefault(key, Life(key, life.created, since=life.created))
            elif change.phase in GONE or change.reason == "Deactivated":
                divide.departures.setdefault(key, copy(life))
            if change.phase in HOLDS:
                divide.active.add(key)
    if not is_after:
        divide.then = _present(lives.all)
    divide.evictions = lives.evictions
    return divide


def unrecovered(past: Past, divide: Divide, unknown: set[str], known: set[str]) -> list[str]:
    """What the sources do not tell, in sentences."""
    sources, gaps = past.sources, defaultdict[str, list[str]](list)
    for key in sorted(known):
        life, workload = divide.then.get(key), sources.dumped.get(key)
        if key not in sources.workloads:
            gaps["stand-in"].append(key)
        if life and life.phase in HOLDS and life.guessed_place:
            gaps["place"].append(key)
        if life and life.phase in HOLDS and life.guessed_time:
            gaps["time"].append(key)
        if workload and evictions_of(workload) > divide.evictions.get(key, 0):
            gaps["evictions"].append(key)
    gaps["unknown"] = sorted(unknown)
    gaps["edited"] = sorted(
        f"{item.kind} {item.key}"
        for item in past.cluster.objects
        if isinstance(item, ClusterQueue | Cohort) and item.metadata.generation > 1
    )
    sentences = {
        "unknown": "Left out, since the dump lacks them and nothing tells their size: {}.",
        "stand-in": "Rebuilt from their logged admissions, since the dump lacks them: {}. Their selectors are lost, "
        "and so is the priority of any that took no part in a preemption, which is taken to be 0.",
        "place": "The flavors or nodes that these held were overwritten, and are guessed: {}.",
        "time": "When these were admitted was overwritten, which bears on the order of victims. "
        "It is taken to be their creation: {}.",
        "evictions": "The dump counts more evictions than the sources show, so some runs are missing for {}.",
        "edited": "These were edited at some time, and only their last version is known: {}.",
    }
    lines = [sentence.format(listed(gaps[name], 5)) for name, sentence in sentences.items() if gaps[name]]
    lines.append("Queues, quotas, priorities, nodes and the configuration are taken to have been as in the dump.")
    if past.cluster.history is None:
        lines.append(
            f"With no log or Events, only the {counted(len(sources.dumped), 'workload')} in the dump are known, each by "
            "the latest change of its conditions. Any that were deleted before the dump are missing."
        )
    return lines


def _what_followed(divide: Divide, known: dict[str, Workload], start: int) -> ScenarioSpec:
    def after(at: float) -> int:
        return max(math.ceil(at - start), 1)

    events = [Event(at=after(life.created), apply=known[key]) for key, life in divide.arrivals.items() if key in known]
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


def _with_settings_of(given: ScenarioSpec, rewound: ScenarioSpec) -> ScenarioSpec:
    """A Scenario in the input keeps its say. Its events count from the new start."""
    is_default = given.eviction_seconds == ScenarioSpec().eviction_seconds
    return replace(
        given,
        start=rewound.start,
        eviction_seconds=rewound.eviction_seconds if is_default else given.eviction_seconds,
        run_seconds=rewound.run_seconds | given.run_seconds,
        events=tuple(sorted((*rewound.events, *given.events), key=lambda event: event.at)),
    )


def _present(lives: dict[str, Life]) -> dict[str, Life]:
    return {key: copy(life) for key, life in lives.items() if life.phase not in GONE}


def _without_workloads(cluster: Cluster) -> list[Object]:
    """Hand-written workloads have no past, and stay."""
    return [item for item in cluster.objects if not (isinstance(item, Workload) and item.metadata.creation_timestamp)]
