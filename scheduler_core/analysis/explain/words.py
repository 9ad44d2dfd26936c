"""The phrases that explanations share."""

from collections.abc import Callable, Iterable

from scheduler_core.analysis.indexes.index import Timeline
from scheduler_core.objects.quantity import in_words
from scheduler_core.text.document import link
from scheduler_core.text.wording import listed, scarce_first
from scheduler_core.trace.frames import PodSetGrant


class Names:
    """Workloads, as links that show their Jobs' names."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def __call__(self, key: str) -> str:
        return link("workload", key, self._timeline.name_of(key))

    def listed(self, keys: Iterable[str], most: int = 3) -> str:
        return listed(map(self, keys), most)


def queue_link(name: str) -> str:
    return link("queue", name, name)


def node_link(node: str) -> str:
    """`research`, for the tree node `queue/research`."""
    kind, _, name = node.partition("/")
    return link("queue" if kind == "queue" else "cohort", name, name)


def node_title(node: str) -> str:
    return f"{'ClusterQueue' if node.startswith('queue/') else 'cohort'} {node_link(node)}"


def cycle_link(number: int) -> str:
    return link("cycle", number, f"cycle {number:,}")


def figure(resource: str, value: int) -> str:
    """An amount whose resource has just been named: `2`, or `16 GiB`."""
    text = in_words(resource, value)
    return text.partition(" of ")[0] if value and " of " in text else text.partition(" ")[0]


def unit(resource: str) -> str:
    """`GPUs`, `cores` or `memory`."""
    return resource if " of " in (text := in_words(resource, 2)) else text.partition(" ")[2]


def more(resource: str, value: int) -> str:
    """`2 more GPUs`, or `4 GiB more memory`."""
    text = in_words(resource, value)
    return text.replace(" of " if " of " in text else " ", " more ", 1)


def held(grants: Iterable[PodSetGrant]) -> dict[tuple[str, str], int]:
    """Totals by flavor and resource."""
    totals: dict[tuple[str, str], int] = {}
    for grant in grants:
        for resource, size in grant.requests.items():
            slot = grant.flavors.get(resource, ""), resource
            totals[slot] = totals.get(slot, 0) + size
    return totals


def in_flavors(totals: dict[tuple[str, str], int], spell: Callable[[str, int], str] = in_words) -> str:
    """`8 GPUs and 16 cores in flavor h100`."""
    by_flavor: dict[str, list[str]] = {}
    for (flavor, resource), size in sorted(totals.items(), key=lambda item: scarce_first(item[0][1])):
        if size:
            by_flavor.setdefault(flavor, []).append(spell(resource, size))
    return ", and ".join(f"{listed(sizes)} in flavor {flavor}" for flavor, sizes in by_flavor.items()) or "no quota"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}{'' if clause.endswith(('.', '?')) else '.'}"
