"""The autoscaler's expanders: which of several possible scale-ups is made."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.nodes.kube.profiles import config_with, deployment_of
from scheduler_core.objects.nodes import AUTOSCALER, EXPANDERS
from scheduler_core.objects.pods import Node
from scheduler_core.trace.nodes import ScaleOption

_NEWEST_MINOR = 36
_LEAST_WASTE_SINCE = 33
# Each keeps the options with the lowest value.
_COSTS: dict[str, Callable[[ScaleOption], float]] = {
    "least-waste": lambda option: option.waste,
    "most-pods": lambda option: -sum(option.pods.values()),
    "least-nodes": lambda option: option.nodes,
    "priority": lambda option: float("inf") if option.priority is None else -option.priority,
}


@dataclass(frozen=True)
class Expanders:
    names: tuple[str, ...]
    guess: str  # Why these were assumed. Empty if the input names them.
    unknown: tuple[str, ...]  # Those that are named and not modelled.
    priorities: dict[str, tuple[str, ...]]

    def priority(self, group: str) -> int | None:
        """The highest with a pattern that is found anywhere in the group's id."""
        levels = self.priorities.items() if "priority" in self.names else ()
        return max((int(level) for level, found in levels if any(re.search(p, group) for p in found)), default=None)

    def narrow(self, options: list[ScaleOption]) -> list[ScaleOption]:
        """The same options, with `lost_to` set on those that an expander drops."""
        for name in self.names:
            if name not in _COSTS:
                break  # `random` leaves nothing for the next one to decide.
            cost = _COSTS[name]
            lowest = min(map(cost, finalists(options)), default=0)
            options = [replace(o, lost_to=name) if finalists([o]) and cost(o) > lowest else o for o in options]
        return options


def finalists(options: list[ScaleOption]) -> list[ScaleOption]:
    return [option for option in options if not option.skipped and not option.lost_to]


def draw(options: list[ScaleOption], seed: int, number: int) -> ScaleOption:
    # Of the generator's methods only `random` is promised to give the same values in every Python.
    return options[int(random.Random(f"{seed}/{number}").random() * len(options))]


def minor_version(cluster: Cluster) -> int | None:
    """That of the newest kubelet, which the autoscaler's release should match."""
    versions = (re.match(r"v?1\.([0-9]{1,3})", node.status.node_info.kubelet_version) for node in cluster.all(Node))
    return max((int(version[1]) for version in versions if version), default=None)


def expanders_of(cluster: Cluster) -> Expanders:
    deployment, flags = deployment_of(cluster, AUTOSCALER)
    config = config_with(cluster, "priorities")
    named, guess = cluster.scenario.expander or flags.get("expander", ""), ""
    if not named and config and not deployment:
        named, guess = "priority", "its ConfigMap is in the input"
    elif not named:
        minor = minor_version(cluster)
        named = "least-waste" if (minor or _NEWEST_MINOR) >= _LEAST_WASTE_SINCE else "random"
        guess = f"it is the default in 1.{minor}, the kubelets' version" if minor else "it is the default since 1.33"
    names = named.split(",")
    return Expanders(
        names=tuple(name for name in names if name in EXPANDERS) or ("random",),
        guess=guess,
        unknown=tuple(name for name in names if name not in EXPANDERS),
        priorities=(config.data.priorities if config else None) or {},
    )
