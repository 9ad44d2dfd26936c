"""The nodes in the order of their names, and in sets that a pod cannot tell apart."""

from collections.abc import Iterable

from scheduler_core.nodes.state.host import Host

NODE_NAME = "metadata.name"  # As a key, it stands for the node's name.
_KEPT_GROUPINGS = 32


class NodeOrder:
    """It holds until a node is added, edited or removed. A node's place is its index in `hosts`."""

    def __init__(self, hosts: Iterable[Host]) -> None:
        self.hosts = sorted(hosts, key=lambda host: host.name)
        self.place = {host.name: place for place, host in enumerate(self.hosts)}
        self._groupings: dict[frozenset[str], list[list[int]]] = {}

    def alike(self, keys: frozenset[str]) -> list[list[int]]:
        """The places of the nodes that have the same taints, and the same values for these labels."""
        if keys not in self._groupings:
            if len(self._groupings) >= _KEPT_GROUPINGS:
                self._groupings.clear()
            groups: dict[tuple[object, ...], list[int]] = {}
            for place, host in enumerate(self.hosts):
                traits = (host.node.spec, place if NODE_NAME in keys else None, *map(host.labels.get, keys))
                groups.setdefault(traits, []).append(place)
            self._groupings[keys] = list(groups.values())
        return self._groupings[keys]
