"""One head's decision, made again with a recorder, and what is needed to put it into words."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from scheduler_core.analysis.explain.names import Names
from scheduler_core.analysis.quotas import by_slot
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.rerun import Situation
from scheduler_core.kueue.topology import NoRoom
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import Limit, LimitRange
from scheduler_core.text.links import queue_link
from scheduler_core.trace.evidence import Attempt, FlavorTrial, HeadNote, Recorder
from scheduler_core.trace.frames import Entry
from scheduler_core.trace.playhead import Playhead

R = TypeVar("R", bound=Resource)


@dataclass
class Scene:
    """The cluster at one moment."""

    situation: Situation
    playhead: Playhead
    names: Names

    def find(self, kind: type[R], key: str) -> R | None:
        item = self.situation.objects.get((kind.__name__, key))
        return item if isinstance(item, kind) else None

    def all(self, kind: type[R]) -> list[R]:
        return [item for item in self.situation.objects.values() if isinstance(item, kind)]

    def workload(self, key: str) -> WorkloadState:
        return self.situation.workload(key)

    def holds(self, key: str) -> dict[tuple[str, str], int]:
        standing = self.playhead.workloads.get(key)
        return by_slot(standing.pod_sets or ()) if standing else {}

    def decide(self, key: str, heads: list[Entry]) -> "Case | None":
        """The cycle with these heads, as it concerns one of them. None if that one is unknown."""
        recorder = Recorder(only=key)
        entries = self.situation.decide(heads, recorder)
        entry = next((each for each in entries if each.workload == key), None)
        return None if entry is None else Case(self, entry, entries, recorder)

    def alone(self, key: str, queue: str) -> "Case | None":
        return self.decide(key, [Entry(key, queue, "rejected")])


def scene_at(replayed: Replayed, playhead: Playhead) -> Scene:
    situation, timeline = Situation(replayed.cluster, playhead), replayed.timeline
    situation.kueue.model.local_usage.update({key: each.at(playhead.at) for key, each in timeline.local_usage.items()})
    return Scene(situation, playhead, Names(timeline))


@dataclass
class Case:
    scene: Scene
    entry: Entry
    entries: list[Entry]  # Of the whole cycle.
    recorder: Recorder
    other_attempt: Attempt | None = None  # To speak of, in place of the one that the entry came from.

    @property
    def names(self) -> Names:
        return self.scene.names

    @property
    def workload(self) -> WorkloadState:
        return self.scene.workload(self.entry.workload)

    @property
    def queue(self) -> Queue:
        return self.scene.situation.kueue.model.queues[self.entry.cluster_queue]

    @property
    def queue_title(self) -> str:
        return f"ClusterQueue {queue_link(self.entry.cluster_queue)}"

    @property
    def is_fair(self) -> bool:
        return self.scene.situation.kueue.model.settings.fair_sharing

    @property
    def note(self) -> HeadNote:
        return self.recorder.head(self.entry.workload)

    @cached_property
    def attempt(self) -> Attempt:
        """The one that the entry came from. It is empty for a rejected head."""
        return self.other_attempt or next((each for each in self.note.attempts if each.chosen), Attempt([]))

    @cached_property
    def at_min_count(self) -> "Case | None":
        """The same head with the fewest pods that partial admission tried, if those are fewer."""
        least = min(self.note.attempts, key=lambda each: sum(each.counts), default=self.attempt)
        return replace(self, other_attempt=least) if sum(least.counts) < sum(self.attempt.counts) else None

    @cached_property
    def scans(self) -> list[list[FlavorTrial]]:
        return self.scans_of(self.attempt)

    def scans_of(self, attempt: Attempt) -> list[list[FlavorTrial]]:
        """The flavors that competed, for each pod set and resource group."""
        groups = self.queue.spec.resource_groups
        group_of = {flavor.name: index for index, group in enumerate(groups) for flavor in group.flavors}
        scans: dict[tuple[tuple[str, ...], int], list[FlavorTrial]] = {}
        for trial in attempt.flavors:
            scans.setdefault((tuple(trial.pod_sets), group_of.get(trial.flavor, -1)), []).append(trial)
        return list(scans.values())

    @property
    def failed_scan(self) -> list[FlavorTrial]:
        """The flavors of which none would do, if that is what stopped it."""
        return next((scan for scan in self.scans if not any(trial.chosen for trial in scan)), [])

    @property
    def chosen(self) -> list[FlavorTrial]:
        return [trial for trial in self.attempt.flavors if trial.chosen]

    @property
    def limit_ranges(self) -> list[tuple[str, Limit]]:
        """Those of its namespace, each with its object's key."""
        ranges = [each for each in self.scene.all(LimitRange) if each.metadata.namespace == self.workload.namespace]
        return [(each.key, limit) for each in ranges for limit in each.spec.limits]

    def no_room(self, when: str) -> NoRoom | None:
        """Why topology failed `now`, or as if the nodes were `empty`."""
        return next((trial.result.failure for trial in self.attempt.topology if trial.when == when), None)
