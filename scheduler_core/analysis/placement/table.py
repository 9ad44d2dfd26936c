"""Nodes against plugins for one attempt, from the code that decided it."""

from dataclasses import dataclass

from scheduler_core.analysis.placement.history import PodHistory, PodLifecycle
from scheduler_core.analysis.placement.spec_changes import taint_text
from scheduler_core.nodes.kube.filters import FIT
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.nodes.volcano.scheduler import agent_table
from scheduler_core.objects.selectors import untolerated
from scheduler_core.text.wording import in_words
from scheduler_core.trace.nodes import NodeResult, Placement


@dataclass(frozen=True, slots=True)
class NodeRow:
    node: str
    result: NodeResult
    detail: str  # The numbers or the taint behind a rejection.
    missing: float  # How far it is from having room: the largest shortfall, as a share of the request.
    first: bool  # It has, or shares, the top total.


@dataclass(frozen=True)
class NodeTable:
    rows: list[NodeRow]  # The best first, then those that came closest.
    plugins: list[str]
    message: str  # The FailedScheduling summary, if no node fits.

    @property
    def fitting(self) -> list[NodeRow]:
        return [row for row in self.rows if row.result.filter is None]

    @property
    def tie(self) -> list[str]:
        return [row.node for row in self.rows if row.first]

    def agrees_with(self, attempt: Placement) -> bool:
        """False if the replay was stored by an engine that decided otherwise."""
        ranks = attempt.worker is not None or attempt.node is None or attempt.node in self.tie or not self.tie
        return ranks and len(self.fitting) == attempt.feasible


def attempt_by(life: PodLifecycle, cycle: int | None) -> tuple[int, Placement] | None:
    """Its last attempt up to a cycle."""
    return next((each for each in reversed(life.attempts) if cycle is None or each[0] <= cycle), None)


def table_of_attempt(history: PodHistory, life: PodLifecycle, cycle: int, attempt: Placement) -> NodeTable:
    return node_table(history.ledger(cycle, attempt), life, attempt)


def node_table(ledger: NodeLedger, life: PodLifecycle, attempt: Placement) -> NodeTable:
    """For the pod of an attempt, in whatever state the ledger holds."""
    shape = ledger.shapes.of(life.shape.template.metadata, life.shape.spec)
    ranking = ledger.ranking(shape)
    results = ranking.table() if attempt.worker is None else agent_table(ledger, shape)
    top = max((result.total for result in results.values() if result.total is not None), default=None)
    rows = [
        NodeRow(
            name, result, *_rejection(shape, ledger.fleet.hosts[name], result), top is not None and result.total == top
        )
        for name, result in results.items()
    ]
    rows.sort(key=lambda row: (row.missing, -(row.result.total or 0)))
    plugins = list(dict.fromkeys(plugin for row in rows for plugin in row.result.scores))
    message = ranking.verdict().message if attempt.worker is None else ""
    return NodeTable(rows, plugins, message)


def _rejection(shape: Shape, host: Host, result: NodeResult) -> tuple[str, float]:
    if result.filter is None:
        return "", 0
    if result.filter.plugin == FIT:
        short = {name: need for name, need in (shape.requests | {"pods": 1}).items() if need > host.free(name)}
        left = " and ".join(in_words(name, max(host.free(name), 0)) for name in short)
        return f"{left} free", max(1 - max(host.free(name), 0) / need for name, need in short.items())
    taint = untolerated(host.node.spec.taints, shape.spec.tolerations)
    if taint and result.filter.plugin == "TaintToleration":
        return taint_text(taint), 2
    return "", 2
