"""What follows from a cluster's changes: how it stands now, its samples, and its workloads' stories."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import msgspec

from replay.models import RecordedCluster
from replay.recorder.journal import JournalEntry, Sighted
from replay.storage import live
from replay.storage.history import DELETED, StoredChange
from scheduler_core.analysis.live.stories import Story, StoryStep
from scheduler_core.analysis.live.strip import Sample, merged
from scheduler_core.analysis.live.tally import MOST_NAMED, ClusterNow, Mention, Tally
from scheduler_core.intake.logs import notes
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource, condition_is
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.workloads import Workload

SAMPLE_SECONDS = 10
OLDER_SAMPLE_SECONDS = 60  # Once their hour is over.

_COUNTED = {kind.__name__: msgspec.json.Decoder(kind) for kind in (Workload, LocalQueue, ClusterQueue, Cohort)}
_SETUP = ("Configuration", "Installation")


class Digested(NamedTuple):
    now: ClusterNow
    hours: list[list[Sample]]
    stories: list[Story]


def release_in(installation: StoredChange | None) -> str | None:
    if installation is None or installation.body == DELETED:
        return None
    release: str | None = msgspec.json.decode(installation.body)["spec"].get("release")
    return release


class Digest:
    def __init__(self, cluster: RecordedCluster, objects: list[StoredChange]) -> None:
        self._cluster = cluster
        self._tally = _tally_of(objects)
        self._evictions = deque(live.now(cluster).evictions, MOST_NAMED)
        latest = live.samples(cluster, ((cluster.until or cluster.since) // live.HOUR - 1) * live.HOUR, 1e11)
        self._samples = [each for each in latest if each.at // live.HOUR == latest[-1].at // live.HOUR]  # Of one hour.
        self._clock = self._samples[-1].at if self._samples else cluster.since
        self._happened: Counter[str] = Counter()  # Since the last sample.

    def follow(self, entry: JournalEntry, sample_at: float | None) -> Digested | None:
        """None if the entry changes nothing here. If the database fails, it may be called again."""
        counted = [each for each in entry.changes if each.change.kind in _COUNTED]
        is_set_up_anew = any(each.change.kind in _SETUP for each in entry.changes)
        if not (counted or is_set_up_anew or sample_at):
            return None
        items = [_decoded(each.change) for each in counted]
        stories = live.stories(self._cluster, set(_named(items)) | {each.change.uid for each in counted})
        told: dict[str, Story] = {}
        for sighted, item in zip(counted, items, strict=True):
            change = sighted.change
            if change.at // SAMPLE_SECONDS > self._clock // SAMPLE_SECONDS and sighted is not counted[0]:
                self._sample()
            self._clock = max(self._clock, change.at)
            self._tally.remove(change.kind, change.key, change.at)
            if item is not None:
                self._tally.add(item)
            if change.kind == "Workload":
                told |= {each.uid: each for each in self._tell(sighted, item, stories)}
        if is_set_up_anew:
            self._sample()
            self._tally = _tally_of(entry.objects)
        self._clock = max(self._clock, sample_at or 0)
        self._sample()
        hours = [list(group) for _, group in groupby(self._samples, key=lambda each: each.at // live.HOUR)]
        self._samples = merged(hours[-1], SAMPLE_SECONDS)
        older = [merged(each, OLDER_SAMPLE_SECONDS) for each in hours[:-1]]
        return Digested(self._tally.now(self._evictions), [*older, list(self._samples)], list(told.values()))

    def _sample(self) -> None:
        happened, self._happened = self._happened, Counter()
        self._samples.append(self._tally.sample(self._clock, happened["reserved"], happened["evicted"]))

    def _tell(self, sighted: Sighted, item: Resource | None, stories: dict[str, Story]) -> Iterable[Story]:
        """The stories that the change adds to."""
        change, before = sighted.change, sighted.before and _decoded(sighted.before)
        story = stories.setdefault(change.uid, Story(change.uid, change.key, change.key))
        if not isinstance(item, Workload):
            story.add(StoryStep(change.at, "deleted", latest=change.latest))
            return [story]
        steps, told = story.follow(before if isinstance(before, Workload) else None, item, change.at), [story]
        for step in steps if change.at > self._cluster.since else ():
            self._happened[step.what] += step.at >= self._cluster.since
            if preemptor := stories.get(step.other):
                step.other_job = preemptor.job
                preemptor.add(StoryStep(step.at, "preempts", cause=step.cause, other=story.uid, other_job=story.job))
                told.append(preemptor)
            if step.what == "evicted":
                self._evictions.appendleft(Mention(story.uid, story.job, step.at, step.reason, step.other_job))
        return told


def _decoded(change: StoredChange) -> Resource | None:
    return None if change.body == DELETED else _COUNTED[change.kind].decode(change.body)


def _named(items: list[Resource | None]) -> Iterable[str]:
    """The UIDs of preemptors."""
    evictions = (
        condition_is(each.status.conditions, "Evicted", "True") for each in items if isinstance(each, Workload)
    )
    return (notes.preempted(each.message).preemptor_uid for each in evictions if each)


def _tally_of(objects: list[StoredChange]) -> Tally:
    setup = {each.kind: each for each in objects if each.kind in _SETUP}
    given = setup["Configuration"].body if "Configuration" in setup else b"{}"
    tally = Tally(msgspec.json.decode(given, type=Configuration), release_in(setup.get("Installation")))
    for change in objects:
        if change.kind in _COUNTED and (item := _decoded(change)):
            tally.add(item)
    return tally
