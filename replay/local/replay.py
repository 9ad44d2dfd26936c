"""Replaying files."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from replay.local.files import PathName, read_paths
from replay.local.result import Result, plain_data
from scheduler_core.analysis.inventory import has_record
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Report
from scheduler_core.analysis.run import Watcher, probed, run
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.text.progress import Progress, silent
from scheduler_core.trace.frames import Frame, Options

if TYPE_CHECKING:
    from replay.local.explain import ExplainResult
    from scheduler_core.text.document import Document


class ReplayResult(Result):
    """A finished replay."""

    def __init__(self, replayed: Replayed, report: Report, details: bool) -> None:
        self._replayed, self._details = replayed, details
        self.typed_report = report  # Internal: the commands write it without building the dicts.

    @cached_property
    def report(self) -> dict[str, Any]:
        """The report as plain data, exactly as `cyclescope replay --json` prints it."""
        return plain_data(self.typed_report)

    @property
    def data(self) -> dict[str, Any]:
        return self.report

    @cached_property
    def document(self) -> "Document":
        from scheduler_core.analysis.summary import summary  # Like the other late imports, it spares --batch the time.

        return summary(self._replayed, self.typed_report, self._details)

    @cached_property
    def overview(self) -> dict[str, Any]:
        """What is used, idle and down at the end, by whom, and the waiting workloads by cause, as plain data."""
        from scheduler_core.analysis.overview.figures import overview_of

        return plain_data(overview_of(self._replayed))

    @property
    def leaves_out_details(self) -> bool:
        from scheduler_core.analysis.overview.figures import is_big

        return not self._details and is_big(self._replayed.input)

    @property
    def has_record(self) -> bool:
        """Whether the input tells of workloads that came and went, for `usage` and `plan`."""
        return has_record(self._replayed.input)

    @property
    def can_estimate(self) -> bool:
        """Whether `estimate` would carry it further."""
        if not self.has_record or not self.typed_report.final.waiting:
            return False
        from scheduler_core.analysis.forecast.present import can_carry_on

        return can_carry_on(self._replayed.input)

    def explain(self, name: str, *, cycle: int | None = None, suggest: bool = False) -> "ExplainResult":
        """As `cyclescope.explain`, but without replaying again."""
        from replay.local.explain import explain_in

        return explain_in(self._replayed, name, cycle, suggest)


def replay(
    *paths: PathName,
    suggest: bool = False,
    details: bool = False,
    full: bool = False,
    cap: int | None = None,
    rewind: str | int | None = None,
    estimate: bool = False,
    kueue: str | None = None,
    progress: Progress = silent,
) -> ReplayResult:
    """Replay dumps, manifests, logs, archives or folders, taken together as one cluster.

    Args:
        suggest: Search for fixes, and prove each by a replay.
        details: Have the summary of a big cluster give every finding and assumption in full.
        full: List every cycle and every node tried, with nothing folded.
        cap: Stop after this many cycles.
        rewind: Start in the past: at "start", a recorded cycle, an RFC 3339 time, or a span such as "10m".
        estimate: Carry on past the first finish, with run times that are estimated from the input's history.
        kueue: Follow this release of Kueue, such as "v0.17.8" or "main", whatever the input says.
        progress: Called with a few words about what is being done.

    Raises:
        Refused: The input cannot be used. The message names the file, the place and the cause.
    """
    return replay_cluster(
        read_paths(paths, kueue, progress),
        suggest=suggest,
        details=details,
        full=full,
        cap=cap,
        rewind=rewind,
        estimate=estimate,
        progress=progress,
    )


def replay_cluster(
    cluster: Cluster,
    *,
    suggest: bool = False,
    details: bool = False,
    full: bool = False,
    cap: int | None = None,
    rewind: str | int | None = None,
    estimate: bool = False,
    probes: bool = True,
    progress: Progress = silent,
) -> ReplayResult:
    rewound = None if rewind is None else _rewound(cluster, str(rewind))
    if estimate:
        from scheduler_core.analysis.forecast.present import carried_on

        cluster = carried_on(cluster, rewound)
    elif rewound is not None:
        cluster = rewound
    if cap is not None:
        if cap < 1:
            raise Refused(f"The cap must be at least 1 cycle, and not {cap}.")
        cluster = replace(cluster, scenario=replace(cluster.scenario, cycle_cap=cap))
    replayed = run_with_progress(cluster, progress, Options(full=full))
    report = replayed.report
    if probes:
        from scheduler_core.analysis.experiments.upgrade.later import with_later_releases

        progress("Trying other ties, delays and releases")
        report = with_later_releases(cluster, probed(replayed))
    if suggest:
        from scheduler_core.analysis.experiments.fixes.suggest import suggest as with_fixes

        progress("Searching for fixes")
        report = with_fixes(cluster, report)
    return ReplayResult(replayed, report, details)


def run_with_progress(cluster: Cluster, progress: Progress, options: Options | None = None) -> Replayed:
    return run(cluster, options or Options(), cycle_watcher(progress))


def cycle_watcher(progress: Progress) -> Watcher | None:
    def watch(frame: Frame) -> None:
        if frame.cycle is not None:
            progress(f"Replaying cycle {frame.cycle.cycle:,}")

    return None if progress is silent else watch


def _rewound(cluster: Cluster, to: str) -> Cluster:
    from scheduler_core.analysis import recorded

    try:
        return recorded.rewind(cluster, to)
    except recorded.CannotRewind as error:
        raise Refused(f"--rewind {to}: {error}") from None
