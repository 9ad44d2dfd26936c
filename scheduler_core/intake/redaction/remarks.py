"""Redacting what reading said about the input: its findings, assumptions and counts.

A remark is our own sentence around pieces of the user's files, which may be anything: a misspelt
field, a file's name, an error from kubectl. A stretch of it is kept only if it stands word for
word in a string of the package that wrote it. So a remark that is added later needs no care.
"""

import ast
import re
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import groupby
from typing import Any, get_args

from scheduler_core.cluster import Correction, LeftOut, Notice, Reading
from scheduler_core.intake.redaction.renaming import Exceptions, Renamer
from scheduler_core.intake.redaction.vocabulary import WORDS
from scheduler_core.intake.schema.annotations import ANY, FieldType, fields_of, shape_of
from scheduler_core.objects import Object
from scheduler_core.objects.scenario import Scenario

_TERM = re.compile(r"\w(?:[\w./-]*\w)?")
_COUNT = re.compile(r"[0-9]{1,3}|v[0-9]\.[0-9]{1,2}(\.[0-9]{1,2})?|v[12]((alpha|beta)[12])?")


class RemarkRenamer(Renamer):
    def __init__(self, of_objects: Renamer) -> None:
        super().__init__(of_objects.memory)
        self._of_objects = of_objects

    def exceptions(self, value: Any) -> Exceptions:
        if isinstance(value, Reading):
            yield "files", ()
        elif isinstance(value, Notice):
            yield "workloads", tuple(map(self.name, value.workloads))
            yield "local_queues", tuple(map(self.name, value.local_queues))
        elif isinstance(value, Correction):
            yield "objects", tuple(map(self._of_objects.struct, value.objects))
            yield "submit_at", {self.name(key): at for key, at in value.submit_at.items()}
            yield "removed", tuple(map(self.name, value.removed))
        elif isinstance(value, LeftOut):
            yield "kind", self.string(value.kind, ANY)
            yield "read_in", tuple(map(self.name, value.read_in))

    def string(self, text: str, shape: FieldType) -> str:
        if shape.role:
            return super().string(text, shape)
        if text in _own_strings():
            return text
        is_ours = [False] * len(text)
        for phrase in _own_strings():
            if " " in phrase and phrase in text:
                for found in re.finditer(_whole(phrase), text):
                    is_ours[found.start() : found.end()] = [True] * len(phrase)
        runs = groupby(zip(is_ours, text, strict=True), key=lambda pair: pair[0])
        pieces = ((ours, "".join(letter for _, letter in run)) for ours, run in runs)
        return "".join(piece if ours else _TERM.sub(self._term, piece) for ours, piece in pieces)

    def _term(self, found: re.Match[str]) -> str:
        term = found[0]
        if term in self.memory.names or "/" in term:
            return term if term in WORDS and not term.islower() else self.name(term)
        if term in WORDS or _COUNT.fullmatch(term):
            return term
        parts = term.split(".")
        return ".".join(part if part in _field_names() else self.name(part) for part in parts)


def _whole(phrase: str) -> str:
    """A pattern that does not match part of a longer name."""
    return r"(?<![\w./-])" * phrase[0].isalnum() + re.escape(phrase) + r"(?![\w/-]|\.\w)" * phrase[-1].isalnum()


@cache
def _own_strings() -> frozenset[str]:
    """The string literals of reading and of wording, cut where a name goes in."""
    core = files("scheduler_core")
    found: set[str] = set()
    for source in (*_modules(core / "intake"), core / "text" / "wording.py"):
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                found.update(filter(None, node.value.split("{}")))
    return frozenset(found)


def _modules(folder: Traversable) -> list[Traversable]:
    inner = [module for each in folder.iterdir() if each.is_dir() for module in _modules(each)]
    return [*inner, *(each for each in folder.iterdir() if each.name.endswith(".py"))]


@cache
def _field_names() -> frozenset[str]:
    """Of all the kinds that are stored."""
    shapes = [shape_of(kind) for kind in (Scenario, *get_args(Object))]
    seen = {shape.annotation for shape in shapes}
    for shape in shapes:
        for field in fields_of(shape.annotation).values():
            inner = field.shape.item or field.shape
            if inner.form == "struct" and inner.annotation not in seen:
                seen.add(inner.annotation)
                shapes.append(inner)
    return frozenset(name for struct in seen for name in fields_of(struct))
