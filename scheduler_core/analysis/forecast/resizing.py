"""The commonest plan: a ClusterQueue gets more or fewer GPUs of one flavor."""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.analysis.overview.figures import main_resource
from scheduler_core.cluster import Cluster, Reading
from scheduler_core.intake import Refused
from scheduler_core.objects.quantity import amount, spell
from scheduler_core.objects.queues import ClusterQueue, FlavorQuotas
from scheduler_core.text.wording import in_words


class Resizable(NamedTuple):
    queue: str
    flavor: str
    resource: str
    now: int


def resizable(cluster: Cluster) -> list[Resizable]:
    """The nominal quotas of the cluster's main resource."""
    every = sorted(
        Resizable(queue.key, flavor.name, quota.name, amount(quota.name, quota.nominal_quota))
        for queue in cluster.all(ClusterQueue)
        for group in queue.spec.resource_groups
        for flavor in group.flavors
        for quota in flavor.resources
    )
    resource = main_resource((), (each.resource for each in every if each.now))
    return [each for each in every if each.resource == resource]


def resized(cluster: Cluster, quota: Resizable, more: int) -> Cluster:
    """As a change. The flavor's other resources grow in proportion, since GPUs come with cores and memory."""
    if quota.now + more < 0:
        raise Refused(f"{quota.queue} has only {in_words(quota.resource, quota.now)} of flavor {quota.flavor}.")

    def grown(name: str, size: int) -> int:
        return size + more if name == quota.resource else size + size * more // quota.now if quota.now else size

    def changed(flavor: FlavorQuotas) -> FlavorQuotas:
        if flavor.name != quota.flavor:
            return flavor
        sizes = ((each, grown(each.name, amount(each.name, each.nominal_quota))) for each in flavor.resources)
        return replace(flavor, resources=tuple(replace(each, nominal_quota=spell(each.name, n)) for each, n in sizes))

    queue = next(each for each in cluster.all(ClusterQueue) if each.key == quota.queue)
    groups = tuple(replace(each, flavors=tuple(map(changed, each.flavors))) for each in queue.spec.resource_groups)
    edited = replace(queue, spec=replace(queue.spec, resource_groups=groups))
    return Cluster(objects=(edited,), reading=Reading(configuration="assumed"))
