"""The state of the cluster at one point of a trace.

A playhead encodes as JSON, so a store can keep one beside each batch of frames and
reach any cycle from the nearest.
"""

from msgspec import Struct

from scheduler_core.causes import Cause
from scheduler_core.trace.frames import WHILE_HOLDING, Balance, Change, Frame, PodSetGrant, TreeNode


class Standing(Struct, array_like=True, omit_defaults=True, gc=False):
    """Where one unfinished workload stands."""

    phase: str
    reason: str
    cluster_queue: str
    since: float
    created: float | None = None  # None if it was there from the start.
    pod_sets: tuple[PodSetGrant, ...] | None = None  # While it holds quota.
    reserved_at: float | None = None  # None if not during the trace.
    evicted_at: float | None = None  # Of an eviction that no reservation has followed.
    eviction: str = ""  # That eviction's reason.
    eviction_detail: str = ""
    replaced: bool = False  # It stands for a pod that was made anew at `created`.
    message: str = ""
    cause: Cause | None = None


class Playhead(Struct, rename="camel", omit_defaults=True):
    at: float = 0
    start: str = ""
    workloads: dict[str, Standing] = {}
    applied: list[int] = []  # The Scenario's events that have landed, in order.
    tree: tuple[TreeNode, ...] = ()
    balances: dict[str, Balance] = {}

    def enter(self, frame: Frame) -> None:
        """Move to the moment at which the frame's cycle begins."""
        self.at = frame.at
        self.start = frame.start or self.start
        self.applied += frame.applied
        if frame.tree is not None:
            self.tree = frame.tree
        self._apply(frame.before, frame.balances_before)

    def leave(self, frame: Frame) -> None:
        """Move on from `enter` to the end of the frame."""
        self.applied += frame.applied_inflight
        self._apply(frame.after, frame.balances)

    def play(self, frame: Frame) -> None:
        self.enter(frame)
        self.leave(frame)

    def _apply(self, changes: list[Change], balances: list[Balance]) -> None:
        for balance in balances:
            self.balances[balance.id] = balance
        for change in changes:
            self._change(change)

    def _change(self, change: Change) -> None:
        if change.phase in ("finished", "deleted"):
            self.workloads.pop(change.workload, None)
            return
        initial = change.reason == "Initial"
        standing = self.workloads.get(change.workload)
        if standing is None:
            standing = Standing("", "", "", self.at, None if initial else self.at)
            self.workloads[change.workload] = standing
        if change.phase != standing.phase:
            standing.since = self.at
        standing.phase, standing.reason = change.phase, change.reason
        standing.cluster_queue, standing.message, standing.cause = change.cluster_queue, change.message, change.cause
        if change.phase == "waiting":
            standing.pod_sets = None
            if change.reason == "Replaced":
                standing.created, standing.replaced, standing.evicted_at, standing.eviction = self.at, True, None, ""
        elif change.pod_sets is not None:
            standing.pod_sets = change.pod_sets
            if not initial and change.reason not in WHILE_HOLDING:
                standing.reserved_at, standing.evicted_at, standing.eviction = self.at, None, ""
        if change.phase == "evicting" and not initial:
            standing.evicted_at, standing.eviction, standing.eviction_detail = self.at, change.reason, change.message
