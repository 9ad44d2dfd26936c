"""What would admit a pending workload.

The evidence suggests a few small changes. Each is made, the scheduler decides again with the
workload as the only head, and the change is undone. Only those that worked are told.
"""

from collections.abc import Callable, Iterator
from itertools import chain

from msgspec.structs import replace

from scheduler_core.analysis.explain import domains, quota, verdicts, victims
from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.explain.document import Block, Items, Section, Text
from scheduler_core.analysis.explain.trials import Trials
from scheduler_core.analysis.explain.words import figure, in_flavors, more, node_title, sentence
from scheduler_core.analysis.findings.wording import counted, listed
from scheduler_core.kueue import messages
from scheduler_core.kueue.evidence import FlavorTrial
from scheduler_core.kueue.queues import Holding
from scheduler_core.objects.meta import LabelSelector, Resource
from scheduler_core.objects.pods import Node, Toleration
from scheduler_core.objects.queues import BorrowWithinCohort, ClusterQueue, Cohort, ResourceFlavor, ResourceQuota
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.quantity import amount, in_words, spell
from scheduler_core.selectors import has_labels

TITLE = "What would admit it"
METHOD = "Each was checked by deciding again, with that change and this workload as the only head."
MOST_FLAVORS = 2
MOST_TRIED_ALONE = 24
MOST_GONE = 256
MOST_TOP_UPS = 4  # A workload with several pod sets shows its shortages one at a time.

Idea = tuple[str, list[Resource]]  # A change in words, and the objects that make it.


def remedies(case: Case, may_combine: bool = True) -> list[str]:
    """Clauses. Where no one change is enough, one that gets it further is paired with a second."""
    trials = Trials(case.scene, case.entry.workload, case.entry.cluster_queue)
    found = [*_departures(case, trials), *_more_quota(case, trials)]
    is_preempting = case.entry.outcome == "preempting"
    halfway: list[Idea] = []
    for words, objects in chain(
        _limits(case), () if is_preempting else _policies(case), _requests(case), _access(case)
    ):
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
        return [f"when {whom} {'has stopped' if all(each.evicted for each in enough[:3]) else 'finishes'}"]
    needed = _fewest(holders, trials.admits_without)
    verb = "have stopped" if all(each.evicted for each in needed) else "finish"
    return [f"when {case.names.listed([each.workload.key for each in needed], 4)} {verb}"]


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


def _short_trials(case: Case) -> list[FlavorTrial]:
    decided = verdicts.short_trial(case)
    scan = next((scan for scan in case.scans if any(trial is decided for trial in scan)), [])
    return sorted((trial for trial in scan if quota.lacking(trial)), key=lambda trial: trial is not decided)[
        :MOST_FLAVORS
    ]


def _missing(trial: FlavorTrial) -> dict[tuple[str, str], int]:
    return {
        (trial.flavor, each.resource): quota.wanted(each) - each.levels[0].available for each in quota.lacking(trial)
    }


def _more_quota(case: Case, trials: Trials) -> Iterator[str]:
    queue = case.scene.find(ClusterQueue, case.queue.name)
    if queue is None:
        return
    for trial in _short_trials(case):
        extra = _missing(trial)
        for _ in range(MOST_TOP_UPS):
            with trials.replacing([_raised(queue, "nominal_quota", extra)]):
                again = trials.case()
                short = verdicts.short_trial(again)
            if again.entry.outcome == "admitted":
                yield f"{in_flavors(extra, more)}, as nominalQuota of {case.queue_title}"
            if again.entry.outcome == "admitted" or short is None:
                break
            extra = extra | {slot: size + extra.get(slot, 0) for slot, size in _missing(short).items()}


