# What `cyclescope capture` and `cyclescope record` read. Nothing here writes, and nothing reads a Secret.
#
#   kubectl apply -f deploy/cluster-role.yaml
#   kubectl create clusterrolebinding cyclescope --clusterrole=cyclescope-reader --user=NAME
#   kubectl create rolebinding cyclescope-log --clusterrole=cyclescope-log-reader --user=NAME -n kueue-system
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cyclescope-reader
rules:
- apiGroups: [kueue.x-k8s.io]
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - localqueues
  - resourceflavors
  - topologies
  - workloadpriorityclasses
  - workloads
  verbs: [get, list, watch]
- apiGroups: [kueue.openshift.io]
  resources: [kueues]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [configmaps, events, limitranges, namespaces, nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [get, list, watch]
# Jobs, of which only those without a Workload are kept. The Deployments also show where Kueue's manager runs.
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
  verbs: [get, list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [get, list, watch]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [get, list, watch]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list, watch]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [get, list, watch]
# For the placement of pods on nodes.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [get, list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [clusterworkflowtemplates, workflows, workflowtemplates]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinepools, machinesets]
  verbs: [get, list, watch]
- apiGroups: [kube.cloud.ovh.com]
  resources: [nodepools]
  verbs: [get, list, watch]
- apiGroups: [shard.volcano.sh]
  resources: [nodeshards]
  verbs: [get, list, watch]
---
# Bind this one in Kueue's namespace only, so that it opens no other pod's log.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cyclescope-log-reader
rules:
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
