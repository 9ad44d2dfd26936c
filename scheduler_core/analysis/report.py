"""The report, as `cyclescope replay --json` prints it."""

from typing import Any

from scheduler_core.trace.frames import Cycle, Final, Fold, Record
from scheduler_core.trace.nodes import Placement

FORMAT = 1


class Fix(Record, frozen=True, omit_defaults=False):
    """A change that a replay has shown to cure a finding."""

    summary: str
    documents: list[dict[str, Any]]
    side_effects: list[str] = []
    command: str = ""  # What to run, or the configuration to change.
    result: str = ""  # What the replay with the change showed.


class Finding(Record, frozen=True, omit_defaults=False):
    kind: str
    cycle: int | None
    workloads: list[str]
    summary: str  # Plain sentences, with the deciding numbers.
    title: str = ""  # A few words.
    severity: str = "warning"  # critical, warning or note.
    evidence: list[str] = []
    facts: dict[str, Any] = {}  # The same numbers, for programs.
    source: str = "simulated"  # Or recorded, or input.
    fixes: list[Fix] = []


class Report(Record, frozen=True):
    format: int
    cycles: list[Cycle | Fold]
    placements: list[Placement]
    final: Final
    findings: list[Finding]
    assumptions: list[str]
    ending: str  # See `Ending.reason`.
    recorded: dict[str, Any] | None = None
