"""The candidate that changes nothing: waiting for other workloads to finish.

Freed quota goes to whoever Kueue's order favours, so it is seldom enough to free what the
workload needs. The candidate starts from all who hold quota, and the prover keeps only those
that must finish. If even that is too little, those who took the quota first must be gone too.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from scheduler_core.analysis.experiments.edits import Finish
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import gets_to_run
from scheduler_core.analysis.experiments.fixes.proposals import Candidate, Harm, Proposal, Steps
from scheduler_core.analysis.experiments.fixes.quota import needs_of
from scheduler_core.analysis.experiments.trials import Trial
from scheduler_core.analysis.quotas import by_slot
from scheduler_core.analysis.report import loop_victims
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import in_words, listed, scarce_first, verb

_MOST_ROUNDS = 8
_MOST_NAMED = 5


def finishing(base: Baseline, workload: Workload, queue: ClusterQueue, ruled_out: set[str]) -> Iterator[Candidate]:
    before, standing = base.before, base.before.end.workloads.get(workload.key)
    flavors = set(queue.spec.flavor_names) - ruled_out
    # Nodes, unlike quota, are shared between trees.
    on_nodes = any(each.spec.topology_name for key, each in base.objects.of(ResourceFlavor).items() if key in flavors)
    members = {each.key for each in base.tree(queue)}
    needs = needs_of(base, workload)
    scarce = min((name for name in needs if needs[name]), key=scarce_first, default="")

    def holders(trial: Trial) -> dict[str, int]:
        """With what each holds of the scarcest resource. Its own queue comes first, and then the largest."""
        places = {}
        for key, each in trial.end.workloads.items():
            used = {slot: size for slot, size in by_slot(each.pod_sets or ()).items() if slot[0] in flavors}
            if key != workload.key and used and (on_nodes or each.cluster_queue in members):
                size = sum(size for (_, name), size in used.items() if name == scarce)
                places[key] = each.cluster_queue != queue.key, -size, key
        return {key: -less for _, less, key in sorted(places.values())}

    # The other side of its loop may hold nothing at the moment at which the replay ends.
    looping = {key for loop in before.loops if workload.key in loop.workloads for key in loop_victims([loop])}
    held = holders(before)
    running = {key: held.get(key, 0) for key in sorted(looping - {workload.key})} | held
    keys = list(running)

    def finish(key: str) -> Finish:
        """As early as it can be: once the workload waits, and the other is there."""
        arrivals = [each.created or 0 for each in (standing, before.end.workloads.get(key)) if each]
        started = before.admitted[key][1] + 1 if key in before.admitted else 0
        return Finish(key, at=math.ceil(max(started, *arrivals, 0)))

    def propose(steps: Steps) -> Proposal:
        chosen = [key for key, step in zip(keys, steps, strict=True) if step]
        holding, ahead = ([base.name(key) for key in chosen if (key in running) == holds] for holds in (True, False))
        parts = [f"{listed(holding, _MOST_NAMED)} {verb(holding, 'finishes', 'finish')}"] if holding else []
        if ahead:
            parts.append(
                f"{listed(ahead, _MOST_NAMED)}, which would take the quota first, {verb(ahead, 'is', 'are')} gone"
            )
        return Proposal(tuple(map(finish, chosen)), ("Wait until " + ", and ".join(parts),), len(chosen))

    def replayed(count: int) -> Trial | None:
        return base.trial(base.change(propose(tuple(int(place < count) for place in range(len(keys))))))

    # The fewest that would make room if nobody else were waiting.
    count = bisect_left(list(accumulate(running.values())), needs.get(scarce, 0)) + 1
    note, after = "", replayed(count) if keys else None
    if after is not None and not gets_to_run(workload.key, after):
        takers = [base.name(key) for key in after.admitted if key not in before.admitted and key != workload.key]
        if takers and count <= len(keys):
            freed = [base.name(key) for key in keys[:count]]
            note = (
                f"Freeing the {in_words(scarce, needs[scarce])} that it needs is not enough: when {listed(freed)} "
                f"{verb(freed, 'finishes', 'finish')}, {listed(takers)} "
                f"{verb(takers, 'takes', 'take')} the quota first."
            )
        for _ in range(_MOST_ROUNDS):
            after = replayed(count := len(keys))
            if after is None or gets_to_run(workload.key, after) or not (more := holders(after).keys() - set(keys)):
                break
            keys += [key for key in holders(after) if key in more]
    works = after is not None and gets_to_run(workload.key, after)
    starts = (tuple(int(place < count) for place in range(len(keys))),) if works else ()
    yield Candidate("finishing", Harm.NONE, propose, starts, note=note)
