"""Objects that their author shortened with `...`, or that an editor had folded when they were copied.

Such an object is replayed if what is left of it is whole. Otherwise it is only an illustration.
"""

import re

from scheduler_core.intake.collected import Collected
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.files.piece import Piece
from scheduler_core.intake.problems import Remarks

_MARK = rb"(?:\.{3,}|\[ ?\.\.\. ?\]|\(\.\.\.\)|\{ ?\.\.\. ?\}|\xe2\x80\xa6|\xe2\x8b\xaf|<snip>)"
_LINE = re.compile(rb"\n[ \t]*+(?:- )?%b[ \t]*(?=\n)" % _MARK)
_VALUE = re.compile(rb"(\n[ \t-]*+([\w./-]++)): *+%b[ \t]*(?=\n)" % _MARK)
_SEPARATOR = re.compile(rb"\n--- *(?=\n)")
_LARGEST = 1 << 20  # Nobody shortens a larger text by hand.
# With one of these folded, an object would still be read, but as another object than its author has.
_ESSENTIAL = frozenset(
    b"metadata spec template containers resources requests podSets resourceGroups flavors preemption".split()
)


def parts(piece: Piece) -> list[tuple[Piece, bool]]:
    """The piece, or else each of its documents with whether it is abridged."""
    text = piece.text
    if len(text) > _LARGEST or not (_LINE.search(text) or _VALUE.search(text)):
        return [(piece, False)]
    documents = piece.without(each.span() for each in _SEPARATOR.finditer(text))
    return [(each, _is_abridged(each.text)) for each in documents]


def _is_abridged(text: bytes) -> bool:
    # A `...` in the first column of the last line is YAML's own end of a document.
    return bool(_VALUE.search(text) or _LINE.search(text.rstrip().removesuffix(b"\n...") + b"\n"))


def is_folded(piece: Piece) -> bool:
    return any(each[2] in _ESSENTIAL for each in _VALUE.finditer(piece.text))


def as_yaml(piece: Piece) -> Piece:
    return piece._replace(text=_VALUE.sub(rb"\1: ...", _LINE.sub(b"\n", piece.text)))


def is_illustration(document: RawDocument, collected: Collected) -> bool:
    """Whether something that it needs was cut, or the input has the object already."""
    trial = Collected(Remarks())
    trial.add(document)
    if problems := trial.remarks.problems:
        return all(" is missing." in each or ' is "...", ' in each for each in problems)
    return any(key.endswith("...") or (kind, key) in collected.entries for kind, key in trial.entries)
