"""Imported once by the process from which a worker forks its children, so that each starts at once."""

from importlib import import_module

import django
from django.conf import settings

from replay.processes import collect_rarely

django.setup()
import_module("replay.work.child")
import_module("replay.work.jobs").load_kinds()
import_module("kombu.transport.redis" if settings.REDIS_URL else "kombu.transport.sqlalchemy")
collect_rarely()
