"""Nodes that fail under a topology assignment: Kueue's node controller, and the scheduler's second pass.

A node that is not ready takes its workloads' readiness at once, but counts as failed only when their
pods have been deleted from it, or after a fixed time. Kueue then notes it in the workload's status, and
a second later looks for another place for those pods alone. It evicts the workload if there is none,
or if a second node fails meanwhile. The second pass is no cycle here: Kueue puts it before every head.
"""

from typing import Final

from scheduler_core.kueue.cache.queues import Holding
from scheduler_core.kueue.controller.lifecycle import Controller
from scheduler_core.kueue.scheduler.domains import without_node
from scheduler_core.kueue.topology.tree import HOSTNAME
from scheduler_core.kueue.workloads import NEVER, NODE_FAILURES, WorkloadState
from scheduler_core.objects.failures import NOT_READY
from scheduler_core.objects.pods import Node, Taint, Toleration
from scheduler_core.objects.selectors import tolerates
from scheduler_core.objects.workloads import is_one_pod

FIXED_DELAY: Final = 30  # Kueue's `NodeFailureDelay`.
USUAL_TOLERATION: Final = 300  # What the API server's `DefaultTolerationSeconds` gives a pod that has none.
_LONGEST_BACKOFF: Final = 30
_NOT_READY: Final = Taint(key=NOT_READY, effect="NoExecute")
_UNREACHABLE: Final = Taint(key="node.kubernetes.io/unreachable", effect="NoExecute")


class Trouble:
    """A node that is not ready, or has taints that may drive pods off it."""

    def __init__(self, ready: str, taints: list[Taint], since: int) -> None:
        self.ready = ready  # The status of its Ready condition. Empty if it has none.
        self.taints = taints
        self.since = since


