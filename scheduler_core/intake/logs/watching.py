"""Turns a watch stream into timed changes: what each Workload went through, and each version of everything else.

`kubectl --watch` prints no times, so a Workload's changes are dated by its conditions, and other changes by their
place among those. A recorded window has a time on each line too. Conditions tell whole seconds only. The order of
the stream is exact, though, so the changes of each second are spread over it in that order.
"""

import math
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from msgspec import field as renamed
from msgspec.structs import replace

from scheduler_core.intake.logs.conditions import SKEW_SECONDS, missed_eviction, told_by
from scheduler_core.objects import Object
from scheduler_core.objects.meta import Part, Time, Word
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload, WorkloadStatus
from scheduler_core.trace.history import ALWAYS, Gap, Revision, Sighting, Span


class WrittenSpan(Part, kw_only=True, frozen=True):
    first: Time = renamed(name="from")
    last: Time = renamed(name="to")

    def span(self) -> Span:
        return Span(parse_time(self.first), parse_time(self.last))


class WrittenGap(WrittenSpan, kw_only=True, frozen=True):
    kinds: tuple[Word, ...] = ()

    def gap(self) -> Gap:
        return Gap(parse_time(self.first), parse_time(self.last), self.kinds)


class WrittenWindow(WrittenSpan, kw_only=True, frozen=True):
    """The `spec` of a History document, which opens a recorded window."""

    gaps: tuple[WrittenGap, ...] = ()
    upgrades: tuple[Time, ...] = ()  # When another release of Kueue took over.


class WatchLine(NamedTuple):
    item: Object
    deleted: bool = False
    at: float | None = None  # When it was seen.
    written: float | None = None  # The latest time in its managedFields.
    latest: float | None = None  # Of a deletion that nothing dates: it happened between `at` and this time.


@dataclass(slots=True)
class TrackedObject:
    """One object, by its UID."""

    latest: Object
    is_deleted: bool = False
    second: float = -math.inf  # Of its latest change.
    told: list[Sighting] = field(default_factory=list)  # By its latest version.
    sightings: list[Sighting] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)


class _Dated(NamedTuple):
    second: float
    owner: TrackedObject
    change: Sighting | Revision


