"""What a workload asks for. Workloads that ask for the same share one `Demand`."""

import msgspec

from scheduler_core.causes import Cause
from scheduler_core.kueue.charging import Charge
from scheduler_core.objects.pods import Container
from scheduler_core.objects.quantity import parse_quantity
from scheduler_core.objects.workloads import PodSet


class Demand:
    def __init__(self, number: int, shape: int, pod_sets: tuple[PodSet, ...], charge: Charge) -> None:
        self.number = number
        self.shape = shape  # Equal where Kueue's equivalence hashes would be, priority aside.
        self.pod_sets = pod_sets
        self.charge = charge
        self.invalid: Cause | None = charge.invalid
        self.totals = tuple([pod_set.requests for pod_set in charge.pod_sets])
        self.removable_pods = [
            0 if each.min_count is None else max(0, each.count - each.min_count) for each in pod_sets
        ]
        self.can_shrink = any(self.removable_pods)
        self.is_tied = any([pod_set.is_tied for pod_set in charge.pod_sets])


class Demands:
    def __init__(self) -> None:
        self._by_charge: dict[int, Demand] = {}  # By the charge's id, which the Demand keeps alive.
        self._shapes: dict[bytes, int] = {}
        self._mixed: dict[tuple[int, int], Demand] = {}
        self._count = 0

    def of(self, pod_sets: tuple[PodSet, ...], charge: Charge) -> Demand:
        demand = self._by_charge.get(id(charge))
        if demand is None:
            demand = self._by_charge[id(charge)] = self._new(pod_sets, charge)
        return demand

    def with_totals_of(self, old: Demand, new: Demand) -> Demand:
        """The pod sets of `new`, still charged what `old` was. Follows `WithPreserveTotalRequests`."""
        if old.totals == new.totals or len(old.totals) != len(new.totals):
            return new
        if old.pod_sets == new.pod_sets:
            return old
        key = (old.number, new.number)
        if key not in self._mixed:
            self._mixed[key] = self._new(new.pod_sets, Charge(old.charge.pod_sets, None, new.charge.invalid))
        return self._mixed[key]

    def _new(self, pod_sets: tuple[PodSet, ...], charge: Charge) -> Demand:
        """Follows `computeSchedulingHash`."""
        parts = [
            [
                pod_set.name,
                _spec_shape(pod_set),
                total.count,
                total.requests,
                pod_set.min_count,
                pod_set.topology_request,
            ]
            for pod_set, total in zip(pod_sets, charge.pod_sets, strict=True)
        ]
        shape = self._shapes.setdefault(msgspec.json.encode(parts, order="deterministic"), len(self._shapes))
        self._count += 1
        return Demand(self._count, shape, pod_sets, charge)


def _spec_shape(pod_set: PodSet) -> list[object]:
    """The fields that Kueue's `SpecShape` hashes."""
    spec = pod_set.template.spec
    return [
        [_container_shape(container) for container in spec.init_containers],
        [_container_shape(container) for container in spec.containers],
        spec.node_selector,
        spec.affinity,
        spec.tolerations,
        spec.runtime_class_name,
        spec.priority,
        spec.topology_spread_constraints,
        spec.overhead,
        spec.resource_claims,
        spec.resources.requests if spec.resources else None,
    ]


def _container_shape(container: Container) -> list[object]:
    # Kueue hashes the canonical spelling, in which 1000m is 1, but 1Ki is not 1024.
    requests = container.resources.requests
    spelt = {name: (str(parse_quantity(size)), str(size).endswith("i")) for name, size in requests.items()}
    return [spelt, container.ports]
