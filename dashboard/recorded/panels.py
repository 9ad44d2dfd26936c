"""Recorded against replayed: for the whole record, and for one cycle."""

from dataclasses import dataclass
from functools import lru_cache

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.security.access import may, replay_view
from dashboard.viewer.timelines import timeline_view
from replay.models import Replay
from replay.storage import store
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.recorded.summary import VERDICTS, agreement_in_words, record_sections, sources_in_words
from scheduler_core.analysis.recorded.verify.comparison import actors
from scheduler_core.analysis.recorded.verify.shares import shares_at
from scheduler_core.analysis.recorded.verify.verdicts import Agreement, Difference, ShareCheck
from scheduler_core.text.outcomes import decision
from scheduler_core.text.wording import share

MOST_SHARES = 40


class RecordedPanel(msgspec.Struct):
    """The report's `recorded`, as far as the page needs it."""

    sources: list[str]
    agreement: Agreement | None = None


@dataclass(frozen=True, slots=True)
class RecordedShareRow:
    subject: str
    logged: str
    replayed: str
    is_equal: bool


@replay_view()
def notice(request: HttpRequest, replay: Replay) -> HttpResponse:
    """One line above the findings: what this replay is, and how far to trust it."""
    overview, origin = _overview(replay), replay.details.get("rewind")
    parent = replay.parent if replay.parent is not None and may(request, replay.parent, "read") else None
    agreement = overview.agreement if overview else None
    context = {
        "replay": replay,
        "origin": origin,
        "estimated": origin and bool(store.cluster(replay).scenario.estimated_run_seconds),
        "parent": parent,
        "comparable": origin and origin["words"].startswith("rewound") and parent and store.cluster(parent).history,
        "sources": overview and sources_in_words(overview.sources),
        "agreement": agreement,
        "agreement_words": agreement and agreement_in_words(agreement),
    }
    return render(request, "recorded/notice.html", context)


@timeline_view
def summary(request: HttpRequest, replay: Replay, timeline: Timeline) -> HttpResponse:
    recorded = (store.summary(replay) or {}).get("recorded")
    sections = record_sections(recorded, timeline) if recorded else []
    return render(request, "recorded/summary.html", {"replay": replay, "sections": sections})


@timeline_view
def differences(request: HttpRequest, replay: Replay, timeline: Timeline, number: int) -> HttpResponse:
    """Both sides of what the engine decides otherwise in one cycle. They share a cause."""
    name, own = timeline.name_of, _differences(replay, number)
    sides = [(name(each.workload), decision(each.recorded, name), decision(each.replayed, name)) for each in own]
    first = {"difference": own[0], "verdict": VERDICTS[own[0].verdict]} if own else {}
    return render(request, "recorded/differences.html", {"sides": sides, **first})


@timeline_view
def cycle(request: HttpRequest, replay: Replay, timeline: Timeline, number: int) -> HttpResponse:
    try:
        playhead, frame = store.moment(replay, number)
    except store.NoSuchCycle:
        return HttpResponse()
    assert frame.cycle is not None
    overview = _overview(replay)
    agreement = overview.agreement if overview else None
    was_compared = agreement is not None and number in agreement.cycles
    reproduced = actors(frame).difference(agreement.unknown) if agreement and was_compared else set()
    reproduced -= {difference.workload for difference in _differences(replay, number)}
    checks = shares_at(store.cluster(replay), playhead, frame.cycle)
    context = {
        "number": number,
        "has_dump": agreement is not None,
        "can_rewind": agreement is not None and may(request, replay, "work"),
        "is_pieced": frame.cycle.logged_as is None,
        "reproduced": [(key, timeline.name_of(key)) for key in sorted(reproduced)],
        "left_out": agreement is not None and not was_compared and bool(actors(frame)),
        "shares": [_share_row(timeline, check) for check in checks[:MOST_SHARES]],
        "more_shares": len(checks[MOST_SHARES:]),
    }
    return render(request, "recorded/cycle.html", context)


def _overview(replay: Replay) -> RecordedPanel | None:
    return _stored_overview(replay) if replay.has_report else None


@lru_cache(maxsize=8)
def _stored_overview(replay: Replay) -> RecordedPanel | None:
    section = (store.summary(replay) or {}).get("recorded")
    return None if section is None else msgspec.convert(section, RecordedPanel)


def _differences(replay: Replay, number: int) -> list[Difference]:
    overview = _overview(replay)
    every = overview.agreement.differences if overview and overview.agreement else []
    return [difference for difference in every if difference.cycle == number]


def _share_row(timeline: Timeline, check: ShareCheck) -> RecordedShareRow:
    name = timeline.name_of(check.workload)
    subjects = {
        "order": f"With {name} admitted, under {check.node}",
        "preemptor": f"The preemptor's side, against {check.node}",
        "target": f"The side of {check.node}",
        "without": f"The side of {check.node}, without {name}",
    }
    logged, replayed = (
        ", ".join(share("inf" if value is None else value) for value in values)
        for values in (check.logged, check.replayed)
    )
    return RecordedShareRow(subjects[check.role], logged, replayed, check.is_equal)
