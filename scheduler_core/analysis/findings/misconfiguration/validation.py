"""Objects that Kueue's webhooks or API rules would reject. They are replayed as given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction

from scheduler_core.analysis.facts import InvalidObjectFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.kueue.topology.tree import HOSTNAME
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Quantity, Resource
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import ClusterQueue, Cohort, ResourceFlavor, ResourceQuota, Topology
from scheduler_core.objects.workloads import PodSet
from scheduler_core.text.wording import first_few, listed

MAX_POD_SETS = 18
_STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")


def find(replayed: Replayed) -> Iterator[Finding]:
    objects = replayed.objects
    checked: list[tuple[Resource, Iterable[str]]] = [
        *((each, _configuration(each)) for each in objects.versions(Configuration)),
        *((each, _cluster_queue(each)) for each in objects.versions(ClusterQueue)),
        *((each, _quotas(each, bool(each.spec.parent_name))) for each in objects.versions(Cohort)),
        *((each, _flavor(each)) for each in objects.versions(ResourceFlavor)),
        *((each, _topology(each)) for each in objects.versions(Topology)),
    ]
    faulty = {(item.kind, item.key): found for item, problems in checked if (found := list(dict.fromkeys(problems)))}
    for (kind, key), found in faulty.items():
        yield _finding(f"{kind} {key}".strip(), found, [f"{kind}/{key}"], [])
    alike: dict[tuple[str, ...], set[str]] = {}
    for workloads in objects.by_shape:
        if found := list(_pod_sets(workloads[0].spec.pod_sets)):
            alike.setdefault(tuple(found), set()).update(each.key for each in workloads)
    for problems, keys in alike.items():
        yield _finding(f"the Workload of {replayed.names(sorted(keys))}", list(problems), [], sorted(keys))


def _finding(subject: str, problems: list[str], objects: list[str], workloads: list[str]) -> Finding:
    more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
    return Finding(
        "misconfiguration",
        None,
        workloads,
        f"Kueue would reject {subject}: {problems[0]}{more}. It is replayed as given.",
        title=f"Kueue would reject {subject}",
        evidence=first_few([f"{problem}." for problem in problems[1:]]),
        facts=InvalidObjectFacts(cause="invalid", objects=objects, problems=problems),
        source="input",
    )


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _is_negative(quantity: Quantity | None) -> bool:
    return quantity is not None and parse_quantity(quantity) < 0


def _configuration(configuration: Configuration) -> Iterator[str]:
    strategies = configuration.fair_sharing.preemption_strategies if configuration.fair_sharing else ()
    if strategies not in ((), _STRATEGIES, _STRATEGIES[:1], _STRATEGIES[1:]):
        yield f"preemptionStrategies must be {_STRATEGIES[0]}, {_STRATEGIES[1]}, or both in that order"
    resources = configuration.resources
    for name in _repeated(rule.input for rule in resources.transformations):
        yield f"resource {name} is the input of more than one transformation"
    for name in _repeated(name for mapping in resources.device_class_mappings for name in mapping.device_class_names):
        yield f"DeviceClass {name} is mapped more than once"


def _cluster_queue(queue: ClusterQueue) -> Iterator[str]:
    spec, fungibility = queue.spec, queue.spec.flavor_fungibility
    yield from _quotas(queue, bool(spec.cohort_name))
    if spec.preemption.reclaim_within_cohort == "Never" and spec.preemption.borrow_within_cohort.policy != "Never":
        yield "borrowWithinCohort needs a reclaimWithinCohort other than Never"
    if fungibility.preference and {fungibility.when_can_borrow, fungibility.when_can_preempt} != {"TryNextFlavor"}:
        yield "flavorFungibility.preference needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor"
    flavors = set(spec.flavor_names)
    for check in spec.admission_checks_strategy.admission_checks:
        for name in sorted(set(check.on_flavors) - flavors):
            yield f"admission check {check.name} is for flavor {name}, which the queue does not have"
    for rule in spec.namespace_selector.match_expressions if spec.namespace_selector else ():
        if rule.operator in ("Gt", "Lt") or (rule.operator in ("In", "NotIn")) != bool(rule.values):
            yield f"namespaceSelector has {rule.key} {rule.operator} [{', '.join(rule.values)}], which is no valid test"


def _quotas(owner: ClusterQueue | Cohort, has_parent: bool) -> Iterator[str]:
    groups, weight = owner.spec.resource_groups, parse_quantity(owner.spec.fair_sharing.weight)
    if weight and weight <= Fraction(1, 10**9):
        yield f"fairSharing.weight is {owner.spec.fair_sharing.weight}, and must be 0 or above 1n"
    for name in _repeated(name for group in groups for name in group.covered_resources):
        yield f"resource {name} is covered more than once"
    for name in _repeated(flavor.name for group in groups for flavor in group.flavors):
        yield f"flavor {name} is listed more than once"
    for group in groups:
        if not group.covered_resources or not group.flavors:
            yield "a resource group needs at least one covered resource and one flavor"
        for flavor in group.flavors:
            if (names := tuple(quota.name for quota in flavor.resources)) != group.covered_resources:
                yield (
                    f"flavor {flavor.name} has quota for {listed(names, 8) or 'nothing'}, but must follow "
                    f"coveredResources, in order: {listed(group.covered_resources, 8) or 'nothing'}"
                )
            for quota in flavor.resources:
                yield from _quota(quota, flavor.name, isinstance(owner, ClusterQueue), has_parent)


def _quota(quota: ResourceQuota, flavor: str, is_queue: bool, has_parent: bool) -> Iterator[str]:
    place = f"of {quota.name} in flavor {flavor}"
    limits = {"borrowingLimit": quota.borrowing_limit, "lendingLimit": quota.lending_limit}
    for field, value in {"nominalQuota": quota.nominal_quota, **limits}.items():
        if _is_negative(value):
            yield f"the {field} {place} is negative"
        if field in limits and value is not None and not has_parent:
            yield f"the {field} {place} needs a {'cohort' if is_queue else 'parent'}"
    lent = quota.lending_limit
    if is_queue and lent is not None and parse_quantity(lent) > parse_quantity(quota.nominal_quota):
        yield f"the lendingLimit {place} is {lent}, above the nominalQuota of {quota.nominal_quota}"


def _flavor(flavor: ResourceFlavor) -> Iterator[str]:
    if flavor.spec.topology_name and not flavor.spec.node_labels:
        yield "a flavor with a topologyName needs at least one of nodeLabels"
    for taint in flavor.spec.node_taints:
        if not taint.effect:
            yield f"taint {taint.key} has no effect"
    for toleration in flavor.spec.tolerations:
        if toleration.operator == "Exists" and toleration.value:
            yield f"the toleration of {toleration.key} has both a value and the operator Exists"
        if toleration.operator != "Exists" and not toleration.key:
            yield "a toleration with no key needs the operator Exists"


def _topology(topology: Topology) -> Iterator[str]:
    labels = [level.node_label for level in topology.spec.levels]
    if not labels:
        yield "it has no levels"
    for label in _repeated(labels):
        yield f"level {label} is listed more than once"
    if HOSTNAME in labels[:-1]:
        yield f"{HOSTNAME} can only be the lowest level"


def _pod_sets(pod_sets: tuple[PodSet, ...]) -> Iterator[str]:
    if not 1 <= len(pod_sets) <= MAX_POD_SETS:
        yield f"it has {len(pod_sets)} pod sets, and must have 1 to {MAX_POD_SETS}"
    if len(pod_sets) > 1:
        yield from (f"two pod sets are named {name}" for name in _repeated(each.name for each in pod_sets))
        if sum(each.min_count is not None for each in pod_sets) > 1:
            yield "only one pod set may have a minCount"
    for pod_set in pod_sets:
        if pod_set.min_count is not None and not 0 < pod_set.min_count <= pod_set.count:
            yield f"the minCount of pod set {pod_set.name} is {pod_set.min_count}, and must be 1 to {pod_set.count}"
        pod = pod_set.template.spec
        for container in pod.init_containers + pod.containers:
            for name, size in (container.resources.limits | container.resources.requests).items():
                if name == "pods":
                    yield f"container {container.name} asks for the resource pods, which is reserved for Kueue"
                elif _is_negative(size):
                    yield f"container {container.name} asks for a negative amount of {name}"
