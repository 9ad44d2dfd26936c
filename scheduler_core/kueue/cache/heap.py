"""The line of a ClusterQueue in releases that do not order equal workloads by UID.

There Kueue's `queueOrderingFunc` says of two workloads with the same priority and time that each
comes first, so the layout of its binary heap decides. To pick the same head we keep such a heap
beside the sorted lists, and sift as Go's `container/heap` does.
"""

from scheduler_core.kueue.workloads import WorkloadState


def are_equals(one: WorkloadState, other: WorkloadState) -> bool:
    return one.priority == other.priority and one.queued_at == other.queued_at


class LayoutHeap:
    def __init__(self) -> None:
        self.sticky: WorkloadState | None = None  # It comes before all others.
        self.ties = 0  # How many heads had an equal behind them.
        self._items: list[WorkloadState] = []
        self._indexes: dict[str, int] = {}

    def layout(self) -> list[str]:
        return [workload.key for workload in self._items]

    def put(self, workload: WorkloadState) -> None:
        """`Heap.PushOrUpdate`. An update moves a workload past its equals, even if nothing about it changed."""
        index = self._indexes.get(workload.key)
        if index is None:
            self._indexes[workload.key] = len(self._items)
            self._items.append(workload)
            self._rise(len(self._items) - 1)
        elif not self._sink(index):
            self._rise(index)

    def discard(self, workload: WorkloadState) -> None:
        index = self._indexes.get(workload.key)
        if index is None:
            return
        self._swap(index, len(self._items) - 1)
        self._items.pop()
        del self._indexes[workload.key]
        if index < len(self._items) and not self._sink(index):
            self._rise(index)

    def pop(self) -> WorkloadState:
        head = self._items[0]
        self.discard(head)
        if self.has_equal_of(head):
            self.ties += 1
        return head

    def has_equal_of(self, head: WorkloadState) -> bool:
        """Whether the next in line could as well have been the head that was just popped."""
        return head is not self.sticky and len(self._items) > 0 and are_equals(head, self._items[0])

    def _leads(self, index: int, other_index: int) -> bool:
        one, other = self._items[index], self._items[other_index]
        if one is self.sticky or other is self.sticky:
            return one is self.sticky
        return one.place < other.place or are_equals(one, other)

    def _rise(self, index: int) -> None:
        while index > 0 and self._leads(index, (index - 1) // 2):
            self._swap(index, (index - 1) // 2)
            index = (index - 1) // 2

    def _sink(self, start: int) -> bool:
        index, size = start, len(self._items)
        while 2 * index + 1 < size:
            child = 2 * index + 1
            if child + 1 < size and self._leads(child + 1, child):
                child += 1
            if not self._leads(child, index):
                break
            self._swap(index, child)
            index = child
        return index != start

    def _swap(self, index: int, other: int) -> None:
        items = self._items
        items[index], items[other] = items[other], items[index]
        self._indexes[items[index].key], self._indexes[items[other].key] = index, other
