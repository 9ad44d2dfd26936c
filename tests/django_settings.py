"""Settings for tests that run Django in their own process, away from the developer's data."""

import os

from tests.kit.servers import environment

_clean = environment()
os.environ.clear()
os.environ.update(_clean)

from dashboard.settings import *  # noqa: E402, F403

CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
