"""One resource of one flavor across the cohort trees, at one moment.

Kueue keeps no record of whose quota a borrower took: a cohort pools its own quota with
what its members leave idle. So a holding has what it borrows from that pool and what it
offers to it, and no pairing of the two.
"""

from dataclasses import dataclass

from scheduler_core.analysis.indexes.index import Timeline, plain_name, slot
from scheduler_core.trace.frames import Share
from scheduler_core.trace.playhead import Playhead


@dataclass(frozen=True, slots=True, eq=False)
class LoanAccount:
    id: str
    members: "list[LoanAccount]"
    weight: float
    share: Share
    inactive: str
    own: int
    nominal: int  # Its own and all its members'.
    used: int
    borrowed: int
    spare: int  # Idle, and within its lending limit.
    borrowing_limit: int | None
    lending_limit: int | None


def holdings(playhead: Playhead, timeline: Timeline, name: str) -> list[LoanAccount]:
    """The roots of the trees that have the slot of this name."""
    nodes = {node.id: node for node in playhead.tree}
    children = timeline.children()

    def under(parent: str | None) -> list[LoanAccount]:
        return [holding for child in children.get(parent, []) if child in nodes and (holding := build(child))]

    def build(branch: str) -> LoanAccount | None:
        node, balance = nodes[branch], playhead.balances.get(branch)
        slots = [slot(quota.flavor, quota.resource) for quota in node.quotas]
        if name not in slots:
            return None
        index = slots.index(name)
        quota, members = node.quotas[index], under(branch)
        used, borrowed = (balance.used[index], balance.borrowed[index]) if balance else (0, 0)
        if members:
            idle = quota.nominal + sum(member.spare - member.borrowed for member in members)
        else:
            idle = quota.nominal - used
        spare = max(idle if quota.lending_limit is None else min(idle, quota.lending_limit), 0)
        return LoanAccount(
            branch,
            members,
            node.weight,
            balance.share if balance else 0.0,
            node.inactive,
            quota.nominal,
            quota.nominal + sum(member.nominal for member in members),
            used,
            borrowed if node.parent else 0,
            spare,
            quota.borrowing_limit,
            quota.lending_limit,
        )

    return under(None)


def lenders(cohorts: list[LoanAccount]) -> list[str]:
    """Whose quota is in the pool of a borrower under these cohorts, which run from its parent to the root."""
    names = []
    for cohort in cohorts:
        names += [cohort.id] if cohort.own else []
        names += [member.id for member in cohort.members if member.spare and member not in cohorts]
        if not cohort.borrowed:
            break
    return [plain_name(name) for name in names]


def borrowers(cohorts: list[LoanAccount]) -> list[str]:
    """Who draws on the pool of a lender under these cohorts."""
    names = []
    for cohort in cohorts:
        names += [member.id for member in cohort.members if member.borrowed and member not in cohorts]
        if not cohort.spare:
            break
    return [plain_name(name) for name in names]


def holders(playhead: Playhead, timeline: Timeline, branch: str, flavor: str, resource: str) -> list[tuple[str, int]]:
    """The workloads at or under a branch that hold some of a flavor's resource, with how much, largest first."""
    queues = {
        plain_name(name) for name in timeline.branches if name.startswith("queue/") and branch in timeline.lineage(name)
    }
    held = {
        key: sum(each.requests.get(resource, 0) for each in standing.pod_sets if each.flavors.get(resource) == flavor)
        for key, standing in playhead.workloads.items()
        if standing.pod_sets and standing.cluster_queue in queues
    }
    return sorted(((key, amount) for key, amount in held.items() if amount), key=lambda item: (-item[1], item[0]))
