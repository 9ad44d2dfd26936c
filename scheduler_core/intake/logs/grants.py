"""Flavor assignments, as Kueue logs them and as a Workload's status holds them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler_core.objects.meta import ResourceList
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.workloads import AssignmentSlice, PodSetAssignment
from scheduler_core.trace.history import Grant, LoggedDomain, Use

_MAX_DOMAINS = 100_000


class _Flavor(Struct, rename="pascal"):
    name: str


class _NominatedPodSet(Struct, rename="pascal"):
    name: str
    count: int = 0
    flavors: dict[str, _Flavor] | None = None
    requests: ResourceList | None = None


class _Nomination(Struct, rename="pascal"):
    pod_sets: list[_NominatedPodSet] | None = None
    borrowing: int | bool = 0


class _Domain(Struct):
    values: tuple[str, ...]
    count: int = 0


class _DomainList(Struct):
    domains: tuple[_Domain, ...] = ()


class _OlderAssignment(Struct, rename="camel"):
    """v1beta1 lists the domains, and v1beta2 packs them into slices."""

    topology_assignment: _DomainList | None = None


_decode_older = msgspec.json.Decoder(list[_OlderAssignment]).decode
_decode_assignments = msgspec.json.Decoder(list[PodSetAssignment]).decode
_decode_nomination = msgspec.json.Decoder(_Nomination).decode


def granted(assignments: Iterable[PodSetAssignment]) -> tuple[Grant, ...]:
    return tuple(
        Grant(
            name=assignment.name,
            count=assignment.count or 0,
            uses=_uses(assignment.flavors, assignment.resource_usage),
            topology=tuple(sorted(_domains(assignment.topology_assignment.slices), key=lambda placed: placed.values))
            if assignment.topology_assignment
            else None,
        )
        for assignment in assignments
    )


@lru_cache(maxsize=1024)
def logged_admission(assignments: bytes) -> tuple[Grant, ...]:
    """Raises ValueError for anything but a list of pod set assignments."""
    grants = list(granted(_decode_assignments(assignments)))
    for index, older in enumerate(_decode_older(assignments)):
        if older.topology_assignment and older.topology_assignment.domains:
            domains = sorted((each.values, each.count) for each in older.topology_assignment.domains)
            grants[index] = replace(grants[index], topology=tuple(LoggedDomain(*each) for each in domains))
    return tuple(grants)


def logged_nomination(assignment: bytes) -> tuple[tuple[Grant, ...], int]:
    """The flavors that a head was nominated with, and its borrowing height. Raises ValueError."""
    nomination = _decode_nomination(assignment)
    grants = tuple(
        Grant(
            name=pod_set.name,
            count=pod_set.count,
            uses=_uses({name: flavor.name for name, flavor in (pod_set.flavors or {}).items()}, pod_set.requests or {}),
        )
        for pod_set in nomination.pod_sets or ()
    )
    return grants, int(nomination.borrowing)


def _uses(flavors: dict[str, str], requests: ResourceList) -> tuple[Use, ...]:
    return tuple(Use(name, flavors.get(name, ""), amount(name, requests[name])) for name in sorted(requests))


def _domains(slices: Iterable[AssignmentSlice]) -> Iterator[LoggedDomain]:
    for piece in slices:
        for index in range(min(piece.domain_count, _MAX_DOMAINS)):
            values = tuple(
                f"{each.prefix}{''.join(each.roots[index : index + 1])}{each.suffix}"
                if (each := level.individual)
                else level.universal or ""
                for level in piece.values_per_level
            )
            yield LoggedDomain(
                values, piece.pod_counts.universal or sum(piece.pod_counts.individual[index : index + 1])
            )
