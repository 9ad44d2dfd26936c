"""The HTTP API. docs/api.md describes it."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from typing import Literal, cast

from django.http import HttpRequest, HttpResponse
from msgspec import Struct

from dashboard.receiving import files_sent
from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import allow_methods, owner_of, replay_view, require, visible
from replay.models import Replay, Subject
from replay.storage import quotas, store
from replay.uploads import create
from replay.work import jobs
from replay.work.deleting import delete
from replay.work.replays import clean_name

Status = Literal["queued", "running", "done", "failed", "cancelled"]
PAGE_SIZE = 100


class Accepted(Struct):
    id: str
    url: str


class State(Struct, rename="camel", omit_defaults=True):
    id: str
    url: str
    name: str
    status: Status
    created: datetime
    cycles: int
    frames: int
    has_report: bool
    parent: str | None
    fork_cycle: int | None
    error: str = ""


class Listing(Struct):
    replays: list[State]
    next: str | None


class Rename(Struct, forbid_unknown_fields=True):
    name: str


def replays(request: HttpRequest) -> HttpResponse:
    allow_methods(request, "GET", "POST")
    return _upload(request) if request.method == "POST" else _listing(request)


@replay_view("read", "GET", "PATCH", "DELETE")
def detail(request: HttpRequest, replay: Replay) -> HttpResponse:
    return manage(request, replay, lambda: state(replay))


def manage(request: HttpRequest, subject: Subject, shown: Callable[[], object]) -> HttpResponse:
    """GET shows a replay or a cluster, PATCH renames it, and DELETE deletes it."""
    if request.method in ("PATCH", "DELETE"):
        require(request, subject, "own")
    if request.method == "DELETE":
        delete(subject)
        return HttpResponse(status=204)
    if request.method == "PATCH":
        subject.name = clean_name(json_body(request, Rename).name)
        if not subject.name:
            raise Problem("The name cannot be empty.")
        subject.row.update(name=subject.name)
    return json_response(shown())


@replay_view("own", "POST")
def cancel(request: HttpRequest, replay: Replay) -> HttpResponse:
    jobs.cancel_all(replay)
    replay.refresh_from_db()
    return json_response(state(replay))


@replay_view()
def report(request: HttpRequest, replay: Replay) -> HttpResponse:
    data = store.report_json(replay) if replay.has_report else None
    if data is None:
        raise Problem(f"There is no report: the replay's status is {replay.status}. {replay.error}".strip(), 409)
    return json_response(data)


def state(replay: Replay) -> State:
    return State(
        id=replay.id,
        url=replay.get_absolute_url(),
        name=replay.name,
        status=cast(Status, replay.status),
        created=replay.created,
        cycles=replay.cycles,
        frames=replay.frames,
        has_report=replay.has_report,
        parent=replay.parent_id,
        fork_cycle=replay.fork_cycle,
        error=replay.error,
    )


def _listing(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("offset", "0")
    if not text.isdecimal() or len(text) > 9:
        raise Problem("`offset` must be a whole number.")
    end = int(text) + PAGE_SIZE
    found = list(visible(request, Replay)[int(text) : end + 1])
    following = f"{request.path}?offset={end}" if len(found) > PAGE_SIZE else None
    return json_response(Listing([state(replay) for replay in found[:PAGE_SIZE]], following))


def _upload(request: HttpRequest) -> HttpResponse:
    owner = owner_of(request)
    quotas.count_upload(owner)
    with ExitStack() as cleanup:
        files = files_sent(request, cleanup)
        replay = Replay(owner=owner, name=clean_name(request.POST.get("name", "")))
        create.create(replay, files, redact=_switch(request, "redact"))
    return json_response(Accepted(replay.id, replay.get_absolute_url()), 202)


def _switch(request: HttpRequest, name: str) -> bool:
    # A misspelt "yes" must not quietly store the real names.
    value = request.POST.get(name, "").lower()
    if value not in ("", "0", "false", "1", "true", "on"):
        raise Problem(f"`{name}` must be 1 or 0.")
    return value in ("1", "true", "on")
