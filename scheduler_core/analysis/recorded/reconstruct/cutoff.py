"""The past cut in two at one moment: where each workload stood, and what came after."""

from copy import copy
from dataclasses import dataclass, field

from scheduler_core.analysis.recorded.reconstruct.facts import Fact
from scheduler_core.analysis.recorded.reconstruct.lifecycles import GONE, HOLDS, Lifecycle
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn, Walk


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
class Cutoff:
    then: dict[str, Lifecycle] = field(default_factory=dict)  # Those that were there.
    arrivals: dict[str, Lifecycle] = field(default_factory=dict)  # As each arrived.
    departures: dict[str, Lifecycle] = field(default_factory=dict)  # As each finished, or was deleted or deactivated.
    active: set[str] = field(default_factory=set)  # Those that held quota or were heads afterwards.
    stops: list[float] = field(default_factory=list)  # How long each victim kept its quota, at any time.
    met: set[str] = field(default_factory=set)  # All that any source tells of.
    evictions: dict[str, int] = field(default_factory=dict)


def divide_at(past: Past, moment: Moment) -> Cutoff:
    walk, divide, is_after = Walk(past), Cutoff(), False
    lives = walk.lifecycles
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
                divide.arrivals.setdefault(key, Lifecycle(key, life.created, since=life.created))
            elif change.phase in GONE or change.reason == "Deactivated":
                divide.departures.setdefault(key, copy(life))
            if change.phase in HOLDS:
                divide.active.add(key)
    if not is_after:
        divide.then = _present(lives.all)
    divide.met, divide.evictions = set(lives.all), lives.evictions
    return divide


def _present(lives: dict[str, Lifecycle]) -> dict[str, Lifecycle]:
    return {key: copy(life) for key, life in lives.items() if life.phase not in GONE}
