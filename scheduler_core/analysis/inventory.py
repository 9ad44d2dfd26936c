"""The input's objects by kind and name, as they stand once some of the Scenario's events have landed."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar, cast

import msgspec

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.charging import Charge, Charger
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.settings import Settings, settings_for
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.workloads import Workload

R = TypeVar("R", bound=Resource)


class Inventory:
    def __init__(self, cluster: Cluster, applied: Iterable[int] = ()) -> None:
        self._scenario = cluster.scenario
        events = cluster.scenario.events
        self._versions: dict[type, list[Resource]] = {}
        for item in [*cluster.objects, *[events[index].apply for index in applied]]:
            if item is not None:
                self._versions.setdefault(type(item), []).append(item)
        self._by_key: dict[type, dict[str, Resource]] = {}
        self._roots: dict[str, str] = {}

    def versions(self, kind: type[R]) -> list[R]:
        """Every object of a kind, with the versions that an event replaced."""
        return cast(list[R], self._versions.get(kind, []))

    def of(self, kind: type[R]) -> dict[str, R]:
        if kind not in self._by_key:
            self._by_key[kind] = {item.key: item for item in self.versions(kind)}
        return cast(dict[str, R], self._by_key[kind])

    @cached_property
    def configuration(self) -> Configuration:
        return next(reversed(self.versions(Configuration)), Configuration())

    @cached_property
    def settings(self) -> Settings:
        return settings_for(self.configuration, self._scenario)

    @cached_property
    def by_shape(self) -> list[list[Workload]]:
        """Every version of every workload, grouped by equal pod sets."""
        encode, groups = msgspec.msgpack.Encoder().encode, dict[bytes, list[Workload]]()
        by_id: dict[int, list[Workload]] = {}  # Many share the very same pod sets.
        for workload in self.versions(Workload):
            pod_sets = workload.spec.pod_sets
            if id(pod_sets) not in by_id:
                by_id[id(pod_sets)] = groups.setdefault(encode(pod_sets), [])
            by_id[id(pod_sets)].append(workload)
        return list(groups.values())

    @cached_property
    def charger(self) -> Charger:
        charger = Charger(self.configuration, self.settings)
        for kind, items in self._versions.items():
            for item in () if kind is Workload else items:
                charger.apply(item)
        return charger

    def charge(self, workload: Workload) -> Charge:
        return self.charger.charge(self.charger.adjust(workload))

    def queue_of(self, workload: Workload) -> str:
        """The name of its ClusterQueue, or nothing if its LocalQueue is missing."""
        local = self.of(LocalQueue).get(local_queue_of(workload))
        return local.spec.cluster_queue if local else ""

    def ancestry(self, cohort: str) -> list[str]:
        """The cohort and those above it, each once even if they form a cycle."""
        chain: dict[str, None] = {}
        while cohort and cohort not in chain:
            chain[cohort] = None
            found = self.of(Cohort).get(cohort)
            cohort = found.spec.parent_name if found else ""
        return list(chain)

    def queues_with(self, flavors: set[str]) -> set[str]:
        """The ClusterQueues that have any of them."""
        return {key for key, queue in self.of(ClusterQueue).items() if flavors.intersection(queue.spec.flavor_names)}

    def tree_of(self, queue: str) -> str:
        """Names the ClusterQueue's whole tree: `cohort ROOT`, or `ClusterQueue NAME` if it stands alone."""
        if queue not in self._roots:
            found = self.of(ClusterQueue).get(queue)
            chain = self.ancestry(found.spec.cohort_name if found else "")
            self._roots[queue] = f"cohort {chain[-1]}" if chain else f"ClusterQueue {queue}"
        return self._roots[queue]


def every_version(cluster: Cluster) -> list[Object]:
    """The input's objects, and then those that the Scenario's events apply."""
    return [*cluster.objects, *(event.apply for event in cluster.scenario.events if event.apply is not None)]


def first_workloads(cluster: Cluster) -> dict[str, Workload]:
    """Each workload as it first appears, by key."""
    return {item.key: item for item in reversed(every_version(cluster)) if isinstance(item, Workload)}


def has_record(cluster: Cluster) -> bool:
    """Whether it tells of workloads that came and went."""
    return cluster.history is not None or any(map(is_finished, cluster.all(Workload)))


def local_queue_of(workload: Workload) -> str:
    """The key of the LocalQueue that it names."""
    return f"{workload.metadata.namespace}/{workload.spec.queue_name}"


def job_name(workload: Workload) -> str:
    """What its owner calls it: `team/train` for the Workload `team/job-train-1a2b3`."""
    meta = workload.metadata
    for owner in meta.owner_references:
        if meta.name.rpartition("-")[0] == f"{owner.kind.lower()}-{owner.name}":
            return f"{meta.namespace}/{owner.name}"
    return workload.key


def class_name_for(priority: int) -> str:
    """For a WorkloadPriorityClass that we make up."""
    return f"priority-{priority}".replace("--", "-minus-")
