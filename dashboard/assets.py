"""Static files, served from where they are installed, so that there is nothing to collect or build."""

import mimetypes
from pathlib import Path

from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles import finders
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe


@login_not_required
@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    found = finders.find(name) if name.isprintable() else None
    if not found or not (path := Path(found)).is_file():
        raise Http404
    stat = path.stat()
    etag = f'"{stat.st_mtime_ns:x}-{stat.st_size:x}"'
    # Django's own view streams from a thread, which under ASGI is slower and logs a warning each time.
    response = get_conditional_response(request, etag) or HttpResponse(
        path.read_bytes(), content_type=mimetypes.guess_type(name)[0] or "application/octet-stream"
    )
    response.headers["ETag"] = etag
    return response
