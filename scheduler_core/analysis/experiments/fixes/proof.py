"""The one prover: it replays the whole cluster with a change, and writes up a change that meets its goal.

A verdict is no stronger than its replay. One that was cut short shows nothing, and if the
Scenario stops a replay early, the goal must also be met when it runs on.
"""

from collections.abc import Iterable
from typing import Literal

from scheduler_core.analysis.experiments.edits import Replace, identity
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal, gets_to_run
from scheduler_core.analysis.experiments.fixes.patches import commands, upgrade_steps
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal, Steps
from scheduler_core.analysis.experiments.trials import Trial, running_on
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.report import Fix
from scheduler_core.text.wording import counted, duration, first_few, listed, verb
from scheduler_core.trace.frames import Record

Verdict = Literal["yes", "no", "not shown"]

OTHER_DELAYS = ((0, 0), (2, 1), (10, 1))  # evictionSeconds and requeueSeconds.
NOTICEABLE_DELAY = 60  # Seconds.
_MOST_EXACT = 128  # Steps. A larger amount is found to within an eighth.


class RankedFix(Record, frozen=True):
    fix: Fix
    rank: tuple[float, ...]  # Lower is better.


def least_rank(harm: Harm, loops: int = 0, relapses: bool = False) -> tuple[float, ...]:
    """How a fix's rank begins. Among gentle fixes, one that leaves no loop comes before a gentler one."""
    return int(max(harm, Harm.COSTLY)), loops, int(relapses), int(harm)


