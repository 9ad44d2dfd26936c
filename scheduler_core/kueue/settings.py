"""Every way in which Kueue's behaviour can differ between two replays, as one record."""

from dataclasses import dataclass
from typing import Final

from scheduler_core.kueue.gates import gate_values
from scheduler_core.kueue.releases import release_of
from scheduler_core.kueue.versions import ASSUMED
from scheduler_core.objects.configuration import Configuration, WaitForPodsReady
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.times import parse_duration

FINAL_SHARE: Final = "LessThanOrEqualToFinalShare"
INITIAL_SHARE: Final = "LessThanInitialShare"
DEFAULT_PODS_READY_TIMEOUT: Final = 1800

# Candidate fixes to Kueue itself. None of them is Kueue's behaviour.
REMEDIES: Final = {
    "recheck-after-fill-back": "Check the victims again after fill-back, and evict none if one is no longer legal",
    "keep-inflight-update": "Keep an update that arrives while the scheduler holds the workload",
    "keep-charge-if-generation-unchanged": "On requeue, keep the old device charge only if the generation is unchanged",
    "recharge-on-requeue": "On requeue, derive the device charge again",
}

# The gates that `settings_for` reads. Charging and topology name their own.
MODELLED_GATES: Final = (
    "AdmissionFairSharing",
    "AdmissionGatedBy",
    "DisableWaitForPodsReady",
    "FairSharingPreemptWithinNominal",
    "FairSharingPrioritizeNonBorrowing",
    "FlavorFungibility",
    "FlavorFungibilityPreserveScanProgress",
    "PartialAdmission",
    "PrioritizePreemptorWorkloads",
    "PrioritySortingWithinCohort",
    "QuotaCheckStrategy",
    "RecomputeAssignmentUponPreemptionTargetsOverlap",
    "SchedulerTimestampPreemptionBuffer",
    "SchedulingEquivalenceHashing",
    "TASRecomputeAssignmentWithinSchedulingCycle",
    "TopologyAwareScheduling",
)


@dataclass(frozen=True)
class Settings:
    gates: dict[str, bool]
    fair_sharing: bool
    strategies: tuple[str, ...]
    preempt_within_nominal: bool
    non_borrowers_first: bool
    preemptors_first: bool
    priority_across_queues: bool
    flavor_fungibility: bool
    preserve_scan: bool
    partial_admission: bool
    equivalence_hashing: bool
    ignore_undeclared: bool
    recompute_on_overlap: bool
    newer_by_seconds: int  # How much newer an equal-priority victim must be.
    topology_aware: bool
    recompute_topology: bool
    admission_gates: bool
    admission_fair_sharing: bool
    pods_ready_timeout: int | None
    block_admission: bool
    requeue_by_eviction_time: bool
    backoff_limit: int | None
    backoff_base: int
    backoff_max: int
    tie_order: int
    recheck_after_fill_back: bool
    keep_inflight_update: bool
    recharge_on_new_generation: bool
    recharge_on_requeue: bool


def settings_for(configuration: Configuration, scenario: ScenarioSpec) -> Settings:
    gates = dict.fromkeys(gate_values(ASSUMED, {}), False) | gate_values(
        release_of(scenario), configuration.feature_gates
    )
    fair = configuration.fair_sharing
    pods_ready = configuration.wait_for_pods_ready or WaitForPodsReady()
    waits_for_pods = not gates["DisableWaitForPodsReady"]
    timeout = round(parse_duration(pods_ready.timeout or "0")) or DEFAULT_PODS_READY_TIMEOUT
    backoff = pods_ready.requeuing_strategy
    return Settings(
        gates=gates,
        fair_sharing=fair is not None,
        strategies=(fair.preemption_strategies if fair else ()) or (FINAL_SHARE, INITIAL_SHARE),
        preempt_within_nominal=gates["FairSharingPreemptWithinNominal"],
        non_borrowers_first=gates["FairSharingPrioritizeNonBorrowing"],
        preemptors_first=gates["PrioritizePreemptorWorkloads"],
        priority_across_queues=gates["PrioritySortingWithinCohort"],
        flavor_fungibility=gates["FlavorFungibility"],
        preserve_scan=gates["FlavorFungibilityPreserveScanProgress"],
        partial_admission=gates["PartialAdmission"],
        equivalence_hashing=gates["SchedulingEquivalenceHashing"],
        ignore_undeclared=gates["QuotaCheckStrategy"]
        and configuration.resources.quota_check_strategy == "IgnoreUndeclared",
        recompute_on_overlap=gates["RecomputeAssignmentUponPreemptionTargetsOverlap"],
        newer_by_seconds=300 if gates["SchedulerTimestampPreemptionBuffer"] else 0,
        topology_aware=gates["TopologyAwareScheduling"],
        recompute_topology=gates["TASRecomputeAssignmentWithinSchedulingCycle"],
        admission_gates=gates["AdmissionGatedBy"],
        admission_fair_sharing=gates["AdmissionFairSharing"] and configuration.admission_fair_sharing is not None,
        pods_ready_timeout=timeout if waits_for_pods else None,
        block_admission=waits_for_pods and pods_ready.block_admission,
        requeue_by_eviction_time=backoff.timestamp == "Eviction",
        backoff_limit=backoff.backoff_limit_count,
        backoff_base=backoff.backoff_base_seconds,
        backoff_max=backoff.backoff_max_seconds,
        tie_order=scenario.tie_order,
        recheck_after_fill_back="recheck-after-fill-back" in scenario.remedies,
        keep_inflight_update="keep-inflight-update" in scenario.remedies,
        recharge_on_new_generation="keep-charge-if-generation-unchanged" in scenario.remedies,
        recharge_on_requeue="recharge-on-requeue" in scenario.remedies,
    )
