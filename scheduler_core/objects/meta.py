"""What every Kubernetes object shares.

The structs in this package mirror the API's JSON, and name only the fields that
scheduling needs. Decoding drops everything else, which is what keeps secrets out
of storage. They are never changed in place: use `msgspec.structs.replace`.

A field's type says how it is checked and how it is redacted. A plain `str` is taken
for a name, and redaction replaces it. Any other string has one of the types below.
"""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

_QUANTITY = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?\Z"
_DAY = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_DATE = rf"(?:19|2[0-9])[0-9][0-9]-(?:{_DAY})|(?:19|2[0-9])(?:0[48]|[2468][048]|[13579][26])-02-29|2000-02-29"
_HOUR = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"^(?:{_DATE})T{_HOUR}:[0-5][0-9](?:\.[0-9]{{1,9}})?(?:Z|[+-]{_HOUR})\Z"
_DURATION = r"^(0|(([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)(h|ms|m|s|us|µs|ns))+)\Z"

STAND_IN = "cyclescope/stand-in"  # The annotation of an object that intake made, since a status shows it to exist.


def one_of(*choices: str) -> Meta:
    """For `Annotated[str, ...]`: reading refuses any other value, and redaction keeps it."""
    return Meta(title="word", examples=list(choices))


Word = Annotated[str, Meta(title="word")]  # The API's own vocabulary, such as a reason. Redaction keeps it.
Text = Annotated[str, Meta(title="text")]  # A message. Redaction keeps Kueue's words in it and replaces the rest.
LabelKey = Annotated[str, Meta(title="label")]  # Redaction keeps the well-known ones.
ResourceName = Word
Time = Annotated[str, Meta(title="time", pattern=_TIME)]
Duration = Annotated[str, Meta(title="duration", pattern=_DURATION, max_length=64)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Deadline = Annotated[int, Meta(ge=0, le=2**63 - 1)] | None  # An activeDeadlineSeconds.
Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Seconds = Annotated[int, Meta(ge=0, le=10**9)] | Annotated[float, Meta(ge=0, le=10**9)]
Quantity = (
    Annotated[str, Meta(title="quantity", pattern=_QUANTITY, max_length=64)]
    | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    | Annotated[float, Meta(ge=-1e99, le=1e99)]
)
ResourceList = dict[ResourceName, Quantity]
Labels = dict[LabelKey, str]


class Part(Struct, rename="camel", omit_defaults=True, kw_only=True, frozen=True, gc=False):
    """A piece of an object."""


class OwnerReference(Part, kw_only=True, frozen=True):
    api_version: Word = ""
    kind: Word = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Part, kw_only=True, frozen=True):
    name: str = ""
    namespace: str = ""
    generate_name: str = ""
    uid: str = ""
    generation: int = 0
    resource_version: Word = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: Labels = {}
    annotations: Labels = {}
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
    type: Word
    status: Annotated[str, one_of("True", "False", "Unknown")] = ""
    reason: Word = ""
    message: Text = ""
    last_transition_time: Time | None = None


def condition_is(conditions: Iterable[Condition], type: str, status: str) -> Condition | None:
    return next((each for each in conditions if each.type == type and each.status == status), None)


class Requirement(Part, kw_only=True, frozen=True):
    key: LabelKey
    operator: Annotated[str, one_of("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")]
    values: tuple[str, ...] = ()


class LabelSelector(Part, kw_only=True, frozen=True):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()