class WatchStream:
    """Give it a whole stream. `followed` then has each object with its changes, in the order of first sight."""

    def __init__(self, lines: list[WatchLine], window: Span | None) -> None:
        self.followed: list[TrackedObject] = []
        self.span = window
        self.undated = 0  # Changes of other objects that are dated only by their place in the stream.
        self.undated_deletions: list[Span] = []  # Of Workloads that had not finished.
        self._window = window
        self._by_uid: dict[str, TrackedObject] = {}
        self._by_name: dict[tuple[str, str], TrackedObject] = {}
        self._dated: list[_Dated] = []
        self._waiting: list[tuple[TrackedObject, Revision]] = []  # For the next change that has a time.
        self._began = window.first if window else None
        self._now = 0.0
        for line in _in_order(lines):
            self._take(line)
        self._date_waiting(self._now)
        self._spread()

    def _take(self, line: WatchLine) -> None:
        item = line.item
        uid, name = item.metadata.uid, (item.kind, item.key)
        holder = self._by_name.get(name)
        own = self._by_uid.get(uid) if uid else holder if holder and not holder.is_deleted else None
        is_new = own is None
        if own is None:
            own = self._by_uid[uid] = self._by_name[name] = TrackedObject(item)
            self.followed.append(own)
            if holder is not None and not holder.is_deleted:
                self._delete(holder, _created(item) or line.at)
        elif own.is_deleted:
            return
        if isinstance(item, Workload):
            self._follow_workload(own, item, line, is_new)
        elif is_new:
            self._meet(own, line)
        elif _content(item) != _content(own.latest):
            stamp = max(_stamps(item) - _stamps(own.latest), default=None)
            self._revise(own, Revision(at=0, item=item), line.at or line.written or stamp)
        own.latest = item
        if line.deleted:
            has_finished = any(seen.state == "finished" for seen in own.told)
            if isinstance(item, Workload) and line.at and line.latest and not has_finished:
                self.undated_deletions.append(Span(line.at, line.latest))
            asked = item.metadata.deletion_timestamp
            self._delete(own, line.at or (parse_time(asked) if asked else None))

    def _meet(self, own: TrackedObject, line: WatchLine) -> None:
        """Another object than a Workload. The watch opens by listing what there is, which was there before."""
        created = _created(line.item) or line.at
        if self._began is not None and (created is None or created > self._began):
            self._revise(own, Revision(at=0, item=line.item), created)
        elif self._began is None and created is not None:
            own.revisions.append(Revision(at=created, item=line.item))
        else:
            own.revisions.append(Revision(at=ALWAYS, item=line.item))

    def _follow_workload(self, own: TrackedObject, workload: Workload, line: WatchLine, is_new: bool) -> None:
        before, own.told = own.told, list(told_by(workload))
        is_listed = self._began is None if line.at is None or self._began is None else line.at <= self._began
        if is_new and is_listed and not line.deleted:
            own.sightings += sorted(own.told, key=lambda seen: seen.at)
            own.second = max((seen.at // 1 for seen in own.told), default=own.second)
            self._now = max(self._now, own.second)
            return
        if isinstance(own.latest, Workload) and replace(own.latest.spec, active=workload.spec.active) != workload.spec:
            if not own.revisions:
                own.revisions.append(Revision(at=ALWAYS, item=replace(own.latest, status=WorkloadStatus())))
            self._revise(own, Revision(at=0, item=replace(workload, status=WorkloadStatus())), line.at or line.written)
        known = {(seen.state, seen.at) for seen in before}
        for seen in (*missed_eviction(workload, before, own.told), *own.told):
            if seen not in before:
                # A new message leaves the condition's time as it was.
                is_dated = (seen.state, seen.at) not in known and seen.at >= own.second - SKEW_SECONDS
                self._note(own, seen, seen.at if is_dated else line.at)

    def _delete(self, own: TrackedObject, at: float | None) -> None:
        own.is_deleted = True
        if isinstance(own.latest, Workload):
            self._note(own, Sighting(at=0, workload=own.latest.key, state="deleted"), at)
        else:
            self._revise(own, Revision(at=0, item=own.latest, deleted=True), at)

    def _revise(self, own: TrackedObject, revision: Revision, at: float | None) -> None:
        if at is None:
            self._waiting.append((own, revision))
        else:
            self._note(own, revision, at)

    def _note(self, own: TrackedObject, change: Sighting | Revision, at: float | None) -> None:
        second = self._now if at is None or 0 < self._now - at // 1 <= SKEW_SECONDS else at // 1
        self._now = max(self._now, second)
        self._date_waiting(self._now)
        own.second = max(own.second, second)
        self._dated.append(_Dated(own.second, own, change))
        if self._began is None and isinstance(change, Sighting):
            self._began = self._now

    def _date_waiting(self, second: float) -> None:
        """An edit mostly has an effect at once, so it is put just before the next change."""
        for own, revision in self._waiting:
            own.second = max(own.second, second)
            self._dated.append(_Dated(own.second, own, revision))
        self.undated += len(self._waiting)
        self._waiting = []

    def _spread(self) -> None:
        at = -math.inf
        for second, group in groupby(sorted(self._dated, key=lambda each: each.second), lambda each: each.second):
            some = list(group)
            for place, (_, owner, change) in enumerate(some):
                at = round(second + place / len(some), 6)
                if isinstance(change, Sighting):
                    owner.sightings.append(replace(change, at=at))
                else:
                    owner.revisions.append(replace(change, at=at))
        if self._window is not None:
            self.span = Span(self._window.first, max(self._window.last, at))
        elif self._began is not None:
            self.span = Span(self._began, self._now + 1)


def _in_order(lines: list[WatchLine]) -> list[WatchLine]:
    """Each kind is watched into a file of its own, and files may overlap. One etcd numbers the changes of all."""
    if all(line.at is not None for line in lines):
        return sorted(lines, key=lambda line: line.at or 0)
    versions = {(line.item.metadata.resource_version, line.item.metadata.uid) for line in lines}
    numbers = {version for version, _ in versions if version.isdecimal() and len(version) < 20}
    if len(numbers) < len(versions):
        return lines
    return sorted(lines, key=lambda line: int(line.item.metadata.resource_version))


def _created(item: Object) -> float | None:
    stamp = item.metadata.creation_timestamp
    return parse_time(stamp) if stamp else None


def _stamps(item: Object) -> set[float]:
    conditions = getattr(getattr(item, "status", None), "conditions", ())
    stamps = {item.metadata.deletion_timestamp, *(each.last_transition_time for each in conditions)}
    return {parse_time(stamp) for stamp in stamps if stamp}


def _content(item: Object) -> Object:
    return replace(item, metadata=replace(item.metadata, resource_version="", generation=0))
