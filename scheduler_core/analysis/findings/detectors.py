"""Runs every finder over a trace."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from scheduler_core.analysis.findings import (
    blocking,
    churn,
    held,
    idle_nodes,
    illegal,
    loops,
    misconfiguration,
    notices,
    refused_edits,
    releases,
    stale,
    starvation,
    undercharged,
    unmodelled,
)
from scheduler_core.analysis.findings.ranking import ranked, shortened
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding

Finder = Callable[[Replayed], Iterable[Finding]]

FINDERS: tuple[Finder, ...] = (
    loops.find,
    illegal.find,
    stale.find,
    undercharged.find,
    blocking.find,
    starvation.find,
    idle_nodes.find,
    churn.find,
    held.find,
    misconfiguration.find,
    refused_edits.find,
    notices.find,
    releases.find,
    unmodelled.find,
)


def detect(replayed: Replayed) -> list[Finding]:
    found = replayed.findings = []
    for finder in FINDERS:
        found += list(finder(replayed))
    if replayed.is_recorded:
        found = [replace(each, source="recorded") if each.source == "simulated" else each for each in found]
    replayed.ungathered = ranked(found)
    return shortened(replayed.ungathered)
