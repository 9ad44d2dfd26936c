"""What the release that a replay follows gives cause to say: that it is unknown, refuses a gate, or would panic."""

from collections.abc import Iterator

from scheduler_core.analysis.facts import Facts, ObjectFacts
from scheduler_core.analysis.replayed import Replayed
from scheduler_core.analysis.report import Finding
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.gates import can_set_gate, default_gates
from scheduler_core.kueue.releases import followed
from scheduler_core.kueue.versions import RELEASES, known_releases
from scheduler_core.objects.workloads import Workload


def find(replayed: Replayed) -> Iterator[Finding]:
    for check in (_unknown_release, _refused_gates, _panics):
        yield from check(replayed)


def _unknown_release(replayed: Replayed) -> Iterator[Finding]:
    kueue = followed(replayed.cluster)
    if not kueue.version.is_known:
        yield Finding(
            "not-modelled",
            None,
            [],
            f"Cyclescope does not know Kueue {kueue.version.name}. The replay follows the nearest release that it "
            f"knows, {kueue.release.name}, so some decisions may differ from the cluster's.",
            f"Kueue {kueue.version.name} is not known",
            evidence=[f"The known releases are {known_releases()}."],
            facts=Facts(cause="unknown-release"),
            source="input",
        )


def _refused_gates(replayed: Replayed) -> Iterator[Finding]:
    """The manager exits if `LoadAndValidateFeatureGates` meets a gate that it lacks, or a locked one changed."""
    kueue = followed(replayed.cluster)
    defaults = default_gates(kueue.release)
    for gate, is_on in sorted(replayed.objects.configuration.feature_gates.items()):
        if can_set_gate(kueue.release, gate) or defaults.get(gate) == is_on:
            continue
        able = [release.name for release in RELEASES if can_set_gate(release, gate)]
        fault = (
            f"does not let the feature gate {gate} be changed" if gate in defaults else f"has no feature gate {gate}"
        )
        summary = f"Kueue {kueue.release.name} {fault}, so the replay ignores it."
        if not able:
            summary += did_you_mean(gate, defaults)
        elif able[-1] == RELEASES[-1].name:
            summary += f" The first release in which it can be set is {able[0]}."
        else:
            summary += f" The last release in which it can be set is {able[-1]}."
        if kueue.source == "assumed" or not kueue.version.is_known:
            kind, title, cause = "not-modelled", f"Unknown feature gate {gate}", "unknown-gate"
            if gate in defaults:
                title, cause = f"Feature gate {gate} is locked", "gate"
            summary += " If the cluster runs another release, its decisions may differ."
            keys = sorted(
                replayed.objects.of(Workload).keys() - set(replayed.ending.final.finished if replayed.ending else ())
            )
        else:
            kind, title, cause, keys = "misconfiguration", "Kueue would not start", "refused-gate", []
            summary += " The real manager refuses to start with it."
        yield Finding(kind, None, keys, summary, title, facts=Facts(cause=cause), source="input", topic=gate)


def _panics(replayed: Replayed) -> Iterator[Finding]:
    """Only the first: the real scheduler would not get past it."""
    if replayed.objects.settings.fair_search_without_cohort:
        return
    for cycle in (frame.cycle for frame in replayed.frames if frame.cycle is not None):
        for entry in (each for each in cycle.entries if each.panics):
            yield Finding(
                "panic",
                cycle.cycle,
                [entry.workload],
                f"Kueue {followed(replayed.cluster).release.name} would crash in cycle {cycle.cycle}, and again after "
                f"each restart. With fair sharing on, its scheduler panics when a ClusterQueue without a cohort has "
                f"workloads that may be preempted, but too few to make room. That is so for "
                f"{replayed.name(entry.workload)} in {entry.cluster_queue}. The replay goes on without the crash.",
                "Kueue would crash",
                "critical",
                [f"Kueue v0.18.0 fixed this, with #10891. Giving {entry.cluster_queue} a cohort also avoids it."],
                ObjectFacts(cause="no-cohort", objects=[f"ClusterQueue/{entry.cluster_queue}"]),
            )
            return
