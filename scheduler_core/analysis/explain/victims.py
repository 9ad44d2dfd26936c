"""The search for victims: why it found none, why it chose these, and each of its steps."""

from itertools import groupby

from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.explain.quota import lacking, to_borrow
from scheduler_core.kueue.cache.queues import Holding
from scheduler_core.kueue.settings import FINAL_SHARE
from scheduler_core.text.document import Block, Items, Section, Text
from scheduler_core.text.links import node_link, node_title, queue_link
from scheduler_core.text.wording import (
    amounts,
    counted,
    duration,
    figure,
    in_words,
    listed,
    scarce_first,
    sentence,
    share,
    unit,
    verb,
)
from scheduler_core.trace.evidence import SearchNote, SearchStep

MOST_STEPS = 60
MOST_NAMED = 5
WHAT_A_SHARE_IS = "A share measures borrowing: 100 is a tenth of what the cohort can lend, at a weight of 1."

# When nobody can be preempted, the rule that came closest to a yes is the one to tell first.
_TELLING = ("share", "would-borrow", "priority", "within-quota", "policy-never", "queue-inactive", "other-resources")


def search_of(case: Case) -> SearchNote | None:
    """The search for the whole workload, or else the trial one for the resource that decided."""
    if case.attempt.search is not None:
        return case.attempt.search
    trials = [each.search for trial in case.failed_scan for each in lacking(trial)]
    return next((search for search in trials if search is not None), None)


def taken_and_refused(case: Case, search: SearchNote) -> tuple[list[str], list[list[SearchStep]]]:
    """Those that it may preempt, and the other holders of what it lacks by rule, the most telling rule first."""
    taken = list(dict.fromkeys(step.workload for step in search.steps if step.action == "taken"))
    refused = [
        step for step in _last_words(search) if step.workload not in taken and _holds_what_is_short(case, search, step)
    ]
    groups = _by_rule(case, refused)
    return taken, sorted(groups, key=lambda steps: (_TELLING.index(steps[0].rule), _is_own(case, steps[0])))


def why_nobody(case: Case, search: SearchNote) -> tuple[str, list[str]]:
    """The most telling reason, as a clause that follows the workload's name, and sentences for the other rules."""
    taken, groups = taken_and_refused(case, search)
    notes = []
    for steps in groups:
        # Shares differ from one side to the next, so name only those that the numbers are true of.
        keys = [step.workload for step in steps if step.rule != "share" or step.node == steps[0].node]
        notes.append(f"It may not preempt {case.names.one_or_count(keys)}, since {_refusal(case, search, steps)}.")
    if any(step.fits and step.action == "taken" for step in search.steps):
        return "gives up its victims, since they no longer meet the fair-sharing rule after fill-back", notes
    if taken:
        whom = f"may preempt only {case.names.one_or_count(taken)}"
        if not _lacks_quota(case):
            return f"{whom}, which would not make room on the nodes", notes
        freed = _size(case, search, taken)
        return f"{whom}{f' ({freed})' if freed else ''}, which is not enough", notes
    is_by_share = bool(groups) and groups[0][0].rule == "share"
    why = (
        _refusal(case, search, groups[0]) if groups else "nothing in its own queue or cohort holds what it is short of"
    )
    return f"can preempt nobody, since {why}", [WHAT_A_SHARE_IS] * is_by_share + notes[1:]


def _lacks_quota(case: Case) -> bool:
    """A search for room on the nodes counts the whole request as short, although the quota is there."""
    return any(map(lacking, case.failed_scan or case.chosen))


def why_victim(case: Case, step: SearchStep) -> str:
    """The rule that let the preemptor take this one."""
    ours, theirs = queue_link(case.entry.cluster_queue), queue_link(step.cluster_queue)
    priority = case.workload.priority
    if step.rule == "InClusterQueue":
        if step.priority == priority:
            return f"both are in {ours} with priority {priority:,}, and LowerOrNewerEqualPriority lets the older win"
        return f"priority {priority:,} beats {step.priority:,} within ClusterQueue {ours}"
    if step.rule == "InCohortFairSharing":
        return f"under fair sharing {_compared(step)}"
    if step.rule == "InCohortReclaimWhileBorrowing":
        return (
            f"{theirs} borrows, and the borrowWithinCohort of {ours} lets priority {priority:,} beat {step.priority:,}"
        )
    return f"{theirs} {_overdraft(case, step)}, and {ours} reclaims borrowed quota"


