"""What another release of Kueue would change."""

from typing import Any

from django.http import HttpRequest

from dashboard.answers.views import Question
from dashboard.responses import Problem
from replay.models import Replay
from replay.storage import store
from replay.work import jobs
from replay.work.answers import compare_releases
from scheduler_core.analysis.recorded import has_dump
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.versions import MAIN, NEWEST, RELEASES, UnreadableVersion, parse_version


def _params(request: HttpRequest, replay: Replay) -> jobs.Params:
    """By default, the newest release that is later than the cluster's."""
    cluster = store.cluster(replay)
    if cluster.history is not None and not has_dump(cluster):
        raise Problem("A log alone cannot be replayed on another release. Upload it together with a dump.")
    default = NEWEST if followed(cluster).release < NEWEST else MAIN
    try:
        return {"to": parse_version(request.GET.get("to") or default.name).name}
    except UnreadableVersion as error:
        raise Problem(str(error)) from None


def _context(replay: Replay, params: jobs.Params, data: object) -> dict[str, Any]:
    cluster = store.cluster(replay)
    names = dict.fromkeys([*(each.name for each in reversed(RELEASES)), params["to"]])
    return {"own": followed(cluster).label, "releases": list(names), "can_fork": cluster.history is None}


UPGRADE = Question("upgrade", compare_releases, _params, _context)
