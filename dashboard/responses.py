"""JSON answers, and errors in the form that the caller can use."""

from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from typing import Any, TypeVar

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduler_core.intake.files.encoding import as_text
from scheduler_core.intake.schema.mismatches import in_our_words

T = TypeVar("T")

# Of ASGI.
Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


class Problem(Exception):
    """Raised in a view, it becomes `{"error": ...}`, or an error page for a browser."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def json_response(value: object, status: int = 200) -> HttpResponse:
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return HttpResponse(body, content_type="application/json", status=status)


def json_body(request: HttpRequest, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(as_text(BytesIO(request.body)).read(), type=shape)
    except msgspec.DecodeError as error:
        raise Problem(f"The request's body is not the JSON that was expected: {in_our_words(error)}") from None


def wants_page(request: HttpRequest) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def error_response(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if wants_page(request):
        return render(request, "problem.html", {"message": message, "status": status}, status=status)
    return json_response({"error": message}, status)


async def send_error(send: Send, message: str, status: int) -> None:
    """For a request that is refused before it reaches Django."""
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": msgspec.json.encode({"error": message})})
