"""The overview as data. It is of one resource, in the units of a report's `requests`, at the end of the replay."""

from collections import Counter
from collections.abc import Iterable, Iterator

from scheduler_core.analysis.capacity import capacity, nodes_of
from scheduler_core.analysis.explain.case import Scene, scene_at
from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.analysis.inventory import Inventory
from scheduler_core.analysis.not_known import not_known
from scheduler_core.analysis.overview.waits import WaitCause, WaitCauses
from scheduler_core.analysis.quotas import HeldQuota, lineage
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.arrivals import is_finished
from scheduler_core.objects.queues import ClusterQueue
from scheduler_core.objects.times import format_time, parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.wording import is_device, unit
from scheduler_core.trace.frames import Record, TreeNode

BIG = 40  # Unfinished workloads. Fewer fit on one screen as lanes.


class FlavorUse(Record, frozen=True, omit_defaults=False):
    """One flavor, or all of them."""

    flavor: str
    quota: int
    used: int
    idle: int  # Of the nodes that are up. If the input has none, of the quota.
    down: int | None  # None if the input has no nodes.
    nodes_down: list[str]


class Team(Record, frozen=True, omit_defaults=False):
    """A ClusterQueue, or a cohort with everything under it."""

    id: str  # `queue/NAME` or `cohort/NAME`.
    depth: int
    nominal: int
    used: int
    borrowed: int  # Beyond its nominal quota, flavor by flavor.
    waiting: int  # Workloads.
    wanted: int  # By those.
    longest_wait: float


class Waiter(Record, frozen=True, omit_defaults=False):
    workload: str
    name: str
    cluster_queue: str
    wanted: int
    age: float  # Seconds since it was created.


class WaitGroup(Record, frozen=True, omit_defaults=False):
    cause: str
    resource: str
    workloads: list[Waiter]  # The largest first, and the oldest among equals.


class Overview(Record, frozen=True, omit_defaults=False):
    source: str  # simulated or recorded.
    at: str
    resource: str
    running: int
    total: FlavorUse
    flavors: list[FlavorUse]
    teams: list[Team]  # Each cohort before its members.
    waiting: list[WaitGroup]  # Those that want most first.


def is_big(cluster: Cluster) -> bool:
    """Whether its overview says more at a glance than its timeline. Where a Scenario tells a story, it does not."""
    scenario = cluster.scenario
    if scenario.events or scenario.has_run_times or any(scenario.submit_at.values()):
        return False
    has_quota = any(queue.spec.resource_groups for queue in cluster.all(ClusterQueue))
    return has_quota and sum(not is_finished(each) for each in cluster.all(Workload)) >= BIG


def has_overview(timeline: Timeline) -> bool:
    """Whether the page offers one."""
    return len(timeline.lanes) >= BIG and bool(timeline.branches)


def overview_of(replayed: Replayed) -> Overview:
    playhead, timeline = replayed.end, replayed.timeline
    scene = scene_at(replayed, playhead)
    tree, held = scene.situation.tree()[0], HeldQuota(playhead)
    resource, now = main_resource(tree), (parse_time(playhead.start) if playhead.start else 0) + playhead.at
    groups = _groups(replayed, scene, resource, now)
    total, flavors = _pools(Inventory(replayed.cluster, playhead.applied), tree, held, resource)
    return Overview(
        "recorded" if timeline.recorded else "simulated",
        format_time(int(now)),
        resource,
        sum(each.phase in ("running", "evicting") for each in playhead.workloads.values()),
        total,
        flavors,
        list(_Teams(tree, held, resource, [each for group in groups for each in group.workloads]).under(None, 0)),
        groups,
    )


def main_resource(tree: tuple[TreeNode, ...], held: Iterable[str] = ()) -> str:
    """GPUs if there are any, and else the device, or failing that the resource, that most queues have quota for."""
    counts = Counter(quota.resource for node in tree for quota in node.quotas if quota.nominal) or Counter(list(held))
    return min(counts, key=lambda name: (unit(name) != "GPUs", not is_device(name), -counts[name], name), default="cpu")


