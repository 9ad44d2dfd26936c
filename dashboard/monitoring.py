"""The health check, Prometheus metrics and the request log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.conf import settings
from django.db import Error
from django.db.models import Count, Min, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from dashboard.cluster_metrics import ClusterCollector
from dashboard.responses import Problem, json_response
from dashboard.security import identity
from replay.models import FINAL, Job, Replay
from replay.work import leases

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
REQUESTS = Histogram("cyclescope_request_seconds", "Time to answer a request.", ["route", "method", "status"])
SOCKETS = Gauge("cyclescope_open_sockets", "WebSockets open on this process.")

log = logging.getLogger(__name__)


class MonitoringMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Probes and scrapes come over plain HTTP and name the pod's address, which later checks would refuse.
        if request.path == "/healthz":
            return healthz()
        if request.path == "/metrics" and settings.ACCOUNTS and identity.bearer_token(request):
            with suppress(Problem, Error):  # The usual path words the refusal.
                request.user = identity.identify(request)
                return metrics(request)
        started = time.monotonic()
        response = self.get_response(request)
        seconds = time.monotonic() - started
        route = f"/{request.resolver_match.route}" if request.resolver_match else "none"
        REQUESTS.labels(route, request.method if request.method in METHODS else "other", response.status_code).observe(
            seconds
        )
        fields = {"method": request.method, "path": request.path, "status": response.status_code}
        log.info("request", extra={**fields, "user": str(getattr(request, "user", "")), "seconds": round(seconds, 3)})
        return response


def healthz() -> HttpResponse:
    """Healthy means that the database answers. Without Redis, work is only delayed."""
    try:
        Job.objects.exists()
    except Error:
        return json_response({"status": "the database is unavailable"}, 503)
    return json_response({"status": "ok"})


class StoreCollector(Collector):
    """Figures of the whole service, which every web process reports alike."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, model in (("replays", Replay), ("jobs", Job)):
            family = GaugeMetricFamily(f"cyclescope_{name}", f"Stored {name}, by status.", labels=["status"])
            counts = dict(model.objects.order_by().values_list("status").annotate(Count("id")))
            for status in dict.fromkeys(("queued", "running", *FINAL, *counts)):
                family.add_metric([status], counts.get(status, 0))
            yield family
        size = Replay.objects.aggregate(size=Sum("size"))["size"] or 0
        yield GaugeMetricFamily("cyclescope_stored_bytes", "Bytes of replay data.", size)
        oldest = leases.ready().aggregate(due=Min("due"))["due"]
        wait = (timezone.now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily("cyclescope_queue_wait_seconds", "How long the oldest queued job has waited.", wait)


_STORE = CollectorRegistry()
_STORE.register(StoreCollector())


def metrics(request: HttpRequest) -> HttpResponse:
    clusters = CollectorRegistry()
    clusters.register(ClusterCollector(request))
    return HttpResponse(b"".join(map(generate_latest, (REGISTRY, _STORE, clusters))), content_type=CONTENT_TYPE_LATEST)
