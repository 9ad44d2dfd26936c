"""Who may do what to a replay.

| level | allows                              | who has it                                       |
| read  | every page, the report, the export  | the owner, the team if shared, holders of a link |
| work  | forks, fix search, shrinking        | the owner, the team if shared                    |
| own   | share, rename, cancel, delete       | the owner                                        |

With no login there is one user, who may do everything. A replay that may not be read is answered
exactly like one that does not exist.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import constant_time_compare

from dashboard.responses import Problem, wants_page
from replay.models import Replay

Level = Literal["read", "work", "own"]
View = Callable[..., HttpResponseBase]

SIGN_IN = "Sign in, or send an API token as `Authorization: Bearer TOKEN`."
LINK_ENDED = (
    "This link no longer works: its owner has turned it off, or has deleted the replay. "
    "Ask for a new link, or sign in if the replay is shared with you."
)


def owner_of(request: HttpRequest) -> User | None:
    """The owner of whatever this request creates."""
    user = getattr(request, "user", None)
    return user if isinstance(user, User) else None


def may(request: HttpRequest, replay: Replay, level: Level) -> bool:
    if not settings.ACCOUNTS:
        return True
    user = owner_of(request)
    if user and (user.pk == replay.owner_id or (replay.shared_with_team and level != "own")):
        return True
    return level == "read" and any(_opens(key, replay) for key in _keys(request, replay.id))


def link_key(request: HttpRequest, replay: Replay) -> str:
    """For its owner, and for those who have it already. The team must not get a link to pass on."""
    has_it = settings.ACCOUNTS and any(_opens(key, replay) for key in _keys(request, replay.id))
    return replay.link_key if has_it or may(request, replay, "own") else ""


def visible_replays(request: HttpRequest) -> QuerySet[Replay]:
    if not settings.ACCOUNTS:
        return Replay.objects.all()
    user = owner_of(request)
    return Replay.objects.filter(Q(owner=user) | Q(shared_with_team=True)) if user else Replay.objects.none()


def find_replay(request: HttpRequest, replay_id: str, level: Level = "read") -> Replay:
    replay = Replay.objects.filter(id=replay_id).first() if replay_id.isalnum() else None
    if replay is None or not may(request, replay, "read"):
        if settings.ACCOUNTS and wants_page(request) and any(_keys(request, replay_id)):
            raise Problem(LINK_ENDED, 404)
        if settings.ACCOUNTS and not owner_of(request):
            raise Problem(SIGN_IN, 401)
        raise Problem("There is no such replay. It may have been deleted, or not be shared with you.", 404)
    if not may(request, replay, level):
        raise Problem("Only the replay's owner can do this." if level == "own" else "This link is read-only.", 403)
    vars(request).setdefault("found_replays", set()).add(replay.id)
    return replay


def lost_a_replay(request: HttpRequest) -> bool:
    """Whether a replay that this request has found was deleted since."""
    found = vars(request).get("found_replays", ())
    return Replay.objects.filter(id__in=found).count() < len(found)


def replay_view(level: Level = "read", *methods: str) -> Callable[[View], View]:
    """Make a view of one replay: `replay_id` in the URL becomes the view's second argument."""

    def decorate(view: View) -> View:
        @login_not_required  # A link is enough to read.
        @wraps(view)
        def checked(request: HttpRequest, replay_id: str, **params: Any) -> HttpResponseBase:
            # Whatever a view asks for, a link stays read-only.
            writes = request.method not in ("GET", "HEAD")
            replay = find_replay(request, replay_id, "work" if writes and level == "read" else level)
            allow_methods(request, *(methods or ("GET",)))
            if _opens(request.GET.get("key", ""), replay):
                # So that the page's own requests and its socket need not repeat the key.
                request.session[_session_name(replay.id)] = replay.link_key
            return view(request, replay, **params)

        return checked

    return decorate


def allow_methods(request: HttpRequest, *methods: str) -> None:
    if ("GET" if request.method == "HEAD" else request.method) not in methods:
        raise Problem(f"This route takes {' or '.join(methods)}.", 405)


def context(request: HttpRequest) -> dict[str, object]:
    """What every template is given."""
    return {"accounts": settings.ACCOUNTS, "passwords": not settings.PROXY_USER_HEADER, "user": owner_of(request)}


def _opens(key: str, replay: Replay) -> bool:
    return bool(replay.link_key) and constant_time_compare(key, replay.link_key)


def _keys(request: HttpRequest, replay_id: str) -> tuple[str, str]:
    return request.GET.get("key", ""), request.session.get(_session_name(replay_id), "")


def _session_name(replay_id: str) -> str:
    return f"link:{replay_id}"
