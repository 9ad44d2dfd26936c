"""Taking in the body of a request, within a limit and without leaving a file behind."""

import tempfile
from contextlib import ExitStack
from typing import IO, Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest

from dashboard.responses import Application, Message, Problem, Receive, Send, send_error
from dashboard.security import identity
from dashboard.security.access import SIGN_IN, owner_of
from dashboard.security.middleware import as_problem

ANYBODYS_BYTES = 1_000_000  # Past this, we want to know who is sending.


class NamelessFileHandler(FileUploadHandler):
    """Keeps an upload in a file with no name, which even `kill -9` cannot leave on the disk."""

    chunk_size = 1 << 20

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (Django closes it when the request ends.)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        self.file.seek(0)
        return UploadedFile(self.file, self.file_name, self.content_type, file_size)


def files_sent(request: HttpRequest, cleanup: ExitStack) -> list[tuple[str, IO[bytes]]]:
    """The form's `files` and its pasted `text`, each with a name."""
    files: list[tuple[str, IO[bytes]]] = [
        (upload.name or "upload", upload.file) for upload in request.FILES.getlist("files") if upload.file
    ]
    if (text := request.POST.get("text", "")).strip():
        pasted = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pasted.write(text.encode())
        files.append(("pasted text", pasted))
    if not files:
        raise Problem("Nothing was sent. Send one or more `files`, or `text`: curl -F files=@dump.yaml ...")
    return files


def limit_bodies(application: Application) -> Application:
    """Django saves a whole body to disk before any of its middleware can refuse it."""

    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        received = 0
        sender_checked = False

        async def checked_receive() -> Message:
            nonlocal received, sender_checked
            size = max(declared, received)
            if size > ANYBODYS_BYTES and not sender_checked:
                await database_sync_to_async(_check_sender)(scope)
                sender_checked = True
            if size > settings.UPLOAD_MB * 1_000_000:
                raise Problem(f"The upload is over {settings.UPLOAD_MB:,} MB. Compress it with gzip.", 413)
            message = await receive()
            if message.get("more_body"):
                received += len(message["body"])
            return message

        try:
            await application(scope, checked_receive, send)
        except Exception as error:
            if (problem := as_problem(error)) is None:
                raise
            await send_error(send, str(problem), problem.status)

    return limited


def _check_sender(scope: dict[str, Any]) -> None:
    request = identity.from_scope(scope)
    if settings.ACCOUNTS and not owner_of(request):
        raise Problem(SIGN_IN, 401)
