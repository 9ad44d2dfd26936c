"""A simulation that shows a recorded finding, so that it can be changed or shrunk."""

from scheduler_core.analysis.experiments.trials import try_out
from scheduler_core.analysis.findings import same_problem
from scheduler_core.analysis.report import Finding
from scheduler_core.cluster import Cluster


class NoScene(Exception):
    """Its text says why no simulation shows the finding."""


def scene_of(cluster: Cluster, finding: Finding) -> tuple[Cluster, Finding]:
    """The cluster just before the finding began, and the finding as its replay shows it."""
    from scheduler_core.analysis import recorded  # Slow to import, and most replays do without.

    try:
        scene = recorded.scene_of(cluster, finding)
    except recorded.CannotRewind as reason:
        raise NoScene(str(reason)) from None
    for again in try_out(scene).report.findings:
        if same_problem(finding, again):
            return scene, again
    raise NoScene("A replay from just before it does not show it, so no replay could show a cure.")
