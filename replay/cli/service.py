"""What the commands that need Django have in common."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured


def boot() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        print(f"cyclescope: {error}", file=sys.stderr)
        raise SystemExit(2) from None
