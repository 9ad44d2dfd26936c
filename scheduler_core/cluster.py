"""A replay's whole input, already stripped. This is the form that is stored."""

from typing import Annotated, TypeVar

from msgspec import field
from msgspec.structs import force_setattr

from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration, Installation
from scheduler_core.objects.meta import Part, Resource, Word, one_of
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.trace.assumptions import Assumption, from_sentences
from scheduler_core.trace.history import History

R = TypeVar("R", bound=Resource)


class Correction(Part, kw_only=True, frozen=True):
    """What the input would have held without a mistake in it. The fix search replays it."""

    summary: str
    objects: tuple[Object, ...]
    submit_at: dict[str, int] = {}  # For the Workloads among them that the mistake kept from being made.
    removed: tuple[str, ...] = ()  # The keys of Workloads that only the mistake made.


class Notice(Part, kw_only=True, frozen=True):
    """Something that reading found, and that becomes a finding."""

    kind: str  # A finding's kind: `misconfiguration` or `not-modelled`.
    summary: str
    workloads: tuple[str, ...] = ()
    local_queues: tuple[str, ...] = ()  # Those of the jobs that the replay leaves out.
    title: str = ""
    topic: str = ""  # The sort of problem, in lowercase words with dashes. Release 0.1.0 stored none.
    corrections: tuple[Correction, ...] = ()


class LeftOut(Part, kw_only=True, frozen=True):
    """A kind of object that a capture could not read across the cluster."""

    kind: Word  # Also Configuration, Manager or Log.
    reason: Annotated[str, one_of("forbidden", "failed")]
    read_in: tuple[str, ...] = ()  # The namespaces in which it could.


class Reading(Part, kw_only=True, frozen=True):
    """What was made of the user's files."""

    files: tuple[str, ...] = ()
    read: dict[str, int] = {}  # Objects by kind.
    ignored: dict[str, int] = {}
    configuration: str = "given"  # Or log, or assumed.
    kueue_version: Word | None = None  # The Scenario's, if that was detected and not given.
    assumptions: tuple[Assumption, ...] = field(default=(), name="assumed")
    notices: tuple[Notice, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    sentences: tuple[str, ...] = field(default=(), name="assumptions")  # As release 0.1.0 stored them.

    def __post_init__(self) -> None:
        if self.sentences:
            force_setattr(self, "assumptions", from_sentences(self.sentences))
            force_setattr(self, "sentences", ())


class Cluster(Part, kw_only=True, frozen=True):
    objects: tuple[Object, ...] = ()  # At most one of each kind and key. Their order means nothing.
    scenario: ScenarioSpec = ScenarioSpec()
    reading: Reading = Reading()
    history: History | None = None
    installation: Installation = Installation()

    def all(self, kind: type[R]) -> list[R]:
        return [item for item in self.objects if isinstance(item, kind)]

    @property
    def configuration(self) -> Configuration:
        return next(iter(self.all(Configuration)), Configuration())
