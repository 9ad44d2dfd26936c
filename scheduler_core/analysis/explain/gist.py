"""Why a workload waits at the end, without the names and numbers. Two answers with one gist have one cause."""

from collections.abc import Hashable

from scheduler_core.analysis.explain import line, quota, verdicts, victims
from scheduler_core.analysis.explain.case import Case, scene_at
from scheduler_core.analysis.explain.obstacles import obstacle
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.causes import Worded, parts_of
from scheduler_core.intake.logs.statuses import resolved

Gist = tuple[Hashable, ...]


def gist_of_wait(replayed: Replayed, key: str) -> Gist:
    """Empty if it does not wait."""
    standing = replayed.end.workloads.get(key)
    if standing is None or standing.phase != "waiting":
        return ("checks",) if standing and standing.phase == "reserved" else ()
    scene = scene_at(replayed, replayed.end)
    if found := obstacle(scene, key):
        queue = scene.situation.kueue.model.queues.get(standing.cluster_queue)
        refusal = parts_of(resolved(scene.workload(key).demand.charge.refusal), Worded)
        return found.state, *map(type, refusal), *(each.reason for each in (queue.faults if queue else ()))
    if (case := scene.alone(key, standing.cluster_queue)) is None:
        return ("unknown",)
    is_behind = case.queue.pending.strict and bool(line.ahead_of(scene, key))
    return is_behind, case.entry.outcome, *_lack(case), *_refusal(case)


def _lack(case: Case) -> Gist:
    never_has_nodes = case.entry.outcome == "no-fit" and not case.failed_scan
    if not never_has_nodes and (trial := verdicts.short_trial(case)):
        resource = quota.lacking(trial)[0]
        at_a_limit = quota.binding_level(resource) is not resource.levels[-1]
        shares = len(resource.levels) > 1
        return resource.resource, quota.is_too_big(resource), bool(quota.to_borrow(resource)), at_a_limit, shares
    if failure := case.no_room("empty") or case.no_room("now"):
        worst = max(failure.excluded, key=lambda each: each.count, default=None)
        excluded = worst and not failure.room and (worst.cause, worst.cause == "resource" and worst.subject)
        ignored = not failure.leaf_count and frozenset(why for why, _ in failure.left_out)
        return failure.required, bool(failure.room), excluded, ignored
    return (frozenset(map(type, parts_of(case.entry.cause, Worded))),)


def _refusal(case: Case) -> Gist:
    """The rule that keeps it from preempting enough."""
    search = victims.search_of(case) if case.entry.outcome == "no-candidates" else None
    if search is None:
        return ()
    taken, groups = victims.taken_and_refused(case, search)
    return bool(taken), *((steps[0].rule, steps[0].cluster_queue == case.queue.name) for steps in groups[:1])
