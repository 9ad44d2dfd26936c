# A reconstruction, not a capture: names, node sizes and resident pods are assumed.
apiVersion: v1
kind: List
metadata:
  resourceVersion: ''
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: batch-test
    uid: 3f69e686-53ec-5135-a5c2-f43d553f88c0
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/metadata.name: batch-test
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    uid: 6ed5e636-2c9b-5062-a333-2eb887df4f73
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/metadata.name: kube-system
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: volcano-system
    uid: 98a5b63d-7a04-5aa9-9535-34ad67ded86c
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/metadata.name: volcano-system
  status:
    phase: Active
- apiVersion: v1
  kind: Node
  metadata:
    name: ci-control-plane
    uid: 3c9e4b70-ebf7-598f-bcb6-6700de482b2c
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ci-control-plane
      kubernetes.io/os: linux
      node-role.kubernetes.io/control-plane: ''
  spec:
    taints:
    - key: node-role.kubernetes.io/control-plane
      effect: NoSchedule
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    allocatable:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2026-06-10T09:00:00Z'
    nodeInfo:
      kubeletVersion: v1.35.0
- apiVersion: v1
  kind: Node
  metadata:
    name: ci-worker
    uid: ec0f9b45-5219-51a9-953a-37356de21d35
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ci-worker
      kubernetes.io/os: linux
  spec: {}
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    allocatable:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2026-06-10T09:00:00Z'
    nodeInfo:
      kubeletVersion: v1.35.0
- apiVersion: v1
  kind: Node
  metadata:
    name: ci-worker2
    uid: f48575a2-24ec-51ce-84b3-317c2d969012
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ci-worker2
      kubernetes.io/os: linux
  spec: {}
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    allocatable:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2026-06-10T09:00:00Z'
    nodeInfo:
      kubeletVersion: v1.35.0
- apiVersion: v1
  kind: Node
  metadata:
    name: ci-worker3
    uid: 260f9067-4803-51ff-b1f7-d382c24c4f57
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ci-worker3
      kubernetes.io/os: linux
  spec: {}
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    allocatable:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2026-06-10T09:00:00Z'
    nodeInfo:
      kubeletVersion: v1.35.0
- apiVersion: v1
  kind: Node
  metadata:
    name: ci-worker4
    uid: 00257a25-2cf6-5076-9ee9-6f568d1dc22b
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ci-worker4
      kubernetes.io/os: linux
  spec: {}
  status:
    capacity:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    allocatable:
      cpu: '4'
      memory: 16Gi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2026-06-10T09:00:00Z'
    nodeInfo:
      kubeletVersion: v1.35.0
- apiVersion: shard.volcano.sh/v1alpha1
  kind: NodeShard
  metadata:
    name: agent-scheduler
    uid: 0e509ea9-479f-5ddf-acc4-8a6f1b9c4717
    creationTimestamp: '2026-06-10T09:00:00Z'
  spec:
    nodesDesired:
    - ci-worker
  status:
    nodesInUse:
    - ci-worker
    lastUpdateTime: '2026-06-10T09:00:00Z'
