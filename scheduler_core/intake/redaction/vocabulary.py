"""The exact values that redaction leaves as they are. Kubernetes, Kueue or a scheduler defines each one.

To keep a new value, list it here. Never keep a prefix or a pattern that has room for a word of the user's.
"""

from typing import get_args

from scheduler_core.intake.jobs.kinds import JOB_KINDS
from scheduler_core.intake.schema.stripping import KEPT_ANNOTATIONS
from scheduler_core.kueue.gates import default_gates
from scheduler_core.kueue.releases import BEHAVIOURS
from scheduler_core.kueue.settings import REMEDIES
from scheduler_core.kueue.versions import RELEASES
from scheduler_core.nodes.autoscaler.groups import GROUP_LABELS
from scheduler_core.objects import Object
from scheduler_core.objects.argo import CONDITIONS, POD_IDS, RUN_SECONDS, WORKFLOW_LABEL
from scheduler_core.objects.meta import STAND_IN
from scheduler_core.objects.nodes import CAPI_CAPACITY, CAPI_SIZE, EXPANDERS


def _under(prefix: str, names: str) -> list[str]:
    return [prefix + name for name in names.split()]


# Labels and annotations whose value is a number or a switch that scheduling reads.
SETTINGS = frozenset(
    [
        *_under("kueue.x-k8s.io/", "elastic-job is-group-workload job-min-parallelism managed max-exec-time-seconds"),
        *_under("kueue.x-k8s.io/", "podset-slice-size podset-unconstrained-topology priority-boost"),
        *_under("kueue.x-k8s.io/pod-group-", "fast-admission serving total-count"),
        *_under(CAPI_SIZE, "min-size max-size"),
        *_under(CAPI_CAPACITY, "cpu memory ephemeral-disk maxPods gpu-count"),
        *("cyclescope/active-deadline-seconds", "cyclescope/replaced-on-eviction", "ray.io/ft-enabled", STAND_IN),
    ]
)

# The autoscaler gives these labels to a node that it has yet to make. The instance types are OVHcloud's.
LABEL_VALUES = {
    "kubernetes.io/os": ["linux"],
    "kubernetes.io/arch": ["amd64"],
    "node.kubernetes.io/instance-type": [f"{each}2-{size}" for each in "bcr" for size in (7, 15, 30, 60, 120, 240)],
}

