"""What every Kubernetes object shares.

The structs in this package mirror the API's JSON, and name only the fields that
scheduling needs. Decoding drops everything else, which is what keeps secrets out
of storage. They are never changed in place: use `msgspec.structs.replace`.
"""

from typing import ClassVar

from msgspec import Struct

Quantity = str | int | float
ResourceList = dict[str, Quantity]


class Part(Struct, rename="camel", omit_defaults=True, kw_only=True, frozen=True, gc=False):
    """A piece of an object."""


class OwnerReference(Part, kw_only=True, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Part, kw_only=True, frozen=True):
    name: str = ""
    namespace: str = ""
    generate_name: str = ""
    uid: str = ""
    generation: int = 0
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()


NO_METADATA = Metadata()


class Resource(Part, tag_field="kind", tag=True, kw_only=True, frozen=True):
    """A whole object. The class name is its kind."""

    API_VERSION: ClassVar[str] = "v1"

    metadata: Metadata = NO_METADATA

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone for a cluster-scoped object."""
        meta = self.metadata
        return f"{meta.namespace}/{meta.name}" if meta.namespace else meta.name


class Condition(Part, kw_only=True, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


class Requirement(Part, kw_only=True, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class LabelSelector(Part, kw_only=True, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()
