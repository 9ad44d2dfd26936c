"""The kubectl commands that messages point to."""

KUEUE_RESOURCES = (
    "resourceflavors,topologies,admissionchecks,cohorts,clusterqueues,localqueues,workloadpriorityclasses,workloads"
)
GET_DUMP = f"kubectl get namespaces,nodes,limitranges,priorityclasses,runtimeclasses,{KUEUE_RESOURCES} -A -o yaml"
GET_WORKLOADS = "kubectl get localqueues,workloads -A -o yaml"
GET_CONFIGURATION = "kubectl get configmap kueue-manager-config -n kueue-system -o yaml"
