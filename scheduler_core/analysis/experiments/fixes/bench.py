"""Replays of one cluster with some of its objects replaced. Searches that share a bench do not repeat them."""

from functools import cached_property

import msgspec

from scheduler_core.analysis.experiments.edits import CONFIGURATION, Identity, identity
from scheduler_core.analysis.experiments.forking import with_objects
from scheduler_core.analysis.experiments.trials import Outcome, TooCostly, try_out, with_scenario
from scheduler_core.analysis.inventory import job_name
from scheduler_core.cluster import Cluster
from scheduler_core.objects import Object
from scheduler_core.objects.workloads import Workload

_RUN_ON_CYCLES = 1_000
_MOST_REMEMBERED = 200_000  # The summed cost of the outcomes that are kept.


class Bench:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.objects: dict[Identity, Object] = {identity(item): item for item in cluster.objects}
        self.objects.setdefault(CONFIGURATION, cluster.configuration)
        self._outcomes: dict[bytes, Outcome | None] = {}
        self._remembered = 0

    @cached_property
    def before(self) -> Outcome:
        return try_out(self.cluster)

    @property
    def running_on(self) -> dict[str, int | None]:
        """Scenario fields that let a replay go well past where it was stopped."""
        return {"max_cycles": None, "cycle_cap": self.before.cost + _RUN_ON_CYCLES}

    def outcome(self, objects: list[Object], **scenario: int | None) -> Outcome | None:
        """None if it costs too much."""
        key = msgspec.json.encode([objects, scenario])
        if key in self._outcomes:
            return self._outcomes[key]
        try:
            outcome = try_out(with_scenario(with_objects(self.cluster, objects), **scenario), self.before.allowance)
        except TooCostly:
            outcome = None
        self._remembered += outcome.cost if outcome else 0
        if self._remembered <= _MOST_REMEMBERED or not objects:
            self._outcomes[key] = outcome
        return outcome

    def name(self, key: str) -> str:
        item = self.objects.get(("Workload", key))
        return job_name(item) if isinstance(item, Workload) else key
