"""The state of the nodes at one point of a trace.

The engine changes its state only through a ledger, with the records that it then
puts in the trace. Feeding a stored trace to a new ledger therefore rebuilds the
state in which any attempt was made, and the same code can decide it again.
"""

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.kube.profiles import SchedulerSetup
from scheduler_core.nodes.kube.ranking import Ranking, Rankings
from scheduler_core.nodes.state.fleet import Fleet
from scheduler_core.nodes.state.shapes import Shape, Shapes
from scheduler_core.objects.pods import Namespace
from scheduler_core.objects.volumes import VolumeObject
from scheduler_core.trace.nodes import (
    Configured,
    NewShape,
    NodeAdded,
    NodeChange,
    NodeRemoved,
    Placement,
    PodCreated,
    PodEnded,
)


class NodeLedger:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster  # With the configuration that has been applied since.
        self.setup = SchedulerSetup(cluster)
        self.shapes = Shapes(cluster)
        self.fleet = Fleet.of(cluster, self.shapes)
        self.shape_by_id: list[Shape] = []
        self.shape_of: dict[str, Shape] = {}  # For the pods that the trace has named and that have not ended.
        self._rankings = Rankings(self.fleet)

    def ranking(self, shape: Shape) -> Ranking:
        return self._rankings.of(shape, self.setup.profiles.get(shape.scheduler) or self.setup.agent.profile)

    def change(self, change: NodeChange) -> None:
        match change:
            case NewShape(template=template):
                self.shape_by_id.append(self.shapes.of(template.metadata, template.spec))
            case PodCreated(pod=pod, node=node):
                self.shape_of[pod] = self.shape_by_id[change.shape]
                if node and pod not in self.fleet.host_of:
                    self.fleet.bind(pod, self.shape_of[pod], node)
            case PodEnded(pod=pod):
                self.shape_of.pop(pod, None)
                self.fleet.release(pod)
            case NodeAdded(node=node, daemons=daemons):
                self.fleet.put_node(node, tuple(self.shape_by_id[shape] for shape in daemons))
            case NodeRemoved(name=name):
                self.fleet.remove_node(name)
            case Configured(object=Namespace() as namespace):
                self.fleet.put_namespace(namespace)
            case Configured(object=new):
                others = [old for old in self.cluster.objects if (old.kind, old.key) != (new.kind, new.key)]
                self.cluster = replace(self.cluster, objects=(*others, new))
                self.setup = SchedulerSetup(self.cluster)
                self.fleet.epoch += 1
                if isinstance(new, VolumeObject):
                    self.shapes.look_up_volumes(self.cluster)

    def place(self, placement: Placement) -> None:
        if placement.node is not None:
            self.fleet.bind(placement.pod, self.shape_of[placement.pod], placement.node)
