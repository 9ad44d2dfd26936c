"""Small changes that the evidence suggests might admit a workload. `remedies` tries them."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from scheduler_core.analysis.explain import domains, quota, verdicts, victims
from scheduler_core.analysis.explain.case import Case
from scheduler_core.analysis.explain.trials import Trials
from scheduler_core.causes import (
    AboveLimitRange,
    AffinityMismatch,
    LevelMissing,
    NamespaceMismatch,
    UntoleratedTaint,
    parts_of,
)
from scheduler_core.objects.meta import LabelSelector, Resource, ResourceList
from scheduler_core.objects.pods import Container, Node, Toleration
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import BorrowWithinCohort, ClusterQueue, Cohort, ResourceFlavor, ResourceQuota
from scheduler_core.objects.selectors import has_labels
from scheduler_core.objects.workloads import PodSet, Workload
from scheduler_core.text.links import node_title
from scheduler_core.text.wording import counted, figure, in_words, listed
from scheduler_core.trace.evidence import FlavorTrial

MOST_FLAVORS = 2

Idea = tuple[str, list[Resource]]  # A change in words, and the objects that make it.


def ideas(case: Case) -> Iterator[Idea]:
    yield from _limits(case)
    if case.entry.outcome != "preempting":
        yield from _policies(case)
    yield from _requests(case)
    yield from _sizes(case)
    yield from _access(case)


def short_trials(case: Case) -> list[FlavorTrial]:
    decided = verdicts.short_trial(case)
    scan = next((scan for scan in case.scans if any(trial is decided for trial in scan)), [])
    return sorted((trial for trial in scan if quota.lacking(trial)), key=lambda trial: trial is not decided)[
        :MOST_FLAVORS
    ]


def shortfall(trial: FlavorTrial) -> dict[tuple[str, str], int]:
    return {
        (trial.flavor, each.resource): quota.wanted(each) - each.levels[0].available for each in quota.lacking(trial)
    }


def with_more(item: ClusterQueue | Cohort, field: str, extra: dict[tuple[str, str], int]) -> Resource:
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
    for trial in short_trials(case)[:1]:
        extra, resource = shortfall(trial), quota.lacking(trial)[0]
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
                yield words, [with_more(item, limit.replace("L", "_l"), extra)]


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
        if flavor is not None and isinstance(trial.mismatch, UntoleratedTaint):
            keys = list(dict.fromkeys(taint.key for taint in flavor.spec.node_taints))
            had = tuple(each for pod_set in pod_sets for each in pod_set.template.spec.tolerations)
            tolerations = had + tuple(Toleration(key=key, operator="Exists") for key in keys)
            yield (
                f"a toleration for the taint {listed(keys)} of flavor {flavor.key}",
                _with_pod(case, tolerations=tolerations),
            )
    if any(isinstance(trial.mismatch, AffinityMismatch) for trial in ruled_out):
        yield "dropping its node selector and affinity", _with_pod(case, node_selector={}, affinity=None)
    for trial in [each for each in ruled_out if isinstance(each.mismatch, LevelMissing)][:1]:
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


def _sizes(case: Case) -> Iterator[Idea]:
    for resource in filter(None, map(quota.uncovered, case.failed_scan)):
        yield f"asking for no {resource}", _resized(case, resource, None)
    above = {name for each in parts_of(case.entry.cause, AboveLimitRange) for name in each.resources}
    for _, limit in case.limit_ranges if above else ():
        for resource, size in limit.max.items():
            if limit.type == "Container" and resource in above:
                most = amount(resource, size)
                yield f"requests and limits of at most {in_words(resource, most)}", _resized(case, resource, most)


def _resized(case: Case, resource: str, most: int | None) -> list[Resource]:
    """The workload with no more than this in any container, or with none of it."""

    def cap(values: ResourceList) -> ResourceList:
        if most is None or resource not in values:
            return {name: size for name, size in values.items() if name != resource}
        return values | {resource: spell(resource, min(most, amount(resource, values[resource])))}

    def capped(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(
                each,
                resources=replace(
                    each.resources, requests=cap(each.resources.requests), limits=cap(each.resources.limits)
                ),
            )
            for each in containers
        )

    def edit(pod_set: PodSet) -> PodSet:
        pod = pod_set.template.spec
        pod = replace(pod, containers=capped(pod.containers), init_containers=capped(pod.init_containers))
        return replace(pod_set, template=replace(pod_set.template, spec=pod))

    return _edited(case, edit)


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
    if queue is not None and isinstance(case.entry.cause, NamespaceMismatch):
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
