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
    try:
        django.setup()
    except ImproperlyConfigured as error:
        print(f"cyclescope: {error}", file=sys.stderr)
        raise SystemExit(2) from None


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
