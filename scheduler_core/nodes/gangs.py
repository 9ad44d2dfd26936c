"""The pods of a workload that Kueue has admitted."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes import is_over
from scheduler_core.nodes.state.shapes import HOSTNAME
from scheduler_core.objects.meta import Metadata
from scheduler_core.objects.owners import OwnedPods
from scheduler_core.objects.pods import Pod, PodSpec
from scheduler_core.objects.queues import ResourceFlavor, Topology
from scheduler_core.objects.workloads import Workload
from scheduler_core.trace.frames import PodSetGrant


class Gangs:
    def __init__(self, cluster: Cluster) -> None:
        self.flavors = {flavor.key: flavor for flavor in cluster.all(ResourceFlavor)}
        self.topologies = {topology.key: topology for topology in cluster.all(Topology)}
        self.owned = OwnedPods(pod for pod in cluster.all(Pod) if not is_over(pod) and not pod.spec.scheduling_gates)

    def new_pods(self, workload: Workload, grant: PodSetGrant) -> Iterator[tuple[Metadata, PodSpec, int]]:
        """The templates of a pod set with its flavors and topology domains written in, and how many of each."""
        template = next((each.template for each in workload.spec.pod_sets if each.name == grant.name), None)
        if template is None:
            return
        selector, tolerations, levels = dict(template.spec.node_selector), template.spec.tolerations, [HOSTNAME]
        for name in sorted(set(grant.flavors.values()) & self.flavors.keys()):
            flavor = self.flavors[name].spec
            selector |= flavor.node_labels
            tolerations += flavor.tolerations
            if topology := self.topologies.get(flavor.topology_name or ""):
                levels = [level.node_label for level in topology.spec.levels]
        metadata = replace(template.metadata, namespace=workload.metadata.namespace)
        spec = replace(template.spec, tolerations=tolerations, scheduling_gates=())
        for values, count in [(each.values, each.count) for each in grant.topology or ()] or [((), grant.count)]:
            # Where the lowest level is the hostname, Kueue lists that level alone.
            domain = dict(zip(reversed(levels), reversed(values), strict=False))
            yield metadata, replace(spec, node_selector=selector | domain), count


def waits_for_kueue(pod: Pod) -> bool:
    """Such a pod is stood in for by one of its workload's gang, once that is admitted."""
    return any(gate.name.startswith("kueue.x-k8s.io/") for gate in pod.spec.scheduling_gates)
