"""A replay to explain where there is no store: in the terminal."""

from collections.abc import Iterator

from scheduler_core.analysis import recorded
from scheduler_core.analysis.folds import unfold
from scheduler_core.analysis.indexes.builder import TimelineBuilder
from scheduler_core.analysis.run import Run
from scheduler_core.cluster import Cluster
from scheduler_core.trace.frames import Frame, Options
from scheduler_core.trace.playhead import Playhead


class FinishedReplay:
    """A replay that is run to its end and kept in memory."""

    def __init__(self, cluster: Cluster) -> None:
        run, builder = Run(cluster, Options()), TimelineBuilder(cluster)
        self.frames = list(run.frames())
        for frame in self.frames:
            builder.see(frame)
        self.cluster = recorded.stage(cluster)
        self.timeline = builder.timeline
        self.findings = run.report().findings

    def moment(self, cycle: int) -> tuple[Playhead, Frame]:
        playhead = Playhead()
        for frame in self._unfolded(cycle):
            playhead.enter(frame)
            if frame.cycle and frame.cycle.cycle == cycle:
                return playhead, frame
            playhead.leave(frame)
        raise LookupError(cycle)

    def end(self) -> Playhead:
        playhead = Playhead()
        for frame in self._unfolded(None):
            playhead.play(frame)
        return playhead

    def _unfolded(self, wanted: int | None) -> Iterator[Frame]:
        """The frames, with each fold replaced by those that lead to its last cycle, or to the wanted one."""
        for position, frame in enumerate(self.frames):
            if (fold := frame.fold) is None:
                yield frame
            else:
                last = wanted if wanted is not None and fold.cycle <= wanted <= fold.through else fold.through
                yield from unfold(fold, self.frames[:position], last)