def _groups(replayed: Replayed, scene: Scene, resource: str, now: float) -> list[WaitGroup]:
    loops = (each for each in replayed.findings if each.kind == "preemption-loop")
    known = {key: WaitCause("loop") for each in loops for key in each.workloads}
    known |= dict.fromkeys(not_known(replayed.objects, replayed.findings), WaitCause("not-known"))
    reasons, groups = WaitCauses(scene, replayed.objects, known), dict[WaitCause, list[Waiter]]()
    for key, standing in scene.playhead.workloads.items():
        if standing.phase in ("waiting", "reserved") and key in scene.situation.sources:
            workload = scene.workload(key)
            created = workload.source.metadata.creation_timestamp
            age = now - parse_time(created) if created else scene.playhead.at - (standing.created or 0)
            wanted = sum(each.get(resource, 0) for each in workload.demand.totals)
            waiter = Waiter(key, replayed.timeline.name_of(key), standing.cluster_queue, wanted, max(age, 0))
            groups.setdefault(reasons.of(key), []).append(waiter)
    ordered = [
        WaitGroup(*reason, sorted(waiters, key=lambda each: (-each.wanted, -each.age, each.workload)))
        for reason, waiters in sorted(groups.items())
    ]
    return sorted(ordered, key=lambda group: (-sum(each.wanted for each in group.workloads), -len(group.workloads)))


def _pools(
    objects: Inventory, tree: tuple[TreeNode, ...], held: HeldQuota, resource: str
) -> tuple[FlavorUse, list[FlavorUse]]:
    quotas: Counter[str] = Counter()
    for quota in (quota for node in tree for quota in node.quotas if quota.resource == resource):
        quotas[quota.flavor] += quota.nominal
    nodes = {flavor: nodes_of(objects, flavor) for flavor in quotas}

    def pool(name: str, flavors: list[str]) -> FlavorUse:
        quota = sum(quotas[each] for each in flavors)
        used = sum(held.across(held.by_queue, (each, resource)) for each in flavors)
        # Flavors may share nodes.
        found = capacity({node.key: node for each in flavors for node in nodes[each]}.values(), resource)
        if found is None:
            return FlavorUse(name, quota, used, max(quota - used, 0), None, [])
        return FlavorUse(name, quota, used, max(found.up - used, 0), found.down, found.nodes_down)

    return pool("", list(quotas)), [pool(name, [name]) for name in sorted(quotas, key=lambda name: -quotas[name])]


class _Teams:
    def __init__(self, tree: tuple[TreeNode, ...], held: HeldQuota, resource: str, waiters: list[Waiter]) -> None:
        self._children: dict[str | None, list[TreeNode]] = {}
        self._nominal: dict[str, Counter[str]] = {node.id: Counter() for node in tree}
        self._used: dict[str, Counter[str]] = {node.id: Counter() for node in tree}
        self._waiters: dict[str, list[Waiter]] = {node.id: [] for node in tree}
        by_queue: dict[str, list[Waiter]] = {}
        for each in waiters:
            by_queue.setdefault(f"queue/{each.cluster_queue}", []).append(each)
        by_id = {node.id: node for node in tree}
        for node in sorted(tree, key=lambda node: node.id):
            self._children.setdefault(node.parent, []).append(node)
            own = {quota.flavor: quota.nominal for quota in node.quotas if quota.resource == resource}
            holds = held.by_queue.get(node.id.removeprefix("queue/"), {})
            used = {flavor: size for (flavor, name), size in holds.items() if name == resource}
            for name in lineage(node.id, by_id):
                self._nominal[name].update(own)
                self._used[name].update(used)
                self._waiters[name] += by_queue.get(node.id, [])

    def under(self, parent: str | None, depth: int) -> Iterator[Team]:
        for node in self._children.get(parent, []):
            nominal, used, waiters = self._nominal[node.id], self._used[node.id], self._waiters[node.id]
            yield Team(
                node.id,
                depth,
                nominal.total(),
                used.total(),
                (used - nominal).total() if parent else 0,
                len(waiters),
                sum(each.wanted for each in waiters),
                max((each.age for each in waiters), default=0),
            )
            yield from self.under(node.id, depth + 1)
