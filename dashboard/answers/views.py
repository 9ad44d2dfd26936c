"""The page and the route of any question. The query holds all of it, so the page's address is a permalink."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, reverse

from dashboard.responses import Problem, json_response
from dashboard.security.access import may, replay_view
from replay.models import FINAL, Replay
from replay.storage import store
from replay.work import jobs
from replay.work.answers import JobAnswer
from scheduler_core.analysis.inventory import has_record
from scheduler_core.text.document import read_document


class NotAskedYet(Problem):
    """The query lacks what the page's own form asks for."""


@dataclass(frozen=True)
class Question:
    name: str  # In its addresses. Its template, answers/NAME.html, extends answers/answer.html.
    function: jobs.Function  # Returns a JobAnswer.
    params: Callable[[HttpRequest, Replay], jobs.Params]  # From the query. Raises Problem.
    # For its template. It is also given the answer's data, once there is one.
    context: Callable[[Replay, jobs.Params, Any], dict[str, Any]] = lambda replay, params, data: {}

    def routes(self) -> list[URLPattern]:
        return [
            path(f"r/<id:replay_id>/{self.name}", _page, {"question": self}, self.name),
            path(f"api/replays/<id:replay_id>/{self.name}", _follow, {"question": self}, f"api-{self.name}"),
        ]


@replay_view()
def _page(request: HttpRequest, replay: Replay, question: Question) -> HttpResponse:
    try:
        params, is_asked = question.params(request, replay), True
    except NotAskedYet:
        params, is_asked = {}, False
    answer = stored_answer(replay, question, params) if is_asked else None
    context = {
        "subject": replay,  # Under the name `replay`, a document's links would expect the timeline beside them.
        "question": question.name,
        "has_record": has_record(store.cluster(replay)),
        "is_asked": is_asked,
        "params": params,
        "document": answer and read_document(answer.document),
        "route": f"{reverse(f'api-{question.name}', args=[replay.id])}?{request.GET.urlencode()}",
        "can_edit": may(request, replay, "work"),
    }
    return render(
        request, f"answers/{question.name}.html", context | question.context(replay, params, answer and answer.data)
    )


@replay_view("read", "GET", "POST", "DELETE")
def _follow(request: HttpRequest, replay: Replay, question: Question) -> HttpResponse:
    return follow_job(request, replay, question.function, question.params(request, replay), _data)


def stored_answer(replay: Replay, question: Question, params: jobs.Params) -> JobAnswer | None:
    job = jobs.find(replay, question.function, params)
    stored = jobs.result(job) if job else None
    return msgspec.json.decode(stored, type=JobAnswer) if stored else None


def _data(stored: bytes) -> msgspec.Raw:
    return msgspec.json.decode(stored, type=dict[str, msgspec.Raw])["data"]


def follow_job(
    request: HttpRequest,
    replay: Replay,
    function: jobs.Function,
    params: jobs.Params,
    shown: Callable[[bytes], msgspec.Raw] = msgspec.Raw,
) -> HttpResponse:
    """POST starts the job and DELETE stops it. Each method answers with its state, and its result once it is done."""
    job = jobs.submit(replay, function, params) if request.method == "POST" else jobs.find(replay, function, params)
    if job is None:
        return json_response({"status": "none"})
    if request.method == "DELETE":
        jobs.cancel(job)
        job.refresh_from_db()
    tasks = list(job.children.values_list("status", flat=True))
    done = sum(status in FINAL for status in tasks)
    result = jobs.result(job)
    return json_response(
        {
            "status": job.status if job.status in FINAL else "running",
            "progress": f"{done} of {len(tasks)} batches of changes tried" if tasks else job.progress,
            "error": job.error,
            "result": shown(result) if result else None,
        },
        status=202 if request.method == "POST" else 200,
    )
