"""Prometheus metrics of the recorded clusters. A scraper gets those that its account may read."""

import time
from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dashboard.security.access import visible
from replay import problems
from replay.models import RecordedCluster
from replay.storage import history, live
from scheduler_core.analysis.facts import GatheredFacts
from scheduler_core.analysis.live.checking import ClusterCheck

# These have a value even when there is no such finding, so that a graph of them has no holes.
WATCHED_KINDS = ("preemption-loop", "starvation", "head-of-line-blocking")

_GAUGES = {
    "recording": "1 while the cluster's Workloads are being recorded.",
    "problems": "Kinds of object that cannot be recorded now.",
    "lag_seconds": "How far the end of the history is behind now.",
    "history_seconds": "How long the history is.",
    "gap_seconds": "How much of the history may lack Workloads.",
    "stored_bytes": "Bytes of history.",
    "running_workloads": "Workloads that hold quota, by ClusterQueue.",
    "waiting_workloads": "Workloads that wait, by ClusterQueue.",
    "longest_wait_seconds": "The longest of the present waits, by ClusterQueue.",
    "findings": "Findings of the latest check, by kind and by whether they were recorded or simulated.",
    "check_age_seconds": "How long ago the stretch of the latest check ended.",
}
_COUNTERS = {
    "changes": "Changes that were stored.",
    "decisions_compared": "Kueue's admissions and preemptions that the engine decided again.",
    "decisions_reproduced": "Those that it decided alike.",
}

Figure = tuple[str, float, dict[str, str]]


class ClusterCollector(Collector):
    def __init__(self, request: HttpRequest) -> None:
        self._clusters = visible(request, RecordedCluster).filter(format__lte=history.FORMAT)
        self._origin = settings.ORIGIN or request.build_absolute_uri("/").rstrip("/")

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {
            **{name: GaugeMetricFamily(f"cyclescope_cluster_{name}", text) for name, text in _GAUGES.items()},
            **{name: CounterMetricFamily(f"cyclescope_cluster_{name}", text) for name, text in _COUNTERS.items()},
        }
        for cluster in self._clusters:
            own = {"cluster": cluster.name, "url": self._origin + cluster.get_absolute_url()}
            for name, value, labels in _figures(cluster):
                families[name].add_sample(families[name].name + "_total" * (name in _COUNTERS), own | labels, value)
        return (family for family in families.values() if family.samples)


def _figures(cluster: RecordedCluster) -> Iterator[Figure]:
    yield "recording", cluster.status == "recording", {}
    yield "problems", sum(each != problems.STARTING for each in cluster.problems.values()), {}
    yield "stored_bytes", cluster.size, {}
    yield "changes", cluster.changes, {}
    if (until := cluster.until) is None:
        return
    gaps = history.workload_gaps(cluster, cluster.since, until)
    yield "lag_seconds", max(time.time() - until, 0), {}
    yield "history_seconds", until - cluster.since, {}
    yield "gap_seconds", sum(gap.last - gap.first for gap in gaps), {}
    for queue in live.now(cluster).queues:
        labels = {"cluster_queue": queue.name}
        yield "running_workloads", queue.running, labels
        yield "waiting_workloads", queue.waiting, labels
        yield "longest_wait_seconds", max(until - (queue.waiting_since or until), 0), labels
    if check := live.latest_check(cluster):
        yield from _of_check(check)


def _of_check(check: ClusterCheck) -> Iterator[Figure]:
    yield "check_age_seconds", max(time.time() - check.last, 0), {}
    counts = Counter({(kind, source): 0 for kind in WATCHED_KINDS for source in ("recorded", "simulated")})
    for finding in check.findings:
        if not finding.not_known:
            counts[finding.kind, finding.source] += (
                finding.facts.gathered if isinstance(finding.facts, GatheredFacts) else 1
            )
    for (kind, source), count in counts.items():
        yield "findings", count, {"kind": kind, "source": source}
    for name, score in (("admission", check.agreement.admissions), ("preemption", check.agreement.preemptions)):
        yield "decisions_compared", score.compared, {"decision": name}
        yield "decisions_reproduced", score.reproduced, {"decision": name}
