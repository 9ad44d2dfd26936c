"""A rewound replay against its recording, over the stretch of time that both cover.

The two number their cycles differently, so they are compared by the clock, workload by workload.
"""

from bisect import bisect_right
from typing import NamedTuple

from scheduler_core.analysis.experiments.compare.comparison import MOST_WORKLOADS, Changed, Comparison, Fate, Figure
from scheduler_core.analysis.experiments.compare.verdicts import ComparedFinding
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.indexes.index import Lane, Timeline
from scheduler_core.analysis.report import Finding
from scheduler_core.objects.times import parse_time
from scheduler_core.text.wording import counted, duration

SAME_WAIT = 60  # Seconds. A simulated cycle takes one, and a real one far less.


class Account(NamedTuple):
    fate: Fate
    admissions: int


def offset_of(recorded: Timeline, rewound: Timeline) -> float:
    """When the rewound replay starts, on the recording's clock."""
    return parse_time(rewound.start) - parse_time(recorded.start)


def against_recording(
    recorded: Timeline, rewound: Timeline, findings: tuple[list[Finding], list[Finding]]
) -> Comparison:
    """A is the recording, and B the replay."""
    offset = offset_of(recorded, rewound)
    span = recorded.end - offset + 1
    if rewound.ending is None or rewound.ending.reason != "settled":
        span = min(span, rewound.end + 1)
    keys = sorted(recorded.lanes.keys() | rewound.lanes.keys())
    pairs = {
        key: (_account(recorded.lanes.get(key), offset, span), _account(rewound.lanes.get(key), 0, span))
        for key in keys
    }
    # What had ended before the rewind is in the recording alone.
    pairs = {key: (a, b) for key, (a, b) in pairs.items() if key in rewound.lanes or _is_alive(a)}
    changed = [
        Changed(key, recorded.name_of(key), a.fate, b.fate)
        for key, (a, b) in pairs.items()
        if (a.fate.phase, a.fate.evictions) != (b.fate.phase, b.fate.evictions)
        or abs(a.fate.waited - b.fate.waited) > SAME_WAIT
    ]
    changed.sort(key=lambda each: (-abs(each.a.evictions - each.b.evictions), -abs(each.a.waited - each.b.waited)))
    sides = [[pair[side] for pair in pairs.values()] for side in (0, 1)]
    figures = [
        Figure("Admissions", *(f"{sum(each.admissions for each in side):,}" for side in sides)),
        Figure("Evictions", *(f"{sum(each.fate.evictions for each in side):,}" for side in sides)),
        Figure("Waiting at the end", *(f"{sum(each.fate.phase == 'waiting' for each in side):,}" for side in sides)),
        Figure("Time spent waiting", *(duration(sum(each.fate.waited for each in side)) for side in sides)),
    ]
    headline = f"{len(pairs) - len(changed):,} of {counted(len(pairs), 'workload')} fare as they did in the recording."
    detail = (
        f"That is the same state after {duration(span)}, the same number of evictions, and a wait within "
        f"{duration(SAME_WAIT)}. A simulated cycle takes a second, so a loop turns at another speed."
    )
    more = len(changed[MOST_WORKLOADS:])
    return Comparison(headline, detail, span, None, _findings(*findings), figures, changed[:MOST_WORKLOADS], more)


def _is_alive(account: Account) -> bool:
    return bool(account.admissions or account.fate.waited) or account.fate.phase not in (
        "absent",
        "finished",
        "deleted",
    )


def _account(lane: Lane | None, start: float, span: float) -> Account:
    steps = lane.steps[: bisect_right(lane.steps, start + span, key=lambda step: step.at)] if lane else []
    waited, evictions, admissions, was = 0.0, 0, 0, ""
    for step, end in zip(steps, [*(each.at for each in steps[1:]), start + span], strict=False):
        waited += max(0, end - max(step.at, start)) if step.phase == "waiting" else 0
        if step.at >= start:
            evictions += step.phase == "evicting"
            admissions += was == "waiting" and step.phase in ("reserved", "running")
        was = step.phase
    return Account(Fate(was or "absent", round(waited, 3), evictions), admissions)


def _findings(recorded: list[Finding], replayed: list[Finding]) -> list[ComparedFinding]:
    """Only what the recording shows to have happened."""
    return [
        ComparedFinding(
            "stays" if any(same_problem(each, other) for other in replayed) else "gone",
            each.kind,
            each.title or each.kind,
            each.summary,
            each.severity,
        )
        for each in recorded
        if each.source == "recorded" and each.kind != "not-reproduced"
    ]
