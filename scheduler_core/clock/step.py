"""The clock that drives both layers. A replay is a function of its input and nothing else.

Each step, in this order: due events land; workloads finish; checks answer and timers fire; evicted
workloads release their quota; inadmissible workloads are retried; Kueue runs one cycle if it has a
head; the node layer acts. Kueue steps on whole seconds, and the node layer whenever it is due.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, Literal

from scheduler_core import nodes
from scheduler_core.clock.agenda import Agenda, start_of
from scheduler_core.clock.assumptions import clock_assumptions
from scheduler_core.clock.cap import Cap
from scheduler_core.clock.repeats import PERIODS_SHOWN, Proof, RepeatWatch
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.edits import bears_on_charges
from scheduler_core.kueue.engine import Kueue
from scheduler_core.kueue.workloads import NEVER
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import (
    WHILE_HOLDING,
    Balance,
    Change,
    Cycle,
    Ending,
    Fold,
    Frame,
    Options,
    Refusal,
    Repeat,
    TreeNode,
)
from scheduler_core.trace.nodes import NodeStep

if TYPE_CHECKING:
    from scheduler_core.nodes.layer import NodeLayer

_SHORTEST_FOLD: Final = 8  # Cycles. Fewer are simply listed.
_BARE: Final = Options()

Reason = Literal["settled", "repeats", "max-cycles", "cap"]


def frames(cluster: Cluster, options: Options = _BARE) -> Iterator[Frame]:
    clock = Clock(cluster, options)
    while clock.reason is None:
        yield from clock.step()
    yield clock.last_frame(clock.reason)


class Clock:
    def __init__(self, cluster: Cluster, options: Options) -> None:
        scenario = cluster.scenario
        self._cluster = cluster
        self._options = options
        self._start = start_of(cluster)
        self._agenda = Agenda(cluster)
        self._kueue = Kueue(self._agenda.objects, scenario, self._start, options)
        self._kueue.load(self._agenda.workloads)
        self._nodes: NodeLayer | None = None
        if nodes.wanted(cluster):
            from scheduler_core.nodes import layer  # Slow to import, and most replays do without.

            self._nodes = layer.NodeLayer(cluster, self._start, options)
        self._watch = RepeatWatch(self._kueue, self._node_state)
        self._announced: tuple[int, int] = (0, 0)
        self._max_cycles: int = NEVER if scenario.max_cycles is None else scenario.max_cycles
        self._cap = Cap(scenario, self._kueue.controller)
        self._now = 0.0
        self._last_at = 0.0
        self._tick = 0  # The next second at which Kueue has something to do.
        self._cycles = 0
        self._is_first = True
        self._seen: list[int] = []
        self._unseen: list[int] = []
        self._refused: list[tuple[int, Refusal]] = []
        self.reason: Reason | None = None  # Why it has ended.

    def step(self) -> list[Frame]:
        kueue, now = self._kueue, self._now
        second = math.ceil(now)
        kueue.begin(second)
        self._seen, self._unseen, self._refused = [], [], []
        if self._land(self._agenda.between_cycles.take(now), False):
            self._tick = min(self._tick, second)

        heads = None
        disturbed = False
        may_cycle = self._cycles < self._max_cycles
        if self._tick <= now:
            kueue.fire_timers()
            if may_cycle and kueue.has_heads():
                heads = kueue.waiting.take_heads()
                disturbed = self._land(self._agenda.in_flight.take(now), True)
            elif may_cycle and self._land(self._agenda.in_flight.take(now), False) and kueue.has_heads():
                heads = kueue.waiting.take_heads()
            self._tick = second + 1 if heads else max(second + 1, kueue.next_due())
        before = kueue.take_changes()
        tree: tuple[TreeNode, ...] | None = kueue.readout.new_tree() if self._options.detail else None
        balances_before = self._balances()
        cycle = kueue.run_cycle(self._cycles + 1, heads, disturbed) if heads else None
        after = kueue.take_changes()
        node_step = self._step_nodes(before + after) if self._nodes is not None and may_cycle else None
        if cycle is None and node_step is not None:
            cycle = Cycle(self._cycles + 1, _plain(now), [], kueue.readout.shares())

        proof: Proof | None = None
        if cycle is not None:
            self._cycles += 1
            self._cap.count(node_step)
            proof = self._watch.see(cycle)
        result: list[Frame] = []
        if cycle is not None or before or tree is not None or self._seen or self._refused or self._is_first:
            start = format_time(self._start) if self._is_first else None
            repeat = self._if_new(proof)
            result.append(
                Frame(
                    _plain(now),
                    before,
                    cycle,
                    after,
                    None,
                    repeat,
                    self._seen,
                    self._unseen,
                    node_step,
                    None,
                    start,
                    tree,
                    balances_before,
                    self._balances(),
                    self._refused,
                )
            )
            self._is_first, self._last_at = False, now
        if proof is not None and cycle is not None:
            result += self._fold(proof, cycle)
        self._move_on()
        return result

    def last_frame(self, reason: Reason) -> Frame:
        assumptions = clock_assumptions(self._cluster, self._start, self._kueue.model.settings)
        if reason == "cap":
            assumptions.insert(1, self._cap.assumption())
        if self._nodes is not None:
            assumptions += self._nodes.assumptions()
        return Frame(
            _plain(self._last_at), ending=Ending(reason, self._cycles, self._kueue.final(), tuple(assumptions))
        )

    def _land(self, events: list[tuple[int, Event]], in_flight: bool) -> bool:
        for index, event in events:
            refusal = self._kueue.land(event)
            if refusal is not None and index >= 0:
                self._refused.append((index, refusal))
            elif index >= 0:
                misses_heads = in_flight and (isinstance(event.apply, Workload) or bears_on_charges(event.apply))
                (self._unseen if misses_heads else self._seen).append(index)
            if self._nodes is not None:
                if event.apply is not None:
                    self._nodes.apply(event.apply, self._now)
                elif event.finish is not None:
                    self._nodes.finish(event.finish, self._now)
                elif event.delete is not None:
                    self._nodes.delete(event.delete, self._now)
        return len(events) > 0

    def _balances(self) -> list[Balance]:
        return self._kueue.readout.new_balances() if self._options.detail else []

    def _step_nodes(self, changes: list[Change]) -> NodeStep | None:
        layer, controller, now = self._nodes, self._kueue.controller, self._now
        if layer is None:
            return None
        for change in changes if self._cluster.scenario.place_pods else []:
            workload = controller.workloads.get(change.workload)
            is_up = change.phase == "running" or (change.phase == "evicting" and change.reason == "Initial")
            if change.reason in WHILE_HOLDING and change.pod_sets is None:
                is_up = False
            if is_up and workload is not None and workload.grants is not None:
                layer.start_gang(workload.adjusted, workload.grants, now)
            elif change.phase in ("waiting", "finished", "deleted"):
                layer.stop_gang(change.workload, now)
        due = layer.next_due()
        step = layer.step(now) if due is not None and due <= now else None
        for key in layer.take_ready():
            if key in controller.workloads:
                controller.expect_pods(controller.workloads[key], controller.now)
                self._tick = min(self._tick, math.floor(now) + 1)
        return step

    def _node_state(self) -> object:
        return None if self._nodes is None else self._nodes.fingerprint(self._now)

    def _next_from_outside(self) -> float:
        """The next thing that is not Kueue's own doing."""
        due = None if self._nodes is None else self._nodes.next_due()
        return min(self._agenda.next_time(), math.inf if due is None else due)

    def _if_new(self, proof: Proof | None) -> Repeat | None:
        if proof is None or self._announced == (proof.repeat.cycle, proof.repeat.period):
            return None
        self._announced = (proof.repeat.cycle, proof.repeat.period)
        return proof.repeat

    def _is_endless(self, proof: Proof) -> bool:
        return proof.signature.horizon == NEVER and self._agenda.next_time() == math.inf and self._max_cycles == NEVER

    def _fold(self, proof: Proof, cycle: Cycle) -> list[Frame]:
        """End the replay, or jump over the whole periods in which nothing new can happen."""
        if self._is_endless(proof):
            self.reason = "repeats"
            return []
        period, seconds = proof.repeat.period, proof.repeat.seconds
        periods = self._periods_ahead(proof)
        if periods * period < _SHORTEST_FOLD:
            return []
        outer = self._watch.see_fold(cycle)
        if outer is not None and self._is_endless(outer):
            self.reason = "repeats"
            return [Frame(cycle.at, repeat=outer.repeat)]
        if outer is not None and self._periods_ahead(outer) * PERIODS_SHOWN > outer.repeat.period:
            # A fold repeats cycles that are listed, so one round is played in full. That is cheaper than
            # folding the wait in each of the rounds to come.
            self._watch.play_out(outer, cycle)
            return []
        skipped = periods * int(seconds)
        proof.signature.skip(skipped)
        fold = Fold(self._cycles + 1, self._cycles + periods * period, period, seconds, [])
        self._cycles = fold.through
        self._now = self._last_at = self._now + skipped
        self._tick += skipped
        return [Frame(cycle.at, fold=fold)]

    def _periods_ahead(self, proof: Proof) -> int:
        """How many whole periods may be jumped over."""
        seconds = proof.repeat.seconds
        if self._options.full or seconds < 1 or seconds % 1 or self._now % 1:
            return 0
        horizon = min(float(proof.signature.horizon), self._next_from_outside())
        in_time = (math.ceil(horizon - self._now) - 1) // int(seconds)
        return min(in_time, (self._max_cycles - self._cycles) // proof.repeat.period)

    def _move_on(self) -> None:
        if self.reason is not None:
            return
        in_flight = self._agenda.in_flight.next_time()
        if in_flight != math.inf:
            self._tick = min(self._tick, max(math.ceil(in_flight), math.floor(self._now) + 1))
        due = None if self._nodes is None else self._nodes.next_due()
        tick = math.inf if self._tick >= NEVER else float(self._tick)
        upcoming = min(tick, self._agenda.between_cycles.next_time(), math.inf if due is None else due)
        if self._cycles >= self._max_cycles:
            self.reason = "max-cycles"
        elif upcoming == math.inf:
            self.reason = "settled"
        elif self._cap.is_reached():
            self.reason = "cap"
        else:
            self._now = max(self._now, upcoming)


def _plain(at: float) -> int | float:
    if at == math.floor(at):
        return int(at)
    return at
