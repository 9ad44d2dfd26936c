"""Is it a bug, and is it fixed? Replays a finding's cluster on the later releases of Kueue.

The last patch of each line is tried first. In a line that has the fix, the first patch with it is then sought.
"""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from scheduler_core.analysis.experiments.edits import Replace
from scheduler_core.analysis.experiments.fixes.baseline import Baseline
from scheduler_core.analysis.experiments.fixes.goals import Goal
from scheduler_core.analysis.experiments.fixes.proof import Prover, Verdict
from scheduler_core.analysis.experiments.fixes.upgrades import upgrade_to
from scheduler_core.analysis.experiments.scenes import NoScene, scene_of
from scheduler_core.analysis.experiments.trials import TooCostly
from scheduler_core.analysis.experiments.upgrade.causes import Causes
from scheduler_core.analysis.report import LaterReleases, Report
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.releases import changed_behaviours, release_of
from scheduler_core.kueue.settings import CHARGE_REMEDIES, REMEDIES
from scheduler_core.kueue.versions import LATEST_PATCHES, MAIN, RELEASES, Release
from scheduler_core.text.wording import listed, verb

KINDS = ("preemption-loop", "illegal-preemption", "head-of-line-blocking", "stale-requests")
# As `trials` counts cost.
ONE_REPLAY = 10_000
BUDGET = 100_000  # For all the findings of a report, of which the worst go first.

_NOT_TRIED = LaterReleases(
    "not-shown", "This replay is too big to repeat on each later release of Kueue. Use cyclescope upgrade to try one."
)


def with_later_releases(cluster: Cluster, report: Report) -> Report:
    if not any(finding.kind in KINDS for finding in report.findings):
        return report
    recorded = len(report.recorded["cycles"]) if report.recorded else 0
    is_small = recorded + sum(len(cycle.entries) for cycle in report.cycles) <= ONE_REPLAY
    whole, left, findings = Baseline(cluster, ONE_REPLAY), BUDGET if is_small else 0, []
    for finding in report.findings:
        later = None
        if finding.kind in KINDS:
            try:
                if left <= 0:
                    raise TooCostly
                base, shown = whole, finding
                if finding.source == "recorded":
                    scene, shown = scene_of(cluster, finding)
                    base = Baseline(scene, ONE_REPLAY)
                replays = _Replays(base, Goal(shown), left)
                later, left = replays.answer(), left - replays.cost
            except TooCostly:
                later, left = _NOT_TRIED, 0
            except NoScene:
                pass  # No simulation shows it, on any release.
        findings.append(replace(finding, later_releases=later))
    return replace(report, findings=findings)


class _Replays:
    def __init__(self, base: Baseline, goal: Goal, budget: int) -> None:
        self._base, self._goal, self._budget = base, goal, budget
        self._own = release_of(base.cluster.scenario)
        self._prover = Prover(base, goal, budget)
        self._verdicts: dict[Hashable, Verdict] = {(): "no"}  # By the behaviours that differ from the cluster's.

    @property
    def cost(self) -> int:
        return self._prover.cost

    def answer(self) -> LaterReleases:
        """Raises TooCostly."""
        ends = {each: self._is_cured_in(each) for each in LATEST_PATCHES if each > self._own}
        cured = [each for each, verdict in ends.items() if verdict == "yes"]
        if not cured:
            if "not shown" in ends.values():
                return LaterReleases("not-shown", "Replays of later releases do not show whether Kueue has fixed this.")
            summary = "Still there in main, so no upgrade of Kueue ends it."
            return LaterReleases("still-there", " ".join([summary, *self._proposed_changes()]))
        first, *others = map(self._first_in_line, cured)
        causes = Causes(changed_behaviours(self._base.cluster, first), self._observe, {"open": True}, {"open": False})
        causes.find()
        changes = causes.of("open")
        by = f", by {listed(dict.fromkeys(each.reference for each in changes))}" if changes else ""
        summary = f"Fixed in {_name(first)}{by}{', which is not released yet' if first == MAIN else ''}."
        summary += "".join(f" {each.summary}" for each in changes if each.is_on)
        if backports := [each.name for each in others if each.patch]:
            summary += f" On later lines, the fix needs {listed(backports, len(backports))}."
        if back := [_name(each) for each, verdict in ends.items() if each > first and verdict == "no"]:
            summary += f" It is back in {listed(back, len(back))}."
        return LaterReleases("fixed", summary, first.name, [each.pr for each in changes if each.pr])

    def _proposed_changes(self) -> Iterator[str]:
        """Which of the changes that were proposed for Kueue itself would end it."""
        is_stale = self._goal.finding is not None and self._goal.finding.kind == "stale-requests"
        ends: dict[bool, list[str]] = {}
        for name in CHARGE_REMEDIES if is_stale else ():
            if trial := self._base.trial(Replace(), remedies=(*self._base.cluster.scenario.remedies, name)):
                ends.setdefault(not self._goal.is_open(trial), []).append(f"“{REMEDIES[name]}”")
        if cures := ends.get(True):
            yield f"Of the changes proposed for Kueue, {listed(cures)} {verb(cures, 'ends', 'each end')} it here."
        if others := ends.get(False):
            yield f"{listed(others)} {verb(others, 'does', 'do')} not end it."

    def _first_in_line(self, last: Release) -> Release:
        patches = (each for each in RELEASES if each.minor == last.minor and each > self._own)
        return next(each for each in patches if self._is_cured_in(each) == "yes")

    def _is_cured_in(self, release: Release) -> Verdict:
        """`no` only if the finding is still there, and not if another trouble takes its place."""
        key = tuple(changed_behaviours(self._base.cluster, release))
        if key not in self._verdicts:
            if self.cost > self._budget:
                raise TooCostly
            proposal = upgrade_to(self._base.cluster, release)
            verdict = self._prover.verdict(proposal)
            trial = self._base.trial(self._base.change(proposal))
            is_replaced = verdict == "no" and trial is not None and not self._goal.is_open(trial)
            self._verdicts[key] = "not shown" if is_replaced else verdict
        return self._verdicts[key]

    def _observe(self, behaviours: dict[str, bool]) -> dict[str, bool]:
        trial = self._base.trial(Replace(), behaviours=self._base.cluster.scenario.behaviours | behaviours)
        return {"open": trial is None or not self._goal.is_met(self._base.before, trial)}


def _name(release: Release) -> str:
    return "main" if release == MAIN else release.name
