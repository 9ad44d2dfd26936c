"""The kubectl commands that messages point to."""

WORKLOADS = "workloads.kueue.x-k8s.io"  # Kubernetes has a Workload of its own, so this kind needs its group.
KUEUE_RESOURCES = (
    f"resourceflavors,topologies,admissionchecks,cohorts,clusterqueues,localqueues,workloadpriorityclasses,{WORKLOADS}"
)
GET_DUMP = f"kubectl get namespaces,nodes,limitranges,priorityclasses,runtimeclasses,{KUEUE_RESOURCES} -A -o yaml"
GET_WORKLOADS = f"kubectl get localqueues,{WORKLOADS} -A -o yaml"
GET_CONFIGURATION = "kubectl get configmap kueue-manager-config -n kueue-system -o yaml"
