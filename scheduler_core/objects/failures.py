"""A node that fails, as the events that a Scenario or a fork has for it."""

from msgspec.structs import replace

from scheduler_core.objects.meta import Condition
from scheduler_core.objects.pods import Node, Taint
from scheduler_core.objects.scenario import Event

NOT_READY = "node.kubernetes.io/not-ready"


def node_failure(node: Node, at: float, seconds: int | None) -> list[Event]:
    """It turns NotReady, with the taints that Kubernetes then gives it, and is back after `seconds`, if ever."""
    conditions = (Condition(type="Ready", status="False"), *(c for c in node.status.conditions if c.type != "Ready"))
    taints = (Taint(key=NOT_READY, effect="NoSchedule"), Taint(key=NOT_READY, effect="NoExecute"))
    failed = replace(
        node,
        spec=replace(node.spec, taints=(*(each for each in node.spec.taints if each.key != NOT_READY), *taints)),
        status=replace(node.status, conditions=conditions),
    )
    return [Event(at=at, apply=failed), *([] if seconds is None else [Event(at=at + seconds, apply=node)])]
