"""The answer for each outcome of a head: one clause that follows its name, and a few notes."""

from dataclasses import dataclass, field

from scheduler_core.analysis.explain import domains, order, quota, victims
from scheduler_core.analysis.explain.blocked import blocked_by
from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.quotas import by_slot, totals
from scheduler_core.causes import (
    AboveLimitRange,
    AdmissionBlocked,
    BelowLimitRange,
    NamespaceMismatch,
    VictimsOverlap,
    parts_of,
)
from scheduler_core.objects.meta import LabelSelector
from scheduler_core.objects.quantity import amount
from scheduler_core.text import causes
from scheduler_core.text.document import Section
from scheduler_core.text.links import node_title, queue_link
from scheduler_core.text.wording import (
    amounts,
    counted,
    figure,
    in_flavors,
    in_words,
    is_device,
    listed,
    scarce_first,
    sentence,
)
from scheduler_core.trace.evidence import VERDICTS, FlavorTrial

TIE = (
    "Kueue picks by map order here, between choices that are equally legal, so a real cluster may decide "
    "otherwise from one run to the next. This replay picks by name."
)


@dataclass
class EntryReason:
    clause: str
    notes: list[str] = field(default_factory=list)


def verdict(case: Case) -> EntryReason:
    found = {
        "admitted": _admitted,
        "preempting": _preempting,
        "no-candidates": _no_candidates,
        "no-fit": _no_fit,
        "skipped": _skipped,
        "deferred": _deferred,
        "rejected": _rejected,
    }[case.entry.outcome](case)
    found.notes[:0] = _min_count(case)
    found.notes += _stale_charge(case) + ([TIE] if case.entry.tie else []) + _of_its_release(case)
    return found


def clause(case: Case) -> str:
    """The verdict's clause, with a verb whatever the outcome."""
    return f"{'is admitted with ' if case.entry.outcome == 'admitted' else ''}{verdict(case).clause}"


def if_tried(case: Case) -> str:
    """What a waiting workload would get as the only head, to follow its name."""
    if case.entry.outcome == "admitted":
        return "would go to the marked nodes if it were tried now"
    if case.entry.outcome == "preempting":
        return f"would go to the marked nodes once {case.names.listed(case.entry.targets or ())} had stopped"
    return f"waits: it {clause(case)}"


def evidence(case: Case) -> list[Section]:
    outcome, trial = case.entry.outcome, short_trial(case)
    sections = [
        *domains.failure_section(case),
        *quota.flavors_section(case),
        *victims.search_section(case, folded=outcome in ("skipped", "no-fit")),
        *domains.placed(case.entry.pod_sets or ()),
        *order.order_section(case, folded=outcome != "skipped"),
    ]
    if trial is not None and outcome != "admitted":
        sections += quota.holders_section(case, trial.flavor, quota.lacking(trial)[0].resource)
    return sections


def short_trial(case: Case) -> FlavorTrial | None:
    """The flavor whose shortage of quota decided."""
    short = [trial for trial in case.failed_scan or case.chosen if quota.lacking(trial)]
    if case.failed_scan:
        return min(short, key=lambda trial: quota.is_too_big(quota.lacking(trial)[0]), default=None)
    worst = min(short, key=lambda trial: VERDICTS.index(trial.verdict), default=None)
    # A pod set's trial counts what the sets before it took of the flavor, so the last one speaks for the whole job.
    return worst and next(
        each for each in reversed(short) if (each.flavor, each.verdict) == (worst.flavor, worst.verdict)
    )


def need(case: Case) -> str:
    """Why it cannot simply be admitted: quota, or else topology."""
    if trial := short_trial(case):
        return quota.shortage(trial)
    failure = case.no_room("now")
    return f"has the quota, but {domains.no_room(case, failure)}" if failure else "does not fit"


