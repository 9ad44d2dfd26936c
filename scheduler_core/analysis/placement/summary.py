"""The node layer's part of the summary in a terminal."""

from collections import Counter

from scheduler_core.analysis.report import Report
from scheduler_core.text.wording import counted, exact_duration, listed

_MOST_CAUSES = 3
_FAILURES = {
    "unschedulable": "with no node that fits",
    "error": "with a SchedulerError",
    "conflict": "with a bind conflict",
    "already-on-node": "with a failed bind",
}


def summary_lines(report: Report) -> list[str]:
    last = {placement.pod: placement for placement in report.placements}
    if not last:
        return []
    bound = [placement for placement in last.values() if placement.node]
    line = f"Pods: {len(bound):,} of {len(last):,} placed"
    if bound:
        line += (
            f" on {counted(len({each.node for each in bound}), 'node')}, "
            f"the last at {exact_duration(max(e.at for e in bound))}"
        )
    failed = Counter(_FAILURES[each.failure] for each in report.placements if each.failure)
    reasons = f" ({listed(f'{count:,} {reason}' for reason, count in failed.most_common())})" if failed else ""
    causes = Counter(each.message or _FAILURES[each.failure] for each in last.values() if each.failure)
    return [
        f"{line}, in {counted(len(report.placements), 'attempt')}{reasons}.",
        *(f"  {count:,} not placed: {cause}" for cause, count in causes.most_common(_MOST_CAUSES)),
    ]
