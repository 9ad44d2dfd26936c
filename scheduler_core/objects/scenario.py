"""The Scenario: what happens after the dump. Workloads are named `namespace/name`."""

from typing import ClassVar

from scheduler_core.objects import Object
from scheduler_core.objects.meta import Part, Resource
from scheduler_core.objects.nodes import NodeScenario


class Event(Part, kw_only=True, frozen=True):
    at: int | float = 0
    apply: Object | None = None
    finish: str | None = None
    delete: str | None = None
    inflight: bool = False


class ScenarioSpec(NodeScenario, kw_only=True, frozen=True):
    start: str | None = None
    max_cycles: int | None = None
    cycle_cap: int | None = None  # The safety net for a replay with no `max_cycles`.
    eviction_seconds: int = 2
    requeue_seconds: int = 1
    run_seconds: dict[str, int] = {}
    never_ready: tuple[str, ...] = ()
    check_seconds: int = 0
    check_answers: dict[str, tuple[str, ...]] = {}
    events: tuple[Event, ...] = ()
    # When a Workload among the objects is created, if it is not there from the start.
    submit_at: dict[str, int] = {}
    # Which way to go where Kueue's choice depends on map order: 0 is by name.
    tie_order: int = 0
    # Candidate fixes to Kueue itself, from `scheduler_core.kueue.settings.REMEDIES`.
    remedies: tuple[str, ...] = ()


class Scenario(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "cyclescope/v1"

    spec: ScenarioSpec = ScenarioSpec()
