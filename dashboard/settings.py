"""Settings, all from environment variables. docs/deployment.md lists them.

With none set, Cyclescope serves one person on loopback, from SQLite. CYCLESCOPE_URL makes it a
team's service, with login.
"""

import os
import secrets
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()
env.ENVIRON = {name: value.strip() for name, value in os.environ.items() if value.strip()}  # Empty means unset.


def _number(name: str, default: int, least: int = 1) -> int:
    with suppress(ValueError):
        if (value := env.int(name, default)) >= least:
            return int(value)
    raise ImproperlyConfigured(f"{name} is {env(name)!r}. It must be a whole number, {least} or more.")


_PACKAGE = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside this package, and a checkout beside it.
ASSETS_DIR = _PACKAGE if (_PACKAGE / "static").is_dir() else _PACKAGE.parent
_DATA_HOME = Path(env.str("XDG_DATA_HOME", "~/.local/share"))
DATA_DIR = Path(env.str("CYCLESCOPE_DATA", str(_DATA_HOME / "cyclescope"))).expanduser().absolute()
SECRET_VARIABLES = ("CYCLESCOPE_SECRET_KEY", "DATABASE_URL", "REDIS_URL")

# Access

ACCOUNTS = "CYCLESCOPE_URL" in env
_URL = env.url("CYCLESCOPE_URL", "")
if ACCOUNTS and (_URL.scheme not in ("http", "https") or not _URL.hostname or _URL.path.strip("/")):
    raise ImproperlyConfigured("CYCLESCOPE_URL must be like https://cyclescope.example.com, with no path.")
# Browsers leave the default port out of an origin.
_HOST = _URL.netloc.lower().removesuffix(":443" if _URL.scheme == "https" else ":80")
ORIGIN = f"{_URL.scheme}://{_HOST}" if ACCOUNTS else ""
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *([_URL.hostname] if ACCOUNTS else [])]
CSRF_TRUSTED_ORIGINS = [ORIGIN] if ORIGIN else []
PROXY_USER_HEADER = env.str("CYCLESCOPE_PROXY_USER_HEADER", "")
try:
    TRUSTED_PROXIES = list(map(ip_network, env.str("CYCLESCOPE_TRUSTED_PROXIES", "").replace(",", " ").split()))
except ValueError as error:
    raise ImproperlyConfigured(f"CYCLESCOPE_TRUSTED_PROXIES must list networks, like 10.0.0.0/24: {error}") from None
if PROXY_USER_HEADER and not (ACCOUNTS and TRUSTED_PROXIES):
    raise ImproperlyConfigured("CYCLESCOPE_PROXY_USER_HEADER needs CYCLESCOPE_URL and CYCLESCOPE_TRUSTED_PROXIES.")

# With no login nothing that is signed has to outlive the process.
# `env.str` would take a key that starts with $ for the name of another variable.
SECRET_KEY = env.ENVIRON.get("CYCLESCOPE_SECRET_KEY", "" if ACCOUNTS else secrets.token_urlsafe(50))
if len(SECRET_KEY) < 50:
    raise ImproperlyConfigured("Set CYCLESCOPE_SECRET_KEY to 50 or more random characters: `openssl rand -hex 32`.")

if ORIGIN.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = "dashboard.security.sign_in.counted_by"
AXES_LOCKOUT_CALLABLE = "dashboard.security.sign_in.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "next", "csrfmiddlewaretoken"]  # `next` may hold a link's key.

# Limits

UPLOAD_MB = _number("CYCLESCOPE_UPLOAD_MB", 2000)
READ_MEMORY_MB = _number("CYCLESCOPE_READ_MEMORY_MB", 4096)
READ_SECONDS = _number("CYCLESCOPE_READ_SECONDS", 600)
RUN_MEMORY_MB = _number("CYCLESCOPE_RUN_MEMORY_MB", 4096)
RUN_SECONDS = _number("CYCLESCOPE_RUN_SECONDS", 1800)
UPLOADS_PER_HOUR = _number("CYCLESCOPE_UPLOADS_PER_HOUR", 120)
CONCURRENT_RUNS = _number("CYCLESCOPE_CONCURRENT_RUNS", 8)
STORAGE_MB = _number("CYCLESCOPE_STORAGE_MB", 2000)
RETENTION_DAYS = _number("CYCLESCOPE_RETENTION_DAYS", 0, least=0)
HISTORY_DAYS = _number("CYCLESCOPE_HISTORY_DAYS", 30)
HISTORY_MB = _number("CYCLESCOPE_HISTORY_MB", 2000)
CHECK_SECONDS = _number("CYCLESCOPE_CHECK_SECONDS", 120)

