"""The workloads that wait in one ClusterQueue: those ready to be tried, and the inadmissible.

Kueue keeps a heap and a set, and moves workloads between them one by one: all those alike
when one fails, and all of them when quota is freed. Here workloads that are alike share a
group of two sorted lists, so either move is a swap of the lists.
"""

from bisect import bisect_left, insort
from heapq import heapify, heappop, heappush

from scheduler_core.kueue.cache.heap import LayoutHeap
from scheduler_core.kueue.workloads import WorkloadState, in_tie_order


class Group:
    """The places in line of one LocalQueue's workloads of one equivalence class."""

    def __init__(self, kin: "EquivalenceClass", local_queue: str, namespace: str) -> None:
        self.kin = kin
        self.local_queue = local_queue
        self.namespace = namespace
        self.ready: list[str] = []
        self.parked: list[str] = []
        self.listed = False  # Among the groups that a retry looks at.
        self.front = ""  # The place that stands for this group in the heap.


class EquivalenceClass:
    """An equivalence class: the same shape and priority."""

    def __init__(self) -> None:
        self.groups: dict[str, Group] = {}
        self.failed_in = -1  # The round of retries in which one of them did not fit.


def _merged(some: list[str], others: list[str]) -> list[str]:
    if len(some) < len(others):
        some, others = others, some
    for place in others:
        insort(some, place)
    return some


def _take_out(places: list[str], place: str) -> bool:
    index = bisect_left(places, place)
    if index == len(places) or places[index] != place:
        return False
    places.pop(index)
    return True


class Member:
    def __init__(self, workload: WorkloadState, group: Group) -> None:
        self.workload = workload
        self.group = group


