"""What django-axes asks of us to limit attempts to sign in."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from dashboard.responses import error_response


def counted_by(request: HttpRequest, credentials: object) -> list[str]:
    """Behind a proxy everybody has one address, and somebody who guesses passwords can have many."""
    return ["username"]


def locked_out(request: HttpRequest, response: HttpResponse, credentials: object) -> HttpResponse:
    seconds = round(settings.AXES_COOLOFF_TIME.total_seconds())
    message = f"There were too many wrong passwords for this name. Try again in {seconds // 60} minutes."
    refusal = error_response(request, message, 429)
    refusal.headers["Retry-After"] = seconds
    return refusal
