"""An explanation, in a form that both the page and the terminal can show.

Every text is a plain string in which some stretches are marked as links. `pieces` takes
one apart, and `plain` drops the marks. No markup is ever made from the input's own text.
"""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

Tone = Literal["", "good", "warn", "bad"]
LinkKind = Literal["workload", "queue", "cohort", "cycle", "pod"]
State = tuple[str, Tone]

PENDING: State = ("Pending", "warn")

_LINK = re.compile("\x01(workload|queue|cohort|cycle|pod)\x02([^\x01-\x03]*)\x02([^\x01-\x03]*)\x03")


class Piece(NamedTuple):
    text: str
    kind: str = ""  # Empty for plain text.
    target: str = ""


def link(kind: LinkKind, target: str | int, text: str) -> str:
    return f"\x01{kind}\x02{target}\x02{text}\x03"


def pieces(line: str) -> list[Piece]:
    found, done = [], 0
    for match in _LINK.finditer(line):
        found += [Piece(line[done : match.start()]), Piece(match[3], match[1], match[2])]
        done = match.end()
    return [piece for piece in [*found, Piece(line[done:])] if piece.text]


def plain(line: str) -> str:
    return _LINK.sub(r"\3", line)


class Block(Struct, tag_field="block", tag=str.lower, omit_defaults=True):
    @property
    def block(self) -> str:
        return type(self).__name__.lower()


class Text(Block):
    text: str
    quiet: bool = False


class Heading(Block):
    text: str
    verdict: str = ""
    tone: Tone = ""


class Items(Block):
    items: list[str]
    ordered: bool = False


class Quote(Block):
    """Kueue's own words."""

    text: str


class Table(Block):
    heads: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The columns after these hold numbers.
    marked: list[int] = []  # The rows that decided.


class Section(Struct, omit_defaults=True):
    title: str
    blocks: list[Block]
    folded: bool = False  # Of lesser interest: the page shows the title alone until asked.


class Answer(Struct):
    """The part of an explanation that depends on where the workload stands."""

    state: State
    clause: str  # Follows the workload's name.
    notes: list[str] = []
    sections: list[Section] = []
    message: str = ""  # Kueue's.


class Explanation(Struct, omit_defaults=True, rename="camel"):
    workload: str
    name: str
    cluster_queue: str
    cycle: int | None  # The cycle that was asked about. None for the end of the replay.
    state: str
    tone: Tone
    lead: str  # The answer, in one sentence.
    notes: list[str] = []
    warnings: list[str] = []  # What makes the evidence less than certain.
    sections: list[Section] = []
    priority: int | None = None
    preempted_in: int | None = None  # The cycle of an earlier preemption, which has its own explanation.
