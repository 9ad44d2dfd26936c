"""Runs every finder over a trace."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from scheduler_core.analysis.findings import (
    blocking,
    churn,
    illegal,
    loops,
    misconfiguration,
    notices,
    stale,
    starvation,
    unmodelled,
)
from scheduler_core.analysis.findings.ranking import ranked, shortened
from scheduler_core.analysis.findings.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Frame

Finder = Callable[[Replayed], Iterable[Finding]]

FINDERS: tuple[Finder, ...] = (
    loops.find,
    illegal.find,
    stale.find,
    blocking.find,
    starvation.find,
    churn.find,
    misconfiguration.find,
    notices.find,
    unmodelled.find,
)


class Detectors:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._frames: list[Frame] = []

    def see(self, frame: Frame) -> None:
        if frame.balances or frame.balances_before or frame.nodes is not None:
            # These are most of a frame's size, and no finder reads them.
            frame = replace(frame, balances=[], balances_before=[], nodes=None)
        self._frames.append(frame)

    def findings(self) -> list[Finding]:
        """What the frames so far show. Some findings need the last frame."""
        replayed = Replayed(self._cluster, self._frames)
        found = replayed.found
        for finder in FINDERS:
            found += list(finder(replayed))
        if replayed.is_recorded:
            found = [replace(each, source="recorded") if each.source == "simulated" else each for each in found]
        return shortened(ranked(found))
