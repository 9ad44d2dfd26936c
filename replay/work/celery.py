"""The Celery application."""

from celery import Celery
from django.conf import settings
from kombu.transport import virtual

# A broker keeps messages across an upgrade, so this name never changes. It is not the path of a module.
TAKE_JOBS = "replay.tasks.take_jobs"

# Celery imports from the current folder first, where other users of the machine may have put files. So it is given
# no module to import by name, and not its Django fixup, which leaves that folder on the path for good.
app = Celery("cyclescope", fixups=[])
app.config_from_object(settings, namespace="CELERY")

# Over SQLite a worker polls for tasks, and by default only once a second.
virtual.Transport.polling_interval = 0.1
