"""How the releases of Kueue differ, and which of them a replay follows.

Each row of the table is a behaviour, named as its field of `Settings`. Only this module and `gates`
compare versions: the engine reads the fields. A row's name is also its key in a Scenario's
`behaviours`, which switches single rows whatever the release.
"""

from functools import lru_cache
from typing import Final, Literal, NamedTuple

from msgspec.structs import replace

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.gates import gate_values
from scheduler_core.kueue.versions import ASSUMED, Release, Version, parse_version
from scheduler_core.objects.scenario import ScenarioSpec


class Behaviour(NamedTuple):
    """Releases are given as MINOR.PATCH: the first of each line, where the last one stands for all later lines too."""

    name: str
    pr: int  # The pull request in kubernetes-sigs/kueue that brought it or turned it on. 0 if only its gate names it.
    summary: str
    since: str = ""
    lost_in: str = ""  # For the fix of a regression: the releases before these have the behaviour too.
    gates: tuple[str, ...] = ()  # The first that a release has decides, in place of `since`.
    fault_gate: str = ""  # The regression shows only while this gate is on.
    is_recorded: bool = False  # Recorded answers of real releases depend on it. Otherwise it follows the source.

    def holds(self, release: Release, gates: dict[str, bool]) -> bool:
        for gate in self.gates:
            if gate in gates:
                return gates[gate]
        if self.fault_gate and not gates.get(self.fault_gate):
            return True
        return _has_reached(release, self.since) or (self.lost_in != "" and not _has_reached(release, self.lost_in))

    @property
    def reference(self) -> str:
        return f"#{self.pr}" if self.pr else f"the feature gate {self.gates[0]}"


def _has_reached(release: Release, firsts: str) -> bool:
    starts = [Release(*map(int, first.split("."))) for first in firsts.split()]
    return any(release >= start and (release.minor == start.minor or start == starts[-1]) for start in starts)


