"""Starting, following and stopping a fix search or a shrink. The query names the finding or the workload."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from dashboard.answers.views import follow_job
from dashboard.responses import Problem, json_response
from dashboard.security.access import may, replay_view
from replay.models import Replay
from replay.storage import store
from replay.work import jobs
from replay.work.forks import changes_of
from replay.work.searches import about, find_fixes, shrink_dump
from scheduler_core.analysis.experiments.fixes.goals import is_fixable
from scheduler_core.analysis.experiments.shrink.kept import is_shrinkable
from scheduler_core.analysis.recorded import has_dump

LONGEST_KEY = 600


@replay_view()
def state(request: HttpRequest, replay: Replay) -> HttpResponse:
    """What the page may offer for each finding, and where the replay was forked from."""
    parent = replay.parent if replay.parent and may(request, replay.parent, "read") else None
    is_rewound = isinstance(replay.details, dict) and "rewind" in replay.details
    found = store.findings(replay)
    is_log_alone = any(each.source == "recorded" for each in found) and not has_dump(store.cluster(replay))
    findings = [
        {
            "id": finding.id,
            "fixable": is_fixable(finding),
            "shrinkable": is_shrinkable(finding) and not is_log_alone,
            "searched": is_fixable(finding) and jobs.find(replay, find_fixes, about(finding)) is not None,
        }
        for finding in found
    ]
    forks = [each for each in replay.forks.filter(~Q(details__has_key="rewind")) if may(request, each, "read")]
    return json_response(
        {
            "findings": findings,
            "changes": changes_of(replay),
            "cycle": replay.fork_cycle,
            "parent": {"name": parent.name, "url": parent.get_absolute_url()} if parent and not is_rewound else None,
            "forks": [{"name": each.name, "url": each.get_absolute_url(), "cycle": each.fork_cycle} for each in forks],
        }
    )


@replay_view("read", "GET", "POST", "DELETE")
def fixes(request: HttpRequest, replay: Replay) -> HttpResponse:
    if request.method == "POST" and store.cluster(replay).history is not None:
        raise Problem("A recording cannot be changed. Rewind it, and search in the replay that this gives.")
    return follow_job(request, replay, find_fixes, subject_of(request, replay))


@replay_view("read", "GET", "POST", "DELETE")
def shrink(request: HttpRequest, replay: Replay) -> HttpResponse:
    subject = subject_of(request, replay) | {"redact": request.GET.get("redact") == "1"}
    return follow_job(request, replay, shrink_dump, subject)


def subject_of(request: HttpRequest, replay: Replay) -> jobs.Params:
    if not replay.has_report:
        raise Problem("The replay has not ended yet.", 409)
    if workload := request.GET.get("workload"):
        if len(workload) > LONGEST_KEY or not workload.isprintable():
            raise Problem("That is no workload's name.")
        return {"workload": workload}
    findings = {name: each for place, each in enumerate(store.findings(replay)) for name in (each.id, str(place))}
    if (name := request.GET.get("finding", "")) not in findings:
        raise Problem("Name a finding by its id or place, as ?finding=0, or a workload, as ?workload=ns/name.", 404)
    return about(findings[name])
