"""Who is asking: by an API token, a trusted proxy's header, or a session."""

import hashlib
import secrets
from collections.abc import Mapping
from io import BytesIO
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse

from dashboard.responses import Problem
from dashboard.security import origins
from replay.models import Token

# It tells our tokens from those that a sign-on proxy passes along, and helps secret scanners.
TOKEN_PREFIX = "cyclescope_"


def from_scope(scope: Mapping[str, Any]) -> HttpRequest:
    """Check a socket's handshake, or a request whose body has not been read, as the middleware would."""
    request = ASGIRequest({"method": "GET", **scope}, BytesIO())
    origins.check(request)
    SessionMiddleware(lambda _: HttpResponse()).process_request(request)
    request.session.items()  # Load it now, as it is later read where queries are not allowed.
    request.user = identify(request)
    return request


def identify(request: HttpRequest) -> User | AnonymousUser:
    if not settings.ACCOUNTS:
        return AnonymousUser()
    if secret := bearer_token(request):
        token = Token.objects.filter(digest=_digest(secret), owner__is_active=True).select_related("owner").first()
        if token is None:
            raise Problem("This API token is not valid. It may have been revoked.", 401)
        return token.owner
    if settings.PROXY_USER_HEADER:
        return _proxy_user(request) or AnonymousUser()
    return auth.get_user(request)


def bearer_token(request: HttpRequest) -> str | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" and secret.startswith(TOKEN_PREFIX) else None


def new_token(owner: User, name: str) -> str:
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(owner=owner, name=name, digest=_digest(secret))
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _proxy_user(request: HttpRequest) -> User | None:
    name = request.headers.get(settings.PROXY_USER_HEADER, "").strip()
    peer = ip_address(request.META["REMOTE_ADDR"])
    # Django joins repeated headers with commas: a proxy that appends has let the client's own through.
    if not 0 < len(name) <= 150 or "," in name or not any(peer in network for network in settings.TRUSTED_PROXIES):
        return None
    user, _ = User.objects.get_or_create(username=name, defaults={"password": make_password(None)})
    return user if user.is_active else None
