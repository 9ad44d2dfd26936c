"""Usage and shares along a recorded timeline, worked out with the engine's own quota tree."""

from collections.abc import Iterable

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.cache.quota import SlotAmounts
from scheduler_core.kueue.settings import settings_for
from scheduler_core.kueue.tracing.readout import Readout
from scheduler_core.objects import Object
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, Cohort, ResourceFlavor, Topology
from scheduler_core.trace.frames import Balance, Change, Shares, TreeNode
from scheduler_core.trace.history import LoggedHead


class QuotaLedger:
    def __init__(self, cluster: Cluster, objects: Iterable[Object], detail: bool) -> None:
        self._model = Model(settings_for(cluster.configuration, cluster.scenario))
        self._readout = Readout(self._model, detail)
        self._held: dict[str, tuple[Queue, SlotAmounts]] = {}
        self._heads = cluster.history.heads if cluster.history else ()
        self.preemptors_first = self._model.settings.preemptors_first
        self.edit(objects)

    def edit(self, objects: Iterable[Object]) -> bool:
        """Whether any of them bears on quotas."""
        kinds = ClusterQueue | Cohort | ResourceFlavor | Topology | AdmissionCheck
        wanted = [item for item in objects if isinstance(item, kinds)]
        for item in wanted:
            self._model.put(item)
        if wanted:
            self._model.rebuild()
            for queue, usage in self._held.values():
                queue.take(usage)
        return bool(wanted)

    def book(self, changes: Iterable[Change]) -> list[Balance]:
        """The balances that these changes moved."""
        model = self._model
        if not model.queues:
            return []
        for change in changes:
            holds = change.phase in ("reserved", "running", "evicting")
            if change.workload in self._held and (change.pod_sets is not None or not holds):
                holder, usage = self._held.pop(change.workload)
                holder.give(usage)
                model.moved[holder.name] = holder
            if change.pod_sets and (queue := model.queues.get(change.cluster_queue)):
                usage = model.usage_of(change.pod_sets)
                queue.take(usage)
                self._held[change.workload] = queue, usage
                model.moved[queue.name] = queue
        return self._readout.new_balances()

    def shares(self) -> Shares | None:
        return self._readout.shares() if self._model.queues else None

    def tree(self) -> tuple[TreeNode, ...] | None:
        """None if it is as when last asked."""
        return self._readout.new_tree() if self._model.queues else _logged_tree(self._heads)


def _logged_tree(heads: Iterable[LoggedHead]) -> tuple[TreeNode, ...]:
    """As much of the tree as the log names, with no quotas. Later lines know better."""
    parents: dict[str, str | None] = {}
    for head in heads:
        if head.cluster_queue and (head.cohort or f"queue/{head.cluster_queue}" not in parents):
            parents[f"queue/{head.cluster_queue}"] = f"cohort/{head.cohort}" if head.cohort else None
        if head.root:
            parents.setdefault(f"cohort/{head.root}", None)
        if head.cohort != head.root and parents.get(f"cohort/{head.cohort}") is None:
            parents[f"cohort/{head.cohort}"] = f"cohort/{head.root}"
        for above, below in zip(head.path[:-2], head.path[1:-1], strict=True):
            parents.setdefault(f"cohort/{above}", None)
            parents[f"cohort/{below}"] = f"cohort/{above}"
    children: dict[str | None, list[str]] = {}
    for name in sorted(parents):
        children.setdefault(parents[name], []).append(name)
    order = list(children.get(None, ()))
    for name in order:
        order += children.get(name, ())
    return tuple(TreeNode(name, parents[name], 1.0, ()) for name in order)