def _overdraft(case: Case, step: SearchStep) -> str:
    model, search = case.scene.situation.kueue.model, search_of(case)
    queue = model.queues[step.cluster_queue]
    for flavor, resource in sorted(search.short if search else (), key=lambda slot: scarce_first(slot[1])):
        slot = model.slot(flavor, resource)
        if queue.usage[slot] > queue.nominal[slot]:
            return (
                f"uses {in_words(resource, queue.usage[slot])} on a nominal "
                f"quota of {figure(resource, queue.nominal[slot])}"
            )
    return "is borrowing"


def decisive_step(search: SearchNote, victim: str) -> SearchStep | None:
    return next((step for step in reversed(search.steps) if step.workload == victim and step.action == "taken"), None)


def why_this_one(case: Case, search: SearchNote, step: SearchStep) -> str:
    """Why it, of all that were allowed."""
    taken = [each for each in search.steps if each.action == "taken" and (search.fair or each.attempt == step.attempt)]
    earlier = [each.workload for each in taken[: taken.index(step)]]
    order = "from the queue with the highest share" if search.fair else "from other queues before the preemptor's own"
    if case.scene.situation.kueue.model.queues[step.cluster_queue].shares_by_usage:
        order += ", from the LocalQueue with the most recent usage"
    place = f"came after {case.names.listed(earlier)}" if earlier else "came first"
    text = (
        f"Victims are taken {order}, lowest priority first, then most recently admitted. "
        f"With priority {step.priority:,}, it {place}"
    )
    neighbour = next((each for each in _unreached(case, search) if each.queue.name == step.cluster_queue), None)
    if neighbour is None:
        return f"{text}."
    if neighbour.priority != step.priority:
        edge = f"has priority {neighbour.priority:,}"
    elif lead := case.scene.workload(step.workload).reserved_at - neighbour.workload.reserved_at:
        edge = f"was admitted {duration(abs(lead))} {'earlier' if lead > 0 else 'later'}"
    else:
        edge = "is its equal in both, so their UIDs decide"
    return f"{text}; next in its queue is {case.names(neighbour.workload.key)}, which {edge}."


def _unreached(case: Case, search: SearchNote) -> list[Holding]:
    """The holders of what is short that a search never came to, because it had found enough."""
    seen = {step.workload for step in search.steps}
    slots = [case.scene.situation.kueue.model.slot(*slot) for slot in search.short]
    holders = [each for queue in case.queue.tree.queues for each in queue.holders] if search.victims else []
    return [each for each in holders if each.workload.key not in seen and each.usage.touches(slots)]


def fill_back_warnings(case: Case) -> list[str]:
    return [
        f"Fill-back returned {case.names.listed(case.entry.spared or [])}, which raised the preemptor's share from "
        f"{share(each.compared_share)} to {share(each.preemptor_share)}, "
        f"against {share(each.victim_share)} for the side of "
        f"{case.names(each.victim)}. That victim no longer meets the fair-sharing rule, and Kueue does not check again."
        for each in (case.entry.unjustified or ())[:3]
    ]


