import secrets
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard.responses import Problem
from dashboard.security import identity
from dashboard.security.access import View, allow_methods, owner_of
from replay.models import Token
from replay.storage import quotas
from replay.work import replays


def in_browser(view: View, passwords: bool = False) -> View:
    """A page that exists only where there are accounts, or only where they have passwords."""

    @wraps(view)
    def checked(request: HttpRequest, **params: Any) -> HttpResponseBase:
        if not settings.ACCOUNTS or (passwords and settings.PROXY_USER_HEADER):
            raise Http404
        if identity.bearer_token(request):
            # Otherwise a stolen token could make another, and outlive its revocation.
            raise Problem("An API token cannot manage the account.", 403)
        return view(request, **params)

    return checked


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    allow_methods(request, "GET", "POST")
    user = owner_of(request)
    assert user
    context = {
        "tokens": user.tokens.order_by("created"),
        "used_mb": quotas.storage_used(user) / quotas.MB,
        "storage_mb": settings.STORAGE_MB,
        "uploads_per_hour": settings.UPLOADS_PER_HOUR,
        "concurrent_runs": settings.CONCURRENT_RUNS,
        "retention_days": settings.RETENTION_DAYS,
        "form": secrets.token_hex(8),
        "origin": settings.ORIGIN,
        "password_changed": "changed" in request.GET,
    }
    if request.method == "POST":
        # A reload sends the same form again.
        if (form := request.POST.get("form", "")[:40]) and form == request.session.get("token form"):
            return redirect("account")
        request.session["token form"] = form
        context["secret"] = identity.new_token(user, replays.clean_name(request.POST.get("name", "")) or "Token")
    return render(request, "account/account.html", context)


def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    allow_methods(request, "POST")
    deleted, _ = Token.objects.filter(id=token_id, owner=owner_of(request)).delete()
    if not deleted:
        raise Problem("You have no such token.", 404)
    return redirect("account")
