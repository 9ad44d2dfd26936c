"""Recorded against replayed.

Each cycle that admitted or evicted is decided again from the recorded state and the
recorded heads, so an earlier difference or another timing cannot carry over. Where the
engine decides otherwise, the races that a record cannot show are tried one by one. If
none explains it, the difference stands, with its likeliest cause.
"""

from collections import Counter

from msgspec.structs import replace

from scheduler_core.analysis.recorded.reconstruct.deciding import Decider, Supposition
from scheduler_core.analysis.recorded.reconstruct.lifecycles import Lifecycles
from scheduler_core.analysis.recorded.reconstruct.past import Past, Turn
from scheduler_core.analysis.recorded.verify.causes import missing_knowledge, other_tree
from scheduler_core.analysis.recorded.verify.races import Races
from scheduler_core.analysis.recorded.verify.scans import Scans
from scheduler_core.analysis.recorded.verify.shares import check_shares
from scheduler_core.analysis.recorded.verify.verdicts import Agreement, Difference
from scheduler_core.cluster import Cluster
from scheduler_core.intake.logs import notes
from scheduler_core.text.wording import counted
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.frames import Change, Cycle, Entry, Frame
from scheduler_core.trace.history import LoggedHead
from scheduler_core.trace.playhead import Playhead

BUDGET = 3_000_000  # Objects handed to the engine, in all.
_MOST_FRUITLESS = 50  # Each search costs ten decisions.

_LEFT_OUT = {
    "cut": "the log lacks part of the cycle",
    "unknown": "the dump lacks the workload or its ClusterQueue",
    "budget": "the record is too long to compare to its end",
}


def actors(frame: Frame) -> set[str]:
    """The heads that its cycle admitted, or that evicted someone who was not yet on the way out."""
    admitted = {change.workload for change in frame.after if change.pod_sets is not None and not change.reason}
    return admitted | {change.by for change in frame.after if change.by}


