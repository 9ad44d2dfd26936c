"""Every way in which Kueue's behaviour can differ between two replays, as one record."""

from dataclasses import dataclass
from typing import Final

from scheduler_core.kueue.releases import BEHAVIOURS, behaviours_of, release_of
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
CHARGE_REMEDIES: Final = ("keep-inflight-update", "keep-charge-if-generation-unchanged", "recharge-on-requeue")

MODELLED_GATES: Final = tuple(sorted({gate for behaviour in BEHAVIOURS for gate in behaviour.gates}))


@dataclass(eq=False)
class Settings:
    """Never changed once it is made. Freezing it would make every read in the compiled engine a lookup."""

    # From the Configuration and the Scenario.
    fair_sharing: bool
    strategies: tuple[str, ...]
    ignore_undeclared: bool
    newer_by_seconds: int  # How much newer an equal-priority victim must be.
    admission_fair_sharing: bool
    requeue_seconds: int
    pods_ready_timeout: int | None
    recovery_timeout: int | None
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

    # From the release and its gates. `releases.BEHAVIOURS` says what each means, and has its pull request.
    equivalence_hashing: bool
    hashing_without_victims: bool
    queue_order_by_uid: bool
    sticky_preemptor: bool
    requeue_keeps_defaults: bool
    inflight_update_waits: bool
    requeue_charges_again: bool
    batched_retries: bool
    slow_retries: bool
    retry_only_once_queued: bool
    retry_on_waiting_deleted: bool
    retry_on_finished_deleted: bool
    retry_on_flavor_edit: bool
    retry_on_pod_end: bool
    admission_gates: bool
    usage_based_admission: bool
    reclaimable_pods: bool
    quota_check_strategy: bool
    zero_needs_no_quota: bool
    transformations_add: bool
    transformations_keep_fractions: bool
    dra: bool
    dra_rejected_when_off: bool
    dra_extended_resources: bool
    lending_limits: bool
    flavor_fungibility: bool
    partial_admission: bool
    preserve_scan: bool
    no_victims_ranks_last: bool
    flavor_preference: bool
    preference_as_named: bool
    implicit_preference: bool
    nearest_lender_first: bool
    selector_by_flavor_keys: bool
    priority_across_queues: bool
    preemptors_first: bool
    recompute_on_overlap: bool
    shared_victim_counts_once: bool
    victims_leave_own_queue: bool
    search_ignores_pods: bool
    timestamp_buffer: bool
    preempt_within_nominal: bool
    non_borrowers_first: bool
    borrowing_by_level: bool
    exact_shares: bool
    borrower_has_share: bool
    victims_at_zero_share: bool
    victim_queues_in_order: bool
    fair_search_without_cohort: bool
    topology_aware: bool
    fullest_first_if_unconstrained: bool
    fullest_first_always: bool
    full_domains_passed_over: bool
    overlapping_flavors: bool
    recompute_topology: bool
    placed_by_pod_spec: bool
    node_use_counts_once: bool
    earlier_pod_sets_take_slots: bool
    room_never_negative: bool
    full_node_is_full: bool
    topology_search_for_all: bool
    pods_ready_by_default: bool
    pods_ready_disabled: bool
    overrun_despite_timeout: bool
    queue_from_label_only: bool
    default_priority_class: bool
    recovery_by_default: bool
    priority_follows_class: bool
    priority_boost: bool
    elastic_jobs: bool
    slice_preempts_for_growth: bool
    slice_reserves_growth: bool
    node_replacement: bool
    replacement_fails_fast: bool
    replace_on_pod_end: bool
    replace_after_fixed_time: bool
    replace_on_taints: bool
    requeue_after_node_failure: bool

    # Likewise, from `releases.JOB_BEHAVIOURS`. Only intake reads these.
    selector_always_respected: bool
    default_local_queue: bool
    pods_queued_by_default: bool
    train_jobs: bool
    ray_services: bool
    spark_applications: bool

    # Likewise, from `releases.UNFOLLOWED`. Only findings read these.
    concurrent_admission: bool
    orchestrated_preemption: bool
    slices_keep_nodes: bool
    negative_requests_are_zero: bool
    pod_level_defaults: bool
    ended_head_is_dropped: bool
    usage_penalty_by_workload: bool
    transformations_multiply: bool
    topology_follows_affinity: bool
    topology_beside_other_flavors: bool
    topology_layers: bool


def settings_for(configuration: Configuration, scenario: ScenarioSpec) -> Settings:
    has = behaviours_of(release_of(scenario), configuration.feature_gates)
    has.update({name: is_on for name, is_on in scenario.behaviours.items() if name in has})
    fair = configuration.fair_sharing
    pods_ready = configuration.wait_for_pods_ready or WaitForPodsReady()
    is_configured = configuration.wait_for_pods_ready is not None
    waits_for_pods = (is_configured or has["pods_ready_by_default"]) and not has["pods_ready_disabled"]
    timeout = round(parse_duration(pods_ready.timeout or "0")) or DEFAULT_PODS_READY_TIMEOUT
    recovery = None if pods_ready.recovery_timeout is None else round(parse_duration(pods_ready.recovery_timeout))
    if has["recovery_by_default"]:
        recovery = timeout if recovery is None else recovery or None
    backoff = pods_ready.requeuing_strategy
    usual_requeue = (10 if has["slow_retries"] else 1) if has["batched_retries"] else 0
    return Settings(
        fair_sharing=fair is not None,
        strategies=(fair.preemption_strategies if fair else ()) or (FINAL_SHARE, INITIAL_SHARE),
        ignore_undeclared=has["quota_check_strategy"]
        and configuration.resources.quota_check_strategy == "IgnoreUndeclared",
        newer_by_seconds=300 if has["timestamp_buffer"] else 0,
        admission_fair_sharing=has["usage_based_admission"] and configuration.admission_fair_sharing is not None,
        requeue_seconds=usual_requeue if scenario.requeue_seconds is None else scenario.requeue_seconds,
        pods_ready_timeout=timeout if waits_for_pods else None,
        recovery_timeout=recovery if waits_for_pods else None,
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
        **has,
    )
