"""One object as a file gave it, before anything is checked."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from scheduler_core.intake import limits
from scheduler_core.intake.problems import Place, Refused, too_much
from scheduler_core.text.wording import printable

UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError)


class RawDocument(msgspec.Struct, gc=False):
    body: Any  # Plain values, or `msgspec.Raw` for JSON that is not decoded yet.
    place: Place
    kind: str = ""  # Known without decoding, or implied by the list that holds it.
    api_version: str = ""
    namespace: str = ""  # From the `kubectl apply -n` that it was pasted with.

    def __post_init__(self) -> None:
        if isinstance(self.body, dict):
            self.kind = _text(self.body.get("kind")) or self.kind
            self.api_version = _text(self.body.get("apiVersion")) or self.api_version

    def is_mapping(self) -> bool:
        return opens(self.body, b"{") if isinstance(self.body, msgspec.Raw) else isinstance(self.body, dict)

    def values(self) -> Any:
        return decoded(self.body, self.place) if isinstance(self.body, msgspec.Raw) else self.body


def opens(raw: msgspec.Raw, bracket: bytes) -> bool:
    return memoryview(raw)[:1] == bracket


def decoded(raw: msgspec.Raw, place: Place) -> Any:
    if len(raw) > limits.MAX_OBJECT_BYTES:
        raise too_much(place, "one object", limits.MAX_OBJECT_BYTES, "bytes")
    try:
        return msgspec.json.decode(raw)
    except UNDECODABLE:
        raise Refused(printable(f"{place}: this JSON has a number that is too large, or a broken character.")) from None


def items_of(envelope: dict[str, Any], items: Iterable[RawDocument]) -> Iterator[RawDocument]:
    """The API leaves the kind out of the items of a `NodeList`."""
    implied = _text(envelope.get("kind")).removesuffix("List")
    for item in items:
        if implied and not item.kind and item.is_mapping():
            item.kind, item.api_version = implied, _text(envelope.get("apiVersion"))
        yield item


def dig(value: Any, *path: str) -> Any:
    """What is at that path in raw data, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mappings(value: Any) -> list[dict[str, Any]]:
    """The mappings in what should be a list of them."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value.strip()[:200] if isinstance(value, str) else ""