def search_section(case: Case, title: str = "Search for victims", folded: bool = False) -> list[Section]:
    search = search_of(case)
    if search is None or not search.steps:
        return []
    slots = dict.fromkeys(search.short if _lacks_quota(case) else ())
    short = listed(f"{unit(resource)} in {flavor}" for flavor, resource in slots) or "room on the nodes"
    blocks: list[Block] = [
        Text(f"{'Fair-sharing' if search.fair else 'Classic'} preemption, to free {short}.", quiet=True)
    ]
    if any(step.rule in ("share", "InCohortFairSharing") for step in search.steps):
        blocks.append(Text(WHAT_A_SHARE_IS, quiet=True))
    lines = _moves(case, search)
    if len(lines) > MOST_STEPS:
        half = MOST_STEPS // 2
        lines = [*lines[:half], f"{len(lines) - MOST_STEPS:,} more steps.", *lines[-half:]]
    if lines:
        blocks.append(Items(lines, ordered=True))
    if rest := [each.workload.key for each in _unreached(case, search)]:
        blocks.append(Text(f"The search ended before it came to {case.names.listed(rest, MOST_NAMED)}."))
    if out := _by_rule(case, [step for step in search.steps if step.action == "out"]):
        blocks += [Text("Never candidates:", quiet=True), Items([_group_line(case, search, steps) for steps in out])]
    return [Section(title, blocks, folded)]


def _moves(case: Case, search: SearchNote) -> list[str]:
    lines: list[str] = []
    moves = [step for step in search.steps if step.action != "out"]
    attempts = [list(steps) for _, steps in groupby(moves, lambda step: step.attempt)]
    for steps in attempts:
        if len(attempts) > 1:
            tried = {"borrowing": "Trying with leave to borrow.", "not-borrowing": "Trying without borrowing."}
            lines.append(tried.get(steps[0].attempt, f"Trying the strategy {steps[0].attempt}."))
        for (action, *_), run in groupby(steps, lambda step: (step.action, step.rule, step.node, step.share_after)):
            alike = list(run)
            lines += (
                [_group_line(case, search, alike)]
                if action == "passed"
                else [_move(case, search, step) for step in alike]
            )
    return lines


def _move(case: Case, search: SearchNote, step: SearchStep) -> str:
    name = case.names(step.workload)
    if step.action == "spared":
        return f"Fill-back returns {name}: there is room without evicting it."
    if step.action == "kept":
        return f"Fill-back tries {name}, which has to go."
    facts = ", ".join(filter(None, [_size(case, search, [step.workload]), f"priority {step.priority:,}"]))
    shares = ""
    if step.rule != "InCohortFairSharing" and step.share_before != step.share_after and step.share_before is not None:
        shares = (
            f" The share of {node_link(step.node)} falls from "
            f"{share(step.share_before)} to {share(step.share_after or 0)}."
        )
    return (
        f"Takes {name} ({facts}): {why_victim(case, step)}.{shares} "
        f"{'Now it fits.' if step.fits else 'Not enough yet.'}"
    )


def _group_line(case: Case, search: SearchNote, steps: list[SearchStep]) -> str:
    names = case.names.listed([step.workload for step in steps], MOST_NAMED)
    return sentence(f"{'Passes over ' if steps[0].action == 'passed' else ''}{names}: {_refusal(case, search, steps)}")


def _compared(step: SearchStep) -> str:
    """The fair-sharing strategy's test, with its numbers."""
    ours, theirs, passed = node_link(step.preemptor_node), node_link(step.node), step.action == "taken"
    mine, before, after = (share(each or 0) for each in (step.preemptor_share, step.share_before, step.share_after))
    is_final = step.attempt == FINAL_SHARE
    is_infinite = (step.share_after if is_final else step.share_before) == "inf"
    if is_infinite and step.preemptor_share == "inf":
        if is_final:
            test = f"{'no more' if passed else 'more'} than {theirs} is left with"
        else:
            test = f"{'less' if passed else 'no less'} than {theirs} does now"
        return f"{ours} and {theirs} both have weight 0 and an infinite share, and {ours} would borrow {test}"
    if is_final:
        test = f"and {theirs} would {'still have' if passed else 'be left with only'} {after} (now {before})"
    elif passed:
        test = f"while {theirs} has {'an infinite one' if is_infinite else before}"
    else:
        test = f"the same as {theirs}" if mine == before else f"while {theirs} has only {before}"
    return f"{ours} would have a share of {mine} once it is admitted, {test}"


