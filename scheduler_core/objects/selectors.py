"""Label selectors, node selectors and tolerations, as both layers match them."""

from collections.abc import Iterable

from scheduler_core.objects.meta import LabelSelector, Requirement
from scheduler_core.objects.pods import NodeSelectorTerm, Taint, Toleration


def meets(requirement: Requirement, labels: dict[str, str]) -> bool:
    value = labels.get(requirement.key)
    operator = requirement.operator
    if operator in ("In", "NotIn"):
        return (value in requirement.values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if operator not in ("Gt", "Lt") or value is None or len(requirement.values) != 1:
        return False
    try:
        difference = int(value) - int(requirement.values[0])
    except ValueError:
        return False
    return difference > 0 if operator == "Gt" else difference < 0


def has_labels(wanted: dict[str, str], labels: dict[str, str]) -> bool:
    return wanted.items() <= labels.items()


def selects(selector: LabelSelector | None, labels: dict[str, str]) -> bool:
    """An absent selector selects nothing, and an empty one everything."""
    if selector is None or not has_labels(selector.match_labels, labels):
        return False
    return all(meets(requirement, labels) for requirement in selector.match_expressions)


def term_matches(term: NodeSelectorTerm, name: str, labels: dict[str, str]) -> bool:
    """Whether a node of this name and labels meets the term. An empty term matches nothing."""
    if not term.match_expressions and not term.match_fields:
        return False
    return all(meets(requirement, labels) for requirement in term.match_expressions) and all(
        meets(requirement, {"metadata.name": name}) for requirement in term.match_fields
    )


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    return toleration.operator == "Exists" or (toleration.operator in ("", "Equal") and toleration.value == taint.value)


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> Taint | None:
    """The first taint that keeps a pod out."""
    for taint in taints:
        if taint.effect in ("NoSchedule", "NoExecute") and not any(tolerates(each, taint) for each in tolerations):
            return taint
    return None