# Keys of labels, taints and annotations, resources and controllers. They are kept wherever they stand in a string.
KEYS = frozenset(
    [
        *(*SETTINGS, *LABEL_VALUES, *KEPT_ANNOTATIONS, *GROUP_LABELS, CONDITIONS, POD_IDS, RUN_SECONDS, WORKFLOW_LABEL),
        *_under(CAPI_CAPACITY, "labels taints gpu-type"),
        *_under("kubernetes.io/", "hostname metadata.name"),
        *_under("beta.kubernetes.io/", "os arch instance-type"),
        *_under("topology.kubernetes.io/", "zone region"),
        *_under("node.kubernetes.io/", "unschedulable not-ready unreachable network-unavailable out-of-service"),
        *_under("node.kubernetes.io/", "memory-pressure disk-pressure pid-pressure"),
        *_under("node-role.kubernetes.io/", "control-plane master worker"),
        *_under("app.kubernetes.io/", "name instance component part-of managed-by version"),
        *_under("batch.kubernetes.io/", "job-name controller-uid job-completion-index"),
        *_under("jobset.sigs.k8s.io/", "jobset-name replicatedjob-name job-index"),
        *_under("training.kubeflow.org/", "job-name replica-type replica-index"),
        *_under("kueue.x-k8s.io/", "admission job-uid local-queue-name cluster-queue-name podset topology"),
        *_under("kueue.x-k8s.io/", "multikueue provisioning-request pod-group-pod-index workloadpriorityclass"),
        *_under("cloud.google.com/", "gke-accelerator gke-spot gke-preemptible gke-tpu-accelerator gke-tpu-topology"),
        *_under("cloud.google.com/gce-topology-", "block subblock host"),
        *_under("nvidia.com/", "gpu gpu.shared gpu.product gpu.present gpu.count gpu.memory"),
        *_under("nvidia.com/mig-", "1g.5gb 1g.10gb 1g.20gb 2g.10gb 2g.20gb 3g.20gb 3g.40gb 4g.40gb 7g.40gb 7g.80gb"),
        *("amd.com/gpu", "google.com/tpu", "aws.amazon.com/neuron", "vpc.amazonaws.com/efa", "example.com/gpu"),
        *("apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name", "scheduling.k8s.io/priorityclass"),
        *("ray.io/cluster", "karpenter.sh/nodepool", "karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType"),
    ]
)
# Keys with no domain. They are kept only as a whole string.
BARE_KEYS = frozenset(
    [
        *(key for key in KEYS if "/" not in key),
        *("metadata.name", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"),
    ]
)

CONFIG_MAPS = (
    "cluster-autoscaler-priority-expander",
    "cluster-autoscaler-status",
    "workflow-controller-configmap",
    # A ConfigMap whose name holds one of these is read too.
    *("priority-expander", "autoscaler-status", "workflow-controller"),
)

_OF_KUEUE = """
    Active AdmissionCheck AdmissionCheckInactive AdmissionCheckNotFound AdmissionCheckRejected AdmissionFailed
    AdmissionGated Admitted BackoffFinished BlockedOnPreemptionGates ClusterQueueDoesNotExist ClusterQueueIsInactive
    ClusterQueueRestarted ClusterQueueStopped Deactivated DeactivationTarget Evicted EvictedOnManagerCluster
    ExceedsMaxQuota FailedToStart Finished FlavorMigration FlavorNotFound InClusterQueue InCohortFairSharing
    InCohortReclaimWhileBorrowing InCohortReclamation InactiveWorkload Inadmissible LocalQueueRestarted
    LocalQueueStopped MaximumExecutionTimeExceeded Misconfigured MultiKueueAdmissionCheckAppliedPerFlavor
    MultiKueueWithProvisioningRequest MultipleMultiKueueAdmissionChecks NoMatchingFlavor NoReservation
    NoReservationUnsatisfiedChecks NodeFailures OnHold OutOfSync OwnerNotFound PendingDelayedTopologyRequests
    PendingEvaluation PodsReady PodsReadyTimeout Preempted PreemptionGated QuotaReserved Reactivated Recovered Requeued
    RequeuingLimitExceeded Started Stopped Suspended Terminating TopologyNotFound TopologyPlacementFailed
    UnsatisfiedAdmissionChecks UnsatisfiedChecks WaitForRecovery WaitForStart Waiting WaitingForPodsReady
    WaitingForPreemptedWorkloads WaitingForQuota WaitingForReplacementPods WorkloadSliceReplaced
    BlockUndeclared IgnoreUndeclared kueue.x-k8s.io kueue-system main
    admitted preempting no-candidates no-fit skipped deferred rejected pending reserved finished
    batch/job deployment statefulset pod jobset.x-k8s.io/jobset leaderworkerset.x-k8s.io/leaderworkerset
    kubeflow.org/jaxjob kubeflow.org/mpijob kubeflow.org/paddlejob kubeflow.org/pytorchjob kubeflow.org/tfjob
    kubeflow.org/xgboostjob trainer.kubeflow.org/trainjob ray.io/raycluster ray.io/rayjob ray.io/rayservice
    sparkoperator.k8s.io/sparkapplication workload.codeflare.dev/appwrapper
"""
_OF_KUBERNETES = """
    cpu memory pods ephemeral-storage storage hugepages-2Mi hugepages-1Gi hugepages-32Mi hugepages-64Ki gpu
    Pending Running Succeeded Failed Unknown Ready Initialized ContainersReady PodScheduled PodReadyToStartContainers
    DisruptionTarget Unschedulable SchedulingGated SchedulerError PodCompleted PodFailed ContainersNotReady
    MemoryPressure DiskPressure PIDPressure NetworkUnavailable KubeletReady KubeletNotReady NodeStatusUnknown
    KubeletHasSufficientMemory KubeletHasNoDiskPressure KubeletHasSufficientPID
    Always Never OnFailure PreemptLowerPriority Container PersistentVolumeClaim All ExactCount
    Exists Equal In NotIn DoesNotExist NoSchedule PreferNoSchedule NoExecute true false
    ReplicaSet ReplicationController CronJob CronWorkflow Secret Event Scenario Service kube-system scheduling.k8s.io
"""
_OF_SCHEDULERS = """
    default-scheduler agent-scheduler volcano cluster-autoscaler *
    LeastAllocated MostAllocated RequestedToCapacityRatio
    DefaultBinder DefaultPreemption DynamicResources ImageLocality InterPodAffinity NodeAffinity NodeName NodePorts
    NodeResourcesBalancedAllocation NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread PrioritySort
    SchedulingGates TaintToleration VolumeBinding VolumeRestrictions VolumeZone
    binpack capacity conformance drf gang nodeorder overcommit predicates priority proportion
    leastrequested.weight mostrequested.weight balancedresource.weight nodeaffinity.weight podaffinity.weight
    tainttoleration.weight imagelocality.weight podtopologyspread.weight binpack.weight none soft hard
    Healthy Unhealthy NoActivity NotNeeded InProgress Backoff grpc price
    Error Errored Skipped Omitted Daemoned AnySucceeded AllFailed
"""
_KINDS = [*JOB_KINDS, *((kind.API_VERSION.rpartition("/")[0], kind.__name__) for kind in get_args(Object))]
_VERSIONS = ("v1", "v1alpha1", "v1alpha2", "v1beta1", "v1beta2", "v2beta1")

# What a field of the type `Word` may hold, and keep.
WORDS = frozenset(
    [
        *f"{_OF_KUEUE} {_OF_KUBERNETES} {_OF_SCHEDULERS}".split(),
        *(*EXPANDERS, *REMEDIES, *LABEL_VALUES["node.kubernetes.io/instance-type"]),
        *(behaviour.name for behaviour in BEHAVIOURS),
        *(gate for release in RELEASES for gate in default_gates(release)),
        *(kind for _, kind in _KINDS),
        *(f"{group}/{version}".lstrip("/") for group, _ in _KINDS for version in _VERSIONS),
    ]
)

_OF_CEL = """
    device driver attributes capacity true false in has quantity semver startsWith endsWith contains matches lowerAscii
    upperAscii isGreaterThan isLessThan compareTo
"""
CEL_WORDS = frozenset(_OF_CEL.split())