def _admitted(case: Case) -> EntryReason:
    """Its clause has no verb: it follows "with" or "holds"."""
    grants = case.entry.pod_sets or ()
    clause = in_flavors(by_slot(grants))
    borrowed = {each.resource: quota.to_borrow(each) for trial in case.chosen for each in trial.resources}
    if any(borrowed.values()) and case.queue.parent is not None:
        clause += f", borrowing {amounts(borrowed)} from {node_title(case.queue.parent.id)}"
    else:
        clause += f", within the nominal quota of {case.queue_title}"
    notes = [_passed_over(case, scan) for scan in case.scans if len(scan) > 1]
    asked, given = sum(each.count for each in case.workload.demand.charge.pod_sets), sum(each.count for each in grants)
    if given < asked:
        whole = next((trial for trial in case.note.attempts[0].flavors if quota.lacking(trial)), None)
        why = f": with all of them it {quota.shortage(whole)}" if whole else ""
        notes.insert(0, f"It gets {given:,} of its {asked:,} pods, as its minCount allows{why}.")
    return EntryReason(clause, list(dict.fromkeys(notes)) + quota.cohort_quota(case.chosen))


def _passed_over(case: Case, scan: list[FlavorTrial]) -> str:
    """Why this flavor."""
    reasons = [
        f"would have to borrow in flavor {trial.flavor} (whenCanBorrow: TryNextFlavor)"
        if trial.verdict == "fit"
        else quota.objection(case, trial)
        for trial in scan
        if not trial.chosen
    ]
    chosen = next(trial for trial in scan if trial.chosen)
    whose = f"Pod set {listed(chosen.pod_sets)}" if len(case.workload.demand.pod_sets) > 1 else "It"
    return sentence(f"{whose} gets flavor {chosen.flavor} because it {'; it '.join(reasons[:3])}")


def _preempting(case: Case) -> EntryReason:
    search, targets = case.attempt.search, list(case.entry.targets or ())
    assert search is not None
    whom = victims.victims_in_words(case, search)
    if all(case.scene.playhead.workloads[key].phase == "evicting" for key in targets):
        return EntryReason(
            f"{need(case)}, and waits for {whom} to stop",
            ["Evicted workloads keep their quota until their pods are gone."],
        )
    steps = [step for key in targets if (step := victims.decisive_step(search, key))]
    rules = list({step.rule: step for step in reversed(steps)}.values())[::-1]
    notes = [
        sentence(f"it takes {case.names(step.workload)} because {victims.why_victim(case, step)}") for step in rules[1:]
    ]
    clause = f"{need(case)}, so it preempts {whom}: {victims.why_victim(case, rules[0])}"
    return EntryReason(clause, notes + victims.fill_back_warnings(case))


def _no_candidates(case: Case) -> EntryReason:
    search = victims.search_of(case)
    assert search is not None
    why, others = victims.why_nobody(case, search)
    notes = others[:3]
    trial = short_trial(case)
    is_any_free = trial is None or quota.lacking(trial)[0].levels[0].available > 0
    if case.note.set_aside and is_any_free and len(case.queue.tree.queues) > 1:
        flavor, resource, size = min(case.note.set_aside, key=lambda each: scarce_first(each[1]))
        notes.append(
            f"In a cycle that tries it, Kueue reserves {in_flavors({(flavor, resource): size})} for it, "
            "so the workloads after it in that cycle cannot have them."
        )
    return EntryReason(f"{need(case)}; it {why}", _own_quota(case) + notes + _other_flavors(case))


def _own_quota(case: Case) -> list[str]:
    """For those who wonder where their own quota went."""
    trial = short_trial(case)
    if trial is None or quota.to_borrow(resource := quota.lacking(trial)[0]):
        return []
    name, own = resource.resource, resource.levels[0]
    return [
        f"{case.queue_title} uses {figure(name, own.used)} of its nominal "
        f"{in_words(name, own.nominal)}, so others have borrowed what it needs."
    ]


def _other_flavors(case: Case) -> list[str]:
    decided = short_trial(case)
    others = [
        trial for scan in case.scans if any(each is decided for each in scan) for trial in scan if trial is not decided
    ]
    reasons = [quota.objection(case, trial) for trial in others if trial.verdict != "fit"]
    return (
        [sentence(f"the other flavors that were tried do not help now: it {'; it '.join(reasons[:3])}")]
        if reasons
        else []
    )


