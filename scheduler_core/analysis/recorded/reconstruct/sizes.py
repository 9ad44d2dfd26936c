"""What a workload held and in which queue, when the fact at hand does not say."""

from functools import cached_property

from msgspec.structs import replace

from scheduler_core.analysis.inventory import local_queue_of
from scheduler_core.analysis.recorded.reconstruct.sources import Sources
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.charging import Charger
from scheduler_core.kueue.settings import settings_for
from scheduler_core.objects.queues import ClusterQueue, LocalQueue, ResourceFlavor
from scheduler_core.objects.workloads import Workload, WorkloadStatus
from scheduler_core.trace.frames import Domain, PodSetGrant
from scheduler_core.trace.history import Grant, LoggedDomain, Use

_SAME_SECONDS = 2.0  # Two sources that put a reservation this close mean the same one.


class Sizes:
    def __init__(self, cluster: Cluster, sources: Sources) -> None:
        self._cluster = cluster
        self._sources = sources
        ever = Cluster(objects=(*(each.item for each in sources.history.revisions), *cluster.objects))
        self._queues = {queue.key: queue.spec for queue in ever.all(ClusterQueue)}
        self._on_nodes = {flavor.key for flavor in cluster.all(ResourceFlavor) if flavor.spec.topology_name}
        self._converted: dict[tuple[Grant, ...], tuple[PodSetGrant, ...]] = {}
        self._cluster_queues: dict[str, str] = {}
        self.local_queues = {key: workload.spec.queue_name for key, workload in sources.workloads.items()}
        self.admissions: dict[str, list[tuple[float, tuple[Grant, ...]]]] = {}
        self.guesses: dict[tuple[str, float], tuple[Grant, ...]] = {}  # By workload and time of reservation.
        self.has_guessed = False
        for head in sources.history.heads:
            if head.cluster_queue:
                self._cluster_queues.setdefault(head.workload, head.cluster_queue)
            if head.pod_sets:
                self.admissions.setdefault(head.workload, [(0, head.pod_sets)])
        for account in sources.accounts.values():
            for seen in account.sightings:
                if seen.cluster_queue:
                    self._cluster_queues.setdefault(seen.workload, seen.cluster_queue)
                if seen.local_queue:
                    self.local_queues.setdefault(seen.workload, seen.local_queue)
                if seen.pod_sets:
                    self.admissions.setdefault(seen.workload, []).append((seen.at, seen.pod_sets))
        # Where each LocalQueue leads. Without a dump, the workloads that went through it tell.
        self._routes = {self._route(key): queue for key, queue in self._cluster_queues.items() if self._route(key)}
        self._routes |= {queue.key: queue.spec.cluster_queue for queue in ever.all(LocalQueue)}

    def queue_of(self, key: str) -> str:
        return self._cluster_queues.get(key) or self._routes.get(self._route(key), "")

    def route_of(self, workload: Workload) -> str:
        return self._routes.get(local_queue_of(workload), "")

    def local_queue_of(self, key: str) -> str:
        namespace, queue = key.partition("/")[0], self.queue_of(key)
        leading_there = (route.partition("/") for route, target in sorted(self._routes.items()) if target == queue)
        return self.local_queues.get(key) or next((name for home, _, name in leading_there if home == namespace), "")

    def grants_of(self, key: str, queue: str, at: float) -> tuple[tuple[Grant, ...], bool]:
        """What it reserved at that time, and whether that is a guess. Nothing if its size is unknown."""
        if (key, at) in self.guesses:
            return self.guesses[key, at], True
        workload = self._sources.workloads.get(key)
        if known := self.admissions.get(key):
            when, grants = min(known, key=lambda admission: abs(admission[0] - at))
            if abs(when - at) < _SAME_SECONDS:
                return grants, False
        else:
            grants = self._in_first_flavors(workload, queue) if workload else ()
        may_shrink = workload is not None and any(pod_set.min_count for pod_set in workload.spec.pod_sets)
        is_guess = bool(grants) and (may_shrink or self._has_a_choice(queue, grants))
        self.has_guessed |= is_guess
        return grants, is_guess

    def pod_sets(self, grants: tuple[Grant, ...]) -> tuple[PodSetGrant, ...]:
        """As a trace holds them."""
        if grants not in self._converted:
            self._converted[grants] = tuple(map(_pod_set, grants))
        return self._converted[grants]

    @cached_property
    def _charger(self) -> Charger:
        configuration = self._cluster.configuration
        charger = Charger(configuration, settings_for(configuration, self._cluster.scenario))
        for item in self._cluster.objects:
            charger.apply(item)
        return charger

    def _in_first_flavors(self, workload: Workload, queue: str) -> tuple[Grant, ...]:
        groups = self._queues[queue].resource_groups if queue in self._queues else ()
        flavors = {name: group.flavors[0].name for group in groups if group.flavors for name in group.covered_resources}
        grants = []
        whole = replace(workload, status=WorkloadStatus())
        for pod_set in self._charger.charge(self._charger.adjust(whole)).pod_sets:
            requests = pod_set.requests | ({"pods": pod_set.count} if "pods" in flavors else {})
            uses = tuple(Use(name, flavors.get(name, ""), requests[name]) for name in sorted(requests))
            grants.append(Grant(name=pod_set.name, count=pod_set.count, uses=uses))
        return tuple(grants)

    def _has_a_choice(self, queue: str, grants: tuple[Grant, ...]) -> bool:
        used = {use.resource for grant in grants for use in grant.uses}
        return any(
            len(group.flavors) > 1 or any(flavor.name in self._on_nodes for flavor in group.flavors)
            for group in (self._queues[queue].resource_groups if queue in self._queues else ())
            if used.intersection(group.covered_resources)
        )

    def _route(self, key: str) -> str:
        return f"{key.partition('/')[0]}/{self.local_queues[key]}" if self.local_queues.get(key) else ""


def _pod_set(grant: Grant) -> PodSetGrant:
    return PodSetGrant(
        grant.name,
        grant.count,
        {use.resource: use.flavor for use in grant.uses if use.flavor},
        {use.resource: use.amount for use in grant.uses},
        None if grant.topology is None else tuple(Domain(place.values, place.count) for place in grant.topology),
    )


def as_grant(pod_set: PodSetGrant) -> Grant:
    uses = tuple(Use(name, pod_set.flavors.get(name, ""), size) for name, size in sorted(pod_set.requests.items()))
    places = (
        None if pod_set.topology is None else tuple(LoggedDomain(each.values, each.count) for each in pod_set.topology)
    )
    return Grant(name=pod_set.name, count=pod_set.count, uses=uses, topology=places)
