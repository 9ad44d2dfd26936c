# The recorder, inside the cluster that it records. docs/recorder.md says what to set first.
#
#   kubectl apply -f deploy/cluster-role.yaml -f deploy/recorder.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: cyclescope
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: recorder, namespace: cyclescope}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cyclescope-recorder}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cyclescope-reader}
subjects:
- {kind: ServiceAccount, name: recorder, namespace: cyclescope}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recorder, namespace: cyclescope}
spec:
  # A cluster has one recorder at a time.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: cyclescope-recorder}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cyclescope-recorder}
    spec:
      serviceAccountName: recorder
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: recorder
        image: cyclescope  # Build the Dockerfile, push it to your registry, and name it here.
        command: [cyclescope, record, --owner, $(OWNER), --name, $(CLUSTER_NAME)]
        envFrom:
        - secretRef: {name: cyclescope}
        resources:
          requests: {cpu: 100m, memory: 300Mi}
          limits: {memory: 1Gi}
        # Not a liveness probe: while the database is away, a restart would only lose what waits in memory.
        readinessProbe:
          exec: {command: [cyclescope, health]}
          periodSeconds: 30
          timeoutSeconds: 10
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
