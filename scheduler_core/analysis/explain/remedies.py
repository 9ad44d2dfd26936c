"""What would admit a pending workload.

The evidence suggests a few small changes. Each is made, the scheduler decides again with the
workload as the only head, and the change is undone. Only those that worked are told.
"""

from collections.abc import Callable, Iterator

from scheduler_core.analysis.explain import quota, verdicts
from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.explain.ideas import Idea, ideas, short_trials, shortfall, with_more
from scheduler_core.analysis.explain.trials import Trials
from scheduler_core.kueue.cache.queues import Holding
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.text.document import Block, Items, Section, Text
from scheduler_core.text.wording import in_flavors, more, sentence

TITLE = "What would admit it"
METHOD = "Each was checked by running the scheduler again, with that change, for this workload alone."
MOST_TRIED_ALONE = 24
MOST_GONE = 256
MOST_TOP_UPS = 4  # A workload with several pod sets shows its shortages one at a time.


def remedies(case: Case, may_combine: bool = True) -> list[str]:
    """Clauses. Where no one change is enough, one that gets it further is paired with a second."""
    trials = Trials(case.scene, case.entry.workload, case.entry.cluster_queue)
    found = [*_departures(case, trials), *_more_quota(case, trials)]
    is_preempting = case.entry.outcome == "preempting"
    halfway: list[Idea] = []
    for words, objects in ideas(case):
        entry = trials.with_objects(*objects)
        if entry.outcome == "admitted":
            found.append(words)
        elif entry.outcome == "preempting" and not is_preempting and not entry.unjustified:
            found.append(f"{words}, so that it preempts {case.names.listed(entry.targets or ())}")
        elif entry.outcome != case.entry.outcome:
            halfway.append((words, objects))
    for words, objects in halfway[:1] if may_combine and not found else ():
        with trials.replacing(objects):
            found = after(words, trials.case())
    return found


def after(change: str, case: Case) -> list[str]:
    """What admits it, given a change that has been made already."""
    if case.entry.outcome == "admitted":
        return [change]
    if case.entry.outcome == "preempting":
        return [f"{change}, so that it preempts {case.names.listed(case.entry.targets or ())}"]
    second = remedies(case, may_combine=False)[:2]
    return [f"{change}, and then {each}" for each in second] or [
        f"{change} is not enough: it then {verdicts.verdict(case).clause}"
    ]


def section(clauses: list[str]) -> Section:
    blocks: list[Block] = [Items([sentence(each) for each in clauses]), Text(METHOD, quiet=True)]
    return Section(
        TITLE, blocks if clauses else [Text("None of the small changes that were tried admits it.", quiet=True)]
    )


def _departures(case: Case, trials: Trials) -> list[str]:
    """The workloads whose finishing would make room."""
    flavors = {trial.flavor for trial in case.attempt.flavors if not trial.mismatch}
    model = case.scene.situation.kueue.model
    # Nodes, unlike quota, are shared between trees.
    queues = model.ordered if case.attempt.topology else case.queue.tree.queues
    slots = [slot for slot, flavor in enumerate(model.slots.flavors) if flavor in flavors]
    holders = [each for queue in queues for each in queue.holders if each.usage.touches(slots) or each.domains]
    short = verdicts.short_trial(case)
    scarce = model.slot(short.flavor, quota.lacking(short)[0].resource) if short else 0
    holders.sort(key=lambda each: (not each.evicted, -each.usage.of(scarce), each.queue is not case.queue, each.order))
    del holders[MOST_GONE:]
    if not holders or not trials.admits_without(holders):
        return []
    if enough := [each for each in holders[:MOST_TRIED_ALONE] if trials.admits_without([each])]:
        names = [case.names(each.workload.key) for each in enough[:3]]
        whom = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"
        return [f"when {whom} {'has stopped' if _are_leaving(case, enough[:3]) else 'finishes'}"]
    needed = _fewest(holders, trials.admits_without)
    verb = "have stopped" if _are_leaving(case, needed) else "finish"
    return [f"when {case.names.listed([each.workload.key for each in needed], 4)} {verb}"]


def _are_leaving(case: Case, holders: list[Holding]) -> bool:
    """The victim of a loop stops too, but comes back."""
    return all(each.evicted and each.workload.key not in case.scene.looping for each in holders)


def _fewest(holders: list[Holding], is_enough: Callable[[list[Holding]], bool]) -> list[Holding]:
    """Some of `holders`, which together are enough, of which none can be left out."""
    size = 1
    while size < len(holders) and not is_enough(holders[:size]):
        size *= 2
    needed = holders[:size]
    for holding in reversed(holders[:size]):
        if is_enough(others := [each for each in needed if each is not holding]):
            needed = others
    return needed


def _more_quota(case: Case, trials: Trials) -> Iterator[str]:
    queue = case.scene.find(ClusterQueue, case.queue.name)
    if queue is None:
        return
    for trial in short_trials(case):
        extra = shortfall(trial)
        for _ in range(MOST_TOP_UPS):
            with trials.replacing([with_more(queue, "nominal_quota", extra)]):
                again = trials.case()
                short = verdicts.short_trial(again)
            if again.entry.outcome == "admitted":
                yield f"{in_flavors(extra, more)}, as nominalQuota of {case.queue_title}"
            if again.entry.outcome == "admitted" or short is None:
                break
            extra = extra | {slot: size + extra.get(slot, 0) for slot, size in shortfall(short).items()}
