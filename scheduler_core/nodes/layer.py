"""The node layer as the clock sees it.

Within a step, pods end and nodes arrive, then Argo creates pods, then the schedulers
place what they can, and last the autoscaler scans. Calls between steps only record
what happened; the next step, which is then due at once, acts on it.
"""

import heapq
from collections.abc import Hashable
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes import is_over
from scheduler_core.nodes.argo.library import Library, as_workflow
from scheduler_core.nodes.argo.plan import WorkflowStep, plan
from scheduler_core.nodes.argo.run import WorkflowRun
from scheduler_core.nodes.assumptions import assumptions
from scheduler_core.nodes.autoscaler.scale_up import Autoscaler
from scheduler_core.nodes.gangs import Gangs, waits_for_kueue
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.kube.scheduler import KubeScheduler
from scheduler_core.nodes.scheduler import PodScheduler
from scheduler_core.nodes.state.backlog import PendingPod
from scheduler_core.nodes.state.shapes import Shape
from scheduler_core.nodes.volcano.scheduler import AgentScheduler
from scheduler_core.objects.argo import STEP_NAME, WORKFLOW_LABEL, Workflow
from scheduler_core.objects.meta import Resource
from scheduler_core.objects.nodes import NodeLayerObject
from scheduler_core.objects.owners import controller_of
from scheduler_core.objects.pods import CREATED_AFTER, Namespace, Node, Pod
from scheduler_core.objects.queues import ResourceFlavor
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Options, PodSetGrant
from scheduler_core.trace.nodes import (
    Configured,
    NewShape,
    NodeAdded,
    NodeChange,
    NodeRemoved,
    NodeStep,
    PodCreated,
    PodEnded,
    WorkflowEnded,
)

# A gang's pods beyond this many are not created.
MAX_GANG_PODS = 100_000


@dataclass(slots=True)
class _Gang:
    pods: list[str]
    unplaced: set[str] = field(default_factory=set)