DATA_UPLOAD_MAX_MEMORY_SIZE = 32_000_000  # Pasted text and edits.
DATA_UPLOAD_MAX_NUMBER_FILES = 200
FILE_UPLOAD_HANDLERS = ["dashboard.receiving.NamelessFileHandler"]

# Workers

WORKER_PLACES = _number("CYCLESCOPE_WORKER_PLACES", min(os.cpu_count() or 1, 8) + 2, least=2)
LEASE_SECONDS = _number("CYCLESCOPE_LEASE_SECONDS", 12)
LONG_JOB_SECONDS = _number("CYCLESCOPE_LONG_JOB_SECONDS", 2)

# Storage and messages

if "DATABASE_URL" in env:
    _database: dict[str, Any] = {}
    with suppress(ValueError):  # Its text could quote the password.
        _database = env.db("DATABASE_URL") if env("DATABASE_URL").startswith(("postgres:", "postgresql:")) else {}
    if not _database:
        raise ImproperlyConfigured("DATABASE_URL must be like postgresql://user:password@host/database.")
    _database["HOST"] = unquote(_database["HOST"])  # The folder of a Unix socket.
    _database["CONN_HEALTH_CHECKS"] = True
    _database["OPTIONS"] = {
        "connect_timeout": 5,
        # A worker that froze inside a transaction would keep its job locked against the sweeper.
        "options": "-c idle_in_transaction_session_timeout=15s",
        **_database.get("OPTIONS", {}),
    }
    if env.str("CYCLESCOPE_PROCESS", "") == "web":
        # Each request has a thread, and would open a connection of its own.
        _database["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 16, "timeout": 15, "reconnect_timeout": 5}
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "cyclescope.sqlite3",
        "OPTIONS": {
            "timeout": 20,
            # A transaction that reads and then writes would fail at once, whatever the timeout.
            "transaction_mode": "IMMEDIATE",
            # A short log can still be moved into the database when the disk is nearly full.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA wal_autocheckpoint=64",
        },
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL.lower().startswith("rediss:"):
    # Celery's client checks the server's certificate only if the address says so.
    _server, _, _query = REDIS_URL.partition(":")[2].partition("?")
    _options = dict(parse_qsl(_query))
    # Celery's manual writes CERT_REQUIRED, which the other client refuses. It takes an unknown word for `none`.
    _options["ssl_cert_reqs"] = _options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if _options["ssl_cert_reqs"] not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, ssl_cert_reqs must be required, optional or none.")
    REDIS_URL = f"rediss:{_server}?{urlencode(_options)}"
CHANNEL_LAYERS: dict[str, Any] = {}
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_timeout": 2, "socket_connect_timeout": 1}]},
    }
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 1, "max_retries": 0}
CELERY_BROKER_URL = REDIS_URL or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_REDIRECT_STDOUTS = False

# Django

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "replay",
    "dashboard",
    "dashboard.viewer",
]
MIDDLEWARE = [
    "dashboard.monitoring.MonitoringMiddleware",
    "django.middleware.security.SecurityMiddleware",
    *(["django.middleware.gzip.GZipMiddleware"] if ACCOUNTS else []),
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "dashboard.security.middleware.GateMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request", "dashboard.security.access.context"]
        },
    }
]
_PLOTLY = find_spec("plotly")
assert _PLOTLY and _PLOTLY.origin
STATIC_URL = "/static/"
STATICFILES_DIRS = [("", ASSETS_DIR / "static"), ("plotly", Path(_PLOTLY.origin).parent / "package_data")]
STORAGES = {"staticfiles": {"BACKEND": "dashboard.assets.VersionedStorage"}}
USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "replay.logs.JsonFormatter" if ACCOUNTS else "replay.logs.TextFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "urllib3": {"level": "ERROR"},  # It warns of each retry, and the recorder reports an outage once.
        "replay": {"level": "INFO" if ACCOUNTS else "WARNING"},
        "dashboard": {"level": "INFO" if ACCOUNTS else "WARNING"},
    },
}
