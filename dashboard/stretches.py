"""Making a replay of a stretch. It is read as an upload is, and holds its own data, so it outlasts the history."""

import math
import tempfile

from django.http import HttpRequest

from dashboard.responses import Problem
from dashboard.security.access import owner_of, visible
from replay.models import RecordedCluster, Replay
from replay.storage import history, quotas, window
from replay.uploads.create import create
from replay.work.checks import MOST_CHANGES
from scheduler_core.analysis.live.telling import clock
from scheduler_core.objects.times import format_time
from scheduler_core.trace.history import Span

SECONDS_BEFORE, SECONDS_AFTER = 1200, 600


def replay_of(request: HttpRequest, cluster: RecordedCluster, span: Span) -> Replay:
    """The same stretch leads to the same replay. Raises Refused and OverQuota."""
    origin = {"cluster": cluster.id, "from": format_time(span.first), "to": format_time(span.last)}
    alike = visible(request, Replay).filter(**{f"details__stretch__{key}": value for key, value in origin.items()})
    if earlier := alike.exclude(status__in=("failed", "cancelled")).first():
        return earlier
    if excess := window.excess(cluster, span):
        raise Problem(excess, 413)
    owner = owner_of(request)
    quotas.count_upload(owner)
    first, last = clock(span.first), clock(span.last)
    name = f"{cluster.name[:150]}, {first} to {last.removeprefix(first[:11])} UTC"
    with tempfile.TemporaryFile() as file:
        file.writelines(window.lines(cluster, span))
        return create(Replay(owner=owner, name=name, details={"stretch": origin}), [(name, file)], redact=False)


def around(cluster: RecordedCluster, at: float) -> Span:
    """A stretch that shows what led to that moment, and what came of it. In a busy cluster it is shorter."""
    before, after = SECONDS_BEFORE, SECONDS_AFTER
    while after > 5 and history.count_between(cluster, at - before, at + after) > MOST_CHANGES:
        before, after = before // 2, after // 2
    return window.stretch(cluster, format_time(math.floor(at) - before), format_time(math.floor(at) + after))
