"""Changes to objects other than Workloads, and what Kueue's controllers do about each kind."""

from scheduler_core.causes import is_retried
from scheduler_core.kueue.cache import quota
from scheduler_core.kueue.cache.queues import Queue
from scheduler_core.kueue.charging import Charger
from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.controller.updates import follow_class
from scheduler_core.kueue.queueing.obstacles import queue_name
from scheduler_core.kueue.queueing.usage_history import UsageHistory
from scheduler_core.kueue.settings import Settings, settings_for
from scheduler_core.kueue.workloads import WorkloadState
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.devices import DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.pods import LimitRange, Namespace, Node, Pod, RuntimeClass
from scheduler_core.objects.queues import ClusterQueue, Cohort, LocalQueue, ResourceFlavor, WorkloadPriorityClass
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.selectors import selects


def bears_on_charges(item: Resource | None) -> bool:
    return isinstance(item, (LimitRange, RuntimeClass, DeviceClass, ResourceClaimTemplate, ResourceSlice))


class Editor:
    def __init__(
        self, controller: Controller, scenario: ScenarioSpec, configuration: Configuration, objects: list[Resource]
    ) -> None:
        self._controller = controller
        self._model = controller.model
        self._waiting = controller.waiting
        self._scenario = scenario
        self._objects: dict[tuple[str, str], Resource] = {}
        self.new_priorities: dict[str, int] = {}  # Of the WorkloadPriorityClasses that events have changed.
        for item in objects:
            self._put(item)
        self._model.rebuild()
        self._start_history(configuration)

    def apply(self, item: Resource) -> None:
        old = self._objects.get((item.kind, item.key))
        model = self._model
        frees_nodes = self._put(item)
        if isinstance(item, Configuration):
            self._restart(item)
        elif isinstance(item, WorkloadPriorityClass):
            if model.settings.priority_follows_class and getattr(old, "value", None) != item.value:
                self.new_priorities[item.key] = item.value
                follow_class(self._controller, item)
        elif bears_on_charges(item):
            self._recharge(item, old)
        else:
            if not isinstance(item, (Node, Pod, ResourceClaim)):
                self._reshape(item, old)
            for queue in model.ordered:
                if frees_nodes and not queue.inactive:
                    self._waiting.want_retry(queue)

    def _put(self, item: Resource) -> bool:
        self._objects[item.kind, item.key] = item
        self._waiting.charger.apply(item)
        return self._model.put(item)

    def _reshape(self, item: Resource, old: Resource | None) -> None:
        model, controller = self._model, self._controller
        inactive = {queue.name for queue in model.ordered if queue.inactive}
        routes = model.routes
        model.rebuild()
        if controller.history is not None:
            if isinstance(item, LocalQueue):
                controller.history.open(item, controller.now)
            controller.history.follow_queues(controller.now)
        for queue in model.ordered:
            if (queue.name in inactive and not queue.inactive) or _is_edited(queue, item, old, model.settings):
                self._waiting.want_retry(queue)
        self._age_scans(item, old)

        for workload in list(controller.workloads.values()):
            if model.routes.get(workload.local_queue) is not routes.get(workload.local_queue):
                self._adopt_holder(workload)
                if workload.local_queue in model.routes:
                    self._waiting.reopen(workload)
                controller.wake(workload)
            elif self._is_reconciled_for(workload, item, old):
                if self._has_no_checks_left(workload):
                    controller.pass_checks(workload)
                controller.reconcile(workload)
            controller.show_if_changed(workload)

    def _age_scans(self, item: Resource, old: Resource | None) -> None:
        """A change of quota anywhere in a tree outdates the flavor scans of all its queues.

        Follows `updateClusterQueueResourceNode`.
        """
        if isinstance(item, ClusterQueue):
            before = old.spec if isinstance(old, ClusterQueue) else None
            if before and (before.resource_groups, before.cohort_name) == (
                item.spec.resource_groups,
                item.spec.cohort_name,
            ):
                return
        elif not isinstance(item, Cohort):
            return
        changed = f"{'queue' if isinstance(item, ClusterQueue) else 'cohort'}/{item.key}"
        for node in self._model.nodes:
            if node.id == changed:
                for queue in self._model.trees[node.path()[-1].id].queues:
                    queue.generation += 1

    def _adopt_holder(self, workload: WorkloadState) -> None:
        """Count a reservation whose ClusterQueue was missing until now."""
        queue, grants = self._model.queues.get(workload.cluster_queue), workload.grants
        if (
            grants is not None
            and queue is not None
            and workload.active
            and workload.key not in self._controller.holdings
        ):
            self._controller.hold(workload, queue, self._model.usage_of(grants))

    def _has_no_checks_left(self, workload: WorkloadState) -> bool:
        """Follows `reconcileSyncAdmissionChecks`."""
        queue, grants = self._model.routes.get(workload.local_queue), workload.grants
        return grants is not None and not workload.admitted and queue is not None and not queue.needs_checks(grants)

    def _is_reconciled_for(self, workload: WorkloadState, item: Resource, old: Resource | None) -> bool:
        """Follows `workloadQueueHandler.Update`."""
        if isinstance(item, LocalQueue) and isinstance(old, LocalQueue):
            return workload.local_queue == item.key and item.spec.stop_policy != old.spec.stop_policy
        if isinstance(item, ClusterQueue) and isinstance(old, ClusterQueue):
            new, before = item.spec, old.spec
            matters = (new.stop_policy, new.admission_checks_strategy) != (
                before.stop_policy,
                before.admission_checks_strategy,
            )
            return matters and queue_name(self._model, workload) == item.key
        return False

    def _recharge(self, item: Resource, old: Resource | None) -> None:
        """Follows `queueReconcileForPending` and `reconcileWorkloads`."""
        controller, charger = self._controller, self._waiting.charger
        for workload in list(controller.workloads.values()):
            workload.uses_dra = charger.needs_dra(workload.source)
            if workload.grants is not None or item.metadata.namespace not in ("", workload.namespace):
                continue
            adjusted = charger.adjust(workload.source)
            if isinstance(item, (LimitRange, RuntimeClass)):
                if charger.needs_dra(adjusted):
                    controller.reconcile(workload)
                else:
                    self._waiting.offer(workload, False)
            elif isinstance(item, DeviceClass) and _asks_for(workload, item, old):
                if not workload.uses_dra:
                    self._waiting.offer(workload, False)
                workload.reconcile_at = controller.now + 1
                controller.timeouts.set(workload.reconcile_at, workload)
            elif is_retried(workload.refusal):
                controller.reconcile(workload)
            elif workload.uses_dra and not workload.in_flight:
                # Nothing tells the controller, so the queue goes on with the old charge.
                fresh = self._waiting.demand_of(adjusted, True)
                workload.true_demand = None if fresh.totals == workload.demand.totals else fresh
            controller.show_if_changed(workload)

    def _restart(self, configuration: Configuration) -> None:
        """Kueue reads its configuration only when it starts, and then queues everything afresh."""
        model, controller, waiting = self._model, self._controller, self._waiting
        model.settings = settings_for(configuration, self._scenario)
        model.topologies.configure(model.settings)
        waiting.charger = Charger(configuration, model.settings)
        for item in self._objects.values():
            waiting.charger.apply(item)
        model.rebuild()
        self._start_history(configuration)
        for queue in model.ordered:
            queue.pending.retry(set())
        for workload in list(controller.workloads.values()):
            workload.uses_dra = waiting.charger.needs_dra(workload.source)
            if workload.grants is None and not workload.in_flight:
                waiting.drop(workload)
                controller.wake(workload)
                controller.show_if_changed(workload)

    def _start_history(self, configuration: Configuration) -> None:
        model, controller = self._model, self._controller
        config = configuration.admission_fair_sharing
        if config is None or not model.settings.admission_fair_sharing:
            controller.history, model.local_usage = None, {}
        elif controller.history is not None:
            controller.history.configure(config)
        else:
            controller.history = history = UsageHistory(model, config)
            for local_queue in model.local_queues.values():
                history.open(local_queue, controller.now)
            for workload in controller.workloads.values():
                if workload.admitted:
                    history.admitted(workload, controller.now)


