"""Runs a cluster to its end, and finds what is wrong in it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from scheduler_core import nodes
from scheduler_core.analysis import findings
from scheduler_core.analysis.not_known import with_doubts
from scheduler_core.analysis.replayed import Replayed, without_balances
from scheduler_core.analysis.report import FORMAT, Report, release_followed
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.trace.assumptions import Assumption
from scheduler_core.trace.frames import Frame, Options

# Sees each frame as it is made. It may raise, to stop the run.
Watcher = Callable[[Frame], object]

_BARE = Options()


def run(cluster: Cluster, options: Options = _BARE, watch: Watcher | None = None) -> Replayed:
    """The recorded timeline if the input has one, and otherwise the simulated."""
    return _simulate(cluster, options, watch) if cluster.history is None else recall(cluster, options, watch)


def simulate(cluster: Cluster, watch: Watcher | None = None) -> Replayed:
    """Forward from the dump, even if the input has a history."""
    return _simulate(replace(cluster, history=None), _BARE, watch)


def probed(replayed: Replayed) -> Report:
    """Its report, after further replays have looked for outcomes that hinge on a tie, on timing or on the release."""
    cluster, report = replayed.input, replayed.report
    if report.ending == "recorded":
        return report
    found, untried = findings.probe(cluster, report)
    every = findings.ranked(with_doubts(replayed.objects, report.findings + found))
    return replace(report, findings=every).assuming(untried)


def replay(cluster: Cluster, options: Options = _BARE, probes: bool = False) -> Report:
    replayed = run(cluster, options)
    return probed(replayed) if probes else replayed.report


def _kept(made: Iterable[Frame], watch: Watcher | None) -> list[Frame]:
    kept = []
    for frame in made:
        if watch is not None:
            watch(frame)
        kept.append(without_balances(frame))
    return kept


def _simulate(cluster: Cluster, options: Options, watch: Watcher | None) -> Replayed:
    return with_findings(Replayed(cluster, _kept(frames(cluster, options), watch)))


def with_findings(replayed: Replayed) -> Replayed:
    """Looks for the findings of both layers in a simulation's frames."""
    cluster, found = replayed.cluster, findings.detect(replayed)
    if nodes.wanted(cluster):
        from scheduler_core.analysis.placement import PodFindings  # Slow to import, and most replays do without.

        pods = PodFindings(cluster)
        for frame in replayed.frames:
            pods.see(frame)
        of_pods = pods.findings()
        found, replayed.ungathered = found + of_pods, replayed.ungathered + of_pods
    replayed.findings = findings.ranked(with_doubts(replayed.objects, found))
    return replayed


def _after_the_record(assumption: Assumption) -> Assumption:
    if assumption.kind != "simulation":
        return assumption
    return replace(assumption, text=assumption.text.replace("This is", "Only what follows the dump is", 1))


def recall(
    cluster: Cluster, options: Options = _BARE, watch: Watcher | None = None, admissions_from: float = 0
) -> Replayed:
    """The recorded timeline. Admissions before that time are not set against the engine's."""
    from scheduler_core.analysis import recorded  # As above.

    recording = recorded.Recording(cluster, admissions_from)
    kept = _kept(recording.frames(options), watch)
    replayed, read = Replayed(cluster, kept, stage=recorded.stage(cluster)), len(cluster.reading.assumptions)
    if recorded.has_dump(cluster):
        replayed.forward = _simulate(replace(cluster, history=None), Options(full=options.full), None)
        forward = replayed.forward.report
    else:
        forward = Report(FORMAT, [], [], recording.final, [], [], "recorded").assuming(cluster.reading.assumptions)
    replayed.findings = findings.ranked(recording.findings(forward.findings))
    onward = [_after_the_record(each) for each in forward.assumed[read:]]
    replayed.report = replace(
        forward,
        findings=replayed.findings,
        assumed=forward.assumed[:read],
        recorded=recording.section(),
        kueue=release_followed(cluster),
    ).assuming([*recording.assumptions(), *onward])
    return replayed