def _no_fit(case: Case) -> EntryReason:
    if not case.failed_scan:
        failure = case.no_room("empty") or case.no_room("now")
        if failure is None:
            return EntryReason(f"cannot be given flavors: {case.entry.message or 'it has no pod sets'}")
        if not failure.leaf_count:
            return EntryReason(domains.no_room(case, failure))
        short = short_trial(case)
        notes = [f"It is short of quota too: it {quota.shortage(short)}."] if short else []
        return EntryReason(
            f"{'' if short else 'has the quota, but '}{domains.no_room(case, failure)}, even with no workload running",
            notes,
        )
    trial = short_trial(case)
    if trial is None:
        return EntryReason("; it ".join(quota.objection(case, each) for each in case.failed_scan[:3]))
    resource = quota.lacking(trial)[0]
    if quota.is_too_big(resource):
        return EntryReason(quota.shortage(trial), [*_outlook(case.at_min_count or case), *_other_flavors(case)])
    borrowed = {each.resource: quota.to_borrow(each) for each in quota.lacking(trial) if each.may_not_preempt}
    owned = {
        each.resource: quota.wanted(each)
        for each in trial.resources
        if not quota.to_borrow(each) and is_device(each.resource)
    }
    if any(owned.values()):
        clause = (
            f"has its {amounts(owned)} within the nominal quota of {case.queue_title}, "
            f"but must borrow {amounts(borrowed)}, which the cohort cannot spare"
        )
    else:
        nominal = figure(resource.resource, resource.levels[0].nominal)
        clause = f"{quota.shortage(trial)}; on the nominal quota of {nominal} of {case.queue_title} it must borrow"
    return EntryReason(f"{clause}, and {victims.borrowing_rule(case)}", _other_flavors(case))


def _outlook(case: Case) -> list[str]:
    """For one that is too big for its queue, at its least size."""
    if case.entry.memory is not None and case.entry.memory.resume is not None:
        return ["Its earlier flavors were tried in its last turn, and will be again."]
    trial = short_trial(case) if case.failed_scan else None
    if trial is None or not quota.is_too_big(resource := quota.lacking(trial)[0]):
        return []
    # An earlier pod set may get another flavor on another day.
    may_change = resource.requested <= resource.levels[0].capacity and len(case.failed_scan) > 1
    return [] if may_change else ["No amount of waiting or preemption changes that."]


def _min_count(case: Case) -> list[str]:
    least = case.at_min_count if case.entry.outcome in ("no-fit", "no-candidates") else None
    if least is None:
        return []
    return [f"Its minCount does not help now: with {counted(sum(least.attempt.counts), 'pod')} it {need(least)}."]


def _skipped(case: Case) -> EntryReason:
    if isinstance(case.entry.cause, AdmissionBlocked):
        opening = f"{need(case)}, and" if short_trial(case) or case.no_room("now") else "fits, but"
        return EntryReason(f"{opening} {blocked_by(case.names, case.entries)}")
    if isinstance(case.entry.cause, VictimsOverlap):
        claimed = case.note.overlap
        earlier = [each.workload for each in case.entries if not set(each.targets or ()).isdisjoint(claimed)]
        return EntryReason(
            f"would preempt {case.names.listed(claimed)}, but {_went_first(case, earlier)} and chose the same victims"
        )
    if not case.note.lost:
        return EntryReason("fitted when the cycle began, but an earlier head took the nodes that it was to have")
    flavor, resource, asked, left = min(case.note.lost, key=lambda each: scarce_first(each[1]))
    takers = order.takers(case, {(flavor, resource)})
    first = _went_first(case, [each.workload for each in takers])
    notes = []
    for each in [each for each in takers if each.outcome == "no-candidates"][:1]:
        is_strict = case.scene.situation.kueue.model.queues[each.cluster_queue].pending.strict
        again = (
            f" Its ClusterQueue {queue_link(each.cluster_queue)} is StrictFIFO, "
            "so it holds the idle quota in every cycle."
            if is_strict
            else ""
        )
        notes.append(
            f"{case.names(each.workload)} cannot be admitted itself, but Kueue sets quota aside for such a head.{again}"
        )
    leaves = figure(resource, left) if left else "none"
    return EntryReason(
        f"needs {in_words(resource, asked)} in flavor {flavor} and would have fitted, but {first} and left {leaves}",
        notes,
    )


