"""The words that redaction leaves as they are. None of them says anything about a user."""

# Labels and taints with no well-known domain that the node layer looks for.
BARE_LABELS = frozenset(
    ["metadata.name", "nodepool", "agentpool", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"]
)

_OF_MESSAGES = """
    a above accommodate admission admit admitted affinity after all allocationmode allow allows and another any are
    assign at backoff be borrowing but by can capacity cel check checks claim claims cluster clusterqueue cohort
    complete condition configuration considered constraints contain couldn current deactivated device deviceclass
    devices didn does doesn domains dra due error evicted exceeded excluded execution exist expected failed fair
    feature finished firstavailable fit fits flavor flavors for found get has in inactive insufficient internal invalid
    is jobuid least level limit limitrange localqueue longer mapped match matching max maximum missing more must
    namespace needed new nil no node nodes not null number of one only or out overlapping path pending pod pods podset
    podsets podsready preempted preemptee preemption preemptions preemptor previously prioritization priority
    processing quota reached readiness ready reclamation recovery references request requested requests reservation
    reserved resource resourceclaimtemplate resourceclaimtemplatename resourceflavor resources running s satisfy
    selection selector set sharing slice spec specified stopped submit succeeded support supported t taint targets the
    these time timeout to topology total uid unavailable untolerated unused use value waiting while will with within
    workload workloads
"""
MESSAGE_WORDS = frozenset(_OF_MESSAGES.split())

# Argo keeps references, conditions and pod patches in strings.
_OF_ARGO = """
    workflow inputs outputs parameters item name namespace steps tasks result unknown true false null d 02d 03d 04d
    Succeeded Failed Errored Skipped Omitted Daemoned AnySucceeded AllFailed Pending Running Error
    main wait init default-scheduler agent-scheduler volcano
    containers initContainers resources requests limits cpu memory ephemeral-storage nodeSelector tolerations key
    operator value values effect Exists Equal In NotIn DoesNotExist NoSchedule NoExecute PreferNoSchedule affinity
    nodeAffinity requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution
    nodeSelectorTerms matchExpressions weight preference priorityClassName schedulerName image
"""
ARGO_WORDS = frozenset([*_OF_ARGO.split(), "infinity"])
