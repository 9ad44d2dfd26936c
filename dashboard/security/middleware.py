"""What every request passes through."""

import errno
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse

from dashboard.responses import Problem, error_response, wants_page
from dashboard.security import identity, origins
from dashboard.security.access import SIGN_IN, View, deleted_since, owner_of
from replay.models import Replay
from replay.storage.outages import OUTAGES, DiskFull
from replay.storage.quotas import OverQuota
from replay.storage.store import NoSuchCycle
from scheduler_core.intake import Refused

log = logging.getLogger(__name__)


class GateMiddleware:
    """Refuses other sites, requires login unless a view opts out, and words the errors that we expect."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            origins.check(request)
            static = request.path.startswith("/static/")
            request.user = AnonymousUser() if static else identity.identify(request)
        except (Problem, *OUTAGES) as error:
            response = self.process_exception(request, error)
            assert response
        else:
            # A CSRF token would prove no more than the Origin just checked, and a script has no cookie to ride on.
            if "Origin" in request.headers or not owner_of(request) or identity.bearer_token(request):
                request.csrf_processing_done = True  # type: ignore[attr-defined]
            response = self.get_response(request)
        response.headers["Content-Security-Policy"] = origins.CONTENT_SECURITY_POLICY
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponse | None:
        if settings.ACCOUNTS and not owner_of(request) and getattr(view, "login_required", True):
            return self.process_exception(request, Problem(SIGN_IN, 401))
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        # Whatever went wrong, a delete in the middle of the request explains it.
        with suppress(*OUTAGES):
            error = deleted_since(request) or error
        problem = as_problem(error)
        if problem is None:
            return None
        if problem.status == 401 and wants_page(request) and not settings.PROXY_USER_HEADER:
            return redirect_to_login(request.get_full_path())
        response = error_response(request, str(problem), problem.status)
        if problem.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def as_problem(error: Exception) -> Problem | None:
    """What to tell the user of an error that is no bug."""
    match error:
        case Problem():
            return error
        case Refused():
            return Problem(str(error))
        case OverQuota():
            return Problem(str(error), 429)
        case NoSuchCycle():
            return Problem(str(error), 404)
        case Replay.DoesNotExist():
            return Problem("This replay has been deleted.", 404)
        case RequestDataTooBig():
            megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 1_000_000
            return Problem(f"Text is limited to {megabytes} MB. Upload it as a file.", 413)
        case TooManyFilesSent():
            return Problem(f"More than {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Upload them as one archive.", 413)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG) | DiskFull():
            return Problem("The server's disk is full. Nothing was stored. Delete some replays to make room.", 507)
        case _ if isinstance(error, OUTAGES):
            log.error("could not reach the database", extra={"error": str(error)})
            return Problem("The database is unavailable, or its disk is full. Try again in a moment.", 503)
    return None