class Prover:
    """Counts what its replays cost."""

    def __init__(self, base: Baseline, goal: Goal, may_cost: int) -> None:
        self._base, self._goal, self._may_cost = base, goal, may_cost
        self.replays = self.cost = 0
        self.is_cut_short = False
        self._verdicts: dict[str, Verdict] = {}

    def verdict(self, proposal: Proposal) -> Verdict:
        """Whether the proposal meets the goal."""

        def is_met(before: Trial, after: Trial) -> bool:
            """Waiting is nobody's doing, so what else goes wrong meanwhile is only a side effect."""
            return gets_to_run(self._goal.workload, after) if proposal.only_waits else self._goal.is_met(before, after)

        base, change = self._base, self._base.change(proposal)
        before, after = base.before, self._replay(change)
        if after is not None and after.ending.reason == "max-cycles" and is_met(before, after):
            before, after = (
                base.trial(Replace(), **self._running_on) or before,
                self._replay(change, **self._running_on),
            )
        if after is None or after.ending.reason == "cap":
            self.is_cut_short = True
            return "not shown"
        return "yes" if is_met(before, after) else "no"

    def smallest(self, candidate: Candidate) -> Proposal | None:
        """The candidate at the least size that was seen to meet the goal."""
        steps = next((each for each in candidate.starts if self._holds(candidate, each)), None)
        if steps is None:
            return None
        # Less of one thing can make another needless, so this goes on until nothing more can be left out.
        while (fewer := self._left_out(candidate, steps)) != steps:
            steps = fewer
        if candidate.propose(steps).only_waits and self.cost >= self._may_cost:
            return None  # It would name workloads that need not finish.
        for place in range(len(steps)):
            failing = 0
            while steps[place] - failing > (1 if steps[place] <= _MOST_EXACT else steps[place] // 8):
                smaller = (*steps[:place], (failing + steps[place]) // 2, *steps[place + 1 :])
                steps, failing = (smaller, failing) if self._holds(candidate, smaller) else (steps, smaller[place])
        return candidate.proposal(steps)

    def _left_out(self, candidate: Candidate, steps: Steps) -> Steps:
        """With zeros for the numbers that it can do without: first the longest tail, and then any single one."""

        def only(kept: list[int]) -> Steps:
            return tuple(step if place in kept else 0 for place, step in enumerate(steps))

        kept, failing = [place for place, step in enumerate(steps) if step], 0
        while len(kept) - failing > 1:
            # Few are usually enough, so the search doubles before it halves.
            guess = min(2 * failing + 1, (failing + len(kept)) // 2)
            kept, failing = (kept[:guess], failing) if self._holds(candidate, only(kept[:guess])) else (kept, guess)
            if candidate.propose(steps).only_waits and self.cost + failing * self._base.before.cost > self._may_cost:
                # It takes a replay to show that each is needed, and the budget does not reach.
                self._may_cost, self.is_cut_short = self.cost, True
                return steps
        for place in reversed(kept[:-1]):
            if self._holds(candidate, only(others := [each for each in kept if each != place])):
                kept = others
        return only(kept)

    def _holds(self, candidate: Candidate, steps: Steps) -> bool:
        """The first replay is always allowed."""
        proposal = candidate.proposal(steps)
        if proposal.id not in self._verdicts:
            is_spent = self.replays > 0 and self.cost >= self._may_cost
            self.is_cut_short |= is_spent
            self._verdicts[proposal.id] = "not shown" if is_spent else self.verdict(proposal)
        return self._verdicts[proposal.id] == "yes"

    @property
    def _running_on(self) -> dict[str, int | None]:
        return running_on(self._base.before.cost)

    def _replay(self, change: Replace, **scenario: int | None) -> Trial | None:
        trial = self._base.trial(change, **scenario)
        self.replays += 1
        self.cost += trial.cost if trial else self._base.before.allowance
        return trial

    def written_up(self, proposal: Proposal, harm: Harm) -> RankedFix:
        """For a proposal whose verdict is yes."""
        base, change = self._base, self._base.change(proposal)
        before, after = base.before, base.trial(change)
        assert after is not None
        relapse, ahead = self._relapse(change), _ahead(self._goal.workload, before, after)
        pairs = ((base.original(identity(new)), new) for new in base.changed_objects(proposal))
        fix = Fix(
            id=proposal.id,
            summary=proposal.summary,
            documents=base.documents(proposal),
            result=self._result(after, ahead),
            side_effects=[*self._side_effects(after, ahead), *filter(None, [relapse, proposal.caveat])],
            command=upgrade_steps(base.cluster, change.release) if change.release else commands(base.cluster, pairs),
            ahead=ahead,
        )
        # A victim of a loop had nothing to lose.
        harmed = (
            (after.waiting - before.waiting) | (after.evictions.keys() - before.evictions.keys())
        ) - before.looping
        harm = max(harm, proposal.harm)
        loops = len(after.loops) if self._goal.finding else 0
        return RankedFix(fix, (*least_rank(harm, loops, bool(relapse)), len(harmed), proposal.size))

    def _relapse(self, change: Replace) -> str:
        """The delays are assumptions, so a cure for a loop that hangs on them is a poor one."""
        delays = self._base.cluster.scenario.eviction_seconds, self._base.objects.settings.requeue_seconds
        for eviction, requeue in OTHER_DELAYS if self._goal.is_about_preemption else ():
            if (eviction, requeue) != delays and self.cost < self._may_cost:
                other = self._replay(change, eviction_seconds=eviction, requeue_seconds=requeue, **self._running_on)
                if other and other.looping & set(self._goal.workloads):
                    return f"It loops again with evictionSeconds {eviction} and requeueSeconds {requeue}."
        return ""

    def _result(self, after: Trial, ahead: list[str]) -> str:
        goal, names = self._goal, [self._base.name(key) for key in ahead]
        if goal.finding is None:
            when = (
                f"is admitted in cycle {after.admitted[goal.workload][0]}"
                if goal.workload in after.admitted
                else "runs"
            )
            first = (
                f" {listed(names)} {verb(names, 'is ahead of it and takes', 'are ahead of it and take')} quota first."
            )
            return f"In the replay, {self._base.name(goal.workload)} {when}.{first if names else ''}"
        if goal.is_about_pods:
            return "In the replay, the finding is gone."
        if queued := sorted({*after.end.workloads, *after.admitted} - self._base.workloads.keys()):
            fates = (f"{key} {'is admitted' if key in after.admitted else 'is queued, and waits'}" for key in queued)
            return f"In the replay, {listed(fates)}."
        if after.ending.reason != "settled":
            return f"The finding is gone from a replay of {counted(after.ending.cycles, 'cycle')}."
        evictions = counted(after.evictions.total(), "eviction") if after.evictions else "no eviction"
        return f"The replay settles after {counted(after.ending.cycles, 'cycle')}, with {evictions}."

    def _side_effects(self, after: Trial, ahead: list[str]) -> list[str]:
        goal, before, lines = self._goal, self._base.before, list[str]()

        def say(keys: Iterable[str], one: str, several: str, rest: str = "") -> None:
            if names := list(dict.fromkeys(map(self._base.name, sorted(keys)))):
                lines.append(f"{listed(names)} {verb(names, one, several)}{rest}.")

        # Where a loop was stopped says nothing about who runs.
        waiting, was_waiting = after.waiting - after.looping, before.waiting - before.looping
        unsettled = before.looping - after.looping - set(before.ending.final.finished)
        evicted = {key for key in after.evictions if key not in before.evictions or key in unsettled}
        stopped = (waiting - was_waiting) & evicted
        running = {key for key in (unsettled | was_waiting) - after.waiting - after.looping if after.has_run(key)}
        say(running - {goal.workload, *ahead}, "gets to run", "get to run")
        say(stopped, "is", "are", " evicted, and left waiting")
        say(evicted - stopped - unsettled, "is", "are", " evicted, which did not happen before")
        say((waiting - was_waiting) - stopped - unsettled, "no longer gets to run", "no longer get to run")
        say((waiting & (unsettled | (was_waiting & set(goal.workloads)))) - stopped, "is", "are", " left waiting")
        delays = {
            key: after.admitted[key][1] - at
            for key, (_, at) in before.admitted.items()
            if key in after.admitted and after.admitted[key][1] - at >= NOTICEABLE_DELAY
        }
        say(delays, "starts", "start", f" up to {duration(max(delays.values(), default=0))} later")
        for label, value in after.figures.items():
            if value != before.figures.get(label):
                lines.append(f"{label}: {value} (before: {before.figures.get(label, 'none')}).")
        new = [
            found
            for found in after.report.findings
            if found.severity != "note" and not any(same_problem(found, old) for old in before.report.findings)
        ]
        lines += first_few([f"New finding: {each.title or each.kind}." for each in new], 2)
        return lines + [f"Another loop goes on: {loop.title}." for loop in after.loops if goal.is_about_preemption]


def _ahead(key: str, before: Trial, after: Trial) -> list[str]:
    """Those that only the change admits, and no later than the workload."""
    turn = after.admitted.get(key, (0, 0))[0]
    return [
        other
        for other, (cycle, _) in after.admitted.items()
        if cycle <= turn and other != key and other not in before.admitted
    ]
