"""Causes with their texts. A text must differ exactly when Kueue's would, since only a change wakes its controller."""

from typing import Final

from scheduler_core import causes
from scheduler_core.causes import AwaitsVictims, Cause, OverCapacity, QuotaShort, Unassigned, unassigned_message
from scheduler_core.kueue.cache.quota import Slots


class Status:
    """A cause and Kueue's message for it. Heads share one, so that the message is made once."""

    def __init__(self, cause: Cause | None, message: str) -> None:
        self.cause = cause
        self.message = message
        self._alone: dict[str, Status] | None = None
        self._awaiting: dict[int, Status] | None = None

    def for_pod_set(self, name: str) -> "Status":
        """The status of a head that has this one reason."""
        if self._alone is None:
            self._alone = {}
        status = self._alone.get(name)
        if status is None:
            status = self._alone[name] = _unassigned([(name, [self])])
        return status

    def awaiting(self, victims: int) -> "Status":
        if self._awaiting is None:
            self._awaiting = {}
        status = self._awaiting.get(victims)
        if status is None:
            message = AwaitsVictims.TEXT.format(cause=self.message, victims=victims)
            status = self._awaiting[victims] = Status(AwaitsVictims(self.cause, victims), message)
        return status


def status_of(cause: Cause) -> Status:
    return Status(cause, cause.message())


NO_STATUS: Final = Status(None, "")
NAMESPACE_MISMATCH: Final = status_of(causes.NamespaceMismatch())
NO_LONGER_FITS: Final = status_of(causes.NoLongerFits())
OVERLAP: Final = status_of(causes.VictimsOverlap())
DEFERRED: Final = status_of(causes.FitsAfterOthersPreempt())
WAITING_FOR_PODS: Final = status_of(causes.AdmissionBlocked())


def of_assignment(complaints: list[tuple[str, list[Status]]]) -> Status:
    """From the reasons of each pod set that has any. Follows `Assignment.Message`."""
    pod_set, reasons = complaints[0]
    return _unassigned(complaints) if len(complaints) > 1 or len(reasons) > 1 else reasons[0].for_pod_set(pod_set)


def _unassigned(complaints: list[tuple[str, list[Status]]]) -> Status:
    pod_sets: list[tuple[str, tuple[Cause, ...]]] = []
    texts: list[tuple[str, list[str]]] = []
    for name, reasons in complaints:
        pod_sets.append((name, tuple([each.cause for each in reasons if each.cause is not None])))
        texts.append((name, [each.message for each in reasons]))
    return Status(Unassigned(tuple(pod_sets)), unassigned_message(texts))


class Shortages:
    """The statuses that are needed most often, each made once."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._short: dict[int, dict[int, Status]] = {}
        self._over: dict[tuple[int, int, int, int], Status] = {}

    def short_of(self, slot: int, missing: int) -> Status:
        """Follows `fitsResourceQuota`."""
        known = self._short.get(slot)
        if known is None:
            known = self._short[slot] = {}
        status = known.get(missing)
        if status is None:
            flavor, resource = self._slots.name(slot)
            status = known[missing] = status_of(QuotaShort(resource, flavor, missing))
        return status

    def over_capacity(self, slot: int, earlier: int, requested: int, capacity: int) -> Status:
        """Follows `fitsResourceQuota`."""
        key = (slot, earlier, requested, capacity)
        status = self._over.get(key)
        if status is None:
            flavor, resource = self._slots.name(slot)
            status = self._over[key] = status_of(OverCapacity(resource, flavor, earlier, requested, capacity))
        return status
