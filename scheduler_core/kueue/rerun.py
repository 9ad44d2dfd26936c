"""Decides one cycle again, from a playhead, with the code that decided it first."""

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.charging import Charge, PodSetCharge
from scheduler_core.kueue.engine import Kueue
from scheduler_core.kueue.queueing.heads import Head
from scheduler_core.kueue.settings import settings_for
from scheduler_core.kueue.tracing.entries import entry_for
from scheduler_core.kueue.tracing.readout import Readout
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.queues import WorkloadPriorityClass
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload, class_of, with_priority
from scheduler_core.trace.evidence import Recorder
from scheduler_core.trace.frames import Balance, Entry, HeadMemory, Options, TreeNode
from scheduler_core.trace.playhead import Playhead, Standing


def _runs_on(standing: Standing | None) -> bool:
    return standing is not None and standing.pod_sets is not None and standing.reserved_at is None


def _edited(known: Workload, edit: Workload) -> Workload:
    return replace(known, spec=edit.spec, metadata=replace(known.metadata, annotations=edit.metadata.annotations))


class Situation:
    """The scheduler's view at a playhead. Deciding does not change it, so it can be asked many times.

    Only the workloads that the playhead lists exist. Their phases, reservations and evictions
    come from it, and the rest from the cluster, with the playhead's events applied.
    """

    def __init__(self, cluster: Cluster, playhead: Playhead) -> None:
        self._playhead = playhead
        self.sources: dict[str, Workload] = {}
        self.objects: dict[tuple[str, str], Resource] = {}  # The rest, by kind and key.
        self.scans: dict[str, list[dict[str, int]] | None] = {}  # After `decide`: where each head's scan would resume.
        events = cluster.scenario.events
        stopped: list[Workload] = []  # Since the dump, so the pods that it shows for them are gone.
        for item in [*cluster.objects, *[events[index].apply for index in playhead.applied]]:
            if isinstance(item, WorkloadPriorityClass):
                self._follow_class(item, cluster)
            if isinstance(item, Workload):
                key = item.key
                if item.status.admission is not None and not _runs_on(playhead.workloads.get(key)):
                    stopped.append(item)
                if key in playhead.workloads:
                    known = self.sources.get(key)
                    is_edit = known is not None and item.metadata.uid in ("", known.metadata.uid)
                    self.sources[key] = _edited(known, item) if known is not None and is_edit else item
            elif item is not None:
                self.objects[item.kind, "" if item.kind == "Configuration" else item.key] = item
        start = parse_time(playhead.start) if playhead.start else 0.0
        self.kueue = Kueue(list(self.objects.values()), cluster.scenario, start, Options(detail=True))
        for workload in stopped if self.kueue.model.uses_topology else ():
            self.kueue.model.topologies.remove_pods_of(workload)
        self._shown: dict[str, tuple[object, ...]] = {}  # The standing that each holder was set up from.
        self.move(playhead)

    def _follow_class(self, item: WorkloadPriorityClass, cluster: Cluster) -> None:
        old = self.objects.get((item.kind, item.key))
        is_edit = isinstance(old, WorkloadPriorityClass) and old.value != item.value
        if is_edit and settings_for(cluster.configuration, cluster.scenario).priority_follows_class:
            for key, source in self.sources.items():
                if class_of(source) == item.key:
                    self.sources[key] = with_priority(source, item.value)

    def move(self, playhead: Playhead) -> None:
        """To another playhead with the same objects. It costs as much as the holders that differ."""
        controller, model = self.kueue.controller, self.kueue.model
        self._playhead, controller.now = playhead, int(playhead.at)
        holders: dict[str, tuple[object, ...]] = {
            key: (each.phase, each.cluster_queue, each.pod_sets, each.reserved_at, each.evicted_at)
            for key, each in playhead.workloads.items()
            if each.pod_sets is not None
        }
        for key in [key for key in controller.workloads if key not in holders or holders[key] != self._shown.get(key)]:
            del controller.workloads[key]
            if (holding := controller.holdings.pop(key, None)) is not None:
                model.vacate(holding)
        for key in holders:
            standing = playhead.workloads[key]
            queue = None if key in controller.workloads else model.queues.get(standing.cluster_queue)
            if standing.pod_sets is not None and queue is not None and key in self.sources:
                workload = self.workload(key)
                workload.grants = standing.pod_sets
                controller.hold(workload, queue, model.usage_of(standing.pod_sets))
        self._shown = holders

    def decide(self, heads: list[Entry], recorder: Recorder | None = None) -> list[Entry]:
        """One cycle with these heads, of which only `workload`, `cluster_queue` and `memory` are read.

        A head that is unknown, or whose ClusterQueue is, is left out.
        """
        model, scheduler = self.kueue.model, self.kueue.scheduler
        found = [self._head(each.workload, each.cluster_queue, each.memory) for each in heads]
        by_number = {head.queue.number: head for head in found if head is not None}
        taken = [by_number[number] for number in sorted(by_number)]
        unready = next((each.memory.unready for each in heads if each.memory is not None), ())
        scheduler.is_blocked = any([each.memory is not None and each.memory.blocked for each in heads])
        scheduler.recorder = recorder
        scheduler.decide(taken)
        self.scans = {head.workload.key: head.assignment.resume for head in taken}
        entries = {head.queue.name: entry_for(head, model, unready) for head in taken}
        return [entries[name] for name in sorted(entries)]

    def alone(self, key: str, recorder: Recorder | None = None) -> Entry | None:
        """What would become of a waiting workload as the only head. None if it could not be a head at all."""
        standing = self._playhead.workloads.get(key)
        head = None if standing is None else self._head(key, standing.cluster_queue, None)
        if head is None or head.queue.inactive or head.workload.demand.charge.refusal:
            return None
        return self.decide([Entry(key, head.queue.name, "rejected")], recorder)[0]

    def tree(self) -> tuple[tuple[TreeNode, ...], list[Balance]]:
        readout = Readout(self.kueue.model, True)
        return readout.new_tree() or (), readout.new_balances()

    def workload(self, key: str) -> WorkloadState:
        workload = self.kueue.controller.workloads.get(key)
        if workload is not None:
            return workload
        workload, standing = self.kueue.arrivals.restore(key, self.sources[key]), self._playhead.workloads[key]
        if standing.created is not None and (standing.replaced or workload.source.metadata.creation_timestamp is None):
            workload.created = round(standing.created * 1000)
        elif workload.source.metadata.creation_timestamp is None:
            workload.created = 0
        if standing.reserved_at is not None:
            workload.reserved_at, workload.eviction, workload.evicted_for_borrower = (
                int(standing.reserved_at // 1),
                "",
                False,
            )
        if standing.evicted_at is not None:
            workload.eviction, workload.evicted_at = standing.eviction or "Evicted", int(standing.evicted_at // 1)
            workload.evicted_for_borrower = standing.eviction_detail == "InCohortReclaimWhileBorrowing"
        if standing.phase == "running" or standing.phase == "reserved":
            workload.eviction = ""
        elif standing.phase == "evicting":
            workload.eviction = workload.eviction or "Evicted"
        self.kueue.waiting.describe(workload, workload.adjusted, workload.demand)
        return workload

    def _head(self, key: str, queue_name: str, memory: HeadMemory | None) -> Head | None:
        queue = self.kueue.model.queues.get(queue_name)
        if queue is None or key not in self.sources:
            return None
        workload, waiting = self.workload(key), self.kueue.waiting
        workload.demand = demand = waiting.demand_of(workload.adjusted, workload.uses_dra)
        workload.true_demand, workload.lost_defaults = None, memory is not None and memory.lost_defaults
        head = Head(workload, queue, memory is not None and memory.preemptor)
        if memory is None:
            return head
        head.came_by_chance = memory.by_chance
        if memory.lost_defaults:
            head.invalid = waiting.charger.charge(workload.source).invalid
        head.resume = None if memory.resume is None else list(memory.resume)
        self.kueue.model.local_usage.update(memory.local_usage or {})
        if memory.stale_requests is not None and len(memory.stale_requests) == len(demand.totals):
            totals = zip(demand.charge.pod_sets, memory.stale_requests, strict=True)
            stale = Charge(
                tuple([PodSetCharge(each.name, each.count, requests, each.pod_requests) for each, requests in totals])
            )
            workload.demand, workload.true_demand = waiting.demands.of(demand.pod_sets, stale), demand
        return head
