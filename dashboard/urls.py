"""Every route. Each area of the page brings its own."""

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, register_converter
from django.urls.converters import StringConverter

from dashboard import assets, monitoring
from dashboard.api import schemas
from dashboard.api import views as api
from dashboard.responses import error_response


class SubjectId(StringConverter):
    regex = "[0-9a-z]+"


register_converter(SubjectId, "id")

AREAS = (
    "account",
    "sharing",
    "viewer",
    "explain",
    "whatif",
    "answers",
    "placement",
    "node_map",
    "recorded",
    "clusters",
)

urlpatterns = [
    path("api/replays", api.replays),
    path("api/replays/<id:replay_id>", api.detail),
    path("api/replays/<id:replay_id>/cancel", api.cancel),
    path("api/replays/<id:replay_id>/report", api.report),
    path("api/<slug:name>.json", schemas.published),
    path("metrics", monitoring.metrics),
    path("static/<path:name>", assets.asset),
    *(path("", include(f"dashboard.{area}.urls")) for area in AREAS),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, "The request could not be read.", 400)


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, "There is nothing at this address.", 404)


def handler500(request: HttpRequest) -> HttpResponse:
    return error_response(request, "Cyclescope hit a bug of its own. The server's log has the details.", 500)
