"""Names inside a sentence that the page turns into links.

A sentence is a plain string in which such stretches are marked. `pieces` takes one apart, and
`plain` drops the marks.
"""

import re
from typing import Literal, NamedTuple

from scheduler_core.text.wording import printable

# `cycle` leads to an explanation as of that cycle, and `inspect` to the cycle itself.
LinkKind = Literal["workload", "queue", "cohort", "cycle", "inspect", "pod"]

_LINK = re.compile("\x01(workload|queue|cohort|cycle|inspect|pod)\x02([^\x01-\x03]*)\x02([^\x01-\x03]*)\x03")


class TextRun(NamedTuple):
    text: str
    kind: str = ""  # Empty for plain text.
    target: str = ""


def link(kind: LinkKind, target: str | int, text: str) -> str:
    return f"\x01{kind}\x02{printable(str(target))}\x02{printable(text)}\x03"


def pieces(line: str) -> list[TextRun]:
    found, done = [], 0
    for match in _LINK.finditer(line):
        found += [TextRun(line[done : match.start()]), TextRun(match[3], match[1], match[2])]
        done = match.end()
    return [piece for piece in [*found, TextRun(line[done:])] if piece.text]


def plain(line: str) -> str:
    return _LINK.sub(r"\3", line)


def queue_link(name: str) -> str:
    return link("queue", name, name)


def node_link(node: str) -> str:
    """`research`, for the tree node `queue/research`."""
    kind, _, name = node.partition("/")
    return link("queue" if kind == "queue" else "cohort", name, name)


def node_title(node: str) -> str:
    return f"{'ClusterQueue' if node.startswith('queue/') else 'cohort'} {node_link(node)}"


def cycle_link(number: int, word: str = "cycle") -> str:
    return link("cycle", number, f"{word} {number:,}")
