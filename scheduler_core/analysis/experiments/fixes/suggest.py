"""The searches that people ask for: fixes for a report's findings, and remedies for a pending job."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import CannotEdit
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal, is_fixable
from scheduler_core.analysis.experiments.fixes.search import BUDGET, MOST_FIXES, REPLAYS_FOR_A_FAMILY, FixSearch, Found
from scheduler_core.analysis.experiments.forking import find_workload
from scheduler_core.analysis.experiments.scenes import NoScene, scene_of
from scheduler_core.analysis.experiments.trials import TooCostly
from scheduler_core.analysis.inventory import job_name
from scheduler_core.analysis.not_known import not_known
from scheduler_core.analysis.report import Finding, Fix, Report
from scheduler_core.cluster import Cluster
from scheduler_core.trace.assumptions import Assumption

REPORT_BUDGET = 3 * BUDGET  # For all the findings of a report, of which the worst go first.


class NothingToFix(Exception):
    """Its text says why there is no search to make."""


def suggest(cluster: Cluster, report: Report) -> Report:
    """The report, with the fixes of each finding that a small change cures."""
    findings, notes, left, base = [], [], REPORT_BUDGET, Baseline(cluster)
    for finding in report.findings:
        found = None
        if is_fixable(finding):
            try:
                if left <= 0:
                    raise NothingToFix("The budget of cycles went on the findings before it.")
                found = _for_finding(base, finding, min(left, BUDGET))
            except (NothingToFix, NoScene) as reason:
                found = Found([], str(reason))
            left -= found.cost
            if not found.fixes:
                notes.append(f'No fix was found for "{finding.title or finding.kind}". {found.note}')
        findings.append(replace(finding, fixes=found.fixes) if found else finding)
    return replace(report, findings=findings).assuming(Assumption("no-fix", text) for text in notes)


def _for_finding(base: Baseline, finding: Finding, budget: int) -> Found:
    if finding.not_known:
        raise NothingToFix(f"What would cure it is not known. {finding.not_known}")
    if finding.source != "recorded":
        return FixSearch(base, Goal(finding), budget).run()
    scene, again = scene_of(base.cluster, finding)
    found = FixSearch(Baseline(scene), Goal(again), budget).run()
    where = " That replay starts from the cluster as it was when the finding began."
    return replace(found, fixes=[replace(fix, result=fix.result + where) for fix in found.fixes])


def search_to_admit(cluster: Cluster, name: str, budget: int = BUDGET) -> FixSearch:
    """For a workload that waits to the end, by its key or its Job's name. Raises NothingToFix or CannotEdit.

    A recording is replayed onward from its dump.
    """
    workload = find_workload(cluster, name)
    base = Baseline(replace(cluster, history=None), None if budget >= BUDGET else budget // REPLAYS_FOR_A_FAMILY)
    try:
        doubt = not_known(base.before.objects, base.before.report.findings).get(workload.key)
        if doubt is not None:
            raise NothingToFix(f"What would admit {job_name(workload)} is not known. {doubt.reason}")
        search = FixSearch(base, Goal(workload=workload.key), budget)
    except TooCostly:
        raise NothingToFix("This replay is too long to try changes at once. A longer search can.") from None
    if not search.goal.is_open(search.focus.before):
        cycle, _ = search.focus.before.admitted.get(workload.key, (None, 0))
        fate = f"is admitted in cycle {cycle}" if cycle else "does not wait at the end of the replay"
        onward = " of a replay from the dump" if cycle and cluster.history else ""
        raise NothingToFix(f"{job_name(workload)} {fate}{onward}, with no change at all.")
    return search


class Remedies:
    """What would admit a workload. Iterating gives each remedy as soon as it is proven, from the first again."""

    def __init__(self, cluster: Cluster, name: str, budget: int) -> None:
        self.found = Found([], "")  # So far, best first.
        self.is_done = False
        self._proven: list[Fix] = []
        self._more = self._search(cluster, name, budget)

    def __iter__(self) -> Iterator[Fix]:
        yield from self._proven[:]
        while (fix := next(self._more, None)) is not None:
            self._proven.append(fix)
            yield fix
        self.is_done = True

    def every(self) -> Found:
        list(self)
        return self.found

    def _search(self, cluster: Cluster, name: str, budget: int) -> Iterator[Fix]:
        try:
            search = search_to_admit(cluster, name, budget)
        except (NothingToFix, CannotEdit) as reason:
            is_unknown = isinstance(reason, CannotEdit) and cluster.history is not None
            self.found = Found([], "It is not in a dump, so no change can be replayed." if is_unknown else str(reason))
            return
        for fix in islice(search.fixes(), MOST_FIXES):
            self.found = replace(search.found(), fixes=[*self._proven, fix])
            yield fix
        found = search.found()
        verdict = "Each remedy was proven by a replay of the whole cluster." if found.fixes else "No remedy was proven."
        self.found = replace(found, note=f"{verdict} {found.note}")
