"""Quota that the ready nodes of its flavor cannot hold, and nodes that are down."""

from collections.abc import Iterator

from scheduler_core.analysis.capacity import Capacity, capacity, nodes_of, total_quota
from scheduler_core.analysis.facts import ObjectFacts
from scheduler_core.analysis.quotas import HeldQuota
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import ClusterQueue, ResourceFlavor
from scheduler_core.text.wording import counted, devices_first, figure, in_words, listed, verb


def find(replayed: Replayed) -> Iterator[Finding]:
    objects = replayed.objects
    if not objects.of(Node):
        return
    resources: dict[str, set[str]] = {}
    for queue in objects.of(ClusterQueue).values():
        for each in (flavor for group in queue.spec.resource_groups for flavor in group.flavors):
            resources.setdefault(each.name, set()).update(quota.name for quota in each.resources)
    for name in sorted(resources.keys() & objects.of(ResourceFlavor).keys()):
        nodes = nodes_of(objects, name)
        for resource in devices_first(resources[name]):
            held, quota = capacity(nodes, resource), total_quota(objects, (name, resource))
            if held is not None and quota > held.up:
                # With a topology, Kueue counts the nodes itself, and a generous quota does no harm.
                if quota <= held.up + held.down or not objects.of(ResourceFlavor)[name].spec.topology_name:
                    yield _finding(replayed, name, resource, quota, held)
                break


def _finding(replayed: Replayed, flavor: str, resource: str, quota: int, held: Capacity) -> Finding:
    """Quota above the nodes is usual with an autoscaler, so it is a warning only if nodes that are down cause it."""
    objects, down = replayed.objects, held.nodes_down
    used = HeldQuota(replayed.end).across(objects.of(ClusterQueue), (flavor, resource))
    summary = (
        f"The queues have a quota of {in_words(resource, quota)} in flavor {flavor}, and its ready nodes in the "
        f"input hold {figure(resource, held.up)}."
    )
    if down:
        summary += (
            f" {counted(len(down), 'node')} with {in_words(resource, held.down)} {verb(down, 'is', 'are')} "
            f"down or cordoned: {listed(down)}."
        )
    if objects.of(ResourceFlavor)[flavor].spec.topology_name:
        summary += " Kueue checks the nodes of this flavor, so the extra quota cannot be used."
    elif used > held.up:
        summary += f" Admitted workloads hold {figure(resource, used)}, so not all their pods can run on these nodes."
    else:
        summary += " Kueue admits by quota alone, so it can admit jobs whose pods then wait for nodes."
    return Finding(
        "misconfiguration",
        None,
        [],
        summary,
        title=f"Flavor {flavor} has more quota than ready nodes",
        severity="warning" if quota <= held.up + held.down else "note",
        facts=ObjectFacts(cause="quota-exceeds-nodes", objects=[f"ResourceFlavor/{flavor}"]),
        source="input",
    )