- apiVersion: shard.volcano.sh/v1alpha1
  kind: NodeShard
  metadata:
    name: volcano
    uid: e627f52d-6f9f-532a-a943-6581077cee2f
    creationTimestamp: '2026-06-10T09:00:00Z'
  spec:
    nodesDesired:
    - ci-control-plane
    - ci-worker2
    - ci-worker3
    - ci-worker4
  status:
    nodesInUse:
    - ci-control-plane
    - ci-worker2
    - ci-worker3
    - ci-worker4
    lastUpdateTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: ci-agent-scheduler-configmap
    namespace: volcano-system
    uid: ae93d599-ca82-562b-8a42-663ad8a2bd1f
    creationTimestamp: '2026-06-10T09:00:00Z'
  data:
    agent-scheduler.conf: |
      actions: allocate
      tiers:
      - plugins:
        - name: predicates
        - name: nodeorder
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: ci-agent-scheduler
    namespace: volcano-system
    uid: c088d5f9-aa80-5290-bcb9-1738645bafe3
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: agent-scheduler
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: agent-scheduler
    template:
      metadata:
        labels:
          app: agent-scheduler
      spec:
        containers:
        - name: agent-scheduler
          image: example.com/volcano/vc-agent-scheduler:dev
          args:
          - --scheduler-conf=/volcano.scheduler/agent-scheduler.conf
          - --scheduler-name=agent-scheduler
          - --scheduler-worker-count=2
          - --scheduler-sharding-mode=soft
          volumeMounts:
          - name: config
            mountPath: /volcano.scheduler
        volumes:
        - name: config
          configMap:
            name: ci-agent-scheduler-configmap
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: ci-scheduler-configmap
    namespace: volcano-system
    uid: e73005a6-0598-5e4f-8049-2cdb632a22e5
    creationTimestamp: '2026-06-10T09:00:00Z'
  data:
    volcano-scheduler.conf: |
      actions: enqueue, allocate, backfill
      tiers:
      - plugins:
        - name: priority
        - name: gang
      - plugins:
        - name: drf
        - name: predicates
        - name: proportion
        - name: nodeorder
        - name: binpack
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: ci-scheduler
    namespace: volcano-system
    uid: 0337543d-24d1-5a95-a4bb-e72ebf5ff34b
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: volcano-scheduler
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: volcano-scheduler
    template:
      metadata:
        labels:
          app: volcano-scheduler
      spec:
        containers:
        - name: volcano-scheduler
          image: example.com/volcano/vc-scheduler:dev
          args:
          - --scheduler-conf=/volcano.scheduler/volcano-scheduler.conf
          volumeMounts:
          - name: config
            mountPath: /volcano.scheduler
        volumes:
        - name: config
          configMap:
            name: ci-scheduler-configmap
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: network
    namespace: kube-system
    uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
    creationTimestamp: '2026-06-10T09:00:00Z'
  spec:
    selector:
      matchLabels:
        app: network
    template:
      metadata:
        labels:
          app: network
      spec:
        containers:
        - name: network
          image: example.com/system/network:1.0
          resources:
            requests:
              cpu: 100m
              memory: 50Mi
        tolerations:
        - operator: Exists
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-0
    namespace: kube-system
    uid: a2ae3405-7ac2-5b59-bdb6-5914f11cb000
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
      controller: true
  spec:
    nodeName: ci-control-plane
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 50Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-1
    namespace: kube-system
    uid: ab1345cd-0156-5878-bc9e-9b05b699b6a2
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
      controller: true
  spec:
    nodeName: ci-worker
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 50Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-2
    namespace: kube-system
    uid: 781e2358-531d-5d4a-9f94-0133ca12bb82
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
      controller: true
  spec:
    nodeName: ci-worker2
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 50Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-3
    namespace: kube-system
    uid: 9516937a-4ead-592f-92a1-7a1c420f10b1
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
      controller: true
  spec:
    nodeName: ci-worker3
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 50Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-4
    namespace: kube-system
    uid: dba1b2bb-a30e-5526-939d-d9471571981e
    creationTimestamp: '2026-06-10T09:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 8b0d81c2-e591-5bde-9c60-859b5549f925
      controller: true
  spec:
    nodeName: ci-worker4
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 50Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: control-plane
    namespace: kube-system
    uid: 875d257b-67b9-5ac7-a1b3-090cdde45913
    creationTimestamp: '2026-06-10T09:00:00Z'
  spec:
    nodeName: ci-control-plane
    schedulerName: default-scheduler
    containers:
    - name: control-plane
      image: example.com/system/control-plane:1.0
      resources:
        requests:
          cpu: 850m
          memory: 240Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2026-06-10T09:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-0
    namespace: batch-test
    uid: 24456f98-2c1f-593b-b702-480983d8dd53
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-1
    namespace: batch-test
    uid: 5674b193-8bee-5fad-aa10-306deb85cfcc
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-2
    namespace: batch-test
    uid: dbc2c865-3405-5a83-8819-bf923871b169
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-3
    namespace: batch-test
    uid: fb853665-95bb-57be-8cb0-0313d9a9ad53
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-4
    namespace: batch-test
    uid: 1467e0c6-ade0-535e-9054-1afe18248c7e
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-5
    namespace: batch-test
    uid: 066c1307-af36-536b-a2b1-2836dced3ac9
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-6
    namespace: batch-test
    uid: 562a8ae8-74ba-5fb8-9832-4174e3f2976f
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-7
    namespace: batch-test
    uid: fe6bc745-97f1-5dfc-90e5-3cfbdf700ea9
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-8
    namespace: batch-test
    uid: 141cc188-e132-50c9-9145-9cf1b41194c5
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    name: batch-pod-9
    namespace: batch-test
    uid: c517540f-e862-5675-85a4-3cc626ddde31
    creationTimestamp: '2026-06-10T09:10:00Z'
    labels:
      app: batch-test
  spec:
    schedulerName: agent-scheduler
    restartPolicy: Never
    containers:
    - name: main
      image: example.com/tools/shell:1.0
      resources:
        requests:
          cpu: 30m
      command:
      - sleep
      - '3600'
    tolerations:
    - key: node-role.kubernetes.io/control-plane
      operator: Exists
      effect: NoSchedule
  status:
    phase: Pending
