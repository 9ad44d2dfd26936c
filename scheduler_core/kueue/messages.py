"""Kueue's status texts. They must differ exactly when Kueue's would, since only a change wakes its controller."""

from typing import Final

from scheduler_core.kueue.cache.quota import Slots
from scheduler_core.objects.quantity import spell

NAMESPACE_MISMATCH: Final = "workload namespace doesn't match ClusterQueue selector"
NO_LONGER_FITS: Final = "Workload no longer fits after processing another workload"
OVERLAP: Final = "Workload has overlapping preemption targets with another workload"
DEFERRED: Final = OVERLAP + ", but will fit after these preemptions complete"
WAITING_FOR_PODS: Final = "waiting for all admitted workloads to be in PodsReady condition"


def unassigned(pod_set: str, reasons: list[str]) -> str:
    return f"couldn't assign flavors to pod set {pod_set}: {', '.join(sorted(reasons))}"


def pending_preemption(message: str, victims: int) -> str:
    return f"{message}. Pending the preemption of {victims} workload(s)"


class Messages:
    """The texts that are made most often, each made once."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._short: dict[int, dict[int, str]] = {}
        self._alone: dict[str, dict[str, str]] = {}

    def short_of(self, slot: int, missing: int) -> str:
        known = self._short.get(slot)
        if known is None:
            known = self._short[slot] = {}
        text = known.get(missing)
        if text is None:
            flavor, resource = self._slots.name(slot)
            text = known[missing] = (
                f"insufficient unused quota for {resource} in flavor {flavor}, {spell(resource, missing)} more needed"
            )
        return text

    def over_capacity(self, slot: int, earlier: int, requested: int, capacity: int) -> str:
        flavor, resource = self._slots.name(slot)
        return (
            f"insufficient quota for {resource} in flavor {flavor}, "
            f"previously considered podsets requests ({spell(resource, earlier)}) + "
            f"current podset request ({spell(resource, requested)}) > maximum capacity ({spell(resource, capacity)})"
        )

    def of_assignment(self, complaints: list[tuple[str, list[str]]]) -> str:
        """From the reasons of each pod set that has any."""
        pod_set, reasons = complaints[0]
        if len(complaints) > 1 or len(reasons) > 1:
            return "; ".join([unassigned(name, each) for name, each in complaints])
        known = self._alone.get(pod_set)
        if known is None:
            known = self._alone[pod_set] = {}
        text = known.get(reasons[0])
        if text is None:
            text = known[reasons[0]] = unassigned(pod_set, reasons)
        return text
