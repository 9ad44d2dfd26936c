"""Static files, served from where they are installed, so that there is nothing to collect or build.

Their addresses start with a digest of them all, so a browser keeps them until an upgrade. The digest is
a folder, and not part of each name, so that modules can import one another by relative paths.
"""

import re
import zlib
from functools import cache
from importlib.metadata import version
from io import BytesIO

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from servestatic import ServeStatic


class VersionedStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(f"{_digest()}/{name}")


@login_not_required
@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    # A page that was loaded before an upgrade still gets its files.
    plain = re.sub(r"^[0-9a-f]{8}/", "", name)
    found = _files().find_file(f"/{plain}") if plain.isprintable() and len(plain) < 200 else None
    if found is None:
        raise Http404
    # ServeStatic's own middleware streams, and so would send plotly.js uncompressed, at three times the size.
    answer = found.get_response("GET", request.META)
    with answer.file or BytesIO() as file:
        response = HttpResponse(file.read(), status=answer.status, headers=dict(answer.headers))
    if name.startswith(f"{_digest()}/"):
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@cache
def _files() -> ServeStatic:
    # Some installers fill a virtual environment with links to their cache.
    files = ServeStatic(None, autorefresh=True, max_age=None, allow_all_origins=False, allow_unsafe_symlinks=True)
    for prefix, folder in settings.STATICFILES_DIRS:
        files.add_files(folder, prefix)
    return files


@cache
def _digest() -> str:
    digest = zlib.crc32(version("plotly").encode())
    for path in sorted(settings.ASSETS_DIR.glob("static/**/*.*")):
        digest = zlib.crc32(path.read_bytes(), digest)
    return f"{digest:08x}"