def _went_first(case: Case, keys: list[str]) -> str:
    why = order.why_earlier(case, keys[0]) if len(keys) == 1 else ""
    return f"{case.names.listed(keys) or 'another head'} went first{f' ({why})' if why else ''}"


def _deferred(case: Case) -> EntryReason:
    claimed = [
        key for each in order.rivals(case) if (each.order or 0) < (case.entry.order or 0) for key in each.targets or ()
    ]
    return EntryReason(
        f"will fit once an earlier head's victims are gone ({case.names.listed(claimed)}), so it preempts nobody itself"
    )


def _rejected(case: Case) -> EntryReason:
    namespace = case.workload.namespace
    if isinstance(case.entry.cause, NamespaceMismatch):
        selector = case.queue.spec.namespace_selector
        if selector is None:
            return EntryReason(
                f"is turned away because {case.queue_title} has no namespaceSelector, and so admits no namespace"
            )
        return EntryReason(
            f"is in namespace {namespace}, which does not match the "
            f"namespaceSelector of {case.queue_title} ({_spelt(selector)})"
        )
    return EntryReason(causes.clause(case.entry.cause), _limit_ranges(case))


def _spelt(selector: LabelSelector) -> str:
    terms = [f"{key}={value}" for key, value in selector.match_labels.items()]
    terms += [f"{each.key} {each.operator} {', '.join(each.values)}".strip() for each in selector.match_expressions]
    return "; ".join(terms)


def _limit_ranges(case: Case) -> list[str]:
    """The bounds that the cause speaks of, and gives no numbers for."""
    notes = []
    for key, limit in case.limit_ranges:
        for bound, sizes, kind in (("max", limit.max, AboveLimitRange), ("min", limit.min, BelowLimitRange)):
            breached = {name for each in parts_of(case.entry.cause, kind) for name in each.resources}
            for name in (name for name in sizes if name in breached):
                allowed = in_words(name, amount(name, sizes[name]))
                has = _extreme(case, name, bound == "max") if limit.type == "Container" else ""
                notes.append(f"LimitRange {key} sets a {bound} of {allowed} for each {limit.type}{has}.")
    return notes[:3]


def _extreme(case: Case, resource: str, highest: bool) -> str:
    pods = [each.template.spec for each in case.workload.demand.pod_sets]
    sizes = [
        (amount(resource, values[resource]), kind)
        for container in (each for pod in pods for each in pod.init_containers + pod.containers)
        for kind, values in (("request", container.resources.requests), ("limit", container.resources.limits))
        if resource in values
    ]
    if not sizes:
        return ""
    size, kind = max(sizes) if highest else min(sizes)
    return f", and one of its containers has a {kind} of {figure(resource, size)}"


def _of_its_release(case: Case) -> list[str]:
    """What would look like a slip in the numbers to someone who knows a later release."""
    settings, notes = case.scene.situation.kueue.model.settings, []
    if case.entry.panics:
        notes.append("This release of Kueue would crash while it looks for victims here. Later ones decide as shown.")
    if settings.fair_sharing and not settings.exact_shares and case.entry.outcome in ("preempting", "no-candidates"):
        notes.append("This release of Kueue rounds shares down, and takes all borrowers of weight 0 for equal.")
    return notes


def _stale_charge(case: Case) -> list[str]:
    memory = case.entry.memory
    if memory is None or memory.stale_requests is None or memory.current_requests is None:
        return []
    stale, current = totals(memory.stale_requests), totals(memory.current_requests)
    differing = [name for name in stale | current if stale.get(name) != current.get(name)]
    charged, true = (amounts({name: sizes.get(name, 0) for name in differing}) for sizes in (stale, current))
    return [f"Its charge is stale: Kueue still counts {charged}, although it now needs {true}."]
