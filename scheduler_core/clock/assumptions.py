"""What a simulated replay takes for granted, in words for its reader."""

from scheduler_core import nodes
from scheduler_core.cluster import Cluster
from scheduler_core.kueue.controller.node_failures import USUAL_TOLERATION
from scheduler_core.kueue.releases import BEHAVIOURS, followed
from scheduler_core.kueue.settings import REMEDIES, Settings
from scheduler_core.objects.pods import Node
from scheduler_core.objects.queues import AdmissionCheck, ClusterQueue, Topology
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.times import format_time
from scheduler_core.objects.workloads import REPLACED_ON_EVICTION, Workload
from scheduler_core.trace.assumptions import Assumption


def clock_assumptions(cluster: Cluster, start: float, settings: Settings) -> list[Assumption]:
    scenario = cluster.scenario
    found = [Assumption("simulation", f"This is a simulation, starting at {format_time(start)}.")]
    if not cluster.all(ClusterQueue):
        return found
    kueue = followed(cluster)
    if kueue.source == "assumed":
        found.append(
            Assumption(
                "release",
                f"The input does not show which release of Kueue the cluster runs, so {kueue.release.name} is assumed. "
                "The Scenario's kueueVersion, or --kueue, names another.",
            )
        )
    retry = f"{settings.requeue_seconds} s after" if settings.requeue_seconds else "as soon as"
    found.append(
        Assumption(
            "delays",
            f"Kueue {kueue.release.name} runs one cycle a second. An evicted workload keeps its quota "
            f"for {scenario.eviction_seconds} s, and "
            f"inadmissible workloads are tried again {retry} quota is freed.",
        )
    )
    timed, drawn = len(scenario.run_seconds), len(scenario.estimated_run_seconds)
    span = "ever" if scenario.other_run_seconds is None else f"{scenario.other_run_seconds:,} s"
    known = [f"given for {timed:,}"] * bool(timed) + [f"estimated for {drawn:,}"] * bool(drawn)
    found.append(
        Assumption(
            "run-times",
            f"Run times are {' and '.join(known)} of the workloads; any others run for {span}."
            if known
            else f"Workloads run for {span} once they are admitted.",
        )
    )
    if not scenario.place_pods:
        found += nodes.left_out(cluster)
        found.append(
            Assumption(
                "pods-ready",
                f"Pods are ready {_readiness(scenario)}"
                + (", except those named as never ready." if scenario.never_ready else "."),
            )
        )
    if _has_failing_node(cluster):
        found.append(
            Assumption(
                "failed-nodes",
                "A node that is not ready affects only the workloads that topology has assigned to it. Kubernetes "
                f"deletes their pods from it after {USUAL_TOLERATION} s, unless their tolerations give another time.",
            )
        )
    if cluster.all(AdmissionCheck):
        found.append(
            Assumption(
                "admission-checks",
                f"Admission checks answer {scenario.check_seconds} s after quota is reserved: "
                "Ready, unless the Scenario says otherwise.",
            )
        )
    if settings.block_admission:
        found.append(
            Assumption(
                "block-admission",
                "While blockAdmission holds the scheduler, no cycle runs. "
                "The heads are then judged afresh, where Kueue resumes its earlier decision.",
            )
        )
    if any(REPLACED_ON_EVICTION in workload.metadata.annotations for workload in cluster.all(Workload)):
        found.append(
            Assumption(
                "replaced-pods",
                "An evicted Deployment pod comes back as a new workload when its quota is freed. "
                "It is shown under the same name.",
            )
        )
    if scenario.tie_order:
        found.append(
            Assumption(
                "tie-order",
                f"Where Kueue's choice depends on map order, "
                f"this replay uses tie order {scenario.tie_order}, not the order of names.",
            )
        )
    found += [
        Assumption("candidate-fix", f"Not Kueue's behaviour, but a candidate fix: {REMEDIES.get(name, name)}.")
        for name in scenario.remedies
    ]
    found += [
        Assumption("behaviour", f"Switched {'on' if is_on else 'off'}, whatever the release does: {each.summary}")
        for each in BEHAVIOURS
        if (is_on := scenario.behaviours.get(each.name)) is not None
    ]
    return found


def _readiness(scenario: ScenarioSpec) -> str:
    seconds = scenario.other_ready_seconds
    usual = f"{f'{seconds:,} s after' if seconds else 'as soon as'} their workload is admitted"
    return f"after the Scenario's readySeconds, or else {usual}" if scenario.ready_seconds else usual


def _has_failing_node(cluster: Cluster) -> bool:
    """Whether an event makes one fail, or one is down in a cluster with topology."""
    items = [*(cluster.objects if cluster.all(Topology) else ()), *(event.apply for event in cluster.scenario.events)]
    return any(each.not_ready for each in items if isinstance(each, Node))
