"""The past as a trace: the same frames that a simulated replay gives.

What happened just before a cycle goes into its frame. Anything else gets a frame with no
cycle, at its own time. Cycles that only repeat the one before are folded.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.ledger import QuotaLedger
from scheduler_core.analysis.recorded.reconstruct.lifecycles import GONE, HOLDS
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn, Walk
from scheduler_core.intake.logs import notes
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import format_time
from scheduler_core.trace.frames import Change, Cycle, Ending, Entry, Final, Fold, Frame, HeadMemory, Options, Outcome
from scheduler_core.trace.history import LoggedHead

_TOGETHER_SECONDS = 0.05  # Changes this close share a frame.
_PAUSE_SECONDS = 1.0  # A fold spaces its cycles evenly, so it ends at a longer pause.
_SHORTEST_FOLD = 3
_CACHED_ENTRIES = 10_000
_OUTCOMES: dict[str, Outcome] = {
    "admitted": "admitted",
    "preempting": "preempting",
    "no-candidates": "no-candidates",
    "no-fit": "no-fit",
    "skipped": "skipped",
    "deferred": "deferred",
    "rejected": "rejected",
}


class Reconstruction:
    def __init__(self, past: Past, options: Options, edits: Sequence[Event] = ()) -> None:
        """The frames tell when each of `edits` landed, by its index."""
        self._past = past
        self._options = options
        self._walk = Walk(past)
        self.lifecycles = self._walk.lifecycles
        self._begin = past.sources.begin
        objects = past.revisions.objects_at(past.cluster.objects, self._begin)
        self._ledger = QuotaLedger(past.cluster, objects, options.detail)
        self._edits = edits
        self._landed = 0
        self._changes: list[Change] = []  # Not yet in a frame.
        self._changed_at = self._begin
        self._pattern: tuple[Turn, Cycle] | None = None  # The latest cycle, if nothing has changed since its start.
        self._repeats: list[Turn] = []
        self._last_number = 0
        self._preemptors: set[str] = set()
        self._entries: dict[LoggedHead, dict[tuple[object, ...], Entry]] = {}

    def frames(self) -> Iterator[tuple[Frame, Turn | None]]:
        is_open = False
        for step in self._walk:
            if step.at > self._past.sources.end and not isinstance(step, Turn):
                break
            if not is_open and step.at >= self._begin:
                is_open = True
                yield self._opening(), None
            if not is_open:
                self._walk.take(step)
                continue
            yield from self._edit_until(step.at)
            if isinstance(step, Turn):
                yield from self._turn(step)
            else:
                self._walk.take(step)
                yield from self._note_changes(step.at)
        if not is_open:
            yield self._opening(), None
        yield from self._edit_until(self._past.sources.end)
        yield from self._unfold()
        if self._changes:
            yield self._quiet_frame(), None
        yield Frame(self._since(self._past.sources.end), ending=self._ending()), None

    def _opening(self) -> Frame:
        self.lifecycles.take_changes()
        self.lifecycles.evictions.clear()
        there = [life for _, life in sorted(self.lifecycles.all.items()) if life.phase not in GONE]
        changes = [self.lifecycles.standing(life, "Initial") for life in there]
        tree = self._ledger.tree() if self._options.detail else None
        return Frame(0, changes, start=format_time(self._begin), tree=tree, balances_before=self._ledger.book(changes))

    def _edit_until(self, at: float) -> Iterator[tuple[Frame, None]]:
        while self._landed < len(self._edits) and (edit := self._edits[self._landed]).at <= self._since(at):
            yield from self._unfold()
            self._pattern = None
            if self._changes:
                yield self._quiet_frame(), None
            frame = Frame(edit.at, applied=[self._landed])
            if edit.apply is not None and self._ledger.edit([edit.apply]) and self._options.detail:
                frame = replace(frame, tree=self._ledger.tree(), balances_before=self._ledger.book([]))
            self._landed += 1
            yield frame, None

    def _note_changes(self, at: float) -> Iterator[tuple[Frame, None]]:
        """Hold on to the latest changes, in case a cycle follows at once."""
        changes = self.lifecycles.take_changes()
        if changes:
            yield from self._unfold()
            self._pattern = None
        if self._changes and at - self._changed_at > _TOGETHER_SECONDS:
            yield self._quiet_frame(), None
        if changes and not self._changes:
            self._changed_at = at
        self._changes += changes

    def _quiet_frame(self) -> Frame:
        changes, self._changes = self._changes, []
        return Frame(self._since(self._changed_at), changes, balances_before=self._ledger.book(changes))

    def _turn(self, turn: Turn) -> Iterator[tuple[Frame, Turn | None]]:
        if self._pattern is not None and self._is_repeat(
            turn, self._repeats[-1] if self._repeats else self._pattern[0]
        ):
            self._repeats.append(turn)
            return
        self._walk.meet_heads(turn)
        yield from self._note_changes(turn.at)
        yield from self._unfold()
        before, self._changes = self._changes, []
        balances_before = self._ledger.book(before)
        self._walk.take(turn)
        after = self.lifecycles.take_changes()
        balances = self._ledger.book(after)
        at = self._since(turn.at)
        cycle = Cycle(turn.number, at, self._entries_of(turn), self._ledger.shares(), logged_as=turn.logged_as)
        self._pattern = None if before or after or self._options.full else (turn, cycle)
        self._last_number = turn.number
        yield Frame(at, before, cycle, after, balances_before=balances_before, balances=balances), turn

    def _is_repeat(self, turn: Turn, previous: Turn) -> bool:
        follows = turn.number == previous.number + 1 and turn.at - previous.at < _PAUSE_SECONDS
        return follows and turn.logged is not None and turn.heads == previous.heads

    def _unfold(self) -> Iterator[tuple[Frame, None]]:
        """The repeats so far, as a fold if there are enough of them."""
        repeats, self._repeats = self._repeats, []
        if not repeats or self._pattern is None:
            return
        (first, cycle), last = self._pattern, repeats[-1]
        self._last_number = last.number
        if len(repeats) >= _SHORTEST_FOLD:
            seconds = (last.at - first.at) / len(repeats)
            yield Frame(cycle.at, fold=Fold(first.number + 1, last.number, 1, seconds, [])), None
            return
        for turn in repeats:
            at = self._since(turn.at)
            yield Frame(at, cycle=Cycle(turn.number, at, cycle.entries, cycle.shares, logged_as=turn.logged_as)), None

    def _entries_of(self, turn: Turn) -> list[Entry]:
        if len(self._entries) > _CACHED_ENTRIES:
            self._entries.clear()
        entries, counts = [], dict[str, int]()
        for head in turn.heads:
            if head.outcome not in _OUTCOMES:
                continue
            order = None
            if turn.logged is not None and not turn.logged.partial and head.outcome not in ("no-fit", "rejected"):
                tree = f"cohort/{head.root}" if head.root else head.cluster_queue
                order = counts[tree] = counts.get(tree, 0) + 1
            entries.append(self._entry(head, order))
        return sorted(entries, key=lambda entry: entry.cluster_queue)

    def _entry(self, head: LoggedHead, order: int | None) -> Entry:
        """Equal entries are one object, since a long log has few different ones."""
        queue = head.cluster_queue or self.lifecycles.all[head.workload].cluster_queue
        targets = self._targets(head) if head.outcome == "preempting" else None
        goes_first = head.workload in self._preemptors
        if self._ledger.preemptors_first and head.outcome in ("preempting", "deferred"):
            self._preemptors.add(head.workload)
        elif head.outcome != "skipped":
            self._preemptors.discard(head.workload)
        variants, variant = self._entries.setdefault(head, {}), (queue, order, goes_first, *(targets or {}).items())
        if variant not in variants:
            pod_sets = None if head.pod_sets is None else self._past.sizes.pod_sets(head.pod_sets)
            memory = HeadMemory(preemptor=True) if goes_first else None
            outcome = _OUTCOMES[head.outcome]
            variants[variant] = Entry(
                head.workload, queue, outcome, order, head.borrowing, pod_sets, targets, None, head.message, memory
            )
        return variants[variant]

    def _targets(self, head: LoggedHead) -> dict[str, str] | None:
        """At the default verbosity a waiting preemptor's victims are only counted, but we know who they are."""
        evicting = self.lifecycles.evicting
        targets = {
            victim.workload: victim.reason or (evicting[victim.workload].cause if victim.workload in evicting else "")
            for victim in head.victims
        }
        awaited = notes.awaited(head.message)
        if awaited is not None and awaited > len(targets):
            own = {life.key: life.cause for life in self.lifecycles.victims_of(head.workload)} | targets
            targets = own if len(own) == awaited else targets
        return {key: targets[key] or "Preempted" for key in sorted(targets)} or None

    def _ending(self) -> Ending:
        phases = sorted((key, life.phase) for key, life in self.lifecycles.all.items())
        final = Final(
            running=[key for key, phase in phases if phase in HOLDS],
            waiting=[key for key, phase in phases if phase == "waiting"],
            finished=[key for key, phase in phases if phase == "finished"],
        )
        return Ending("recorded", self._last_number, final)

    def _since(self, at: float) -> float:
        return round(at - self._begin, 6)
