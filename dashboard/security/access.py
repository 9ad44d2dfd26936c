"""Who may do what to a replay or a recorded cluster.

| level | allows                              | who has it                                       |
| read  | every page, the report, the export  | the owner, the team if shared, holders of a link |
| work  | forks, searches, opening a stretch  | the owner, the team if shared                    |
| own   | share, rename, cancel, delete       | the owner                                        |

With no login there is one user, who may do everything. What may not be read is answered
exactly like one that does not exist.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Literal

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import constant_time_compare

from dashboard.responses import Problem, wants_page
from replay.models import RecordedCluster, Replay, S, Subject

Level = Literal["read", "work", "own"]
View = Callable[..., HttpResponseBase]

SIGN_IN = "Sign in, or send an API token as `Authorization: Bearer TOKEN`."
LINK_ENDED = (
    "This link no longer works: its owner has turned it off, or has deleted the {noun}. "
    "Ask for a new link, or sign in if the {noun} is shared with you."
)


def owner_of(request: HttpRequest) -> User | None:
    """The owner of whatever this request creates."""
    user = getattr(request, "user", None)
    return user if isinstance(user, User) else None


def may(request: HttpRequest, subject: Subject, level: Level) -> bool:
    if not settings.ACCOUNTS:
        return True
    user = owner_of(request)
    if user and (user.pk == subject.owner_id or (subject.shared_with_team and level != "own")):
        return True
    return level == "read" and any(_opens(key, subject) for key in _keys(request, subject.id))


def link_key(request: HttpRequest, subject: Subject) -> str:
    """For its owner, and for those who have it already. The team must not get a link to pass on."""
    has_it = settings.ACCOUNTS and any(_opens(key, subject) for key in _keys(request, subject.id))
    return subject.link_key if has_it or may(request, subject, "own") else ""


def visible(request: HttpRequest, model: type[S]) -> QuerySet[S]:
    if not settings.ACCOUNTS:
        return model.objects.all()
    user = owner_of(request)
    return model.objects.filter(Q(owner=user) | Q(shared_with_team=True)) if user else model.objects.none()


def find(request: HttpRequest, model: type[S], subject_id: str, level: Level = "read") -> S:
    subject, noun = model.objects.filter(id=subject_id).first() if subject_id.isalnum() else None, model.NOUN
    if subject is None or not may(request, subject, "read"):
        if settings.ACCOUNTS and wants_page(request) and any(_keys(request, subject_id)):
            raise Problem(LINK_ENDED.format(noun=noun), 404)
        if settings.ACCOUNTS and not owner_of(request):
            raise Problem(SIGN_IN, 401)
        raise Problem(f"There is no such {noun}. It may have been deleted, or not be shared with you.", 404)
    require(request, subject, level)
    vars(request).setdefault("found_subjects", {})[subject.id] = subject
    return subject


def require(request: HttpRequest, subject: Subject, level: Level) -> None:
    if not may(request, subject, level):
        raise Problem(
            f"Only the {subject.NOUN}'s owner can do this." if level == "own" else "This link is read-only.", 403
        )


def deleted_since(request: HttpRequest) -> Problem | None:
    """What to say, if something that this request has found was deleted since."""
    found: dict[str, Subject] = vars(request).get("found_subjects", {})
    lost = next((each for each in found.values() if not each.row.exists()), None)
    return Problem(f"This {lost.NOUN} has been deleted.", 404) if lost else None


def _subject_view(model: type[Subject], level: Level = "read", *methods: str) -> Callable[[View], View]:
    """Make a view of one subject: `replay_id` or `cluster_id` in the URL becomes the view's second argument."""

    def decorate(view: View) -> View:
        @login_not_required  # A link is enough to read.
        @wraps(view)
        def checked(request: HttpRequest, **params: Any) -> HttpResponseBase:
            # Whatever a view asks for, a link stays read-only.
            needed = "work" if request.method not in ("GET", "HEAD") and level == "read" else level
            subject = find(request, model, params.pop(f"{model.NOUN}_id"), needed)
            allow_methods(request, *(methods or ("GET",)))
            if _opens(request.GET.get("key", ""), subject):
                # So that the page's own requests and its socket need not repeat the key.
                request.session[_session_name(subject.id)] = subject.link_key
            return view(request, subject, **params)

        return checked

    return decorate


replay_view = partial(_subject_view, Replay)
cluster_view = partial(_subject_view, RecordedCluster)


def allow_methods(request: HttpRequest, *methods: str) -> None:
    if ("GET" if request.method == "HEAD" else request.method) not in methods:
        raise Problem(f"This route takes {' or '.join(methods)}.", 405)


def context(request: HttpRequest) -> dict[str, object]:
    """What every template is given."""
    return {"accounts": settings.ACCOUNTS, "passwords": not settings.PROXY_USER_HEADER, "user": owner_of(request)}


def _opens(key: str, subject: Subject) -> bool:
    return bool(subject.link_key) and constant_time_compare(key, subject.link_key)


def _keys(request: HttpRequest, subject_id: str) -> tuple[str, str]:
    return request.GET.get("key", ""), request.session.get(_session_name(subject_id), "")


def _session_name(subject_id: str) -> str:
    return f"link:{subject_id}"