class PendingQueue:
    def __init__(self) -> None:
        self.strict = False
        self.preemptor: WorkloadState | None = None  # The last head that had to wait for its victims.
        self.preemptor_generation = 0
        self.preemptor_is_sticky = False
        self.ready_count = 0
        self.heap: LayoutHeap | None = None  # The ready ones again, where the layout of Kueue's heap orders equals.
        self.tie_order = 0
        self._members: dict[str, Member] = {}  # By place.
        self._kin: dict[int, EquivalenceClass] = {}
        self._fronts: list[str] = []  # A heap with each group's first ready place, and outdated ones.
        self._with_parked: list[Group] = []
        self._backing_off: dict[str, WorkloadState] = {}  # Inadmissible, and no retry moves them.
        self._round = 0
        self._leader: WorkloadState | None = None  # The first in line, until a group's front changes.

    def has_failed(self, workload: WorkloadState) -> bool:
        """Whether one like it did not fit since the last retry. Follows `PushOrUpdate`."""
        kin = self._kin.get(workload.kin)
        return kin is not None and kin.failed_in == self._round and not self.strict

    def is_ready(self, workload: WorkloadState) -> bool:
        member = self._members.get(workload.place)
        if member is None:
            return False
        ready = member.group.ready
        index = bisect_left(ready, workload.place)
        return index < len(ready) and ready[index] == workload.place

    def is_backing_off(self, workload: WorkloadState) -> bool:
        return workload.key in self._backing_off

    def push(self, workload: WorkloadState) -> None:
        group = self._join(workload)
        insort(group.ready, workload.place)
        self.ready_count += 1
        self._show_front(group)
        if self.heap is not None and not workload.in_flight:
            self.heap.put(workload)

    def use_heap(self, is_wanted: bool) -> None:
        if not is_wanted:
            self.heap = None
        elif self.heap is None:
            self.heap = LayoutHeap()
            self._heap_up(
                [place for kin in self._kin.values() for group in kin.groups.values() for place in group.ready]
            )

    def _heap_up(self, places: list[str]) -> None:
        """Kueue pushes these in map order."""
        heap = self.heap
        if heap is not None:
            workloads = {self._members[place].workload.key: self._members[place].workload for place in places}
            for key in in_tie_order(list(workloads), self.tie_order)[::-1]:
                if not workloads[key].in_flight:
                    heap.put(workloads[key])

    def park(self, workload: WorkloadState, with_its_kin: bool) -> None:
        """Follows `handleInadmissibleHash`."""
        group = self._join(workload)
        if with_its_kin and not self.strict:
            group.kin.failed_in = self._round
            for alike in group.kin.groups.values():
                if alike.ready:
                    if self.heap is not None:
                        for place in alike.ready:
                            self.heap.discard(self._members[place].workload)
                    self.ready_count -= len(alike.ready)
                    alike.parked, alike.ready, alike.front = _merged(alike.parked, alike.ready), [], ""
                    self._leader = None
                    self._list(alike)
        insort(group.parked, workload.place)
        self._list(group)

    def back_off(self, workload: WorkloadState) -> None:
        """Follows `backoffWaitingTimeExpired`."""
        self._backing_off[workload.key] = workload

    def withdraw(self, workload: WorkloadState, stays_ready: bool = False) -> None:
        """Take it out to put it back changed. It stays the preemptor, if it is."""
        if self.heap is not None and not stays_ready:
            self.heap.discard(workload)
        if self._backing_off:
            self._backing_off.pop(workload.key, None)
        member = self._members.pop(workload.place, None)
        if member is None:
            return
        if _take_out(member.group.ready, workload.place):
            self.ready_count -= 1
            self._show_front(member.group)
        else:
            _take_out(member.group.parked, workload.place)

    def remove(self, workload: WorkloadState) -> None:
        """Follows `ClusterQueue.Delete`."""
        self.withdraw(workload)
        if self.preemptor is workload:
            self.preemptor = None
            if self.heap is not None:
                self.heap.sticky = None

    def retry(self, barred_namespaces: set[str]) -> None:
        """Make the inadmissible workloads ready again. Follows `queueInadmissibleWorkloads`."""
        self._round += 1
        if not self._with_parked:
            return
        groups, self._with_parked = self._with_parked, []
        if self.heap is not None:
            self._heap_up(
                [place for group in groups if group.namespace not in barred_namespaces for place in group.parked]
            )
        for group in groups:
            if barred_namespaces and group.namespace in barred_namespaces:
                self._with_parked.append(group)
                continue
            self.ready_count += len(group.parked)
            group.ready, group.parked, group.listed = _merged(group.ready, group.parked), [], False
            self._show_front(group)

    def head(self, local_usage: dict[str, float] | None) -> WorkloadState:
        """It stays in line, since most heads come straight back. With `local_usage`, the lightest LocalQueue leads.

        Follows `ClusterQueue.Pop`.
        """
        if self.heap is not None:
            return self.heap.pop()
        sticky = self.preemptor
        if sticky is not None and not (self.preemptor_is_sticky and self.is_ready(sticky)):
            sticky = None
        if local_usage is not None:
            return self._first_by_usage(local_usage, sticky)
        if sticky is not None:
            return sticky
        if self._leader is None:
            self._leader = self._first()
        return self._leader

    def parked(self) -> list[str]:
        keys = [self._members[place].workload.key for group in self._with_parked for place in group.parked]
        return keys + list(self._backing_off)

    def failed_kin(self) -> list[int]:
        return [number for number, kin in self._kin.items() if kin.failed_in == self._round]

    def _first(self) -> WorkloadState:
        while True:
            place = self._fronts[0]
            member = self._members.get(place)
            if member is not None and member.group.front == place:
                return member.workload
            heappop(self._fronts)

    def _first_by_usage(self, local_usage: dict[str, float], sticky: WorkloadState | None) -> WorkloadState:
        """Follows `queueOrderingFunc`."""
        groups = [group for kin in self._kin.values() for group in kin.groups.values() if group.ready]
        least, place = min([(local_usage.get(group.local_queue, 0.0), group.ready[0]) for group in groups])
        if sticky is not None and local_usage.get(sticky.local_queue, 0.0) == least:
            return sticky
        return self._members[place].workload

    def _join(self, workload: WorkloadState) -> Group:
        kin = self._kin.get(workload.kin)
        if kin is None:
            kin = self._kin[workload.kin] = EquivalenceClass()
        group = kin.groups.get(workload.local_queue)
        if group is None:
            group = kin.groups[workload.local_queue] = Group(kin, workload.local_queue, workload.namespace)
        self._members[workload.place] = Member(workload, group)
        return group

    def _show_front(self, group: Group) -> None:
        if not group.ready:
            group.front, self._leader = "", None
        elif group.front != group.ready[0]:
            group.front, self._leader = group.ready[0], None
            heappush(self._fronts, group.front)
            # Outdated places behind the head are never popped, and would pile up.
            if len(self._fronts) > 2 * len(self._members) + 16:
                self._fronts = [each.front for kin in self._kin.values() for each in kin.groups.values() if each.front]
                heapify(self._fronts)

    def _list(self, group: Group) -> None:
        if not group.listed:
            group.listed = True
            self._with_parked.append(group)