class NodeFailures:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._model = controller.model
        self._known: set[str] = set()  # Nodes go by their hostname, as in an assignment.
        self._troubles: dict[str, Trouble] = {}
        self._stranded: dict[str, WorkloadState] = {}  # Those whose last second pass found no place.
        self._room_tried = 0

    def take(self, node: Node, since: int) -> bool:
        """Note a node as it has been from this time on. True if that may bear on a workload."""
        host = node.metadata.labels.get(HOSTNAME, node.key)
        ready = next((each.status for each in node.status.conditions if each.type == "Ready"), "")
        taints = [each for each in node.spec.taints if each.effect in ("NoSchedule", "NoExecute")]
        self._known.add(host)
        old = self._troubles.pop(host, None)
        if ready != "True" or taints:
            lasts = old is not None and (old.ready != "True" if ready != "True" else old.taints == taints)
            self._troubles[host] = Trouble(ready, taints, old.since if old is not None and lasts else since)
        new = self._troubles.get(host)
        if old is None or new is None:
            return old is not new
        return old.ready != new.ready or old.taints != new.taints

    def review_all(self) -> None:
        if not self._model.uses_topology or not self._known:
            return
        holdings = self._controller.holdings
        for key in sorted([key for key, holding in holdings.items() if holding.domains]):
            self.review(holdings[key].workload)

    def review(self, workload: WorkloadState) -> None:
        """Do what is due about the workload's nodes, and set its alarm. Follows `nodeReconciler.Reconcile`."""
        controller = self._controller
        holding, now = controller.holdings.get(workload.key), controller.now
        workload.node_check_at = NEVER
        if (
            holding is None
            or workload.eviction
            or not (self._troubles or workload.is_on_bad_node or workload.unhealthy_node)
        ):
            return
        hosts, named = self._hosts(holding), workload.unhealthy_node
        if named not in hosts or (named in self._known and named not in self._troubles):
            workload.unhealthy_node = ""
        fails_at = {host: self._fails_at(holding, host) for host in hosts if host in self._troubles}
        self._update_readiness(workload, [host for host in fails_at if self._troubles[host].ready != "True"])
        if not self._model.settings.node_replacement:
            workload.unhealthy_node = ""
            return
        for host in sorted(fails_at):
            if fails_at[host] <= now and host != workload.unhealthy_node:
                if workload.unhealthy_node or is_one_pod(workload.source):
                    controller.evict(workload, NODE_FAILURES, "", f"{workload.unhealthy_node} {host}".strip())
                    return
                workload.unhealthy_node, workload.second_passes, workload.second_pass_at = host, 0, now + 1
        if workload.unhealthy_node and workload.second_pass_at <= now:
            self._second_pass(holding)
            return
        times = [at for at in fails_at.values() if at > now]
        self._set_alarm(workload, min([*times, workload.second_pass_at if workload.unhealthy_node else NEVER]))

    def retry_stranded(self) -> None:
        """Kueue goes on trying with a backoff. Only the tries that follow a change on the nodes are made here."""
        if not self._stranded or self._room_tried == self._model.topologies.changes:
            return
        self._room_tried = self._model.topologies.changes
        for workload in self._stranded.values():
            if workload.unhealthy_node and not workload.done:
                while workload.second_pass_at <= self._controller.now:
                    _back_off(workload)
                self._set_alarm(workload, min(workload.node_check_at, workload.second_pass_at))
        self._stranded.clear()

    def _second_pass(self, holding: Holding) -> None:
        """Follows `handleFailedTASReplacement` and `QueueSecondPassIfNeeded`."""
        controller, workload = self._controller, holding.workload
        host = workload.unhealthy_node
        grants = without_node(self._model, workload, host)
        if grants is not None:
            workload.unhealthy_node, workload.is_on_bad_node = "", False
            controller.progress += 1
            controller.regrant(workload, grants, "NodeReplaced", host)
            controller.expect_pods(workload, controller.now)
            self.review(workload)
        elif self._model.settings.replacement_fails_fast:
            controller.evict(workload, NODE_FAILURES, "", host)
        else:
            _back_off(workload)
            self._stranded[workload.key], self._room_tried = workload, self._model.topologies.changes
            others = [self._fails_at(holding, each) for each in self._hosts(holding) if each in self._troubles]
            self._set_alarm(workload, min([at for at in others if at > controller.now], default=NEVER))

    def _update_readiness(self, workload: WorkloadState, not_ready: list[str]) -> None:
        controller, is_down = self._controller, len(not_ready) > 0
        if is_down and not workload.is_on_bad_node:
            controller.fail_pod(workload, None, "NodeNotReady", min(not_ready))
        elif workload.is_on_bad_node and not is_down:
            controller.expect_pods(workload, controller.now)
        workload.is_on_bad_node = is_down

    def _set_alarm(self, workload: WorkloadState, at: int) -> None:
        workload.node_check_at = at
        if at != NEVER:
            self._controller.node_checks.set(at, workload)

    def _hosts(self, holding: Holding) -> set[str]:
        by_node = [each for each in holding.domains if self._model.topologies.levels(each.flavor)[-1:] == (HOSTNAME,)]
        return {domain.values[-1] for each in by_node for domain in each.domains if domain.values}

    def _fails_at(self, holding: Holding, host: str) -> int:
        """When Kueue takes the node to have failed this workload. Follows `getWorkloadStatus`."""
        trouble, settings = self._troubles[host], self._model.settings
        if not trouble.ready:
            return trouble.since
        seconds = NEVER
        for tolerations in self._tolerations(holding, host):
            if trouble.ready != "True":
                own = _tolerated_for(_UNREACHABLE if trouble.ready == "Unknown" else _NOT_READY, tolerations)
                if settings.replace_on_pod_end:
                    seconds = min(seconds, USUAL_TOLERATION if own is None else own)
                if settings.replace_after_fixed_time or not settings.replace_on_pod_end:
                    seconds = min(seconds, FIXED_DELAY)
            elif settings.replace_on_taints:
                for taint in trouble.taints:
                    own = _tolerated_for(taint, tolerations)
                    if taint.effect == "NoExecute" or (own is None and not settings.replace_on_pod_end):
                        seconds = min(seconds, own or 0)
        return NEVER if seconds == NEVER else trouble.since + seconds

    def _tolerations(self, holding: Holding, host: str) -> list[tuple[Toleration, ...]]:
        """Of each pod set on the node. Follows `podSetsWithEffectiveTolerationsOnNode`."""
        workload, flavors = holding.workload, self._model.flavors
        own = {each.name: each.template.spec.tolerations for each in workload.source.spec.pod_sets}
        found: list[tuple[Toleration, ...]] = []
        for grant in workload.grants or ():
            if any([domain.values[-1:] == (host,) for domain in grant.topology or ()]):
                given = [flavors[name].spec.tolerations for name in grant.flavors.values() if name in flavors]
                found.append(own.get(grant.name, ()) + tuple([each for group in given for each in group]))
        return found


def _tolerated_for(taint: Taint, tolerations: tuple[Toleration, ...]) -> int | None:
    """For how many seconds a pod stays on a node with the taint. None if it has no toleration for it."""
    matching = [each.toleration_seconds for each in tolerations if tolerates(each, taint)]
    return min([max(0, each) for each in matching if each is not None], default=NEVER) if matching else None


def _back_off(workload: WorkloadState) -> None:
    """Follows `secondPassQueue.nextDelay`."""
    workload.second_passes += 1
    workload.second_pass_at += min(1 << min(workload.second_passes, 5), _LONGEST_BACKOFF)
