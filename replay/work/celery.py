"""The Celery application."""

from celery import Celery
from kombu.transport import virtual

# A broker keeps messages across an upgrade, so this name never changes. It is not the path of a module.
TAKE_JOBS = "replay.tasks.take_jobs"

app = Celery("cyclescope", include=["replay.work.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")

# Over SQLite a worker polls for tasks, and by default only once a second.
virtual.Transport.polling_interval = 0.1
