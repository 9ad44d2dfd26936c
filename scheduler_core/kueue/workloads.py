"""One workload, as Kueue's API object, queue and controller know it between them."""

import re
import zlib
from typing import Final

from scheduler_core.causes import Cause
from scheduler_core.kueue.charging.demand import Demand
from scheduler_core.objects.workloads import ACTIVE_DEADLINE, PRIORITY_BOOST, Workload
from scheduler_core.trace.frames import PodSetGrant

NEVER: Final = 2**60  # The time of a timer that is not running.

PREEMPTED: Final = "Preempted"
PODS_READY_TIMEOUT: Final = "PodsReadyTimeout"
ADMISSION_CHECK: Final = "AdmissionCheck"
DEACTIVATED: Final = "Deactivated"
CLUSTER_QUEUE_STOPPED: Final = "ClusterQueueStopped"
LOCAL_QUEUE_STOPPED: Final = "LocalQueueStopped"
NODE_FAILURES: Final = "NodeFailures"

_BIAS: Final = 2**59
_WHOLE_NUMBER: Final = re.compile(r"[+-]?[0-9]{1,10}")


def priority_of(source: Workload, with_boost: bool) -> int:
    """Follows `EffectivePriority`, which passes over a boost that is no 32-bit integer."""
    priority = source.spec.priority or 0
    boost = _number(source, PRIORITY_BOOST) if with_boost else None
    return priority + boost if boost is not None and -(2**31) <= boost < 2**31 else priority


def deadline_of(source: Workload) -> int | None:
    return _number(source, ACTIVE_DEADLINE)


def _number(source: Workload, annotation: str) -> int | None:
    annotations: dict[str, str] = source.metadata.annotations
    text = annotations.get(annotation)
    return int(text) if text is not None and _WHOLE_NUMBER.fullmatch(text) else None


def sortable(first: int, second: int) -> str:
    """Text that sorts as the pair does. Text compares much faster than tuples."""
    return hex(((first + _BIAS * 4) << 64) + second + _BIAS)


def in_tie_order(names: list[str], order: int) -> list[str]:
    """Stands for Go's map order: by name, or reversed, or shuffled in a way that the number fixes."""
    if order in (0, 1):
        return sorted(names, reverse=order == 1)
    shuffled = sorted([(zlib.crc32(f"{name}{order}{name}".encode()) * order % 1009, name) for name in names])
    return [name for _, name in shuffled]


class ScanProgress:
    """How far a head got through its flavors, when some are left to try."""

    def __init__(self, resume: list[dict[str, int]], kin: int, cycle: int, generation: int) -> None:
        self.resume = resume  # For each pod set, by resource: the index of the next flavor.
        self.kin = kin
        self.cycle = cycle
        self.generation = generation


class WorkloadState:
    """Times are seconds after the start, except `created` and `queued_at`, which are milliseconds."""

    def __init__(self, key: str, source: Workload, created: int, demand: Demand) -> None:
        self.key = key
        self.namespace: str = source.metadata.namespace
        self.uid: str = source.metadata.uid
        self.created = created

        # The object.
        self.source = source
        self.generation: int = source.metadata.generation or 1
        self.local_queue = f"{self.namespace}/{source.spec.queue_name}"
        self.active: bool = source.spec.active
        self.gate: Cause | None = None  # Why it may not queue yet: an admission gate, or a hold.
        self.is_annotated = len(source.metadata.annotations) > 0
        self.done = False  # Finished or deleted.

        # Its status.
        self.grants: tuple[PodSetGrant, ...] | None = None  # Its reservation.
        self.cluster_queue = ""  # Of its reservation.
        self.reserved_at = 0
        self.admitted = False
        self.admitted_at = 0
        self.never_ready = False
        self.slow_to_ready = False  # Its pods are not ready as soon as it is admitted.
        self.ready_seconds = 0  # How long its pods take to become ready, once they have nodes.
        self.is_recovering = False  # Its pods were all ready once in this admission, and are not now.
        self.is_on_bad_node = False
        self.unhealthy_node = ""  # The failed node that its status names.
        self.second_passes = 0  # The failed tries to replace that node.
        self.second_pass_at = NEVER
        self.ends_at_deadline = False  # `finish_at` is its job's activeDeadlineSeconds.
        self.seconds_run = 0  # In earlier admissions.
        self.eviction = ""  # The reason, from an eviction until the next reservation.
        self.evicted_at = 0
        self.evicted_for_borrower = False
        self.not_requeued = ""  # The reason of a false `Requeued` condition.
        self.deactivated_for = ""
        self.condemned_for = ""  # The reason of a `DeactivationTarget` condition.
        self.refusal: Cause | None = None  # Of its DRA claims.
        self.obstacle: Cause | None = None  # What the trace last said keeps it out of the cycle.
        self.backoffs = 0
        self.message = ""  # Of a false `QuotaReserved` condition, with what else that write held:
        self.message_generation = 0
        self.message_demand: Demand | None = None

        # What its queue was last told.
        self.adjusted = source
        self.demand = demand
        self.uses_dra = False
        self.priority = 0
        self.queued_at = created
        self.was_queued = False  # Only then does Kueue know whose tree to retry when it changes.
        self.queued_generation = 0
        self.waits_in = ""  # The ClusterQueue that has it, if any.
        self.place = ""  # Sorts as that queue does.
        self.kin = 0  # Its equivalence class.
        self.scan: ScanProgress | None = None
        self.in_flight = False
        self.missed_update = False  # One came while it was in flight.
        self.lost_defaults = False  # It was requeued without what `AdjustResources` had filled in.
        self.evaluated_generation = 0
        self.true_demand: Demand | None = None  # Where `demand` is stale.

        # Timers.
        self.finish_at = NEVER
        self.answer_at = NEVER
        self.unready_at = NEVER
        self.overrun_at = NEVER
        self.backoff_until = NEVER
        self.reconcile_at = NEVER
        self.release_at = NEVER
        self.ready_at = NEVER
        self.node_check_at = NEVER

    def can_queue(self) -> bool:
        """Follows `IsAdmissible`."""
        return self.active and self.gate is None and not self.done and self.grants is None

    def backs_off(self) -> bool:
        """Follows `backoffWaitingTimeExpired`."""
        # The controller's DRA step hides a false `Requeued` condition from the queue.
        return self.backoff_until != NEVER or (self.not_requeued != "" and not self.uses_dra)

    def write_status(self, message: str) -> bool:
        """Write why it is pending. True if that changes the object, which wakes the controller.

        Follows `UnsetQuotaReservationWithCondition` and `PropagateResourceRequests`.
        """
        old = self.message_demand
        same_requests = old is self.demand or (old is not None and old.totals == self.demand.totals)
        changed = not same_requests or self.message_generation != self.generation or self.message != message
        self.message, self.message_generation, self.message_demand = message, self.generation, self.demand
        return changed

    def start_anew(self, now: int) -> None:
        """Become the workload of the pod that replaces this one."""
        self.created = now * 1000
        self.eviction = self.not_requeued = ""
        self.evicted_for_borrower = False
        self.seconds_run = self.backoffs = 0
        self.backoff_until = NEVER

    def stop_timers(self) -> None:
        self.finish_at = self.answer_at = self.unready_at = self.overrun_at = NEVER
        self.backoff_until = self.reconcile_at = self.release_at = self.ready_at = self.node_check_at = NEVER

    def timers(self) -> list[int]:
        return [
            self.finish_at,
            self.answer_at,
            self.unready_at,
            self.overrun_at,
            self.backoff_until,
            self.reconcile_at,
            self.release_at,
            self.ready_at,
            self.node_check_at,
        ]
