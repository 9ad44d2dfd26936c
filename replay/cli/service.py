"""What the commands that need Django have in common."""

import os
import sys
import threading
import time
from contextlib import suppress

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error, connection

from replay.cli import health


def boot() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    os.umask(0o077)  # What we store is for no other user of the machine.
    try:
        django.setup()
        _make_private()
    except ImproperlyConfigured as error:
        print(f"cyclescope: {error}", file=sys.stderr)
        raise SystemExit(2) from None


def _make_private() -> None:
    """Release 0.1.0 left its files readable. The folder keeps its mode, as it may hold other things."""
    try:
        for pattern in ("cyclescope.sqlite3*", "broker.sqlite3*", "lock"):
            for path in settings.DATA_DIR.glob(pattern):
                with suppress(FileNotFoundError):  # SQLite's side files come and go.
                    if path.is_file() and path.stat().st_mode & 0o077:
                        path.chmod(0o600)
    except OSError as error:
        raise ImproperlyConfigured(f"cannot make {error.filename} private: {error.strerror}.") from None


def keep_pulse() -> None:
    """For `cyclescope health`."""

    def beat_for_ever() -> None:
        while True:
            with suppress(Error):
                connection.ensure_connection()
                health.beat()
            connection.close()
            time.sleep(health.PULSE_SECONDS / 4)

    if settings.ACCOUNTS:
        threading.Thread(target=beat_for_ever, daemon=True).start()
