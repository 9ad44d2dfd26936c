"""The objects that a recorded timeline plays on, and what could not be recovered of them."""

from collections import defaultdict
from itertools import filterfalse
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.cutoff import Cutoff, Moment, divide_at
from scheduler_core.analysis.recorded.reconstruct.deciding import Decider
from scheduler_core.analysis.recorded.reconstruct.facts import evictions_of
from scheduler_core.analysis.recorded.reconstruct.lifecycles import HOLDS, Lifecycle, Lifecycles
from scheduler_core.analysis.recorded.reconstruct.past import Past, Walk
from scheduler_core.analysis.recorded.reconstruct.restoring import Restorer, as_of
from scheduler_core.analysis.recorded.reconstruct.sizes import as_grant
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.releases import with_release_of
from scheduler_core.objects import Object
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import Event, ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import counted, listed
from scheduler_core.trace.frames import Entry
from scheduler_core.trace.playhead import Playhead, Standing

_GUESSING_BUDGET = 300_000  # Objects handed to the engine.
_GAPS = {
    "unknown": "Left out, since the dump lacks them and nothing tells their size: {}.",
    "stand-in": "Rebuilt from their logged admissions, since the dump lacks them: {}. Their selectors are lost, "
    "and so is the priority of any that took no part in a preemption, which is taken to be 0.",
    "place": "Nothing tells which flavors or nodes these held, so they are put where the engine would put them: {}.",
    "time": "When these were admitted was overwritten, which bears on the order of victims. "
    "It is taken to be their creation: {}.",
    "evictions": "The dump counts more evictions than the sources show, so some runs are missing for {}.",
    "edited": "These were edited at some time, and only their last version is known: {}.",
    "younger": "These were created later, and are there from the start: {}.",
}

_latest: list["Staging"] = []


class Restored(NamedTuple):
    workloads: dict[str, Workload]
    others: list[Object]
    unrecovered: list[str]  # In sentences.


class Staging:
    """`stage` has every workload of the record, as at the start or on its arrival. Its Scenario has the edits."""

    def __init__(self, cluster: Cluster) -> None:
        self.past = past = Past(cluster)
        self.stage, self.unrecovered = cluster, list[str]()
        if cluster.all(ClusterQueue):
            self._build()
            if past.sizes.has_guessed:
                _guess_places(past, self.stage)
                self._build()

    def _build(self) -> None:
        moment = Moment(self.past.sources.begin)
        workloads, others, self.unrecovered = restore(self.past, divide_at(self.past, moment), moment, True)
        edits = edits_after(self.past, moment.at, workloads)
        events = tuple(Event(at=round(at - moment.at, 6), apply=item) for at, item in edits)
        scenario = with_release_of(self.stage.scenario, ScenarioSpec(start=format_time(moment.at), events=events))
        self.stage = replace(self.stage, objects=(*others, *workloads.values()), scenario=scenario, history=None)


def staging_of(cluster: Cluster) -> Staging:
    """Kept for the latest cluster, since a page asks again at every cycle."""
    known = next((each for each in _latest[:] if each.past.cluster is cluster), None) or Staging(cluster)
    _latest[:] = [known]
    return known


def stage(cluster: Cluster) -> Cluster:
    """The cluster that the frames play on: for a history, the dump rewound to its start."""
    return cluster if cluster.history is None else staging_of(cluster).stage


def has_dump(cluster: Cluster) -> bool:
    """Whether there is more than a history: something that the engine can replay."""
    return cluster.history is None or any(item.kind != "Configuration" for item in cluster.objects)


def restore(past: Past, divide: Cutoff, moment: Moment, with_arrivals: bool) -> Restored:
    restorer, lives = Restorer(past), (divide.arrivals if with_arrivals else {}) | divide.then
    every = {key: restorer.restored(life, moment.at, key in divide.active) for key, life in sorted(lives.items())}
    # Hand-written workloads have no past, and stay as they are.
    then = past.revisions.objects_at(past.cluster.objects, moment.at)
    others = [item for item in then if not (isinstance(item, Workload) and item.key in divide.met)]
    workloads = {key: workload for key, workload in every.items() if workload is not None}
    return Restored(workloads, others, _unrecovered(past, divide, moment, every))


