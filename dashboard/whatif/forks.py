"""Starting a fork: from edits, from a preset, or from a fix that a search found."""

from typing import Annotated

import msgspec
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import owner_of, replay_view
from dashboard.whatif.remedies import proven
from dashboard.whatif.searches import subject_of
from replay.models import Replay
from replay.storage import quotas, store
from replay.work import jobs
from replay.work.forks import create_fork
from replay.work.searches import find_fixes
from scheduler_core.analysis.experiments.edits import ApplyYaml, CannotEdit, Edit, Replace, Requested
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.fixes.search import Found
from scheduler_core.objects import Object
from scheduler_core.objects.scenario import Scenario

MOST_EDITS = 200
MOST_YAML = 500_000  # Characters. It is parsed in the web process.


class ForkRequest(msgspec.Struct, forbid_unknown_fields=True):
    edits: Annotated[tuple[Requested, ...], msgspec.Meta(max_length=MOST_EDITS)] = ()
    cycle: Annotated[int, msgspec.Meta(ge=1)] | None = None
    preset: str | None = None  # The id of a one-click change.
    fix: str | int | None = None  # The id of a fix for what the query names, or its place in that search.


class Forked(msgspec.Struct):
    id: str
    url: str
    compare: str  # The page that shows it beside its parent.


@replay_view("work", "POST")
def create(request: HttpRequest, replay: Replay) -> HttpResponse:
    wanted, owner = json_body(request, ForkRequest), owner_of(request)
    edits: tuple[Edit, ...] = wanted.edits
    title = ""
    if texts := [edit.text for edit in edits if isinstance(edit, ApplyYaml)]:
        if sum(map(len, texts)) > MOST_YAML:
            raise Problem(f"The YAML is longer than {MOST_YAML:,} characters. Upload it as a replay of its own.", 413)
        quotas.count_upload(owner)
    if wanted.preset is not None:
        offered = {each.id: each for each in one_click(store.cluster(replay), store.findings(replay))}
        if wanted.preset not in offered:
            raise Problem("This replay has no such what-if.", 404)
        edits, title = (*offered[wanted.preset].edits, *edits), "" if edits else offered[wanted.preset].summary
    if wanted.fix is not None:
        edits = (_fix(request, replay, wanted.fix), *edits)
    try:
        forked = create_fork(replay, owner, edits, wanted.cycle, title)
    except CannotEdit as reason:
        raise Problem(str(reason)) from None
    return json_response(Forked(forked.id, forked.get_absolute_url(), reverse("compare", args=[forked.id])), status=202)


def _fix(request: HttpRequest, replay: Replay, wanted: str | int) -> Replace:
    subject = subject_of(request, replay)
    job = jobs.find(replay, find_fixes, subject)
    result = jobs.result(job) if job else None
    searched = msgspec.json.decode(result, type=Found).fixes if result else []
    fix = next((each for place, each in enumerate(searched) if wanted in (place, each.id)), None)
    if fix is None and "workload" in subject:
        fix = next((each for each in proven(replay, subject["workload"])[0].fixes if each.id == wanted), None)
    if fix is None:
        raise Problem("No search has found such a fix.", 404)
    items = msgspec.convert(fix.documents, list[Object | Scenario])
    scenario = next((each.spec for each in items if isinstance(each, Scenario)), None)
    objects = tuple(each for each in items if not isinstance(each, Scenario))
    if scenario is None:
        return Replace(objects, fix.summary)
    return Replace(objects, fix.summary, scenario.events, scenario.kueue_version)
