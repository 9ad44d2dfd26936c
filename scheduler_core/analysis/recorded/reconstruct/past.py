"""Walking through the past: facts and cycles in order of time, and where they leave each workload.

A cycle keeps Kueue's own number as long as the numbers rise. After a restart they go on
from the last one. Without a log there are no cycles to read, so each reservation and each
preemption is given one of its own.
"""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from scheduler_core.analysis.recorded.reconstruct.facts import Fact
from scheduler_core.analysis.recorded.reconstruct.lifecycles import HOLDS, Lifecycles
from scheduler_core.analysis.recorded.reconstruct.revisions import Revisions
from scheduler_core.analysis.recorded.reconstruct.sizes import Sizes
from scheduler_core.analysis.recorded.reconstruct.sources import Sources
from scheduler_core.cluster import Cluster
from scheduler_core.trace.history import LoggedCycle, LoggedHead, Victim

_ONE_PREEMPTION_SECONDS = 1.0  # Victims of one preemptor that go this close together were chosen together.


class Turn(NamedTuple):
    """One cycle."""

    at: float
    number: int
    heads: tuple[LoggedHead, ...]
    logged_as: int | None = None
    logged: LoggedCycle | None = None


class Past:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.sources = Sources(cluster)
        self.revisions = Revisions(cluster)
        self.sizes = Sizes(cluster, self.sources)

    @cached_property
    def checked(self) -> set[str]:
        """The workloads that wait for admission checks when they get quota."""
        return {seen.workload for _, _, seen in self.sources.facts if seen.state == "reserved" and seen.was}

    def logged_turns(self) -> Iterator[Turn]:
        for offset, cycle in self._numbered():
            heads = self._heads_of(cycle)
            for number, delay in enumerate((0, *cycle.repeats), cycle.number):
                yield Turn(cycle.at + delay / 1e6, number + offset, heads, number, cycle)

    def logged_turn(self, number: int) -> Turn | None:
        for offset, cycle in self._numbered():
            if 0 <= (later := number - offset - cycle.number) <= len(cycle.repeats):
                at = cycle.at + (cycle.repeats[later - 1] / 1e6 if later else 0)
                return Turn(at, number, self._heads_of(cycle), number - offset, cycle)
        return None

    def _numbered(self) -> Iterator[tuple[int, LoggedCycle]]:
        """Each logged cycle, with what is added to its number."""
        last = offset = 0
        for cycle in self.sources.history.cycles:
            if cycle.number <= last:
                offset += last + 1 - cycle.number
            yield offset, cycle
            last = cycle.number + len(cycle.repeats)

    def _heads_of(self, cycle: LoggedCycle) -> tuple[LoggedHead, ...]:
        return tuple(self.sources.history.heads[index] for index in cycle.heads)


class Walk:
    """Each step is yielded before it is taken, so `lives` then shows the state that it met."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self.lifecycles = Lifecycles(past.sizes)

    def __iter__(self) -> Iterator[Fact | Turn]:
        sources = self._past.sources
        if not sources.history.cycles:
            return self._pieced_together()
        steps: list[Iterable[Fact | Turn]] = [sources.facts, self._past.logged_turns()]
        return iter(heapq.merge(*steps, key=lambda step: step.at))

    def meet_heads(self, turn: Turn) -> None:
        """A head exists, and waits. If it was last seen running before the log began, it was evicted meanwhile."""
        for head in turn.heads:
            life = self.lifecycles.meet(head.workload, turn.at, head.cluster_queue)
            if life.phase in ("running", "evicting") and life.since < self._past.sources.log_begins:
                self.lifecycles.release(life, turn.at)

    def take(self, step: Fact | Turn) -> None:
        if isinstance(step, Fact):
            self.lifecycles.hear(step)
            return
        lives = self.lifecycles
        self.meet_heads(step)
        for head in step.heads:
            life = lives.all[head.workload]
            if head.outcome == "admitted" and life.phase in ("waiting", "evicting"):
                admitted = head.workload not in self._past.checked
                lives.reserve(life, step.at, head.cluster_queue, head.pod_sets, admitted)
            elif head.outcome == "admitted":  # A second pass, which gives it nodes.
                lives.resize(life, head.pod_sets)
            for victim in head.victims:
                if victim.issued:
                    lives.evict(lives.meet(victim.workload, step.at), step.at, "Preempted", life.key, victim.reason)

    def _pieced_together(self) -> Iterator[Fact | Turn]:
        sources, number = self._past.sources, 0
        for index, fact in enumerate(sources.facts):
            head = None
            if fact.source in ("log", "watch", "events") and sources.begin <= fact.at <= sources.end:
                head = self._admission(fact) or self._preemption(index)
            if head is not None:
                number += 1
                yield Turn(fact.at, number, (head,))
            yield fact

    def _admission(self, fact: Fact) -> LoggedHead | None:
        if not self.lifecycles.is_new_reservation(fact):
            return None
        self.lifecycles.make_way(fact)
        seen = fact.seen
        return LoggedHead(
            workload=seen.workload, cluster_queue=seen.cluster_queue, outcome="admitted", pod_sets=seen.pod_sets
        )

    def _preemption(self, index: int) -> LoggedHead | None:
        facts = self._past.sources.facts
        at, _, first = facts[index]
        if first.state != "evicted" or not first.by or not self._can_be_evicted(first.workload):
            return None
        later = (facts[place] for place in range(index, len(facts)))
        victims: dict[str, Victim] = {}
        for _, _, seen in takewhile(lambda fact: fact.at - at < _ONE_PREEMPTION_SECONDS, later):
            if seen.state in ("reserved", "admitted") or (seen.was and seen.workload in victims):
                break
            if seen.state == "evicted" and seen.by == first.by and self._can_be_evicted(seen.workload):
                victims.setdefault(seen.workload, Victim(workload=seen.workload, reason=seen.cause, issued=True))
        return LoggedHead(
            workload=first.by, outcome="preempting", victims=tuple(victims[key] for key in sorted(victims))
        )

    def _can_be_evicted(self, key: str) -> bool:
        life = self.lifecycles.all.get(key)
        return life is not None and life.phase in HOLDS and life.phase != "evicting"
