"""The map of a topology flavor, as Kueue's own cache counts it."""

from scheduler_core.analysis.capacity import nodes_of
from scheduler_core.analysis.explain import verdicts
from scheduler_core.analysis.explain.case import Case, Scene
from scheduler_core.analysis.explain.domains import IGNORED, exclusion, level_name
from scheduler_core.analysis.explain.obstacles import obstacle
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.node_map.cells import Cell, NodeMap, Occupant
from scheduler_core.kueue.topology.capacity import FreeCapacity
from scheduler_core.kueue.topology.requests import LevelRequest, Request
from scheduler_core.kueue.topology.tree import DomainTree, why_ignored
from scheduler_core.objects.pods import Node
from scheduler_core.objects.quantity import amount
from scheduler_core.objects.queues import ResourceFlavor
from scheduler_core.text.wording import amounts, counted, scarce_first, unit
from scheduler_core.trace.frames import PodSetGrant


def topology_map(scene: Scene, objects: Inventory, flavor: str, key: str) -> NodeMap | None:
    """None if no flavor has a topology and nodes. `flavor` and the chosen workload, `key`, may be empty."""
    topologies = scene.situation.kueue.model.topologies
    flavors = [
        each for each in sorted(objects.of(ResourceFlavor)) if topologies.is_ready(each) and nodes_of(objects, each)
    ]
    if not flavors:
        return None
    standing = scene.playhead.workloads.get(key) if key in scene.situation.sources else None
    is_queued = standing is not None and standing.phase == "waiting" and obstacle(scene, key) is None
    case = scene.alone(key, standing.cluster_queue) if standing and is_queued else None
    grants = (case.entry.pod_sets if case else standing and standing.pod_sets) or ()
    tried = [each.flavor for each in case.attempt.flavors if not each.mismatch] if case else []
    own = [name for grant in grants for name in grant.flavors.values()] + tried
    flavor = next(each for each in (flavor, *own, *flavors) if each in flavors)
    tree = topologies.tree(flavor)
    cells = _cells(tree, nodes_of(objects, flavor))
    resource = min(
        (name for each in cells for name, size in each.capacity.items() if size), key=scarce_first, default=""
    )
    found = NodeMap(list(map(level_name, tree.levels)), resource, cells, flavor=flavor, flavors=flavors)
    if case is not None and flavor in own:
        _survey(found, case, tree)
    elif standing is not None and flavor not in own:
        found.chosen = f"{scene.names(key)} does not use flavor {flavor}."
    elif standing is not None:
        found.chosen = f"{scene.names(key)} holds the marked {found.levels[-1]}s."
    for leaf, count, _ in _leaves(tree, grants if flavor in own else ()):
        cells[leaf].given += count
    _add_occupants(found, scene, tree)
    cells.sort(key=lambda cell: cell.path)
    return found


def _cells(tree: DomainTree, nodes: list[Node]) -> list[Cell]:
    """The tree's leaves by their numbers, and then the nodes that Kueue leaves out."""
    cells = [Cell(path, {}, {}) for path in tree.paths[: len(tree.leaf_of)]]
    for node in nodes:
        allocatable = {name: amount(name, size) for name, size in node.status.allocatable.items()}
        if ignored := why_ignored(node, tree.levels):
            path = (*(node.metadata.labels.get(label, "(no label)") for label in tree.levels[:-1]), node.key)
            cells.append(Cell(path, allocatable, allocatable, IGNORED[ignored[0]].format(ignored[1])))
            continue
        cell = cells[leaf := tree.leaf_of_node[node.key]]
        for name, size in allocatable.items():
            cell.capacity[name] = cell.capacity.get(name, 0) + size
            cell.free[name] = tree.column(name, False)[leaf]
    return cells


def _leaves(tree: DomainTree, grants: tuple[PodSetGrant, ...]) -> list[tuple[int, int, PodSetGrant]]:
    domains = ((domain, grant) for grant in grants for domain in grant.topology or ())
    return [(tree.leaf_of[each.values], each.count, grant) for each, grant in domains if each.values in tree.leaf_of]


def _add_occupants(found: NodeMap, scene: Scene, tree: DomainTree) -> None:
    for key, standing in sorted(scene.playhead.workloads.items()):
        held: dict[int, int] = {}
        for leaf, count, grant in _leaves(tree, standing.pod_sets or ()):
            held[leaf] = held.get(leaf, 0) + grant.requests.get(found.resource, 0) * count // max(grant.count, 1)
        for leaf, size in held.items():
            found.cells[leaf].occupants.append(Occupant("workload", key, scene.names.plain(key), size))
    for leaf, cell in enumerate(found.cells[: len(tree.leaf_of)]):
        if others := cell.capacity.get(found.resource, 0) - tree.column(found.resource, True)[leaf]:
            cell.occupants.append(Occupant("", "", "pods outside Kueue", others))


def _in_short(cause: str, subject: str) -> str:
    if cause == "resource" and subject != "pods":
        return f"not enough {unit(subject)}"
    return exclusion(cause, subject).removeprefix("with ")


def _survey(found: NodeMap, case: Case, tree: DomainTree) -> None:
    """For the pod set that found no room, or else the one with the most pods."""
    failure, demand = case.no_room("now"), case.workload.demand
    pod_set, charge = max(
        zip(demand.pod_sets, demand.charge.pod_sets, strict=True),
        key=lambda each: (failure is not None and each[0].name == failure.pod_set, each[1].count),
    )
    request, asked = (
        Request(pod_set, charge.count, found.flavor, charge.pod_requests),
        LevelRequest(pod_set, tree.levels),
    )
    found.chosen = f"{case.names(case.entry.workload)} {verdicts.if_tried(case)}."
    if asked.fault:
        return
    capacity = FreeCapacity(tree, request, None, asked, False, case.scene.situation.kueue.model.settings)
    capacity.catch_up()
    for leaf, cell in enumerate(found.cells[: len(tree.leaf_of)]):
        cell.room = max(capacity.pods[leaf], 0)
        short = (name for name, need in request.needs if tree.column(name, False)[leaf] < need)
        bar = tree.barred(request).get(leaf) or ("resource", min(short, key=scarce_first, default="pods"))
        cell.bar = "" if cell.room else _in_short(*bar)
    found.resource = min((name for name, _ in request.needs), key=scarce_first)
    found.is_surveyed = True
    found.chosen += f" Room is counted for its {counted(charge.count, 'pod')} of {amounts(charge.pod_requests)}."
