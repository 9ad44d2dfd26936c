"""Where each head's flavor scan stood, which the default log does not show.

A head that is turned down before it has tried all its flavors goes on with the next one in
a later cycle. So the cycles that turned such a head down are decided again too, only to
learn where the engine's scan stops.
"""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.deciding import Decider
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.settings import settings_for
from scheduler_core.trace.frames import Change, Cycle, Entry, Fold, HeadMemory


class _Scan(NamedTuple):
    resume: tuple[dict[str, int], ...]
    cycle: int
    generation: int


class Scans:
    def __init__(self, stage: Cluster, decider: Decider) -> None:
        self._is_preserved = settings_for(stage.configuration, stage.scenario).preserve_scan
        self._generations = {  # Of the queues with a choice of flavors. Each grows when its holders change.
            name: 0
            for name, queue in decider.queues.items()
            if any(len(group.flavors) > 1 for group in queue.spec.resource_groups)
        }
        self._scans: dict[str, _Scan] = {}

    def note(self, changes: list[Change]) -> None:
        for change in changes:
            if change.cluster_queue in self._generations and change.reason not in ("Submitted", "Pending"):
                self._generations[change.cluster_queue] += 1

    def skip(self, fold: Fold) -> None:
        """The folded cycles are taken to have left each scan where it was."""
        for key, scan in self._scans.items():
            if scan.cycle == fold.cycle - 1:
                self._scans[key] = scan._replace(cycle=fold.through)

    def recall(self, cycle: Cycle) -> Cycle:
        """The cycle with each head's memory of its scan, which is then forgotten unless it is learned anew."""
        if not any(entry.workload in self._scans for entry in cycle.entries):
            return cycle
        return replace(cycle, entries=[self._recall(entry, cycle.cycle) for entry in cycle.entries])

    def may_go_on(self, entry: Entry) -> bool:
        turned_down = entry.outcome in ("no-fit", "no-candidates") or (
            entry.outcome == "skipped" and self._is_preserved
        )
        return turned_down and entry.cluster_queue in self._generations

    def learn(self, entry: Entry, cycle: int, resume: list[dict[str, int]] | None) -> None:
        if resume is not None and self.may_go_on(entry):
            self._scans[entry.workload] = _Scan(tuple(resume), cycle, self._generations[entry.cluster_queue])

    def _recall(self, entry: Entry, cycle: int) -> Entry:
        scan = self._scans.pop(entry.workload, None)
        if scan is None:
            return entry
        if scan.generation != self._generations.get(entry.cluster_queue) and not (
            self._is_preserved and cycle - scan.cycle <= 1
        ):
            return entry
        return replace(entry, memory=replace(entry.memory or HeadMemory(), resume=scan.resume))
