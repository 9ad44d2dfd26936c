# Example alert rules for Prometheus. Each alert links to the cluster's page. docs/recorder.md lists the metrics.
# Every web process reports the same figures, so the rules take the maximum.
groups:
- name: cyclescope
  rules:
  - alert: KueuePreemptionLoop
    expr: max by (cluster, url) (cyclescope_cluster_findings{kind="preemption-loop", source="recorded"}) > 0
    labels: {severity: critical}
    annotations:
      summary: "Workloads of {{ $labels.cluster }} were preempted over and over in the last minutes."
      dashboard: "{{ $labels.url }}#findings"
  - alert: KueueStarvation
    expr: max by (cluster, url) (cyclescope_cluster_findings{kind="starvation"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "A workload of {{ $labels.cluster }} keeps being passed over, or cannot reclaim its own quota."
      dashboard: "{{ $labels.url }}#findings"
  - alert: KueueIdleQuotaBehindBlockedHead
    expr: max by (cluster, url) (cyclescope_cluster_findings{kind="head-of-line-blocking"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Quota of {{ $labels.cluster }} is idle, while workloads that would fit wait behind one that does not."
      dashboard: "{{ $labels.url }}#findings"
  - alert: CyclescopeNotRecording
    expr: max by (cluster, url) (cyclescope_cluster_recording) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.cluster }} is not being recorded, so its findings are out of date."
      dashboard: "{{ $labels.url }}"
  - alert: CyclescopeNotChecking
    expr: max by (cluster, url) (cyclescope_cluster_check_age_seconds - cyclescope_cluster_lag_seconds) > 1800
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "No check of {{ $labels.cluster }} has succeeded for half an hour, so its findings are out of date."
      dashboard: "{{ $labels.url }}#findings"