# The engine follows these either way.
BEHAVIOURS: Final = (
    # Queueing.
    Behaviour(
        "equivalence_hashing",
        9698,
        "In BestEffortFIFO, a head that does not fit parks the waiting workloads of the same shape.",
        gates=("SchedulingEquivalenceHashing",),
        is_recorded=True,
    ),
    Behaviour(
        "hashing_without_victims",
        11097,
        "A head that finds no victims parks those of the same shape too.",
        since="18.0",
    ),
    Behaviour(
        "queue_order_by_uid",
        9101,
        "Waiting workloads of equal priority and time are ordered by UID.",
        since="15.5 16.2 17.0",
        is_recorded=True,
    ),
    Behaviour(
        "sticky_preemptor",
        7157,
        "A preemptor stays at the head of its BestEffortFIFO queue until its victims are gone.",
        since="13.6 14.1",
    ),
    Behaviour(
        "requeue_keeps_defaults",
        9894,
        "A parked workload whose requests were defaulted stays parked after a status write.",
        since="15.7 16.4 17.0",
        is_recorded=True,
    ),
    Behaviour(
        "inflight_update_waits",
        9598,
        "A workload that is edited during its cycle is not queued a second time.",
        since="15.6 16.3 17.0",
    ),
    Behaviour(
        "requeue_charges_again",
        11927,
        "The charge of a head is computed again when it is requeued, unless it uses DRA.",
        since="18.5 19.0",
    ),
    Behaviour(
        "batched_retries",
        9232,
        "Inadmissible workloads are retried after 1 second, and not at once.",
        since="15.5 16.2 17.0",
    ),
    Behaviour(
        "slow_retries",
        9812,
        "Inadmissible workloads are retried after 10 seconds.",
        gates=("SchedulerLongRequeueInterval",),
    ),
    Behaviour(
        "retry_only_once_queued",
        8392,
        "A workload that arrives inactive causes no retry of inadmissible workloads.",
        since="16.0",
        is_recorded=True,
    ),
    Behaviour(
        "retry_on_waiting_deleted",
        8543,
        "Deleting a waiting workload retries the inadmissible ones of its cohort tree.",
        since="14.8 15.3 16.0",
        is_recorded=True,
    ),
    Behaviour(
        "retry_on_finished_deleted",
        8185,
        "Deleting a finished workload retries the inadmissible ones of its cohort tree.",
        since="14.8 15.1 16.0",
    ),
    Behaviour(
        "retry_on_flavor_edit",
        13656,
        "Editing a flavor's taints, tolerations or labels retries inadmissible workloads.",
        since="18.5 19.1",
    ),
    Behaviour(
        "retry_on_pod_end",
        13772,
        "The end of a pod that Kueue does not place retries inadmissible topology workloads.",
        since="18.5 19.1",
    ),
    Behaviour(
        "admission_gates", 12110, "An annotation can keep a workload out of its queue.", gates=("AdmissionGatedBy",)
    ),
    Behaviour("usage_based_admission", 7463, "Admission fair sharing is available.", gates=("AdmissionFairSharing",)),
    # Charging.
    Behaviour(
        "reclaimable_pods",
        0,
        "Pods that a job has finished with give their quota back.",
        since="13.0",
        gates=("ReclaimablePods",),
    ),
    Behaviour(
        "quota_check_strategy",
        13075,
        "The Configuration can have undeclared resources ignored.",
        gates=("QuotaCheckStrategy",),
    ),
    Behaviour(
        "zero_needs_no_quota",
        8241,
        "A request for zero of a resource that the queue does not cover is allowed.",
        since="16.0",
    ),
    Behaviour(
        "transformations_add",
        13986,
        "What a transformation yields is added to the request for the same resource.",
        since="18.5 19.1",
    ),
    Behaviour(
        "transformations_keep_fractions", 12953, "Transformations keep fractions, such as 300m.", since="17.7 18.3 19.0"
    ),
    Behaviour(
        "dra", 10996, "DRA claims are charged to quota.", gates=("KueueDRAIntegration", "DynamicResourceAllocation")
    ),
    Behaviour(
        "dra_rejected_when_off",
        10964,
        "With DRA off, a workload with claims is refused.",
        gates=("KueueDRARejectWorkloadsWhenDRADisabled",),
    ),
    Behaviour(
        "dra_extended_resources",
        13102,
        "Extended resources that a DeviceClass backs are charged through DRA.",
        gates=("KueueDRAIntegrationExtendedResource", "DRAExtendedResources"),
    ),
    # Flavors.
    Behaviour(
        "lending_limits", 0, "A lendingLimit keeps quota from the cohort.", since="13.0", gates=("LendingLimit",)
    ),
    Behaviour(
        "flavor_fungibility",
        0,
        "A queue's flavorFungibility decides when the flavor scan stops.",
        gates=("FlavorFungibility",),
    ),
    Behaviour(
        "partial_admission",
        0,
        "A workload with a minCount can be admitted with fewer pods.",
        gates=("PartialAdmission",),
    ),
    Behaviour(
        "preserve_scan",
        13956,
        "The flavor scan resumes where it stopped, after a skip, a status write or a cohort change.",
        gates=("FlavorFungibilityPreserveScanProgress",),
        is_recorded=True,
    ),
    Behaviour(
        "no_victims_ranks_last",
        13616,
        "A flavor with no preemption candidates ranks below any that fits or has some.",
        since="18.5 19.1",
        is_recorded=True,
    ),
    Behaviour("flavor_preference", 7316, "flavorFungibility.preference exists.", since="15.0"),
    Behaviour(
        "preference_as_named",
        9464,
        "The two values of flavorFungibility.preference mean what they say, and are not swapped.",
        since="16.2 17.0",
        is_recorded=True,
    ),
    Behaviour(
        "implicit_preference",
        0,
        "A queue that tries the next flavor before it borrows also prefers preempting to borrowing.",
        gates=("FlavorFungibilityImplicitPreferenceDefault",),
    ),
    Behaviour(
        "nearest_lender_first",
        7024,
        "Of the flavors that borrow, the one that borrows lowest in the tree is preferred.",
        since="13.5 14.0",
    ),
    Behaviour(
        "selector_by_flavor_keys",
        12449,
        "A node selector is matched on each flavor's own label keys, not those of its whole group.",
        since="17.6 18.2 19.0",
    ),
    # The order of heads, and preemption.
    Behaviour(
        "priority_across_queues",
        0,
        "Heads of a cohort are ordered by priority before time.",
        gates=("PrioritySortingWithinCohort",),
    ),
    Behaviour(
        "preemptors_first",
        13797,
        "A preemptor that waits for its victims goes first in the cycle.",
        gates=("PrioritizePreemptorWorkloads",),
    ),
    Behaviour(
        "recompute_on_overlap",
        13863,
        "A head whose victims overlap those of an earlier head is assigned again in the same cycle.",
        gates=("RecomputeAssignmentUponPreemptionTargetsOverlap",),
        is_recorded=True,
    ),
    Behaviour(
        "shared_victim_counts_once",
        14269,
        "A victim that two heads share is subtracted once in the check that a head still fits.",
        since="18.5 19.1",
        is_recorded=True,
    ),
    Behaviour(
        "victims_leave_own_queue",
        7077,
        "A trial takes each victim's usage out of the victim's own queue, not the preemptor's.",
        since="13.5 14.0",
    ),
    Behaviour(
        "search_ignores_pods",
        10485,
        "The search for victims leaves out the preemptor's own pods quota.",
        since="18.0",
        is_recorded=True,
    ),
    Behaviour(
        "timestamp_buffer",
        0,
        "A victim of equal priority must be more than 5 minutes newer.",
        gates=("SchedulerTimestampPreemptionBuffer",),
    ),
    # Fair sharing.
    Behaviour(
        "preempt_within_nominal",
        9494,
        "Under fair sharing, a preemptor within its nominal quota reclaims without the share tests.",
        gates=("FairSharingPreemptWithinNominal",),
        is_recorded=True,
    ),
    Behaviour(
        "non_borrowers_first",
        9484,
        "Under fair sharing, heads that do not borrow go first.",
        gates=("FairSharingPrioritizeNonBorrowing",),
        is_recorded=True,
    ),
    Behaviour(
        "borrowing_by_level",
        10149,
        "Whether such a head borrows is judged by flavor, and at every level of the tree.",
        since="15.8 16.5 17.0",
    ),
    Behaviour(
        "exact_shares",
        6925,
        "Shares are not rounded, and borrowers of weight 0 are ranked by what they borrow.",
        since="13.5 14.0",
    ),
    Behaviour(
        "borrower_has_share", 6617, "The share of a queue that borrows is never rounded down to 0.", since="13.3 14.0"
    ),
    Behaviour(
        "victims_at_zero_share",
        9738,
        "A queue that borrows can lose workloads even where its share is 0.",
        since="17.0",
    ),
    Behaviour(
        "victim_queues_in_order",
        6764,
        "Fair sharing breaks ties between the victims' queues in a fixed order.",
        since="13.4 14.0",
    ),
    Behaviour(
        "fair_search_without_cohort",
        10891,
        "A fair-sharing search that fails in a ClusterQueue without a cohort does not panic.",
        since="18.0",
    ),
    # Topology.
    Behaviour("topology_aware", 6830, "Topology-aware scheduling is available.", gates=("TopologyAwareScheduling",)),
    Behaviour(
        "fullest_first_if_unconstrained",
        7416,
        "Unconstrained pod sets go to the domains with the least free capacity.",
        gates=("TASProfileMixed",),
        is_recorded=True,
    ),
    Behaviour(
        "fullest_first_always",
        0,
        "All pod sets go to the domains with the least free capacity.",
        gates=("TASProfileLeastFreeCapacity",),
    ),
    Behaviour(
        "full_domains_passed_over",
        8168,
        "Placement by least free capacity passes over full domains.",
        since="14.6 15.1 16.0",
        is_recorded=True,
    ),
    Behaviour(
        "overlapping_flavors",
        11210,
        "Flavors that share nodes see each other's use of them.",
        gates=("TASHandleOverlappingFlavors",),
    ),
    Behaviour(
        "recompute_topology",
        12419,
        "A head whose topology assignment no longer fits is assigned again in the same cycle.",
        gates=("TASRecomputeAssignmentWithinSchedulingCycle",),
        is_recorded=True,
    ),
    Behaviour(
        "placed_by_pod_spec",
        8865,
        "Topology placement counts resources that are excluded from quota.",
        since="15.4 16.1 17.0",
    ),
    Behaviour(
        "node_use_counts_once",
        12006,
        "Within a cycle, a pod set's use of its nodes counts once, and not for each resource.",
        since="17.5 18.1 19.0",
        is_recorded=True,
    ),
    Behaviour(
        "earlier_pod_sets_take_slots",
        11293,
        "A workload's earlier pod sets take pod slots on their nodes when its later ones are placed.",
        since="16.9 17.4 18.0",
        is_recorded=True,
    ),
    Behaviour(
        "room_never_negative",
        10949,
        "An overcommitted node has room for 0 pods, and does not lower that of its rack.",
        since="16.8 17.3 18.0",
        is_recorded=True,
    ),
    Behaviour(
        "full_node_is_full",
        13503,
        "A node that is exactly full in every resource, pods included, does not count as empty.",
        since="18.5 19.1",
        lost_in="17.8 18.4 19.0",
        fault_gate="VectorizedResourceRequests",
        is_recorded=True,
    ),
    Behaviour(
        "topology_search_for_all",
        10193,
        "When a topology workload preempts, all its resources count in the search for victims.",
        since="15.8 16.5 17.0",
        is_recorded=True,
    ),
    # Jobs and their lifecycle.
    Behaviour(
        "pods_ready_by_default",
        11855,
        "waitForPodsReady is on when it is not configured, with 30 minutes.",
        since="19.0",
    ),
    Behaviour(
        "pods_ready_disabled",
        11855,
        "waitForPodsReady is off, whatever the Configuration says.",
        gates=("DisableWaitForPodsReady",),
    ),
    Behaviour(
        "overrun_despite_timeout",
        8063,
        "A workload whose pods-ready timeout and execution time end in the same second is deactivated.",
        since="16.0",
        lost_in="15.0",
        is_recorded=True,
    ),
    Behaviour(
        "queue_from_label_only",
        7271,
        "A job's queue is read from its label alone, and not from an annotation.",
        since="15.0",
    ),
    Behaviour(
        "default_priority_class",
        10798,
        "A job with no priority class gets the WorkloadPriorityClass named default.",
        gates=("WorkloadPriorityClassDefaulting",),
    ),
    Behaviour(
        "recovery_by_default",
        8493,
        "recoveryTimeout defaults to the timeout of waitForPodsReady, and 0 turns it off.",
        since="16.0",
    ),
    Behaviour(
        "priority_follows_class",
        8442,
        "A new value of a WorkloadPriorityClass reaches its workloads, and retries the inadmissible ones.",
        since="15.3 16.0",
    ),
    Behaviour("priority_boost", 0, "An annotation is added to a workload's priority.", gates=("PriorityBoost",)),
    # Elastic jobs.
    Behaviour(
        "elastic_jobs",
        0,
        "A slice of an elastic job replaces the one before it, and needs quota only for its growth.",
        gates=("ElasticJobsViaWorkloadSlices",),
    ),
    Behaviour(
        "slice_preempts_for_growth",
        6973,
        "A slice preempts to make room for its growth, and not for all its pods.",
        since="13.5 14.0",
    ),
    Behaviour(
        "slice_reserves_growth",
        9322,
        "The earlier pod sets of a slice count only with their growth against its later ones.",
        since="15.5 16.2 17.0",
    ),
    # Failed nodes.
    Behaviour(
        "node_replacement",
        0,
        "A failed node of a topology assignment is replaced.",
        gates=("TASFailedNodeReplacement",),
    ),
    Behaviour(
        "replacement_fails_fast",
        0,
        "A workload is evicted if the first search finds no replacement for its node.",
        gates=("TASFailedNodeReplacementFailFast",),
    ),
    Behaviour(
        "replace_on_pod_end",
        0,
        "A node that is not ready counts as failed once the workload's pods are deleted from it.",
        gates=("TASReplaceNodeOnPodTermination",),
    ),
    Behaviour(
        "replace_after_fixed_time",
        9615,
        "A node that is not ready counts as failed after 30 seconds, even while it has the workload's pods.",
        since="15.7 16.4 17.0",
        gates=("TASReplaceNodeDueToNotReadyOverFixedTime",),
    ),
    Behaviour(
        "replace_on_taints",
        0,
        "A node counts as failed when a taint drives the workload's pods off it.",
        gates=("TASReplaceNodeOnNodeTaints",),
    ),
    Behaviour(
        "requeue_after_node_failure",
        7376,
        "A workload that is evicted for a failed node returns to its queue.",
        since="13.8 14.3 15.0",
    ),
)
# These decide whether a job gets a Workload, so they count when the input is read, and not in the engine.
JOB_BEHAVIOURS: Final = (
    Behaviour(
        "selector_always_respected",
        7493,
        "A job with a queue name is ignored too if managedJobsNamespaceSelector leaves out its namespace.",
        since="15.0",
        gates=("ManagedJobsNamespaceSelectorAlwaysRespected",),
    ),
    Behaviour(
        "default_local_queue",
        0,
        "A job with no queue name goes to the LocalQueue named default.",
        since="13.0",
        gates=("LocalQueueDefaulting",),
    ),
    Behaviour(
        "pods_queued_by_default", 8096, "The Configuration that Kueue ships has the pod integration.", since="16.0"
    ),
    Behaviour("train_jobs", 0, "Kueue can queue a TrainJob.", since="14.0"),
    Behaviour("ray_services", 9102, "A RayService is queued itself, and not through its RayCluster.", since="17.0"),
    Behaviour(
        "spark_applications", 7268, "Kueue can queue a SparkApplication.", gates=("SparkApplicationIntegration",)
    ),
)
# The engine follows only one value of these. A finding says so where the other one would matter.
UNFOLLOWED: Final = (
    Behaviour(
        "concurrent_admission",
        0,
        "A workload can be admitted to several flavors in turn.",
        gates=("ConcurrentAdmission",),
    ),
    Behaviour(
        "orchestrated_preemption",
        0,
        "MultiKueue can hold back a workload's preemptions.",
        gates=("MultiKueueOrchestratedPreemption",),
    ),
    Behaviour(
        "slices_keep_nodes",
        0,
        "A slice of an elastic job keeps the nodes that topology gave the one before it.",
        gates=("ElasticJobsViaWorkloadSlicesWithTAS",),
    ),
    Behaviour("negative_requests_are_zero", 12838, "Negative requests count as zero.", since="18.5 19.1"),
    Behaviour("pod_level_defaults", 12334, "Pod-level resources are defaulted and checked.", since="17.7 18.3 19.0"),
    Behaviour(
        "ended_head_is_dropped",
        11014,
        "A head that finishes or is deactivated during its cycle is not requeued.",
        since="16.8 17.3 18.0",
    ),
    Behaviour(
        "usage_penalty_by_workload",
        14153,
        "Admission fair sharing keeps the penalty of each reservation until it is settled.",
        since="18.6 19.2",
    ),
    Behaviour("transformations_multiply", 7599, "A transformation can have a multiplyBy.", since="16.0"),
    Behaviour(
        "topology_follows_affinity",
        7899,
        "Topology placement follows a pod's required node affinity.",
        since="13.10 14.5 15.0",
    ),
    Behaviour(
        "topology_beside_other_flavors",
        8963,
        "A topology pod set can get some of its resources from a flavor without topology.",
        since="15.6 16.3 17.0",
    ),
    Behaviour(
        "topology_layers",
        12290,
        "A pod set can ask for slices at several topology levels.",
        gates=("TASMultiLayerTopology",),
    ),
)


