"""The cluster that changes are made to, and its replays with and without them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from scheduler_core import nodes
from scheduler_core.analysis.experiments.edits import CONFIGURATION, Edit, Finish, Identity, Replace, Setting, identity
from scheduler_core.analysis.experiments.fixes.proposals import Proposal
from scheduler_core.analysis.experiments.forking import display_name, with_objects
from scheduler_core.analysis.experiments.trials import TooCostly, Trial, try_out, with_scenario
from scheduler_core.analysis.inventory import Inventory, first_workloads, job_name
from scheduler_core.clock.agenda import start_of
from scheduler_core.cluster import Cluster
from scheduler_core.intake.writing import documents, manifest
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.kueue.releases import followed
from scheduler_core.objects import Object
from scheduler_core.objects.queues import ClusterQueue, Cohort
from scheduler_core.objects.scenario import Event
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import Workload

Owner = ClusterQueue | Cohort

_MOST_REMEMBERED = 200_000  # The summed cost of the trials that are kept.


class Baseline:
    """Searches that share one do not repeat a replay."""

    def __init__(self, cluster: Cluster, allowance: int | None = None) -> None:
        """With an `allowance`, reading `before` raises TooCostly if the replay costs more."""
        self.cluster = cluster
        self.objects = Inventory(cluster)
        self.workloads = first_workloads(cluster)
        self._by_identity: dict[Identity, Object] = {identity(item): item for item in cluster.objects}
        self.allowance = allowance
        self._trials: dict[bytes, Trial | None] = {}
        self._remembered = 0

    @cached_property
    def before(self) -> Trial:
        return try_out(self._lean, self.allowance)

    @cached_property
    def _lean(self) -> Cluster:
        """Most workloads of a real dump have finished. Unless an event or a pod can refer to them, they are idle."""
        if self.cluster.scenario.events or nodes.wanted(self.cluster):
            return self.cluster
        kept = tuple(item for item in self.cluster.objects if not (isinstance(item, Workload) and is_finished(item)))
        return with_scenario(replace(self.cluster, objects=kept), start=format_time(start_of(self.cluster)))

    def trial(self, change: Replace, **scenario: object) -> Trial | None:
        """None if it costs too much."""
        key = msgspec.json.encode([change, scenario])
        if key in self._trials:
            return self._trials[key]
        try:
            trial = try_out(with_scenario(_changed(self._lean, change), **scenario), self.before.allowance)
        except TooCostly:
            trial = None
        self._remembered += trial.cost if trial else 0
        if self._remembered <= _MOST_REMEMBERED or change == Replace():
            self._trials[key] = trial
        return trial

    def original(self, target: Identity) -> Object | None:
        if target == CONFIGURATION:
            return self.cluster.configuration
        return self.workloads.get(target[1]) if target[0] == "Workload" else self._by_identity.get(target)

    def setting(self, *edits: Setting, size: float = 0, caveat: str = "") -> Proposal:
        """A proposal that is worded from its edits."""
        originals = ((edit, self.original(edit.target)) for edit in edits)
        clauses = (edit.describe(item, display_name(item)) for edit, item in originals if item)
        return Proposal(cast(tuple[Edit, ...], edits), tuple(clauses), size, caveat)

    def changed_objects(self, proposal: Proposal) -> list[Object]:
        changed: dict[Identity, Object] = {}
        for edit in proposal.edits:
            if isinstance(edit, Replace):
                changed |= {identity(item): item for item in edit.objects}
            elif isinstance(edit, Setting) and (item := changed.get(edit.target) or self.original(edit.target)):
                changed[edit.target] = edit.applied_to(item)
        return list(changed.values())

    def change(self, proposal: Proposal) -> Replace:
        """All its edits as one. A workload that an event submits is changed in that event."""
        finishes = (Event(at=each.at or 0, finish=each.workload) for each in proposal.edits if isinstance(each, Finish))
        events, objects = [*self.cluster.scenario.events, *finishes], []
        for item in self.changed_objects(proposal):
            if isinstance(item, Workload) and identity(item) not in self._by_identity and item.key in self.workloads:
                place = next(
                    at for at, each in enumerate(events) if each.apply and identity(each.apply) == identity(item)
                )
                events[place] = replace(events[place], apply=item)
            else:
                objects.append(item)
        changed_events = None if tuple(events) == self.cluster.scenario.events else tuple(events)
        release = next((each.release for each in proposal.edits if isinstance(each, Replace) and each.release), None)
        return Replace(tuple(objects), events=changed_events, release=release)

    def after(self, proposal: Proposal) -> "Baseline":
        return Baseline(_changed(self.cluster, self.change(proposal)), self.allowance)

    def documents(self, proposal: Proposal) -> list[dict[str, Any]]:
        """What makes the change when it is given as one more file.

        A Scenario there replaces the input's, so it repeats whatever that says. It also keeps the
        turn of a job whose manifest gives way to a Workload.
        """
        change, scenario = self.change(proposal), _changed(self.cluster, self.change(proposal)).scenario
        written = [manifest(item) for item in change.objects]
        if (
            change.events is None
            and change.release is None
            and not any(_stands_for_manifest(item) for item in change.objects)
        ):
            return written
        if followed(self.cluster).source != "given" and change.release is None:
            scenario = replace(scenario, kueue_version=None)
        return written + documents(Cluster(scenario=scenario))

    def name(self, key: str) -> str:
        return job_name(self.workloads[key]) if key in self.workloads else key

    def known(self, keys: Iterable[str]) -> list[Workload]:
        return [self.workloads[key] for key in dict.fromkeys(keys) if key in self.workloads]

    def is_in_cluster(self, workload: Workload) -> bool:
        """Not so if an event submits it, or if it only stands for a job's manifest."""
        return identity(workload) in self._by_identity and not _stands_for_manifest(workload)

    def queue_of(self, workload: Workload) -> ClusterQueue | None:
        return self.objects.of(ClusterQueue).get(self.objects.queue_of(workload))

    def queues_of(self, workloads: Iterable[Workload]) -> list[ClusterQueue]:
        return list({queue.key: queue for each in workloads if (queue := self.queue_of(each))}.values())

    def cohorts_above(self, queue: ClusterQueue) -> list[Cohort]:
        cohorts = self.objects.of(Cohort)
        return [cohorts[name] for name in self.objects.ancestry(queue.spec.cohort_name) if name in cohorts]

    def borrowers_on_path(self, queue: ClusterQueue) -> list[Owner]:
        """The queue and those of its cohorts that have something above them."""
        above = [cohort for cohort in self.cohorts_above(queue) if cohort.spec.parent_name]
        return [queue, *above] if queue.spec.cohort_name else []

    def tree(self, queue: ClusterQueue) -> list[ClusterQueue]:
        queues, root = self.objects.of(ClusterQueue), self.objects.tree_of(queue.key)
        return [queues[key] for key in sorted(queues) if self.objects.tree_of(key) == root]

    def rivals(self, queue: ClusterQueue) -> list[Workload]:
        """The workloads of the queue's tree that are unfinished at the end."""
        members = {each.key for each in self.tree(queue)}
        return self.known(key for key, each in self.before.end.workloads.items() if each.cluster_queue in members)


def _changed(cluster: Cluster, change: Replace) -> Cluster:
    changed = with_objects(cluster, change.objects) if change.objects else cluster
    if change.release is not None:
        changed = with_scenario(changed, kueue_version=change.release)
    return changed if change.events is None else with_scenario(changed, events=change.events)


def _stands_for_manifest(item: Object) -> bool:
    return isinstance(item, Workload) and bool(item.metadata.owner_references) and not item.metadata.uid
