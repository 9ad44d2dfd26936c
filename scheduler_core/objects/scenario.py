"""The Scenario: what happens after the dump. Workloads are named `namespace/name`."""

from typing import Annotated, ClassVar

from scheduler_core.objects import Object
from scheduler_core.objects.meta import Count, Part, Resource, Seconds, Time, Word, one_of
from scheduler_core.objects.nodes import NodeScenario


class Event(Part, kw_only=True, frozen=True):
    at: Seconds = 0
    apply: Object | None = None
    finish: str | None = None
    delete: str | None = None
    inflight: bool = False
    fail_pod: str | None = None  # The workload of which one pod stops being ready.
    seconds: Count | None = None  # Until that pod is ready again. By default it never is, in this admission.
    what_if: bool = False  # A fork added it, so a fork of that fork may overrule it.

    @property
    def workload(self) -> str:
        """The workload or pod that it names, unless it applies an object."""
        return self.finish or self.delete or self.fail_pod or ""


class ScenarioSpec(NodeScenario, kw_only=True, frozen=True):
    kueue_version: Word | None = None  # Read it through `scheduler_core.kueue.releases`.
    start: Time | None = None
    max_cycles: Count | None = None
    cycle_cap: Count | None = None  # On all computed cycles. Without it, only those that make no progress count.
    eviction_seconds: Count = 2
    requeue_seconds: Count | None = None  # By default as the release has it: read `Settings.requeue_seconds`.
    run_seconds: dict[str, Count] = {}
    other_run_seconds: Count | None = None  # Of each workload that `run_seconds` does not name.
    # Drawn from a history, for the workloads that those two leave. A run that is under way counts from its reservation.
    estimated_run_seconds: dict[str, Count] = {}
    never_ready: tuple[str, ...] = ()
    ready_seconds: dict[str, Count] = {}  # From admission until the pods are ready.
    other_ready_seconds: Count = 0
    check_seconds: Count = 0
    check_answers: dict[str, tuple[Annotated[str, one_of("Ready", "Retry", "Rejected")], ...]] = {}
    events: tuple[Event, ...] = ()
    # When a Workload among the objects is created, if it is not there from the start.
    submit_at: dict[str, Count] = {}
    # Which way to go where Kueue's choice depends on map order: 0 is by name.
    tie_order: Count = 0
    # Candidate fixes to Kueue itself, from `scheduler_core.kueue.settings.REMEDIES`.
    remedies: tuple[Word, ...] = ()
    # Rows of `scheduler_core.kueue.releases.BEHAVIOURS`, switched on or off whatever the release.
    behaviours: dict[Word, bool] = {}

    @property
    def has_run_times(self) -> bool:
        return bool(self.run_seconds or self.estimated_run_seconds) or self.other_run_seconds is not None


class Scenario(Resource, kw_only=True, frozen=True):
    API_VERSION: ClassVar[str] = "cyclescope/v1"

    spec: ScenarioSpec = ScenarioSpec()
