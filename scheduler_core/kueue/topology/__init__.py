"""Topology-aware scheduling: which racks, blocks or nodes a workload's pods get.

`requests` reads a pod set's request, `tree` holds one flavor's domains and their free room,
`capacity` counts the pods that each could take, and `choice` picks among them.
"""

from scheduler_core.kueue.topology.records import NoRoom, TopologyPlacement, TopologyUsage, decode
from scheduler_core.kueue.topology.requests import Request, asks_for_topology, named_levels
from scheduler_core.kueue.topology.topologies import Topologies

__all__ = [
    "NoRoom",
    "Request",
    "Topologies",
    "TopologyPlacement",
    "TopologyUsage",
    "asks_for_topology",
    "decode",
    "named_levels",
]
