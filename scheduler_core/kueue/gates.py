"""Kueue's feature gates in each release, as its `pkg/features/kube_features.go` declares them."""

from functools import cache
from typing import Final

from scheduler_core.kueue.versions import Release

# Each step holds from that release, given as MINOR.PATCH, until the next step. `always` and `never` are defaults that
# Kueue locks. A gate that was backported is `absent` again at the start of the next line.
_HISTORY: Final = {
    "AdmissionFairSharing": "13.0 off, 15.0 on",
    "AdmissionGatedBy": "17.0 off, 19.0 on",
    "AssignQueueLabelsForPods": "17.0 on",
    "CleanupProvisioningRequestsOnEviction": "17.7 on, 18.0 absent, 18.3 on",
    "ConcurrentAdmission": "18.0 off",
    "ConfigurableResourceTransformations": "13.0 on, 14.0 always, 16.0 absent",
    "CustomMetricLabels": "17.0 off",
    "DRAExtendedResources": "17.0 off, 18.0 never, 19.0 absent",
    "DeferRayServiceFinalizationForRedisCleanup": "17.7 on, 18.0 absent, 18.3 on",
    "DisableWaitForPodsReady": "19.0 off",
    "DynamicResourceAllocation": "14.0 off, 18.0 never, 19.0 absent",
    "ElasticJobsViaWorkloadSlices": "13.0 off, 18.0 on",
    "ElasticJobsViaWorkloadSlicesWithTAS": "17.0 off",
    "ExposeFlavorsInLocalQueue": "13.0 on, 15.0 absent",
    "FailureRecoveryPolicy": "15.0 off",
    "FairSharingPreemptWithinNominal": "15.6 on, 16.0 absent, 16.3 on",
    "FairSharingPrioritizeNonBorrowing": "15.5 on, 16.0 absent, 16.2 on",
    "FastQuotaReleaseInPodIntegration": "17.0 off",
    "FinishOrphanedWorkloads": "16.6 on, 16.8 off, 17.0 absent, 17.1 on, 17.3 off, 18.0 on",
    "FlavorFungibility": "13.0 on",
    "FlavorFungibilityImplicitPreferenceDefault": "13.0 off, 16.0 absent, 16.4 off, 17.0 absent",
    "FlavorFungibilityPreserveScanProgress": "18.5 on, 19.0 absent, 19.1 on",
    "HierarchicalCohorts": "13.0 on, 17.0 always, 20.0 absent",
    "KueueDRAIntegration": "18.0 on",
    "KueueDRAIntegrationConsumableCapacity": "19.0 off",
    "KueueDRAIntegrationExtendedResource": "18.0 off, 19.0 on",
    "KueueDRAIntegrationPartitionableDevices": "18.0 off, 19.0 on",
    "KueueDRARejectWorkloadsWhenDRADisabled": "18.0 on",
    "LWSImmutableGroupSize": "18.5 on, 19.0 absent, 19.1 on",
    "LendingLimit": "13.0 on, 17.0 always, 19.0 absent",
    "LocalQueueDefaulting": "13.0 on, 17.0 always, 19.0 absent",
    "LocalQueueMetrics": "13.0 off, 17.0 on",
    "ManagedJobsNamespaceSelector": "13.0 always, 15.0 absent",
    "ManagedJobsNamespaceSelectorAlwaysRespected": "13.0 off, 15.0 on, 19.0 always",
    "MetricForWorkloadCreationLatency": "18.0 on",
    "MetricsForCohorts": "18.0 on",
    "MultiKueue": "13.0 on",
    "MultiKueueAdaptersForCustomJobs": "14.0 off, 15.0 on",
    "MultiKueueAllowInsecureKubeconfigs": "13.8 off, 14.0 absent, 14.3 off, 19.0 never, 20.0 absent",
    "MultiKueueBatchJobWithManagedBy": "13.0 off, 15.0 on, 17.0 always, 19.0 absent",
    "MultiKueueClusterProfile": "15.0 off",
    "MultiKueueIncrementalDispatcherConfig": "19.0 on",
    "MultiKueueIncrementalDispatcherRespectConfigOrder": "19.0 on",
    "MultiKueueKubeConfigPathValidation": "19.0 off, 20.0 on",
    "MultiKueueManagerQuotaAutomation": "18.0 off",
    "MultiKueueOrchestratedPreemption": "17.0 off",
    "MultiKueueRedoAdmissionOnEvictionInWorker": "16.0 on, 18.0 always, 20.0 absent",
    "MultiKueueRemoteSpecSync": "18.5 on, 19.0 absent, 19.1 on",
    "MultiKueueWaitForWorkloadAdmitted": "14.8 on, 15.0 absent, 15.3 on, 18.0 always, 20.0 absent",
    "ObjectRetentionPolicies": "13.0 on, 17.0 always, 20.0 absent",
    "PartialAdmission": "13.0 on",
    "PodIntegrationValidateGroupOwner": "18.6 on, 19.0 absent, 19.2 on",
    "PrioritizePreemptorWorkloads": "18.6 off, 19.0 absent, 19.2 off",
    "PriorityBoost": "17.0 off",
    "PrioritySortingWithinCohort": "13.0 on",
    "PropagateBatchJobLabelsToWorkload": "13.10 on, 14.0 absent, 14.5 on, 17.0 always, 20.0 absent",
    "ProvisioningACC": "13.0 on, 14.0 always, 15.0 absent",
    "QueueVisibility": "13.0 off, 14.0 absent",
    "QuotaCheckStrategy": "18.0 off, 19.0 on",
    "ReclaimablePods": "13.9 on, 14.0 absent, 14.4 on",
    "RecomputeAssignmentUponPreemptionTargetsOverlap": "18.5 off, 19.0 absent, 19.1 off, 20.0 on",
    "RejectUpdatesToCQWithInvalidOnFlavors": "16.6 off, 17.0 absent, 17.1 off",
    "RemoveFinalizersWithStrictPatch": "15.4 on, 16.0 absent, 16.1 on",
    "SanitizePodSets": "13.8 on, 14.0 absent, 14.3 on, 17.0 always, 19.0 absent",
    "SchedulerLibraryIntegration": "19.0 off",
    "SchedulerLongRequeueInterval": "15.6 off, 16.0 absent, 16.3 off, 20.0 absent",
    "SchedulerTimestampPreemptionBuffer": "15.6 off, 16.0 absent, 16.3 off, 20.0 absent",
    "SchedulingEquivalenceHashing": "15.6 on, 15.7 off, 16.0 absent, 16.3 on, 16.4 off, 18.0 on",
    "ShortWorkloadNames": "15.8 off, 16.0 absent, 16.5 off",
    "SkipAncestorCheckForDeletedWorkloads": "18.5 on, 19.0 absent, 19.1 on",
    "SkipFinalizersForPodsSuspendedByParent": "14.8 on, 15.0 absent, 15.3 on, 18.0 always, 20.0 absent",
    "SkipReassignmentForPodOwnedWorkloads": "17.8 off, 18.0 absent, 18.4 off, 19.0 on",
    "SparkApplicationIntegration": "17.0 off",
    "TASAssignmentsEncodingByHostnamePrefix": "19.0 on",
    "TASBalancedPlacement": "15.0 off",
    "TASCacheNodeMatchResults": "17.8 on, 18.0 absent, 18.4 on",
    "TASCacheTopologyTree": "18.6 off, 19.0 absent, 19.2 off, 20.0 on",
    "TASCachingRemainingResources": "17.8 on, 18.0 absent, 18.4 on",
    "TASFailedNodeReplacement": "13.0 off, 14.0 on",
    "TASFailedNodeReplacementFailFast": "13.0 off, 14.0 on",
    "TASHandleOverlappingFlavors": "16.9 off, 17.0 absent, 17.4 off, 18.0 on",
    "TASMultiLayerTopology": "17.0 off, 19.0 on",
    "TASProfileLeastFreeCapacity": "13.0 off, 17.0 absent",
    "TASProfileMixed": "13.0 off, 15.0 on",
    "TASRecomputeAssignmentWithinSchedulingCycle": "17.6 on, 18.0 absent, 18.2 on",
    "TASReplaceNodeDueToNotReadyOverFixedTime": "17.8 on, 18.0 absent, 18.4 on, 19.0 off",
    "TASReplaceNodeOnNodeTaints": "15.5 off, 16.0 absent, 16.2 off, 17.0 on",
    "TASReplaceNodeOnPodTermination": "13.0 off, 14.0 on",
    "TASRespectNodeAffinityPreferred": "18.0 off",
    "TASValidateWorkloadSliceSize": "18.5 on, 19.0 absent, 19.1 on",
    "TLSOptions": "16.0 on, 20.0 always",
    "TopologyAwareScheduling": "13.0 off, 14.0 on",
    "UnadmittedWorkloadsExplicitStatus": "18.5 off",
    "UnadmittedWorkloadsObservability": "18.5 off, 20.0 on",
    "ValidateRayAndSparkJobUpdates": "18.6 on, 19.0 absent, 19.2 on",
    "VectorizedResourceRequests": "17.8 on, 18.0 absent, 18.4 on",
    "VisibilityOnDemand": "13.0 on",
    "WorkloadIdentifierAnnotations": "17.4 off, 18.0 on",
    "WorkloadPriorityClassDefaulting": "18.0 off, 20.0 on",
    "WorkloadRequestUseMergePatch": "14.0 off",
    "WorkloadValidateResourcesAreNonNegative": "18.5 on, 19.0 absent, 19.1 on",
    "WorkloadValidationForPodSetMetadata": "18.5 on, 19.0 absent, 19.1 on",
}


@cache
def _states(release: Release) -> dict[str, str]:
    states: dict[str, str] = {}
    for gate, history in _HISTORY.items():
        for step in history.split(", "):
            since, state = step.split()
            if tuple(map(int, since.split("."))) <= release:
                states[gate] = state
    return {gate: state for gate, state in states.items() if state != "absent"}


def default_gates(release: Release) -> dict[str, bool]:
    """Every gate that the release has."""
    return {gate: state in ("on", "always") for gate, state in _states(release).items()}


def can_set_gate(release: Release, gate: str) -> bool:
    """Kueue refuses to start with a gate that it does not have, or with a locked one changed."""
    return _states(release).get(gate) in ("on", "off")


def gate_values(release: Release, configured: dict[str, bool]) -> dict[str, bool]:
    """Every gate that the release has, as the Configuration leaves it."""
    return default_gates(release) | {gate: on for gate, on in configured.items() if can_set_gate(release, gate)}
