"""The phrases that the node layer's findings and explanations share."""

from collections import Counter
from collections.abc import Iterable

from scheduler_core.analysis.placement.history import PodLifecycle
from scheduler_core.nodes.autoscaler.scale_up import AT_MAXIMUM
from scheduler_core.nodes.kube import scores
from scheduler_core.nodes.kube.filters import FIT
from scheduler_core.nodes.kube.inter_pod import POD_AFFINITY, SPREAD
from scheduler_core.text.links import link
from scheduler_core.text.wording import amounts, counted, listed
from scheduler_core.trace.nodes import AutoscalerScan, ScaleOption

PLUGINS = {
    scores.TAINTS: "Taints",
    scores.NODE_AFFINITY: "Node affinity",
    FIT: "Fit",
    scores.PACKING: "Packing",
    SPREAD: "Spread",
    POD_AFFINITY: "Pod affinity",
    scores.BALANCE: "Balance",
    scores.IMAGES: "Images",
    scores.DEVICES: "Devices",
}


def pod_link(life: PodLifecycle, text: str = "") -> str:
    return link("pod", life.key, text or life.name)


def pods_of(lives: list[PodLifecycle]) -> str:
    """`Pod a`, or `46 pods of sleep-large`."""
    if len(lives) == 1:
        return f"Pod {lives[0].name}"
    return f"{counted(len(lives), 'pod')} of {listed(dict.fromkeys(life.kin for life in lives))}"


def needs(life: PodLifecycle) -> str:
    return amounts(life.shape.requests) if life.shape.requests else "only a pod slot"


def tally(names: Iterable[str], most: int = 6) -> str:
    """`3 on a and 1 on b`."""
    return listed((f"{count:,} on {name}" for name, count in Counter(names).most_common()), most)


def obstacle(option: ScaleOption) -> str:
    if option.skipped == AT_MAXIMUM:
        return f"at its maximum of {counted(option.max_size, 'node')}"
    return f"too small ({option.skipped})" if option.skipped.startswith("Insufficient") else option.skipped


def why_chosen(scan: AutoscalerScan) -> str:
    """Why the winner of a scale-up won, as a clause."""
    options = [option for option in scan.options if not option.skipped]
    winner = next(option for option in options if option.group == scan.chosen)
    if len(options) == 1:
        return "it was the only option"
    merits = {
        "least-waste": f"wastes least ({winner.waste:.3f})",
        "most-pods": f"holds the most pods ({sum(winner.pods.values()):,})",
        "least-nodes": f"needs the fewest nodes ({winner.nodes:,})",
        "priority": f"has the highest priority ({winner.priority})",
    }
    deciding = [name for name in scan.expanders if any(option.lost_to == name for option in options)]
    reasons = [merits[name] for name in deciding]
    if scan.drawn_from:
        reasons.append(f"was drawn at random from {len(scan.drawn_from)} options (one possible draw)")
    return f"it {' and '.join(reasons)}"
