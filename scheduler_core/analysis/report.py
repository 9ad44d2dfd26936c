"""The report, as `cyclescope replay --json` prints it."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec.structs import force_setattr, replace

from scheduler_core.analysis.facts import Facts, LoopFacts, read_facts
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.releases import followed
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Cycle, Final, Fold, Record
from scheduler_core.trace.nodes import Placement

FORMAT = 1

if TYPE_CHECKING:
    _Facts = Facts
else:
    _Facts = Any  # The decoder would keep only the fields of the base type. `Finding.__post_init__` finds the real one.


class Fix(Record, frozen=True, omit_defaults=False):
    """A change that a replay has shown to cure a finding, or to admit a workload."""

    summary: str
    documents: list[dict[str, Any]]
    side_effects: list[str] = []
    command: str = ""  # What to run, or the configuration to change.
    result: str = ""  # What the replay with the change showed.
    ahead: list[str] = []  # The workloads that take quota before the one to admit does.
    id: str = ""  # The same for the same change. Release 0.1.0 stored none.


class LaterReleases(Record, frozen=True, omit_defaults=False):
    """What replays of the same cluster on later releases of Kueue showed of a finding."""

    verdict: Literal["fixed", "still-there", "not-shown"]
    summary: str
    fixed_in: str | None = None  # The first release without it.
    prs: list[int] = []  # Of the behaviours that end it.


class Finding(Record, frozen=True, omit_defaults=False):
    kind: str
    cycle: int | None
    workloads: list[str]
    summary: str  # Plain sentences, with the deciding numbers.
    title: str = ""  # A few words.
    severity: str = "warning"  # critical, warning or note.
    evidence: list[str] = []
    facts: _Facts = Facts(cause="")  # The same numbers, for programs.
    source: str = "simulated"  # Or recorded, or input.
    fixes: list[Fix] = []
    later_releases: LaterReleases | None = None
    topic: str = ""  # Tells apart findings of one kind and cause that name no object or workload.
    id: str = ""  # Set by itself. `with_unique_ids` numbers those that would share one.
    not_known: str = ""  # Why its outcome is not known, if something that is not modelled bears on it.

    def __post_init__(self) -> None:
        if not isinstance(self.facts, Facts):
            force_setattr(self, "facts", read_facts(msgspec.convert(self.facts, dict[str, Any])))
        if not self.id:
            force_setattr(self, "id", _id_of(self))


def loop_victims(findings: Iterable[Finding]) -> set[str]:
    return {key for each in findings if isinstance(each.facts, LoopFacts) for key in each.facts.victims}


def _id_of(finding: Finding) -> str:
    """From what the finding is about, and only from fields that release 0.1.0 stored too. Never from its words."""
    about = [finding.facts.cause, sorted(finding.facts.objects), sorted(finding.workloads)]
    return f"{finding.kind}-{zlib.crc32(msgspec.json.encode(about)):08x}"


def with_unique_ids(findings: list[Finding]) -> list[Finding]:
    ids = _numbered(map(_id_of, findings))
    return [each if each.id == id else replace(each, id=id) for each, id in zip(findings, ids, strict=True)]


def _numbered(names: Iterable[str]) -> Iterator[str]:
    """`a`, `b`, `a-2`."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"


class FollowedRelease(Record, frozen=True):
    version: str
    source: Literal["given", "detected", "assumed"]


def release_followed(cluster: Cluster) -> FollowedRelease:
    kueue = followed(cluster)
    return FollowedRelease(kueue.release.name, kueue.source)


class Report(Record, frozen=True):
    format: int
    cycles: list[Cycle | Fold]
    placements: list[Placement]
    final: Final
    findings: list[Finding]
    assumptions: list[str]  # The texts of `assumed`.
    ending: str  # See `Ending.reason`.
    recorded: dict[str, Any] | None = None
    assumed: list[Assumption] = []
    kueue: FollowedRelease | None = None  # Release 0.1.0 stored none.

    def assuming(self, more: Iterable[Assumption]) -> "Report":
        every = [*self.assumed, *more]
        ids = _numbered(each.kind for each in every)
        assumed = [replace(each, id=id) for each, id in zip(every, ids, strict=True)]
        return replace(self, assumptions=[each.text for each in every], assumed=assumed)