def _refusal(case: Case, search: SearchNote, steps: list[SearchStep]) -> str:
    """The rule that keeps these from being victims."""
    step, preemption, priority = steps[0], case.queue.spec.preemption, case.workload.priority
    own = _is_own(case, step)
    policy = (
        f"withinClusterQueue: {preemption.within_cluster_queue}"
        if own
        else f"reclaimWithinCohort: {preemption.reclaim_within_cohort}"
    )
    if step.rule == "share":
        return f"under fair sharing {_compared(step)}"
    if step.rule == "policy-never":
        return f"{case.queue_title} has {policy}"
    if step.rule == "priority":
        lowest = min(each.priority for each in steps)
        whom = "workload in its own queue" if own else "workload that borrows"
        may_be_newer = own and preemption.within_cluster_queue != "LowerPriority" and lowest == priority
        newer = ", or the same and is newer" if may_be_newer else ""
        other = "other " if any(each.action == "taken" and _is_own(case, each) == own for each in search.steps) else ""
        return f"no {other}{whom} has a priority below its {priority:,}{newer} ({policy})"
    if step.rule == "within-quota":
        nodes = list(dict.fromkeys(each.node for each in steps))
        took_some = step.action == "passed" and any(each.action == "taken" for each in search.steps)
        then = "by then " if took_some else ""
        if len(nodes) == 1:
            return f"{node_title(nodes[0])} is {then}within its own quota, which protects it whatever the priority"
        return f"their {len(nodes):,} queues or cohorts are {then}within their own quota, which protects them"
    if step.rule == "would-borrow":
        return f"it would have to borrow {_borrowed(case)}, and {borrowing_rule(case)}"
    if step.rule == "queue-inactive":
        return f"ClusterQueue {listed(dict.fromkeys(queue_link(each.cluster_queue) for each in steps))} is inactive"
    keys = [each.workload for each in steps]
    return f"{verb(keys, 'it holds', 'they hold')} none of what is short"


def borrowing_rule(case: Case) -> str:
    """What forbids this queue to preempt in order to borrow."""
    rule = case.queue.spec.preemption.borrow_within_cohort
    if case.is_fair:
        return "reclaimWithinCohort: Never forbids preempting while borrowing"
    if rule.policy == "Never":
        return "borrowWithinCohort: Never forbids preempting while borrowing"
    threshold = rule.max_priority_threshold
    ceiling = "" if threshold is None else f" and at most the maxPriorityThreshold of {threshold:,}"
    return f"borrowWithinCohort allows that only against a priority below its {case.workload.priority:,}{ceiling}"


def _borrowed(case: Case) -> str:
    return amounts(
        {each.resource: to_borrow(each) for trial in case.chosen or case.failed_scan for each in trial.resources}
    )


def _is_own(case: Case, step: SearchStep) -> bool:
    return step.cluster_queue == case.entry.cluster_queue


def _last_words(search: SearchNote) -> list[SearchStep]:
    """Each workload's last step."""
    return list({step.workload: step for step in search.steps}.values())


def _by_rule(case: Case, steps: list[SearchStep]) -> list[list[SearchStep]]:
    groups: dict[tuple[str, bool], list[SearchStep]] = {}
    for step in steps:
        groups.setdefault((step.rule, _is_own(case, step)), []).append(step)
    return list(groups.values())


def _holds_what_is_short(case: Case, search: SearchNote, step: SearchStep) -> bool:
    return not case.scene.holds(step.workload).keys().isdisjoint(search.short)


def _size(case: Case, search: SearchNote, keys: list[str]) -> str:
    """What these hold of the scarcest resource that is sought."""
    for slot in sorted(search.short, key=lambda slot: scarce_first(slot[1])):
        if total := sum(case.scene.holds(key).get(slot, 0) for key in keys):
            return in_words(slot[1], total)
    return ""


def victims_in_words(case: Case, search: SearchNote) -> str:
    """`ranker (6 GPUs)`, or `5 workloads (20 GPUs)`."""
    keys = list(case.entry.targets or ())
    size = _size(case, search, keys)
    return (case.names.listed(keys) if len(keys) <= 3 else counted(len(keys), "workload")) + (
        f" ({size})" if size else ""
    )
