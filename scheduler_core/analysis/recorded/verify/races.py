"""What a record cannot show, and could have tipped one decision.

Kueue's scheduler reads a cache that other goroutines update, and each of them logs before
it acts. So a change that is logged within moments of a cycle may or may not be in that
cycle's snapshot. Each supposition here is something that really can happen unseen.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from copy import copy

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.deciding import Decider, Supposition
from scheduler_core.analysis.recorded.reconstruct.facts import HOLDING
from scheduler_core.analysis.recorded.reconstruct.lifecycles import GONE, Lifecycles
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn
from scheduler_core.text.wording import listed
from scheduler_core.trace.frames import Change, Entry, HeadMemory
from scheduler_core.trace.playhead import Playhead, Standing

_RACE_SECONDS = 0.5
_COARSE_SECONDS = 2.0  # For sources that tell time by the second, or tell of a decision only once it is written.
_MOST_CHANGES = 6


class Races:
    def __init__(self, past: Past, decider: Decider, playhead: Playhead, lives: Lifecycles) -> None:
        self._past = past
        self._decider = decider
        self._playhead = playhead
        self._lives = lives
        self._window = _RACE_SECONDS if past.sources.history.cycles else _COARSE_SECONDS
        self._recent: deque[tuple[float, str, Standing]] = deque(maxlen=200)  # With the standing before the change.
        self._tried: set[str] = set()  # Those that have been a head since they last held quota.

    def note(self, at: float, changes: list[Change]) -> None:
        """Call this before the playhead takes the changes. The scheduler sees its own admissions at once."""
        for change in changes:
            standing = self._playhead.workloads.get(change.workload)
            if standing is not None and standing.pod_sets is not None and change.phase not in ("reserved", "running"):
                self._recent.append((at, change.workload, copy(standing)))

    def note_heads(self, entries: list[Entry]) -> None:
        for entry in entries:
            (self._tried.discard if entry.outcome == "admitted" else self._tried.add)(entry.workload)

    def suppositions(self, turn: Turn, heads: list[Entry], disputed: set[str], is_tied: bool) -> Iterator[Supposition]:
        """`disputed` are the heads whose outcome differs, and the victims that only one side took."""
        queues = self._decider.neighbours(head.cluster_queue for head in heads)
        keys = {head.workload for head in heads}
        if turn.logged is None:
            yield from self._unlisted_heads(heads, queues)
            yield from self._freed_unseen(queues)
        yield from self._not_yet_seen(queues, keys)
        yield from self._already_seen(turn, queues)
        for order in (1, 2, 3) if is_tied else ():
            yield Supposition("Two choices were tied, and Kueue breaks such a tie by Go's map order.", tie_order=order)
        yield from self._stamped_later(sorted(disputed - keys))
        yield from self._resumed_scans([head for head in heads if head.workload in disputed & self._tried])
        yield from self._reclaimed(queues)

    def _not_yet_seen(self, queues: set[str], heads: set[str]) -> Iterator[Supposition]:
        recent = [
            (key, standing)
            for at, key, standing in reversed(self._recent)
            if self._playhead.at - at < self._window and standing.cluster_queue in queues and key not in heads
        ][:_MOST_CHANGES]
        groups = [recent[:count] for count in range(1, len(recent) + 1)] + [[each] for each in recent[1:]]
        for group in groups:
            names = listed(sorted(dict(group)))
            words = f"The eviction or end of {names} was moments old, and had not reached the scheduler's cache."
            yield Supposition(words, dict(group))

    def _already_seen(self, turn: Turn, queues: set[str]) -> Iterator[Supposition]:
        facts, gone = self._past.sources.facts, dict[str, Standing | None]()
        for index in range(bisect_right(facts, turn.at - 1e-6, key=lambda fact: fact.at), len(facts)):
            at, _, seen = facts[index]
            if at - turn.at > self._window or len(gone) == _MOST_CHANGES:
                return
            standing = self._playhead.workloads.get(seen.workload)
            frees = seen.state in (*GONE, "deactivated") or (seen.state == "pending" and seen.was in HOLDING)
            # One that is evicted after this cycle cannot have gone before it.
            is_leaving = standing is not None and (standing.phase == "evicting" or seen.state != "pending")
            if frees and is_leaving and standing and standing.pod_sets and standing.cluster_queue in queues:
                gone[seen.workload] = None
                yield Supposition(f"The quota of {listed(gone)} was freed as the cycle began.", dict(gone))

    def _freed_unseen(self, queues: set[str]) -> Iterator[Supposition]:
        leaving = [
            key
            for key, standing in self._playhead.workloads.items()
            if standing.phase == "evicting" and standing.cluster_queue in queues
        ]
        for group in [[key] for key in leaving[:_MOST_CHANGES]] + ([leaving] if len(leaving) > 1 else []):
            words = f"The quota of {listed(group)} was already free. Only a log tells when that happens."
            yield Supposition(words, dict.fromkeys(group))

    def _unlisted_heads(self, heads: list[Entry], queues: set[str]) -> Iterator[Supposition]:
        free = queues - {head.cluster_queue for head in heads}
        waiting = ((life.by, self._playhead.workloads.get(life.by)) for life in self._lives.evicting.values())
        others = {
            key: Entry(key, standing.cluster_queue, "preempting")
            for key, standing in waiting
            if standing is not None and standing.phase == "waiting" and standing.cluster_queue in free
        }
        if others:
            words = f"The same cycle also had {listed(sorted(others))} as a head. Only a log tells a cycle's heads."
            yield Supposition(words, heads=list(others.values()))

    def _stamped_later(self, victims: list[str]) -> Iterator[Supposition]:
        """Of equal victims the latest to be admitted goes first, by a stamp that is set some time into its cycle."""
        stamped = {
            key: standing
            for key in victims[:_MOST_CHANGES]
            if (standing := self._playhead.workloads.get(key)) and standing.reserved_at is not None
        }
        for shift in (1, -1):
            for key, standing in stamped.items():
                moved = replace(standing, reserved_at=(standing.reserved_at or 0) + shift)
                words = f"{key} was admitted within a second of another candidate, and Kueue's stamps tell them apart."
                yield Supposition(words, {key: moved})

    def _resumed_scans(self, heads: list[Entry]) -> Iterator[Supposition]:
        for head in heads:
            queue, workload = self._decider.queues.get(head.cluster_queue), self._decider.workloads.get(head.workload)
            for group in queue.spec.resource_groups if queue and workload else ():
                for index, flavor in enumerate(group.flavors[:_MOST_CHANGES] if group.flavors[1:] else ()):
                    pod_sets = workload.spec.pod_sets if workload else ()
                    resume = tuple(dict.fromkeys(group.covered_resources, index) for _ in pod_sets)
                    words = f"An earlier cycle had left the flavor scan of {head.workload} to resume at {flavor.name}."
                    yield Supposition(words, heads=[replace(head, memory=HeadMemory(resume))])

    def _reclaimed(self, queues: set[str]) -> Iterator[Supposition]:
        shrunk: dict[str, Standing | None] = {}
        for _, _, seen in self._past.sources.reclaimed:
            standing = self._playhead.workloads.get(seen.workload)
            if seen.pod_sets and standing and standing.pod_sets and standing.cluster_queue in queues:
                shrunk[seen.workload] = replace(standing, pod_sets=self._past.sizes.pod_sets(seen.pod_sets))
        if shrunk:
            yield Supposition(f"Some pods of {listed(shrunk)} had finished, which Kueue does not log.", shrunk)
