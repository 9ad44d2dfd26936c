"""The form that every misconfiguration takes."""

from collections.abc import Sequence

from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.text.wording import verb


def fault(
    replayed: Replayed,
    cause: str,
    title: str,
    summary: str,
    *,
    objects: Sequence[str],
    stuck: Sequence[str] = (),
    evidence: Sequence[str] = (),
) -> Finding:
    """`objects` are those at fault, as `Kind/key`, and `stuck` the workloads that wait because of it."""
    keys = sorted(stuck)
    if keys:
        summary += f" {replayed.names(keys)} {verb(keys, 'waits', 'wait')} because of this."
    return Finding(
        "misconfiguration",
        first_refusal(replayed, keys),
        keys,
        summary,
        title=title,
        severity="warning" if keys else "note",
        evidence=list(evidence),
        facts=ObjectFacts(cause=cause, objects=list(objects)),
        source="input",
    )


def first_refusal(replayed: Replayed, keys: Sequence[str]) -> int | None:
    """A cycle in which to see one of these waiting workloads turned down, if any was ever a head."""
    return min((replayed.last_decisions[key].cycle for key in keys if key in replayed.last_decisions), default=None)
