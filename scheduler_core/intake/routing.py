"""Deciding what each file is, and handing its content to the reader for that."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

from scheduler_core.intake import limits
from scheduler_core.intake.commands import GET_DUMP
from scheduler_core.intake.documents import Document
from scheduler_core.intake.files import pasted
from scheduler_core.intake.files.json_reader import NotJson, read_json_documents
from scheduler_core.intake.files.unpacking import HEAD_BYTES, Plain, Unpacker
from scheduler_core.intake.files.yaml_reader import load, read_yaml
from scheduler_core.intake.inventory import Inventory
from scheduler_core.intake.logs.collector import is_log
from scheduler_core.intake.logs.reshaping import reshaper
from scheduler_core.intake.problems import Place, too_much
from scheduler_core.text.wording import clipped

_JSON = re.compile(rb"\s*[{\[]")
# An issue's text has log lines and manifests side by side, and a dump may begin with klog lines.
_YAML_OR_FENCE = re.compile(rb"\n(?:apiVersion:|kind:|```)")
_JSON_OBJECT = re.compile(rb'\n[ {]*"(?:apiVersion|kind)":')
_LARGEST_FLOW_YAML = 1 << 20
_ONLY_PART = "this is only part of an object. Give the whole manifest, from apiVersion on."
_KIND_LINES = (b"\nkind: ", b"\n  kind: ", b"\n- kind: ")


def read_file(file: Plain, unpacker: Unpacker, inventory: Inventory) -> None:
    head = pasted.tidied(file.head)
    unused: list[tuple[Place, str]] = []
    found = False
    if _is_log(head):
        inventory.add_log(file.name, file.stream)
        found = True
    elif b"\0" in head or file.head.startswith(b"\0"):
        unused.append((Place(file.name), "this is a binary file, not YAML, JSON, a log or a gz, tar or zip archive."))
    else:
        found = _read_text(file, unpacker, inventory, unused)
    inventory.end_file()
    if not found and not unused:
        nothing = "it holds no Kubernetes object and no Kueue log." if head.strip() else "it is empty."
        unused.append((Place(file.name), f"{nothing} A dump comes from: {GET_DUMP}"))
    for place, cause in unused:
        if found and cause == _ONLY_PART:
            sentence = "Part of an object, with no kind or name, was left out: {}. Give the whole manifest."
            inventory.remarks.notice("misconfiguration", "partial-object", sentence, str(place))
        else:
            inventory.pass_over(place, cause, needed=not found and not file.optional and bool(file.head.strip()))


def _read_text(file: Plain, unpacker: Unpacker, inventory: Inventory, unused: list[tuple[Place, str]]) -> bool:
    """Whether it held anything."""
    data = unpacker.load(file)
    if _JSON.match(data) and pasted.holds_objects(pasted.tidied(file.head)):
        # Whole JSON needs no tidying, which would take longer than reading it.
        with suppress(NotJson):
            for document in read_json_documents(data, Place(file.name, 1)):
                inventory.add(document)
            return True
    # Counting is quick, and parsing that much only to refuse it is not.
    if data.count(b"\n") > limits.MAX_LINES:
        raise too_much(file.name, "the number of lines", limits.MAX_LINES)
    if sum(map(data.count, _KIND_LINES)) > limits.MAX_OBJECTS:
        raise too_much(file.name, "the number of objects", limits.MAX_OBJECTS)
    data = pasted.tidied(data)
    for command in pasted.changes_by_command(data):
        inventory.remarks.assume(
            "skipped-command", "Only manifests are read, so what {} would change is left out.", command
        )
    found = False
    for count, piece in enumerate(pasted.pieces(data)):
        if count > limits.MAX_PIECES:
            raise too_much(file.name, "the number of code blocks and commands", limits.MAX_PIECES)
        found |= _read_piece(piece, file.name, inventory, unused)
    return found


def _is_log(head: bytes) -> bool:
    # The lines of an indented log mention kinds too.
    has_objects = _YAML_OR_FENCE.search(head) or (_JSON_OBJECT.search(head) and not reshaper(head))
    return not has_objects and is_log(head.lstrip(b"\n"))


def _read_piece(whole: pasted.Piece, name: str, inventory: Inventory, unused: list[tuple[Place, str]]) -> bool:
    """Whether it held anything."""
    piece, errors = pasted.without_complaints(whole)
    for error in errors:
        inventory.remarks.assume(
            "kubectl-errors", "kubectl reported errors, so objects may be missing: {}.", f"'{clipped(error, 200)}'"
        )
    head = piece.text[:HEAD_BYTES]
    if _is_log(head):
        inventory.add_log(name, io.BytesIO(whole.text))
        return True
    if output := pasted.printed_for_people(piece.text):
        cause = f"this is {output}, which leaves out what a replay needs. Run this instead: {GET_DUMP}"
        unused.append((Place(name, piece.line and piece.line + 1), cause))
        return False
    if not pasted.holds_objects(piece.text):
        if line := pasted.fragment_line(piece):
            unused.append((Place(name, line), _ONLY_PART))
        return False
    piece, is_cut = pasted.without_elisions(piece)
    if is_cut:
        inventory.remarks.assume(
            "abridged", "Lines such as ... in {} were taken to stand for nothing that scheduling needs.", name
        )
    for document in _documents(pasted.without_title(piece), name, inventory):
        document.namespace = piece.namespace
        inventory.add(document)
    return True


def _documents(piece: pasted.Piece, name: str, inventory: Inventory) -> Iterator[Document]:
    text, start = piece.text, Place(name, piece.line)
    if _JSON.match(text):
        try:
            return read_json_documents(text, start)
        except NotJson as error:
            if not _is_flow_yaml(text):
                inventory.remarks.problem(Place(name, piece.line + error.line), str(error))
                return iter(())
    return read_yaml(text, start, inventory.remarks)


def _is_flow_yaml(text: bytes) -> bool:
    """JSON with comments, bare words or trailing commas is still YAML, as is `kubectl -o kyaml`."""
    if b"kind: " in text[:HEAD_BYTES] or b"apiVersion: " in text[:HEAD_BYTES]:
        return True
    try:
        return len(text) < _LARGEST_FLOW_YAML and load(text.decode(errors="replace")) is not None
    except ValueError:
        return False
