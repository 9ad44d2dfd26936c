"""Kueue's Events, as `kubectl get events` gives them."""

from collections.abc import Iterator
from typing import Any

from scheduler_core.intake.logs import notes
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.trace.history import Sighting, SourceRecord, Span

_ON_JOBS = {"CreatedWorkload": "created", "FinishedWorkload": "finished", "DeletedWorkload": "deleted"}
_ON_WORKLOADS = {"QuotaReserved": "reserved", "Admitted": "admitted", "Deleted": "deleted"}


def stripped_event(event: dict[str, Any]) -> dict[str, Any] | None:
    """The Event with only what is read, and no text but Kueue's own. None if it tells nothing about a workload."""
    reader = EventReader()
    reader.add(event)
    if not reader.used:
        return None
    subject = event.get("involvedObject") or event.get("regarding")
    first, *later = (format_time(at) for at in _times(event))
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "involvedObject": {key: _text(subject, key) for key in ("kind", "namespace", "name")},
        "type": notes.word(_text(event, "type")),
        "reason": notes.word(_text(event, "reason")),
        "message": _note(event),
        "eventTime": first,
        **({"lastTimestamp": later[0]} if later else {}),
    }


class EventReader:
    def __init__(self) -> None:
        self._sightings: dict[Sighting, None] = {}  # An Event that is given twice counts once.
        self.priorities: dict[str, int] = {}
        self.used = 0
        self.others = 0

    def add(self, event: dict[str, Any]) -> None:
        """Either API's form. An Event that is not Kueue's, or has no time, is only counted."""
        sightings = [seen for at in _times(event) if (seen := self._sighting(event, at))]
        self._sightings.update(dict.fromkeys(sightings))
        self.used += bool(sightings)
        self.others += not sightings

    def account(self) -> SourceRecord:
        sightings = sorted(self._sightings, key=lambda seen: seen.at)
        if not sightings:
            return SourceRecord()
        return SourceRecord(spans=(Span(sightings[0].at, sightings[-1].at),), sightings=tuple(sightings))

    def _sighting(self, event: dict[str, Any], at: float) -> Sighting | None:
        subject = event.get("involvedObject") or event.get("regarding")
        reason = _text(event, "reason")
        note = _note(event)
        if _text(subject, "kind") != "Workload":
            workload = notes.workload(note) if reason in _ON_JOBS else ""
            return Sighting(at=at, workload=workload, state=_ON_JOBS[reason]) if workload else None
        workload = f"{_text(subject, 'namespace')}/{_text(subject, 'name')}"
        if reason in _ON_WORKLOADS:
            return Sighting(
                at=at, workload=workload, state=_ON_WORKLOADS[reason], cluster_queue=notes.cluster_queue(note)
            )
        if reason == "PreemptedWorkload":
            return self._preemption(at, workload, note)
        if (eviction := "Preempted" if reason == "Preempted" else notes.eviction_reason(reason)) == "Preempted":
            uid, cause, _ = notes.preempted(note)
            return Sighting(at=at, workload=workload, state="evicted", reason=eviction, cause=cause, by=uid)
        if eviction:
            return Sighting(at=at, workload=workload, state="evicted", reason=eviction, message=note)
        if notes.says_why_pending(reason, _text(event, "type")):
            return Sighting(at=at, workload=workload, state="pending", message=note)
        return None

    def _preemption(self, at: float, preemptor: str, note: str) -> Sighting | None:
        told = notes.preempting(note)
        if told is None:
            return None
        victim, queue, priorities = told
        if priorities:
            self.priorities[preemptor], self.priorities[victim] = priorities
        return Sighting(at=at, workload=victim, state="evicted", reason="Preempted", by=preemptor, cluster_queue=queue)


def _note(event: dict[str, Any]) -> str:
    return notes.kept(_text(event, "message") or _text(event, "note"))


def _times(event: dict[str, Any]) -> Iterator[float]:
    """Of an Event that recurred, Kubernetes keeps only the first time and the last."""
    first = _text(event, "eventTime") or _text(event, "firstTimestamp") or _text(event, "deprecatedFirstTimestamp")
    last = _text(event.get("series"), "lastObservedTime") or _text(event, "lastTimestamp")
    for text in dict.fromkeys((first, last or _text(event, "deprecatedLastTimestamp"))):
        try:
            if (at := parse_time(text)) > 0:
                yield at
        except ValueError:
            continue


def _text(mapping: object, key: str) -> str:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, str) else ""
