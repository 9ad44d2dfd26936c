"""How many pods of one shape each domain could take.

A survey outlives the search that made it. When it is used again, it recounts the leaves in
the tree's journal and the domains above them, so a search for victims pays for each victim's
nodes and not for the whole cluster.

A pod set in a group has a leader: the one pod of the other set. `led_pods` and `led_slices`
are what a domain takes once it has given room to the leader, where that costs it least.
"""

from typing import Final

from scheduler_core.kueue.topology.requests import Request, Wish
from scheduler_core.kueue.topology.tree import Cause, Tree

_MOST: Final = 2**31 - 1


class Survey:
    def __init__(self, tree: Tree, request: Request, leader: Request | None, wish: Wish, as_if_empty: bool) -> None:
        size = len(tree.paths)
        self.tree = tree
        self.has_leader = leader is not None
        self.pods = [0] * size
        self.slices = [0] * size  # 0 below the slice level.
        self.leads = [0] * size  # 1 where the leader fits.
        self.led_pods = [0] * size if self.has_leader else self.pods
        self.led_slices = [0] * size if self.has_leader else self.slices
        self.excluded: dict[Cause, int] = {}
        self._wish = wish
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
        pods, lacking = _MOST, ""
        for index in range(len(self._columns)):
            name, need = self._needs[index]
            pods = min(pods, self._columns[index][leaf] // need)
            if pods <= 0:
                pods, lacking = 0, name
                break
        if lacking != self._lacking[leaf]:
            if self._lacking[leaf]:
                self._tally(("resource", self._lacking[leaf]), -1)
            if lacking:
                self._tally(("resource", lacking), 1)
            self._lacking[leaf] = lacking
        self.pods[leaf] = pods
        if self.has_leader:
            self.leads[leaf] = int(all(column[leaf] >= need for column, need in self._leader_columns))
            self.led_pods[leaf] = self._beside_leader(leaf) if self.leads[leaf] else pods
        if self._wish.slice_level == len(self.tree.levels) - 1:
            self._cut_into_slices(leaf)

    def _beside_leader(self, leaf: int) -> int:
        pods = _MOST
        for index, (name, need) in enumerate(self._needs):
            pods = min(pods, (self._columns[index][leaf] - self._leader_needs.get(name, 0)) // need)
        return max(pods, 0)

    def _count_parent(self, domain: int, level: int) -> None:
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
        self.slices[domain] = self.pods[domain] // self._wish.slice_size
        self.led_slices[domain] = self.led_pods[domain] // self._wish.slice_size

    def _tally(self, cause: Cause, step: int) -> None:
        self.excluded[cause] = self.excluded.get(cause, 0) + step