def behaviours_of(release: Release, configured_gates: dict[str, bool]) -> dict[str, bool]:
    """Every row of the tables, by name."""
    return dict(_behaviours_of(release, tuple(configured_gates.items())))


@lru_cache(maxsize=256)
def _behaviours_of(release: Release, configured_gates: tuple[tuple[str, bool], ...]) -> dict[str, bool]:
    gates = gate_values(release, dict(configured_gates))
    return {behaviour.name: behaviour.holds(release, gates) for behaviour in BEHAVIOURS + JOB_BEHAVIOURS + UNFOLLOWED}


def changed_behaviours(cluster: Cluster, release: Release) -> dict[Behaviour, bool]:
    """The rows that this release has otherwise than the cluster's own, with their values there."""
    gates, fixed = cluster.configuration.feature_gates, cluster.scenario.behaviours
    old, new = behaviours_of(release_of(cluster.scenario), gates), behaviours_of(release, gates)
    rows = [each for each in BEHAVIOURS + UNFOLLOWED if old[each.name] != new[each.name] and each.name not in fixed]
    return {each: new[each.name] for each in rows}


class Followed(NamedTuple):
    release: Release
    source: Literal["given", "detected", "assumed"]
    version: Version  # As it was given or detected. If it is not known, `release` is the nearest.

    @property
    def label(self) -> str:
        """`Kueue v0.17.8 (detected)`."""
        instead = "" if self.version.is_known else f"nearest to {self.version.name}, which was "
        return f"Kueue {self.release.name} ({instead}{self.source})"


