"""What every answer can do: be data, be printed, and show itself in a notebook."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

if TYPE_CHECKING:
    from scheduler_core.text.document import Document


T = TypeVar("T")


def plain_data(value: object) -> dict[str, Any]:
    """Exactly what a reader of its JSON would get."""
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(value))
    return data


class Result(ABC):
    """`str()` gives the terminal's text."""

    @property
    @abstractmethod
    def data(self) -> dict[str, Any]:
        """What the command prints with `--json`, as dicts and lists."""

    @property
    @abstractmethod
    def document(self) -> "Document":
        """The answer for a person, as a headline, blocks and sections. Its `as_data()` gives dicts and lists."""

    @property
    def headline(self) -> str:
        """The answer in a sentence or two."""
        from scheduler_core.text.links import plain  # `--json` and `--batch` do without these.

        return plain(self.document.headline or self.document.parts[0].headline)

    def markdown(self) -> str:
        from scheduler_core.text import markdown

        return markdown.render(self.document)

    def __str__(self) -> str:
        from scheduler_core.text import terminal

        return terminal.render(self.document)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.headline!r}>"

    def _repr_markdown_(self) -> str:
        return self.markdown()


class RecordResult(Result, Generic[T]):
    """A result whose data is one typed record."""

    def __init__(self, found: T) -> None:
        self._found = found

    @cached_property
    def data(self) -> dict[str, Any]:
        return plain_data(self._found)
