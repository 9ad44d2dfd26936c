"""Refusing the sources of a kustomization, where they are not the objects that a cluster would get.

A patch looks like a second copy of the object that it patches, and would replace it. Nothing is built here: a
kustomization that only lists its resources, or changes only what a replay does not read, is let through.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from scheduler_core.intake.documents import RawDocument, dig
from scheduler_core.intake.files.yaml_reader import load
from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.problems import Place, Refused, Remarks
from scheduler_core.intake.schema.decoding import KUEUE_GROUP, group_of, stored_kind
from scheduler_core.text.wording import clipped, printable

_BUILD = "Give the output of `kustomize build` (or `kubectl kustomize`) instead."
_FILE_NAME = re.compile(r"(?:^|[/:\\])[kK]ustomization(?:\.ya?ml)?$")
_PLAIN_NAME = re.compile(r"[\w.-]+")
_SERVING = ("Deployment", "StatefulSet")  # Most of these have nothing to do with Kueue.
# Nobody gives an object again without one of these, except as a patch.
_CORE_FIELDS = frozenset(["resourceGroups", "namespaceSelector", "clusterQueue", "template"])


class _Written(NamedTuple):
    """An object that a person wrote."""

    place: Place
    kind: str
    name: str
    namespace: str | None  # None for a kind that has none.
    fields: frozenset[str]  # Of its spec.
    is_replayed: bool
    sets_kueue: bool  # As a patch, it matters whether or not the input has what it patches.


def is_kustomization(document: RawDocument) -> bool:
    if group_of(document.api_version) == "kustomize.config.k8s.io" or document.kind == "Kustomization":
        return isinstance(document.body, dict) and "spec" not in document.body  # Flux has a kind of that name.
    return not document.kind and isinstance(document.body, dict) and bool(_FILE_NAME.search(document.place.file))


class Kustomizations:
    def __init__(self) -> None:
        self._kustomizations: list[RawDocument] = []
        self._by_folder: dict[str, RawDocument] = {}
        self._by_file: dict[str, list[_Written]] = defaultdict(list)

    def note(self, document: RawDocument) -> None:
        if not isinstance(document.body, dict) or dig(document.body, "metadata", "uid"):
            return
        if is_kustomization(document):
            self._kustomizations.append(document)
            self._by_folder[_folder_of(document)] = document
        elif document.kind:
            self._by_file[_path(document.place.file)].append(_written(document))

    def refuse_unbuilt(self, remarks: Remarks) -> None:
        """Raises Refused. A harmless patch is not whole, so the problems that it caused are dropped."""
        patches = {file for each in self._kustomizations for file in self._patch_files(each)}
        replayed = [
            each for file, found in self._by_file.items() for each in found if each.is_replayed and file not in patches
        ]
        for kustomization in self._kustomizations:
            for change in self._changes(kustomization, replayed):
                raise Refused(printable(f"{kustomization.place.file}: this kustomization {change}. {_BUILD}"))
        _refuse_loose_patches(replayed)
        harmless = tuple(printable(f"{each.place.file}, ") for file in patches for each in self._by_file[file])
        remarks.problems[:] = [each for each in remarks.problems if not each.startswith(harmless)]

    def _changes(self, kustomization: RawDocument, replayed: list[_Written]) -> Iterator[str]:
        body = kustomization.body
        for patch in _patches(body):
            given = list(self._patch_objects(kustomization, patch))
            targets = [(each.kind, each.name) for each in given]
            if isinstance(target := patch.get("target"), dict):
                targets = [(str(target.get("kind") or ""), str(target.get("name") or ""))]
            elif not given:  # The patch may be in the same text, where nothing tells it from the rest.
                targets = [("", "")] if self._by_file.get(_path(kustomization.place.file)) else []
            for kind, name in targets:
                yield from (f"patches {_subject(each)}" for each in replayed if _is_target(each, kind, name))
            yield from (f"patches {_subject(each)}" for each in given if each.sets_kueue)
            if "feature-gates" in str(patch):
                yield "patches Kueue's feature gates"
        for item in (each for each in self._resources(kustomization) if each.is_replayed):
            if body.get("namespace") and item.namespace not in (None, body["namespace"]):
                yield f"sets the namespace of {_subject(item)}"
            labels = str([body.get(key) for key in ("labels", "commonLabels", "commonAnnotations")])
            if f"{KUEUE_GROUP}/" in labels or (item.kind == "Namespace" and body.keys() & {"labels", "commonLabels"}):
                yield f"adds labels or annotations to {_subject(item)}"
            for key in ("namePrefix", "nameSuffix", "replacements", "replicas", "transformers", "vars"):
                if body.get(key):
                    yield f"has {key}, which may change {_subject(item)}"

    def _file(self, kustomization: RawDocument, given: Any) -> str:
        path = posixpath.normpath(posixpath.join(_folder_of(kustomization), str(given)))
        # An upload has no folders.
        return path if path in self._by_file or path in self._by_folder else posixpath.basename(path)

    def _patch_files(self, kustomization: RawDocument) -> list[str]:
        files = [self._file(kustomization, each["path"]) for each in _patches(kustomization.body) if "path" in each]
        return [each for each in files if each in self._by_file]

    def _patch_objects(self, kustomization: RawDocument, patch: dict[str, Any]) -> Iterator[_Written]:
        if "path" in patch:
            yield from self._by_file.get(self._file(kustomization, patch["path"]), ())
            return
        try:
            inline = RawDocument(load(str(patch.get("patch"))), kustomization.place)
        except ValueError:
            return
        if inline.kind:
            yield _written(inline)

    def _resources(self, top: RawDocument) -> Iterator[_Written]:
        yield from self._by_file.get(_path(top.place.file), ())
        waiting, seen = [top], set[str]()
        while waiting:
            kustomization = waiting.pop()
            listed = (each for key in ("resources", "bases", "components") for each in _list(kustomization.body, key))
            for path in sorted({self._file(kustomization, each) for each in listed} - seen):
                seen.add(path)
                yield from self._by_file.get(path, ())
                waiting += [self._by_folder[path]] if path in self._by_folder else []


def _refuse_loose_patches(replayed: list[_Written]) -> None:
    """A patch that came without its kustomization."""
    copies: dict[tuple[str, str | None, str], _Written] = {}
    for later in (each for each in replayed if each.name):
        earlier = copies.get(identity := (later.kind, later.namespace, later.name), later)
        copies[identity] = later
        if earlier.place.file == later.place.file:
            continue
        for patch, base in ((later, earlier), (earlier, later)):
            is_partial = bool((base.fields - patch.fields) & _CORE_FIELDS)
            is_called_patch = "patch" in re.split(r"[^a-z]+", patch.place.file.lower().replace("patches", "patch"))[-3:]
            if (is_partial and patch is later) or (is_called_patch and patch.fields < base.fields):
                cause = f"this is only a part of {_subject(base)} in {base.place.file}, so it looks like a patch"
                raise Refused(printable(f"{patch.place}: {cause}. {_BUILD} Or give only the whole object."))


def _written(document: RawDocument) -> _Written:
    body, group = document.body, group_of(document.api_version)
    is_job = (group, document.kind) in JOB_KINDS
    metadata = str([dig(body, "metadata"), dig(body, "spec", "template", "metadata")])
    sets_kueue = group == KUEUE_GROUP or (is_job and (f"{KUEUE_GROUP}/" in metadata or "feature-gates" in str(body)))
    has_namespace = (is_job and "feature-gates" not in str(body)) or document.kind in ("LocalQueue", "Workload")
    return _Written(
        place=Place(document.place.file, document.place.line),
        kind=document.kind,
        name=str(dig(body, "metadata", "name") or ""),
        namespace=str(dig(body, "metadata", "namespace") or "default") if has_namespace else None,
        fields=frozenset(body["spec"] if isinstance(body.get("spec"), dict) else ()),
        is_replayed=sets_kueue
        or (is_job and document.kind not in _SERVING)
        or (document.kind != "Configuration" and stored_kind(document) is not None),
        sets_kueue=sets_kueue,
    )


def _patches(body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in ("patches", "patchesStrategicMerge", "patchesJson6902"):
        for each in _list(body, key):
            yield each if isinstance(each, dict) else {"patch" if "\n" in str(each) else "path": each}


def _is_target(item: _Written, kind: str, name: str) -> bool:
    """A target may be a regular expression, and is then taken to match."""
    return all(
        given == wanted or not _PLAIN_NAME.fullmatch(wanted) for given, wanted in ((item.kind, kind), (item.name, name))
    )


def _list(body: dict[str, Any], key: str) -> list[Any]:
    return body[key] if isinstance(body.get(key), list) else []


def _subject(item: _Written) -> str:
    return f"{item.kind} {clipped(item.name)}".strip()


def _path(file: str) -> str:
    """The members of an archive are named `archive:path`."""
    return posixpath.normpath(re.sub(r"[:\\]", "/", file))


def _folder_of(document: RawDocument) -> str:
    return posixpath.dirname(_path(document.place.file)) or "."
