"""From one document to one checked and stripped object.

There are two ways there. What an API server printed in bulk (Workloads, Pods and Nodes
with a uid) cannot be misspelt, so msgspec decodes it directly, and the field types check
its values. Everything else, and anything that this fails on, takes the schema's walk.
"""

from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from scheduler_core.cluster import Correction
from scheduler_core.intake.documents import UNDECODABLE, RawDocument, dig
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.stripping import stripped
from scheduler_core.intake.schema.versions import refusals, split_foreign, upgraded
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import NO_METADATA, Metadata, Resource
from scheduler_core.objects.nodes import NodeLayerObject
from scheduler_core.objects.pods import Node, Pod
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import clipped

S = TypeVar("S", bound=msgspec.Struct)

KUEUE_GROUP = "kueue.x-k8s.io"
_KUEUE_VERSIONS = ("", "v1alpha1", "v1alpha2", "v1beta1", "v1beta2")
_NAMESPACED = frozenset(["LocalQueue", "Workload", "Pod", "LimitRange", "ResourceClaim", "ResourceClaimTemplate"])
_OTHER_VERSION = "A field belongs to another API version"
_BULK = (Workload, Pod, Node)
# The node layer reads its own kinds.
STORED_KINDS: dict[str, type[Object]] = {
    kind.__name__: kind for kind in get_args(Object) if not issubclass(kind, NodeLayerObject)
}


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def stored_kind(document: RawDocument) -> type[Object] | None:
    """Other projects have kinds of the same names, so the group must match too, if one is given."""
    name = "LocalQueue" if (document.kind, group_of(document.api_version)) == ("Queue", KUEUE_GROUP) else document.kind
    kind = STORED_KINDS.get(name)
    if kind and group_of(document.api_version) in ("", group_of(kind.API_VERSION)):
        return kind
    return None


def is_dumped(metadata: Metadata) -> bool:
    """Whether a cluster has had the object, as against a person having written it."""
    return bool(metadata.uid or metadata.creation_timestamp)


@cache
def _decoder(struct: type[msgspec.Struct]) -> Any:
    return msgspec.json.Decoder(struct).decode


def directly(body: Any, struct: type[S]) -> S | None:
    try:
        found: S = _decoder(struct)(body) if isinstance(body, msgspec.Raw) else msgspec.convert(body, struct)
    except UNDECODABLE:
        return None
    return found


def decode_object(document: RawDocument, kind: type[Object], remarks: Remarks) -> Object | None:
    """None if it has problems, which are then among the remarks."""
    if kind in _BULK and document.api_version == kind.API_VERSION:
        dumped = directly(document.body, kind)
        if dumped is not None and dumped.metadata.uid and dumped.metadata.name and _is_placed(dumped):
            return stripped(dumped)
    body = document.values()
    place = place_of(document)
    version = document.api_version.rpartition("/")[2]
    if KUEUE_GROUP in kind.API_VERSION and version not in _KUEUE_VERSIONS:
        sentence = f"Version {clipped(version)} of Kueue's API is not known. {{}} was read as v1beta2."
        remarks.notice("not-modelled", "api-version", sentence, place.subject)
    for sentence in refusals(kind.__name__, version, body):
        remarks.notice("misconfiguration", "refused-by-version", sentence, place.subject, title=_OTHER_VERSION)
    kept, dropped = split_foreign(kind.__name__, version, body)
    found = _checked(document, kept, kind, remarks)
    meant = _checked(document, body, kind, Remarks()) if dropped and found else None
    remedy = " and ".join(f"{right} in place of {wrong}" for wrong, right in dropped.items())
    for wrong, right in dropped.items():
        sentence = (
            f"{wrong} of {{}} is not a field of {version}, which has {right} for it. kubectl refuses the object, "
            "and with other clients the API server drops the field. The replay drops it too."
        )
        remarks.notice("misconfiguration", "field-of-other-version", sentence, place.subject, title=_OTHER_VERSION)
        if meant and meant != found:
            remarks.correct(sentence, place.subject, Correction(summary=f"In {{}}, use {remedy}.", objects=(meant,)))
    return found


def _checked(document: RawDocument, body: dict[str, Any], kind: type[Object], remarks: Remarks) -> Object | None:
    place = place_of(document)
    current = upgraded(kind.__name__, document.api_version.rpartition("/")[2], body)
    found = check({**current, "kind": kind.__name__}, kind, place, remarks)
    if found is None:
        return None
    if isinstance(found, Configuration):
        return replace(found, metadata=NO_METADATA)
    namespace = (document.namespace or "default") if kind.__name__ in _NAMESPACED else None
    metadata = identified(found.metadata, namespace, place, remarks)
    return replace(found, metadata=metadata) if metadata else None


def _is_placed(item: Resource) -> bool:
    return bool(item.metadata.namespace) != isinstance(item, Node)


def place_of(document: RawDocument) -> Place:
    metadata = dig(document.values(), "metadata")
    parts = [dig(metadata, "namespace"), dig(metadata, "name") or dig(metadata, "generateName")]
    key = "/".join(clipped(part) for part in parts if isinstance(part, str) and part)
    return document.place.about(f"{document.kind} {key}".strip())


def identified(metadata: Metadata, namespace: str | None, place: Place, remarks: Remarks) -> Metadata | None:
    """The metadata as the API server would complete it. `namespace` is None for a cluster-scoped kind."""
    if not metadata.name and not metadata.generate_name:
        remarks.problem(place, "metadata.name is missing.")
        return None
    names = f"{metadata.namespace}{metadata.name}{metadata.generate_name}"
    if "$" in names or "{{" in names:
        remarks.problem(place, "its name or namespace has a variable in it. Give the text with the values filled in.")
        return None
    if "/" in names:
        remarks.problem(place, "its name or namespace has a / in it, which Kubernetes does not allow.")
        return None
    return replace(metadata, namespace="" if namespace is None else metadata.namespace or namespace)
