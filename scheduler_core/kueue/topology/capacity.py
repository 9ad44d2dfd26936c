"""How many pods of one shape each domain could take.

A capacity outlives the search that made it. When it is used again, it recounts the leaves in
the tree's journal and the domains above them, so a search for victims pays for each victim's
nodes and not for the whole cluster.

A pod set in a group has a leader: the one pod of the other set. `led_pods` and `led_slices`
are what a domain takes once it has given room to the leader, where that costs it least.
"""

from typing import Final

from scheduler_core.kueue.settings import Settings
from scheduler_core.kueue.topology.requests import LevelRequest, Request
from scheduler_core.kueue.topology.tree import Bar, DomainTree, less_unless_full

_MOST: Final = 2**31 - 1


def _quotient(room: int, size: int) -> int:
    """As Go divides, towards zero."""
    return room // size if room >= 0 else -(-room // size)


class FreeCapacity:
    def __init__(
        self,
        tree: DomainTree,
        request: Request,
        leader: Request | None,
        asked: LevelRequest,
        as_if_empty: bool,
        settings: Settings,
    ) -> None:
        size = len(tree.paths)
        self.tree = tree
        self.has_leader = leader is not None
        self.pods = [0] * size
        self.slices = [0] * size  # 0 below the slice level.
        self.leads = [0] * size  # 1 where the leader fits.
        self.led_pods = [0] * size if self.has_leader else self.pods
        self.led_slices = [0] * size if self.has_leader else self.slices
        self.excluded: dict[Bar, int] = {}
        self.least = 0 if settings.room_never_negative else -_MOST  # The fewest pods that a leaf can have room for.
        self._slots_if_faulty = None if settings.full_node_is_full else tree.column("pods", as_if_empty)
        self._as_if_empty = as_if_empty
        self._wish = asked
        self._needs = request.needs
        self._columns = [tree.column(name, as_if_empty) for name, _ in request.needs]
        self._leader_needs = dict(leader.needs) if leader is not None else {}
        self._leader_columns = [(tree.column(name, as_if_empty), need) for name, need in self._leader_needs.items()]
        self._barred = tree.barred(request)
        self._lacking = [""] * len(tree.leaf_of)
        self._epoch = -1
        self._read = 0
        for cause in self._barred.values():
            self._tally(cause, 1)

    def catch_up(self) -> None:
        """Follows `fillInCounts`."""
        tree = self.tree
        moved = list(set(tree.journal[self._read :])) if self._epoch == tree.epoch else tree.at_level[-1]
        self._epoch, self._read = tree.epoch, len(tree.journal)
        for leaf in moved:
            if leaf not in self._barred:
                self._count_leaf(leaf)
        for level in range(len(tree.levels) - 2, -1, -1):
            moved = list({tree.parents[domain] for domain in moved})
            for domain in moved:
                self._count_parent(domain, level)

    def _count_leaf(self, leaf: int) -> None:
        """Kueue's `fillLeafCounts`."""
        slots = self._slots_if_faulty
        if slots is not None and slots[leaf] <= 1:
            self._count_nearly_full_leaf(leaf)
            return
        pods, lacking = _MOST, ""
        for index in range(len(self._columns)):
            name, need = self._needs[index]
            fitting = _quotient(self._columns[index][leaf], need)
            if fitting < pods:
                pods, lacking = fitting, name
                if pods <= self.least:
                    pods = self.least
                    break
        self._set_pods(leaf, pods, lacking if pods == 0 else "")
        if self.has_leader:
            self.leads[leaf] = int(all(column[leaf] >= need for column, need in self._leader_columns))
            self.led_pods[leaf] = self._beside_leader(leaf) if self.leads[leaf] else pods
        if self._wish.slice_level == len(self.tree.levels) - 1:
            self._cut_into_slices(leaf)

    def _count_nearly_full_leaf(self, leaf: int) -> None:
        """The same, in the releases that take a node with nothing at all left for one with nothing taken."""
        untouched, room = self.tree.room_with_full_as_empty(leaf, self._as_if_empty)
        pods, lacking = self._count_in(room)
        self._set_pods(leaf, pods, lacking if pods == 0 else "")
        if self.has_leader:
            self.leads[leaf] = int(all([room.get(name, 0) >= need for name, need in self._leader_needs.items()]))
            led_room = less_unless_full(room, self._leader_needs, untouched) if self.leads[leaf] else room
            self.led_pods[leaf] = self._count_in(led_room)[0]
        if self._wish.slice_level == len(self.tree.levels) - 1:
            self._cut_into_slices(leaf)

    def _count_in(self, room: dict[str, int]) -> tuple[int, str]:
        return min([(max(self.least, _quotient(room.get(name, 0), need)), name) for name, need in self._needs])

    def _set_pods(self, leaf: int, pods: int, lacking: str) -> None:
        if lacking != self._lacking[leaf]:
            if self._lacking[leaf]:
                self._tally(("resource", self._lacking[leaf]), -1)
            if lacking:
                self._tally(("resource", lacking), 1)
            self._lacking[leaf] = lacking
        self.pods[leaf] = pods

    def _beside_leader(self, leaf: int) -> int:
        pods = _MOST
        for index, (name, need) in enumerate(self._needs):
            pods = min(pods, _quotient(self._columns[index][leaf] - self._leader_needs.get(name, 0), need))
        return max(pods, self.least)

    def _count_parent(self, domain: int, level: int) -> None:
        """Follows `fillInCountsHelper`."""
        children, grain = self.tree.children[domain], self._wish.grain[level + 1]
        pods = slices = 0
        for child in children:
            pods += self.pods[child] // grain * grain
            slices += self.slices[child]
        self.pods[domain], self.slices[domain] = pods, slices
        if self.has_leader:
            hosts = [child for child in children if self.leads[child]]
            pods_lost = [(self.pods[child] // grain - self.led_pods[child] // grain) * grain for child in hosts]
            slices_lost = [self.slices[child] - self.led_slices[child] for child in hosts]
            self.leads[domain] = 1 if hosts else 0
            self.led_pods[domain] = pods - min(pods_lost, default=pods)
            self.led_slices[domain] = slices - min(slices_lost, default=slices)
        if level == self._wish.slice_level:
            self._cut_into_slices(domain)

    def _cut_into_slices(self, domain: int) -> None:
        self.slices[domain] = _quotient(self.pods[domain], self._wish.slice_size)
        self.led_slices[domain] = _quotient(self.led_pods[domain], self._wish.slice_size)

    def _tally(self, cause: Bar, step: int) -> None:
        self.excluded[cause] = self.excluded.get(cause, 0) + step
