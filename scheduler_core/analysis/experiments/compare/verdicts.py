"""Which findings a change ends, from the first cycle in which two runs differ.

A run that was cut short proves nothing by what it lacks, so it is replayed onward. If that
reaches no end either, the verdict is that it is not shown.
"""

from typing import Literal, NamedTuple

from scheduler_core.analysis.experiments.outlasting import remnant
from scheduler_core.analysis.experiments.trials import LOOP, TooCostly, running_on, try_out, with_scenario
from scheduler_core.analysis.findings.ranking import same_problem
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding, loop_victims
from scheduler_core.text.outcomes import ending
from scheduler_core.text.wording import counted
from scheduler_core.trace.frames import Record

RUN_ON_ALLOWANCE = 30_000  # As `trials` counts cost. Somebody waits for the page.

FindingStatus = Literal["gone", "new", "stays", "not-shown"]


class ComparedFinding(Record, frozen=True, omit_defaults=False):
    status: FindingStatus
    kind: str
    title: str
    summary: str  # From B, unless B does not show it.
    severity: str


class Judged(NamedTuple):
    findings: list[ComparedFinding]
    headline: str  # Empty if no finding is worth it.
    looping: tuple[set[str], set[str]]  # In A and in B: the victims of loops that go on at its end.


def judge(a: Replayed, b: Replayed, since: int) -> Judged:
    whole_a, whole_b = _to_its_end(a), _to_its_end(b)
    onward = f" This shows when B runs on past cycle {_cycles(b):,}, where it was stopped."
    compared, of_b = [], []
    for old in a.findings:
        left = remnant(old, b, since)
        later = None if left or whole_b in (None, b) else remnant(old, whole_b or b, since)
        if found := left or later:
            of_b.append(found)
            compared.append(_compared("stays", found, onward if later else ""))
        else:
            compared.append(_compared("gone" if whole_b else "not-shown", old))
    of_a = a.findings + (whole_a.findings if whole_a else [])
    late = [each for each in (whole_b or b).findings if each.kind == LOOP and not _is_among(each, b.findings)]
    for new in (each for each in b.findings + late if not _is_among(each, a.findings)):
        of_b.append(new)
        compared.append(_compared("stays" if _is_among(new, of_a) else "new", new, onward if new in late else ""))
    compared.sort(key=lambda each: ("gone", "not-shown", "new", "stays").index(each.status))
    unique = list({(each.status, each.title, each.summary): each for each in compared}.values())
    return Judged(unique, _headline(b, whole_b, unique), (_looping(a, a.findings), _looping(b, of_b)))


def _to_its_end(side: Replayed) -> Replayed | None:
    if side.is_complete:
        return side
    if side.ending is None or side.ending.reason != "max-cycles" or len(side.frames) > RUN_ON_ALLOWANCE:
        return None
    try:
        longer = try_out(with_scenario(side.cluster, **running_on(len(side.frames))), RUN_ON_ALLOWANCE).with_findings
    except TooCostly:
        return None
    return longer if longer.is_complete else None


def _is_among(finding: Finding, others: list[Finding]) -> bool:
    return any(same_problem(finding, each) for each in others)


def _compared(status: FindingStatus, finding: Finding, more: str = "") -> ComparedFinding:
    title = finding.title or finding.kind
    return ComparedFinding(status, finding.kind, title, finding.summary + more, finding.severity)


def _cycles(side: Replayed) -> int:
    return side.ending.cycles if side.ending else 0


def _is_settled(side: Replayed) -> bool:
    return side.ending is not None and side.ending.reason == "settled"


def _looping(side: Replayed, findings: list[Finding]) -> set[str]:
    return set() if _is_settled(side) else loop_victims(findings)


def _headline(b: Replayed, whole: Replayed | None, findings: list[ComparedFinding]) -> str:
    serious = [each for each in findings if each.severity != "note"]
    gone, new, stays, unknown = (
        [each.title for each in serious if each.status == status] for status in ("gone", "new", "stays", "not-shown")
    )
    loops = {each.status for each in serious if each.kind == LOOP}
    cut_short = f"B is cut short after {counted(_cycles(b), 'cycle')}"
    settles = f"B {ending('settled', _cycles(whole))}" if whole and _is_settled(whole) else ""
    if "new" in loops:
        return "B falls into a loop that A does not have."
    if "stays" in loops:
        return f"It still loops, until {settles}." if settles else "It still loops."
    if "not-shown" in loops:
        return f"Whether it still loops is not shown: {cut_short}."
    if "gone" in loops:
        return f"The loop is gone: {settles}." if settles else "The loop is gone, although some workloads never get in."
    if unknown and not new:
        return f"Whether {_named(unknown, 'gone')} is not shown: {cut_short}."
    if not (gone or new):
        return ""
    changes = " and ".join(_named(titles, status) for titles, status in ((gone, "gone"), (new, "new")) if titles)
    return f"{changes}, but {_named(stays, 'still there')}." if gone and stays else f"{changes}."


def _named(titles: list[str], state: str) -> str:
    return f'"{titles[0]}" is {state}' if len(titles) == 1 else f"{len(titles):,} findings are {state}"
