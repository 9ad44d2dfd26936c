"""The ASGI application."""

import os
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
_django = get_asgi_application()

# These import models, so Django has to be set up first.
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import path, re_path  # noqa: E402

from dashboard.api.consumers import CyclesConsumer, NoSuchSocket  # noqa: E402
from dashboard.clusters.consumers import ClusterConsumer  # noqa: E402
from dashboard.receiving import limit_bodies  # noqa: E402
from dashboard.security.peers import only_for_owner  # noqa: E402

# Django's stubs know of views only.
_sockets: list[Any] = [
    path("ws/replays/<str:subject_id>", CyclesConsumer.as_asgi()),  # type: ignore[arg-type]
    path("ws/clusters/<str:subject_id>", ClusterConsumer.as_asgi()),  # type: ignore[arg-type]
    re_path("", NoSuchSocket.as_asgi()),  # type: ignore[arg-type]
]
_router: Any = ProtocolTypeRouter({"http": limit_bodies(_django), "websocket": URLRouter(_sockets)})
application = _router if settings.ACCOUNTS else only_for_owner(_router)
