"""The node layer's steps, indexed by pod."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from scheduler_core.analysis import folds
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.cluster import Cluster
from scheduler_core.nodes import is_over
from scheduler_core.nodes.autoscaler.groups import NodeGroup, node_groups
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.state.shapes import Shape, class_priorities
from scheduler_core.objects.pods import Pod
from scheduler_core.trace.frames import Fold, Frame
from scheduler_core.trace.nodes import (
    AutoscalerScan,
    NewShape,
    NodeStep,
    Placement,
    PodCreated,
    PodEnded,
    WorkflowEnded,
)


@dataclass(frozen=True, slots=True)
class CycleTime:
    cycle: int
    at: float


@dataclass(slots=True, eq=False)
class PodLifecycle:
    """One pod, from its creation. A gang's pods come back under the same names, each time as a new life."""

    pod: PodCreated
    shape: Shape
    created: CycleTime
    attempts: list[tuple[int, Placement]] = field(default_factory=list)  # Each with its cycle.
    node: str = ""
    bound: CycleTime | None = None
    ended: CycleTime | None = None
    ending: str = ""

    @property
    def key(self) -> str:
        return self.pod.pod

    @property
    def name(self) -> str:
        """What its owner calls it."""
        return self.pod.step if self.pod.template and self.pod.step else self.key.partition("/")[2]

    @property
    def kin(self) -> str:
        """A name for it and the pods that are like it."""
        return self.pod.template or self.pod.group

    @property
    def pending(self) -> bool:
        return self.bound is None and self.ended is None

    @property
    def failure(self) -> str:
        return self.attempts[-1][1].failure if self.attempts else ""


def grouped(lives: Iterable[PodLifecycle], key: Callable[[PodLifecycle], Hashable]) -> list[list[PodLifecycle]]:
    groups: dict[Hashable, list[PodLifecycle]] = {}
    for life in lives:
        groups.setdefault(key(life), []).append(life)
    return list(groups.values())


