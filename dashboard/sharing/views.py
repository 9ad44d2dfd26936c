import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.text import slugify
from msgspec import Struct

from dashboard.responses import Problem, json_body, json_response
from dashboard.security.access import lost_a_replay, replay_view
from replay.models import Replay
from replay.storage import archive, store
from replay.work import wakeups


class Sharing(Struct):
    team: bool
    link: str | None


class SharingChange(Struct, forbid_unknown_fields=True):
    team: bool | None = None
    link: bool | None = None


@replay_view("own", "GET", "PATCH")
def sharing(request: HttpRequest, replay: Replay) -> HttpResponse:
    if not settings.ACCOUNTS:
        raise Problem("With no login there is nobody to share with. Export the replay, or set CYCLESCOPE_URL.", 409)
    if request.method == "PATCH":
        change = json_body(request, SharingChange)
        row = Replay.objects.filter(id=replay.id)
        if change.team is not None:
            row.update(shared_with_team=change.team)
        if change.link:
            row.filter(link_key="").update(link_key=secrets.token_urlsafe(24))
        elif change.link is False:
            row.update(link_key="")
        wakeups.wake_viewers(replay.id)  # Their sockets check again who may read.
        replay.refresh_from_db()
    link = f"{settings.ORIGIN}{replay.get_absolute_url()}?key={replay.link_key}" if replay.link_key else None
    return json_response(Sharing(replay.shared_with_team, link))


@replay_view()
def export(request: HttpRequest, replay: Replay) -> HttpResponse:
    cluster, report = store.blob(replay, "cluster"), store.report_json(replay)
    if replay.status != "done" or cluster is None or report is None:
        raise Problem(f"Only a replay that is done can be exported. This one's status is {replay.status}.", 409)
    data = archive.write(replay.name, cluster, report, store.encoded_frames(replay))
    if lost_a_replay(request):  # Some of the frames may have gone before they were read.
        raise Replay.DoesNotExist
    name = slugify(replay.name.replace(".", "-"))[:80] or replay.id
    headers = {"Content-Disposition": f'attachment; filename="{name}.cyclescope"'}
    return HttpResponse(data, content_type="application/octet-stream", headers=headers)
