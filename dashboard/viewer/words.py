"""Wording that several parts of the page share."""

from scheduler_core.analysis.indexes.charts import unit_of
from scheduler_core.analysis.indexes.cycles import cycle_from
from scheduler_core.analysis.indexes.index import Account, Lane, Timeline, plain_name
from scheduler_core.text.wording import counted

PHASES = {
    "waiting": "waiting",
    "reserved": "waiting for admission checks",
    "running": "running",
    "evicting": "being evicted",
    "finished": "finished",
    "deleted": "deleted",
}


def duration(seconds: float) -> str:
    """`250ms`, `12s`, `1m 15s`: as the time axis has it."""
    rest = round(abs(seconds), 4)
    if 0 < rest < 1:
        return f"{rest * 1000:g}ms"
    parts = []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if rest >= size:
            parts.append(f"{rest // size:.0f}{unit}")
        rest %= size
    return "\N{NO-BREAK SPACE}".join([*parts, f"{round(rest, 3):g}s"] if rest or not parts else parts)


def branch_label(branch: str) -> str:
    return f"{plain_name(branch)} ({branch.partition('/')[0]})"


def resource_label(account: Account) -> str:
    return f"{'GPUs' if unit_of(account.resource)[0] == 'GPUs' else account.resource} · {account.flavor}"


def standing_in_words(lane: Lane) -> str:
    """Where a workload stands at the end."""
    evicted = f", {counted(lane.evictions, 'eviction')}" if lane.evictions else ""
    return PHASES[lane.steps[-1].phase] + evicted


def telling_cycle(timeline: Timeline, lane: Lane) -> int | None:
    """The cycle at which to ask about a workload: the last if it waits, else that of its eviction or admission."""
    if not timeline.last_cycle:
        return None
    if lane.steps[-1].phase == "waiting":
        return timeline.last_cycle
    evictions = [step for step in lane.steps if step.phase == "evicting"]
    admissions = [step for step in lane.steps if step.phase in ("reserved", "running")]
    return cycle_from(timeline, (evictions or admissions or lane.steps)[0].cycle)
