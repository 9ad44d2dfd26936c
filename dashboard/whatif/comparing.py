"""The page that shows two replays side by side."""

from functools import lru_cache
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.responses import Problem, json_response
from dashboard.security.access import find, replay_view
from dashboard.viewer.timelines import timeline_of
from dashboard.whatif.overlays import share_overlay, strip
from replay.models import Replay
from replay.storage import store
from replay.work.forks import changes_of
from scheduler_core.analysis.experiments.compare.comparison import Comparison, Fate, compare
from scheduler_core.analysis.experiments.compare.document import MOST_ROWS, comparison_document
from scheduler_core.analysis.experiments.compare.recording import against_recording, offset_of
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.text.outcomes import PHASES
from scheduler_core.text.wording import duration


@replay_view()
def page(request: HttpRequest, b: Replay, other_id: str | None = None) -> HttpResponse:
    """B against another replay, which is its parent unless one is named. With ?format=json, the data alone."""
    other_id = other_id or b.parent_id
    if other_id is None:
        raise Problem("This replay has no parent to compare it with. It is no fork, or the parent was deleted.", 404)
    a = find(request, Replay, other_id)
    wants_json = request.GET.get("format") == "json"
    context: dict[str, Any] = {"a": a, "b": b, "changes": changes_of(b) if b.parent_id == a.id else []}
    is_rewound = b.parent_id == a.id and "rewind" in b.details
    for replay in (a, b):
        if replay.finished and not replay.has_report:
            raise Problem(f"{replay.name} did not run to its end. {replay.error}".strip(), 409)
        if store.cluster(replay).history is not None and not (is_rewound and replay is a):
            raise Problem(f"{replay.name} is a recording. Rewind it, and compare the replay that this gives.")
    if not (a.has_report and b.has_report):
        if wants_json:
            raise Problem("The replays have not both ended yet.", 409)
        return render(request, "whatif/compare.html", context)

    timelines, offset = (_timeline(a), _timeline(b)), 0.0
    if timelines[0].recorded:
        offset = offset_of(*timelines)
        if offset >= timelines[0].end:
            raise Problem(
                "This replay starts where the recording ends, so there is nothing to compare. Rewind further."
            )
        comparison = against_recording(*timelines, (store.findings(a), store.findings(b)))
    else:
        comparison = _comparison(a, b)
    if wants_json:
        return json_response(comparison)
    span = comparison.seconds
    rows = [
        {
            "key": each.workload,
            "name": each.name,
            "sides": [
                _side(label, replay, fate, strip(timeline, each.workload, span, start))
                for label, replay, fate, timeline, start in zip(
                    "AB", (a, b), (each.a, each.b), timelines, (offset, 0), strict=True
                )
            ],
        }
        for each in comparison.workloads[:MOST_ROWS]
    ]
    chart = share_overlay(*timelines, span, offset)
    context |= {
        "comparison": comparison,
        "recorded": timelines[0].recorded,
        "sections": {section.id: section for section in comparison_document(comparison).sections},
        "span": duration(span),
        "rows": rows,
        "more": len(comparison.workloads) - len(rows) + comparison.more_workloads,
        "shares": {"chart": msgspec.to_builtins(chart), "seconds": span} if chart.series else None,
    }
    return render(request, "whatif/compare.html", context)


@lru_cache(maxsize=16)
def _comparison(a: Replay, b: Replay) -> Comparison:
    """Without the probes' findings, which come later and are about other replays."""

    def side(replay: Replay) -> Replayed:
        replayed = store.replayed(replay)
        replayed.findings = [each for each in replayed.findings if each.kind not in ("tie", "timing-dependent")]
        return replayed

    return compare(side(a), side(b))


def _timeline(replay: Replay) -> Timeline:
    """The replay has ended, so its index stays as it is once it is let go."""
    with timeline_of(replay) as timeline:
        return timeline


def _side(label: str, replay: Replay, fate: Fate, spans: list[tuple[int, str]]) -> dict[str, Any]:
    return {
        "label": label,
        "url": replay.get_absolute_url(),
        "phase": PHASES[fate.phase].label.lower(),
        "tone": PHASES[fate.phase].tone,
        "waited": duration(fate.waited),
        "evictions": f"{fate.evictions:,}",
        "spans": spans,
    }
