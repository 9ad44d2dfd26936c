"""A running count of who runs and who waits, kept up one change at a time."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest, nsmallest
from typing import NamedTuple

from msgspec import Struct

from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.live.strip import MOST_SHARES, Sample
from scheduler_core.analysis.quotas import Slot
from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.cache.quota import as_share
from scheduler_core.kueue.charging.charger import Charger
from scheduler_core.kueue.settings import settings_for
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Resource, condition_is
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import Share

MOST_NAMED = 6  # Of the waiting workloads, and of the evictions.


class QueueNow(Struct, rename="camel"):
    name: str  # Empty for the workloads whose LocalQueue does not exist.
    running: int  # All that hold quota.
    waiting: int
    waiting_since: float | None
    used: dict[str, int]  # By resource.
    nominal: dict[str, int]
    share: Share


class Mention(Struct, gc=False):
    """A workload that has waited since `at`, or was evicted then."""

    uid: str
    job: str
    at: float
    reason: str = ""
    by: str = ""  # The preemptor's job.


class ClusterNow(Struct, rename="camel"):
    queues: list[QueueNow] = []
    longest_waiting: list[Mention] = []
    evictions: list[Mention] = []  # The latest first.


class _Holder(NamedTuple):
    queue: str
    held: tuple[tuple[Slot, int], ...]


def waiting_since(workload: Workload) -> float:
    """Of one that holds no quota. An eviction or a reactivation begins a new wait."""
    ends = (each.last_transition_time for each in workload.status.conditions if each.type in ("Evicted", "Requeued"))
    return max(map(parse_time, filter(None, (workload.metadata.creation_timestamp, *ends))), default=0.0)


class Tally:
    def __init__(self, configuration: Configuration, release: str | None) -> None:
        self._settings = settings_for(configuration, ScenarioSpec(kueue_version=release))
        self._charger = Charger(configuration, self._settings)
        self._holders: dict[str, _Holder] = {}
        self._waiting: dict[str, tuple[str, Mention]] = {}  # With the LocalQueue of each.
        self._running: Counter[str] = Counter()  # By ClusterQueue, like `_held`.
        self._held: dict[str, Counter[Slot]] = {}
        self._feeds: dict[str, str] = {}  # Each LocalQueue's ClusterQueue.
        self._quotas: dict[tuple[str, str], ClusterQueue | Cohort] = {}
        self._model: Model | None = None
        self._most_waiting = 0
        self._longest_wait = 0.0

    def add(self, item: Resource) -> None:
        if isinstance(item, Workload):
            self._add_workload(item)
        elif isinstance(item, LocalQueue):
            self._feeds[item.key] = item.spec.cluster_queue
        elif isinstance(item, ClusterQueue | Cohort):
            self._quotas[item.kind, item.key], self._model = item, None

    def remove(self, kind: str, key: str, at: float) -> None:
        """Also before an object's next version is added."""
        if kind == "LocalQueue":
            self._feeds.pop(key, None)
        elif kind != "Workload":
            if self._quotas.pop((kind, key), None):
                self._model = None
        elif holder := self._holders.pop(key, None):
            self._hold(holder, -1)
        elif waiting := self._waiting.pop(key, None):
            self._most_waiting = max(self._most_waiting, len(self._waiting) + 1)
            self._longest_wait = max(self._longest_wait, at - waiting[1].at)

    def _add_workload(self, workload: Workload) -> None:
        status, meta = workload.status, workload.metadata
        if condition_is(status.conditions, "Finished", "True"):
            return
        if status.admission:
            charges = zip(status.admission.pod_set_assignments, self._charger.held(workload), strict=True)
            held = tuple(
                ((given.flavors[resource], resource), size)
                for given, charge in charges
                for resource, size in charge.requests.items()
                if resource in given.flavors
            )
            self._holders[workload.key] = holder = _Holder(status.admission.cluster_queue, held)
            self._hold(holder, 1)
        elif workload.spec.active:
            mention = Mention(meta.uid, job_name(workload), waiting_since(workload))
            self._waiting[workload.key] = f"{meta.namespace}/{workload.spec.queue_name}", mention

    def _hold(self, holder: _Holder, sign: int) -> None:
        self._running[holder.queue] += sign
        held = self._held.setdefault(holder.queue, Counter())
        for slot, size in holder.held:
            held[slot] += sign * size

    def sample(self, at: float, admissions: int, evictions: int) -> Sample:
        """With the peaks since the sample before."""
        ranks = {name: queue.rank() for name, queue in self._quota_tree().queues.items() if queue.rank()}
        shares = {name: _rounded(ranks[name]) for name in nlargest(MOST_SHARES, ranks, key=ranks.__getitem__)}
        since = min((mention.at for _, mention in self._waiting.values()), default=None)
        running, waiting = len(self._holders), len(self._waiting)
        most, longest = max(self._most_waiting, waiting), max(self._longest_wait, 0 if since is None else at - since)
        self._most_waiting, self._longest_wait = 0, 0.0
        return Sample(at, admissions, evictions, running, waiting, most, since, round(longest), shares)

    def now(self, evictions: Iterable[Mention]) -> ClusterNow:
        model = self._quota_tree()
        waits: dict[str, list[float]] = {}
        for local_queue, mention in self._waiting.values():
            waits.setdefault(self._feeds.get(local_queue, ""), []).append(mention.at)
        queues = []
        for name in sorted({*model.queues, *waits, *+self._running}):
            used, nominal, share = Counter[str](), Counter[str](), 0.0
            for (_, resource), size in self._held.get(name, {}).items():
                used[resource] += size
            if queue := model.queues.get(name):
                share = queue.rank()
                for slot in queue.slots:
                    nominal[model.slots.resources[slot]] += queue.nominal[slot]
            own = waits.get(name, [])
            since = min(own, default=None)
            queues.append(QueueNow(name, self._running[name], len(own), since, +used, dict(nominal), _rounded(share)))
        longest = nsmallest(MOST_NAMED, (mention for _, mention in self._waiting.values()), key=lambda each: each.at)
        return ClusterNow(queues, longest, list(evictions)[:MOST_NAMED])

    def _quota_tree(self) -> Model:
        """The engine's own, so that a share here is the one that a replay shows."""
        if self._model is None:
            self._model = Model(self._settings)
            for item in self._quotas.values():
                self._model.put(item)
            self._model.rebuild()
        for name, queue in self._model.queues.items():
            for (flavor, resource), size in self._held.get(name, {}).items():
                slot = self._model.slot(flavor, resource)
                queue.shift(slot, size - queue.usage[slot])
        return self._model


def _rounded(rank: float) -> Share:
    share = as_share(rank)
    return share if isinstance(share, str) else round(share, 1)
