"""Reading settings from environment variables, with errors that name the variable."""

import os
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int, least: int = 1) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} is {value!r}. It must be a whole number, {least} or more.")
    return int(value)


def address(name: str) -> SplitResult | None:
    if not text(name):
        return None
    url = urlsplit(text(name).lower())
    if url.scheme not in ("http", "https") or not url.hostname or url.path.strip("/"):
        raise ImproperlyConfigured(f"{name} must be like https://cyclescope.example.com, with no path.")
    # Browsers leave the default port out of an origin.
    return url._replace(netloc=url.netloc.removesuffix(":443" if url.scheme == "https" else ":80"))


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(part) for part in text(name).replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list addresses or networks, like 10.0.0.0/24: {error}") from None


def postgresql(name: str) -> dict[str, Any]:
    try:
        if text(name).startswith(("postgres://", "postgresql://")):
            return dict(dj_database_url.parse(text(name), conn_health_checks=True))
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be like postgresql://user:password@host/database.")


def redis(name: str) -> str:
    """The address, written so that every client checks the certificate of a TLS server. Celery's does not by itself."""
    if not text(name).lower().startswith("rediss:"):
        return text(name)
    server, _, query = text(name).partition("?")
    options = dict(parse_qsl(query))
    # Celery's manual writes CERT_REQUIRED, which the other client refuses. It takes an unknown word for `none`.
    check = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if check not in ("required", "optional", "none"):
        raise ImproperlyConfigured(f"In {name}, ssl_cert_reqs must be required, optional or none.")
    return f"rediss:{server.partition(':')[2]}?{urlencode(options | {'ssl_cert_reqs': check})}"
