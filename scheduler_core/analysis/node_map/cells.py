"""Nodes in the order of their domains, and how to show any run of them on one screen.

Sorted by path, every domain is a run of cells. So a part of the map is named by two indexes.
"""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

MOST_CELLS = 240  # More are shown as groups, to be opened one at a time.
MOST_GROUPS = 40


class Occupant(NamedTuple):
    kind: str  # workload or pod.
    key: str
    name: str
    amount: int  # Of the map's resource.


@dataclass
class Cell:
    """A node, or a lowest domain where the Topology stops above the nodes."""

    path: tuple[str, ...]
    capacity: dict[str, int]
    free: dict[str, int]
    down: str = ""  # Why nothing goes there.
    occupants: list[Occupant] = field(default_factory=list)
    given: int = 0  # Pods of the chosen one that are here, or would go here.
    room: int = 0  # Pods of the chosen one that would fit.
    bar: str = ""  # Why none would.

    def used(self, resource: str) -> int:
        return self.capacity.get(resource, 0) - self.free.get(resource, 0)

    @property
    def fullest(self) -> str:
        """The resource that binds: the one of which the largest part is in use."""
        shares = {name: self.used(name) / size for name, size in sorted(self.capacity.items()) if size}
        return max((name for name in shares if shares[name]), key=shares.__getitem__, default="")


@dataclass
class NodeMap:
    levels: list[str]  # In words, from the top: block, rack, node.
    resource: str  # The one that the cells are filled by.
    cells: list[Cell]  # Sorted by path.
    chosen: str = ""  # A sentence about the chosen workload or pod.
    is_surveyed: bool = False  # Whether `room` and `bar` were worked out for it.
    flavor: str = ""
    flavors: list[str] = field(default_factory=list)  # That have a map.


class Run(NamedTuple):
    label: str
    start: int
    stop: int


def domains(cells: list[Cell], start: int, stop: int, depth: int) -> list[Run]:
    """The runs that share their first `depth` labels."""
    runs = groupby(range(start, stop), lambda index: cells[index].path[:depth])
    return [Run("/".join(path), (run := list(indexes))[0], run[-1] + 1) for path, indexes in runs]


def groups(cells: list[Cell], start: int, stop: int) -> list[Run]:
    """The highest domains that split a run. If they are too many, neighbours are put together."""
    split = (domains(cells, start, stop, depth) for depth in range(1, len(cells[start].path) + 1))
    runs = next((each for each in split if len(each) > 1), [Run("/".join(cells[start].path), start, stop)])
    size = -(-len(runs) // MOST_GROUPS)
    batches = (runs[first : first + size] for first in range(0, len(runs), size))
    return [
        Run(f"{each[0].label} to {each[-1].label.rpartition('/')[2]}", each[0].start, each[-1].stop)
        if each[1:]
        else each[0]
        for each in batches
    ]


def trail(cells: list[Cell], start: int, stop: int) -> list[Run]:
    """The groups that lead from the whole map down to a run."""
    found = [Run("All", 0, len(cells))]
    while found[-1][1:] != (start, stop):
        inner = (each for each in groups(cells, *found[-1][1:]) if each.start <= start and stop <= each.stop)
        if (run := next(inner, found[-1]))[1:] == found[-1][1:]:
            return [*found, Run("/".join(cells[start].path[:-1]), start, stop)]
        found.append(run)
    return found
