import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.text import slugify
from msgspec import Struct

from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import deleted_since, replay_view
from replay.models import Replay, Subject
from replay.storage import archive, store
from replay.work import wakeups


class Sharing(Struct):
    team: bool
    link: str | None


class SharingChange(Struct, forbid_unknown_fields=True):
    team: bool | None = None
    link: bool | None = None


def sharing(request: HttpRequest, subject: Subject) -> HttpResponse:
    if not settings.ACCOUNTS:
        raise Problem("With no login there is nobody to share with. Send a file, or set CYCLESCOPE_URL.", 409)
    if request.method == "PATCH":
        change = json_body(request, SharingChange)
        row = subject.row
        if change.team is not None:
            row.update(shared_with_team=change.team)
        if change.link:
            row.filter(link_key="").update(link_key=secrets.token_urlsafe(24))
        elif change.link is False:
            row.update(link_key="")
        wakeups.wake_viewers(subject.id)  # Their sockets check again who may read.
        subject.refresh_from_db()
    link = f"{settings.ORIGIN}{subject.get_absolute_url()}?key={subject.link_key}" if subject.link_key else None
    return json_response(Sharing(subject.shared_with_team, link))


@replay_view()
def export(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster, report = store.blob(replay, "cluster"), store.report_json(replay)
    if replay.status != "done" or cluster is None or report is None:
        raise Problem(f"Only a replay that is done can be exported. This one's status is {replay.status}.", 409)
    data = archive.write(replay.name, cluster, report, store.encoded_frames(replay))
    if problem := deleted_since(request):  # Some of the frames may have gone before they were read.
        raise problem
    name = slugify(replay.name.replace(".", "-"))[:80] or replay.id
    headers = {"Content-Disposition": f'attachment; filename="{name}.cyclescope"'}
    return HttpResponse(data, content_type="application/octet-stream", headers=headers)
