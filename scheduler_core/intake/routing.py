"""Deciding what each file of an input is, and which of them to read.

A file's content says what it is. Its name matters in one way: the manifests in a folder's READMEs, scripts and programs
are often only examples, so these side files are read last, and only for what the other files lack.
"""

import re
from contextlib import suppress
from typing import BinaryIO

from scheduler_core.cluster import Cluster
from scheduler_core.intake import skipping
from scheduler_core.intake.assembly import gather
from scheduler_core.intake.collected import Collected
from scheduler_core.intake.documents import RawDocument
from scheduler_core.intake.files import pasted, recognising
from scheduler_core.intake.files.encoding import stream_of
from scheduler_core.intake.files.unpacking import UnpackedFile, Unpacker
from scheduler_core.intake.jobs.job import GenericJob
from scheduler_core.intake.kustomize import Kustomizations
from scheduler_core.intake.problems import Place, Refused, Remarks
from scheduler_core.intake.skipping import Skipped
from scheduler_core.intake.texts import TextReader, is_only_log
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import printable

_PROGRAM = re.compile(
    r"(?:\.(?:py|ipynb|go|[cm]?js|[jt]sx|ts|java|kt|scala|rs|rb|c|cc|cpp|cs|tf|hcl|jsonnet|libsonnet|cue|toml|snap)"
    r"|Makefile|Dockerfile|Tiltfile|Jenkinsfile)$"
)
_DOCUMENT_OR_SCRIPT = re.compile(
    r"(?:\.(?:mdx?|markdown|rst|adoc|html?|sh|bash|zsh|ps1|bat|tpl|tmpl|tftpl|gotmpl|j2|jinja2?|template|diff|patch"
    r"|bak|backup|orig)|README(?:\.txt)?)$",
    re.IGNORECASE,
)
_BLOCK = 1 << 20
_OTHER_PACKING = ("(\ufffd/".encode(), b"7z", b"Rar!")  # How zstd, 7-Zip and RAR files start, once read as text.


class Router:
    def __init__(self, collected: Collected) -> None:
        self._collected = collected
        self._unpacker = Unpacker()
        self._kustomizations = Kustomizations()
        self._side_files: list[tuple[str, bytes]] = []
        self._templates: list[Place] = []  # Helm templates of Kueue's objects, in a folder.

    def read(self, name: str, stream: BinaryIO, optional: bool) -> None:
        for file in self._unpacker.files(name, stream, optional):
            self._read_file(file)
            self._collected.end_file()

    def finish(self) -> None:
        """The decisions that need all of the files."""
        collected = self._collected
        self._kustomizations.refuse_unbuilt(collected.remarks)
        present = {_role(entry.item) for entry in collected.entries.values()}
        is_whole = {"ClusterQueue", "job"} <= present or bool(collected.for_nodes and "Node" in present)
        is_empty = not (present or collected.for_nodes or collected.remarks.problems)
        for name, data in self._side_files:
            if is_empty and not _PROGRAM.search(name):
                self._read_text(name, data, optional=True)
            elif is_whole or not self._fill_gaps(name, data, present):
                self._skip(Skipped(Place(name), skipping.EXAMPLES if b"apiVersion" in data else skipping.UNRELATED))
        has_queues = any(kind == "ClusterQueue" for kind, _ in collected.entries)
        for place in self._templates:
            self._skip(Skipped(place, skipping.HELM), is_error=not has_queues, is_finding=True)
        if is_empty:
            self._kustomizations.refuse_unbuilt(collected.remarks)

    def _read_file(self, file: UnpackedFile) -> None:
        head = pasted.tidied(file.head)
        if is_only_log(head) and not _PROGRAM.search(file.name):
            self._read_log(file)
        elif b"\0" in head or file.head.startswith(b"\0"):
            is_error = not file.optional and file.head.startswith(_OTHER_PACKING)
            self._skip(Skipped(Place(file.name), skipping.BINARY), is_error)
        elif not _PROGRAM.search(file.name) and not (file.optional and _DOCUMENT_OR_SCRIPT.search(file.name)):
            self._read_text(file.name, self._unpacker.load(file), file.optional)
        elif recognising.may_hold_objects(b"\n" + (data := self._unpacker.load(file))):
            self._side_files.append((file.name, data))
        else:
            self._skip(Skipped(Place(file.name), skipping.UNRELATED))

    def _read_log(self, file: UnpackedFile) -> None:
        size = 0

        def block() -> bytes:
            """It ends with a line, so that no character or colour is cut in two."""
            nonlocal size
            data = file.stream.read(_BLOCK) + file.stream.readline(_BLOCK)
            size += len(data)
            self._collected.progress(f"Reading: {size / 1e6:,.0f} MB of a log so far")
            return pasted.plain(data)

        self._collected.add_log(file.name, stream_of(b"", block))

    def _read_text(self, name: str, data: bytes, optional: bool) -> None:
        collected = self._collected
        reader, problems = TextReader(name, collected), len(collected.remarks.problems)
        nothing = skipping.EMPTY if not data or data.isspace() else skipping.UNRELATED
        documents = reader.documents(data)
        del data  # The reader lets go of it too, once it has a tidied copy.
        found = False
        for document in documents:
            found = True
            self._kustomizations.note(document)
            collected.add(document)
        found = found or reader.has_log or len(collected.remarks.problems) > problems
        for each in reader.skipped or ([] if found else [Skipped(Place(name), nothing)]):
            if each.reason is skipping.HELM and each.is_wanted and optional:
                self._templates.append(each.place)
            else:
                is_error = each.is_wanted and not optional and (not found or each.reason is skipping.HELM)
                self._skip(each, is_error, is_finding=found and each.reason is skipping.FRAGMENT)

    def _fill_gaps(self, name: str, data: bytes, present: set[str]) -> bool:
        """Adds a side file's sound objects of the kinds that the input lacks. Returns whether that was all of them."""
        scratch = Collected(Remarks())
        reader = TextReader(name, scratch)
        taken = left = 0
        with suppress(Refused):
            for document in reader.documents(data):
                if _roles_if_sound(document) - present:
                    self._collected.add(document)
                    self._collected.remarks.assume(
                        "side-file", "Objects of kinds that the other files lack were read from {}.", name
                    )
                    taken += 1
                else:
                    left += 1
        return bool(taken) and not (left or reader.skipped or scratch.remarks.problems)

    def _skip(self, skipped: Skipped, is_error: bool = False, is_finding: bool = False) -> None:
        place, reason, remarks = skipped.place, skipped.reason, self._collected.remarks
        if is_error:
            remarks.problem(place, reason.refusal)
            return
        self._collected.passed_over.append(printable(f"{place}: {reason.refusal}"))
        if is_finding:
            kind = "not-modelled" if reason is skipping.HELM else "misconfiguration"
            remarks.notice(kind, reason.kind, reason.listed, str(place))
        else:
            remarks.assume(reason.kind, reason.listed, str(place))


def _role(item: object) -> str:
    """Its kind, with all kinds of job as one."""
    return "job" if isinstance(item, GenericJob | Workload) else type(item).__name__


def _roles_if_sound(document: RawDocument) -> set[str]:
    trial = Collected(Remarks())
    try:
        trial.add(document)
        gather(trial, Cluster())
    except Refused:
        return set()
    roles = {_role(entry.item) for entry in trial.entries.values()}
    return roles | {each.kind for each in trial.for_nodes} | ({"Scenario"} if trial.scenario else set())
