"""Whether the frames of an imported file tell one whole story.

Decoding shows that each frame has the right shape. The pages also rely on what frames say of one another and of
the cluster, which a run guarantees and a file does not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scheduler_core.analysis import recorded
from scheduler_core.analysis.folds import cycle_span
from scheduler_core.analysis.indexes.builder import TimelineBuilder
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.analysis.recorded.summary import record_sections
from scheduler_core.cluster import Cluster
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.trace.frames import Ending, Frame
from scheduler_core.trace.playhead import Playhead

_MAX_CYCLE = 2**53


class TraceCheck:
    """Give it every frame in order, and then call `finish`. Each step raises ValueError, with the cause."""

    def __init__(self, cluster: Cluster) -> None:
        self.ending: Ending | None = None
        self._cycle = 0
        self._is_recorded = cluster.history is not None
        self._playhead = Playhead()
        self._quotas: dict[str, int] = {}  # How many each node of the tree has.
        with _reading():
            self._events = range(len(recorded.stage(cluster).scenario.events))
            self._pods = PodHistory(cluster)
            self._index = TimelineBuilder(cluster)

    def see(self, frame: Frame) -> None:
        if self.ending:
            raise ValueError("it comes after the end of the replay")
        self._check_time(frame)
        self._check_number(frame)
        self._playhead.enter(frame)
        self._check_names(frame)
        self._playhead.leave(frame)
        with _reading():
            self._pods.see(frame)
            self._index.see(frame)
        if ending := frame.ending:
            self._check_ending(ending)
            self.ending = ending

    def finish(self, record: dict[str, Any] | None) -> None:
        """With the report's `recorded` part."""
        with _reading():
            self._pods.ledger()
            self._index.encode()
            if record is not None:
                record_sections(record, self._index.timeline)

    def _check_time(self, frame: Frame) -> None:
        start = frame.start or self._playhead.start
        if not start:
            raise ValueError("it does not say when the replay starts, so the first frame is missing")
        try:
            began = parse_time(start)
        except ValueError:
            raise ValueError(f"its start, {start[:40]!r}, is not a time") from None
        fold = frame.fold
        folded = fold.seconds * (fold.through - fold.cycle + 1) / max(fold.period, 1) if fold else 0
        try:
            for at in (frame.at + folded, frame.cycle.at if frame.cycle else frame.at):
                format_time(began + at)
        except (ValueError, OverflowError, OSError):
            raise ValueError("its time is beyond the calendar") from None

    def _check_number(self, frame: Frame) -> None:
        """The store finds cycles by their order."""
        before, fold = self._cycle, frame.fold
        if fold and not 0 < fold.period <= before < fold.cycle <= fold.through < _MAX_CYCLE:
            raise ValueError(f"the repeat from cycle {fold.cycle} does not follow from the cycles before it")
        if span := cycle_span(frame):
            if span[0] != before + 1:
                raise ValueError(f"cycle {span[0]} comes after cycle {before}")
            self._cycle = span[1]

    def _check_names(self, frame: Frame) -> None:
        if frame.tree is not None:
            self._quotas = {node.id: len(node.quotas) for node in frame.tree}
        for balance in (*frame.balances_before, *frame.balances):
            if balance.id not in self._quotas:
                raise ValueError(f"{balance.id!r} is not in the quota tree")
            if not len(balance.used) == len(balance.borrowed) == self._quotas[balance.id]:
                raise ValueError(f"the usage of {balance.id!r} does not match its quotas")
        if any(event not in self._events for event in (*frame.applied, *frame.applied_inflight)):
            raise ValueError("it applies an event that the Scenario does not have")
        scan = frame.nodes.scan if frame.nodes else None
        if scan and (scan.chosen or scan.added) and all(option.group != scan.chosen for option in scan.options):
            raise ValueError("the autoscaler chose a node group that is none of its options")
        for entry in frame.cycle.entries if frame.cycle and not self._is_recorded else ():
            if f"queue/{entry.cluster_queue}" not in self._quotas:
                raise ValueError(f"the ClusterQueue {entry.cluster_queue!r} is not in the quota tree")
            for key in (entry.workload, *(entry.targets or ()), *(entry.spared or ())):
                if key not in self._playhead.workloads and all(change.workload != key for change in frame.before):
                    raise ValueError(f"no frame brings the workload {key!r}")

    def _check_ending(self, ending: Ending) -> None:
        if ending.cycles != self._cycle:
            raise ValueError(f"the replay ends after {ending.cycles} cycles, but the file has {self._cycle}")
        if self._is_recorded != (ending.reason == "recorded"):
            raise ValueError("the cluster and the frames disagree on whether this is a recording")
        if not self._is_recorded and set(self._playhead.workloads) != {*ending.final.running, *ending.final.waiting}:
            raise ValueError("the frames do not lead to the workloads that the replay ends with")


@contextmanager
def _reading() -> Iterator[None]:
    """What reads frames for the pages takes them on trust, and fails in its own ways."""
    try:
        yield
    except (LookupError, ValueError, ArithmeticError, TypeError, AttributeError) as error:
        raise ValueError(f"it does not fit the rest of the file ({type(error).__name__}: {error})") from None
