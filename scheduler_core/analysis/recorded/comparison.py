"""Recorded against replayed.

Each cycle that admitted or evicted is decided again from the recorded state and the
recorded heads, so an earlier difference or another timing cannot carry over. Where the
engine decides otherwise, the races that a record cannot show are tried one by one. If
none explains it, the difference stands, with its likeliest cause.
"""

from collections import Counter

from scheduler_core.analysis.findings.wording import counted, listed
from scheduler_core.analysis.recorded.deciding import Decider, Supposition, heads_of
from scheduler_core.analysis.recorded.lives import Lives
from scheduler_core.analysis.recorded.past import Past, Turn
from scheduler_core.analysis.recorded.races import Races
from scheduler_core.analysis.recorded.shares import check_shares
from scheduler_core.analysis.recorded.verdicts import Agreement, Difference
from scheduler_core.cluster import Cluster
from scheduler_core.history import Head
from scheduler_core.kueue.evidence import Recorder
from scheduler_core.logs import notes
from scheduler_core.playhead import Playhead
from scheduler_core.trace import Entry, Frame

BUDGET = 3_000_000  # Objects handed to the engine, in all.

_LEFT_OUT = {
    "cut": "the log lacks part of the cycle",
    "unknown": "the dump lacks the workload or its ClusterQueue",
    "budget": "the record is too long to compare to its end",
}


def actors(frame: Frame) -> set[str]:
    """The heads that its cycle admitted, or that evicted someone who was not yet on the way out."""
    return {change.by or change.workload for change in frame.after if change.by or change.pod_sets is not None}


class Comparison:
    def __init__(self, past: Past, stage: Cluster, lives: Lives) -> None:
        self._past = past
        self._lives = lives
        self._decider = Decider(stage)
        self._playhead = Playhead()
        self._races = Races(past, self._decider, self._playhead, lives)
        self._compared = 0
        self._left_out: Counter[str] = Counter()
        self._unknown: set[str] = set()
        self._shares: Counter[bool] = Counter()
        self._cycles: list[int] = []
        self._differences: list[Difference] = []

    def see(self, frame: Frame, turn: Turn | None) -> dict[str, Entry]:
        """The engine's entries for those of the frame's decisions that it makes too."""
        self._races.note(frame.at, frame.before)
        self._playhead.enter(frame)
        reproduced = self._compare(frame, turn) if turn is not None and frame.after else {}
        self._races.note(frame.at, frame.after)
        self._races.note_heads(frame.cycle.entries if frame.cycle else [])
        self._playhead.leave(frame)
        return reproduced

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

    def _compare(self, frame: Frame, turn: Turn) -> dict[str, Entry]:
        recorded = {entry.workload: entry for entry in frame.cycle.entries} if frame.cycle else {}
        deciders = self._comparable(frame, turn, recorded)
        if not deciders:
            return {}
        queues = self._decider.neighbours(recorded[key].cluster_queue for key in deciders)
        heads = [head for head in heads_of(turn, recorded) if head.cluster_queue in queues]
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

    def _agrees(self, head: Head, ours: Entry, replayed: dict[str, Entry], deciders: set[str]) -> bool:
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
        subjects: list[Head],
        wrong: list[Head],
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
        race = None
        if cause := self._other_tree(turn):
            if explains(Supposition(without_cohorts=True)):
                cause += " Without the Cohort objects, the engine decides as Kueue did."
        else:
            race = next(filter(explains, self._races.suppositions(turn, heads, disputed)), None)
            cause = race.words if race else self._missing_knowledge(heads, disputed)
        for head in wrong:
            key = head.workload
            self._differences.append(
                Difference(turn.number, key, "race" if race else "differs", recorded[key], replayed[key], cause)
            )

    def _other_tree(self, turn: Turn) -> str:
        """A sentence, if the log shows that the scheduler saw another cohort tree than the dump has."""
        for head in sorted(turn.heads, key=lambda head: not head.path):
            path = self._decider.paths.get(head.cluster_queue)
            if path is None or turn.logged is None or head.outcome == "rejected":
                continue
            logged = head.path or tuple(dict.fromkeys(filter(None, (head.root, head.cohort, head.cluster_queue))))
            expected = path if head.path else tuple(dict.fromkeys((*path[:-1][:1], *path[-2:])))
            if logged != expected:
                seen = (
                    f"Kueue had {head.cluster_queue} at /{'/'.join(logged)}, and the dump has it at /{'/'.join(path)}."
                )
                if logged == path[-2:]:
                    return f"{seen} It scheduled before it had loaded its Cohorts, as a new leader can."
                return f"{seen} The cohort tree was changed between this cycle and the dump."
        return ""

    def _missing_knowledge(self, heads: list[Entry], disputed: set[str]) -> str:
        decider, queues = self._decider, self._decider.neighbours(head.cluster_queue for head in heads)
        holders = [
            key
            for key, each in self._playhead.workloads.items()
            if each.pod_sets is not None and each.cluster_queue in queues
        ]
        involved = [*holders, *(head.workload for head in heads)]
        lives, known = self._lives.all, self._past.sources.workloads
        suspects = {
            "Nothing tells the size of {}, which the dump lacks.": [
                key for key in involved if key not in decider.workloads
            ],
            "The dump lacks {}, so its priority and selectors may be wrong.": sorted(disputed - known.keys()),
            "Where {} ran was overwritten, and is guessed.": [key for key in holders if lives[key].guessed_place],
            "When {} was admitted was overwritten, and victims are ordered by that.": [
                key for key in sorted(disputed) if key in lives and lives[key].guessed_time
            ],
            "The dump has only the last version of {}, which was edited at some time.": [
                name for name in sorted(queues) if decider.queues[name].metadata.generation > 1
            ],
        }
        for sentence, names in suspects.items():
            if names:
                return sentence.format(listed(names))
        if not self._past.sources.history.cycles:
            return "Only a log tells which other heads the cycle had, and when quota was freed."
        return (
            "Nothing in the input explains it. A quota, a priority, a node or the configuration may have been "
            "other than in the dump, or the engine may be wrong."
        )
