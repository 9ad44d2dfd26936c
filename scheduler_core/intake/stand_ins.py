"""Objects that the input lacks, and that a status in it proves to exist.

Kueue sets a ClusterQueue's Active condition only while all its flavors and admission checks exist, and
admits a workload only through its LocalQueue. Without stand-ins the replay would stop a queue that runs.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.causes import AwaitsVictims, Unassigned, UntoleratedTaint, parts_of
from scheduler_core.cluster import Cluster
from scheduler_core.intake.logs.statuses import pending_cause
from scheduler_core.objects import Object
from scheduler_core.objects.meta import STAND_IN, Metadata, condition_is
from scheduler_core.objects.pods import Taint
from scheduler_core.objects.queues import (
    AdmissionCheck,
    ClusterQueue,
    LocalQueue,
    LocalQueueSpec,
    ResourceFlavor,
    ResourceFlavorSpec,
)
from scheduler_core.objects.workloads import Workload

_EFFECTS = ("NoSchedule", "NoExecute")


def with_stand_ins(cluster: Cluster) -> Cluster:
    made = {(item.kind, item.key): item for item in (*_of_queues(cluster), *_local_queues(cluster))}
    return replace(cluster, objects=(*cluster.objects, *made.values())) if made else cluster


def _metadata(name: str, namespace: str = "") -> Metadata:
    return Metadata(name=name, namespace=namespace, annotations={STAND_IN: "true"})


def _of_queues(cluster: Cluster) -> Iterator[Object]:
    specs = [each.spec for each in cluster.all(ClusterQueue) if condition_is(each.status.conditions, "Active", "True")]
    flavors = {name for spec in specs for name in spec.flavor_names}
    checks = {rule.name for spec in specs for rule in spec.admission_checks_strategy.admission_checks}
    for name in sorted(checks - {each.key for each in cluster.all(AdmissionCheck)}):
        yield AdmissionCheck(metadata=_metadata(name))
    if missing := flavors - {each.key for each in cluster.all(ResourceFlavor)}:
        met = {each for item in cluster.all(Workload) for each in parts_of(pending_cause(item), UntoleratedTaint)}
        for name in sorted(missing):
            taints = sorted((each.key, each.value, each.effect) for each in met if each.flavor == name)
            known = tuple(
                Taint(key=key, value=value, effect=effect) for key, value, effect in taints if effect in _EFFECTS
            )
            yield ResourceFlavor(metadata=_metadata(name), spec=ResourceFlavorSpec(node_taints=known))


def _local_queues(cluster: Cluster) -> Iterator[Object]:
    """One can be deleted under its running workloads, so it takes a waiting one too, which the scheduler has tried."""
    known = {each.key for each in cluster.all(LocalQueue)}
    orphans = [each for each in cluster.all(Workload) if _local_queue(each) not in known]
    tried = {_local_queue(each) for each in orphans if isinstance(pending_cause(each), Unassigned | AwaitsVictims)}
    for each in orphans:
        if each.status.admission is not None and _local_queue(each) in tried:
            spec = LocalQueueSpec(cluster_queue=each.status.admission.cluster_queue)
            yield LocalQueue(metadata=_metadata(each.spec.queue_name, each.metadata.namespace), spec=spec)


def _local_queue(workload: Workload) -> str:
    return f"{workload.metadata.namespace}/{workload.spec.queue_name}"
