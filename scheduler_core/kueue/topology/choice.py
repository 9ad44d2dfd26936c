"""Picks the domains for one pod set, and for its leader if it has one.

First a level is settled on: the requested one if a single domain there takes everything;
for a preference, the nearest one above where that is so; failing that, several domains of
the last level tried. Then the pods are shared out downwards, a level at a time.

There are two tastes. Best fit fills the roomiest domains first, and gives the remainder to
the tightest domain that holds it. For pods that may go anywhere, Kueue instead fills the
fullest domains first, to keep the empty ones whole. Both follow `findTopologyAssignment`.
"""

from scheduler_core.kueue.settings import Settings
from scheduler_core.kueue.topology.capacity import FreeCapacity
from scheduler_core.kueue.topology.requests import LevelRequest


class Allotment:
    """What one domain is given."""

    def __init__(self, domain: int, pods: int, leader: bool) -> None:
        self.domain = domain
        self.pods = pods
        self.leader = leader


class OrderedDomains:
    """Domains in the order in which they are filled, with the units that each takes without and with the leader."""

    def __init__(self, domains: list[int], room: list[int], led_room: list[int], leads: list[int]) -> None:
        self.domains = domains
        self.room = [room[domain] for domain in domains]
        self.led_room = self.room if led_room is room else [led_room[domain] for domain in domains]
        self.leads = leads

    def in_groups_of(self, size: int) -> "OrderedDomains":
        self.room = [pods // size for pods in self.room]
        self.led_room = [pods // size for pods in self.led_room]
        return self

    def hosts_leader(self, index: int) -> bool:
        return self.leads[self.domains[index]] == 1

    def put_host_first(self, units: int) -> None:
        """The first domain that can take the leader and still leave enough room for the rest.

        Follows `prioritizeLeaderDomain`.
        """
        slack = sum(self.room) - units
        for index in range(len(self.domains)):
            if self.hosts_leader(index) and self.room[index] - self.led_room[index] <= slack:
                for column in (self.domains, self.room, self.led_room):
                    column.insert(0, column.pop(index))
                return

    def tightest(self, start: int, units: int, leader: bool) -> int:
        """From `start` on, the first of the smallest domains that take all this, or -1.

        Follows `findBestFitDomainBy`.
        """
        room = self.led_room if leader else self.room
        best = -1
        for index in range(start, len(room)):
            if (
                room[index] >= units
                and (best < 0 or room[index] < room[best])
                and (not leader or self.hosts_leader(index))
            ):
                best = index
        return best


class DomainChoice:
    def __init__(self, capacity: FreeCapacity, asked: LevelRequest, count: int, settings: Settings) -> None:
        self.capacity = capacity
        self.asked = asked
        self.wanted = count // asked.slice_size
        self.level = asked.level  # The level settled on, or given up at.
        self.found = 0  # After giving up: the slices that Kueue says would fit.
        self._best_fit: bool = not (
            settings.fullest_first_always or (asked.anywhere and settings.fullest_first_if_unconstrained)
        )
        self._passes_over_full: bool = settings.full_domains_passed_over

    def make(self) -> list[Allotment] | None:
        """The leaves with their pods, or None if there is no room. Follows `findTopologyAssignment`."""
        domains = self._settle()
        if domains is None:
            return None
        capacity, asked, children = self.capacity, self.asked, self.capacity.tree.children
        lots = self._fill(self._by_slices(domains), self.wanted, asked.slice_size, capacity.has_leader)
        for level in range(self.level + 1, len(capacity.tree.levels)):
            if level <= asked.slice_level:
                # Whole slices are shared out afresh over the children of all the chosen domains.
                below = self._ranked(sorted([child for lot in lots for child in children[lot.domain]]))
                lots = self._fill(self._by_slices(below), self.wanted, asked.slice_size, capacity.has_leader)
            else:
                lots = [part for lot in lots for part in self._split(lot, asked.grain[level])]
        return lots

    def _split(self, lot: Allotment, grain: int) -> list[Allotment]:
        capacity = self.capacity
        shelf = OrderedDomains(
            self._ranked(capacity.tree.children[lot.domain]), capacity.pods, capacity.led_pods, capacity.leads
        )
        return self._fill(shelf.in_groups_of(grain), lot.pods // grain, grain, lot.leader)

    def _settle(self) -> list[int] | None:
        """Follows `findLevelWithFitDomains`."""
        capacity, asked = self.capacity, self.asked
        while True:
            shelf = self._by_slices(self._ranked_for_leader(capacity.tree.at_level[self.level]))
            index = shelf.tightest(0, self.wanted, capacity.has_leader)
            if index >= 0:
                return [shelf.domains[index]]
            if asked.required:
                self.found = shelf.room[0] if self._best_fit else capacity.pods[shelf.domains[-1]]
                return None
            if self.level == 0 or asked.anywhere:
                return self._gather(shelf)
            self.level -= 1

    def _gather(self, shelf: OrderedDomains) -> list[int] | None:
        """Several domains of one level that together take everything."""
        chosen: list[int] = []
        left, rest = self.wanted, shelf.domains
        if self.capacity.has_leader:
            shelf.put_host_first(left)
            if not shelf.hosts_leader(0):
                return None
            chosen, left = rest[:1], left - shelf.led_room[0]
            shelf = self._by_slices(self._ranked(sorted(rest[1:])))
        room = 0
        for each in shelf.room:
            if room >= left or (each <= 0 and not self._passes_over_full):
                break
            room += each
        if room < left:
            self.found = self.wanted - left + room
            return None
        return chosen + [lot.domain for lot in self._fill(shelf, left, 1, False)]

    def _fill(self, shelf: OrderedDomains, units: int, size: int, leader: bool) -> list[Allotment]:
        """Fill the domains in order with `units` groups of `size` pods. Follows `updateCountsToMinimumGeneric`."""
        if leader:
            shelf.put_host_first(units)
        lots: list[Allotment] = []
        for index in range(len(shelf.domains)):
            room = shelf.led_room[index] if leader else shelf.room[index]
            hosts = leader and shelf.hosts_leader(index)
            if room >= units and hosts == leader:
                last = shelf.tightest(index, units, leader) if self._best_fit else index
                lots.append(Allotment(shelf.domains[last], units * size, leader))
                return lots
            taken = min(room, units)
            if taken > 0 or self.capacity.has_leader or self.capacity.least < 0:
                lots.append(Allotment(shelf.domains[index], taken * size, hosts))
            units -= taken
            leader = leader and not hosts
        return []

    def _by_slices(self, domains: list[int]) -> OrderedDomains:
        return OrderedDomains(domains, self.capacity.slices, self.capacity.led_slices, self.capacity.leads)

    def _ranked(self, domains: list[int]) -> list[int]:
        return self._sorted(domains, self.capacity.slices, self.capacity.pods)

    def _ranked_for_leader(self, domains: list[int]) -> list[int]:
        """Follows `sortedDomainsWithLeader`."""
        ranked = self._sorted(domains, self.capacity.led_slices, self.capacity.led_pods)
        if self.capacity.has_leader:
            ranked.sort(key=self.capacity.leads.__getitem__, reverse=True)
        return ranked

    def _sorted(self, domains: list[int], slices: list[int], pods: list[int]) -> list[int]:
        """By slices, then fewest pods, then name. `domains` come in the order of their names.

        Follows `sortedDomains`.
        """
        ranked = sorted(domains, key=pods.__getitem__)
        ranked.sort(key=slices.__getitem__, reverse=self._best_fit)
        return ranked
