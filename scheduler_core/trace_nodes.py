"""What the node layer did in one step of the clock."""

from scheduler_core.objects.meta import Part


class Placement(Part, kw_only=True, frozen=True):
    pod: str
    at: float
    node: str | None


class NodeStep(Part, kw_only=True, frozen=True):
    placements: tuple[Placement, ...] = ()
