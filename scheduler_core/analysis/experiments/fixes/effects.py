"""What else a fix changes, read from the replays with and without it."""

from collections.abc import Callable, Iterable

from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.trials import Outcome
from scheduler_core.analysis.findings import same_problem
from scheduler_core.text.wording import counted, duration, listed, verb

NOTICEABLE_DELAY = 60  # Seconds.


def result(goal: Goal, after: Outcome, name: Callable[[str], str]) -> str:
    """What the replay with the fix shows, in a sentence."""
    if goal.finding is None:
        when = f"is admitted in cycle {after.admitted[goal.workload][0]}" if goal.workload in after.admitted else "runs"
        return f"In the replay, {name(goal.workload)} {when}."
    if goal.is_about_pods:
        return "In the replay, the finding is gone."
    if after.report.ending != "settled":
        return f"The finding is gone from a replay of {counted(after.cycles, 'cycle')}."
    evictions = counted(after.evictions.total(), "eviction") if after.evictions else "no eviction"
    return f"The replay settles after {counted(after.cycles, 'cycle')}, with {evictions}."


def harmed(before: Outcome, after: Outcome) -> set[str]:
    """The workloads that are worse off. A victim of a loop had nothing to lose."""
    looping = {key for loop in before.loops for key in loop.workloads}
    return ((after.waiting - before.waiting) | (after.evictions.keys() - before.evictions.keys())) - looping


def side_effects(goal: Goal, before: Outcome, after: Outcome, name: Callable[[str], str]) -> list[str]:
    lines: list[str] = []

    def say(keys: Iterable[str], one: str, several: str, rest: str = "") -> None:
        if names := list(dict.fromkeys(map(name, sorted(keys)))):
            lines.append(f"{listed(names)} {verb(names, one, several)}{rest}.")

    # Where a loop was stopped says nothing about who runs.
    looping = {key for loop in before.loops for key in loop.workloads}
    still_looping = {key for loop in after.loops for key in loop.workloads}
    waiting, was_waiting = after.waiting - still_looping, before.waiting - looping
    unsettled = looping - still_looping - set(before.report.final.finished)
    evicted = {key for key in after.evictions if key not in before.evictions or key in unsettled}
    stopped = (waiting - was_waiting) & evicted
    say((unsettled | was_waiting) - after.waiting - still_looping - {goal.workload}, "gets to run", "get to run")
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
    for found in after.report.findings:
        if found.severity != "note" and not any(same_problem(found, old) for old in before.report.findings):
            lines.append(f"New finding: {found.title or found.kind}.")
    return lines + [f"Another loop goes on: {loop.title}." for loop in after.loops if goal.is_about_preemption]
