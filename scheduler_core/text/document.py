"""An answer, in a form that the page, the terminal, Markdown and JSON all render.

Every string is text and never markup, so a name from the input is safe anywhere in a document.
Sentences may hold the marks of `links`. A `Quote` and a `Command` are shown exactly as they are.
"""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct

from scheduler_core.text.links import plain

Tone = Literal["", "good", "warn", "bad"]

_TRAILING_COMMAND = re.compile(r"(?<=:) ((?:kubectl|cyclescope) (?:(?!\. )[^\n])*)$")


class Block(Struct, tag_field="block", tag=str.lower, omit_defaults=True, rename="camel"):
    @property
    def block(self) -> str:
        return type(self).__name__.lower()


class Text(Block):
    text: str
    quiet: bool = False


class Caution(Block):
    """A warning that the reader must not miss."""

    text: str


class Heading(Block):
    text: str
    verdict: str = ""
    tone: Tone = ""


class Items(Block):
    items: list[str]
    ordered: bool = False


class Quote(Block):
    """Kueue's or a scheduler's own words."""

    text: str


class Command(Block):
    """A command or a piece of YAML that people copy. It is never wrapped."""

    text: str


class Table(Block):
    heads: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The columns after these hold numbers.
    marked: list[int] = []  # The rows that decided.
    depths: list[int] = []  # Of each row, if they form a tree.
    bars: list[list[float]] = []  # For the page: each row's own, borrowed and idle quota, in percent of a full bar.

    @property
    def nested(self) -> list[tuple[list[str], int, list[float]]]:
        """Each row, with its depth and its bar."""
        count = len(self.rows)
        return list(zip(self.rows, self.depths or [0] * count, self.bars or [[]] * count, strict=True))


class Counts(Block):
    """Figures by label: `{"running": 94, "waiting": 188}`."""

    counts: dict[str, int]
    prominent: bool = False  # The answer's main figures.


class WorkloadRow(Struct, omit_defaults=True):
    workload: str
    name: str
    note: str
    cycle: int | None = None  # The cycle at which to ask why.
    message: str = ""  # Kueue's.


class WorkloadList(Block):
    """On the page, each row leads to the workload's explanation."""

    rows: list[WorkloadRow]
    more: int = 0  # How many were left out.


class Section(Struct, omit_defaults=True):
    title: str
    blocks: list[Block]
    folded: bool = False  # Of lesser interest: the page shows the title alone until asked.
    id: str = ""  # For code and links that look for this section.


class Document(Struct, omit_defaults=True):
    """Its fields are shown in this order, but for the title and its labels, which come first."""

    headline: str  # The answer, in a sentence or two.
    blocks: list[Block] = []
    parts: "list[Document]" = []  # Answers within this one, such as a summary's findings.
    sections: list[Section] = []
    title: str = ""
    badge: str = ""  # A word or two beside the title, such as a state or a severity.
    tone: Tone = ""
    subtitle: str = ""

    def as_data(self) -> dict[str, Any]:
        """Ready for JSON. Each block names its type under `block`."""
        data: dict[str, Any] = _without_marks(msgspec.to_builtins(self))
        return data


def read_document(data: dict[str, Any]) -> Document:
    """From a document's JSON. The decoder alone would keep only what all blocks share."""
    types = {each.__struct_config__.tag: each for each in Block.__subclasses__()}

    def blocks(holder: dict[str, Any]) -> list[Block]:
        return [msgspec.convert(each, types[each["block"]]) for each in holder.get("blocks", ())]

    parts = list(map(read_document, data.get("parts", ())))
    sections = [Section(**each | {"blocks": blocks(each)}) for each in data.get("sections", ())]
    fields: dict[str, Any] = data | {"blocks": blocks(data), "parts": parts, "sections": sections}
    return Document(**fields)


def split_command(sentence: str) -> tuple[str, str]:
    """A sentence that ends in `: kubectl ...`, as its words and that command. The command may be empty."""
    match = _TRAILING_COMMAND.search(sentence)
    return (sentence[: match.start()], match[1]) if match else (sentence, "")


def _without_marks(value: Any) -> Any:
    if isinstance(value, dict):
        is_verbatim = value.get("block") in ("quote", "command")
        return value if is_verbatim else {key: _without_marks(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_marks, value))
    return plain(value) if isinstance(value, str) else value
