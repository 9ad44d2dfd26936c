"""Admission fair sharing: how much each LocalQueue has used, with the past fading by half-lives.

Usage is sampled at a fixed interval and at each admission. A reservation adds a penalty at
once, so that a LocalQueue cannot win every admission between two samples. A LocalQueue that is
stopped, or whose ClusterQueue is inactive, is not sampled: its first sample afterwards counts the
whole gap at the usage of that moment.
"""

import math

from scheduler_core.kueue.cache.model import Model
from scheduler_core.kueue.workloads import NEVER, WorkloadState
from scheduler_core.objects.configuration import AdmissionFairSharing
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.queues import LocalQueue
from scheduler_core.objects.times import parse_duration
from scheduler_core.trace.frames import PodSetGrant


class DecayedUsage:
    """Amounts are weighted sums over the resources, in cores, bytes and devices."""

    def __init__(self, consumed: float, updated: int) -> None:
        self.consumed = consumed
        self.updated = updated
        self.weight = 1.0
        self.is_sampled = True
        self.was_sampled = False  # Until then, Kueue has not begun to count its time.
        self.admitted: dict[str, float] = {}  # By workload, like `penalties`.
        self.penalties: dict[str, float] = {}


class UsageHistory:
    """Keeps `Model.local_usage` up to date."""

    def __init__(self, model: Model, config: AdmissionFairSharing) -> None:
        self._model = model
        self._accounts: dict[str, DecayedUsage] = {}
        self.next_sample = NEVER
        self.configure(config)

    def configure(self, config: AdmissionFairSharing) -> None:
        self._weights: dict[str, float] = config.resource_weights
        self._half_life = parse_duration(config.usage_half_life_time)
        self._interval = max(1, round(parse_duration(config.usage_sampling_interval)))

    def open(self, local_queue: LocalQueue, now: int) -> None:
        """Start from the usage in its status, or take over its new weight."""
        account = self._accounts.get(local_queue.key)
        if account is None:
            status = local_queue.status.fair_sharing
            past = status.admission_fair_sharing_status if status and self._half_life else None
            amounts = sorted(past.consumed_resources.items()) if past else []
            consumed = math.fsum([self._weights.get(name, 1.0) * float(parse_quantity(size)) for name, size in amounts])
            account = self._accounts[local_queue.key] = DecayedUsage(consumed, now)
            account.is_sampled = account.was_sampled = self._is_active(local_queue.key)
            self.next_sample = min(self.next_sample, now + self._interval)
        account.weight = float(parse_quantity(local_queue.spec.fair_sharing.weight))
        self._publish(local_queue.key, account)

    def follow_queues(self, now: int) -> None:
        """Queues may have been stopped or started. Follows `LocalQueueReconciler.Reconcile`."""
        for key, account in self._accounts.items():
            is_resumed = self._is_active(key) and not account.is_sampled
            account.is_sampled = self._is_active(key)
            if is_resumed:
                if not account.was_sampled:
                    account.updated, account.was_sampled = now, True
                elif now - account.updated >= self._interval:
                    self._tick(key, account, now)
                self.next_sample = min(self.next_sample, account.updated + self._interval)

    def _is_active(self, key: str) -> bool:
        queue = self._model.routes.get(key)
        return queue is not None and not queue.inactive

    def _tick(self, key: str, account: DecayedUsage, at: int) -> None:
        self._sample(account, at)
        account.consumed = account.consumed if self._half_life else 0.0
        self._publish(key, account)

    def advance(self, now: int) -> None:
        """Take the samples that fell due. Call it before anything changes at `now`.

        Follows `reconcileConsumedUsage`.
        """
        if now < self.next_sample:
            return
        self.next_sample = NEVER
        for key, account in self._accounts.items():
            if not account.is_sampled:
                continue
            if now - account.updated >= self._interval:
                self._tick(key, account, now - (now - account.updated) % self._interval)
            self.next_sample = min(self.next_sample, account.updated + self._interval)

    def reserved(self, workload: WorkloadState) -> None:
        """Follows `CalculateEntryPenalty`."""
        account = self._accounts.get(workload.local_queue)
        if account is not None:
            account.penalties[workload.key] = self._size(workload.grants or ()) * self._alpha(self._interval)
            self._publish(workload.local_queue, account)

    def admitted(self, workload: WorkloadState, now: int) -> None:
        """Follows `updateAfsConsumedUsage`."""
        account = self._accounts.get(workload.local_queue)
        if account is not None:
            account.admitted[workload.key] = self._size(workload.grants or ())
            self._sample(account, now)
            account.consumed += account.penalties.pop(workload.key, 0.0)
            self._publish(workload.local_queue, account)

    def resized(self, workload: WorkloadState) -> None:
        account = self._accounts.get(workload.local_queue)
        if account is not None and workload.key in account.admitted:
            account.admitted[workload.key] = self._size(workload.grants or ())

    def released(self, workload: WorkloadState) -> None:
        """A penalty that was never settled stays, unless the workload will not come back.

        Follows `reconcileAfsPenaltiesOnUpdate`.
        """
        account = self._accounts.get(workload.local_queue)
        if account is not None:
            account.admitted.pop(workload.key, None)
            if workload.done or not workload.active:
                account.penalties.pop(workload.key, None)
                self._publish(workload.local_queue, account)

    def _alpha(self, seconds: int) -> float:
        """Follows `calculateAlphaRate`."""
        return 1.0 - math.pow(0.5, seconds / self._half_life) if self._half_life else 0.0

    def _sample(self, account: DecayedUsage, at: int) -> None:
        """Follows `CalculateDecayedConsumed`."""
        alpha = self._alpha(at - account.updated)
        account.consumed = account.consumed * (1.0 - alpha) + math.fsum(account.admitted.values()) * alpha
        account.updated = at

    def _size(self, grants: tuple[PodSetGrant, ...]) -> float:
        totals = [(name, size) for grant in grants for name, size in grant.requests.items() if name != "pods"]
        return math.fsum(
            [self._weights.get(name, 1.0) * (size / 1000 if name == "cpu" else float(size)) for name, size in totals]
        )

    def _publish(self, key: str, account: DecayedUsage) -> None:
        """Follows `CalculateUsage`."""
        used = account.consumed + math.fsum(account.penalties.values())
        self._model.local_usage[key] = used / account.weight if account.weight > 0.0 else math.inf
