"""Labels for the page's menus and search results."""

from scheduler_core.analysis.indexes.cycles import cycle_from
from scheduler_core.analysis.indexes.index import Account, Lane, Timeline, plain_name
from scheduler_core.text.outcomes import PHASES
from scheduler_core.text.wording import counted, unit_of


def branch_label(branch: str) -> str:
    return f"{plain_name(branch)} ({branch.partition('/')[0]})"


def resource_label(account: Account) -> str:
    return f"{'GPUs' if unit_of(account.resource)[0] == 'GPUs' else account.resource} · {account.flavor}"


def standing_in_words(lane: Lane) -> str:
    """Where a workload stands at the end."""
    evicted = f", {counted(lane.evictions, 'eviction')}" if lane.evictions else ""
    return PHASES[lane.steps[-1].phase].label.lower() + evicted


def telling_cycle(timeline: Timeline, lane: Lane) -> int | None:
    """The cycle at which to ask about a workload: the last if it waits, else that of its eviction or admission."""
    if not timeline.last_cycle:
        return None
    if lane.steps[-1].phase == "waiting":
        return timeline.last_cycle
    evictions = [step for step in lane.steps if step.phase == "evicting"]
    admissions = [step for step in lane.steps if step.phase in ("reserved", "running")]
    return cycle_from(timeline, (evictions or admissions or lane.steps)[0].cycle)
