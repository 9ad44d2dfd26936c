"""Putting scheduling cycles together from the lines of one scheduler.

The scheduler's own lines carry the cycle's number, but the flavors of an admission are
written later, amid other cycles. At the default verbosity, victims and pending messages
appear only as Events, which carry no number and are each logged by a goroutine of their
own, so in no fixed order. A cycle therefore stays open for a while after its last line,
and each Event goes to the open head that best explains it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduler_core.intake.logs import notes
from scheduler_core.trace.history import Grant, LoggedHead, LoggedShare, Victim

_OPEN_CYCLES = 200
_MAX_SHARES = 256  # In one cycle.
# An eviction is a write to the API server, which takes longer than this. A head that
# only waits for its victims is processed sooner.
_WRITE_SECONDS = 0.001
_LATE_SECONDS = 0.1  # How long after its cause an Event is logged on a busy machine.
_EVENT_SECONDS = 2.0  # And at the very most.

_OUTCOMES = {
    "PendingPreemption": "preempting",
    "PreemptionFailed": "preempting",
    "PendingMigration": "preempting",
    "PreemptionNoCandidates": "no-candidates",
    "PreemptionGated": "skipped",
    "FailedAfterNomination": "skipped",
    "NoFit": "no-fit",
    "NamespaceMismatch": "rejected",
}


@dataclass(slots=True)
class OpenHead:
    workload: str
    cycle: "OpenCycle"
    cluster_queue: str = ""
    cohort: str = ""
    root: str = ""
    outcome: str = ""
    message: str = ""
    told: bool = False  # Its pending Event has come.
    may_fit_no_flavor: bool = False
    began: float | None = None  # None if it never reached processing.
    ended: float | None = None
    path: tuple[str, ...] = ()
    borrowing: int | None = None
    pod_sets: tuple[Grant, ...] | None = None
    victims: dict[str, Victim] = field(default_factory=dict)

    def requeue(self, reason: str) -> None:
        self.outcome = _OUTCOMES.get(reason) or self.outcome or ("rejected" if self.began is None else "no-fit")
        # Up to v0.16, Kueue logs no attempt for a head that fits no flavor, and gives no reason for it.
        self.may_fit_no_flavor = self.outcome == "rejected" and not reason and self.cycle.expected is None

    def evicts(self, victim: str, cause: notes.Preempted) -> None:
        reason = self.victims[victim].reason if victim in self.victims else ""
        self.path = self.path or cause.path
        self.victims[victim] = Victim(workload=victim, reason=reason or cause.cause, issued=True)

    def closed(self) -> LoggedHead:
        outcome = self.outcome or ("preempting" if self.victims else "")
        if outcome == "preempting" and notes.is_deferred(self.message):
            outcome = "deferred"
        elif self.may_fit_no_flavor and (not self.message or "assign flavors to pod set" in self.message):
            outcome = "no-fit"
        nominated = outcome not in ("no-fit", "rejected")
        return LoggedHead(
            workload=self.workload,
            cluster_queue=self.cluster_queue,
            outcome=outcome,
            message=self.message,
            cohort=self.cohort,
            root=self.root,
            path=self.path,
            borrowing=self.borrowing if nominated else None,
            pod_sets=self.pod_sets if nominated else None,
            # A skipped head has victims too, but they were only proposed.
            victims=tuple(self.victims[name] for name in sorted(self.victims)) if outcome == "preempting" else (),
        )


@dataclass(slots=True)
class OpenCycle:
    number: int
    at: float
    last: float  # The time of its latest line.
    expected: int | None  # How many heads it has. None if its first line is missing.
    heads: dict[str, OpenHead] = field(default_factory=dict)
    shares: dict[LoggedShare, None] = field(default_factory=dict)
    measured: set[tuple[object, ...]] = field(default_factory=set)
    processing: OpenHead | None = None

    def note_share(self, share: LoggedShare) -> None:
        if len(self.shares) < _MAX_SHARES:
            self.shares[share] = None

    def turn_to(self, head: OpenHead | None, at: float) -> None:
        if self.processing is not None:
            self.processing.ended = at
        self.processing = head


class ClosedCycle(NamedTuple):
    number: int
    at: float
    heads: list[LoggedHead]
    shares: list[LoggedShare]
    partial: bool


class Assembler:
    def __init__(self) -> None:
        self._open: deque[OpenCycle] = deque()
        self._turns: dict[str, deque[OpenHead]] = {}  # Each workload's open heads, oldest first.
        # The two Events of a preemption, by victim, while the other is awaited.
        self._causes: dict[str, tuple[float, notes.Preempted]] = {}
        self._preemptors: dict[str, OpenHead] = {}
        self._counts_heads = False  # From v0.17, a cycle's first line gives the number of its heads.
        self._has_closed_any = False

    @property
    def latest(self) -> int:
        return self._open[-1].number if self._open else 0

    def begin(self, number: int, at: float, expected: int | None) -> OpenCycle:
        cycle = OpenCycle(number, at, at, expected)
        self._open.append(cycle)
        self._counts_heads |= expected is not None
        return cycle

    def cycle(self, number: int, at: float) -> OpenCycle:
        """The running cycle, which is begun here if the log lacks its first line."""
        cycle = self._open[-1] if self._open and self._open[-1].number == number else self.begin(number, at, None)
        cycle.last = at
        return cycle

    def head(self, number: int, at: float, workload: str) -> OpenHead:
        cycle = self.cycle(number, at)
        head = cycle.heads.get(workload)
        if head is None:
            head = cycle.heads[workload] = OpenHead(workload, cycle)
            self._turns.setdefault(workload, deque()).append(head)
        return head

    def admitted(self, number: int, workload: str) -> OpenHead | None:
        """The head that an earlier line of that cycle admitted."""
        for head in reversed(self._turns.get(workload, ())):
            if head.cycle.number <= number:
                return head if head.cycle.number == number and head.outcome == "admitted" else None
        return None

    def tell_pending(self, workload: str, at: float, message: str) -> OpenHead | None:
        """Each requeue makes one Event, so it belongs to the oldest head that lacks one."""
        preempting = notes.awaited(message) is not None or notes.is_deferred(message)
        chosen = None
        for head in reversed(self._turns.get(workload, ())):
            if head.told or (chosen and at - head.cycle.last > _EVENT_SECONDS):
                break
            if head.outcome not in ("", "admitted") and preempting == (head.outcome == "preempting"):
                chosen = head
        if chosen is not None:
            chosen.told = True
            chosen.message = chosen.message or message
        return chosen

    def tell_preemptor(self, workload: str, at: float, victim: str) -> bool:
        """Give the victim to the head that evicted it. False if that head is not in the log."""
        head = self._evicting_head(workload, at, victim)
        if head is None:
            return False
        if victim not in head.victims or not head.victims[victim].issued:
            head.victims[victim] = Victim(workload=victim, issued=True)
        told_at, cause = self._causes.pop(victim, (0.0, None))
        if cause is not None and at - told_at < _EVENT_SECONDS:
            head.evicts(victim, cause)
        else:
            self._preemptors[victim] = head
        return True

    def tell_victim(self, victim: str, at: float, cause: notes.Preempted) -> None:
        head = self._preemptors.pop(victim, None)
        if head is not None and at - (head.ended or at) < _EVENT_SECONDS:
            head.evicts(victim, cause)
        else:
            self._causes[victim] = (at, cause)

    def _evicting_head(self, workload: str, at: float, victim: str) -> OpenHead | None:
        streak: list[OpenHead] = []  # Its latest turns as a preemptor, newest first.
        for head in reversed(self._turns.get(workload, ())):
            if head.began is not None and head.outcome in ("", "preempting"):
                streak.append(head)
            elif streak or at - head.cycle.last > _EVENT_SECONDS:
                break
        for head in streak:
            if victim in head.victims and head.victims[victim].issued and at - (head.ended or at) < _LATE_SECONDS:
                return head
        # The first turn of a streak is the one that evicts, unless its victims have changed since.
        if streak and at - (streak[-1].ended or at) < (_WRITE_SECONDS * 10 if streak[-1].victims else _LATE_SECONDS):
            return streak[-1]
        slow = (head for head in streak if (head.ended or at) - (head.began or at) >= _WRITE_SECONDS)
        return next(slow, streak[0] if streak else None)

    def close(self, keep: int = _OPEN_CYCLES) -> Iterator[ClosedCycle]:
        """Give up all but the latest cycles."""
        while len(self._open) > keep:
            cycle = self._open.popleft()
            for workload in cycle.heads:
                turns = self._turns[workload]
                turns.popleft()
                if not turns:
                    del self._turns[workload]
            heads = [head.closed() for head in cycle.heads.values()]
            # Between cohort trees Kueue goes in map order, which would make equal cycles look different.
            heads.sort(key=lambda head: (head.root, "" if head.root else head.cluster_queue))
            yield ClosedCycle(cycle.number, cycle.at, heads, list(cycle.shares), self._is_partial(cycle))
            self._has_closed_any = True
            cycle.heads.clear()  # Heads point back at their cycle: this frees both at once.
            cycle.processing = None

    def _is_partial(self, cycle: OpenCycle) -> bool:
        decided = sum(bool(head.outcome) for head in cycle.heads.values())
        if cycle.expected is not None:
            return decided < cycle.expected
        may_lack_its_start = self._counts_heads or (not self._has_closed_any and cycle.number > 1)
        return may_lack_its_start or decided < len(cycle.heads)
