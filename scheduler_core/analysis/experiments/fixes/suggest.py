"""Fixes for a report's findings and for a pending job, searched for in this process."""

from textwrap import indent

from msgspec.structs import replace

from scheduler_core.analysis.experiments.fixes.bench import Bench
from scheduler_core.analysis.experiments.fixes.goals import Goal, is_fixable
from scheduler_core.analysis.experiments.fixes.search import BUDGET, Found, Search
from scheduler_core.analysis.experiments.forking import find_workload
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.report import Finding, Fix, Report
from scheduler_core.cluster import Cluster
from scheduler_core.trace.assumptions import Assumption

REPORT_BUDGET = 3 * BUDGET  # For all the findings of a report, of which the worst go first.


class NothingToFix(Exception):
    """Its text says why there is no search to make."""


def suggest(cluster: Cluster, report: Report) -> Report:
    """The report, with the fixes of each finding that a small change cures."""
    findings, notes, left = [], [], REPORT_BUDGET
    bench: Bench | None = None
    for finding in report.findings:
        found = None
        if is_fixable(finding):
            try:
                if left <= 0:
                    raise NothingToFix("The budget of cycles went on the findings before it.")
                if finding.source == "recorded":
                    found = _for_recorded(cluster, finding, min(left, BUDGET))
                else:
                    bench = bench or Bench(cluster)
                    found = Search(bench, Goal(finding), min(left, BUDGET)).run()
            except NothingToFix as reason:
                found = Found([], str(reason))
            left -= found.cost
            if not found.fixes:
                notes.append(f'No fix was found for "{finding.title or finding.kind}". {found.note}')
        findings.append(replace(finding, fixes=found.fixes) if found else finding)
    return replace(report, findings=findings).assuming(Assumption("no-fix", text) for text in notes)


def search_to_admit(cluster: Cluster, name: str) -> Search:
    """For a workload that waits to the end, by its key or its Job's name. Raises NothingToFix or CannotEdit."""
    workload = find_workload(cluster, name)
    search = Search(Bench(cluster), Goal(workload=workload.key))
    if not search.goal.is_open(search.focus.before):
        cycle, _ = search.focus.before.admitted.get(workload.key, (None, 0))
        fate = f"is admitted in cycle {cycle}" if cycle else "does not wait at the end of the replay"
        raise NothingToFix(f"{job_name(workload)} {fate}, with no change at all.")
    return search


def scene_of(cluster: Cluster, finding: Finding) -> tuple[Bench, Finding]:
    """A simulation that shows a recorded finding, and that finding as it shows there. Raises NothingToFix."""
    from scheduler_core.analysis import recorded  # Slow to import, and most replays do without.

    try:
        bench = Bench(recorded.scene_of(cluster, finding))
    except recorded.CannotRewind as reason:
        raise NothingToFix(str(reason)) from None
    for again in bench.before.report.findings:
        if same_problem(finding, again):
            return bench, again
    raise NothingToFix("A replay from just before it does not show it, so no replay could show a cure.")


def _for_recorded(cluster: Cluster, finding: Finding, budget: int) -> Found:
    bench, again = scene_of(cluster, finding)
    found = Search(bench, Goal(again), budget).run()
    where = " That replay starts from the cluster as it was when the finding began."
    return replace(found, fixes=[replace(fix, result=fix.result + where) for fix in found.fixes])


def fix_lines(fixes: list[Fix]) -> list[str]:
    """For a terminal."""
    lines = []
    for number, fix in enumerate(fixes, 1):
        details = [fix.result, *(f"- {effect}" for effect in fix.side_effects), indent(fix.command, "  ")]
        lines += [f"Fix {number}: {fix.summary}", *indent("\n".join(filter(None, details)), "  ").splitlines()]
    return lines