def edits_after(past: Past, at: float, workloads: dict[str, Workload]) -> list[tuple[float, Object]]:
    """The recorded edits from that time on, of any object but a Workload that is not among these."""
    edits = past.revisions.edits_from(at)
    return [(when, item) for when, item in edits if not isinstance(item, Workload) or item.key in workloads]


def _unrecovered(past: Past, divide: Cutoff, moment: Moment, restored: dict[str, Workload | None]) -> list[str]:
    sources, gaps = past.sources, defaultdict[str, list[str]](list)
    for key, workload in restored.items():
        life = divide.then.get(key)
        if key not in sources.workloads:
            gaps["stand-in" if workload else "unknown"].append(key)
        if workload and life and life.phase in HOLDS and life.guessed_place:
            gaps["place"].append(key)
        if workload and life and life.phase in HOLDS and life.guessed_time:
            gaps["time"].append(key)
        if key in sources.dumped and evictions_of(sources.dumped[key]) > divide.evictions.get(key, 0):
            gaps["evictions"].append(key)
    for item in sorted(filterfalse(past.revisions.follows, past.cluster.objects), key=lambda item: item.key):
        if isinstance(item, ClusterQueue | Cohort) and item.metadata.generation > 1:
            gaps["edited"].append(f"{item.kind} {item.key}")
        if isinstance(item, ClusterQueue | Cohort | Node) and as_of(item, moment.at) is None:
            gaps["younger"].append(f"{item.kind} {item.key}")
    lines = [sentence.format(listed(gaps[name], 5)) for name, sentence in _GAPS.items() if gaps[name]]
    if not past.revisions.kinds:
        lines.append("Quotas, nodes and the configuration are taken to have been as in the dump.")
    elif unwatched := {item.kind for item in past.cluster.objects} - past.revisions.kinds - {"Workload"}:
        lines.append(f"These were not watched, and are taken to have been as in the dump: {listed(sorted(unwatched))}.")
    if past.cluster.history is None:
        lines.append(
            f"With no log or Events, only the {counted(len(sources.dumped), 'workload')} in the dump are known, "
            "each by the latest change of its conditions. Any that were deleted before the dump are missing."
        )
    return lines


def _guess_places(past: Past, stage: Cluster) -> None:
    """Where nothing tells what a reservation was given, ask the engine what it would have given then."""
    decider, walk = Decider(stage), Walk(past)
    for step in walk:
        walk.take(step)
        for change in walk.lifecycles.take_changes():
            life = walk.lifecycles.all[change.workload]
            if change.pod_sets and not change.reason and life.guessed_place and decider.cost < _GUESSING_BUDGET:
                _guess_place(past, decider, walk.lifecycles, life)


def _guess_place(past: Past, decider: Decider, lives: Lifecycles, life: Lifecycle) -> None:
    begin, head = past.sources.begin, Entry(life.key, life.cluster_queue, "admitted")
    # If it finds no room, the victims that are on their way out must have gone already.
    for phases in (HOLDS, ("reserved", "running")):
        standings = {
            key: Standing(other.phase, "", other.cluster_queue, 0, pod_sets=past.sizes.pod_sets(other.grants))
            for key, other in lives.all.items()
            if other.phase in phases
        }
        standings[life.key] = Standing("waiting", "", life.cluster_queue, 0)
        at = life.reserved_at - begin
        entry = decider.decide(Playhead(at, format_time(begin), standings, decider.landed(at)), [head]).get(life.key)
        if entry is not None and entry.outcome == "admitted" and entry.pod_sets:
            life.grants = past.sizes.guesses[life.key, life.reserved_at] = tuple(map(as_grant, entry.pod_sets))
            return
