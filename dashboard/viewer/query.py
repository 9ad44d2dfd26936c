"""The parameters of the page's own requests."""

import math

from django.http import HttpRequest

from dashboard.responses import Problem
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.indexes.window import Window

MOST_PIXELS = 8000


def number(request: HttpRequest, name: str, default: float) -> float:
    try:
        value = float(request.GET.get(name, default))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise Problem(f"{name} must be a number.", 400)
    return value


def window(request: HttpRequest, timeline: Timeline) -> Window:
    start = number(request, "from", timeline.begin)
    end = number(request, "to", max(timeline.end, start + 1))
    if end <= start:
        raise Problem("to must be later than from.", 400)
    return Window(start, end, min(max(int(number(request, "pixels", 1000)), 10), MOST_PIXELS))


def selected(request: HttpRequest, kind: str) -> str:
    """What is selected, if it is of this kind."""
    selected_kind, _, name = request.GET.get("selected", "").partition(":")
    return name if selected_kind == kind else ""
