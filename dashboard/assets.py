"""Static files, served from where they are installed, so that there is nothing to collect or build.

Their addresses start with a digest of them all, so a browser keeps them until an upgrade. The digest is
a folder, and not part of each name, so that modules can import one another by relative paths.
"""

import mimetypes
import re
import zlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe


class VersionedStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(f"{_digest()}/{name}")


@login_not_required
@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    # A page that was loaded before an upgrade still gets its files.
    plain = re.sub(r"^[0-9a-f]{8}/", "", name)
    found = finders.find(plain) if plain.isprintable() and len(plain) < 200 else None
    if not found or not Path(found).is_file():
        raise Http404
    # Django's own view streams from a thread, which under ASGI is slower and logs a warning each time.
    response = HttpResponse(Path(found).read_bytes(), mimetypes.guess_type(plain)[0] or "application/octet-stream")
    if name.startswith(f"{_digest()}/"):
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@cache
def _digest() -> str:
    digest = zlib.crc32(version("plotly").encode())
    for path in sorted(settings.ASSETS_DIR.glob("static/**/*.*")):
        digest = zlib.crc32(path.read_bytes(), digest)
    return f"{digest:08x}"
