"""One whole run: the frames that a page shows, and then the report."""

from collections.abc import Iterator
from typing import Any, Protocol

from scheduler_core import nodes
from scheduler_core.analysis import findings
from scheduler_core.analysis.report import FORMAT, Finding, Report
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Cycle, Ending, Final, Fold, Frame, Options
from scheduler_core.trace.nodes import Placement

_BARE = Options()


class _Watcher(Protocol):
    def see(self, frame: Frame) -> None: ...

    def findings(self) -> list[Finding]: ...


class Run:
    def __init__(self, cluster: Cluster, options: Options = _BARE) -> None:
        self._cluster = cluster
        self._options = options
        self._cycles: list[Cycle | Fold] = []
        self._placements: list[Placement] = []
        self._findings: list[Finding] = []
        self._assumptions = list(cluster.reading.assumptions)
        self._ending = Ending("recorded", 0, Final([], [], []))
        self._recorded: dict[str, Any] | None = None

    def frames(self) -> Iterator[Frame]:
        """The recorded timeline if the input has one, and otherwise the simulated. Read it to its end, once."""
        return self._simulate(self._options) if self._cluster.history is None else self._recall()

    def report(self, probes: bool = False) -> Report:
        """With `probes`, further replays look for outcomes that hinge on a tie or on timing."""
        ending = self._ending
        report = Report(
            FORMAT,
            self._cycles,
            self._placements,
            ending.final,
            findings.ranked(self._findings),
            self._assumptions,
            ending.reason,
            self._recorded,
        )
        if not probes or ending.reason == "recorded":
            return report
        found = findings.ranked(self._findings + findings.probe(self._cluster, report))
        assumptions = self._assumptions + findings.unprobed(self._cluster, report)
        return Report(
            FORMAT, self._cycles, self._placements, ending.final, found, assumptions, ending.reason, self._recorded
        )

    def _simulate(self, options: Options) -> Iterator[Frame]:
        watchers: list[_Watcher] = [findings.Detectors(self._cluster)]
        if nodes.wanted(self._cluster):
            from scheduler_core.analysis.placement import PodFindings  # Slow to import, and most replays do without.

            watchers.append(PodFindings(self._cluster))
        for frame in frames(self._cluster, options):
            for watcher in watchers:
                watcher.see(frame)
            if (item := frame.cycle or frame.fold) is not None:
                self._cycles.append(item)
            if frame.nodes is not None:
                self._placements += frame.nodes.placements
            if frame.ending is not None:
                self._ending = frame.ending
                self._assumptions += frame.ending.assumptions
                self._findings += [finding for watcher in watchers for finding in watcher.findings()]
            yield frame

    def _recall(self) -> Iterator[Frame]:
        from scheduler_core.analysis import recorded  # As above.

        recording = recorded.Recording(self._cluster)
        yield from recording.frames(self._options)
        self._recorded = recording.section()
        self._assumptions += recording.assumptions()
        self._ending = Ending("recorded", 0, recording.final)
        if recorded.has_dump(self._cluster):
            for _ in self._simulate(Options(full=self._options.full)):
                pass
        self._findings = recording.findings(self._findings)


def replay(cluster: Cluster, options: Options = _BARE, probes: bool = False) -> Report:
    run = Run(cluster, options)
    for _ in run.frames():
        pass
    return run.report(probes)
