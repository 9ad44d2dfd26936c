# A reconstruction, not a capture: names, node sizes and resident pods are assumed.
# The two pool names that start with a space are deliberate.
apiVersion: v1
kind: List
metadata:
  resourceVersion: ''
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: dev
    uid: a1540e1d-7dea-555f-b8fb-83a4349c18ae
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/metadata.name: dev
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    uid: 08d06e94-9fc7-58d6-8ab5-0e42d8cbd1f4
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/metadata.name: kube-system
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    name: services
    uid: 001942a2-cbc6-526d-9ffe-427abf22576f
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/metadata.name: services
  status:
    phase: Active
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-b2-15
    uid: e6997ffa-58c9-503c-bcb3-ed35c65cd183
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: b2-15
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-b2-30
    uid: 39e196bd-8570-58c3-95ae-dea31701de10
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: b2-30
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-fix-r2-120
    uid: c960770e-9e83-5ad8-ae70-e1370a351088
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: false
    desiredNodes: 1
    flavor: r2-120
    maxNodes: 1
    minNodes: 1
    monthlyBilled: true
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-r2-120
    uid: 8de0ece7-8dc8-59c4-bcde-4b707193bdd7
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: r2-120
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-fix
    uid: 31eba7a1-71ed-5669-a38a-3c5e9bfb2b88
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: false
    desiredNodes: 1
    flavor: r2-240
    maxNodes: 1
    minNodes: 1
    monthlyBilled: true
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var
    uid: 210930a2-7c6f-54df-b8ed-7cec01f32af9
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: r2-240
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-b2-120
    uid: bf44f2b6-5bdb-55b5-9fd3-f22745d3561d
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: b2-120
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-c2-120
    uid: 2f77f802-ac15-5907-a370-2fb1f655fb7d
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: c2-120
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: kube.cloud.ovh.com/v1alpha1
  kind: NodePool
  metadata:
    name: pool-var-c2-60
    uid: fb741247-4a7a-55fe-88ae-6279a6aa8a22
    creationTimestamp: '2024-11-20T08:00:00Z'
  spec:
    antiAffinity: false
    autoscale: true
    desiredNodes: 1
    flavor: c2-60
    maxNodes: 100
    minNodes: 1
    monthlyBilled: false
  status:
    availableNodes: 1
    currentNodes: 1
    upToDateNodes: 1
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-b2-15-node-1
    uid: a182f627-c310-5f8c-af9b-0151a03fe53a
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-b2-15-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: b2-15
      nodepool: pool-var-b2-15
  spec: {}
  status:
    capacity:
      cpu: '4'
      memory: 15000Mi
      pods: '110'
    allocatable:
      cpu: 3840m
      memory: 12750Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-b2-30-node-1
    uid: 1f63773f-cc00-5996-a559-185f8f7b1434
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-b2-30-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: b2-30
      nodepool: pool-var-b2-30
  spec: {}
  status:
    capacity:
      cpu: '8'
      memory: 30000Mi
      pods: '110'
    allocatable:
      cpu: 7840m
      memory: 27000Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-fix-r2-120-node-1
    uid: 83458f81-9b9c-5219-81d1-c0009e27a102
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-fix-r2-120-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: r2-120
      nodepool: pool-fix-r2-120
  spec: {}
  status:
    capacity:
      cpu: '8'
      memory: 120000Mi
      pods: '110'
    allocatable:
      cpu: 7840m
      memory: 112500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-r2-120-node-1
    uid: 3b0fcaea-8a26-5410-a1f2-826f462e65d6
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-r2-120-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: r2-120
      nodepool: pool-var-r2-120
  spec: {}
  status:
    capacity:
      cpu: '8'
      memory: 120000Mi
      pods: '110'
    allocatable:
      cpu: 7840m
      memory: 112500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-fix-node-1
    uid: c6507960-68d0-569a-ac18-7a186869eb02
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-fix-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: r2-240
      nodepool: pool-fix
  spec: {}
  status:
    capacity:
      cpu: '16'
      memory: 240000Mi
      pods: '110'
    allocatable:
      cpu: 15840m
      memory: 226500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-node-1
    uid: a5e8460d-9b69-5fea-b318-9fd1ed394607
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: r2-240
      nodepool: pool-var
  spec: {}
  status:
    capacity:
      cpu: '16'
      memory: 240000Mi
      pods: '110'
    allocatable:
      cpu: 15840m
      memory: 226500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-b2-120-node-1
    uid: 3c07d64b-fc8b-518c-ab66-e49c1eb3d126
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-b2-120-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: b2-120
      nodepool: pool-var-b2-120
  spec: {}
  status:
    capacity:
      cpu: '32'
      memory: 120000Mi
      pods: '110'
    allocatable:
      cpu: 31840m
      memory: 112500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-c2-120-node-1
    uid: 189f8875-36b6-583e-a881-ee91f1089225
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-c2-120-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: c2-120
      nodepool: pool-var-c2-120
  spec: {}
  status:
    capacity:
      cpu: '32'
      memory: 120000Mi
      pods: '110'
    allocatable:
      cpu: 31840m
      memory: 112500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-var-c2-60-node-1
    uid: f0b2d59a-8a3a-525e-ab6d-a1f7b3e082b9
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: pool-var-c2-60-node-1
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: c2-60
      nodepool: pool-var-c2-60
  spec: {}
  status:
    capacity:
      cpu: '16'
      memory: 60000Mi
      pods: '110'
    allocatable:
      cpu: 15840m
      memory: 55500Mi
      pods: '110'
    conditions:
    - type: Ready
      status: 'True'
      reason: KubeletReady
      lastTransitionTime: '2024-11-20T08:00:00Z'
    nodeInfo:
      kubeletVersion: v1.25.16
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: network
    namespace: kube-system
    uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
    creationTimestamp: '2024-11-20T08:00:00Z'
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
              memory: 200Mi
        tolerations:
        - operator: Exists
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-0
    namespace: kube-system
    uid: 9be7bc8a-7a4e-52ed-995b-3c63b9e4eb4f
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-b2-15-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-1
    namespace: kube-system
    uid: 2d42833e-b803-5a8f-9ec7-d0f18f697d0c
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-b2-30-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-2
    namespace: kube-system
    uid: 5f468c6b-4e1f-51cc-a89e-c4db1be38937
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-fix-r2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-3
    namespace: kube-system
    uid: 8087c8b5-1aa7-5b50-b344-6fbbe40b4a42
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-r2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-4
    namespace: kube-system
    uid: 0a96f17a-6aed-5464-a425-a0fbe995d824
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-fix-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-5
    namespace: kube-system
    uid: d7abdb6b-fcb5-585b-b13a-d01d10f788c3
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-6
    namespace: kube-system
    uid: df9695ec-7d0a-5243-892c-7351bad4474b
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-b2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-7
    namespace: kube-system
    uid: 944ea102-e4fc-561e-baef-a730707b71f6
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-c2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: network-8
    namespace: kube-system
    uid: 0842bd5f-5b12-553a-8bac-0e0785183438
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: network
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: network
      uid: 2ee5ac8d-5a55-573c-9879-dc05ca17c16b
      controller: true
  spec:
    nodeName: pool-var-c2-60-node-1
    schedulerName: default-scheduler
    containers:
    - name: network
      image: example.com/system/network:1.0
      resources:
        requests:
          cpu: 100m
          memory: 200Mi
    tolerations:
    - operator: Exists
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-fix-r2-120
    namespace: services
    uid: 2d0c9ed4-ece9-59c0-9f6d-b3524996f653
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-fix-r2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '1'
          memory: 80Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-var-r2-120
    namespace: services
    uid: 6263d076-fcd4-51b2-88c1-0f78fc9dedcc
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-var-r2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '1'
          memory: 80Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-fix
    namespace: services
    uid: 271f5afe-86b5-58b4-91c3-1ddfc10cbd39
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-fix-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '4'
          memory: 190Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-var
    namespace: services
    uid: 09b40498-2421-54b9-b45d-1849d1c5c35d
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-var-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '4'
          memory: 190Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-var-b2-120
    namespace: services
    uid: 121bfd3d-0e6f-5bb4-ba76-11b946c464a7
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-var-b2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '8'
          memory: 80Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-var-c2-120
    namespace: services
    uid: 037f4602-2849-5be9-a649-56d51c505185
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-var-c2-120-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '8'
          memory: 80Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: resident-var-c2-60
    namespace: services
    uid: b5659ca4-9868-558a-9b21-6bab5421d4ee
    creationTimestamp: '2024-11-20T08:00:00Z'
    labels:
      app: resident
  spec:
    nodeName: pool-var-c2-60-node-1
    schedulerName: default-scheduler
    containers:
    - name: main
      image: example.com/services/resident:1.0
      resources:
        requests:
          cpu: '4'
          memory: 24Gi
  status:
    phase: Running
    startTime: '2024-11-20T08:00:00Z'
- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  metadata:
    name: pool-preference
    namespace: dev
    uid: 34b87369-d82c-5d39-bbae-c88673033fb8
    creationTimestamp: '2024-11-21T14:00:00Z'
  spec:
    entrypoint: start
    arguments:
      parameters:
      - name: wait-time-second
        value: '1500'
    templates:
    - name: start
      dag:
        tasks:
        - name: large-1
          template: sleep-large
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          withParam: '[{"id": "node1"}, {"id": "node2"}, {"id": "node3"}, {"id": "node4"}, {"id": "node5"},
            {"id": "node6"}, {"id": "node7"}, {"id": "node8"}, {"id": "node9"}, {"id": "node10"}, {"id":
            "node11"}, {"id": "node12"}, {"id": "node13"}, {"id": "node14"}, {"id": "node15"}, {"id":
            "node16"}]'
        - name: large-2
          template: sleep-large
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          withParam: '[{"id": "node17"}, {"id": "node18"}, {"id": "node19"}, {"id": "node20"}, {"id":
            "node21"}, {"id": "node22"}, {"id": "node23"}, {"id": "node24"}, {"id": "node25"}, {"id":
            "node26"}, {"id": "node27"}, {"id": "node28"}, {"id": "node29"}, {"id": "node30"}, {"id":
            "node31"}, {"id": "node32"}, {"id": "node33"}]'
        - name: large-3
          template: sleep-large
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          withParam: '[{"id": "node33"}, {"id": "node34"}, {"id": "node35"}, {"id": "node36"}, {"id":
            "node37"}, {"id": "node38"}, {"id": "node39"}, {"id": "node40"}, {"id": "node41"}, {"id":
            "node45"}, {"id": "node46"}, {"id": "node47"}, {"id": "node48"}]'
        - name: small-1
          template: sleep-small
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          withParam: '[{"id": "node76"}, {"id": "node77"}, {"id": "node78"}, {"id": "node79"}, {"id":
            "node80"}, {"id": "node81"}, {"id": "node82"}, {"id": "node83"}, {"id": "node84"}, {"id":
            "node85"}, {"id": "node86"}]'
        - name: timer-1
          template: sleep-timer
          arguments:
            parameters:
            - name: id
              value: timer
            - name: time-second
              value: '480'
        - name: small-2
          template: sleep-small
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          dependencies:
          - timer-1
          withParam: '[{"id": "node87"}, {"id": "node88"}, {"id": "node89"}, {"id": "node90"}, {"id":
            "node91"}, {"id": "node92"}, {"id": "node93"}, {"id": "node94"}, {"id": "node95"}, {"id":
            "node96"}, {"id": "node97"}]'
        - name: large-4
          template: sleep-large
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          dependencies:
          - timer-1
          withParam: '[{"id": "node49"}, {"id": "node50"}, {"id": "node51"}, {"id": "node52"}, {"id":
            "node53"}, {"id": "node54"}, {"id": "node55"}, {"id": "node56"}, {"id": "node57"}, {"id":
            "node58"}, {"id": "node59"}, {"id": "node60"}, {"id": "node61"}, {"id": "node62"}, {"id":
            "node63"}, {"id": "node64"}, {"id": "node65"}, {"id": "node66"}, {"id": "node67"}]'
        - name: timer-2
          template: sleep-timer
          arguments:
            parameters:
            - name: id
              value: timer
            - name: time-second
              value: '480'
          dependencies:
          - timer-1
        - name: large-5
          template: sleep-large
          arguments:
            parameters:
            - name: id
              value: '{{item.id}}'
            - name: time-second
              value: '{{workflow.parameters.wait-time-second}}'
          dependencies:
          - timer-2
          withParam: '[{"id": "node68"}, {"id": "node69"}, {"id": "node70"}, {"id": "node71"}, {"id":
            "node72"}, {"id": "node73"}, {"id": "node74"}, {"id": "node75"}, {"id": "node75"}]'
    - name: sleep-timer
      inputs:
        parameters:
        - name: id
        - name: time-second
      script:
        name: ''
        image: example.com/batch/python:3
        command:
        - python
        resources:
          limits:
            cpu: '1'
            memory: 2Gi
          requests:
            cpu: '1'
            memory: 1Gi
        source: |
          import time
          time.sleep(int("{{inputs.parameters.time-second}}"))
    - name: sleep-large
      inputs:
        parameters:
        - name: id
        - name: time-second
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 99
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - ' pool-var-b2-15'
          - weight: 89
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-b2-30
          - weight: 79
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-fix-r2-120
          - weight: 69
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-r2-120
          - weight: 59
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-fix
          - weight: 49
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - ' pool-var'
          - weight: 39
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-b2-120
          - weight: 9
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-c2-120
      script:
        name: ''
        image: example.com/batch/python:3
        command:
        - python
        resources:
          limits:
            cpu: '5'
            memory: 50Gi
          requests:
            cpu: '5'
            memory: 40Gi
        source: |
          import time
          time.sleep(int("{{inputs.parameters.time-second}}"))
    - name: sleep-small
      inputs:
        parameters:
        - name: id
        - name: time-second
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 99
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-b2-15
          - weight: 89
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-b2-30
          - weight: 79
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-fix-r2-120
          - weight: 69
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-r2-120
          - weight: 59
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-fix
          - weight: 49
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var
          - weight: 39
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-b2-120
          - weight: 9
            preference:
              matchExpressions:
              - key: nodepool
                operator: In
                values:
                - pool-var-c2-120
      script:
        name: ''
        image: example.com/batch/python:3
        command:
        - python
        resources:
          limits:
            cpu: '2'
            memory: 8Gi
          requests:
            cpu: '2'
            memory: 6Gi
        source: |
          import time
          time.sleep(int("{{inputs.parameters.time-second}}"))
    podGC:
      strategy: OnPodCompletion
