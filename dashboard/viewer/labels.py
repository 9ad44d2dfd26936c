"""Labels for the page's menus and search results."""

from scheduler_core.analysis.indexes.index import Lane, ResourceSeries, plain_name
from scheduler_core.text.outcomes import PHASES
from scheduler_core.text.wording import counted, unit_of


def branch_label(branch: str) -> str:
    return f"{plain_name(branch)} ({branch.partition('/')[0]})"


def resource_label(account: ResourceSeries) -> str:
    return f"{'GPUs' if unit_of(account.resource)[0] == 'GPUs' else account.resource} · {account.flavor}"


def standing_in_words(lane: Lane) -> str:
    """Where a workload stands at the end."""
    evicted = f", {counted(lane.evictions, 'eviction')}" if lane.evictions else ""
    return PHASES[lane.steps[-1].phase].label.lower() + evicted
