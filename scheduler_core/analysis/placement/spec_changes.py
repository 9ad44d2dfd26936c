"""Single changes to what a pod asks of a node: how each is made, and how it is worded."""

from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler_core.analysis.facts import SpecChange
from scheduler_core.objects.argo import SchedulingFields
from scheduler_core.objects.pods import (
    Affinity,
    Container,
    NodeAffinity,
    PodAffinity,
    PodSpec,
    PreferredNodeTerm,
    PreferredPodTerm,
    Resources,
    Taint,
    Toleration,
)

Spec = TypeVar("Spec", bound=PodSpec | SchedulingFields)

# For the spread constraint on the change's key.
_OF_SPREAD: dict[str, dict[str, Any]] = {
    "nodeTaintsPolicy": {"node_taints_policy": "Honor"},
    "nodeAffinityPolicy": {"node_affinity_policy": "Honor"},
    "minDomains": {"min_domains": None},
    "whenUnsatisfiable": {"when_unsatisfiable": "ScheduleAnyway", "min_domains": None},
}
_FULL_WEIGHT = 100


def taint_text(taint: Taint | Toleration) -> str:
    return f"{taint.key}{f'={taint.value}' if taint.value else ''}:{taint.effect}"


def clause(change: SpecChange) -> str:
    """An imperative with no full stop, which "in" and the name of an object can follow."""
    spread = f"the spread constraint on {change.key}"
    return {
        "nodeTaintsPolicy": f"Set nodeTaintsPolicy: Honor on {spread}",
        "nodeAffinityPolicy": f"Set nodeAffinityPolicy: Honor on {spread}",
        "minDomains": f"Remove minDomains from {spread}",
        "whenUnsatisfiable": f"Set whenUnsatisfiable: ScheduleAnyway on {spread}",
        "tolerations": f"Tolerate {' and '.join(map(taint_text, change.tolerations))}",
        "nodeSelector": f"Set {change.key} to {change.value} in the nodeSelector"
        if change.value
        else f"Remove {change.key} from the nodeSelector",
        "nodeAffinity": "Make the required node affinity a preferred one",
        "podAffinity": "Make the required pod affinity a preferred one",
        "podAntiAffinity": "Make the required pod anti-affinity a preferred one",
        "requests": f"Lower the request for {change.key} to {change.value}",
        "hostPort": "Remove the hostPort",
    }[change.field]


def changed(spec: Spec, change: SpecChange) -> Spec:
    """The same spec if it has no such field, as an Argo template has no spread constraints."""
    if change.field == "tolerations":
        return replace(
            spec, tolerations=(*spec.tolerations, *(t for t in change.tolerations if t not in spec.tolerations))
        )
    if change.field == "nodeSelector":
        labels = {key: change.value if key == change.key else value for key, value in spec.node_selector.items()}
        return replace(spec, node_selector={key: value for key, value in labels.items() if value or key != change.key})
    if change.field.endswith("Affinity"):
        return replace(spec, affinity=spec.affinity and _only_preferred(spec.affinity, change.field))
    if not isinstance(spec, PodSpec):
        return spec
    if change.field in _OF_SPREAD:
        rules = (
            replace(rule, **_OF_SPREAD[change.field]) if rule.topology_key == change.key else rule
            for rule in spec.topology_spread_constraints
        )
        return replace(spec, topology_spread_constraints=tuple(rules))
    return replace(spec, containers=tuple(changed_container(each, change) for each in spec.containers))


def changed_container(container: Container, change: SpecChange) -> Container:
    if change.field == "hostPort":
        return replace(container, ports=tuple(replace(each, host_port=0) for each in container.ports))
    if change.field != "requests" or container.name != change.container:
        return container
    given, lower = container.resources, {change.key: change.value}
    # The limit of a device must equal its request.
    is_device = "/" in change.key and change.key in given.limits
    resources = Resources(
        requests=given.requests | lower if change.key in given.requests or not is_device else given.requests,
        limits=given.limits | lower if is_device else given.limits,
        claims=given.claims,
    )
    return replace(container, resources=resources)


def _only_preferred(affinity: Affinity, field: str) -> Affinity:
    def softened(given: PodAffinity | None) -> PodAffinity | None:
        terms = (PreferredPodTerm(weight=_FULL_WEIGHT, pod_affinity_term=t) for t in (given.required if given else ()))
        return given and PodAffinity(preferred=(*given.preferred, *terms))

    if field == "podAffinity":
        return replace(affinity, pod_affinity=softened(affinity.pod_affinity))
    if field == "podAntiAffinity":
        return replace(affinity, pod_anti_affinity=softened(affinity.pod_anti_affinity))
    of_nodes = affinity.node_affinity
    if of_nodes is None or of_nodes.required is None:
        return affinity
    terms = (PreferredNodeTerm(weight=_FULL_WEIGHT, preference=each) for each in of_nodes.required.node_selector_terms)
    return replace(affinity, node_affinity=NodeAffinity(preferred=(*of_nodes.preferred, *terms)))