def _is_edited(queue: Queue, item: Resource, old: Resource | None, settings: Settings) -> bool:
    """Whether the edit is one for which Kueue retries the queue's tree.

    Follows `UpdateClusterQueue`, `AddOrUpdateCohort` and `NotifyRetryInadmissible`.
    """
    if isinstance(item, ClusterQueue):
        return queue.name == item.key and not (isinstance(old, ClusterQueue) and old.spec == item.spec)
    if isinstance(item, Cohort):
        return not (isinstance(old, Cohort) and old.spec == item.spec) and _is_under(queue.tree.root, item)
    if isinstance(item, Namespace):
        return isinstance(old, Namespace) and _selects(queue, item) and not _selects(queue, old)
    if isinstance(item, ResourceFlavor) and settings.retry_on_flavor_edit:
        return isinstance(old, ResourceFlavor) and old.spec != item.spec and item.key in queue.spec.flavor_names
    return False


def _is_under(node: quota.QuotaNode, cohort: Cohort) -> bool:
    return node.id == f"cohort/{cohort.key}" or any([_is_under(child, cohort) for child in node.children])


def _selects(queue: Queue, namespace: Namespace) -> bool:
    labels = {**namespace.metadata.labels, "kubernetes.io/metadata.name": namespace.metadata.name}
    return selects(queue.spec.namespace_selector, labels)


def _asks_for(workload: WorkloadState, item: DeviceClass, old: Resource | None) -> bool:
    names = {
        item.spec.extended_resource_name,
        old.spec.extended_resource_name if isinstance(old, DeviceClass) else None,
    }
    pods = [pod_set.template.spec for pod_set in workload.source.spec.pod_sets]
    return any(
        [not names.isdisjoint(each.resources.requests) for pod in pods for each in pod.containers + pod.init_containers]
    )
