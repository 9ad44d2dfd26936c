"""The map of the nodes that pods are placed on, grouped by zone or by node group."""

from scheduler_core.analysis.explain.domains import level_name
from scheduler_core.analysis.node_map.cells import Cell, NodeMap, Occupant
from scheduler_core.analysis.placement.history import PodHistory
from scheduler_core.analysis.placement.table import attempt_by, node_table
from scheduler_core.analysis.placement.words import needs
from scheduler_core.nodes.state.host import Host
from scheduler_core.nodes.state.shapes import HOSTNAME, ZONE
from scheduler_core.text.wording import scarce_first


def pod_map(history: PodHistory, cycle: int | None, key: str) -> NodeMap | None:
    """None if there is no node. `key` is the chosen pod, if there is one."""
    ledger = history.ledger(cycle)
    hosts = ledger.fleet.hosts
    if not hosts:
        return None
    life = history.life_at(key, cycle) if key in history.lifecycles else None
    spread = [rule.topology_key for rule in life.shape.spread] if life else []
    pools = [group.label[0] for group in history.groups.values() if group.label]
    wanted = (label for label in (*spread, ZONE, *pools) if label != HOSTNAME)
    labels = [label for label in dict.fromkeys(wanted) if any(label in host.labels for host in hosts.values())][:2]
    asked = life.shape.requests if life else {name: 1 for host in hosts.values() for name in host.requested}
    resource = min((name for name, size in asked.items() if size), key=scarce_first, default="cpu")
    cells = {name: _cell(host, labels, resource) for name, host in hosts.items()}
    found = NodeMap([*map(level_name, labels), "node"], resource, sorted(cells.values(), key=lambda cell: cell.path))
    if life is None:
        return found
    if host := ledger.fleet.host_of.get(key):
        found.chosen, cells[host.name].given = f"{life.name} runs on {host.name}.", 1
    elif (tried := attempt_by(life, cycle)) and not (life.ended and life.ended.cycle <= (cycle or life.ended.cycle)):
        for row in node_table(ledger, life, tried[1]).rows:
            rejection = ", ".join(row.result.filter.reasons) if row.result.filter else ""
            cells[row.node].room, cells[row.node].bar = int(not rejection), rejection
        found.chosen, found.is_surveyed = f"{life.name} is pending, and needs {needs(life)}.", True
    return found


def _cell(host: Host, labels: list[str], resource: str) -> Cell:
    path = (*(host.labels.get(label, "(no label)") for label in labels), host.name)
    down = "cordoned" if host.node.spec.unschedulable else "not ready" if host.node.not_ready else ""
    pods = [
        Occupant("pod", key, key.partition("/")[2], each.requests.get(resource, 0)) for key, each in host.pods.items()
    ]
    pods.sort(key=lambda each: (-each.amount, each.key))
    return Cell(path, host.allocatable, {name: host.free(name) for name in host.allocatable}, down, pods)
