"""Keeping other web sites out.

With no login, any page in the user's browser could otherwise reach this server on loopback, directly
or by pointing a name of its own at 127.0.0.1. With login, it could ride on the user's cookie.
"""

from ipaddress import ip_address

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest

from dashboard.responses import Problem

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def check(request: HttpRequest) -> None:
    """Refuse a request or a socket that names another host, or that another site's page has made."""
    try:
        host = request.get_host()
    except DisallowedHost:
        raise Problem("This server does not answer to that host name. Its name is set by CYCLESCOPE_URL.") from None
    if not settings.ACCOUNTS and not ip_address(request.META["REMOTE_ADDR"]).is_loopback:
        raise Problem("With no login, Cyclescope answers only on loopback. Set CYCLESCOPE_URL to serve others.", 403)
    origin = request.headers.get("Origin")
    foreign_origin = origin is not None and origin != (settings.ORIGIN or f"http://{host}")
    # Browsers send no Origin for an image or a script. A link from another site is welcome.
    followed_link = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    foreign_page = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not followed_link
    if foreign_origin or foreign_page:
        raise Problem("Requests from other sites are refused.", 403)