def _raised(item: ClusterQueue | Cohort, field: str, extra: dict[tuple[str, str], int]) -> Resource:
    """The queue or cohort with more of one of its quota fields."""

    def raise_one(flavor: str, old: ResourceQuota) -> ResourceQuota:
        size = getattr(old, field)
        if size is None or (flavor, old.name) not in extra:
            return old
        return replace(old, **{field: spell(old.name, amount(old.name, size) + extra[flavor, old.name])})

    groups = tuple(
        replace(
            group,
            flavors=tuple(
                replace(each, resources=tuple(raise_one(each.name, one) for one in each.resources))
                for each in group.flavors
            ),
        )
        for group in item.spec.resource_groups
    )
    return replace(item, spec=replace(item.spec, resource_groups=groups))


def _limits(case: Case) -> Iterator[Idea]:
    for trial in _short_trials(case)[:1]:
        extra, resource = _missing(trial), quota.lacking(trial)[0]
        name, level = resource.resource, quota.binding_level(resource)
        missing = extra[trial.flavor, name]
        limits = [
            (node.id, "lendingLimit", node.lending_limit[case.scene.situation.kueue.model.slot(trial.flavor, name)])
            for node, idle in quota.keepers(case, trial.flavor, name)[:1]
            if idle >= missing
        ]
        if level.borrowing_limit is not None and level is not resource.levels[-1]:
            limits = [(level.node, "borrowingLimit", level.borrowing_limit)]
        for node, limit, size in limits:
            kind, _, key = node.partition("/")
            item = case.scene.find(ClusterQueue, key) if kind == "queue" else case.scene.find(Cohort, key)
            others = ", and likewise for what else is short" if len(extra) > 1 else ""
            if item is not None:
                words = (
                    f"a {limit} of {in_words(name, size + missing)} (now {figure(name, size)}) "
                    f"in {trial.flavor} for {node_title(node)}{others}"
                )
                yield words, [_raised(item, limit.replace("L", "_l"), extra)]


def _policies(case: Case) -> Iterator[Idea]:
    queue, search = case.scene.find(ClusterQueue, case.queue.name), victims.search_of(case)
    if queue is None or not (search or case.failed_scan):
        return
    steps = search.steps if search else []
    if outranking := sorted({step.priority for step in steps if step.rule == "priority"}):
        source = case.scene.situation.sources[case.entry.workload]
        for priority in outranking[:8]:
            raised = replace(source, spec=replace(source.spec, priority=priority + 1))
            if Trials(case.scene, case.entry.workload, queue.key).with_objects(raised).outcome == "preempting":
                yield f"a priority above {priority:,} (now {case.workload.priority:,})", [raised]
                break
    old = queue.spec.preemption
    changes = {}
    if old.within_cluster_queue == "Never":
        changes["withinClusterQueue: LowerPriority"] = replace(old, within_cluster_queue="LowerPriority")
    if case.queue.parent is not None and old.reclaim_within_cohort != "Any":
        changes["reclaimWithinCohort: Any"] = replace(old, reclaim_within_cohort="Any")
    if old.reclaim_within_cohort != "Never" and old.borrow_within_cohort.policy == "Never" and not case.is_fair:
        changes["borrowWithinCohort: LowerPriority"] = replace(
            old, borrow_within_cohort=BorrowWithinCohort(policy="LowerPriority")
        )
    for words, preemption in changes.items():
        yield (
            f"setting {words} on {case.queue_title}",
            [replace(queue, spec=replace(queue.spec, preemption=preemption))],
        )


def _edited(case: Case, edit: Callable[[PodSet], PodSet]) -> list[Resource]:
    source: Workload = case.scene.situation.sources[case.entry.workload]
    return [replace(source, spec=replace(source.spec, pod_sets=tuple(map(edit, source.spec.pod_sets))))]


def _with_pod(case: Case, **fields: object) -> list[Resource]:
    return _edited(
        case, lambda each: replace(each, template=replace(each.template, spec=replace(each.template.spec, **fields)))
    )


