# Two teams share a pool of 8 GPUs that neither owns. Both have a fair-sharing weight of 0.
# Before Kueue v0.13.5 every borrower of weight 0 had the same share, so each could evict the other.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kueue-controller-manager, namespace: kueue-system}
spec:
  template:
    spec:
      containers:
      - {name: manager, image: "kueue:v0.13.4"}
---
apiVersion: config.kueue.x-k8s.io/v1beta1
kind: Configuration
fairSharing:
  enable: true
  preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: a100}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Cohort
metadata: {name: spare}
spec:
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: a100
      resources: [{name: nvidia.com/gpu, nominalQuota: 8}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohort: spare
  namespaceSelector: {}
  fairSharing: {weight: 0}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: a100
      resources: [{name: nvidia.com/gpu, nominalQuota: 0}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: jobs, namespace: speech}
spec: {clusterQueue: speech}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohort: spare
  namespaceSelector: {}
  fairSharing: {weight: 0}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: a100
      resources: [{name: nvidia.com/gpu, nominalQuota: 0}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: jobs, namespace: vision}
spec: {clusterQueue: vision}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  namespace: speech
  labels: {kueue.x-k8s.io/queue-name: jobs}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: trainer
        resources: {limits: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: caption
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: jobs}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: trainer
        resources: {limits: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: align
  namespace: speech
  labels: {kueue.x-k8s.io/queue-name: jobs}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: trainer
        resources: {limits: {nvidia.com/gpu: 3}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: segment
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: jobs}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: trainer
        resources: {limits: {nvidia.com/gpu: 3}}
