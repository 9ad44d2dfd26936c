"""The questions about time: usage, start times and plans."""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse

from dashboard.answers.changes import change_named, quota_choices
from dashboard.answers.views import Question, stored_answer
from dashboard.responses import Problem
from dashboard.security.access import replay_view
from replay.models import Replay
from replay.storage import store
from replay.work import answers, jobs
from scheduler_core.analysis.recorded.moments import time_named
from scheduler_core.analysis.usage.document import GROUPINGS, hours_unit, usage_csv
from scheduler_core.analysis.usage.figures import Usage
from scheduler_core.text.wording import listed, unit_of


def _window(request: HttpRequest) -> jobs.Params:
    window = {name: request.GET.get(name, "").strip()[:100] or None for name in ("from", "to")}
    for text in filter(None, window.values()):
        try:
            time_named(text, 0)
        except ValueError as error:
            raise Problem(str(error)) from None
    return dict(window)


def _usage_params(request: HttpRequest, replay: Replay) -> jobs.Params:
    if (grouping := request.GET.get("by") or "queue") not in GROUPINGS:
        raise Problem(f"`by` must be one of {listed(GROUPINGS)}.")
    return _window(request) | {"by": grouping}


def _for_charts(data: dict[str, Any]) -> dict[str, Any]:
    name, one = unit_of(data["resource"])
    return {"data": data, "unit": name, "one": one, "hours": hours_unit(data["resource"])}


def _usage_context(replay: Replay, params: jobs.Params, data: dict[str, Any] | None) -> dict[str, Any]:
    return {"groupings": GROUPINGS, "charts": data and _for_charts(data) | {"by": params["by"]}}


def _plan_context(replay: Replay, params: jobs.Params, data: dict[str, Any] | None) -> dict[str, Any]:
    charts = data and {side: data[side]["queues"] for side in ("recorded", "before", "after")}
    return {"quotas": quota_choices(store.cluster(replay)), "charts": charts}


def _starts_params(request: HttpRequest, replay: Replay) -> jobs.Params:
    if not replay.has_report:
        raise Problem(f"There are no start times: the replay's status is {replay.status}.", 409)
    return {}


USAGE = Question("usage", answers.add_up_usage, _usage_params, _usage_context)
STARTS = Question("starts", answers.estimate_starts, _starts_params)
PLAN = Question(
    "plan", answers.make_plan, lambda request, replay: _window(request) | change_named(request, replay), _plan_context
)


@replay_view()
def as_csv(request: HttpRequest, replay: Replay) -> HttpResponse:
    params = _usage_params(request, replay)
    if (answer := stored_answer(replay, USAGE, params)) is None:
        raise Problem("This usage has not been added up yet. Open its page, or POST to its route.", 409)
    text = usage_csv(msgspec.convert(answer.data, Usage), params["by"])
    headers = {"Content-Disposition": 'attachment; filename="usage.csv"'}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)