class Verifier:
    def __init__(self, past: Past, stage: Cluster, lives: Lifecycles, admissions_from: float) -> None:
        """A cycle before that time is compared only if it evicted."""
        self._admissions_from = admissions_from
        self._past = past
        self._lives = lives
        self._decider = Decider(stage)
        self._playhead = Playhead()
        self._races = Races(past, self._decider, self._playhead, lives)
        self._scans = Scans(stage, self._decider)
        self._compared = 0
        self._fruitless = 0  # Searches for a race that found none, less those that did.
        self._left_out: Counter[str] = Counter()
        self._unknown: set[str] = set()
        self._shares: Counter[bool] = Counter()
        self._cycles: list[int] = []
        self._differences: list[Difference] = []

    def see(self, frame: Frame, turn: Turn | None) -> tuple[Frame, dict[str, Entry]]:
        """The frame with what its heads remembered, and the engine's entries for the decisions that it makes too."""
        self._note(frame.at, frame.before)
        self._playhead.enter(frame)
        if frame.cycle is not None:
            self._decider.follow(self._playhead)
        reproduced: dict[str, Entry] = {}
        if frame.fold is not None:
            self._scans.skip(frame.fold)
        if frame.cycle is not None:
            cycle = self._scans.recall(frame.cycle)
            frame = frame if cycle is frame.cycle else replace(frame, cycle=cycle)
            if turn and frame.after and (turn.at >= self._admissions_from or any(each.by for each in frame.after)):
                reproduced = self._compare(frame, turn)
            self._follow_scans(cycle)
            self._races.note_heads(cycle.entries)
        self._note(frame.at, frame.after)
        self._playhead.leave(frame)
        return frame, reproduced

    def agreement(self) -> Agreement:
        raced = sum(difference.verdict == "race" for difference in self._differences)
        return Agreement(
            compared=self._compared,
            reproduced=self._compared - len(self._differences) + raced,
            raced=raced,
            left_out=self._left_out.total(),
            shares_compared=self._shares.total(),
            shares_equal=self._shares[True],
            cycles=self._cycles,
            unknown=sorted(self._unknown),
            differences=self._differences,
        )

    def assumptions(self) -> list[str]:
        return [
            f"{counted(count, 'recorded decision')} could not be compared, since {_LEFT_OUT[why]}."
            for why, count in self._left_out.items()
        ]

    def _note(self, at: float, changes: list[Change]) -> None:
        self._races.note(at, changes)
        self._scans.note(changes)

    def _follow_scans(self, cycle: Cycle) -> None:
        # Half of the budget is kept for the decisions themselves.
        followed = list(filter(self._scans.may_go_on, cycle.entries)) if self._decider.cost < BUDGET / 2 else []
        if followed:
            queues = self._decider.neighbours(entry.cluster_queue for entry in followed)
            self._decider.decide(self._playhead, [entry for entry in cycle.entries if entry.cluster_queue in queues])
            for entry in followed:
                self._scans.learn(entry, cycle.cycle, self._decider.scans.get(entry.workload))

    def _compare(self, frame: Frame, turn: Turn) -> dict[str, Entry]:
        recorded = {entry.workload: entry for entry in frame.cycle.entries} if frame.cycle else {}
        deciders = self._comparable(frame, turn, recorded)
        if not deciders:
            return {}
        queues = self._decider.neighbours(recorded[key].cluster_queue for key in deciders)
        heads = [head for head in recorded.values() if head.cluster_queue in queues]
        recorder = Recorder() if turn.logged and turn.logged.shares else None
        replayed = self._decider.decide(self._playhead, heads, recorder=recorder)
        for key in deciders - replayed.keys():
            self._leave_out_unknown(key)
        deciders &= replayed.keys()
        subjects = [head for head in turn.heads if head.workload in recorded and head.workload in replayed]
        wrong = [head for head in subjects if not self._agrees(head, recorded[head.workload], replayed, deciders)]
        self._compared += len(deciders | {head.workload for head in wrong})
        self._cycles.append(turn.number)
        if wrong:
            self._look_into(turn, heads, subjects, wrong, recorded, replayed, deciders)
        elif recorder and turn.logged:
            logged = (self._past.sources.history.shares[index] for index in turn.logged.shares)
            self._shares.update(check.is_equal for check in check_shares(logged, recorder) if check.replayed)
        return {key: replayed[key] for key in deciders - {head.workload for head in wrong}}

    def _comparable(self, frame: Frame, turn: Turn, recorded: dict[str, Entry]) -> set[str]:
        deciders = set()
        for key in actors(frame) & recorded.keys():
            if turn.logged is not None and turn.logged.partial:
                self._left_out["cut"] += 1
            elif key not in self._decider.workloads or recorded[key].cluster_queue not in self._decider.queues:
                self._leave_out_unknown(key)
            elif self._decider.cost > BUDGET:
                self._left_out["budget"] += 1
            else:
                deciders.add(key)
        return deciders

    def _leave_out_unknown(self, key: str) -> None:
        self._left_out["unknown"] += 1
        self._unknown.add(key)

    def _agrees(self, head: LoggedHead, ours: Entry, replayed: dict[str, Entry], deciders: set[str]) -> bool:
        theirs = replayed.get(head.workload)
        if theirs is None:
            return False
        fresh = self._not_yet_evicted(theirs)
        if head.workload not in deciders:
            # A write that fails, or one of an eviction that the cache has not seen yet, decides nothing new.
            return theirs.outcome == ours.outcome or (theirs.outcome != "admitted" and not fresh)
        if theirs.outcome != ours.outcome:
            return False
        if ours.outcome == "admitted":
            return ours.pod_sets is None or ours.pod_sets == theirs.pod_sets
        targets = theirs.targets or {}
        for victim in head.victims:
            if victim.workload not in targets or victim.reason not in ("", targets[victim.workload]):
                return False
        awaited = notes.awaited(head.message)
        return fresh <= self._not_yet_evicted(ours) and awaited in (None, len(targets))

    def _not_yet_evicted(self, entry: Entry) -> set[str]:
        standings = self._playhead.workloads
        return {key for key in entry.targets or () if key not in standings or standings[key].phase != "evicting"}

    def _look_into(
        self,
        turn: Turn,
        heads: list[Entry],
        subjects: list[LoggedHead],
        wrong: list[LoggedHead],
        recorded: dict[str, Entry],
        replayed: dict[str, Entry],
        deciders: set[str],
    ) -> None:
        def explains(supposition: Supposition) -> bool:
            entries = self._decider.decide(self._playhead, heads, supposition)
            return all(self._agrees(head, recorded[head.workload], entries, deciders) for head in subjects)

        disputed = {head.workload for head in wrong}
        for key in list(disputed):
            disputed |= set(recorded[key].targets or ()) ^ set(replayed[key].targets or ())
        race, is_tied = None, turn.logged is not None or any(entry.tie for entry in replayed.values())
        if cause := other_tree(self._decider, turn):
            if explains(Supposition(without_cohorts=True)):
                cause += " Without the Cohort objects, the engine decides as Kueue did."
        elif self._fruitless > _MOST_FRUITLESS:
            cause = "So many decisions before it differ that no race was tried for this one."
        else:
            race = next(filter(explains, self._races.suppositions(turn, heads, disputed, is_tied)), None)
            cause = (
                race.words
                if race
                else missing_knowledge(self._past, self._decider, self._lives.all, heads, disputed, turn.at)
            )
            self._fruitless += -1 if race else 1
        for head in wrong:
            key = head.workload
            self._differences.append(
                Difference(turn.number, key, "race" if race else "differs", recorded[key], replayed[key], cause)
            )