class NodeLayer:
    def __init__(self, cluster: Cluster, start: float, options: Options) -> None:
        self._scenario, self._start = cluster.scenario, start
        self._ledger = NodeLedger(cluster)
        kube = KubeScheduler(self._ledger, options.full)
        self._agent = AgentScheduler(self._ledger, cluster.scenario, options.full)
        self._schedulers: tuple[PodScheduler, ...] = (self._agent, kube)  # In the order in which they act.
        self._autoscaler = Autoscaler(self._ledger, kube.backlog, self._shape_id)
        self._templates = Gangs(cluster)
        self._now = 0.0
        self._changes: list[NodeChange] = []
        self._shape_ids: dict[Shape, int] = {}
        self._ends: list[tuple[float, str]] = []  # A heap. An entry counts only while `_ends_at` agrees.
        self._ends_at: dict[str, float] = {}
        self._runs: list[WorkflowRun] = []
        self._step_of: dict[str, tuple[WorkflowRun, WorkflowStep]] = {}
        self._gangs: dict[str, _Gang] = {}
        self._gang_of: dict[str, str] = {}
        self._ready: list[str] = []
        self._successors: dict[str, Pod] = {}  # By the pod that must first have a node.
        pods = sorted(cluster.all(Pod), key=lambda pod: (self._seconds(pod.metadata.creation_timestamp), pod.key))
        self._step_pods = {(p.metadata.namespace, p.metadata.annotations.get(STEP_NAME)): p for p in pods}
        for pod in pods:
            if is_over(pod) or waits_for_kueue(pod):
                continue
            if not pod.spec.node_name or pod.key in self._scenario.run_seconds:
                self._add_pod(pod, self._seconds(pod.metadata.creation_timestamp))
        library = Library(cluster.objects)
        for item in library.submitted():
            self._submit(as_workflow(item), library)

    def next_due(self) -> float | None:
        """None when nothing more can happen."""
        if self._changes:
            return self._now
        while self._ends and self._ends_at.get(self._ends[0][1]) != self._ends[0][0]:
            heapq.heappop(self._ends)
        dues = [
            *(end for end, _ in self._ends[:1]),
            *(order.ready_at for order in self._autoscaler.orders[:1]),
            *(run.next_due() for run in self._runs),
            *(scheduler.next_due() for scheduler in self._schedulers),
            self._autoscaler.next_scan(self._now),
        ]
        return min((max(due, self._now) for due in dues if due is not None), default=None)

    def step(self, at: float) -> NodeStep | None:
        """Do all that is due. None if that changed nothing."""
        self._now = at
        while self._ends and self._ends[0][0] <= at:
            end, key = heapq.heappop(self._ends)
            if self._ends_at.get(key) == end:
                self._end_pod(PodEnded(pod=key, reason="finished"))
        for order in self._autoscaler.take_ready(at):
            daemons = tuple(self._shape_id(shape) for shape in order.daemons)
            self._record(NodeAdded(node=order.node, group=order.group, daemons=daemons))
        for run in self._runs:
            if (due := run.next_due()) is not None and due <= at:
                self._advance(run)
        changes, self._changes = self._changes, []
        placements = [each for scheduler in self._schedulers for each in scheduler.run(at)]
        for placement in placements:
            if placement.node is not None:
                self._on_bound(placement.pod, at)
        scan = self._autoscaler.scan(at)
        if not (changes or placements or scan):
            return None
        return NodeStep(changes=tuple(changes), placements=tuple(placements), scan=scan)

    def has_pod(self, key: str) -> bool:
        return key in self._ledger.shape_of or key in self._ledger.fleet.host_of

    def apply(self, item: Resource, at: float) -> None:
        self._now = at
        if isinstance(item, Pod):
            self._end_pod(PodEnded(pod=item.key, reason="finished" if is_over(item) else "deleted"))
            if not is_over(item):
                self._add_pod(item, at)
        elif isinstance(item, Node):
            self._record(NodeAdded(node=item))
        elif isinstance(item, ResourceFlavor):
            self._templates.flavors[item.key] = item
        elif isinstance(item, NodeLayerObject | Namespace):
            self._record(Configured(object=item))
            self._autoscaler.configure(at)
            if isinstance(item, Workflow):
                self._stop_workflow(item.key)
                self._submit(item, Library(self._ledger.cluster.objects))

    def finish(self, key: str, at: float) -> None:
        self._now = at
        self._end_pod(PodEnded(pod=key, reason="finished"))

    def delete(self, key: str, at: float) -> None:
        """Delete a pod, a workflow or a node."""
        self._now = at
        self._end_pod(PodEnded(pod=key, reason="deleted"))
        self._stop_workflow(key)
        if host := self._ledger.fleet.hosts.get(key):
            for pod in list(host.pods):
                self._end_pod(PodEnded(pod=pod, reason="deleted"))
            self._record(NodeRemoved(name=key))

    def start_gang(self, workload: Workload, pod_sets: tuple[PodSetGrant, ...], at: float) -> None:
        self.stop_gang(workload.key, at)
        gang = self._gangs[workload.key] = _Gang([p for p in self._templates.owned.of(workload) if self.has_pod(p)])
        for key in gang.pods:
            host = self._ledger.fleet.host_of.get(key)
            shape = host.pods[key] if host else self._ledger.shape_of[key]
            node, held = (host.name, "") if host else ("", self._why_held(shape))
            number = self._shape_id(shape)
            self._record(PodCreated(pod=key, shape=number, group=workload.key, gang=True, node=node, held=held))
        for grant in () if gang.pods else pod_sets:
            first = len(gang.pods)
            for metadata, spec, count in self._templates.new_pods(workload, grant):
                shape = self._ledger.shapes.of(metadata, spec)
                for _ in range(min(count, MAX_GANG_PODS - len(gang.pods))):
                    key = f"{workload.key}-{grant.name}-{len(gang.pods) - first}"
                    gang.pods.append(key)
                    self._create(
                        PodCreated(pod=key, shape=0, group=workload.key, step=grant.name, gang=True), shape, at
                    )
        self._gang_of.update(dict.fromkeys(gang.pods, workload.key))
        gang.unplaced = {key for key in gang.pods if any(key in each.backlog.pods for each in self._schedulers)}
        if not gang.unplaced:
            self._ready.append(workload.key)

    def stop_gang(self, key: str, at: float) -> None:
        self._now = at
        for pod in self._gangs.pop(key, _Gang([])).pods:
            self._gang_of.pop(pod, None)
            self._end_pod(PodEnded(pod=pod, reason="deleted"))
        if key in self._ready:
            self._ready.remove(key)

    def take_ready(self) -> list[str]:
        """The workloads whose pods have all been placed since the last call."""
        ready, self._ready = self._ready, []
        return ready

    def fingerprint(self, at: float) -> Hashable:
        """Equal for two moments from which the layer does the same."""
        # Volcano's rounds and a workflow's steps do not come round again.
        if {self._agent.next_due(), *(run.next_due() for run in self._runs)} != {None}:
            return at
        if not self._step_of.keys().isdisjoint(self._ends_at):
            return at
        due = self.next_due()
        waiting = [pod for scheduler in self._schedulers for pod in scheduler.backlog.pods.values()]
        return (
            None if due is None else due - at,
            frozenset((key, host.name) for key, host in self._ledger.fleet.host_of.items()),
            tuple((pod.key, pod.failure, pod.backoff) for pod in waiting),
            frozenset((key, end - at) for key, end in self._ends_at.items()),
            tuple(order.ready_at - at for order in self._autoscaler.orders),
            self._autoscaler.scans,
        )

    def assumptions(self) -> list[Assumption]:
        plans = [run.plan for run in self._runs]
        return assumptions(self._ledger, self._autoscaler, plans)

    def _seconds(self, timestamp: str | None) -> float:
        return min(parse_time(timestamp) - self._start, 0) if timestamp else 0

    def _record(self, change: NodeChange) -> None:
        self._ledger.change(change)
        self._changes.append(change)

    def _shape_id(self, shape: Shape) -> int:
        if shape not in self._shape_ids:
            self._shape_ids[shape] = len(self._shape_ids)
            self._record(NewShape(id=self._shape_ids[shape], template=shape.template))
        return self._shape_ids[shape]

    def _why_held(self, shape: Shape) -> str:
        if shape.terminating:
            return "it is being deleted"
        if shape.spec.scheduling_gates:
            return f"it has the scheduling gate {shape.spec.scheduling_gates[0].name}"
        known = any(scheduler.takes(shape) for scheduler in self._schedulers)
        return "" if known else f"its scheduler, {shape.scheduler}, is not modelled"

    def _add_pod(self, pod: Pod, created: float) -> None:
        meta, node = pod.metadata, pod.spec.node_name
        if node and node not in self._ledger.fleet.hosts:
            return
        after = f"{meta.namespace}/{meta.annotations.get(CREATED_AFTER)}"
        if CREATED_AFTER in meta.annotations and not node and after not in self._ledger.fleet.host_of:
            self._successors[after] = pod
            return
        owner = meta.labels.get(WORKFLOW_LABEL) or controller_of(pod)[1]
        change = PodCreated(pod=pod.key, shape=0, group=f"{meta.namespace}/{owner}".rstrip("/"), node=node)
        self._create(change, self._ledger.shapes.of(meta, pod.spec), created)
        if node:
            self._on_bound(pod.key, self._now)

    def _create(self, change: PodCreated, shape: Shape, created: float) -> None:
        held = "" if change.node else self._why_held(shape)
        self._record(replace(change, shape=self._shape_id(shape), held=held))
        if not change.node and not held:
            scheduler = next(each for each in self._schedulers if each.takes(shape))
            scheduler.backlog.add(PendingPod(change.pod, shape, created))

    def _on_bound(self, key: str, since: float) -> None:
        seconds: float | None = self._scenario.run_seconds.get(key)
        if key in self._step_of:
            run, step = self._step_of[key]
            if step.daemon:
                run.pod_ended(step, "Daemoned", self._now)
            elif seconds is None:
                hinted = self._scenario.step_seconds if step.seconds is None else step.seconds
                seconds = self._scenario.template_seconds.get(step.template, hinted)
        if seconds is not None and seconds != float("inf"):
            self._ends_at[key] = round(max(since + seconds, self._now), 6)
            heapq.heappush(self._ends, (self._ends_at[key], key))
        self._stop_waiting_for(key)
        if successor := self._successors.pop(key, None):
            self._add_pod(successor, self._now)

    def _stop_waiting_for(self, key: str) -> None:
        gang = self._gangs.get(self._gang_of.get(key, ""))
        if gang is not None and key in gang.unplaced:
            gang.unplaced.remove(key)
            if not gang.unplaced:
                self._ready.append(self._gang_of[key])

    def _end_pod(self, change: PodEnded) -> None:
        key = change.pod
        if not self.has_pod(key):
            return
        self._record(change)
        for scheduler in self._schedulers:
            scheduler.remove(key)
        self._ends_at.pop(key, None)
        self._stop_waiting_for(key)
        if key in self._step_of:
            run, step = self._step_of.pop(key)
            run.pod_ended(step, "Succeeded" if change.reason == "finished" else "Errored", self._now)

    def _submit(self, workflow: Workflow, library: Library) -> None:
        namespace = workflow.metadata.namespace
        phases = {
            name: pod.status.phase for (space, name), pod in self._step_pods.items() if name and space == namespace
        }
        phases |= {step.name: step.phase for step in workflow.status.nodes.values()}
        self._runs.append(WorkflowRun(plan(workflow, library), phases, self._now))

    def _advance(self, run: WorkflowRun) -> None:
        namespace = run.plan.workflow.metadata.namespace
        for step in run.advance(self._now):
            assert step.pod is not None
            known = self._step_pods.pop((namespace, step.name), None)
            key = known.key if known else f"{namespace}/{run.pod_name(step)}"
            self._step_of[key] = run, step
            name = step.name.removeprefix(run.plan.workflow.metadata.name).lstrip(".").replace(":)", ")")
            change = PodCreated(pod=key, shape=0, group=run.key, step=name, template=step.template)
            if host := self._ledger.fleet.host_of.get(key):
                self._create(replace(change, node=host.name), host.pods[key], self._now)
                self._on_bound(key, self._seconds(known.status.start_time) if known else self._now)
            elif not self.has_pod(key):
                self._create(change, self._ledger.shapes.of(step.pod.metadata, step.pod.spec), self._now)
        if run.outcome and run.plan.root:
            self._stop_workflow(run.key)
            self._record(WorkflowEnded(workflow=run.key, succeeded=run.outcome in ("Succeeded", "Daemoned")))

    def _stop_workflow(self, key: str) -> None:
        for run in self._runs:
            if run.key == key:
                run.outcome = run.outcome or "Stopped"
                for pod in [pod for pod, (owner, _) in self._step_of.items() if owner is run]:
                    self._end_pod(PodEnded(pod=pod, reason="deleted"))
