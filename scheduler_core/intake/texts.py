"""From the text of one file to its documents: all that is YAML or JSON about a cluster, however it was pasted."""

import io
import re
from collections.abc import Iterator

from scheduler_core.intake import abridged, limits, skipping
from scheduler_core.intake.collected import Collected
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.files import pasted, recognising
from scheduler_core.intake.files.json_reader import NotJson, read_json_documents
from scheduler_core.intake.files.piece import Piece
from scheduler_core.intake.files.unpacking import HEAD_BYTES
from scheduler_core.intake.files.yaml_lists import read_list
from scheduler_core.intake.files.yaml_reader import load
from scheduler_core.intake.kustomize import is_kustomization
from scheduler_core.intake.logs.collector import is_log
from scheduler_core.intake.logs.reshaping import reshaper
from scheduler_core.intake.misnamed import misnamed
from scheduler_core.intake.problems import Place, Remarks, too_much
from scheduler_core.intake.skipping import Skipped
from scheduler_core.text.wording import clipped

_JSON = re.compile(rb"\s*[{\[]")
# An issue's text has log lines and manifests side by side, and a dump may begin with klog lines.
_YAML_OR_FENCE = re.compile(rb"\n(?:apiVersion:|kind:|```)")
_JSON_OBJECT = re.compile(rb'\n[ {]*"(?:apiVersion|kind)":')
_LARGEST_FLOW_YAML = 1 << 20
_KIND_LINES = (b"\nkind: ", b"\n  kind: ", b"\n- kind: ")


def is_only_log(head: bytes) -> bool:
    # The lines of an indented log mention kinds too.
    has_objects = _YAML_OR_FENCE.search(head) or (_JSON_OBJECT.search(head) and not reshaper(head))
    return not has_objects and is_log(head.lstrip(b"\n"))


class TextReader:
    """Logs, problems and remarks go to `collected`. The documents are the caller's to add, each as it comes."""

    def __init__(self, name: str, collected: Collected) -> None:
        self._name = name
        self._collected = collected
        self._remarks = collected.remarks
        self.skipped: list[Skipped] = []
        self.has_log = False

    def documents(self, data: bytes) -> Iterator[RawDocument]:
        if _JSON.match(data) and recognising.is_manifest(Piece(data[:HEAD_BYTES], 0)):
            # Whole JSON needs no tidying, which would take longer than reading it.
            try:
                yield from read_json_documents(data, Place(self._name, 1))
                return
            except NotJson:
                pass
        # Counting is quick, and parsing that much only to refuse it is not.
        if data.count(b"\n") > limits.MAX_LINES:
            raise too_much(self._name, "the number of lines", limits.MAX_LINES)
        if sum(map(data.count, _KIND_LINES)) > limits.MAX_OBJECTS:
            raise too_much(self._name, "the number of objects", limits.MAX_OBJECTS)
        data = pasted.tidied(data)
        for command in sorted(pasted.changes_by_command(data)):
            sentence = "Only manifests are read, so what {} would change is left out."
            self._remarks.assume("skipped-command", sentence, command)
        for count, piece in enumerate(pasted.pieces(data, self._name)):
            if count > limits.MAX_PIECES:
                raise too_much(self._name, "the number of code blocks and commands", limits.MAX_PIECES)
            for document in self._of_piece(piece):
                document.namespace = piece.namespace
                yield document

    def _skip(self, line: int, reason: skipping.SkipReason, is_wanted: bool = False) -> None:
        self.skipped.append(Skipped(Place(self._name, line), reason, is_wanted))

    def _of_piece(self, whole: Piece) -> Iterator[RawDocument]:
        if recognising.is_diff(whole):
            self._skip(whole.line + 1, skipping.DIFF)
            return
        piece, errors = pasted.without_complaints(whole)
        for error in errors:
            sentence = "kubectl reported errors, so objects may be missing: {}."
            self._remarks.assume("kubectl-errors", sentence, f"'{clipped(error, 200)}'")
        if is_only_log(piece.text[:HEAD_BYTES]):
            self._collected.add_log(self._name, io.BytesIO(whole.text))
            self.has_log = True
        elif output := recognising.printed_for_people(piece.text):
            self._skip(piece.line and piece.line + 1, skipping.printed_for_people(output), is_wanted=True)
        elif line := recognising.helm_line(piece):
            self._skip(line, skipping.HELM, is_wanted=piece.language is None and b"kueue.x-k8s.io" in piece.text)
        elif not recognising.may_hold_objects(piece.text):
            self._skip_fragment(piece)
        else:
            yield from self._of_yaml_or_json(piece)

    def _of_yaml_or_json(self, titled: Piece) -> Iterator[RawDocument]:
        title, piece = pasted.split_title(titled)
        if recognising.is_source_code(title):
            self._skip(piece.line + 1, skipping.EXAMPLES)
        elif recognising.is_manifest(piece):
            for part, is_abridged in abridged.parts(piece):
                yield from self._of_abridged(part) if is_abridged else self._parsed(part, self._remarks)
        else:
            # Settings have no kind either, but only a file of Kueue's own settings is refused for its syntax.
            is_settings = piece.language is None and recognising.has_kueue_setting(piece.text)
            parsed = self._parsed(abridged.as_yaml(piece), self._remarks if is_settings else Remarks())
            if understood := list(filter(_is_understood, parsed)):
                yield from understood
            else:
                self._skip_fragment(piece)

    def _of_abridged(self, piece: Piece) -> Iterator[RawDocument]:
        if abridged.is_folded(piece):
            self._skip(piece.line + 1, skipping.FRAGMENT)
            return
        for document in self._parsed(abridged.as_yaml(piece), self._remarks):
            if abridged.is_illustration(document, self._collected):
                self._skip(document.place.line, skipping.FRAGMENT)
            else:
                sentence = "Lines such as ... in {} were taken to stand for nothing that scheduling needs."
                self._remarks.assume("abridged", sentence, self._name)
                yield document

    def _skip_fragment(self, piece: Piece) -> None:
        if line := recognising.fragment_line(piece):
            self._skip(line, skipping.FRAGMENT, piece.language is None and recognising.has_kueue_field(piece.text))

    def _parsed(self, piece: Piece, remarks: Remarks) -> Iterator[RawDocument]:
        text, start = piece.text, Place(self._name, piece.line)
        if _JSON.match(text):
            try:
                return read_json_documents(text, start)
            except NotJson as error:
                if not _is_flow_yaml(text):
                    remarks.problem(Place(self._name, piece.line + error.line), str(error))
                    return iter(())
        return read_list(text, start, remarks)


def _is_understood(document: RawDocument) -> bool:
    """Whether a document with no header is one of those that need none, such as the values of Kueue's chart."""
    body = document.values()
    if not isinstance(body, dict) or not isinstance(body.get("kind", ""), str) or "items" in body:
        return False
    if is_kustomization(document):
        return True
    trial = Collected(Remarks())
    trial.add(RawDocument(body, document.place))
    slip = misnamed(RawDocument(body, document.place))
    return not trial.remarks.ignored and not (slip and any(each.endswith(slip) for each in trial.remarks.problems))


def _is_flow_yaml(text: bytes) -> bool:
    """JSON with comments, bare words or trailing commas is still YAML, as is `kubectl -o kyaml`."""
    if b"kind: " in text[:HEAD_BYTES] or b"apiVersion: " in text[:HEAD_BYTES]:
        return True
    try:
        return len(text) < _LARGEST_FLOW_YAML and load(text.decode()) is not None
    except ValueError:
        return False
