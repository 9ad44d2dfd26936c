"""A history played from end to end: its frames, and then its part of the report."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.analysis.facts import LoopFacts
from scheduler_core.analysis.findings import illegal, loops, notices, same_problem
from scheduler_core.analysis.findings.ranking import ranked, shortened
from scheduler_core.analysis.recorded import caveats
from scheduler_core.analysis.recorded.reconstruct.staging import Staging, has_dump
from scheduler_core.analysis.recorded.reconstruct.timeline import Reconstruction
from scheduler_core.analysis.recorded.rewinding import rewind
from scheduler_core.analysis.recorded.verify.comparison import Verifier
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import format_time
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Cycle, Entry, Final, Fold, Frame, Options


class Recording:
    def __init__(self, cluster: Cluster, admissions_from: float = 0) -> None:
        self._admissions_from = admissions_from
        staging = Staging(cluster)
        self._past, self._stage, self._unrecovered = staging.past, staging.stage, staging.unrecovered
        self._cycles: list[Cycle | Fold] = []
        self._eventful: list[Frame] = []
        self._comparison: Verifier | None = None
        self._evictions: dict[str, int] = {}
        self.final = Final([], [], [])

    def frames(self, options: Options) -> Iterator[Frame]:
        has_queues = bool(self._past.cluster.all(ClusterQueue))
        timeline = Reconstruction(self._past, options, self._stage.scenario.events if has_queues else ())
        if has_queues:
            self._comparison = Verifier(self._past, self._stage, timeline.lifecycles, self._admissions_from)
        for step, turn in timeline.frames():
            frame, reproduced = self._comparison.see(step, turn) if self._comparison else (step, {})
            if item := frame.cycle or frame.fold:
                self._cycles.append(item)
            if frame.before or frame.after or frame.applied or frame.ending:
                self._eventful.append(_for_finders(frame, reproduced))
            if frame.ending:
                self.final, self._evictions = frame.ending.final, dict(sorted(timeline.lifecycles.evictions.items()))
            yield frame

    def section(self) -> dict[str, Any]:
        """The report's `recorded`."""
        sources = self._past.sources
        section: dict[str, Any] = {
            "start": format_time(sources.begin),
            "end": format_time(sources.end),
            "sources": [name for name, account in sources.accounts.items() if account.sightings or account.spans],
            "cycles": self._cycles,
            "evictions": self._evictions,
            "final": self.final,
        }
        if self._comparison:
            section["agreement"] = msgspec.to_builtins(self._comparison.agreement())
        return section

    def findings(self, simulated: Iterable[Finding] = ()) -> list[Finding]:
        """With those of a replay forward from the dump. A problem that both show is told once, as recorded."""
        replayed = Replayed(self._stage, self._eventful)
        found = [_as_recorded(finding, replayed) for finder in (loops, illegal) for finding in finder.find(replayed)]
        if not has_dump(self._past.cluster):
            found += notices.find(replayed)
        if self._comparison:
            found += caveats.disagreements(self._comparison.agreement())
        found, others = shortened(ranked(found)), []
        for finding in simulated:
            place = next((place for place, each in enumerate(found) if same_problem(each, finding)), None)
            if place is None:
                others.append(finding)
            else:
                found[place] = _also_simulated(found[place], finding)
        return found + others

    def assumptions(self) -> list[Assumption]:
        compared = self._comparison.assumptions() if self._comparison else []
        texts = {"recording": caveats.limits_of(self._past), "unrecovered": self._unrecovered, "not-compared": compared}
        return [Assumption(kind, text) for kind in texts for text in texts[kind]]


def cycle_to_rewind_to(finding: Finding) -> int | None:
    return (finding.facts.rewind_to if isinstance(finding.facts, LoopFacts) else None) or finding.cycle


def scene_of(cluster: Cluster, finding: Finding) -> Cluster:
    """The cluster rewound to a recorded finding and left alone, so that only a fix can end it."""
    return rewind(cluster, str(cycle_to_rewind_to(finding) or "start"), what_follows=False)


def _for_finders(frame: Frame, reproduced: dict[str, Entry]) -> Frame:
    """Kueue does not log whom fill-back spared. The engine's entry for the same decision tells."""
    cycle = frame.cycle
    if cycle is not None and reproduced:
        cycle = replace(cycle, entries=[reproduced.get(entry.workload, entry) for entry in cycle.entries])
    return Frame(
        frame.at, frame.before, cycle, frame.after, applied=frame.applied, ending=frame.ending, start=frame.start
    )


def _as_recorded(finding: Finding, replayed: Replayed) -> Finding:
    evidence, facts = finding.evidence, finding.facts
    if finding.kind == "illegal-preemption" or facts.cause == "fill-back":
        evidence = [
            *evidence,
            "The evictions are recorded. The shares are the engine's, which made the same decisions.",
        ]
    if isinstance(facts, LoopFacts):
        # Its first eviction may have come before the cluster was in the state that loops.
        own = [each.frame for each in replayed.evictions if each.change.workload in facts.victims]
        facts = replace(facts, rewind_to=replayed.cycle_at(own[len(own) // 2]))
    return replace(finding, source="recorded", evidence=evidence, facts=facts)


def _also_simulated(finding: Finding, simulated: Finding) -> Finding:
    if isinstance(finding.facts, LoopFacts) and isinstance(simulated.facts, LoopFacts) and simulated.facts.endless:
        summary = f"{finding.summary} Replayed forward from the dump, it goes on for ever."
        return replace(finding, summary=summary, facts=replace(finding.facts, endless=True))
    return replace(finding, evidence=[*finding.evidence, "Replayed forward from the dump, it happens again."])
