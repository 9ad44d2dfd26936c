"""The cluster as Kueue's scheduler sees it: the quota trees, built from the objects, and who holds what."""

from typing import Final

from scheduler_core.causes import QueueFault
from scheduler_core.kueue.cache.queues import CandidatePool, CohortTree, Holding, Queue
from scheduler_core.kueue.cache.quota import QuotaNode, SlotAmounts, Slots
from scheduler_core.kueue.settings import Settings
from scheduler_core.kueue.topology import Topologies
from scheduler_core.kueue.workloads import in_tie_order
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import Namespace
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, Cohort, CohortSpec, LocalQueue, ResourceFlavor
from scheduler_core.objects.selectors import selects
from scheduler_core.trace.frames import PodSetGrant

MULTIKUEUE: Final = "kueue.x-k8s.io/multikueue"
PROVISIONING: Final = "kueue.x-k8s.io/provisioning-request"
_NAME_LABEL: Final = "kubernetes.io/metadata.name"


class Model:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.slots = Slots()
        self.topologies = Topologies(settings)
        self.queues: dict[str, Queue] = {}
        self.ordered: list[Queue] = []  # By name.
        self.by_number: list[Queue] = []  # In the order that stands for Kueue's map order.
        self.trees: dict[str, CohortTree] = {}  # By the id of the root.
        self.routes: dict[str, Queue] = {}  # By LocalQueue, for those that are not stopped.
        self.nodes: list[QuotaNode] = []  # Queues and cohorts, parents first.
        self.flavors: dict[str, ResourceFlavor] = {}
        self.local_queues: dict[str, LocalQueue] = {}
        self.local_usage: dict[str, float] = {}  # For admission fair sharing, by LocalQueue.
        self.uses_topology = False
        self.version = 0  # Grows with each `rebuild`.
        self.moved: dict[str, Queue] = {}  # Queues whose holders changed, until the reader clears it.
        # What searches share, until `forget_searches`.
        self.borrowers: dict[str, list[QuotaNode]] = {}
        self.pools: dict[str, CandidatePool] = {}
        self._cohorts: dict[str, CohortSpec] = {}
        self._checks: dict[str, AdmissionCheck] = {}
        self._namespaces: dict[str, dict[str, str]] = {}

    def put(self, item: Resource) -> bool:
        """Take in an object, to be followed by `rebuild`. True if topology gives cause for a retry."""
        name = item.metadata.name
        if isinstance(item, ClusterQueue):
            if name not in self.queues:
                self.queues[name] = Queue(name, item.spec)
            self.queues[name].configure(item.spec)
            self.queues[name].is_terminating = item.metadata.deletion_timestamp is not None
        elif isinstance(item, Cohort):
            self._cohorts[name] = item.spec
        elif isinstance(item, LocalQueue):
            self.local_queues[item.key] = item
        elif isinstance(item, ResourceFlavor):
            self.flavors[name] = item
        elif isinstance(item, AdmissionCheck):
            self._checks[name] = item
        elif isinstance(item, Namespace):
            self._namespaces[name] = item.metadata.labels
        return self.topologies.apply(item)

    def rebuild(self) -> None:
        """Derive the trees from the objects again. Holders and waiting workloads stay.

        Follows `updateCohortTreeResources`.
        """
        self.version += 1
        self.ordered = [self.queues[name] for name in sorted(self.queues)]
        cohorts = self._cohort_nodes()
        specs = [queue.spec.resource_groups for queue in self.ordered]
        for groups in specs + [self._cohorts[name].resource_groups for name in sorted(self._cohorts)]:
            for flavor in [flavor for group in groups for flavor in group.flavors]:
                for quota in flavor.resources:
                    self.slots.number(flavor.name, quota.name)
        self.uses_topology = self.settings.topology_aware and any(
            self.is_topology_flavor(name) for name in self.flavors
        )

        roots: list[QuotaNode] = []
        looped = self._looped_cohorts()
        for name in in_tie_order(list(cohorts), self.settings.tie_order):
            spec = self._cohorts.get(name, CohortSpec())
            cohorts[name].set_quotas(spec.resource_groups, self.slots, self.settings)
            cohorts[name].weight = float(parse_quantity(spec.fair_sharing.weight))
            _attach(cohorts[name], None if name in looped else cohorts.get(spec.parent_name), roots)
        self._route()
        self.by_number = [self.queues[name] for name in in_tie_order(list(self.queues), self.settings.tie_order)]
        for number, queue in enumerate(self.by_number):
            queue.number = number
            self._prepare(queue, queue.spec.cohort_name in looped)
            _attach(queue, cohorts.get(queue.spec.cohort_name), roots)

        self.nodes, self.trees = [], {}
        for rank, root in enumerate(roots):
            self._grow(CohortTree(root, rank))
        for queue in self.ordered:
            for holding in queue.holders:
                queue.take(holding.usage)

    def forget_searches(self) -> None:
        """Call it when usage has changed."""
        self.borrowers.clear()
        self.pools.clear()

    def is_topology_flavor(self, name: str) -> bool:
        flavor = self.flavors.get(name)
        return flavor is not None and flavor.spec.topology_name is not None

    def slot(self, flavor: str, resource: str) -> int:
        known = len(self.slots.flavors)
        slot = self.slots.number(flavor, resource)
        if slot == known:
            for node in self.nodes:
                node.widen(known + 1)
        return slot

    def usage_of(self, grants: tuple[PodSetGrant, ...]) -> SlotAmounts:
        usage = SlotAmounts()
        for grant in grants:
            for resource, total in grant.requests.items():
                usage.add(self.slot(grant.flavors.get(resource, ""), resource), total)
        return usage

    def occupy(self, holding: Holding) -> None:
        """Follows `addOrUpdateWorkload`."""
        holding.queue.enlist(holding)
        self.moved[holding.queue.name] = holding.queue
        holding.queue.take(holding.usage)
        for usage in holding.domains:
            self.topologies.hold(usage)

    def vacate(self, holding: Holding) -> None:
        """Follows `deleteWorkload`."""
        holding.queue.delist(holding)
        self.moved[holding.queue.name] = holding.queue
        holding.queue.give(holding.usage)
        for usage in holding.domains:
            self.topologies.release(usage)

    def take_away(self, holding: Holding, from_nodes_too: bool) -> None:
        """Within a cycle: free what it holds, until `put_back`. Follows `Snapshot.RemoveWorkload`."""
        holding.queue.give(holding.usage)
        if from_nodes_too:
            for usage in holding.domains:
                self.topologies.remove(usage)

    def put_back(self, holding: Holding, on_nodes_too: bool) -> None:
        """Follows `Snapshot.AddWorkload`."""
        holding.queue.take(holding.usage)
        if on_nodes_too:
            for usage in holding.domains:
                self.topologies.add(usage)

    def misplace_victims(self, queue: Queue, victims: list[Holding], sign: int) -> None:
        """Some releases take (-1) the usage of victims out of the preemptor's queue, and put it back there (1).

        The victims start and end out of their own queues. Follows `ClusterQueueSnapshot.SimulateWorkloadRemoval`.
        """
        if not self.settings.victims_leave_own_queue:
            for holding in victims:
                holding.queue.overdraw(holding.usage, -sign)
                queue.overdraw(holding.usage, sign)

    def recount(self, tree: CohortTree) -> None:
        """Set a tree's usage from its holders."""
        for queue in tree.queues:
            for node in queue.path():
                for slot in range(len(node.usage)):
                    node.overwrite(slot, 0)
        for queue in tree.queues:
            for holding in queue.holders:
                queue.take(holding.usage)

    def _route(self) -> None:
        self.routes = {}
        for queue in self.ordered:
            queue.local_queues = []
        for key in sorted(self.local_queues):
            spec = self.local_queues[key].spec
            if spec.cluster_queue in self.queues:
                self.queues[spec.cluster_queue].local_queues.append(key)
                if spec.stop_policy == "None":
                    self.routes[key] = self.queues[spec.cluster_queue]

    def _cohort_nodes(self) -> dict[str, QuotaNode]:
        names = set(self._cohorts)
        names.update([spec.parent_name for spec in self._cohorts.values()])
        names.update([queue.spec.cohort_name for queue in self.ordered])
        return {name: QuotaNode("cohort", name) for name in sorted(names) if name}

    def _looped_cohorts(self) -> set[str]:
        """Those whose chain of parents never reaches a root. Follows `HasCycle`."""
        looped: set[str] = set()
        for name in self._cohorts:
            seen: set[str] = set()
            above = name
            while above in self._cohorts and above not in seen:
                seen.add(above)
                above = self._cohorts[above].parent_name
            if above in seen:
                looped.add(name)
        return looped

    def _prepare(self, queue: Queue, in_loop: bool) -> None:
        """Follows `updateClusterQueue`."""
        spec, flavors = queue.spec, queue.spec.flavor_names
        queue.set_quotas(spec.resource_groups, self.slots, self.settings)
        queue.prefers_preemption = _prefers_preemption(queue, self.settings)
        queue.weight = float(parse_quantity(spec.fair_sharing.weight))
        queue.checks = [
            (rule.name, rule.on_flavors or tuple(flavors)) for rule in spec.admission_checks_strategy.admission_checks
        ]
        queue.delays_topology = {
            flavor for name, on in queue.checks if self._controller(name) in (MULTIKUEUE, PROVISIONING) for flavor in on
        }
        queue.topology_only = self.uses_topology and all(self.is_topology_flavor(name) for name in flavors)
        queue.shares_by_usage = (
            self.settings.admission_fair_sharing
            and spec.admission_scope is not None
            and spec.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing"
        )
        queue.pending.tie_order = self.settings.tie_order
        queue.pending.use_heap(not self.settings.queue_order_by_uid and not queue.shares_by_usage)
        queue.barred_namespaces = {
            name
            for name in [key.partition("/")[0] for key in queue.local_queues]
            if not selects(spec.namespace_selector, {**self._namespaces.get(name, {}), _NAME_LABEL: name})
        }
        problems = self._problems(queue, flavors)
        if in_loop:
            problems.append(QueueFault("cohort-cycle", spec.cohort_name))
        queue.faults, queue.inactive = problems, len(problems) > 0

    def _controller(self, check: str) -> str:
        return self._checks[check].spec.controller_name if check in self._checks else ""

    def _problems(self, queue: Queue, flavors: list[str]) -> list[QueueFault]:
        """Follows `inactiveReason`."""
        problems = [] if queue.spec.stop_policy == "None" else [QueueFault("stopped", queue.spec.stop_policy)]
        problems += [QueueFault("terminating")] if queue.is_terminating else []
        problems += [QueueFault("missing-flavor", name) for name in flavors if name not in self.flavors]
        for name, _ in queue.checks:
            check = self._checks.get(name)
            if check is None:
                problems.append(QueueFault("missing-check", name))
            elif any(each.type == "Active" and each.status != "True" for each in check.status.conditions) or (
                check.metadata.uid and not check.status.conditions
            ):
                problems.append(QueueFault("inactive-check", name))
        remote = [on for name, on in queue.checks if self._controller(name) == MULTIKUEUE]
        if len(remote) > 1 or any(set(on) != set(flavors) for on in remote):
            problems.append(QueueFault("multikueue-checks"))
        if remote and any(self._controller(name) == PROVISIONING for name, _ in queue.checks):
            problems.append(QueueFault("multikueue-and-provisioning"))
        if self.uses_topology and not remote:
            problems += [
                QueueFault("missing-topology", self.flavors[name].spec.topology_name or "", name)
                for name in flavors
                if self.is_topology_flavor(name) and not self.topologies.is_ready(name)
            ]
        return problems

    def _grow(self, tree: CohortTree) -> None:
        """Follows `getNodeHeight`."""
        nodes = [tree.root]
        for node in nodes:
            nodes += node.children
        for node in reversed(nodes):
            node.gather(self.slots)
            counted = [child for child in node.children if not (isinstance(child, Queue) and child.inactive)]
            node.height = max([child.height + 1 for child in counted], default=0)
        for node in nodes:
            node.inherit(tree.root, self.slots)
            if isinstance(node, Queue):
                node.tree = tree
                tree.queues.append(node)
            elif node is not tree.root:
                tree.is_flat = False
        below = [tree.root]
        for seat in range(len(nodes)):
            node = below.pop()
            below += node.children[::-1]
            if isinstance(node, Queue):
                node.seat = seat
        self.nodes += nodes
        self.trees[tree.root.id] = tree


def _prefers_preemption(queue: Queue, settings: Settings) -> bool:
    """Which way `isPreferred` ranks a flavor that borrows against one that preempts."""
    preference = queue.spec.flavor_fungibility.preference
    if preference is None or not settings.flavor_preference:
        return settings.implicit_preference and queue.looks_past_borrowing
    return (preference == "PreemptionOverBorrowing") == settings.preference_as_named


def _attach(node: QuotaNode, parent: QuotaNode | None, roots: list[QuotaNode]) -> None:
    node.parent = parent
    (roots if parent is None else parent.children).append(node)
