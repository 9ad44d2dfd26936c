"""Plays the runs of a window against the quotas of the time, for the loans and for the charts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from scheduler_core.analysis.quotas import by_slot
from scheduler_core.analysis.recorded.reconstruct.ledger import QuotaLedger
from scheduler_core.analysis.usage.loans import LoanBook, QuotaTime
from scheduler_core.analysis.usage.stays import Stay
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.trace.frames import Change, PodSetGrant, Shares, TreeNode
from scheduler_core.trace.history import Span

# When, whether it is taken or given back, by which run, in which queue, and what.
_Move = tuple[float, bool, int, str, tuple[PodSetGrant, ...]]


@dataclass
class QuotaHistory:
    cluster: Cluster  # For its settings.
    objects: Sequence[Object]  # At the window's start.
    edits: Sequence[tuple[float, Object]]  # In order of time.


@dataclass
class Swept:
    tree: dict[str, TreeNode] = field(default_factory=dict)  # Every node that there was, as it last stood.
    loans: dict[str, QuotaTime] = field(default_factory=dict)
    shares: list[Shares | None] = field(default_factory=list)  # At each of the times that were asked for.


def sweep(stays: list[Stay], quotas: QuotaHistory, window: Span, times: Sequence[float]) -> Swept:
    ledger, book, swept = QuotaLedger(quotas.cluster, quotas.objects, False), LoanBook(), Swept()

    def plant(at: float) -> None:
        if (tree := ledger.tree()) is not None:
            nodes = _without_circles(tree)
            swept.tree |= nodes
            book.plant(at, nodes.values())

    plant(window.first)
    moves, place, unbooked = sorted(_moves(stays, window), key=lambda move: move[:3]), 0, dict[int, Change]()
    edits = [(at, item) for at, item in quotas.edits if window.first <= at < window.last]
    for until, edit in sorted([*edits, *((at, None) for at in (*times, math.inf))], key=lambda stop: stop[0]):
        while place < len(moves) and moves[place][0] <= until:
            at, is_taken, run, queue, pod_sets = moves[place]
            for slot, size in by_slot(pod_sets).items():
                book.hold(at, queue, slot, size if is_taken else -size)
            unbooked[run] = (
                Change(str(run), "running", "", queue, pod_sets) if is_taken else Change(str(run), "waiting")
            )
            place += 1
        if edit is not None and ledger.edit([edit]):
            plant(until)
        elif edit is None and until != math.inf:
            ledger.book(unbooked.values())
            unbooked.clear()
            swept.shares.append(ledger.shares())
    book.plant(window.last, ())
    swept.loans = book.totals
    return swept


def _moves(stays: list[Stay], window: Span) -> Iterator[_Move]:
    for number, run in enumerate(run for stay in stays for run in stay.runs):
        for start, end, pod_sets in run.pieces(window.first, window.last):
            yield start, True, number, run.queue, pod_sets
            if end < window.last:
                yield end, False, number, run.queue, pod_sets


def _without_circles(tree: tuple[TreeNode, ...]) -> dict[str, TreeNode]:
    """Each node after its parent. Cohorts that are their own ancestors lend nothing, and are left out."""
    children: dict[str | None, list[TreeNode]] = {}
    for node in tree:
        children.setdefault(node.parent, []).append(node)
    nodes = list(children.get(None, ()))
    for node in nodes:
        nodes += children.get(node.id, ())
    return {node.id: node for node in nodes}