class PodHistory:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.steps: dict[int, tuple[float, NodeStep]] = {}  # By cycle.
        self.shapes: list[Shape] = []
        self.lifecycles: dict[str, list[PodLifecycle]] = {}
        self.scans: list[tuple[CycleTime, AutoscalerScan]] = []
        self.workflows_ended: dict[str, tuple[CycleTime, bool]] = {}
        self.timeouts: dict[str, list[CycleTime]] = {}  # The pods-ready timeouts of each workload.
        self.folds: list[Fold] = []
        self.last = CycleTime(0, 0)
        self.cut_short = False

    def see(self, frame: Frame) -> None:
        now = self.last = CycleTime(frame.cycle.cycle if frame.cycle else self.last.cycle, frame.at)
        if frame.fold is not None:
            self.folds.append(frame.fold)
        if frame.ending is not None:
            self.cut_short = frame.ending.reason in ("cap", "max-cycles")
        for change in (*frame.before, *frame.after):
            # The last timeout that the backoff limit allows shows as a deactivation.
            timed_out = change.reason == "PodsReadyTimeout" or change.message == "RequeuingLimitExceeded"
            if change.phase == "evicting" and timed_out:
                self.timeouts.setdefault(change.workload, []).append(now)
        if frame.nodes is not None:
            self.steps[now.cycle] = frame.at, frame.nodes
            self._see_step(frame.nodes, now)

    def _see_step(self, step: NodeStep, now: CycleTime) -> None:
        for change in step.changes:
            if isinstance(change, NewShape):
                self.shapes.append(Shape(change.template))
            elif isinstance(change, PodCreated):
                lives = self.lifecycles.setdefault(change.pod, [])
                if lives and lives[-1].ended is None:
                    lives[-1].pod = change  # A pod of the dump has turned out to belong to a gang or a step.
                else:
                    bound = now if change.node else None
                    lives.append(PodLifecycle(change, self.shapes[change.shape], now, node=change.node, bound=bound))
            elif isinstance(change, PodEnded) and change.pod in self.lifecycles:
                life = self.lifecycles[change.pod][-1]
                life.ended, life.ending = now, change.reason
            elif isinstance(change, WorkflowEnded):
                self.workflows_ended[change.workflow] = now, change.succeeded
        for placement in step.placements:
            life = self.lifecycles[placement.pod][-1]
            life.attempts.append((now.cycle, placement))
            if placement.node is not None:
                life.node, life.bound = placement.node, now
        if step.scan is not None:
            self.scans.append((now, step.scan))

    @cached_property
    def groups(self) -> dict[str, NodeGroup]:
        return {group.name: group for group in node_groups(self.cluster)}

    def latest(self) -> Iterator[PodLifecycle]:
        return (lives[-1] for lives in self.lifecycles.values())

    def unschedulable(self, cycle: int | None = None) -> Iterator[PodLifecycle]:
        """The pods that wait with no node that fits when a cycle ends, or when the replay does."""
        until = self.last.cycle if cycle is None else cycle
        for life in (self.life_at(key, cycle) for key in self.lifecycles):
            failure = next((each.failure for number, each in reversed(life.attempts) if number <= until), "")
            if failure == "unschedulable" and not (life.ended and life.ended.cycle <= until):
                yield life

    def lowest_priority(self) -> float:
        """No pod that ever had a node has a lower one. A pod that was written may leave its priority to its class."""
        values = class_priorities(self.cluster)
        specs = (pod.spec for pod in self.cluster.all(Pod) if pod.spec.node_name and not is_over(pod))
        given = (values.get(each.priority_class_name, 0) if each.priority is None else each.priority for each in specs)
        return min((*given, *(life.shape.priority for life in self.latest() if life.bound)), default=float("inf"))

    def attempts(self) -> Iterator[tuple[int, Placement]]:
        return ((cycle, placement) for cycle, (_, step) in self.steps.items() for placement in step.placements)

    def failures(self) -> Counter[str]:
        return Counter(placement.failure for _, placement in self.attempts())

    def original(self, cycle: int) -> int:
        """The cycle that a folded one repeats, or else the same one."""
        for fold in reversed(self.folds):
            if fold.cycle <= cycle <= fold.through:
                cycle = folds.original(fold, cycle)
        return cycle

    def matching(self, text: str) -> Iterator[PodLifecycle]:
        text = text.lower()
        return (life for life in self.latest() if text in f"{life.key} {life.name} {life.kin} {life.node}".lower())

    def life_at(self, key: str, cycle: int | None) -> PodLifecycle:
        lives = self.lifecycles[key]
        return next((life for life in reversed(lives) if cycle is None or life.created.cycle <= cycle), lives[0])

    def find(self, name: str) -> list[str]:
        """The pods that a name stands for: a pod, an Argo step or template, or an owner. Pending ones come first."""

        def names(life: PodLifecycle) -> tuple[str, ...]:
            keys = (life.key, life.pod.group)
            return *keys, *(key.partition("/")[2] for key in keys), life.name, life.name.partition("(")[0], life.kin

        found = [life for life in self.latest() if name and name in names(life)]
        return [life.key for life in sorted(found, key=lambda life: not life.pending)]

    def ledger(self, cycle: int | None = None, before: Placement | None = None) -> NodeLedger:
        """The state when a cycle ends, or just before one of its attempts."""
        ledger = NodeLedger(self.cluster)
        for number, (_, step) in self.steps.items():
            if cycle is not None and number > cycle:
                break
            for change in step.changes:
                ledger.change(change)
            for placement in step.placements:
                # Volcano's workers all take their snapshots before the binder handles the round's results.
                same_round = before is not None and before.worker is not None and number == cycle
                if placement is before or same_round:
                    return ledger
                ledger.place(placement)
        return ledger


def history_of(replayed: Replayed) -> PodHistory:
    history = PodHistory(replayed.cluster)
    for frame in replayed.frames:
        history.see(frame)
    return history