def release_of(scenario: ScenarioSpec) -> Release:
    return ASSUMED if scenario.kueue_version is None else parse_version(scenario.kueue_version).release


def followed(cluster: Cluster) -> Followed:
    named = cluster.scenario.kueue_version
    version = parse_version(ASSUMED.name if named is None else named)
    if named is None:
        return Followed(version.release, "assumed", version)
    return Followed(version.release, "detected" if named == cluster.reading.kueue_version else "given", version)


def with_detected_version(cluster: Cluster, text: str) -> Cluster:
    """Follow the version that the input shows, unless the Scenario names one. Raises UnreadableVersion."""
    if cluster.scenario.kueue_version is not None:
        return cluster
    given = with_given_version(cluster, text)
    return replace(given, reading=replace(given.reading, kueue_version=given.scenario.kueue_version))


def with_release_of(original: ScenarioSpec, scenario: ScenarioSpec) -> ScenarioSpec:
    """A Scenario that takes the place of another keeps its release, unless it names one."""
    if scenario.kueue_version is not None:
        return scenario
    return replace(scenario, kueue_version=original.kueue_version, behaviours=original.behaviours | scenario.behaviours)


def with_given_version(cluster: Cluster, text: str) -> Cluster:
    """Follow this version, whatever the input says. Raises UnreadableVersion."""
    scenario = replace(cluster.scenario, kueue_version=parse_version(text).name)
    return replace(cluster, scenario=scenario, reading=replace(cluster.reading, kueue_version=None))