def _requests(case: Case) -> Iterator[Idea]:
    """Changes to the workload itself."""
    ruled_out = [trial for trial in case.attempt.flavors if trial.mismatch]
    pod_sets = case.workload.source.spec.pod_sets
    for trial in ruled_out[:4]:
        flavor = case.scene.find(ResourceFlavor, trial.flavor)
        if flavor is not None and trial.mismatch.startswith("untolerated"):
            keys = list(dict.fromkeys(taint.key for taint in flavor.spec.node_taints))
            had = tuple(each for pod_set in pod_sets for each in pod_set.template.spec.tolerations)
            tolerations = had + tuple(Toleration(key=key, operator="Exists") for key in keys)
            yield (
                f"a toleration for the taint {listed(keys)} of flavor {flavor.key}",
                _with_pod(case, tolerations=tolerations),
            )
    if any(trial.mismatch.endswith("node affinity") for trial in ruled_out):
        yield "dropping its node selector and affinity", _with_pod(case, node_selector={}, affinity=None)
    for trial in [each for each in ruled_out if each.mismatch.endswith("requested level")][:1]:
        for label in case.scene.situation.kueue.model.topologies.levels(trial.flavor)[:3]:
            yield f"asking for the level {label}", _edited(case, _requiring(label))
    failure = case.no_room("now") or case.no_room("empty")
    if failure is not None and failure.required:
        yield f"preferring one {domains.level_name(failure.level)} in place of requiring it", _edited(case, _preferring)
    if failure is not None and 0 < failure.room < failure.count:
        fewer = _edited(
            case,
            lambda each: replace(each, count=failure.room, min_count=None) if each.name == failure.pod_set else each,
        )
        yield f"asking for {counted(failure.room, 'pod')} in place of {failure.count:,}", fewer


def _requiring(label: str) -> Callable[[PodSet], PodSet]:
    def edit(pod_set: PodSet) -> PodSet:
        asked = pod_set.topology_request
        if asked is None or not (asked.required or asked.preferred):
            return pod_set
        return replace(
            pod_set,
            topology_request=replace(asked, required=asked.required and label, preferred=asked.preferred and label),
        )

    return edit


def _preferring(pod_set: PodSet) -> PodSet:
    asked = pod_set.topology_request
    if asked is None or asked.required is None:
        return pod_set
    return replace(pod_set, topology_request=replace(asked, required=None, preferred=asked.required))


def _access(case: Case) -> Iterator[Idea]:
    """Changes that let it into the queue, or onto nodes."""
    scene = case.scene
    queue = scene.find(ClusterQueue, case.queue.name)
    if queue is not None and case.entry.message == messages.NAMESPACE_MISMATCH:
        opened = replace(queue, spec=replace(queue.spec, namespace_selector=LabelSelector()))
        yield (
            f"a namespaceSelector on {case.queue_title} that matches {case.workload.namespace}, such as {{}}",
            [opened],
        )
    failure = case.no_room("now") or case.no_room("empty")
    flavor = scene.find(ResourceFlavor, failure.flavor) if failure else None
    if failure is None or flavor is None:
        return
    nodes = [node for node in scene.all(Node) if has_labels(flavor.spec.node_labels, node.metadata.labels)]
    if domains.missing_labels(failure):
        levels = scene.situation.kueue.model.topologies.levels(flavor.key)
        absent = [label for label in levels if any(label not in node.metadata.labels for node in nodes)]
        labelled: list[Resource] = [
            replace(
                node, metadata=replace(node.metadata, labels=dict.fromkeys(absent, node.key) | node.metadata.labels)
            )
            for node in nodes
        ]
        yield f"the label {listed(absent)} on every node of flavor {flavor.key}", labelled
    if cordoned := [node for node in nodes if node.spec.unschedulable]:
        opened_nodes: list[Resource] = [
            replace(node, spec=replace(node.spec, unschedulable=False)) for node in cordoned
        ]
        yield f"uncordoning {listed(node.key for node in cordoned)}", opened_nodes
