"""`idle-nodes`: pods that a workload is done with give back their quota, and keep their room on the nodes.

Kueue's `totalRequestsFromAdmission` scales the quota down, and leaves the topology assignment whole.
"""

from collections.abc import Iterator

from scheduler_core.analysis.facts import Facts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.causes import lacks_nodes
from scheduler_core.intake.logs.statuses import cause_of
from scheduler_core.objects.queues import Topology
from scheduler_core.text.wording import counted, listed, verb
from scheduler_core.trace.frames import PodSetGrant


def find(replayed: Replayed) -> Iterator[Finding]:
    if not replayed.objects.versions(Topology) or not replayed.objects.settings.topology_aware:
        return
    for key, standing in sorted(replayed.end.workloads.items()):
        if idle := [each for each in standing.pod_sets or () if _idle_pods(each) > 0]:
            yield _finding(replayed, key, idle)


def _idle_pods(grant: PodSetGrant) -> int:
    return sum(domain.count for domain in grant.topology or ()) - grant.count


def _finding(replayed: Replayed, key: str, idle: list[PodSetGrant]) -> Finding:
    name, kept_out = replayed.name(key), _kept_out(replayed, {each for one in idle for each in one.flavors.values()})
    summary = " ".join(_held(name, grant) for grant in idle)
    summary += " Kueue gives that room to nobody until the whole workload ends."
    if kept_out:
        summary += f" Meanwhile {replayed.names(kept_out)} {verb(kept_out, 'finds', 'find')} no room on the nodes."
    return Finding(
        "idle-nodes",
        min((replayed.last_decisions[each].cycle for each in kept_out), default=None),
        [key, *kept_out],
        summary,
        title=f"{name} holds nodes that it no longer uses",
        severity="warning" if kept_out else "note",
        facts=Facts(cause="finished-pods", objects=[f"Workload/{key}"]),
    )


def _held(name: str, grant: PodSetGrant) -> str:
    domains = listed(domain.values[-1] for domain in grant.topology or () if domain.values)
    if not grant.count:
        return f"Pod set {grant.name} of {name} has finished and given back its quota, but still holds {domains}."
    pods = counted(_idle_pods(grant), "pod")
    return (
        f"Pod set {grant.name} of {name} has given back the quota of {pods}, but still holds their room on {domains}."
    )


def _kept_out(replayed: Replayed, flavors: set[str]) -> list[str]:
    """The workloads that wait at the end for room on nodes, in a queue with one of these flavors."""
    queues = replayed.objects.queues_with(flavors)
    return sorted(
        key
        for key, (_, _, entry) in replayed.last_decisions.items()
        if entry.cluster_queue in queues and entry.outcome == "no-candidates" and lacks_nodes(cause_of(entry))
    )
