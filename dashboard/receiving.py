"""Taking in the body of a request, within a limit and without leaving a file behind."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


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


class _TooBig(Exception):
    pass


def limit_bodies(application: Application) -> Application:
    """Django saves a whole body to disk before any of its middleware can refuse it."""

    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        limit = settings.UPLOAD_MB * 1_000_000
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _TooBig
            return message

        try:
            if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
                raise _TooBig
            await application(scope, counted, send)
        except _TooBig:
            await _refuse(send, 413, f"The upload is over {settings.UPLOAD_MB:,} MB. Compress it with gzip.")
        except OSError as error:
            await _refuse(send, 507, f"The server could not save the upload: {error.strerror}. Nothing was stored.")

    return limited


async def _refuse(send: Send, status: int, message: str) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": msgspec.json.encode({"error": message})})
