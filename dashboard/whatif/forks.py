"""Starting a fork: from edits, from a preset, or from a fix that a search found."""

from typing import Annotated

import msgspec
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import owner_of, replay_view
from dashboard.whatif.searches import subject_of
from replay.models import Replay
from replay.storage import quotas, store
from replay.work import jobs
from replay.work.forks import create_fork
from replay.work.searches import find_fixes
from scheduler_core.analysis.experiments.edits import ApplyYaml, CannotEdit, Edit, Replace, Requested
from scheduler_core.analysis.experiments.fixes.presets import presets
from scheduler_core.analysis.experiments.fixes.search import Found
from scheduler_core.objects import Object

MOST_EDITS = 200
MOST_YAML = 500_000  # Characters. It is parsed in the web process.


class Wish(msgspec.Struct, forbid_unknown_fields=True):
    edits: Annotated[tuple[Requested, ...], msgspec.Meta(max_length=MOST_EDITS)] = ()
    cycle: Annotated[int, msgspec.Meta(ge=1)] | None = None
    preset: str | None = None  # Its summary.
    fix: Annotated[int, msgspec.Meta(ge=0)] | None = None  # Its place in the search that the query names.


@replay_view("work", "POST")
def create(request: HttpRequest, replay: Replay) -> HttpResponse:
    wish, owner = json_body(request, Wish), owner_of(request)
    edits: tuple[Edit, ...] = wish.edits
    title = ""
    if texts := [edit.text for edit in edits if isinstance(edit, ApplyYaml)]:
        if sum(map(len, texts)) > MOST_YAML:
            raise Problem(f"The YAML is longer than {MOST_YAML:,} characters. Upload it as a replay of its own.", 413)
        quotas.count_upload(owner)
    if wish.preset is not None:
        offered = {each.summary: each for each in presets(store.cluster(replay), store.findings(replay))}
        if wish.preset not in offered:
            raise Problem("This replay has no such what-if.", 404)
        edits, title = (*offered[wish.preset].edits, *edits), "" if edits else wish.preset
    if wish.fix is not None:
        edits = (_fix(request, replay, wish.fix), *edits)
    try:
        forked = create_fork(replay, owner, edits, wish.cycle, title)
    except CannotEdit as reason:
        raise Problem(str(reason)) from None
    links = {"url": forked.get_absolute_url(), "compare": reverse("compare", args=[forked.id])}
    return json_response({"id": forked.id, **links}, status=202)


def _fix(request: HttpRequest, replay: Replay, place: int) -> Replace:
    job = jobs.find(replay, find_fixes, subject_of(request, replay))
    result = jobs.result(job) if job else None
    found = msgspec.json.decode(result, type=Found).fixes if result else []
    if place >= len(found):
        raise Problem("No search has found such a fix.", 404)
    return Replace(msgspec.convert(found[place].documents, tuple[Object, ...]), found[place].summary)
