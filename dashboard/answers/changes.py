"""The change that a plan or a check is about. It is stored with the replay, and its id goes into the address."""

import re
from contextlib import ExitStack
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from dashboard.answers.views import NotAskedYet, Question
from dashboard.receiving import files_sent
from dashboard.responses import Problem, json_response
from dashboard.security.access import owner_of, replay_view
from replay.models import Replay
from replay.storage import quotas, store
from replay.uploads import changes
from replay.work import answers, jobs
from scheduler_core.analysis.forecast.resizing import Resizable, resizable, resized
from scheduler_core.cluster import Cluster
from scheduler_core.text.wording import in_words, unit_of

MOST_CHOICES = 500


class QuotaChoices(NamedTuple):
    unit: str
    options: list[tuple[str, str]]  # Each value with its label.


def change_named(request: HttpRequest, replay: Replay) -> jobs.Params:
    if not (change_id := request.GET.get("change", "")):
        raise NotAskedYet(f"Give `change`: the id that POST /api/replays/{replay.id}/changes answered with.")
    if not re.fullmatch("[0-9a-f]{20}", change_id) or store.stored_change(replay, change_id) is None:
        raise Problem("This replay has no such change.", 404)
    return {"change": change_id}


CHECK = Question("check", answers.check_configuration, change_named)


def quota_choices(cluster: Cluster) -> QuotaChoices | None:
    found = resizable(cluster)[:MOST_CHOICES]
    labels = [(_value(each), f"{each.queue}, {each.flavor}: now {in_words(each.resource, each.now)}") for each in found]
    return QuotaChoices(unit_of(found[0].resource)[0], labels) if found else None


def _value(quota: Resizable) -> str:
    return f"{quota.queue}/{quota.flavor}"


@replay_view("work", "POST")
def create(request: HttpRequest, replay: Replay) -> HttpResponse:
    quotas.count_upload(owner_of(request))
    if "quota" in request.POST:
        change_id = changes.keep(replay, _resized(request, store.cluster(replay)))
    else:
        with ExitStack() as cleanup:
            change_id = changes.upload(replay, files_sent(request, cleanup))
    return json_response({"change": change_id}, 201)


def _resized(request: HttpRequest, cluster: Cluster) -> Cluster:
    quota = next((each for each in resizable(cluster) if _value(each) == request.POST["quota"]), None)
    if quota is None:
        raise Problem("`quota` must be a ClusterQueue and one of its flavors, such as research/h100.")
    if not re.fullmatch(r"[-+]?[0-9]{1,9}", more := request.POST.get("more", "").strip()):
        raise Problem("`more` must be a whole number, such as 64 or -8.")
    return resized(cluster, quota, int(more) * unit_of(quota.resource)[1])
